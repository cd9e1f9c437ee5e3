"""Matching the rows of a source's answer to the cases that were asked for."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import attrs
import numpy as np

from costfa._base.arrays import Cells, Indices, Mask
from costfa._base.messages import listing
from costfa._buying.answer_forms import ABSENT, answer_table
from costfa._buying.databases import CursorRows
from costfa._data.cells import as_text, is_blank
from costfa._data.table import Table
from costfa._data.text_patterns import ID_NAME
from costfa.errors import DataError

_WHOLE = re.compile(r"(-?)0*([0-9]+)(?:\.0*)?")
_CHANCE = 4  # this many whole numbers of an ordinary column may equal ids by chance
_NEARLY_ALL = 0.9  # the share of an ordinary column's values that must be ids for it to hold them


class Matched(NamedTuple):
    """An answer in the order asked: each feature's values, which of them came, and its faults.

    ``presumed`` counts the rows of a short answer whose index 0, 1, 2... was taken for ids,
    although it may only number the rows.
    """

    columns: list[Cells]
    delivered: Mask
    declared: Collection[str]
    faults: list[str]
    presumed: int
    has_ids: bool


@attrs.frozen(eq=False, slots=False)
class _Key:
    """A column or an index of an answer that may hold the ids.

    ``found`` is each row's position among the cases that were asked for, or -1.
    """

    name: str | None
    is_index: bool
    cells: Cells
    found: Indices

    @cached_property
    def n_found(self) -> int:
        return len(np.unique(self.found[self.found >= 0]))

    def __str__(self) -> str:
        return "index" if self.is_index else f"column {self.name!r}"


class Matcher:
    """Finds the ids in one run's answers. An answer that has none is taken in the order asked.

    Parameters
    ----------
    ids : ndarray
        Of all the run's cases.
    id_names : collection
        What the user's own table calls the ids.
    features : collection of str
        All the run's features. Their columns are never taken for ids.
    """

    def __init__(self, ids: Cells, id_names: Collection[object], features: Collection[str]) -> None:
        self._ids, self._features = ids, set(features)
        self._id_names = {"id", *(str(name).lower() for name in id_names if name is not None)}
        self._are_positions = np.array_equal(ids, np.arange(len(ids)))

    def match(self, answer: Any, ids: Cells, features: Sequence[str]) -> Matched:
        """Arrange an answer by case. Raise a DataError if none of it can be placed."""
        try:
            table = answer_table(answer, features)
        except (ValueError, TypeError) as error:
            shape = getattr(answer, "shape", None)
            found = type(answer).__name__ + ("" if shape is None else f" of shape {shape}")
            raise DataError(f"It returned a {found}, which is no table of values.") from error
        shape_fault = f"It returned the shape {table.shape}."
        if not len(table):
            raise DataError("It returned no rows.")
        if not table.named:  # one more column must be the first, and the ids: SELECT id, ...
            if len(table.names) - len(features) not in (0, 1):
                raise DataError(shape_fault)
            table = table.renamed(["", *features][-len(table.names) :])
        table = table.spelt_as([*features, *self._features.intersection(table.names)])
        key = self._best_key(table, ids)
        if key is None and isinstance(answer, CursorRows):
            raise DataError(
                "It returned a cursor without ids, and a database gives its rows in any order. "
                "Select the id too, as in SELECT id, tsh FROM ..."
            )
        if key is None and (len(table) != len(ids) or (not table.named and "" in table.columns)):
            raise DataError(f"{shape_fault} No column or index shows whose rows those are.")
        present = np.array([name in table.columns for name in features])
        cells = [table[n] if n in table.columns else np.full(len(table), np.nan) for n in features]
        rows, faults = (np.arange(len(ids)), []) if key is None else _rows(key, ids, cells)
        if len(table) != len(ids):
            faults.insert(0, shape_fault)
        if not present.all():
            absent = listing(name for name in features if name not in table.columns)
            faults.append(f"It returned no column {absent}, only {listing(table.names)}.")
        columns, delivered = [column[rows] for column in cells], np.outer(rows >= 0, present)
        for name, column, came in zip(features, columns, delivered.T, strict=True):
            if column.dtype == object and (gaps := came & [c is ABSENT for c in column]).any():
                faults.append(f"Its {name!r} lacks {listing(ids[gaps])}.")
                came &= ~gaps
        presumed = len(table) if key and key.name is None and _counts_up(key) else 0
        return Matched(columns, delivered, table.declared, faults, presumed, key is not None)

    def _best_key(self, table: Table, ids: Cells) -> _Key | None:
        ranks = {key: rank for key in self._keys(table, ids) if (rank := self._rank(key, ids))}
        if not ranks:
            return None
        best, *rivals = (key for key, rank in ranks.items() if rank == max(ranks.values()))
        for rival in rivals:
            if not np.array_equal(best.found, rival.found):
                raise DataError(f"Its {best} and its {rival} both seem to hold the ids. Drop one.")
        few_and_small = len(ids) <= _CHANCE and all(case in range(_CHANCE) for case in ids.tolist())
        reorders = not np.array_equal(best.found, np.arange(len(ids)))
        if few_and_small and reorders and not (best.is_index or self._naming(best)):
            raise DataError(f"Its {best} may hold the ids. Name it 'id' if so, or else drop it.")
        return best

    def _keys(self, table: Table, ids: Cells) -> Iterator[_Key]:
        named: list[tuple[object, bool, Cells]] = [
            (name, False, cells)
            for name, cells in table.columns.items()
            if name not in self._features
        ]
        if (index := table.index) is not None and len(table.index_names) == 1:
            named.append((table.index_names[0], True, index))
        elif index is not None:
            named.append((None, True, index))
            for level, name in enumerate(table.index_names):
                named.append((name, True, np.fromiter((each[level] for each in index), object)))
        for name, is_index, cells in named:
            found = self._find(cells, ids)
            yield _Key(None if name is None else str(name), is_index, cells, found)

    def _find(self, cells: Cells, ids: Cells) -> Indices:
        """Locate values among the ids: as written, or else as 7 for "007" if that is one case."""
        if cells.dtype.kind == ids.dtype.kind != "O" and np.array_equal(cells, ids):
            return np.arange(len(ids))
        exact = {text: at for at, text in enumerate(_texts(ids))}
        found = [exact.get(text, -1) for text in _texts(cells)]
        if -1 in found:
            loose = {_loose(t): at for t, at in exact.items() if self._spellings[_loose(t)] == 1}
            found = [exact.get(text, loose.get(_loose(text), -1)) for text in _texts(cells)]
        return np.array(found, np.intp)

    @cached_property
    def _spellings(self) -> Counter[str]:
        return Counter(map(_loose, _texts(self._ids)))

    def _naming(self, key: _Key) -> int:
        """Return 2 for the ids' own name, 1 for a name that ids often have, and else 0."""
        name = key.name or ""
        if name.lower() in self._id_names or key.name == "":
            return 2
        usual = ID_NAME.search(name) or name.lower() in ("case", "patient") or key.is_index
        return int(bool(name and usual) and name.lower() not in ("index", "row"))

    def _rank(self, key: _Key, ids: Cells) -> tuple[bool, int, int] | None:
        """Rank the evidence that a key holds the ids; None if it seems to hold something else."""
        n_rows, naming = len(key.cells), self._naming(key)
        complete = key.n_found == n_rows == len(ids)
        if key.is_index and key.name is None:
            if _numbers_the_rows(key, len(ids)):
                return (False, -1, n_rows) if n_rows < len(ids) and _counts_up(key) else None
            # A frame that was sorted or shuffled has its old row numbers as its index.
            strong = complete and set(key.cells.tolist()) != set(range(n_rows))
            return (strong, -1, key.n_found) if complete or self._overlaps(key, ids) else None
        claims = naming == 2 and not self._are_positions
        holds = complete or claims or self._overlaps(key, ids)
        return (complete, naming, key.n_found) if holds else None

    def _overlaps(self, key: _Key, ids: Cells) -> bool:
        """Say whether a key that is no exact match shares more with the ids than chance would."""
        n_rows = len(key.cells)
        if not all(_WHOLE.fullmatch(text) for text in _texts(ids)):
            is_text = all(isinstance(each, str) for each in (*key.cells, *ids))
            return key.n_found > 0 or (key.is_index and is_text)
        if n_rows == len(ids) > 1 and {key.cells.dtype.kind, ids.dtype.kind} <= {"i", "u"}:
            # Row numbers from 0 against ids from 1, or a table's own ids against positions.
            offset, *others = np.unique(key.cells.astype(np.int64) - ids.astype(np.int64))
            if not others and (offset < 0 if key.name is None else self._are_positions):
                return False
        if key.is_index or self._naming(key):
            all_found = n_rows != len(ids) and (key.found >= 0).all()
            return bool(all_found or 2 * key.n_found > min(n_rows, len(ids)))
        return key.n_found > _CHANCE and key.n_found >= min(_NEARLY_ALL * n_rows, n_rows - 1)


def _counts_up(key: _Key) -> bool:
    """Say whether a key is 0, 1, 2..., and those are also the first ids."""
    return list(range(len(key.cells))) == list(key.cells) == list(key.found)


def _numbers_the_rows(key: _Key, n_asked: int) -> bool:
    """Say whether an index counts from 0, once or in each of the frames that were joined."""
    index = np.array(key.cells.tolist() if set(map(type, key.cells)) == {int} else key.cells)
    if index.dtype.kind not in "iu" or index[:1].any():
        return False
    if not ((index[1:] == index[:-1] + 1) | (index[1:] == 0)).all():
        return False
    # The ids 0, 1, 2, 0 are more likely a repeat than a second frame of one row.
    return not (index.any() and key.n_found == len(index) - 1 >= n_asked - 1 and index[-1] == 0)


def _rows(key: _Key, ids: Cells, columns: Sequence[Cells]) -> tuple[Indices, list[str]]:
    """Return each case's row, or -1 if it has none or several that disagree, and the faults."""
    known = np.flatnonzero(key.found >= 0)
    counts = np.bincount(key.found[known], minlength=len(ids))
    rows = np.full(len(ids), -1)
    rows[key.found[known]] = known
    for row in known[counts[key.found[known]] > 1]:
        case = key.found[row]
        if rows[case] >= 0 and not all(same_value(each[row], each[rows[case]]) for each in columns):
            rows[case] = -1
    faults = [
        f"Its {key} {fault.format(listing(cases))}."
        for fault, cases in (
            ("lacks {}", ids[counts == 0]),
            ("repeats {}", ids[counts > 1]),
            ("holds {}, which it was not asked for", key.cells[key.found < 0]),
        )
        if len(cases)
    ]
    if faults and key.name is None and key.cells.dtype.kind in "iu":
        faults.append("If that index does not hold the ids, return them in a column named 'id'.")
    return rows, faults


def same_value(one: object, other: object) -> bool:
    """Say whether two delivered values are equal, or both blank."""
    return (is_blank(one) and is_blank(other)) or as_text(one) == as_text(other)


def _texts(cells: Cells) -> list[str]:
    items = (cells.astype("datetime64[us]") if cells.dtype.kind == "M" else cells).tolist()
    return [item if isinstance(item, str) else as_text(item) for item in items]


def _loose(text: str) -> str:
    return whole[1] + whole[2] if (whole := _WHOLE.fullmatch(text.strip())) else text.strip()

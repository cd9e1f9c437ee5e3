"""The rows of a long table: whose result each is, and which of a repeated test's counts."""

from collections.abc import Collection, Sequence
from typing import Any

import attrs
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from costfa._base.arrays import Indices, Mask
from costfa._base.messages import warn
from costfa._data.cells import BLANK_WORDS
from costfa._data.names import name_key
from costfa._data.times import read_times
from costfa._io.columns import as_cells, distinct_texts
from costfa._io.long_form import LongForm
from costfa._io.sheet import Block, Sheet
from costfa.errors import DataError

BLANK = -1


@attrs.frozen(eq=False)
class Keys:
    """A column's distinct texts, and each row's position among them, or ``BLANK``."""

    texts: list[str]
    codes: Indices

    @classmethod
    def of(cls, cells: Any, name: str, blanks: Collection[str] = BLANK_WORDS) -> "Keys":
        """Read a column's cells as they are written."""
        texts, codes = distinct_texts(as_cells(cells), name)
        texts = [None if text is None or text.lower() in blanks else text for text in texts]
        return cls._merged(texts, codes)

    @classmethod
    def _merged(cls, texts: Sequence[str | None], codes: Indices) -> "Keys":
        """Number the texts in the order of their first rows."""
        used, firsts = np.unique(codes[codes != BLANK], return_index=True)
        positions: dict[str, int] = {}
        new = np.full(len(texts) + 1, BLANK)
        for code in used[np.argsort(firsts)].tolist():
            if (text := texts[code]) is not None:
                new[code] = positions.setdefault(text, len(positions))
        return cls(list(positions), new[codes])

    def spelt_as(self, known: Collection[str] = ()) -> "Keys":
        """Merge the texts that differ in case or spaces, under the known or the first spelling."""
        spellings = {name_key(text): text for text in reversed(self.texts)}
        spellings |= {name_key(name): name for name in reversed(list(known))}
        texts = [text if text in known else spellings[name_key(text)] for text in self.texts]
        return self._merged(texts, self.codes)

    @property
    def given(self) -> Mask:
        """Marks the rows that are not blank."""
        return np.asarray(self.codes != BLANK)

    def text(self, row: int) -> str:
        """Return one row's text."""
        return "" if self.codes[row] == BLANK else self.texts[self.codes[row]]


class LongRows:
    """A long table's rows.

    Attributes
    ----------
    cases, tests : Keys
        A row of no case has no test.
    values : array
        Each row's raw cell, from the first column of values in which it is not blank.
    has_value : ndarray of bool
    """

    def __init__(self, sheet: Sheet, block: Block, form: LongForm, known: Collection[str]) -> None:
        self._sheet, self._block, self._form = sheet, block, form
        self.cases = self.keys(form.id)
        tests = Keys.of(self.cells(form.test), form.test, blanks=())  # NA is sodium.
        self.tests = Keys(tests.texts, np.where(self.cases.given, tests.codes, BLANK)).spelt_as(
            known
        )
        self.values = self.cells(form.values[0])
        self.has_value = _is_filled(self.values, form.values[0])
        for name in form.values[1:]:
            is_taken = ~self.has_value & _is_filled(self.cells(name), name)
            self.values = np.where(is_taken, _objects(self.cells(name)), _objects(self.values))
            self.has_value = self.has_value | is_taken
        self._check_keys()

    def cells(self, name: str) -> Any:
        """Return a column's raw cells."""
        return self._block.column(self._sheet.positions[name])

    def keys(self, name: str) -> Keys:
        """Return a column's texts."""
        return Keys.of(self.cells(name), name)

    def place(self, row: int) -> str:
        """Say where a row is, for a message."""
        return f"{self._sheet.origin}, line {self._block.lines[row]}"

    def _check_keys(self) -> None:
        form, has_id = self._form, self.cases.given
        nameless = has_id & self.has_value & ~self.tests.given
        if nameless.any():
            raise DataError(
                f"{self.place(int(nameless.argmax()))}: this value has no test in {form.test!r}. "
                "Name its test, or delete the line."
            )
        if has_id.all():
            return
        place = self.place(int(has_id.argmin()))
        if has_id.sum() == len(self.cases.texts):  # as when only a case's first row has its id
            raise DataError(
                f"{place}: this result has no id in {form.id!r}. Write its case's id on every "
                "row, or delete the line."
            )
        warn(
            f"{place}: {(~has_id).sum():,} rows, of which this is the first, have no id in "
            f"{form.id!r}. They belong to no case, and are left out."
        )

    def check_units(self, rows: Indices, name: str) -> None:
        """Refuse the tests whose values, among some rows, have several units in a column."""
        units = self.keys(name).spelt_as()
        rows = rows[units.given[rows] & self.has_value[rows]]
        pairs = self.tests.codes[rows] * len(units.texts) + units.codes[rows]
        found: dict[str, list[str]] = {}
        for row in np.sort(rows[np.unique(pairs, return_index=True)[1]]).tolist():
            unit = f"{units.text(row)!r} (line {self._block.lines[row]})"
            found.setdefault(self.tests.text(row), []).append(unit)
        mixed = [f"{test!r} is in {' and '.join(own)}" for test, own in found.items() if own[1:]]
        if mixed:
            raise DataError(
                f"{self._sheet.origin}: {'; '.join(mixed)}. Convert each test to one unit, or "
                f"leave it out. If those mean the same, or {name!r} holds no units of measure, "
                f"pass schema={{'ignore': [{name!r}]}} (--ignore {name!r})."
            )

    def one_of_each(self, rows: Indices) -> Indices:
        """Return, of some rows, the one that counts for each case and test."""
        form, pairs = self._form, self.cases.codes * len(self.tests.texts) + self.tests.codes
        _, pair, counts = np.unique(pairs[rows], return_inverse=True, return_counts=True)
        is_repeated = counts[pair] > 1
        if not is_repeated.any():
            return rows
        repeated = rows[is_repeated]
        if form.keep is None:
            first, second = repeated[pairs[repeated] == pairs[repeated[0]]][:2]
            raise DataError(
                f"{self._repeat(first, second)}. Say which result to use, with time=COLUMN and "
                "keep='first' or 'last' (--time COLUMN --keep first)."
            )
        sign = 1 if form.keep == "first" else -1
        times = np.array([sign * self._times(name, repeated) for name in form.times])
        # At one time, a result with a value goes before an empty one.
        order = np.lexsort([~self.has_value[repeated], *times[::-1], pairs[repeated]])
        repeated, times = repeated[order], times[:, order]
        _, starts, pair = np.unique(pairs[repeated], return_index=True, return_inverse=True)
        is_tied = (times == times[:, starts[pair]]).all(axis=0) & self.has_value[repeated]
        is_tied[starts] = False
        self._check_ties(repeated[starts[pair]][is_tied], repeated[is_tied])
        return np.concatenate([rows[~is_repeated], repeated[starts]])

    def _times(self, name: str, rows: Indices) -> Any:
        """Read some rows' times. Only a column that breaks ties may be blank."""
        keys = self.keys(name)
        times = read_times([*keys.texts, None], keys.codes, self.place)[rows]
        is_blank = np.isnan(times)
        if is_blank.any() and name == self._form.times[0]:
            row = rows[is_blank.argmax()]
            raise DataError(
                f"{self.place(row)}: {self.tests.text(row)!r} is repeated for the case "
                f"{self.cases.text(row)!r}, and this result has no time in {name!r}. Give it "
                "one, or delete the line."
            )
        return times

    def _check_ties(self, kept: Indices, tied: Indices) -> None:
        values = Keys.of(self.values.take(np.concatenate([kept, tied])), self._form.values[0])
        differ = np.flatnonzero(values.codes[: len(kept)] != values.codes[len(kept) :])
        if len(differ):
            times = ",".join([*self._form.times, "COLUMN"])
            raise DataError(
                f"{self._repeat(kept[differ[0]], tied[differ[0]])}, at the same time and with "
                f"another value. Delete one, or name a column that breaks ties (--time {times})."
            )

    def _repeat(self, first: int, second: int) -> str:
        return (
            f"{self.place(second)}: the case {self.cases.text(first)!r} has "
            f"{self.tests.text(first)!r} here and on line {self._block.lines[first]}"
        )


def _is_filled(cells: Any, name: str) -> Mask:
    """Mark the cells that hold something. Numbers are not read, since most of them differ."""
    cells = as_cells(cells)
    if not isinstance(cells, np.ndarray):
        texts = pc.utf8_lower(pc.utf8_trim_whitespace(cells))
        return ~np.asarray(pc.is_in(texts, pa.array(sorted(BLANK_WORDS), texts.type)))
    if cells.dtype != object:
        return np.asarray(~np.isnan(cells))
    return Keys.of(cells, name).given


def _objects(cells: Any) -> Any:
    return cells if isinstance(cells, np.ndarray) else np.array(cells.to_pylist(), object)

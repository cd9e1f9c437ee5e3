"""Results as they come: a file, a frame or tuples, with one row a value or one row a case."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import attrs
import narwhals as nw
import numpy as np

from costfa._base.messages import first_few, listing, nearest
from costfa._data.censored import parse_result
from costfa._data.codebook import Coder
from costfa._data.names import match_names
from costfa._data.number_formats import NumberFormat
from costfa._data.refusals import others_in_words
from costfa._data.schema import Schema
from costfa._data.table import Table, as_table
from costfa._io import Layout, LongForm, Request, read_whole
from costfa._io.csv_output import inert
from costfa._io.long import warn_of_left_out
from costfa._records.not_ordered import never_ordered
from costfa._study.inputs import Inputs
from costfa._study.reading import Reading, cell_text
from costfa.errors import DataError

_MAX_FAULTS_SHOWN = 10
"""More would bury the first faults, which often cause the rest."""


class Row(NamedTuple):
    """One value that the user speaks of, and where.

    ``as_written`` says that the value came as text, and that a number in it may have any format.
    """

    place: str
    id: str
    feature: str
    value: str | None
    as_written: bool = False


@attrs.frozen
class ResultRows:
    """Some values, not yet checked against the ledger.

    Attributes
    ----------
    wide : bool
        Whether they came as one row a case, where a blank may only fill a gap.
    notes : list of str
        What to warn of.
    """

    rows: list[Row]
    origin: str | None = None
    wide: bool = False
    notes: list[str] = attrs.field(factory=list)


class Faults:
    """Everything that is wrong with some rows, so that one message can name it all."""

    def __init__(self) -> None:
        self._places: dict[str, dict[str, None]] = {}
        self._unreadable: dict[str, Row] = {}

    def add(self, place: str, fault: str) -> None:
        self._places.setdefault(fault, {})[place] = None

    def add_unreadable(self, row: Row, fault: str) -> None:
        """Note a value that cannot be read. It is named however many faults there are."""
        self.add(row.place, fault)
        self._unreadable[fault] = row

    def raise_if_any(self) -> None:
        """Raise the faults, if there are any."""
        lines = []
        for fault, places in list(self._places.items())[:_MAX_FAULTS_SHOWN]:
            first, *others = places
            also = first_few((place.rpartition(", ")[2] for place in others), 3)
            lines.append(first + (f" (also {also})" if others else "") + f": {fault}")
        if more := list(self._places)[_MAX_FAULTS_SHOWN:]:
            texts: dict[str, list[str]] = {}
            for row in filter(None, map(self._unreadable.get, more)):
                texts.setdefault(row.feature, []).append(row.value or "")
            lines.append(f"There are {len(more):,} more faults. {others_in_words(texts)}".strip())
        if lines:
            raise DataError("\n".join([*lines, "Nothing was changed."]))


class NameResolver:
    """Finds the cases and features that rows speak of, as an order wrote them or as they are."""

    def __init__(self, inputs: Inputs) -> None:
        self._inputs = inputs
        self._ids = {str(inert(case)): case for case in inputs.ids} | {c: c for c in inputs.ids}
        self._names = {name: name for name in inputs.prices}
        self._names |= {str(inert(name)): name for name in inputs.prices}
        self._found: dict[str, str | None] = {}
        self._unpadded = {case.lstrip("0"): case for case in inputs.ids}

    def feature(self, text: str) -> str | None:
        """Return the feature that a name stands for, whatever its letter case."""
        if text not in self._found:
            self._found[text] = self._names.get(match_names([text], self._names)[0])
        return self._found[text]

    def known_feature(self, place: str, text: str, faults: Faults) -> str | None:
        """Do as :meth:`feature`, and note a fault if there is none."""
        if (feature := self.feature(text)) is None:
            hint = nearest(text, self._inputs.prices)
            faults.add(place, f"the study has no feature {text!r}. {hint}")
        return feature

    def resolved(self, rows: Iterable[Row], faults: Faults) -> list[Row]:
        """Return the rows whose case and feature exist, under their own names."""
        found = []
        for row in rows:
            if (case := self._ids.get(row.id)) is None:
                faults.add(row.place, self._no_case(row.id))
            elif (feature := self.known_feature(row.place, row.feature, faults)) is not None:
                found.append(row._replace(id=case, feature=feature))
        return found

    def _no_case(self, text: str) -> str:
        if not text:
            return "there is no id. Fill it in, or delete the line."
        fix = "Correct the id, or delete the line."
        if (padded := self._unpadded.get(text.removesuffix(".0").lstrip("0"))) is not None:
            fix = (
                f"Did you mean {padded!r}? A spreadsheet drops leading zeros unless the column "
                "is opened as text."
            )
        return f"the study has no case with the id {text!r}. {fix}"


def with_plain_numbers(rows: Sequence[Row], reading: Reading, faults: Faults) -> list[Row]:
    """Rewrite text such as 1.234,5 as a file's reader does, since a ledger's numbers are plain."""
    spellings = {}
    formats = {name: NumberFormat() for name in reading}
    for row in rows:
        feature = reading[row.feature]
        if row.as_written and not feature.categorical and not feature.coder.is_blank(row.value):
            spellings[row] = parse_result(row.value or "")
            formats[row.feature].settle(filter(None, [spellings[row]]))
    plain = []
    for row in rows:
        spelling, number_format = spellings.get(row), formats[row.feature]
        if spelling is None:
            plain.append(row)
        elif fault := number_format.fault(spelling):
            faults.add(row.place, f"{row.feature!r} is {row.value!r}, {fault}")
        elif spelling.bound and (row.value or "").endswith(number_format.plain(spelling)):
            plain.append(row)  # it may yet be a category, such as "< 40"
        else:
            plain.append(row._replace(value=spelling.bound + number_format.plain(spelling)))
    return plain


def read_results(
    given: Any,
    inputs: Inputs,
    *,
    layout: Layout,
    long: LongForm | None = None,
    ignore: Sequence[str] = (),
    valued: bool = True,
) -> ResultRows:
    """Take rows from a path, a frame, or tuples. Unless ``valued``, they only name values."""
    if isinstance(given, ResultRows):
        return given
    text = [inputs.id_column, "id", "feature"]
    known = [*inputs.prices, *text, "value"]
    if isinstance(given, str | os.PathLike):
        request = Request(
            layout=layout,
            schema=Schema(ignore=tuple(ignore)),
            text=[name for name in text if name not in inputs.prices],
            mixed=True,
            expected=known,
            categories={**inputs.categories, "value": _all_categories(inputs)},
        )
        if long is None:
            table = read_whole(given, request)
        else:
            only = [name for name in inputs.prices if name not in ignore]
            request = attrs.evolve(request, long=long, text=(), expected=(), only=only)
            table = read_whole(given, request)
            table = table.renamed([inputs.id_column if n == long.id else n for n in table.names])
    elif isinstance(given, Table) or nw.dependencies.is_into_dataframe(given):
        table = as_table(given).spelt_as([*known, *ignore])
    else:
        return ResultRows(_from_tuples(given, valued))
    columns = {name: cells for name, cells in table.columns.items() if name not in ignore}
    return _from_table(attrs.evolve(table, columns=columns), inputs, valued)


def _all_categories(inputs: Inputs) -> set[str]:
    return {text for categories in inputs.categories.values() for text in categories or ()}


def _row(place: str, case: str, feature: str, cell: object) -> Row:
    return Row(place, case, feature, cell_text(cell), isinstance(cell, str))


def _from_tuples(given: Any, valued: bool) -> list[Row]:
    shape = "(id, feature, value)" if valued else "(id, feature)"
    if isinstance(given, Mapping):
        given = [(*key, value) if isinstance(key, tuple) else key for key, value in given.items()]
    if not isinstance(given, Iterable):
        raise DataError(f"Give a file's path, a frame or {shape} tuples, not {given!r}.")
    rows = []
    for number, item in enumerate(given):
        if not isinstance(item, tuple | list) or len(item) not in (3, 2 + valued):
            raise DataError(f"Item {number} is {item!r}. Give each as a tuple of {shape}.")
        if valued and hasattr(item, "price"):
            raise DataError(f"Item {number} is a line of the order. Give each as {shape}.")
        value = item[2] if valued else None
        rows.append(_row(f"Item {number}", cell_text(item[0]) or "", str(item[1]), value))
    return rows


def _from_table(table: Table, inputs: Inputs, valued: bool) -> ResultRows:
    origin, names = table.origin or "The frame", NameResolver(inputs)
    id_column, ids = _ids(table, inputs)
    places = [table.place(at) if table.origin else f"Row {at}" for at in range(len(table))]
    if table.not_ordered is not None:
        return ResultRows(_from_long(table, ids, places, names), table.origin)
    if "feature" in table.columns and not (valued and "feature" in inputs.prices):
        if valued and "value" not in table.columns:
            raise DataError(
                f"{origin} has no column 'value', only {listing(table.names)}. Put each result "
                "in a column of that name."
            )
        features = [text or "" for text in _texts(table, "feature")]
        values = table["value"].tolist() if valued else [None] * len(table)
        return ResultRows(list(map(_row, places, ids, features, values)), table.origin)
    columns = [name for name in table.names if name != id_column and names.feature(name)]
    if not columns or not valued:
        shape = "id,feature,value, or an id and a column for each feature"
        raise DataError(
            f"{origin} has the columns {listing(table.names)}. It needs "
            f"{shape if valued else 'id,feature'}. The features are {listing(inputs.prices)}."
        )
    notes = [
        f"{origin}: the column {name!r} is no feature, and was ignored. "
        + nearest(name, inputs.prices)
        for name in table.names
        if name not in (*columns, id_column, inputs.target)
    ]
    cells = zip(*(table[name].tolist() for name in columns), strict=True)
    rows = [
        _row(place, case, name, value)
        for place, case, values in zip(places, ids, cells, strict=True)
        for name, value in zip(columns, values, strict=True)
    ]
    return ResultRows(rows, table.origin, True, notes)


def _from_long(table: Table, ids: list[str], places: list[str], names: NameResolver) -> list[Row]:
    """Return the results that had a row in a long table."""
    tests = [name for name in table.names if name in (table.not_ordered or ())]
    warn_of_left_out(table.origin, [name for name in tests if not names.feature(name)])
    rows = []
    for name in filter(names.feature, tests):
        cells = table[name].tolist()
        ordered = ~never_ordered(table, Coder(name, Schema()), Schema())
        rows += [_row(places[at], ids[at], name, cells[at]) for at in np.flatnonzero(ordered)]
    return rows


def _ids(table: Table, inputs: Inputs) -> tuple[str | None, list[str]]:
    for name in (inputs.id_column, "id"):
        if name in table.columns and (name not in inputs.prices or "feature" in table.columns):
            return name, [text or "" for text in _texts(table, name)]
    # An index of 0, 1, 2... may be mere positions, and would give cases each other's values.
    if table.index is not None and not np.array_equal(table.index, np.arange(len(table))):
        return None, [cell_text(case) or "" for case in table.index.tolist()]
    raise DataError(
        f"{table.origin or 'The frame'} has no column {inputs.id_column!r}, only "
        f"{listing(table.names)}. Give that name to the column of case ids."
    )


def _texts(table: Table, name: str) -> list[str | None]:
    return [cell_text(cell) for cell in table[name].tolist()]

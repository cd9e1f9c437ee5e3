"""Columns that read well but would spoil a model: ids, dates, and numbers with units."""

import re
from collections.abc import Collection

import numpy as np

from costfa._data import limits
from costfa._data.arrays import Cells
from costfa._data.cells import fold
from costfa._data.codebook import too_many_categories
from costfa._data.messages import warn
from costfa._data.schema import Schema
from costfa._data.table import Table
from costfa.errors import DataError

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]m)?(?: ?(?:z|utc|[+-]\d\d(?::?\d\d)?))?"
_DATE = re.compile(
    rf"(?:\d{{4}}([-/.])\d\d?\1\d\d?|\d\d?([-/])\d\d?\2(?:\d\d){{1,2}}|\d\d?\. ?\d\d?\. ?\d{{4}}"
    rf"|\d\d\.\d\d\.\d\d|\d\d?\.?[- ]?{_MONTH}[- ,]*(?:\d\d){{1,2}}|{_MONTH} \d\d?,? \d{{4}})"
    rf"(?:[t, ]+{_TIME})?|\d\d?:\d\d:\d\d(?:\.\d+)?",
    re.IGNORECASE,
)
_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|mrn)$|^(index|row|(patient|case|record)id)$)|[a-z]I[dD]$"
)
_WITH_UNIT = re.compile(r"[-+]?\d[\d.,]*+ ?([^\d\s.,+-][^\s]*)")
_MANY = 20


def check_features(table: Table, schema: Schema, priced: Collection[str]) -> None:
    """Refuse a column that is no feature. Declaring its type overrules the suspicion."""
    for name, cells in table.columns.items():
        if name in schema.ignore:
            continue
        declared = schema.is_categorical(name) is not None
        if cells.dtype == object:
            _check_text(table, name, declared, name in priced)
        elif not declared:
            _check_numbers(table, name, cells, name in priced)


def is_total(text: str | None) -> bool:
    """Say whether a cell reads like the heading of a line of sums."""
    return text is not None and fold(text).rstrip(":") in ("total", "totals", "grand total", "sum")


def _check_text(table: Table, name: str, declared: bool, priced: bool) -> None:
    items = [text for text in table[name].tolist() if text is not None]
    texts = list(dict.fromkeys(items))
    if texts and not declared:
        sample = texts[:200]
        dates = [text for text in sample if _DATE.fullmatch(text)]
        if 2 * len(dates) > len(sample):
            place = _place(table, name, dates[0])
            raise DataError(_like_dates(place, name, dates[0], "categorical"))
        measures = [found for text in sample if (found := _WITH_UNIT.fullmatch(text))]
        units = {found[1] for found in measures}
        if len(measures) > max(_MANY / 2, len(sample) / 2) and len(units) <= 2:
            raise DataError(
                f"{_place(table, name, measures[0][0])}: {name!r} holds numbers with a unit, such "
                f"as {measures[0][0]!r}. Remove the unit from its values, or "
                + _ways_out(name, "categorical")
            )
        named = bool(_ID_NAME.search(name)) and not priced
        if len(texts) == len(items) and len(items) >= (2 if named else _MANY):
            raise DataError(_like_an_id(table, name, "categorical"))
    if len(texts) > limits.MAX_CATEGORIES:
        raise too_many_categories(name, len(texts), f"{table.origin}: ")


def _check_numbers(table: Table, name: str, values: Cells, priced: bool) -> None:
    if len(values) < 2 or not (values == np.floor(values)).all():
        return
    if values.min() >= 1900_01_01 and values.max() <= 2100_12_31:
        months, days = np.divmod(values % 1_00_00, 100)
        if ((months >= 1) & (months <= 12) & (days >= 1) & (days <= 31)).all():
            raise DataError(_like_dates(table.place(0), name, f"{values[0]:.0f}", "numeric"))
    counts_up = len(values) >= _MANY and bool((np.diff(values) == 1).all())
    named = bool(_ID_NAME.search(name)) and len(np.unique(values)) == len(values)
    if named and not priced:
        raise DataError(_like_an_id(table, name, "numeric"))
    if named or (counts_up and not priced):
        warn(_like_an_id(table, name, "numeric"))


def _like_dates(place: str, name: str, date: str, kind: str) -> str:
    return (
        f"{place}: {name!r} holds dates or times, such as {date!r}, which no learner can use as "
        f"they are. Turn them into a number, such as an age in days, or {_ways_out(name, kind)}"
    )


def _like_an_id(table: Table, name: str, kind: str) -> str:
    return (
        f"{table.origin}: {name!r} looks like an id, since each case has a value of its own. "
        f"Name it as the id (--id {name!r}), or {_ways_out(name, kind)}"
    )


def _ways_out(name: str, kind: str) -> str:
    return (
        f"leave it out with schema={{'ignore': [{name!r}]}} (--ignore {name!r}). To use it as it "
        f"is, pass schema={{{kind!r}: [{name!r}]}} (--{kind} {name!r})."
    )


def _place(table: Table, name: str, text: str) -> str:
    return table.place(int(np.argmax(table[name] == text)))

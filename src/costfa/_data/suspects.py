"""Columns that read well but would spoil a model: ids, dates, and numbers with units."""

import datetime
from collections.abc import Collection

import attrs
import numpy as np

from costfa._base.arrays import Floats
from costfa._base.messages import warn
from costfa._data.categories import Spellings
from costfa._data.cells import is_blank
from costfa._data.codebook import check_category_count, open_coders
from costfa._data.raw_column import distinct
from costfa._data.schema import Schema
from costfa._data.table import Table
from costfa._data.text_patterns import ID_NAME, date_among, measurement_among
from costfa.errors import DataError

_TIMES = (datetime.date, datetime.time, datetime.timedelta)
_MANY_CASES = 20  # with fewer, an ordinary column is often free of repeats


def check_features(table: Table, schema: Schema, priced: Collection[str]) -> Table:
    """Refuse the columns that seem to be no features, and merge the spellings of categories.

    A column whose type the schema gives is not taken for ids, dates or units.
    """
    names = [name for name in table.names if name not in schema.ignore]
    columns, origin = dict(table.columns), table.origin or "X"
    for coder in open_coders(names, table, schema):
        name = coder.name
        is_text = coder.categorical and columns[name].dtype == object
        if schema.is_categorical(name) is None:
            if is_text:
                _check_text(table, name, name in priced)
            elif table.named:
                _check_numbers(table, name, coder.numbers(columns[name]), name in priced)
        if is_text:
            cells, codes = distinct(columns[name], name)
            coder.refuse_formula_errors(cells, codes, table.place)
            if not (coder.declared or name in table.categorical):  # a file's are merged already
                coder.spellings = Spellings()
                columns[name] = coder.merged(cells, codes, origin)
            check_category_count(name, sum(not is_blank(cell) for cell in cells), f"{origin}: ")
    return attrs.evolve(table, columns=columns, checked=True)


def _check_text(table: Table, name: str, priced: bool) -> None:
    items = table[name].tolist()
    cells = [cell for cell in dict.fromkeys(items) if not is_blank(cell)]
    texts = [cell for cell in cells if isinstance(cell, str)]
    date = next((cell for cell in cells if isinstance(cell, _TIMES)), date_among(texts))
    if date is not None:
        raise DataError(_like_dates(table.place(items.index(date)), name, date, "categorical"))
    if measure := measurement_among(texts):
        raise DataError(
            f"{table.place(items.index(measure))}: {name!r} holds numbers with a unit, such as "
            f"{measure!r}. Remove the unit from its values, or {_ways_out(name, 'categorical')}"
        )
    enough = 2 if ID_NAME.search(name) and not priced else _MANY_CASES
    if len(texts) >= enough and len(texts) == sum(not is_blank(cell) for cell in items):
        raise DataError(_like_an_id(table, name, "categorical"))


def _check_numbers(table: Table, name: str, values: Floats, priced: bool) -> None:
    if len(values) < 2 or not (np.isfinite(values) & (values == np.floor(values))).all():
        return
    if values.min() >= 1900_01_01 and values.max() <= 2100_12_31:
        months, days = np.divmod(values % 1_00_00, 100)
        if ((months >= 1) & (months <= 12) & (days >= 1) & (days <= 31)).all():
            raise DataError(_like_dates(table.place(0), name, f"{values[0]:.0f}", "numeric"))
    counts_up = len(values) >= _MANY_CASES and bool((np.diff(values) == 1).all())
    named = bool(ID_NAME.search(name)) and len(np.unique(values)) == len(values)
    if named and not priced:
        raise DataError(_like_an_id(table, name, "numeric"))
    if named or (counts_up and not priced):
        warn(_like_an_id(table, name, "numeric"))


def _like_dates(place: str, name: str, date: object, kind: str) -> str:
    return (
        f"{place}: {name!r} holds dates or times, such as '{date}', which no learner can use as "
        f"they are. Turn them into a number, such as an age in days, or {_ways_out(name, kind)}"
    )


def _like_an_id(table: Table, name: str, kind: str) -> str:
    return (
        f"{table.origin or 'X'}: {name!r} looks like an id, since each case has a value of its "
        f"own. Name it as the id (--id {name!r}), or {_ways_out(name, kind)}"
    )


def _ways_out(name: str, kind: str) -> str:
    return (
        f"leave it out with schema={{'ignore': [{name!r}]}} (--ignore {name!r}). To use it as it "
        f"is, pass schema={{{kind!r}: [{name!r}]}} (--{kind} {name!r})."
    )

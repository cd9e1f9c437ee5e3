"""Columns that read well but would spoil a model: ids, dates, and numbers with units."""

from collections.abc import Collection, Sequence

import attrs
import numpy as np

from costfa._base.arrays import Floats, Indices
from costfa._base.messages import warn
from costfa._data.categories import Spellings
from costfa._data.cells import TIME_TYPES, is_blank
from costfa._data.codebook import Coder, check_category_count, open_coders
from costfa._data.id_columns import (
    MANY_VALUES,
    are_mostly_distinct,
    are_whole,
    is_id_by_name,
    is_named_as_id,
    is_named_as_personal,
    is_record_number,
)
from costfa._data.raw_column import distinct
from costfa._data.schema import Schema
from costfa._data.table import Table
from costfa._data.text_patterns import are_numeric_dates, date_among, measurement_among
from costfa.errors import DataError

_OWN_VALUES = "each case has a value of its own"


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


def check_record_numbers(
    table: Table, coders: Sequence[Coder], schema: Schema, labels: Indices
) -> None:
    """Refuse a feature that numbers the records in an order that gives the labels away."""
    if len(coders) < 2:  # A table's only feature is meant as one.
        return
    for coder in coders:
        name = coder.name
        is_open = name in table.columns and schema.is_categorical(name) is None
        if not is_open or coder.categorical:
            continue
        if is_record_number(coder.fresh().numbers(table[name]), labels):
            reason = "it numbers the records, in an order that follows their labels"
            raise DataError(_like_an_id(table, name, reason, "numeric"))


def _check_text(table: Table, name: str, priced: bool) -> None:
    items = table[name].tolist()
    cells = [cell for cell in dict.fromkeys(items) if not is_blank(cell)]
    texts = [cell for cell in cells if isinstance(cell, str)]
    date = next((cell for cell in cells if isinstance(cell, TIME_TYPES)), date_among(texts))
    if date is not None:
        raise DataError(_like_dates(table.place(items.index(date)), name, date, "categorical"))
    if measure := measurement_among(texts):
        raise DataError(
            f"{table.place(items.index(measure))}: {name!r} holds numbers with a unit, such as "
            f"{measure!r}. Remove the unit from its values, or {_ways_out(name, 'categorical')}"
        )
    codes = distinct(table[name], name)[1]
    counts = np.bincount(codes[[not is_blank(cell) for cell in items]])
    counts = counts[counts > 0]
    if is_id_by_name(name, len(counts), len(table)) and counts.max() > 1:
        raise DataError(like_a_repeated_id(table, name, "categorical"))
    is_named = is_named_as_id(name) and not priced and len(counts) > 1 and counts.max() == 1
    if is_named or are_mostly_distinct(counts):
        reason = f"it has {len(counts):,} different values in {counts.sum():,} cases"
        if counts.max() == 1:
            reason = _OWN_VALUES
        raise DataError(_like_an_id(table, name, reason, "categorical"))
    if is_named_as_personal(name) and len(counts) >= MANY_VALUES:
        reason = "its values point to people, and a model file would hold them"
        raise DataError(_like_an_id(table, name, reason, "categorical"))


def _check_numbers(table: Table, name: str, values: Floats, priced: bool) -> None:
    is_complete, values = not np.isnan(values).any(), values[~np.isnan(values)]
    if len(values) < 2 or not are_whole(values):
        return
    if is_complete and are_numeric_dates(values):
        raise DataError(_like_dates(table.place(0), name, f"{values[0]:.0f}", "numeric"))
    if is_named_as_id(name):
        n_values = len(np.unique(values))
        if n_values == len(values) and (n_values >= MANY_VALUES or not priced):
            raise DataError(_like_an_id(table, name, _OWN_VALUES, "numeric"))
        if n_values < len(values) and is_id_by_name(name, n_values, len(table)):
            raise DataError(like_a_repeated_id(table, name, "numeric"))
    if len(values) >= MANY_VALUES and (np.diff(values) == 1).all() and not priced:
        warn(_like_an_id(table, name, _OWN_VALUES, "numeric"))


def _like_dates(place: str, name: str, date: object, kind: str) -> str:
    return (
        f"{place}: {name!r} holds dates or times, such as '{date}', which no learner can use as "
        f"they are. Turn them into a number, such as an age in days, or {_ways_out(name, kind)}"
    )


def _like_an_id(table: Table, name: str, reason: str, kind: str) -> str:
    return (
        f"{table.origin or 'X'}: {name!r} looks like an id, since {reason}. Name it as the id "
        f"(--id {name!r}), or {_ways_out(name, kind)}"
    )


def like_a_repeated_id(table: Table, name: str, kind: str) -> str:
    """Return the refusal of a feature that names each case's person."""
    return (
        f"{table.origin or 'X'}: {name!r} looks like an id that repeats, as a patient's does, and "
        f"a model must not learn from it. Pass groups={name!r} (--groups {name!r}), or "
        f"{_ways_out(name, kind)}"
    )


def _ways_out(name: str, kind: str) -> str:
    return (
        f"leave it out with schema={{'ignore': [{name!r}]}} (--ignore {name!r}). To use it as it "
        f"is, pass schema={{{kind!r}: [{name!r}]}} (--{kind} {name!r})."
    )

"""Taking a source's answer as a table, whatever form it has."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import attrs
import narwhals as nw
import numpy as np

from costfa._base.arrays import Cells
from costfa._data.names import match_names
from costfa._data.table import Table, as_table, column_name
from costfa.errors import DataError

ABSENT = object()
"""Marks a value that an answer leaves out, as distinct from one that came back empty."""


def answer_table(answer: Any, features: Sequence[str]) -> Table:
    """Take a frame, an array, a Series, a dict or some records. Ids stay where they were."""
    if nw.dependencies.is_pandas_series(answer):
        if _among(features, answer.index) == set(features):  # one case's row
            return as_table(answer.to_frame().T)
        return as_table(answer.to_frame(features[0] if answer.name is None else answer.name))
    if isinstance(answer, Mapping):
        return _from_mapping(answer, features)
    if isinstance(answer, np.ndarray) and answer.dtype.names:
        return _from_mapping({name: answer[name] for name in answer.dtype.names}, features)
    if isinstance(answer, list | tuple):
        return _from_rows(list(answer))
    return as_table(answer)


def _from_mapping(answer: Mapping[Any, Any], features: Sequence[str]) -> Table:
    if not _among(features, answer):  # so its keys are ids
        rows = [row if _is_collection(row) else [row] for row in answer.values()]
        return attrs.evolve(_from_rows(rows), index=_cells(answer), index_names=("id",))
    if all(hasattr(column, "items") for column in answer.values()):
        by_id = {column_name(name): dict(column.items()) for name, column in answer.items()}
        if any(len(by_id[column_name(name)]) < len(column) for name, column in answer.items()):
            raise DataError("A Series in it repeats an id.")
        ids = {case: None for column in by_id.values() for case in column}
        columns = {name: _cells(by_id[name].get(case, ABSENT) for case in ids) for name in by_id}
        return Table(columns, len(ids), index=_cells(ids), index_names=(None,))
    columns = {
        column_name(name): _cells(column if _is_collection(column) else [column])
        for name, column in answer.items()
    }
    if len(lengths := set(map(len, columns.values()))) > 1:
        raise DataError("Its columns differ in length.")
    return Table(columns, lengths.pop())


def _from_rows(rows: list[Any]) -> Table:
    """Take records with named fields, or else sequences. A field that a record omits is empty."""
    records = [row._asdict() if hasattr(row, "_asdict") else row for row in rows]
    if all(hasattr(record, "keys") for record in records):
        records = [dict(record) for record in records]
        names = {name: None for record in records for name in record}
        columns = {column_name(name): _cells(each.get(name) for each in records) for name in names}
        return Table(columns, len(records), named=not all(isinstance(n, int) for n in names))
    return as_table(np.array(rows, object))  # as floats, long ids would be rounded


def _among(features: Sequence[str], keys: Iterable[object]) -> set[str]:
    """Return the features that some keys name."""
    names = (key for key in keys if isinstance(key, str))
    return set(features).intersection(match_names(names, features))


def _is_collection(given: object) -> bool:
    return isinstance(given, Iterable) and not isinstance(given, str | bytes)


def _cells(items: Any) -> Cells:
    return np.fromiter(items.to_pylist() if hasattr(items, "to_pylist") else items, object)

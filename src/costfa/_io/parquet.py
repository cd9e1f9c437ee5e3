"""Parquet files, through pyarrow."""

import base64
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from costfa._base import limits
from costfa._data.names import name_key
from costfa._data.totals import names_total
from costfa._io.header import name_columns
from costfa._io.opening import Content, damaged, damaged_on
from costfa._io.request import Request
from costfa._io.sheet import Block, Sheet, text_array
from costfa.errors import DataError

_KIND = "Parquet file"
_BLOCK_CELLS = 2_000_000  # larger blocks are faster, and take more memory
_FAULTS = (pa.ArrowException, OSError, ValueError, OverflowError, KeyError, TypeError)


def parquet_sheet(content: Content, request: Request) -> Sheet:
    """Open a Parquet file. A case's line is its row, counted from 1."""
    origin = content.origin
    with damaged_on(_FAULTS, origin, _KIND):
        file = pq.ParquetFile(content.rewound(), pre_buffer=False, page_checksum_verification=True)
        fields = list(file.schema_arrow)
        names = [field.name for field in fields]
        dictionaries = _dictionaries(file)
        indexes = _range_indexes(file, request)
    fields += [pa.field(name, pa.int64()) for name in indexes]
    names += indexes
    positions = name_columns(origin, names, request)
    wanted = request.wanted(positions)
    if content.limited and file.metadata.num_rows * len(wanted) > limits.MAX_PARQUET_CELLS:
        raise DataError(
            f"{origin} holds more than {limits.MAX_PARQUET_CELLS:,} values, the limit for a file "
            "that is read whole. Keep a sample of its cases, or fewer columns."
        )
    categorical = {}
    for name, at in positions.items():
        kind = fields[at].type
        if names[at] in dictionaries:
            categorical[name] = True
        elif pa.types.is_floating(kind):
            categorical[name] = False
        elif pa.types.is_nested(kind) and not request.ignores(name):
            raise DataError(
                f"{origin}: {name!r} holds lists or records. Spread it over columns of its own, "
                f"or leave it out with schema={{'ignore': [{name!r}]}} (--ignore {name!r})."
            )
    blocks = _blocks(origin, file, wanted, list(indexes.values()))
    return Sheet(origin, positions, blocks, None, categorical, verbatim=True)


def _dictionaries(file: Any) -> set[str]:
    """Name the columns that were written as categories. pyarrow restores only those of text."""
    stored = (file.metadata.metadata or {}).get(b"ARROW:schema")
    written = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(stored))) if stored else ()
    return {field.name for field in written if pa.types.is_dictionary(field.type)}


def _range_indexes(file: Any, request: Request) -> dict[str, range]:
    """Return pandas' named index if it is a range, which it stores as a rule and not as a column.

    A caller that expects certain columns gets it only by its name.
    """
    schema, found = file.schema_arrow, {}
    for index in (schema.pandas_metadata or {}).get("index_columns", ()):
        if not isinstance(index, dict) or index.get("name") in (None, *schema.names):
            continue
        name, ids = str(index["name"]), range(index["start"], index["stop"], index["step"])
        is_wanted = not request.expected or name_key(name) in request.keys
        # Another program may have dropped some rows, and kept the rule.
        if is_wanted and len(ids) == file.metadata.num_rows:
            found[name] = ids
    return found


def _blocks(origin: str, file: Any, wanted: list[int], indexes: list[range]) -> Iterator[Block]:
    done, rows = 0, max(_BLOCK_CELLS // len(file.schema_arrow), 1)
    with damaged_on(_FAULTS, origin, _KIND):
        for batch in filter(len, file.iter_batches(rows, use_threads=False)):
            batch.validate(full=True)
            stored = batch.columns + [pa.array(ids[done : done + len(batch)]) for ids in indexes]
            columns = {at: _cells(stored[at]) for at in wanted}
            last = (column[-1].as_py() for column in stored if _is_text(column.type))
            yield Block(np.arange(done, done + len(batch)) + 1, columns, names_total(last))
            done += len(batch)
    if done != file.metadata.num_rows:
        raise damaged(origin, _KIND)


def _cells(column: Any) -> Any:
    """Return a column as numbers if it is stored so, and else as text."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return column
    if pa.types.is_decimal(column.type):
        return np.array(column.to_pylist(), object)
    if _is_text(column.type):
        return column.cast(pa.large_string())
    if pa.types.is_timestamp(column.type):  # nanoseconds would need pandas
        column = column.cast(pa.timestamp("us"), safe=False)
    try:
        return text_array([_text(value) for value in column.to_pylist()])
    except OverflowError:  # Python's years end at 9999
        return column.cast(pa.large_string())


def _is_text(kind: Any) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind))


def _text(value: object) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return "" if value is None else str(value)

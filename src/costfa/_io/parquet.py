"""Parquet files, through pyarrow."""

import base64
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from costfa._base import limits
from costfa._io.header import name_columns
from costfa._io.opening import Content, damaged, damaged_on
from costfa._io.request import Request
from costfa._io.sheet import Block, Sheet, text_array
from costfa.errors import DataError

_KIND = "Parquet file"
_BLOCK_CELLS = 2_000_000  # larger blocks are faster, and take more memory
_FAULTS = (pa.ArrowException, OSError, ValueError, OverflowError)


def parquet_sheet(content: Content, request: Request) -> Sheet:
    """Open a Parquet file. A case's line is its row, counted from 1."""
    origin = content.origin
    with damaged_on(_FAULTS, origin, _KIND):
        file = pq.ParquetFile(content.rewound(), pre_buffer=False, page_checksum_verification=True)
        fields = list(file.schema_arrow)
        names = [field.name for field in fields]
        dictionaries = _dictionaries(file)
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
    blocks = _blocks(origin, file, wanted)
    return Sheet(origin, positions, blocks, None, categorical, verbatim=True)


def _dictionaries(file: Any) -> set[str]:
    """Name the columns that were written as categories. pyarrow restores only those of text."""
    stored = (file.metadata.metadata or {}).get(b"ARROW:schema")
    written = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(stored))) if stored else ()
    return {field.name for field in written if pa.types.is_dictionary(field.type)}


def _blocks(origin: str, file: Any, wanted: Iterable[int]) -> Iterator[Block]:
    done, rows = 0, max(_BLOCK_CELLS // len(file.schema_arrow), 1)
    with damaged_on(_FAULTS, origin, _KIND):
        for batch in filter(len, file.iter_batches(rows, use_threads=False)):
            batch.validate(full=True)
            columns = {at: _cells(batch.column(at)) for at in wanted}
            yield Block(np.arange(done, done + len(batch)) + 1, columns)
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
    if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
        return column.cast(pa.large_string())
    if pa.types.is_timestamp(column.type):  # nanoseconds would need pandas
        column = column.cast(pa.timestamp("us"), safe=False)
    return text_array([_text(value) for value in column.to_pylist()])


def _text(value: object) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return "" if value is None else str(value)

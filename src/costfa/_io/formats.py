"""Telling a file's format from its content, whatever its name says."""

import itertools
import re
from collections.abc import Iterator
from contextlib import contextmanager

from costfa._io.arff import arff_sheet, is_arff
from costfa._io.decoding import decoded
from costfa._io.delimited import delimited_sheet
from costfa._io.opening import Content
from costfa._io.request import Request
from costfa._io.sheet import Sheet
from costfa.errors import DataError

_START_LINES = 200  # to find the format and the header in: more allows longer notes above them
_FOREIGN = {
    rb"\xd0\xcf\x11\xe0": "an old .xls workbook, or one with a password",
    rb"%PDF-": "a PDF",
    rb"BZh[1-9]1AY&SY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a": "a compressed archive",
    rb"SQLite format 3\x00": "a database",
    rb"(?i)\s*<(\?xml|!doctype|html|table)\b": "HTML or XML",
    rb'\{"time": "[^"]*", "model"': "a log of decisions, for fit, evaluate or read_log. It is JSON",
    rb"\s*(\[\s*)?\{\s*\"[^\"\n]*\"\s*:": "JSON",
}


@contextmanager
def open_sheet(content: Content, request: Request) -> Iterator[Sheet]:
    """Open a file's cells with the reader for its format."""
    origin, magic = content.origin, content.start(256)
    for pattern, kind in _FOREIGN.items():
        if re.match(pattern, magic):
            raise DataError(
                f"{origin} is {kind}, which costfa does not read. Save the table as CSV, TSV, "
                "xlsx, ARFF or Parquet."
            )
    is_zip, is_parquet = magic[:4] == b"PK\x03\x04", re.match(rb"PAR1[\x00-\x08\x15-\x1f]", magic)
    if (is_zip or is_parquet) and content.gzipped:
        raise DataError(f"{origin} is a workbook or Parquet file inside gzip. Unpack it first.")
    if is_zip:
        from costfa._io.workbook import workbook_sheet

        with workbook_sheet(content, request) as sheet:
            yield sheet
    elif is_parquet:
        from costfa._io.parquet import parquet_sheet

        yield parquet_sheet(content, request)
    else:
        with decoded(content, request.layout.encoding) as lines:
            start = list(itertools.islice(lines, _START_LINES + (request.layout.header_line or 0)))
            yield (arff_sheet if is_arff(start) else delimited_sheet)(origin, start, lines, request)

"""Telling a file's format from its content, whatever its name says."""

from collections.abc import Iterator
from contextlib import contextmanager

from costfa._data.files.decoding import decoded
from costfa._data.files.delimited import delimited_sheet
from costfa._data.files.opening import Content
from costfa._data.files.request import Request
from costfa._data.files.sheet import Sheet

_START_CHARACTERS = 1 << 17


@contextmanager
def open_sheet(content: Content, request: Request) -> Iterator[Sheet]:
    """Open a file's cells with the reader for its format."""
    with decoded(content, request) as lines:
        yield delimited_sheet(content.origin, lines.take(_START_CHARACTERS), lines, request)

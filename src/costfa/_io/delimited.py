"""CSV and TSV: finding the delimiter, and splitting lines into cells."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from costfa._base import limits
from costfa._data.number_formats import parse_number
from costfa._data.totals import names_total
from costfa._io.header import SAMPLE_ROWS, Header, find_header, too_wide
from costfa._io.request import Request, count_known
from costfa._io.sheet import BLOCK_ROWS, Block, Row, Sheet, row_blocks, text_array
from costfa.errors import DataError

_DELIMITERS = "\t;|,"  # a comma comes last, since it also stands inside numbers and text
_SPACE_AFTER_QUOTE = re.compile(r'" +([,;|\t]|$)')
_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t ]*\n', re.IGNORECASE)


def delimited_sheet(origin: str, start: list[str], lines: Iterator[str], request: Request) -> Sheet:
    """Read a file whose first lines, ``start``, have already been taken from ``lines``."""
    for line, text in enumerate(start, 1):
        # The header is held to the exact limit. This spares a hopeless file the search for it.
        if (width := max(map(text.count, _DELIMITERS)) + 1) > 10 * limits.MAX_COLUMNS:
            raise too_wide(f"{origin}, line {line}", width)
    delimiter = request.layout.delimiter
    if start and (stated := _SEP_LINE.match(start[0])):
        delimiter, start = delimiter or stated[1], ["\n", *start[1:]]
    sample = list(filter(str.strip, start))[:SAMPLE_ROWS]
    if not delimiter and request.layout.header_line is None and _is_one_column(sample):
        delimiter = ";"  # as in other files with decimal commas
    delimiter = delimiter or _likeliest_delimiter(sample, request.keys)
    ahead, lines = itertools.tee(itertools.chain(start, lines))
    first = list(itertools.islice(_records(origin, ahead, delimiter, 1), len(start) + 1))
    header = find_header(origin, first, request)
    first_case = next((line for line, _ in first if line > header.line), 0)
    body = itertools.islice(lines, first_case - 1, None) if first_case else iter(())
    blocks = _blocks(header, body, delimiter, first_case, request)
    return Sheet(origin, header.positions, blocks, delimiter)


def _blocks(
    header: Header, lines: Iterator[str], delimiter: str, line: int, request: Request
) -> Iterator[Block]:
    """Take lines in bulk while each is one case, and from there on fit them one by one."""
    wanted = request.wanted(header.positions)
    while batch := list(itertools.islice(lines, BLOCK_ROWS)):
        columns = _columns(batch, header, delimiter)
        if columns is None:
            rows = _records(header.origin, itertools.chain(batch, lines), delimiter, line)
            yield from row_blocks(header.fitted(rows, request), wanted)
            return
        packed = {at: text_array(columns[at]) for at in wanted}
        is_named_total = names_total(column[-1] for column in columns)
        yield Block(np.arange(line, line + len(batch)), packed, is_named_total)
        line += len(batch)


def _columns(lines: list[str], header: Header, delimiter: str) -> list[tuple[str, ...]] | None:
    """Return the columns of some lines; None unless each is a case with a cell for every column."""
    try:
        rows = list(_reader(lines, delimiter, strict=True))
    except csv.Error:
        return None
    if len(rows) != len(lines) or set(map(len, rows)) != {len(header.cells)}:
        return None
    columns = list(zip(*rows, strict=True))
    has_stray = any(any(columns[at]) for at in header.unnamed)
    return columns if all(map(header.is_case, rows)) and not has_stray else None


def _is_one_column(sample: list[str]) -> bool:
    """Say whether a lone name stands above numbers whose only commas are their own."""
    name, *below = sample or [""]
    with_commas = [text for text in below if "," in text]
    row_numbers = all(text.startswith(f"{at},") for at, text in enumerate(below, 1))
    return (
        bool(with_commas)
        and not (row_numbers and len(below) > 1)
        and not any(mark in name for mark in _DELIMITERS)
        and not any(mark in text for text in below for mark in _DELIMITERS[:-1])
        and all(number and number.comma for number in map(parse_number, with_commas))
    )


def _likeliest_delimiter(sample: list[str], keys: frozenset[str]) -> str:
    def score(delimiter: str) -> tuple[int, int]:
        try:
            rows = list(_reader(sample, delimiter))
        except csv.Error:
            return 0, 0
        split = [cells for cells in rows if len(cells) > 1]
        known = max((count_known(cells, keys) for cells in split), default=0)
        if 2 * len(split) <= len(rows) and known < 2:
            return 0, 0
        return known, len(split) + max(Counter(map(len, split)).values())

    scores = {mark: score(mark) for mark in _DELIMITERS if any(mark in line for line in sample)}
    best = max(scores, key=scores.__getitem__, default=",")
    return best if any(scores.get(best, ())) else ","


def _reader(lines: Iterable[str], delimiter: str, *, strict: bool = False) -> Any:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _records(origin: str, lines: Iterable[str], delimiter: str, line: int) -> Iterator[Row]:
    """Yield each record with the number of its first line, counting from ``line``."""
    written: list[str] = []  # the lines of the record that is being read

    def remembered() -> Iterator[str]:
        # Only a quote that is never closed takes the last, empty line into its record.
        for text in itertools.chain(lines, [""]):
            written.append(text)
            yield text

    try:
        for cells in _reader(remembered(), delimiter):
            if len(written) > 1 and _has_open_quote(written, cells, delimiter):
                raise csv.Error
            if written[0]:
                yield line, cells
            line += len(written)
            written.clear()
    except csv.Error as error:
        raise DataError(
            f"{origin}, line {line}: a quote opens here and is not closed, or a cell is "
            f"longer than {csv.field_size_limit():,} characters. Close or remove the quote; if "
            "the file is cut off, save it again."
        ) from error


def _has_open_quote(written: list[str], cells: list[str], delimiter: str) -> bool:
    """Say whether a record of several lines is invalid CSV that has run into later cases."""
    try:
        next(_reader(written, delimiter, strict=True))
    except csv.Error:
        # Spaces after a closing quote are invalid too, but harmless.
        return not written[-1] or any(
            line.count(delimiter) >= len(cells) - 1 > 0 and not _SPACE_AFTER_QUOTE.search(line)
            for line in written[1:]
        )
    return False

"""CSV and TSV: finding the delimiter, and splitting lines into cells."""

import csv
import io
import itertools
import re
from collections import Counter, deque
from collections.abc import Iterator, Mapping
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from operator import length_hint

from costfa._data import limits
from costfa._data.arrays import Floats, Indices
from costfa._data.files.bulk_cells import split_tidy
from costfa._data.files.decoding import Lines
from costfa._data.files.header import SAMPLE_ROWS, Header, find_header, too_wide
from costfa._data.files.request import Request, count_known
from costfa._data.files.sheet import Block, Row, Sheet, row_blocks
from costfa._data.files.spelling import spelling
from costfa.errors import DataError

_DELIMITERS = "\t;|,"  # a comma comes last, since it also stands inside numbers and text
_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t ]*\n', re.IGNORECASE)
_BLOCK_CHARACTERS = 1 << 21
_PIECES = 8


@contextmanager
def delimited_sheet(origin: str, start: str, lines: Lines, request: Request) -> Iterator[Sheet]:
    """Read a file whose first lines, ``start``, have already been taken from ``lines``."""
    wanted = SAMPLE_ROWS + (request.layout.header_line or 0)
    start += "".join(itertools.islice(lines, max(0, wanted - start.count("\n"))))
    for line, text in enumerate(start.split("\n"), 1):
        # The header is held to the exact limit. This spares a hopeless file the search for it.
        if (width := max(map(text.count, _DELIMITERS)) + 1) > 10 * limits.MAX_COLUMNS:
            raise too_wide(f"{origin}, line {line}", width)
    delimiter = request.layout.delimiter
    if stated := _SEP_LINE.match(start):
        delimiter, start = delimiter or stated[1], "\n" + start[stated.end() :]
    if not delimiter and request.layout.header_line is None and _is_one_column(start):
        delimiter = ";"  # as in other files with decimal commas
    splitter = _Splitter(origin, lines, delimiter or _likeliest_delimiter(start, request.keys))
    rows = list(splitter.rows(start))
    header = find_header(origin, rows, request)
    with ThreadPoolExecutor(1) as worker:
        blocks = _one_ahead(_foreseen(splitter.blocks(header, rows, request)), worker)
        yield Sheet(origin, header.positions, blocks, splitter.mark)


class _Foreseen:
    """A block whose numbers are read in advance, as those of an earlier one were asked for."""

    def __init__(self, block: Block, asked: deque[Mapping[int, str | None]]) -> None:
        self.lines, self.texts = block.lines, block.texts
        self._block, self._asked = block, asked
        self._guess = asked[-1]
        self._numbers = block.numbers(self._guess)

    def numbers(self, marks: Mapping[int, str | None]) -> dict[int, tuple[Floats, Indices]]:
        self._asked.append(marks)
        return self._numbers if marks == self._guess else self._block.numbers(marks)


def _foreseen(blocks: Iterator[Block]) -> Iterator[Block]:
    asked: deque[Mapping[int, str | None]] = deque([{}], maxlen=1)
    return (_Foreseen(block, asked) for block in blocks)


def _one_ahead(blocks: Iterator[Block], worker: Executor) -> Iterator[Block]:
    """Prepare the next block while this one is converted. A short file starts no thread."""
    yield from itertools.islice(blocks, 1)
    block = next(blocks, None)
    while block is not None:
        coming = worker.submit(next, blocks, None)
        yield block
        block = coming.result()


def _is_one_column(start: str) -> bool:
    """Say whether a lone name stands above numbers whose only commas are their own."""
    name, *below = start.strip().split("\n")[:SAMPLE_ROWS]
    with_commas = [text for text in below if "," in text]
    row_numbers = all(text.startswith(f"{at},") for at, text in enumerate(below, 1))
    return (
        bool(with_commas)
        and not (row_numbers and len(below) > 1)
        and not any(mark in name for mark in _DELIMITERS)
        and not any(mark in text for text in below for mark in _DELIMITERS[:-1])
        and all((number := spelling(text)) and number.comma for text in with_commas)
    )


def _likeliest_delimiter(start: str, keys: frozenset[str]) -> str:
    sample = list(itertools.islice(filter(str.strip, io.StringIO(start)), SAMPLE_ROWS))

    def score(delimiter: str) -> tuple[int, int]:
        try:
            rows = list(csv.reader(sample, delimiter=delimiter, skipinitialspace=True))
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


class _Splitter:
    """Splits a file's text in order, and keeps count of its lines."""

    def __init__(self, origin: str, lines: Lines, mark: str) -> None:
        self._origin, self._lines, self.mark = origin, lines, mark
        self._done = 0
        self._pending = io.StringIO()

    def blocks(self, header: Header, first: list[Row], request: Request) -> Iterator[Block]:
        yield from row_blocks(header.fitted(first, short_rows=request.short_rows))
        # Work is done a column at a time, so a wide file needs longer blocks.
        size = _BLOCK_CHARACTERS * min(1 + len(header.cells) // 40, 8)
        while text := self._lines.take(size):
            if block := self._tidy(text, header):
                yield block
                continue
            # One untidy line should not slow a whole block down.
            self._pending = io.StringIO(text)
            while piece := self._pending.read(size // _PIECES) + self._pending.readline():
                if block := self._tidy(piece, header):
                    yield block
                else:
                    cases = header.fitted(self.rows(piece), short_rows=request.short_rows)
                    yield from row_blocks(cases)

    def _tidy(self, text: str, header: Header) -> Block | None:
        if block := split_tidy(text, self.mark, header, self._done + 1):
            self._done += len(block.lines)
        return block

    def rows(self, text: str) -> Iterator[Row]:
        """Split some lines. A quoted cell that runs past them takes more from the file."""
        held, before = io.StringIO(text).readlines(), self._done
        past_the_end = iter(["\n"])  # only an open quote ever takes it
        source = itertools.chain(held, self._pending, self._lines, past_the_end)
        reader = csv.reader(source, delimiter=self.mark, skipinitialspace=True)
        while reader.line_num < len(held):
            line = self._done + 1
            try:
                cells = next(reader)
            except csv.Error as error:
                raise self._open_quote(line) from error
            self._done = before + reader.line_num
            if self._done > line and (
                not length_hint(past_the_end) or self._swallows_a_case(cells)
            ):
                raise self._open_quote(line)
            yield line, cells

    def _swallows_a_case(self, cells: list[str]) -> bool:
        inner = (part for cell in cells for part in cell.split("\n")[1:])
        return len(cells) > 2 and any(part.count(self.mark) == len(cells) - 1 for part in inner)

    def _open_quote(self, line: int) -> DataError:
        return DataError(
            f"{self._origin}, line {line}: a quote opens here and is not closed, or a cell is "
            f"longer than {csv.field_size_limit():,} characters. Close or remove the quote; if "
            "the file is cut off, save it again."
        )

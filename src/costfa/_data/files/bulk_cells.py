"""Splitting tidy lines of delimited text with array operations, for speed.

Anything untidy is declined here and goes through :mod:`csv`, with the same result.
"""

import csv
from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from costfa._data.arrays import Floats, Indices, Mask
from costfa._data.files.bulk_numbers import WIDEST, Bytes, parse_numbers
from costfa._data.files.header import Header
from costfa._data.files.sheet import distinct

_MARGIN = 4 * WIDEST
_QUOTE, _NEWLINE = ord('"'), ord("\n")
_IS_WORD = np.array([bytes([byte]).isalnum() for byte in range(256)])


class ByteBlock:
    """Cases as bytes, with where each cell ends."""

    def __init__(self, raw: bytes, bounds: Indices, width: int, first_line: int) -> None:
        self._raw, self._data = raw, np.frombuffer(raw, np.uint8)
        ends = bounds[1:].reshape(-1, width)
        self._bounds = np.empty((width + 1, len(ends)), np.intp)
        self._bounds[0], self._bounds[1:] = bounds[:-1:width], ends.T
        self._quoted, self._spaced = b'"' in raw, b" " in raw
        self.lines: Indices = np.arange(first_line, first_line + len(ends))

    def numbers(self, column: int, mark: str | None) -> tuple[Floats, Indices]:
        values, left = parse_numbers(self._data, *self._spans(column), mark)
        return values, np.flatnonzero(left)

    def texts(self, column: int, rows: Indices) -> tuple[list[str], Indices]:
        if not len(rows):
            return [], rows
        starts, ends = (side[rows] for side in self._spans(column))
        sizes = ends - starts
        if (width := max(int(sizes.max()), 1)) <= _MARGIN:
            padded = sliding_window_view(self._data, width)[starts]
            padded *= np.arange(width, dtype=np.uint8) < sizes.astype(np.uint8)[:, None]
            cells = padded.view(f"S{width}").ravel().tolist()
        else:
            cells = [self._raw[a:b] for a, b in zip(starts.tolist(), ends.tolist(), strict=True)]
        found, codes = distinct(cells)
        return b"\n".join(found).decode().replace('""', '"').split("\n"), codes

    def are_all_cases(self, header: Header, mark: str) -> bool:
        """Say that no line is blank, a note or the header again, and no stray column is filled."""
        if any(np.not_equal(*self._spans(column)).any() for column in header.unnamed):
            return False
        last = [cell.encode()[-1:] for cell in header.cells]
        wordless = self._rows_where(lambda at, byte: ~_IS_WORD[byte] | (at == 0))
        like_header = self._rows_where(
            lambda at, byte: byte == last[at][0] if last[at] else ~_IS_WORD[byte]
        )
        doubtful = np.union1d(wordless, like_header)
        spans = zip(
            self._bounds[0, doubtful].tolist(), self._bounds[-1, doubtful].tolist(), strict=True
        )
        lines = [self._raw[start + 1 : end].decode() for start, end in spans]
        return all(map(header.is_case, csv.reader(lines, delimiter=mark, skipinitialspace=True)))

    def _rows_where(self, holds: Callable[[int, Bytes], Mask]) -> Indices:
        """Return the rows in which the last byte of every cell passes a test."""
        rows = np.arange(len(self.lines))
        for column in reversed(range(len(self._bounds) - 1)):
            if not len(rows := rows[holds(column, self._data[self._spans(column)[1][rows] - 1])]):
                break
        return rows

    def _spans(self, column: int) -> tuple[Indices, Indices]:
        starts, ends = self._bounds[column] + 1, self._bounds[column + 1]
        if self._quoted:
            quoted = self._data[starts] == _QUOTE
            starts, ends = starts + quoted, ends - quoted
        if self._spaced:
            starts += self._data[starts] == ord(" ")
        return starts, ends


def split_tidy(text: str, mark: str, header: Header, first_line: int) -> ByteBlock | None:
    """Split whole lines; None unless each is one case with a cell for every column."""
    if mark not in ",;\t|" or first_line <= header.line:
        return None
    width = len(header.cells)
    raw = b"".join((bytes(_MARGIN), b"\n", text.encode(), bytes(_MARGIN)))
    data = np.frombuffer(raw, np.uint8)
    is_bound = data == _NEWLINE
    n_lines = int(np.count_nonzero(is_bound)) - 1
    is_bound |= data == ord(mark)
    bounds = np.flatnonzero(is_bound)
    if b'"' in raw:
        quotes = np.flatnonzero(data == _QUOTE)
        if not _are_well_placed(quotes, is_bound):
            return None
        places = np.searchsorted(bounds, quotes)
        if (places[::2] != places[1::2]).any():
            bounds = bounds[np.searchsorted(quotes, bounds) % 2 == 0]
    if len(bounds) != n_lines * width + 1 or (data[bounds[::width]] != _NEWLINE).any():
        return None
    longest = csv.field_size_limit()
    if np.diff(bounds[::width]).max() > longest and np.diff(bounds).max() > longest:
        return None
    block = ByteBlock(raw, bounds, width, first_line)
    return block if block.are_all_cases(header, mark) else None


def _are_well_placed(quotes: Indices, is_bound: Mask) -> bool:
    """Say whether quotes only wrap whole cells, or are doubled inside them."""
    if len(quotes) % 2:
        return False
    opening, closing = quotes[::2], quotes[1::2]
    doubled = closing[:-1] + 1 == opening[1:]
    opens, closes = is_bound[opening - 1], is_bound[closing + 1]
    return bool(opens[0] and closes[-1] and ((opens[1:] & closes[:-1]) | doubled).all())

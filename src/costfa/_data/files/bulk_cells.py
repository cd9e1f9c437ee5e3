"""Splitting tidy lines of delimited text with array operations, for speed.

Anything untidy is declined here and goes through :mod:`csv`, with the same result.
"""

import csv
from collections.abc import Callable, Mapping

import numpy as np

from costfa._data.arrays import Floats, Indices, Mask
from costfa._data.files.bulk_numbers import Bytes, parse_numbers, windows
from costfa._data.files.header import Header

_MARGIN = 128
_TILE_CELLS = 1 << 15  # few enough to stay in the processor's cache
_QUOTE, _NEWLINE = ord('"'), ord("\n")
_IS_WORD = np.array([bytes([byte]).isalnum() for byte in range(256)])
_LOW_BYTES = np.array([256**n - 1 for n in range(9)], "<u8")
_MIXER = np.uint64(0x9E3779B97F4A7C15)


class ByteBlock:
    """Cases as bytes, with the position of the delimiter on each side of each cell."""

    def __init__(self, raw: bytes, bounds: Indices, width: int, first_line: int) -> None:
        self._raw, self._data = raw, np.frombuffer(raw, np.uint8)
        self._before, self._after = bounds[:-1].reshape(-1, width), bounds[1:].reshape(-1, width)
        self._quoted = b'"' in raw
        self._spaced = b" " in raw and bool((self._data[1:].take(bounds) == ord(" ")).any())
        self.lines: Indices = np.arange(first_line, first_line + len(self._after))

    def numbers(self, marks: Mapping[int, str | None]) -> dict[int, tuple[Floats, Indices]]:
        found: dict[int, tuple[Floats, Indices]] = {}
        for mark in set(marks.values()):
            columns = [column for column in marks if marks[column] == mark]
            together = columns == list(range(columns[0], columns[-1] + 1))
            chosen = slice(columns[0], columns[-1] + 1) if together else np.array(columns)
            values = np.empty((len(columns), len(self.lines)))
            left = [np.empty(0, np.intp)]
            step = max(1, _TILE_CELLS // len(columns))
            for start in range(0, len(self.lines), step):
                rows = slice(start, start + step)
                read, unread = parse_numbers(self._data, *self._spans(rows, chosen), mark)
                values[:, rows] = read.reshape(-1, len(columns)).T
                if unread.any():
                    left.append(np.flatnonzero(unread) + start * len(columns))
            left_rows, left_at = np.divmod(np.concatenate(left), len(columns))
            found |= {
                column: (values[at], left_rows[left_at == at]) for at, column in enumerate(columns)
            }
        return found

    def texts(self, column: int, rows: Indices) -> tuple[list[str], Indices]:
        if not len(rows):
            return [], rows
        starts, ends = self._spans(slice(None) if len(rows) == len(self.lines) else rows, column)
        sizes = ends - starts
        if (width := 8 * max(1, -(-int(sizes.max()) // 8))) > _MARGIN:
            cells = [self._raw[a:b] for a, b in zip(starts.tolist(), ends.tolist(), strict=True)]
            codes = np.arange(len(cells))
        else:
            words = windows(self._data, starts, width).view("<u8").T.copy()
            for at, word in enumerate(words):
                word &= _LOW_BYTES.take(sizes - 8 * at, mode="clip")
            kept, codes = _without_repeats(words)
            cells = words[:, kept].T.copy().view(f"S{width}").ravel().tolist()
        return b"\n".join(cells).decode().replace('""', '"').split("\n"), codes

    def are_all_cases(self, header: Header, mark: str) -> bool:
        """Say that no line is blank, a note or the header again, and no stray column is filled."""
        if any(np.not_equal(*self._spans(slice(None), at)).any() for at in header.unnamed):
            return False
        last = [cell.encode()[-1:] for cell in header.cells]
        wordless = self._rows_where(lambda at, byte: ~_IS_WORD[byte] | (at == 0))
        like_header = self._rows_where(
            lambda at, byte: byte == last[at][0] if last[at] else ~_IS_WORD[byte]
        )
        lines = [
            self._raw[self._before[row, 0] + 1 : self._after[row, -1]].decode()
            for row in {*wordless.tolist(), *like_header.tolist()}
        ]
        return all(map(header.is_case, csv.reader(lines, delimiter=mark, skipinitialspace=True)))

    def _rows_where(self, holds: Callable[[int, Bytes], Mask]) -> Indices:
        """Return the rows in which the last byte of every cell passes a test."""
        rows = np.arange(len(self.lines))
        for column in reversed(range(self._after.shape[1])):
            if not len(rows := rows[holds(column, self._data[self._spans(rows, column)[1] - 1])]):
                break
        return rows

    def _spans(
        self, rows: slice | Indices, columns: int | slice | Indices
    ) -> tuple[Indices, Indices]:
        """Return where some cells start and end, row by row, without their quotes."""
        if isinstance(columns, np.ndarray):
            before, after = (side[rows].take(columns, 1) for side in (self._before, self._after))
        else:
            before, after = self._before[rows, columns], self._after[rows, columns]
        starts, ends = (before + 1).ravel(), after.ravel()
        if self._quoted and (quoted := self._data.take(starts) == _QUOTE).any():
            starts, ends = starts + quoted, ends - quoted
            return starts + (~quoted & (self._data.take(starts) == ord(" "))), ends
        if self._spaced and (spaced := self._data.take(starts) == ord(" ")).any():
            starts += spaced
        return starts, ends


def _without_repeats(words: np.ndarray) -> tuple[Indices, Indices]:
    """Return cells that stand for all, and each cell's stand-in. A few repeats may be left."""
    hashes = words[0] * _MIXER
    for word in words[1:]:
        hashes = (hashes ^ (hashes >> np.uint64(29)) ^ word) * _MIXER
    slots, own = (hashes >> np.uint64(48)).view(np.int64), np.arange(words.shape[1])
    table = np.empty(1 << 16, np.intp)
    table[slots[::-1]] = own[::-1]
    first = table.take(slots)
    for word in words:
        if (differs := word.take(first) != word).any():
            first[differs] = own[differs]
    kept = np.flatnonzero(first == own)
    own[kept] = np.arange(len(kept))
    return kept, own.take(first)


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

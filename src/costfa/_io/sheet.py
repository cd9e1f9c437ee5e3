"""What every format yields: named columns of raw cells, a block of cases at a time."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import attrs
import numpy as np
import pyarrow as pa

from costfa._base.arrays import Indices
from costfa._data.totals import names_total

Row: TypeAlias = tuple[int, list[str]]
"""A line's number and its cells."""

BLOCK_ROWS = 500
"""Fewer rows repeat each column's fixed cost, and more keep Python's garbage collector busy."""


@attrs.frozen
class Block:
    """Some consecutive cases.

    Attributes
    ----------
    lines : ndarray of int
        Each case's line.
    columns : mapping of int to array
        The columns that are read, by their place in the file. Each is an Arrow array, or a NumPy
        array of objects where a column may mix numbers and text.
    ends_in_total : bool
        Whether the last row has a heading such as Total, in any column of the file.
    cell_lines : mapping of int to ndarray
        Each cell's own line, by column, where a case takes several lines.
    """

    lines: Indices
    columns: Mapping[int, Any]
    ends_in_total: bool = False
    cell_lines: Mapping[int, Indices] = attrs.field(factory=dict)

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, rows: slice) -> "Block":
        columns = {at: cells[rows] for at, cells in self.columns.items()}
        return Block(self.lines[rows], columns, self.ends_in_total and rows.stop is None)

    def column(self, at: int) -> Any:
        """Return the column at a place in the file."""
        return self.columns[at] if len(self) else text_array([])

    def last_cell(self, at: int) -> object:
        """Return the last row's cell at a place in the file."""
        cells = self.columns[at]
        return cells[-1] if isinstance(cells, np.ndarray) else cells[-1].as_py()

    @classmethod
    def joined(cls, blocks: Iterable["Block"]) -> "Block":
        """Put blocks end to end."""
        blocks = list(blocks)
        if not blocks:
            return cls(np.empty(0, np.intp), {})
        columns = {}
        for at, first in blocks[0].columns.items():
            parts = [block.columns[at] for block in blocks]
            if isinstance(first, np.ndarray):
                columns[at] = np.concatenate(parts)
            else:
                columns[at] = pa.concat_arrays(parts)
        lines = np.concatenate([block.lines for block in blocks])
        return cls(lines, columns, blocks[-1].ends_in_total)


@attrs.frozen
class Sheet:
    """An open file.

    Attributes
    ----------
    origin : str
    positions : mapping of str to int
        Each column's place in the file.
    blocks : iterator of Block
    delimiter : str or None
        It hints at the decimal mark.
    categorical : mapping of str to bool
        The types that the file itself declares.
    verbatim : bool
        Whether the format stores text apart from its blanks, so that NA is text like any other.
    """

    origin: str
    positions: Mapping[str, int]
    blocks: Iterator[Block]
    delimiter: str | None = None
    categorical: Mapping[str, bool] = attrs.field(factory=dict)
    verbatim: bool = False


def text_array(cells: Sequence[str]) -> Any:
    """Pack text into Arrow, where it takes a sixth of the memory."""
    return pa.array(cells, pa.large_string())


def row_blocks(
    rows: Iterator[Row], wanted: Sequence[int], pack: Callable[[Sequence[str]], Any] = text_array
) -> Iterator[Block]:
    """Gather rows of one length into blocks that hold the ``wanted`` columns."""
    while batch := list(itertools.islice(rows, BLOCK_ROWS)):
        lines, cells = zip(*batch, strict=True)
        columns = list(zip(*cells, strict=True))
        packed = {at: pack(columns[at]) for at in wanted}
        yield Block(np.array(lines, np.intp), packed, names_total(cells[-1]))

"""A column's cells before anything is decided about them."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import attrs
import numpy as np

from costfa._base.arrays import Cells, Indices
from costfa._data.censored import parse_result
from costfa._data.number_formats import Spelling
from costfa.errors import DataError

_NO_ROWS = np.empty(0, np.intp)


class NotAValueError(DataError, TypeError):
    """A cell holds a container or some other object."""


@attrs.frozen(eq=False, slots=False)
class RawColumn:
    """Cells, parted into plain numbers and the rest, so that each of the rest is read once.

    Attributes
    ----------
    plain : ndarray
        A number for each row, which is NaN for a blank and for the other rows.
    rows : ndarray of int
        The other rows.
    cells : list
        Their distinct cells.
    codes : ndarray of int
        For each of ``rows``, the position of its cell in ``cells``.
    """

    plain: Cells
    rows: Indices
    cells: list[Any]
    codes: Indices

    @classmethod
    def of(cls, given: "Cells | RawColumn", name: str) -> "RawColumn":
        """Take an array of numbers, or of objects."""
        if isinstance(given, RawColumn):
            return given
        if given.dtype != object:
            return cls(given, _NO_ROWS, [], _NO_ROWS)
        return cls(np.full(len(given), np.nan), np.arange(len(given)), *distinct(given, name))

    @cached_property
    def spellings(self) -> list[Spelling | None]:
        """For each of ``cells``, the number that it spells if it is text."""
        return [parse_result(cell) if isinstance(cell, str) else None for cell in self.cells]

    def parsed(self) -> Iterator[tuple[Any, Spelling | None]]:
        """Yield each of ``cells`` with its spelling."""
        return zip(self.cells, self.spellings, strict=True)

    def cell(self, row: int) -> Any:
        """Return one row's cell."""
        codes = self.codes[self.rows == row]
        return self.cells[codes[0]] if len(codes) else self.plain[row]


def distinct(cells: Cells, name: str) -> tuple[list[Any], Indices]:
    """Return the distinct cells of a column, and each row's position among them."""
    if cells.dtype != object:
        numbers, codes = np.unique(cells, return_inverse=True)
        return numbers.tolist(), codes
    items = cells.tolist()
    try:
        positions = {cell: at for at, cell in enumerate(dict.fromkeys(items))}
    except TypeError as error:
        raise NotAValueError(
            f"{name!r} holds a container ({error}), but each argument must be a string or a "
            "number. Spread it over columns of its own."
        ) from error
    return list(positions), np.fromiter(map(positions.__getitem__, items), np.intp, len(items))

"""A last row of sums, as spreadsheets and ``DataFrame.sum`` add. It is no case."""

import math
from collections.abc import Iterable, Mapping

from costfa._data.cells import as_number
from costfa._data.number_formats import parse_number
from costfa._data.text_patterns import is_total

_ROUNDING = 1e-3  # of a sum, since a spreadsheet may save it with fewer digits


def names_total(cells: Iterable[object]) -> bool:
    """Say whether any of a row's cells is a heading such as Total."""
    return any(isinstance(cell, str) and is_total(cell) for cell in cells)


def adds_up(row: Mapping[str, object], sums: Mapping[str, float]) -> bool:
    """Say whether most of a row's numbers are their columns' sums. The rest may be means."""
    agree = []
    for name, total in sums.items():
        if readings := [each for each in _readings(row[name]) if each and math.isfinite(each)]:
            agree.append(any(math.isclose(each, total, rel_tol=_ROUNDING) for each in readings))
    return 2 * sum(agree) > len(agree)


def _readings(cell: object) -> list[float]:
    """Return the numbers that a cell may be, under either decimal mark."""
    spelling = parse_number(cell) if isinstance(cell, str) else None
    if spelling is None:
        return [as_number(cell) or 0]
    return [float(plain) for plain in (spelling.point, spelling.comma) if plain]

"""Reading single values: what is blank, what is a number, and what a column holds."""

import math
import numbers
import re
from collections import Counter
from collections.abc import Iterable
from decimal import Decimal

import numpy as np

BLANK_WORDS = frozenset({"", "na", "n/a", "nan", "?"})
"""Text that stands for no value where a number is expected, in lower case."""

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_CODE = re.compile(r"0\d+")
_FLAGS = {"true": 1.0, "false": 0.0}


def fold(text: str) -> str:
    """Return the form in which stray spaces and letter case make no difference."""
    return " ".join(text.split()).casefold()


def is_blank(cell: object) -> bool:
    """Say whether a value is None, NaN, pandas' NA or empty text."""
    if isinstance(cell, str):
        return not cell.strip()
    if isinstance(cell, float | np.floating | Decimal):
        return math.isnan(cell)
    return cell is None or type(cell).__name__ in ("NAType", "NaTType")


def as_number(cell: object) -> float | None:
    """Return a value as a number, NaN if it is blank, or None if it is neither."""
    if isinstance(cell, str):
        text = cell.strip().lower()
        if text in BLANK_WORDS:
            return math.nan
        return float(text) if _NUMBER.fullmatch(text) else _FLAGS.get(text)
    if isinstance(cell, numbers.Real | np.bool_ | Decimal):
        return float(cell)
    return math.nan if is_blank(cell) else None


def as_text(cell: object) -> str:
    """Return a value as a category, so that 1, 1.0 and "1" are the same one."""
    if isinstance(cell, float | np.floating) and float(cell).is_integer():
        return str(int(cell))
    return str(cell).strip()


def holds_categories(cells: Iterable[object]) -> bool | None:
    """Say whether values are categories or numbers; None if all are blank.

    A few words among many numbers are mistakes to report, not categories.
    """
    words = numeric = distinct = 0
    for cell, count in Counter(cells).items():
        number = as_number(cell)
        if number is None or (isinstance(cell, str) and _CODE.fullmatch(cell.strip())):
            words += count
        elif not math.isnan(number):
            numeric += count
            distinct += 1
    if not words:
        return False if numeric else None
    stray = words <= max(1, numeric / 20) or distinct > 10
    return not (stray and numeric > words)

"""Reading single values: what is blank, what is a number, and what a column holds."""

import datetime
import math
import numbers
import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal

import numpy as np

from costfa._base.arrays import Cells, Mask

BLANK_CATEGORIES = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "?"})
"""Text that stands for no value in any column of a file, in lower case."""

BLANK_WORDS = BLANK_CATEGORIES | {"null"}
"""Text that stands for no value where a number is expected, in lower case."""

UNKNOWN_WORDS = frozenset({"missing", "unknown", "not available"})
"""Text that is often put in place of blanks among categories, in lower case."""

NOT_ORDERED_WORDS = frozenset(
    f"not{space}{verb}"
    for space in (" ", "_", "-", "")
    for verb in ("done", "tested", "ordered", "performed", "measured", "requested", "checked")
) | {"untested"}
"""Text that says that nobody ordered a test, in lower case."""

TIME_TYPES = (datetime.date, datetime.time, datetime.timedelta)

_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_CODE = re.compile(r"0\d+")
_FLAGS = {"true": 1.0, "false": 0.0}
_FULL_WIDTH = {0xFEE0 + code: code for code in range(0x21, 0x7F)}
_FEW = 10  # up to this many distinct values may be categories, even if they are numbers
_NUMBERS_PER_SLIP = 20  # with more words than one in this many numbers, the words are categories
_NUMBER_TYPES = (float, int, numbers.Real, np.bool_, Decimal)  # the first two are quick to check


def fold(text: str) -> str:
    """Return the form in which stray spaces, letter case and a last period make no difference."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", narrowed(text))
    text = " ".join(text.split()).casefold()
    return text[:-1] if text.endswith(".") and text[-2:-1].isalpha() else text


def narrowed(text: str) -> str:
    """Turn full-width letters and digits into plain ones. Unlike NFKC, it keeps 10² from 102."""
    return text.translate(_FULL_WIDTH)


def is_blank(cell: object) -> bool:
    """Say whether a value is None, NaN, pandas' NA or empty text."""
    if isinstance(cell, str):
        return not cell.strip()
    if isinstance(cell, float | np.floating | Decimal):
        return math.isnan(cell)
    return cell is None or type(cell).__name__ in ("NAType", "NaTType")


def are_blank(cells: Cells) -> Mask:
    """Mark the values of an array that are blank."""
    if cells.dtype.kind == "f":
        return np.asarray(np.isnan(cells))
    return np.fromiter(map(is_blank, cells.tolist()), bool, len(cells))


def are_codes(blanks: Sequence[object]) -> Mask:
    """Mark those of some blank cells that are codes for an empty result, as "haemolysed" is."""
    plain = BLANK_WORDS | NOT_ORDERED_WORDS | UNKNOWN_WORDS
    is_plain = [is_blank(cell) or fold(as_text(cell)) in plain for cell in blanks]
    return ~np.array(is_plain, bool)


def as_number(cell: object) -> float | None:
    """Return a value as a number, NaN if it is blank, or None if it is neither."""
    if isinstance(cell, str):
        text = cell.strip().lower()
        if text in BLANK_WORDS:
            return math.nan
        return float(text) if _NUMBER.fullmatch(text) else _FLAGS.get(text)
    if isinstance(cell, _NUMBER_TYPES):
        return math.inf if isinstance(cell, int) and cell.bit_length() > 1023 else float(cell)
    return math.nan if is_blank(cell) else None


def as_text(cell: object) -> str:
    """Return a value as a category, so that 1, 1.0 and "1" are the same one."""
    if isinstance(cell, float | np.floating) and float(cell).is_integer():
        return str(int(cell))
    return str(cell).strip()


def text_or_none(cell: object) -> str | None:
    """Return a value as :func:`as_text` does, or None if it is blank."""
    return None if is_blank(cell) else as_text(cell)


def plain_cell(cell: object) -> object:
    """Return a value as JSON can hold it: None, a number or text."""
    if is_blank(cell):
        return None
    if isinstance(cell, np.number | np.bool_):
        return cell.item()
    return cell if isinstance(cell, str | int | float) else as_text(cell)


class Tally:
    """The evidence on whether a column holds numbers or categories.

    Attributes
    ----------
    words : list of str
        The distinct cells that are neither numbers nor blanks.
    """

    def __init__(self, plain: Cells) -> None:
        self.words: list[str] = []
        self._plain = plain[~np.isnan(plain)]
        self._others: list[float] = []
        self._n_numbers = len(self._plain)
        self._n_words = self._n_codes = self._n_padding_zeros = 0

    def add(self, cell: object, number: float | None, count: int) -> None:
        """Count a cell that is not among the plain numbers, given what it is as a number."""
        text = cell.strip() if isinstance(cell, str) else ""
        if number is None:
            self.words.append(as_text(cell))
            self._n_words += count
        elif _CODE.fullmatch(text):
            self._n_codes += count
            if len(text) > 2:
                self._n_padding_zeros += count * (len(text) - len(text.lstrip("0")))
        elif not math.isnan(number):
            self._others.append(number)
            self._n_numbers += count

    @property
    def has_numbers(self) -> bool:
        """Whether any cell reads as a number."""
        return self._n_numbers + self._n_codes > 0

    @property
    def categorical(self) -> bool | None:
        """True for categories, False for numbers, None if every value is blank.

        A few words among many numbers are mistakes to report, not categories. Whole numbers
        padded with zeros, such as 007, are codes.
        """
        if not self._n_words and not self._n_codes:
            return False if self._n_numbers else None
        numbers = np.unique(np.concatenate([self._plain, self._others]))
        n_words, n_numbers = self._n_words, self._n_numbers
        if not all(number.is_integer() for number in numbers.tolist()):
            n_numbers += self._n_codes
        elif self._n_padding_zeros > 1:
            return True
        else:
            n_words += self._n_codes
        if len(numbers) > _FEW:
            return n_words >= n_numbers and len(self.words) > _FEW
        return n_words >= n_numbers or n_words > max(1, n_numbers / _NUMBERS_PER_SLIP)

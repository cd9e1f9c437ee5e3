"""Numbers as people write them: decimal commas, thousands separators and currency signs."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from costfa._data.cells import narrowed

_CURRENCY = (
    r"(?:US|CA|AU|NZ|HK|[ACRS])?\$|[£¥￥€₹₩₽₺₪₫฿₱₦₴]|zł|Kč|kr\.?|Fr\.|Rs\.?"
    r"|USD|EUR|GBP|CAD|AUD|NZD|CHF|JPY|CNY|INR|SEK|NOK|DKK|PLN|CZK|HUF|BRL|MXN|ZAR"
)
_AMOUNT = re.compile(
    rf"([+-]?)(?:({_CURRENCY}) ?)?([+-]?)([0-9.,][0-9.,' ]*?)([eE][+-]?[0-9]+)?(?: ?({_CURRENCY}))?"
)
_PLAIN = re.compile(r"-?[0-9]+(?:\.(?:[0-9]{1,2}|[0-9]{4,}))?")
_LONGEST = 400  # characters: more than any float needs, and it bounds the matching time
_TYPOGRAPHY = str.maketrans({"\u2212": "-", "\u2013": "-", "\u2019": "'"})
_HOW_TO_SETTLE = (
    "Name the decimal mark of a file, with decimal='.' (--decimal '.') or decimal=',' "
    "(--decimal ','). Elsewhere, give the values as numbers."
)


def _digits(mark: str, separator: str) -> re.Pattern[str]:
    # The second way of grouping is India's, as in 12,34,567.
    grouped = (
        rf"[1-9]\d{{0,2}}([{separator}' ])\d{{3}}(?:\2\d{{3}})*"
        rf"|[1-9]\d?(?:[{separator}]\d\d)+[{separator}]\d{{3}}"
    )
    return re.compile(rf"(\d*|{grouped})(?:[{mark}](\d*))?", re.ASCII)


_WITH_POINT, _WITH_COMMA = _digits(".", ","), _digits(",", ".")


class Spelling(NamedTuple):
    """A number in plain form under each decimal mark; None where that mark makes no sense of it.

    ``bound`` is the sign of a result such as ``<0.01``, whose limit the number is.
    """

    point: str | None
    comma: str | None
    currency: str | None = None
    bound: str = ""

    @property
    def mark(self) -> str | None:
        """The decimal mark that this number proves, if any."""
        return "," if self.point is None else "." if self.comma is None else None

    @property
    def ambiguous(self) -> bool:
        """Whether the decimal mark changes its value, as with 1,234."""
        return self.point != self.comma and self.mark is None

    def plain(self, mark: str | None) -> str:
        """Return the form that Python reads."""
        return (self.comma if mark == "," else self.point) or self.comma or self.point or ""


class NumberFormat:
    """One feature's decimal mark and currency, as far as its numbers have shown them.

    Attributes
    ----------
    stated : str or None
        The decimal mark that the user named.
    proved : set of str
        The marks of its numbers that can be read in one way only.
    suggested : set of str
        The marks that the rest of its file suggests. They count only if none is proved.
    has_ambiguous_point : bool
        Whether it has a number such as 1.234.
    """

    def __init__(self, stated: str | None = None) -> None:
        self.stated = stated
        self.proved: set[str] = set()
        self.suggested: set[str] = set()
        self.has_ambiguous_point = False
        self._used: str | None = None  # the mark with which an ambiguous number has been read
        self._currency: str | None = None

    @property
    def mark(self) -> str | None:
        """The mark with which to read a number such as 1,234; None if that is in doubt."""
        if self.stated or self._used:
            return self.stated or self._used
        marks = self.proved or self.suggested
        if not marks and self.has_ambiguous_point:
            return "."
        return next(iter(marks)) if len(marks) == 1 else None

    def settle(self, numbers: Iterable[Spelling]) -> None:
        """Take in the evidence of some numbers."""
        currencies = set()
        for number in numbers:
            if number.mark:
                self.proved.add(number.mark)
            elif number.ambiguous and "." in number.plain("."):
                self.has_ambiguous_point = True
            if number.currency:
                currencies.add(number.currency)
        self._currency = self._currency or min(currencies, default=None)

    def fault(self, number: Spelling) -> str | None:
        """Say why a number cannot be read, and what to do about it."""
        if number.currency not in (None, self._currency):
            return (
                f"but other values are in {self._currency}. Give every amount in one currency, "
                "written one way."
            )
        if number.ambiguous and self.mark is None:
            return f"which may mean {number.point} or {number.comma}. {_HOW_TO_SETTLE}"
        if self._used and not self.stated and number.mark not in (None, self._used):
            return f"but earlier values were read with the mark {self._used!r}. {_HOW_TO_SETTLE}"
        return None

    def plain(self, number: Spelling) -> str:
        """Return a number that has no fault in the form that Python reads."""
        if number.ambiguous:
            self._used = self.mark
        return number.plain(self._used)


def parse_number(cell: str) -> Spelling | None:
    """Read text as a number; None if it is not one."""
    if _PLAIN.fullmatch(cell):
        return Spelling(cell, None if "." in cell else cell)
    if not cell.isascii():
        cell = narrowed(cell).translate(_TYPOGRAPHY)
    found = _AMOUNT.fullmatch(" ".join(cell.split())) if len(cell) < _LONGEST else None
    if found is None:
        return None
    sign, before, later_sign, digits, exponent, after = found.groups("")
    if (sign and later_sign) or (before and after):
        return None
    sign = (sign or later_sign).lstrip("+")
    point, comma = (_plain(way, sign, digits, exponent) for way in (_WITH_POINT, _WITH_COMMA))
    return Spelling(point, comma, before or after or None) if point or comma else None


def _plain(way: re.Pattern[str], sign: str, digits: str, exponent: str) -> str | None:
    if (found := way.fullmatch(digits)) is None:
        return None
    whole, fraction = found[1], found[3]
    if not (whole or fraction):
        return None
    if whole and not whole.isdigit():
        if exponent:
            return None
        whole = "".join(filter(str.isdigit, whole))
    return sign + (whole or "0") + (f".{fraction}" if fraction else "") + exponent

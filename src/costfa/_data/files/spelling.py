"""Numbers as people write them: decimal commas, thousands separators and currency signs."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from costfa._data.cells import BLANK_WORDS, narrowed
from costfa._data.files.sheet import Exact

_CURRENCY = (
    r"(?:US|CA|AU|NZ|HK|[ACRS])?\$|[£¥￥€₹₩₽₺₪₫฿₱₦₴]|zł|Kč|kr\.?|Fr\.|Rs\.?"
    r"|USD|EUR|GBP|CAD|AUD|NZD|CHF|JPY|CNY|INR|SEK|NOK|DKK|PLN|CZK|HUF|BRL|MXN|ZAR"
)
_AMOUNT = re.compile(
    rf"([+-]?)(?:({_CURRENCY}) ?)?([+-]?)([0-9.,][0-9.,' ]*?)([eE][+-]?[0-9]+)?(?: ?({_CURRENCY}))?"
)
_PLAIN = re.compile(r"-?[0-9]+(?:\.(?:[0-9]{1,2}|[0-9]{4,}))?")
_NOT_WORDS = "|".join(map(re.escape, sorted({*BLANK_WORDS, "true", "false"})))
# Both search cells that are joined by line ends, which is quicker than a search of each.
_NO_WORD = re.compile(
    rf"\n(?=[-+]?(?:{_CURRENCY})?[-+0-9.,' ][-+0-9.,' eE]*+(?:{_CURRENCY})?\n"
    rf"|(?![^\n]{{6}})(?i:{_NOT_WORDS})\n)([^\n]*)"
)
_UNTIDY = re.compile(r"\n(?![!-~]++(?: [!-~]++)*+\n)([^\n]*)")
_TYPOGRAPHY = str.maketrans({"\u2212": "-", "\u2013": "-", "\u2019": "'"})


def _digits(mark: str, separator: str) -> re.Pattern[str]:
    # The second way of grouping is India's, as in 12,34,567.
    grouped = (
        rf"[1-9]\d{{0,2}}([{separator}' ])\d{{3}}(?:\2\d{{3}})*"
        rf"|[1-9]\d?(?:[{separator}]\d\d)+[{separator}]\d{{3}}"
    )
    return re.compile(rf"(\d*|{grouped})(?:[{mark}](\d*))?", re.ASCII)


_WITH_POINT, _WITH_COMMA = _digits(".", ","), _digits(",", ".")


class Spelling(NamedTuple):
    """A number in plain form under each decimal mark; None where that mark makes no sense of it."""

    point: str | None
    comma: str | None
    currency: str | None = None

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


def not_plain_words(cells: Sequence[str]) -> list[int]:
    """Return the positions of the cells that may be numbers or blanks, or need tidying."""
    joined = "\n" + "\n".join(cells) + "\n"
    if joined.count("\n") != len(cells) + 1:
        return list(range(len(cells)))
    odd = set(_NO_WORD.findall(joined))
    if " " in joined or not (joined.isascii() and joined.replace("\n", "").isprintable()):
        odd.update(_UNTIDY.findall(joined))
    return [at for at, cell in enumerate(cells) if cell in odd] if odd else []


def spelling(cell: str) -> Spelling | None:
    """Read a cell as a number; None if it is not one."""
    if isinstance(cell, Exact):
        return Spelling(str(cell), str(cell)) if cell[-1].isdigit() else None
    if _PLAIN.fullmatch(cell):
        return Spelling(cell, None if "." in cell else cell)
    if not cell.isascii():
        cell = narrowed(cell).translate(_TYPOGRAPHY)
    found = _AMOUNT.fullmatch(" ".join(cell.split())) if len(cell) < 400 else None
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

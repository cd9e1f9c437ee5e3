"""Results beyond what an instrument can measure, such as ``<0.01`` and ``>=500``."""

import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase

from costfa._data.cells import narrowed
from costfa._data.number_formats import Spelling, parse_number

_SIGNS = {
    **{sign: sign for sign in ("<", ">", "<=", ">=")},
    **dict.fromkeys(("=<", "≤", "≦", "⩽"), "<="),
    **dict.fromkeys(("=>", "≥", "≧", "⩾"), ">="),
}
_SIGNED = re.compile(r"(=[<>]|[<>]=?|[≤≦⩽≥≧⩾])(.*)", re.DOTALL)
_BAND = re.compile(r"\d[\d.,]*\s*(?:[-\u2013\u2014]|to)\s*<?\s*\d[\d.,]*", re.IGNORECASE)
_BEYOND = 1e-4  # of the limit: less than a lab's last digit, and more than float32 rounds away
_BEYOND_ZERO = 1e-9


def parse_result(cell: str) -> Spelling | None:
    """Read text as a number, or as a limit with its sign; None if it is neither."""
    if number := parse_number(cell):
        return number
    sign, rest = _split(cell)
    limit = parse_number(rest) if sign else None
    return limit and limit._replace(bound=sign)


def is_censored(cell: object) -> bool:
    """Say whether a cell is a limit with its sign."""
    spelling = parse_result(cell) if isinstance(cell, str) else None
    return bool(spelling and spelling.bound)


def just_beyond(sign: str, limit: float) -> float:
    """Return the number that stands for a result beyond a limit."""
    step = abs(limit) * _BEYOND or _BEYOND_ZERO
    beyond = limit - step if _is_below(sign) else limit + step
    return float(f"{beyond:.12g}")


def is_band(text: str) -> bool:
    """Say whether text is a range such as 40-60."""
    return bool(_BAND.fullmatch(text.strip()))


def are_bands(signs: Sequence[str], words: Sequence[str], *, among_numbers: bool) -> bool:
    """Say whether a column's limits name categories, as in ``<40``, ``40-60`` and ``>60``."""
    if among_numbers:
        return any(map(is_band, words))
    return bool(words) or len(set(map(_is_below, signs))) > 1


def declared_limit(text: str, codes: Mapping[str, object]) -> str | None:
    """Return the code that stands for a limit: the same limit, or else a pattern such as ``<*``."""
    sign, limit = _split(text)
    spelling = parse_number(limit) if sign else None
    if spelling is None:
        return None
    values = {float(plain) for plain in (spelling.point, spelling.comma) if plain}
    fitting = None
    for code in codes:
        own_sign, own_limit = _split(code)
        own = parse_number(own_limit)
        if own and _SIGNS.get(own_sign) == _SIGNS[sign] and float(own.plain(None)) in values:
            return code
        if own_sign and fnmatchcase(_SIGNS[sign] + limit, _SIGNS[own_sign] + own_limit):
            fitting = code
    return fitting


def _is_below(sign: str) -> bool:
    return _SIGNS[sign].startswith("<")


def _split(text: str) -> tuple[str, str]:
    """Part text into its sign and the rest."""
    found = _SIGNED.fullmatch(narrowed(text).strip())
    return (found[1], found[2].strip()) if found else ("", text)

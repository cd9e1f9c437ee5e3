"""Matching the names that a user writes to the names that costfa knows."""

from collections.abc import Iterable

from costfa._data.cells import fold


def name_key(name: str) -> str:
    """Return the form of a name in which case, and spaces against underscores, do not count."""
    return fold(name).replace(" ", "_")


def match_names(given: Iterable[str], known: Iterable[str]) -> list[str]:
    """Return each given name in its known spelling, or unchanged if it has none.

    A known name that is given exactly is not matched again, so ``AGE`` beside ``age`` stays
    ``AGE``. Of two known names that fit, the first wins. Two given names may get the same one.
    """
    given, known = list(given), list(known)
    exact = set(given).intersection(known)
    if exact.issuperset(given):
        return given
    spellings = {name_key(name): name for name in reversed(known) if name not in exact}
    return [name if name in exact else spellings.get(name_key(name), name) for name in given]

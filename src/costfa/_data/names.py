"""Matching the names that a user writes to the names that costfa knows."""

from collections.abc import Iterable, Sequence

from costfa._data.cells import as_text, fold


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


def find_class(label: object, names: Sequence[str], classes: Sequence[object] = ()) -> int | None:
    """Return a label's position among the classes, or None unless just one of them fits.

    A file or a flag gives it as text, so ``1.0`` finds ``1`` and ``Sick`` finds ``sick``. With the
    ``classes`` themselves, ``True`` finds ``1`` too.
    """
    text = as_text(label)
    for alike in (
        [name == text for name in names],
        [each == label for each in classes],
        [fold(name) == fold(text) for name in names],
        [fold(name) == fold(text.removesuffix(".0")) for name in names],
    ):
        if sum(alike) == 1:
            return alike.index(True)
    return None

"""Pieces that error messages and descriptions share."""

import difflib
import math
import warnings
from collections.abc import Container, Iterable, Sequence

from costfa.errors import CostfaWarning

_MOST_LISTED = 12


def first_few(texts: Iterable[str], most: int) -> str:
    """Join some texts with commas, and count those that are left out."""
    every = list(texts)
    shown = ", ".join(every[:most])
    return f"{shown} and {len(every) - most:,} more" if len(every) > most else shown


def listing(names: Iterable[object], most: int = _MOST_LISTED) -> str:
    """Quote some names, cutting a long list short."""
    return first_few((repr(str(name)) for name in names), most)


def nearest(name: object, valid: Iterable[object]) -> str:
    """Return a sentence that offers the nearest valid name, or else lists them."""
    names = list(dict.fromkeys(map(str, valid)))
    choice = f"Choose from {listing(names)}." if names else "There are none to choose."
    return near_miss(name, names).rstrip() or choice


def near_miss(name: object, valid: Iterable[object]) -> str:
    """Return a sentence, and a space, that offers a name which is much alike; or else nothing."""
    folded = {str(choice).casefold(): str(choice) for choice in valid}
    close = difflib.get_close_matches(str(name).casefold(), folded, n=1)
    return f"Did you mean {folded[close[0]]!r}? " if close else ""


def money(amount: float) -> str:
    """Write an amount with cents, or with three digits where cents would hide it."""
    return f"{amount:,.2f}" if amount == 0 or abs(amount) >= 0.1 else f"{amount:.3g}"


def probability(share: float) -> str:
    """Write a probability with enough places to tell it from 0 and from 1."""
    gap = max(min(share, 1 - share), 1e-9)
    places = min(3 - math.floor(math.log10(gap)), 8)
    return f"{round(share, places):.8g}"


def aligned(rows: Sequence[Sequence[str]], right: Container[int] = ()) -> str:
    """Lay out rows in columns, aligning those in ``right`` to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(
            cell.rjust(width) if at in right else cell.ljust(width)
            for at, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    )


def warn(message: str) -> None:
    """Issue a :class:`CostfaWarning`."""
    warnings.warn(message, CostfaWarning, stacklevel=3)

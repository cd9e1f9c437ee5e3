"""Writing estimates for people, and users' text so that it stays text."""

import math
import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias

from costfa._base.messages import money
from costfa._io.csv_output import csv_bytes
from costfa._stats.estimates import Estimate

Rows: TypeAlias = list[list[str]]
"""A table's header, and then its rows."""

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ufffe\uffff]")


def printable(text: str) -> str:
    """Replace control characters, which would break a line, a terminal or an SVG file."""
    return _CONTROL.sub(" ", text)


def paragraph(text: str, indent: str = "") -> str:
    """Wrap some sentences for a terminal, indenting all lines but the first."""
    return textwrap.fill(printable(text), 100, subsequent_indent=indent, break_on_hyphens=False)


def with_bullets(headline: str, items: Iterable[str]) -> str:
    """Wrap a headline and a list for a terminal."""
    return "\n".join([paragraph(headline), *(paragraph(f"- {item}", "  ") for item in items)])


def as_csv(rows: Sequence[Mapping[str, object]]) -> bytes:
    """Write rows, with an apostrophe before any text that starts as a formula does."""
    lines = [list(rows[0]), *(row.values() for row in rows)]
    cells = ([printable(c) if isinstance(c, str) else c for c in line] for line in lines)
    return csv_bytes(cells, strict=True)


def points(difference: float) -> str:
    """Write a difference between two shares in percentage points, with its sign."""
    return f"{100 * difference:+z.1f}"


def percentage(found: Estimate) -> str:
    """Write a share with its interval."""
    if not found.is_defined:
        return ""
    if math.isnan(found.low):
        return f"{found.mean:.1%}"
    return f"{found.mean:.1%} ({100 * found.low:.1f} to {100 * found.high:.1f})"


def amount(found: Estimate) -> str:
    """Write money with its interval, if that has a width."""
    if math.isnan(found.low):
        return money(found.mean)
    low, high = money(found.low), money(found.high)
    return money(found.mean) + ("" if low == high else f" ({low} to {high})")


def score(found: Estimate) -> str:
    """Write a score such as the AUROC, with its interval."""
    if not found.is_defined:
        return "not defined"
    if math.isnan(found.low):
        return f"{found.mean:.3f}"
    return f"{found.mean:.3f} ({found.low:.3f} to {found.high:.3f})"


def with_unit(found: Estimate, unit: str) -> str:
    """Write an estimate as its metric's unit asks."""
    return {"share": percentage, "amount": amount, "score": score}[unit](found)


def p_value(found: Estimate) -> str:
    """Write a p-value."""
    return "p < 0.001" if found.p_value < 0.001 else f"p = {found.p_value:.3f}"

"""Writing CSV that is safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable

_FORMULA = re.compile(r"\s*([=@]|[+-].*[(|!])", re.DOTALL)
_FORMULA_START = re.compile(r"\s*[=@+-]")


def inert(cell: object, *, strict: bool = False) -> object:
    """Put an apostrophe before text that a spreadsheet would run.

    ``-1`` and ``+ve`` stay, so that programs can read them back, unless ``strict``.
    """
    pattern = _FORMULA_START if strict else _FORMULA
    return f"'{cell}" if isinstance(cell, str) and pattern.match(cell) else cell


def csv_bytes(rows: Iterable[Iterable[object]], *, strict: bool = False) -> bytes:
    """Return rows as UTF-8 CSV."""
    text = io.StringIO()
    lines = ([inert(cell, strict=strict) for cell in row] for row in rows)
    csv.writer(text, lineterminator="\n").writerows(lines)
    return text.getvalue().encode()

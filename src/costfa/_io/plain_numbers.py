"""Taking the plain numbers out of a column of text at once, which is far quicker than one by one.

Nothing is decided here. A cell that needs any interpretation is left for the coder.
"""

from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from costfa._base.arrays import Floats, Indices
from costfa._data.raw_column import RawColumn

_WHOLE = "-?(0|[1-9][0-9]*)"
_SAMPLE = 200  # cells that are tried before a whole column: it changes only the speed


def likelier_mark(cells: Any) -> str:
    """Return the decimal mark that more of a column's first cells hold."""
    start = "".join(filter(None, cells[:_SAMPLE].to_pylist()))
    return "," if start.count(",") > start.count(".") else "."


def split_text(cells: Any, mark: str | None) -> RawColumn:
    """Part Arrow text into plain numbers, whole or with the decimal ``mark``, and the rest.

    The numbers that show best which mark the column has stay among the rest, as its evidence.
    """
    trimmed = pc.ascii_trim_whitespace(cells)
    plain = _plain_numbers(trimmed, mark)
    if mark:
        plain[_evidence(trimmed, plain, mark)] = np.nan
    is_empty = _mask(pc.equal(pc.binary_length(trimmed), 0))
    rows = np.flatnonzero(np.isnan(plain) & ~is_empty)
    return RawColumn(plain, rows, *distinct_text(cells.take(rows)))


def distinct_text(cells: Any) -> tuple[list[str], Indices]:
    """Return the distinct cells of Arrow text, and each row's position among them."""
    encoded = cells.dictionary_encode()
    return encoded.dictionary.to_pylist(), encoded.indices.to_numpy()


def _plain_numbers(cells: Any, mark: str | None) -> Floats:
    """Return the plain numbers, with NaN for each other cell, such as 007 or $5."""
    if mark == ".":  # trying the cast is quicker than matching a pattern
        length = pc.binary_length(cells)
        padded = pc.and_(pc.starts_with(cells, "0"), pc.ascii_is_decimal(cells))
        left_out = pc.or_(pc.equal(length, 0), pc.and_(padded, pc.greater(length, 1)))
        with suppress(pa.ArrowInvalid):
            candidates = pc.if_else(left_out, None, cells)
            _finite(candidates[:_SAMPLE])  # a cast is slow to fail, so a few cells go first
            return _finite(candidates)
    pattern = f"^{_WHOLE}([{mark}][0-9]+)?([eE][+-]?[0-9]+)?$" if mark else f"^{_WHOLE}$"
    matched = pc.if_else(pc.match_substring_regex(cells, pattern), cells, None)
    return _finite(pc.replace_substring(matched, ",", "."))


def _finite(cells: Any) -> Floats:
    numbers = cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
    return np.where(np.isfinite(numbers), numbers, np.nan)


def _evidence(cells: Any, plain: Floats, mark: str) -> Indices:
    """Return the first row that has the mark, and the first that proves it, unlike 1.234."""
    ambiguous = f"^[+-]?[1-9][0-9]{{0,2}}[{mark}][0-9]{{3}}$"
    for searched in (cells[:_SAMPLE], cells):
        is_plain = ~np.isnan(plain[: len(searched)])
        marked = np.flatnonzero(is_plain & _mask(pc.match_substring(searched, mark)))
        proofs = marked[~_mask(pc.match_substring_regex(cells.take(marked), ambiguous))]
        if len(proofs):
            break
    return np.concatenate([marked[:1], proofs[:1]])


def _mask(flags: Any) -> Any:
    return flags.to_numpy(zero_copy_only=False)

"""Reading a column of plain numbers straight from a file's bytes, exactly as ``float`` would."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from costfa._data.arrays import Floats, Indices, Mask

Bytes = NDArray[np.uint8]

WIDEST = 32
"""The longest number read here. The data must have this many bytes before its first cell."""

_POWERS = np.array([float(10**n) for n in range(23)])  # those that a float holds exactly
_EXACT = 2**53


def parse_numbers(
    data: Bytes, starts: Indices, ends: Indices, mark: str | None
) -> tuple[Floats, Mask]:
    """Return each cell's number or NaN, and a mask of the cells that are neither plain nor empty.

    With no ``mark``, only whole numbers are plain. A code such as 007 never is.
    """
    sizes = np.minimum(ends - starts, WIDEST + 1).astype(np.uint8)
    width = min(WIDEST, 1 << max(int(sizes.max()) - 1, 0).bit_length())
    # One row for each place from the right, so that every step below works on long rows.
    cells = np.ascontiguousarray(sliding_window_view(data, width)[ends - width].T)
    from_right = np.arange(width - 1, -1, -1, dtype=np.uint8)[:, None]
    cells *= from_right < sizes
    digits = cells - np.uint8(ord("0"))
    is_digit = digits < 10
    is_mark = cells == ord(mark) if mark else np.zeros_like(is_digit)
    n_digits, n_marks = _count(is_digit), _count(is_mark)
    first = data[starts]
    negative = first == ord("-")
    plain = (n_digits + n_marks + negative == sizes) & (n_marks <= 1) & (n_digits > 0)
    plain &= (first != ord("0")) | (n_marks == 1) | (sizes == 1)

    digits *= is_digit
    whole, fits = _whole_number(digits, is_mark)
    decimals = _count(is_mark * from_right)
    values, sure = _divided(whole, _POWERS[np.minimum(decimals, len(_POWERS) - 1)])
    read = plain & fits & sure & (decimals < len(_POWERS))
    values *= 1 - 2 * negative.view(np.int8)
    left = ~read & (sizes > 0)
    values[~read] = np.nan
    if mark and left.any():
        rows = np.flatnonzero(left)
        marked = (plain[rows] | (_count((cells[:, rows] | 32) == ord("e")) == 1)) & (
            sizes[rows] <= WIDEST
        )
        _parse_rest(cells, rows[marked], mark, values)
        left &= np.isnan(values)
    return values, left


def _count(marks: NDArray[np.bool_] | Bytes) -> Bytes:
    total: Bytes = marks.view(np.uint8).sum(axis=0, dtype=np.uint8)
    return total


def _whole_number(digits: Bytes, is_mark: Mask) -> tuple[NDArray[np.int64], Mask]:
    """Join each cell's digits, skipping its mark, and say which fit in 63 bits."""
    parts: NDArray[np.integer] = digits
    scales: NDArray[np.integer] = np.uint8(10) - np.uint8(9) * is_mark.view(np.uint8)
    # Neighbours are joined in pairs, each time in the narrowest type that holds them.
    for kind in (np.uint8, np.uint16, np.uint32):
        if len(parts) > 1:
            parts, scales = parts.astype(kind, copy=False), scales.astype(kind, copy=False)
            parts, scales = parts[::2] * scales[1::2] + parts[1::2], scales[::2] * scales[1::2]
    whole, fits = parts[0].astype(np.int64), np.ones(parts.shape[1], bool)
    for part, scale in zip(parts[1:], scales[1:], strict=True):
        fits &= (whole + 1.0) * scale < 9e18
        whole = np.where(fits, whole, 0) * scale + part
    return whole, fits


def _divided(whole: NDArray[np.int64], power: Floats) -> tuple[Floats, Mask]:
    """Return the nearest float to each quotient, and whether it is sure to be the nearest."""
    high = whole.astype(np.float64)
    quotient = high / power
    if whole.max() <= _EXACT:  # both sides are exact, so the division rounds correctly
        return quotient, np.ones(len(whole), bool)
    # Dekker's product gives the division's exact remainder, which corrects the quotient.
    (q_high, q_low), (p_high, p_low) = _halves(quotient), _halves(power)
    product = quotient * power
    error = ((q_high * p_high - product) + q_high * p_low + q_low * p_high) + q_low * p_low
    correction = ((high - product) - error + (whole - high.astype(np.int64))) / power
    below, above = (quotient + correction * (1 + side * 2.0**-40) for side in (-1, 1))
    return below, below == above


def _halves(values: Floats) -> tuple[Floats, Floats]:
    spread = values * (2.0**27 + 1)
    high = spread - (spread - values)
    return high, values - high


def _parse_rest(cells: Bytes, rows: Indices, mark: str, values: Floats) -> None:
    """Leave exponents and very long numbers to NumPy's own parser."""
    allowed = np.full(256, ord("?"), np.uint8)
    allowed[list(b"0123456789eE+-")] = list(b"0123456789eE+-")
    allowed[0], allowed[ord(mark)] = ord(" "), ord(".")
    texts = np.ascontiguousarray(allowed[cells[:, rows].T]).view(f"S{len(cells)}").ravel()
    try:
        with np.errstate(over="ignore", under="ignore"):
            read = texts.astype(np.float64)
    except ValueError:  # a word with an e in it: these cells are read one by one
        return
    values[rows] = np.where(np.isinf(read), np.nan, read)

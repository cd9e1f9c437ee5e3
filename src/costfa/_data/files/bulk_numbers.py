"""Reading plain numbers straight from a file's bytes, exactly as ``float`` would."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from costfa._data.arrays import Floats, Indices, Mask

Bytes: TypeAlias = NDArray[np.uint8]

MARGIN = 32
"""How many bytes the data must have before its first cell."""

_WIDEST = 24
_SHORT = 16  # up to here, it is faster to fetch bytes one place at a time
_POWERS = np.array([float(10**n) for n in range(23)])  # those that a float holds exactly
_NO_BYTE = 0xFF  # UTF-8 never has it
_EXACT = 2**53


def windows(data: Bytes, starts: Indices, width: int) -> Bytes:
    """Return a row of ``width`` bytes from each of some positions."""
    overlapping = np.ndarray(len(data) - width + 1, f"V{width}", data, strides=(1,))
    return overlapping[starts].view(np.uint8).reshape(-1, width)


def parse_numbers(
    data: Bytes, starts: Indices, ends: Indices, mark: str | None
) -> tuple[Floats, Mask]:
    """Return each cell's number or NaN, and a mask of the cells that are neither plain nor empty.

    With no ``mark``, only whole numbers are plain. A code such as 007 never is.
    """
    first = data.take(starts)
    negative = first == ord("-")
    sizes = np.minimum(ends - starts, 255).astype(np.uint8)
    filled = sizes > 0
    sizes -= negative
    shift: NDArray[np.int16] | None = None
    if mark and (scientific := (data.take(ends - 4) | 32 == ord("e")) & (sizes > 4)).any():
        shift, scientific = _exponents(data, ends, scientific)
        sizes -= scientific * np.uint8(4)
        ends = ends - scientific * np.uint8(4)

    longest = min(max(int(sizes.max()), 1), _WIDEST)
    cells = _last_bytes(data, ends, longest)
    from_right = np.arange(longest - 1, -1, -1, dtype=np.uint8)[:, None]
    cells *= (from_right < sizes).view(np.uint8)
    is_mark = (cells == (ord(mark) if mark else _NO_BYTE)).view(np.uint8)
    cells -= np.uint8(ord("0"))
    is_digit = (cells < 10).view(np.uint8)
    n_digits, n_marks = _total(is_digit), _total(is_mark)
    read = (n_digits + n_marks == sizes) & (n_marks <= 1) & (n_digits > 0)
    read &= (first != ord("0")) | (n_marks == 1) | (sizes == 1)

    cells *= is_digit
    whole = _whole_number(cells, np.uint8(10) - np.uint8(9) * is_mark, read)
    decimals = _total(is_mark * from_right)
    values = _scaled(whole, decimals if shift is None else decimals - shift, read)
    values *= 1 - 2 * negative.view(np.int8)
    if not read.all():
        values[~read] = np.nan
    return values, filled & ~read


def _last_bytes(data: Bytes, ends: Indices, count: int) -> Bytes:
    """Return a row for each of the cells' last places, so that later steps work on long rows."""
    if count > _SHORT:
        return np.ascontiguousarray(windows(data, ends - MARGIN, MARGIN).T[-count:])
    places, starts = np.empty((count, len(ends)), np.uint8), ends - count
    for at, place in enumerate(places):
        data[at:].take(starts, out=place, mode="clip")
    return places


def _total(rows: Bytes) -> Bytes:
    total: Bytes = np.add.reduce(rows, axis=0, dtype=np.uint8)
    return total


def _exponents(data: Bytes, ends: Indices, has_e: Mask) -> tuple[NDArray[np.int16], Mask]:
    """Read exponents as programs write them, such as e-05, and say which cells end in one."""
    sign, tens, units = _last_bytes(data, ends, 3)
    tens, units, minus = tens - np.uint8(ord("0")), units - np.uint8(ord("0")), sign == ord("-")
    found = has_e & (minus | (sign == ord("+"))) & (tens < 10) & (units < 10)
    size = ((tens * np.uint8(10) + units) * found).astype(np.int16)
    return size * (1 - 2 * minus.view(np.int8)), found


def _whole_number(digits: Bytes, scales: Bytes, read: Mask) -> NDArray[Any]:
    """Join each cell's digits, skipping its mark. Unset ``read`` where they pass 64 bits."""
    parts: list[tuple[Any, Any]] = list(zip(digits[::-1], scales[::-1], strict=True))
    # Neighbours are joined in pairs, each time in the narrowest type that holds them.
    for kind in (np.uint8, np.uint16, np.uint32, np.uint64):
        joined = [
            (np.multiply(high, scale, dtype=kind) + low, np.multiply(above, scale, dtype=kind))
            for (low, scale), (high, above) in zip(parts[::2], parts[1::2], strict=False)
        ]
        parts = joined + parts[2 * len(joined) :]
    whole: NDArray[Any] = parts[0][0]
    if len(parts) > 1:
        scale, high = parts[0][1], parts[1][0]
        read &= (high < 1000) | ((high < 10_000) & (scale < 10**16))
        whole = (whole + scale * high) * read
    return whole


def _scaled(whole: NDArray[Any], decimals: NDArray[Any], read: Mask) -> Floats:
    """Return the nearest floats to ``whole / 10**decimals``. Unset ``read`` where in doubt."""
    values: Floats = whole.astype(np.float64)
    if not decimals.any() and whole.max() <= _EXACT:
        return values
    read &= np.abs(decimals) < len(_POWERS)
    if decimals.min() < 0:
        read &= (decimals >= 0) | (whole <= _EXACT)
        rows = np.flatnonzero(decimals < 0)
        power = _POWERS.take(decimals, mode="clip")
        quotient = _divided(whole, values, power, read)
        quotient[rows] *= _POWERS.take(-decimals[rows], mode="clip")
        return quotient
    return _divided(whole, values, _POWERS.take(decimals, mode="clip"), read)


def _divided(whole: NDArray[Any], rounded: Floats, power: Floats, read: Mask) -> Floats:
    quotient = rounded / power
    if whole.max() <= _EXACT:  # both sides are exact, so the division rounds correctly
        return quotient
    # Dekker's product gives the division's exact remainder, which corrects the quotient.
    (q_high, q_low), (p_high, p_low) = _halves(quotient), _halves(power)
    product = quotient * power
    error = ((q_high * p_high - product) + q_high * p_low + q_low * p_high) + q_low * p_low
    lost = (whole - rounded.astype(np.uint64)).view(np.int64)
    correction = ((rounded - product) - error + lost) / power
    nearest: Floats = quotient + correction * (1 - 2.0**-40)
    read &= nearest == quotient + correction * (1 + 2.0**-40)
    return nearest


def _halves(values: Floats) -> tuple[Floats, Floats]:
    spread = values * (2.0**27 + 1)
    high = spread - (spread - values)
    return high, values - high

"""Reading a column of times, to put rows in order."""

import datetime
import math
import numbers
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from costfa._base.arrays import Floats, Indices
from costfa._data.cells import as_number, as_text, is_blank
from costfa._data.codebook import Place
from costfa.errors import DataError

_DATES = (
    *("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%d.%m.%Y"),
    *("%d-%b-%Y", "%d %b %Y", "%b %d, %Y", ""),
)
_CLOCKS = ("%H:%M", "%H:%M:%S", "", "%I:%M %p", "%I:%M:%S %p")
_FIX = "Write it as 2024-03-31 or 2024-03-31 14:05, or give a number."
_MIXED = "a number, and others are dates. Write them all as dates, such as 2024-03-31 14:05."


def read_times(cells: list[object], codes: Indices, place: Place) -> Floats:
    """Return each row's time as a number, or NaN. ``codes`` has each row's place in ``cells``.

    Dates that are not ISO's must all have one form, and show which part is the day. Numbers cannot
    be put in order among dates, since their unit is not known.
    """
    times = np.array([_standard(cell) for cell in cells], float)
    others = np.flatnonzero(np.isinf(times))

    def refusal(at: int, fault: str) -> DataError:
        row = int(np.argmax(codes == at))
        return DataError(f"{place(row)}: its time is {as_text(cells[at])!r}, {fault}")

    if len(others):
        times[others] = _dates(cells, others, refusal)
    is_date = np.array([as_number(cell) is None for cell in cells], bool)
    plain = np.flatnonzero(~is_date & ~np.isnan(times))
    if is_date.any() and len(plain):
        raise refusal(plain[0], _MIXED)
    return times[codes]


def _dates(
    cells: list[object], others: Indices, refusal: Callable[[int, str], DataError]
) -> tuple[float, ...]:
    """Read the dates that are not ISO's."""
    texts = [as_text(cells[at]) for at in others]
    readings = [_in_form(texts, form) for form in _DATES]
    complete = {reading for reading in readings if len(reading) == len(texts)}
    if len(complete) == 1:
        return complete.pop()
    at = 0 if complete else max(map(len, readings))
    fault = "whose day and month cannot be told apart" if complete else "which cannot be read"
    raise refusal(others[at], f"{fault}. {_FIX}")


def _standard(cell: object) -> float:
    """Read a blank, a number or an ISO date. Anything else is infinity."""
    if is_blank(cell):
        return math.nan
    if isinstance(cell, numbers.Real | str) and (number := as_number(cell)) is not None:
        return number
    try:
        return _seconds(datetime.datetime.fromisoformat(as_text(cell)))
    except ValueError:
        return math.inf


def _in_form(texts: list[str], date: str) -> tuple[float, ...]:
    """Read texts, up to the first whose date has another form."""
    times: list[float] = []
    for text in texts:
        for clock in _CLOCKS:
            with suppress(ValueError):
                times.append(_seconds(datetime.datetime.strptime(text, f"{date} {clock}".strip())))
                break
        else:
            break
    return tuple(times)


def _seconds(moment: datetime.datetime) -> float:
    return moment.replace(tzinfo=moment.tzinfo or datetime.UTC).timestamp()

"""Noticing that one value is far outside the range of a feature's training values.

Such a value is usually in another unit, or is a code for no value. The reach beyond the range grows
with the weight of the feature's tail, so that a new extreme of a skewed feature is seldom named.
"""

import math

import attrs
import numpy as np

from costfa._base.arrays import Floats, Mask
from costfa._base.state import Saved, State
from costfa._buying.gate import Gate

_FEWEST = 20  # training values: fewer say little about the range
_LARGEST = 1e300  # beyond it, sums overflow
_REACH = 3  # times the distance from the middle to an end: less catches more, with false alarms
_MOST_FOR_SKEW = 20  # the same, for a side that is many times longer than the other
_TAIL = 0.1  # the share of distinct values that a tail's weight is judged by
_CLEAR_OF_ZERO = 0.5  # the 5% quantile over the median, from which a near-zero value is far
_SHRINK = 3  # such a value is so many times smaller than the least in training
_CODES = (-1, -9, -99, -99.9, -999, -999.9, -9999, -99999)  # for no value, as people write it


@attrs.frozen
class Range:
    """Where a numeric feature's training values lie. Every figure is rounded, to show no case's.

    Attributes
    ----------
    least, most : float
        The range, rounded outwards, without any zeros.
    low, high : float
        A value beyond these is far outside it.
    has_zero : bool
        Whether training met 0, which often stands apart from the other values.
    """

    least: float
    most: float
    low: float
    high: float
    has_zero: bool

    @classmethod
    def of(cls, values: Floats) -> "Range | None":
        """Sum up a feature's values. Too few, or a constant, give None."""
        values = values[~np.isnan(values)]
        distinct = np.unique(values)
        if len(values) < _FEWEST or math.isclose(distinct[0], distinct[-1]):
            return None
        if max(-distinct[0], distinct[-1]) > _LARGEST:
            return None
        quantiles = np.quantile(distinct, [0, _TAIL, 0.5, 1 - _TAIL, 1]).tolist()
        first, lower, middle, upper, last = quantiles
        median, width = float(np.median(values)), last - first
        low = first - (middle - first) * _reach(first, lower, middle, median, last)
        high = last + (last - middle) * _reach(last, upper, middle, median, first)
        if not math.isfinite(high - low):
            return None
        least, low = _down(first, width), _down(low, width)
        n_zeros = int((values == 0).sum())
        if first == 0 and n_zeros >= _FEWEST:  # so nothing is below zero
            low = _down(-distinct[1] / 100, distinct[1] / 100)
        positive = values[values > 0]
        if first >= 0 and positive.min() < last:
            smallest, small, usual = np.quantile(positive, [0, 0.05, 0.5]).tolist()
            if small >= _CLEAR_OF_ZERO * usual:
                least = _down(smallest, min(smallest, width))
                low = max(low, _down(smallest / _SHRINK, smallest / _SHRINK))
        return cls(least, -_down(-last, width), low, -_down(-high, width), n_zeros > 0)

    def is_far(self, value: float) -> bool:
        """Say whether a value is far outside the range."""
        if value == 0 and self.has_zero:
            return False
        is_code = value in _CODES and value < 2 * min(self.least, 0)
        return value < self.low or value > self.high or is_code

    def far(self, values: Floats) -> Mask:
        """Do as :meth:`is_far` for many values."""
        suspects = np.unique(values[(values < max(self.least, self.low)) | (values > self.high)])
        return np.isin(values, list(filter(self.is_far, suspects.tolist())))

    def words(self, name: str, value: float) -> str:
        """Describe a value that is far outside the range."""
        zero = "0, and " if self.has_zero and self.least > 0 else ""
        span = f"{zero}{self.least:.10g} to {self.most + 0:.10g}"
        return f"{name!r} is {value:.7g}, where training had {span}"

    def export(self) -> State:
        """Return the state that :meth:`restore` reads."""
        return attrs.asdict(self)

    @classmethod
    def restore(cls, saved: Saved) -> "Range":
        """Rebuild the range from a model file."""
        least, most, low, high = (saved.get(key, float) for key in ("least", "most", "low", "high"))
        saved.require(low <= least <= most <= high, "a feature's range is unsound")
        return cls(least, most, low, high, saved.get("has_zero", bool))


def ranges(gate: Gate) -> dict[int, Range]:
    """Return the range of each numeric feature that has enough known training values."""
    columns = gate.columns(range(len(gate.names)))
    numeric = [j for j, column in enumerate(columns) if column.categories is None]
    found = {j: Range.of(gate.values(gate.rows, [j])[:, 0]) for j in numeric}
    return {j: each for j, each in found.items() if each is not None}


def rounded_outwards(low: float, high: float) -> tuple[float, float]:
    """Return a range with few digits, for a person to read."""
    scale = (high - low) / 2
    return _down(low, scale) + 0.0, -_down(-high, scale) + 0.0  # with no -0


def _reach(end: float, tail: float, middle: float, median: float, other_end: float) -> float:
    """Return by how many times its distance from the middle a value must pass an end."""
    tail_weight = (end - middle) / (tail - middle) if tail != middle else 1
    skew = (end - median) / (median - other_end) if median != other_end else math.inf
    return max(_REACH, tail_weight, min(skew, _MOST_FOR_SKEW))


def _down(number: float, scale: float) -> float:
    """Round down, to a power of ten that is between a fortieth and a quarter of ``scale``."""
    step = 10.0 ** math.floor(math.log10(max(scale, 1e-300) / 4))
    return float(f"{math.floor(number / step) * step:.15g}")

"""Intervals and tests for folds that share their training cases."""

import math

import attrs
import numpy as np
from scipy import stats

from costfa._data.arrays import Floats

LEVEL = 0.95


@attrs.frozen
class Estimate:
    """A mean over folds, its 95% interval, and the two-sided p-value of its being 0."""

    mean: float
    low: float
    high: float
    p_value: float = math.nan

    def within(self, least: float, most: float) -> "Estimate":
        """Cut the interval to what is possible."""
        low, high = np.clip([self.low, self.high], least, most).tolist()
        return attrs.evolve(self, low=low, high=high)


def estimate(values: Floats, n_folds: int) -> Estimate:
    """Apply Nadeau and Bengio's corrected t-test to one value a fold, passing over any NaN.

    The folds' models are fitted on much the same cases, so their scores vary less than
    independent ones would. The correction adds the ratio of held-out to training cases to the
    usual ``1 / n``, and no number of repeats removes it.
    """
    values = values[~np.isnan(values)]
    if len(values) < 2:
        return Estimate(float(values[0]) if len(values) else math.nan, math.nan, math.nan)
    mean, freedom = float(values.mean()), len(values) - 1
    error = math.sqrt(values.var(ddof=1) * (1 / len(values) + 1 / (n_folds - 1)))
    if error == 0:
        return Estimate(mean, mean, mean, float(mean == 0))
    reach = error * float(stats.t.ppf((1 + LEVEL) / 2, freedom))
    p_value = 2 * float(stats.t.sf(abs(mean) / error, freedom))
    return Estimate(mean, mean - reach, mean + reach, p_value)


def estimate_share(values: Floats, n_folds: int, n_cases: float) -> Estimate:
    """Do as :func:`estimate`, but claim no more than ``n_cases`` independent cases could show.

    Without that, a rare class that is found in every fold would get an interval of no width.
    """
    found = estimate(values, n_folds)
    if math.isnan(found.low):
        return found
    low, high = wilson(found.mean, n_cases)
    return Estimate(found.mean, min(found.low, low), max(found.high, high)).within(0, 1)


def wilson(share: float, n_cases: float) -> tuple[float, float]:
    """Return Wilson's interval for a share of independent cases."""
    z2 = float(stats.norm.ppf((1 + LEVEL) / 2)) ** 2 / n_cases
    reach = math.sqrt(z2 * max(share * (1 - share), 0) + z2**2 / 4)
    return (share + z2 / 2 - reach) / (1 + z2), (share + z2 / 2 + reach) / (1 + z2)

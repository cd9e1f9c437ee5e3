"""Confidence intervals and tests for scores from cross-validation."""

import math

import attrs
import numpy as np
from scipy import stats

from costfa._base.arrays import Floats, Indices, Mask
from costfa._stats.estimates import Proportion, group_totals

LEVEL = 0.95


@attrs.frozen
class Estimate:
    """A mean over folds, its 95% interval, and the two-sided p-value of its being 0."""

    mean: float
    low: float = math.nan
    high: float = math.nan
    p_value: float = math.nan

    def within(self, least: float, most: float) -> "Estimate":
        """Cut the interval to what is possible."""
        low, high = np.clip([self.low, self.high], least, most).tolist()
        return attrs.evolve(self, low=low, high=high)

    def covering(self, other: "Estimate") -> "Estimate":
        """Widen the interval to hold another, and keep the larger p-value."""
        low, high = float(np.fmin(self.low, other.low)), float(np.fmax(self.high, other.high))
        return Estimate(self.mean, low, high, max(self.p_value, other.p_value))


def corrected_t_test(values: Floats, n_folds: float) -> Estimate:
    """Apply the corrected resampled t-test (Nadeau and Bengio 2003) to one value a fold.

    Folds share training cases, so their scores vary less than independent ones would. For n values
    from k-fold splits, the mean's variance is ``s^2 * (1 / n + 1 / (k - 1))``. NaN is skipped.
    For other splits, k is 1 more than the ratio of training cases to test cases.
    """
    values = values[~np.isnan(values)]
    if len(values) < 2:
        return Estimate(float(values[0]) if len(values) else math.nan)
    mean, freedom = float(values.mean()), len(values) - 1
    error = math.sqrt(values.var(ddof=1) * (1 / len(values) + 1 / (n_folds - 1)))
    if error == 0:
        return Estimate(mean, mean, mean, float(mean == 0))
    margin = error * float(stats.t.ppf((1 + LEVEL) / 2, freedom))
    p_value = 2 * float(stats.t.sf(abs(mean) / error, freedom))
    return Estimate(mean, mean - margin, mean + margin, p_value)


def wilson(share: float, n_cases: float) -> Estimate:
    """Return a share of independent cases with Wilson's interval, which is NaN without a case."""
    found = Proportion(share, n_cases)
    return Estimate(share, found.low, found.high) if n_cases else Estimate(share)


def estimate_share(values: Floats, n_folds: float, n_cases: float) -> Estimate:
    """Widen :func:`corrected_t_test` to Wilson's interval, which has a width if the folds agree."""
    found = corrected_t_test(values, n_folds)
    return found.covering(wilson(found.mean, n_cases)).within(0, 1)


def bonett_price(found: Estimate, n_cases: float, scale: float = 1, offset: float = 0) -> Estimate:
    """Widen a paired difference d to at least Bonett and Price's (2012) adjusted Wald interval.

    That adds one discordant case of each sign to those seen, here the fewest that could give d:
    with m = n + 2, p = (n |d| + 1) / m and q = 1 / m, the variance is (p + q - (p - q)^2) / m.

    ``scale`` is the most that one case's label can change its own value, and ``offset`` is the
    part of the difference that does not come from labels.
    """
    if math.isnan(found.low) or not scale:
        return found
    m = n_cases + 2
    difference = (found.mean - offset) / scale * n_cases / m
    error = scale * math.sqrt((abs(difference) + 2 / m - difference**2) / m)
    centre = offset + scale * difference
    low, high = stats.norm.interval(LEVEL, centre, error)
    return found.covering(Estimate(centre, low, high, 2 * stats.norm.sf(abs(centre) / error)))


def from_influence(value: float, influence: Floats, groups: Indices | None) -> Estimate:
    """Return a t interval from each case's influence on a statistic, robust to groups."""
    totals = group_totals(influence, groups)
    if (n := len(influence) if groups is None else len(np.unique(groups))) < 2:
        return Estimate(value)
    margin = float(stats.t.ppf((1 + LEVEL) / 2, n - 1)) * math.sqrt(totals @ totals * n / (n - 1))
    return Estimate(value, value - margin, value + margin)


def mean_of(values: Floats, groups: Indices | None) -> Estimate:
    """Return the mean of some amounts, none negative, with its interval."""
    mean = float(values.mean())
    return from_influence(mean, (values - mean) / len(values), groups).within(0, math.inf)


def share_of(marked: Mask, among: Mask, groups: Indices | None) -> Estimate:
    """Return the share of some cases that are marked, with Wilson's interval."""
    found = Proportion.of(marked, among.astype(np.float64), groups)
    return wilson(found.value, found.n_cases)

"""Confidence intervals and tests for scores from cross-validation."""

import math

import numpy as np
from scipy import stats

from costfa._base.arrays import Floats
from costfa._stats.estimates import LEVEL, Estimate, Proportion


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


def estimate_share(values: Floats, n_folds: float, n_cases: float) -> Estimate:
    """Widen :func:`corrected_t_test` to Wilson's interval, which has a width if the folds agree."""
    found = corrected_t_test(values, n_folds)
    if not found.is_defined:
        return found
    return found.covering(Proportion(found.mean, n_cases)).within(0, 1)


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

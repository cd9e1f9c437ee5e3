"""Telling a clear difference between two figures from chance."""

import math

from scipy.special import betaincinv, ndtri

from costfa._base.arrays import Floats
from costfa._stats.estimates import LEVEL, Z_95, Estimate, Proportion
from costfa._stats.outcomes import Outcomes

FALSE_ALARMS = 1 - LEVEL
"""The chance that any of a family of tests finds a difference where there is none."""
ONE_SIDE = FALSE_ALARMS / 2
"""The level of a single test, which is that of one end of an interval."""
TOLERANCE = 0.1
"""A figure must differ by this part of itself to matter, however many cases show it."""


def level_for(n_tests: int) -> float:
    """Return the level for each of some one-sided tests (Bonferroni)."""
    return min(ONE_SIDE, FALSE_ALARMS / max(n_tests, 1))


def is_below(lower: Estimate, higher: Estimate, level: float) -> bool:
    """Test that one figure is under another, independent one.

    Their margins are joined as in Zou and Donner (2008). A figure with no interval shows nothing.
    """
    margin = math.hypot(_margin(lower, level, upward=True), _margin(higher, level, upward=False))
    return higher.mean - lower.mean > margin


def is_share_below(lower: Estimate, higher: Estimate, level: float) -> bool:
    """Do the same for shares, which must also differ by enough to matter."""
    least_gap = TOLERANCE * min(higher.mean, 1 - higher.mean)
    return higher.mean - lower.mean > least_gap and is_below(lower, higher, level)


def exactly(value: float) -> Estimate:
    """Return a figure that has no error, such as a limit."""
    return Estimate(value, value, value)


def mean_change(outcomes: Outcomes, changes: Floats) -> Estimate:
    """Return the mean of a paired difference that each case has."""
    shares = outcomes.weights / outcomes.weights.sum()
    mean = float(shares @ changes)
    return outcomes.interval(mean, (changes - mean) * shares)


def _margin(found: Estimate, level: float, *, upward: bool) -> float:
    """Return the distance to a one-sided limit. For a share, that is Clopper and Pearson's."""
    if isinstance(found, Proportion):
        share = found.value if upward else 1 - found.value
        marked = share * found.n_cases
        if share == 1:
            return 0.0
        return float(betaincinv(marked + 1, found.n_cases - marked, 1 - level)) - share
    end = found.high if upward else found.low
    return abs(end - found.mean) * float(ndtri(1 - level)) / Z_95

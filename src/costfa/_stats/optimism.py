"""The allowance for choosing a policy on the same cases that then score it (the winner's curse).

The optimism is counted in standard errors of the estimate, and has two parts.

*The steps.* At each of its s steps a policy takes the better of two rivals, such as to stop or to
go on. Each choice bears on about 1 / s of the estimate's variance, and the better of two equally
good rivals is lucky by 1 / sqrt(pi) of their standard error. Together that is ``sqrt(s / pi)``.

*The features.* The best of m subsets is lucky by at most ``sqrt(2 ln m)`` standard errors, and so
can show a deviance of ``2 ln m`` by luck alone. The bound is reached if the labels show no more
than that, and strong features win with no luck. So the bound is multiplied by the share of the
labels' deviance that luck could explain. The real figure is between 0 and that, and half is taken.

These are approximations, and ``benchmarks/intervals.py`` measures the coverage that they give.
"""

import math

import attrs
import numpy as np

from costfa._stats.estimates import Proportion, effective_cases
from costfa._stats.outcomes import Outcomes


@attrs.frozen
class Selection:
    """What was chosen on the cases that score a policy. The default is nothing.

    Attributes
    ----------
    n_options, n_chosen : int
        The features that it could have used, and those that it does.
    n_steps : int or None
        Its choices of when to stop, such as a cut-off at each stage. The default is one a feature.
    """

    n_options: int = 0
    n_chosen: int = 0
    n_steps: int | None = None

    def optimism(self, outcomes: Outcomes) -> float:
        """Return the standard errors by which the outcomes are expected to be too good."""
        by_luck = 2 * math.log(math.comb(self.n_options, self.n_chosen))
        doubt = by_luck / max(by_luck, _deviance(outcomes)) if by_luck else 0
        n_steps = self.n_chosen if self.n_steps is None else self.n_steps
        return math.sqrt(n_steps / math.pi) + doubt * math.sqrt(by_luck) / 2


def corrected(found: Proportion, by_chance: float, optimism: float, share: float = 1) -> Proportion:
    """Lower a share by its optimism, and widen its interval downwards.

    The optimism is itself known only to about its own size, so that error is joined to the
    interval's (Zou and Donner 2008). The upper end stays, since there may have been no luck.

    Parameters
    ----------
    found : Proportion
    by_chance : float
        What the same labels would score if they were shuffled. No luck is under that.
    optimism : float
        In standard errors.
    share : float
        The part of the optimism that is expected to fall on this figure.
    """
    if not found.is_defined:
        return found
    allowance = optimism * found.standard_error
    value = max(found.value - share * allowance, min(found.value, by_chance))
    low = value - math.hypot(found.value - found.low, allowance)
    return Proportion(value, found.n_cases, (max(low, 0.0), found.high))


def _deviance(outcomes: Outcomes) -> float:
    """Return the G statistic of the test that the labels are independent of the true classes."""
    table = outcomes.confusion()
    if not table.any():
        return 0.0
    table /= table.sum()
    independent, seen = np.outer(table.sum(axis=1), table.sum(axis=0)), table > 0
    information = float(table[seen] @ np.log(table[seen] / independent[seen]))
    n_cases = effective_cases(outcomes.weights * ~outcomes.referred, outcomes.groups)
    return 2 * n_cases * outcomes.information * information

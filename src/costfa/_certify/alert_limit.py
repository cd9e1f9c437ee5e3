"""Keeping the share of cases that get one label within a limit, by Lagrangian relaxation.

The multiplier is a surcharge on giving the label, right or wrong. With two classes it is the risk
over which a case is flagged. Purchases are planned for each surcharge, so the money goes to the
cases near that threshold. Here a surcharge is the log-odds of its share of the costliest error.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import pairwise
from typing import Generic

import numpy as np

from costfa._base.arrays import Floats
from costfa._certify.solver import PolicySolver
from costfa._goals.bayes_decision import relative_costs
from costfa._goals.goals import Goal
from costfa._goals.loss import Loss
from costfa._stats.estimates import Proportion
from costfa._stats.frontier import OperatingPoint, P

_START, _DOWN, _UP = -2.0, (-3.0, -4.5, -7.0, -12.0), (-1.0, 1.0, 4.0, 12.0)
"""The surcharges that bracket the limit."""
_SHIFTS = np.array([0, 0.1, 0.3, 1])
"""The same, from a plan's own surcharge. Further ones leave its purchases less fit."""
_RESOLUTION = 0.01
"""Finer uses more of the limit, and takes more steps."""
_UNUSED = 0.015
"""The share of the limit that may be left unused. Less takes more steps."""
_CLEARANCES = (0.05, 0.1, 0.2, 0.4)
"""The distances to try from cases that share one risk and are too many to flag."""


class AlertLimit(Generic[P]):
    """The search for the least surcharge that keeps to a goal's ``max_alert_rate``.

    ``best_for`` returns the policy for the rest of the goal, under a matrix of error costs.
    """

    def __init__(
        self, family: PolicySolver[P], goal: Goal, best_for: Callable[[Floats], OperatingPoint[P]]
    ) -> None:
        assert goal.max_alert_rate is not None
        [(self._label, self._limit)] = goal.max_alert_rate.items()
        self._family, self._best_for = family, best_for
        self._budget = math.inf if goal.budget is None else goal.budget
        loss, largest = Loss.of(goal, family.n_classes)
        self._unit = largest or 1.0
        self._costs = loss.costs * self._unit
        self._planned = cache(lambda surcharge: best_for(self._costs_with(surcharge)))
        self._excess = cache(self._log_ratio)

    def best(self) -> OperatingPoint[P]:
        """Return the policy for that surcharge."""
        is_over = self._excess(self._planned(_START)) > 0
        tried = self._search(self._planned, [_START, *(_UP if is_over else _DOWN)])
        allowed = [each for each, point in tried.items() if self._excess(point) <= 0]
        if not allowed:  # More cases are certain than may be flagged.
            costs = self._costs.copy()
            costs[:, self._label] += 2 * self._unit
            return self._best_for(costs)
        least = min(allowed)
        too_low = [each for each in tried if each < least]
        if not too_low or self._excess(tried[least]) == 0:
            return tried[least]
        # The rate jumps over the limit where the purchases change. So keep those of either side.
        filled = [*self._filled(least, -_SHIFTS), *self._filled(max(too_low), _SHIFTS)]
        return max(filled, key=self._found) if filled else self._cleared(least)

    def _search(
        self, policy_at: Callable[[float], OperatingPoint[P]], surcharges: Sequence[float]
    ) -> dict[float, OperatingPoint[P]]:
        """Try surcharges until two bracket the limit, and close in on it. Return all the tries."""
        from scipy.optimize import brentq

        tried: dict[float, OperatingPoint[P]] = {}

        def excess(surcharge: float) -> float:
            if surcharge not in tried:
                tried[surcharge] = policy_at(surcharge)
            return self._excess(tried[surcharge])

        for near, far in pairwise(surcharges):
            if excess(near) * excess(far) <= 0:
                brentq(excess, near, far, xtol=_RESOLUTION, disp=False)
                break
        return tried

    def _filled(self, surcharge: float, shifts: Floats) -> list[OperatingPoint[P]]:
        """Return policies that buy as a surcharge's does, and just reach the limit."""

        def relabelled(point: OperatingPoint[P], other: float) -> OperatingPoint[P]:
            loss = Loss(relative_costs(self._costs_with(other), self._family.n_classes)[0])
            return self._family.relabelled(point, loss)

        policy_at = partial(relabelled, self._planned(surcharge))
        points = self._search(policy_at, (surcharge + shifts).tolist()).values()
        return [each for each in points if self._excess(each) == 0 and each.price <= self._budget]

    def _cleared(self, surcharge: float) -> OperatingPoint[P]:
        """Move the threshold towards the middle of a gap between the cases' risks.

        The search ends just above any risk that many cases share. The final models give those
        cases a slightly different risk, and might flag them all.
        """
        point = self._planned(surcharge)
        for clearance in _CLEARANCES:
            if not np.array_equal(self._planned(surcharge + 2 * clearance).labels, point.labels):
                break
            point = self._planned(surcharge + clearance)
        return point

    def _costs_with(self, surcharge: float) -> Floats:
        costs = self._costs.copy()
        costs[:, self._label] += self._unit / (1 + math.exp(-surcharge))
        return costs

    def _log_ratio(self, point: OperatingPoint[P]) -> float:
        """Return the log of the alert rate over the limit, or 0 if it is just within."""
        ratio = (self._found(point) + self._false_alarms(point)) / self._limit
        if 1 - _UNUSED <= ratio <= 1:
            return 0.0
        return math.log(max(ratio, _UNUSED))

    def _found(self, point: OperatingPoint[P]) -> float:
        """Return the share of all cases that are rightly flagged."""
        family, label = self._family, self._label
        return float(family.weights @ ((point.labels == label) & (family.truth == label)))

    def _false_alarms(self, point: OperatingPoint[P]) -> float:
        """Return their share of all cases, or the final models' own if that is clearly higher.

        Those models have learnt their own cases, so new ones will raise at least as many.
        """
        family, label = self._family, self._label
        share = float(family.weights @ ((point.labels == label) & (family.truth != label)))
        fitted = family.in_sample(point.policy)
        if fitted is None:
            return share
        truth, labels, weights = fitted
        own = Proportion.of((labels == label) & (truth != label), weights)
        return max(share, own.value - own.standard_error)

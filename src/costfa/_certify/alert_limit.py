"""Keeping the share of cases that get one label within a limit, by Lagrangian relaxation.

The multiplier is a surcharge on giving the label, right or wrong. With two classes it is the risk
over which a case is flagged. Purchases are planned for each surcharge, so the money goes to the
cases near that threshold.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import Generic

import numpy as np

from costfa._base.arrays import Floats
from costfa._certify.solver import PolicySolver
from costfa._goals.goals import Goal
from costfa._goals.loss import Loss
from costfa._stats.frontier import OperatingPoint, P

_START, _DOWN, _UP = -2.0, (-3.0, -4.5, -7.0, -12.0), (-1.0, 1.0, 4.0, 12.0)
"""The surcharges that bracket the limit, as the log-odds of their share of the costliest error."""
_RESOLUTION = 0.01
"""In log-odds. Finer uses more of the limit, and takes more steps."""
_UNUSED = 0.015
"""The share of the limit that may be left unused. Less takes more steps."""
_CLEARANCES = (0.05, 0.1, 0.2, 0.4)
"""The distances to try, in log-odds, from cases that share one risk and are too many to flag."""


class AlertLimit(Generic[P]):
    """The search for the least surcharge that keeps to a goal's ``max_alert_rate``.

    ``best_for`` returns the policy for the rest of the goal, under a matrix of error costs.
    """

    def __init__(
        self, family: PolicySolver[P], goal: Goal, best_for: Callable[[Floats], OperatingPoint[P]]
    ) -> None:
        assert goal.max_alert_rate is not None
        [(self._label, self._limit)] = goal.max_alert_rate.items()
        self._family, self._goal, self._best_for = family, goal, best_for
        loss, largest = Loss.of(goal, family.n_classes)
        self._unit = largest or 1.0
        self._costs = loss.costs * self._unit
        self._tried: dict[float, OperatingPoint[P]] = {}

    def best(self) -> OperatingPoint[P]:
        """Return the policy of least cost among those within the limit."""
        from scipy.optimize import brentq

        steps = _UP if self._excess(_START) > 0 else _DOWN
        for near, far in pairwise([_START, *steps]):
            if self._excess(near) * self._excess(far) <= 0:
                brentq(self._excess, near, far, xtol=_RESOLUTION, disp=False)
                break
        else:
            if steps is _DOWN:  # The limit does not bind.
                return self._at(_DOWN[-1])
            return self._best_for(self._surcharged(2.0))  # More are certain than may be flagged.
        allowed = [each for each in self._tried if self._excess(each) <= 0]
        return self._cleared(min(allowed, key=lambda each: (self._cost(each), each)))

    def _at(self, log_odds: float) -> OperatingPoint[P]:
        if log_odds not in self._tried:
            share = 1 / (1 + np.exp(-log_odds))
            self._tried[log_odds] = self._best_for(self._surcharged(share))
        return self._tried[log_odds]

    def _surcharged(self, share: float) -> Floats:
        costs = self._costs.copy()
        costs[:, self._label] += share * self._unit
        return costs

    def _excess(self, log_odds: float) -> float:
        """Return the log of the alert rate over the limit, or 0 if it is just within."""
        rate = float(self._family.weights @ (self._at(log_odds).labels == self._label))
        ratio = rate / self._limit
        if 1 - _UNUSED <= ratio <= 1:
            return 0.0
        return float(np.log(max(ratio, _UNUSED)))

    def _cost(self, log_odds: float) -> float:
        """Return a policy's mean error cost, with its price unless a budget takes care of that."""
        point, family, goal = self._at(log_odds), self._family, self._goal
        errors = float(family.weights @ self._costs[family.truth, point.labels])
        if goal.error_cost is None or goal.budget is not None:
            return errors
        return errors + point.price

    def _cleared(self, log_odds: float) -> OperatingPoint[P]:
        """Move the threshold towards the middle of a gap between the cases' risks.

        The search ends just above any risk that many cases share. The final models give those
        cases a slightly different risk, and might flag them all.
        """
        point = self._at(log_odds)
        if self._excess(log_odds) == 0:
            return point
        for clearance in _CLEARANCES:
            if not np.array_equal(self._at(log_odds + 2 * clearance).labels, point.labels):
                break
            point = self._at(log_odds + clearance)
        return point

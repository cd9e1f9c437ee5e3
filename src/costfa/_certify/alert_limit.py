"""Keeping the share of cases that get one label within a limit, by Lagrangian relaxation.

The multiplier is a surcharge on giving the label, right or wrong. With two classes it is the risk
over which a case is flagged. Purchases are planned for each surcharge, so the money goes to the
cases near that threshold.
"""

from collections.abc import Callable
from functools import cache
from itertools import pairwise
from typing import Generic

import numpy as np

from costfa._base.arrays import Floats
from costfa._certify.solver import PolicySolver
from costfa._goals.goals import Goal
from costfa._goals.loss import Loss
from costfa._stats.estimates import Proportion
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
        self._family, self._best_for = family, best_for
        loss, largest = Loss.of(goal, family.n_classes)
        self._unit = largest or 1.0
        self._costs = loss.costs * self._unit
        self._at = cache(self._solved)
        self._rates: dict[float, float] = {}

    def best(self) -> OperatingPoint[P]:
        """Return the policy for that surcharge."""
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
        return self._cleared(min(each for each in self._rates if self._excess(each) <= 0))

    def _solved(self, log_odds: float) -> OperatingPoint[P]:
        return self._best_for(self._surcharged(1 / (1 + np.exp(-log_odds))))

    def _surcharged(self, share: float) -> Floats:
        costs = self._costs.copy()
        costs[:, self._label] += share * self._unit
        return costs

    def _excess(self, log_odds: float) -> float:
        """Return the log of the alert rate over the limit, or 0 if it is just within."""
        if log_odds not in self._rates:
            self._rates[log_odds] = self._alert_rate(self._at(log_odds))
        ratio = self._rates[log_odds] / self._limit
        if 1 - _UNUSED <= ratio <= 1:
            return 0.0
        return float(np.log(max(ratio, _UNUSED)))

    def _alert_rate(self, point: OperatingPoint[P]) -> float:
        """Return the share flagged, with more false alarms if the final models clearly raise more.

        They have learnt their own cases, so new ones will raise at least as many as those do.
        """
        family, label = self._family, self._label
        flagged = family.weights * (point.labels == label)
        found, false = flagged @ (family.truth == label), flagged @ (family.truth != label)
        fitted = family.in_sample(point.policy)
        if fitted is not None:
            truth, labels, weights = fitted
            own = Proportion.of((labels == label) & (truth != label), weights)
            false = max(false, own.value - own.standard_error)
        return float(found + false)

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

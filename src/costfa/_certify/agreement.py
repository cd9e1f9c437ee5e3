"""The order in which policies that keep a reference's answers are tested.

A case that goes on to the reference is never wrong, so a rising error cost leads smoothly from the
cheapest policy to one that always agrees. The tests walk back along one such path in small steps.
Neighbours on it err on nearly the same cases, so a safe start costs nothing, and chance seldom ends
the walk early. The path is chosen on the training cases alone.
"""

from typing import Generic

import numpy as np

from costfa._base.arrays import Floats
from costfa._certify.constraints import MEASURES, Constraint, constraints_of
from costfa._certify.solver import PolicySolver
from costfa._goals.goals import Goal
from costfa._goals.loss import Loss
from costfa._stats.frontier import OperatingPoint, P

_STEPS, _STEPS_TO_CHOOSE = 14, 4
"""For each tenfold change in the error cost. More stop closer to the goal, and take longer."""
_BEYOND_THE_RANGE = 30
"""The path starts at this multiple of the family's highest error cost."""
_POWERS = (1.5, 2, 1)
"""A path for each: a disagreement costs one over that power of how many such are allowed."""
_UNEVEN = 30
"""The later paths are tried only where the first one's costs differ by more than this factor."""
_NEARLY_BEST = 1.15
"""The first path is taken whose expected price is within this factor of the least. The cut-offs
were fitted to a rare answer's few disagreements, so the later paths look better than they are."""


class AgreementPath(Generic[P]):
    """Policies from the safest to the cheapest, for a family that can always ask the reference.

    Attributes
    ----------
    asking : OperatingPoint
        The policy that sends every case to the reference.
    points : list of OperatingPoint
        Those that cost less.
    fallback : OperatingPoint
        The cheapest that has half of the allowed disagreements to spare, in cross-validation.
    """

    def __init__(self, family: PolicySolver[P], goal: Goal, asking: OperatingPoint[P]) -> None:
        self.family, self.asking, self._risk = family, asking, goal.risk
        self._certified = constraints_of(goal)
        self._implied = _implied(self._certified, family.n_classes)
        costs = [self._costs(power) for power in _POWERS]
        best = costs[0]
        if best[best > 0].min() < 1 / _UNEVEN:
            prices = [self._outlook(self._path(each, _STEPS_TO_CHOOSE)) for each in costs]
            best = costs[int(np.argmax(np.array(prices) <= _NEARLY_BEST * min(prices)))]
        self.points = self._path(best, _STEPS)
        self.fallback = asking
        for point in self.points:
            if any(self._estimate(each, point) < (1 + each.least) / 2 for each in self._certified):
                break
            self.fallback = point

    def _path(self, costs: Floats, steps: int) -> list[OperatingPoint[P]]:
        least, most = self.family.error_costs(2) * [1, _BEYOND_THE_RANGE]
        grid = np.geomspace(most, least, round(steps * np.log10(most / least)))
        return [
            point
            for point in self.family.solve(Loss(costs), grid)
            if point.price < self.asking.price * (1 - 1e-9)
            and all(self._estimate(each, point) >= each.least for each in self._implied)
        ]

    def _outlook(self, points: list[OperatingPoint[P]]) -> float:
        """Return the price at which the tests are expected to end their walk along some points."""
        from scipy.stats import binom

        chances = np.ones(len(points))
        for each in self._certified:
            # As a rule, the cases that are held out are half as many as these.
            n_cases = int(each.among(self.family.truth).sum()) // 2
            allowed = max(binom.ppf(self._risk, n_cases, 1 - each.least) - 1, 0)
            rates = np.array([1 - self._estimate(each, point) for point in points]).clip(0, 1)
            chances *= binom.cdf(allowed, n_cases, rates)
        prices = [self.asking.price, *(point.price for point in points)]
        return float(prices[0] + np.minimum.accumulate(chances) @ np.diff(prices))

    def _estimate(self, constraint: Constraint, point: OperatingPoint[P]) -> float:
        return constraint.estimate(self.family.truth, point.labels, self.family.weights)

    def _costs(self, power: float) -> Floats:
        """Return each kind of disagreement's cost, by the tightest constraint that counts it."""
        family, k = self.family, self.family.n_classes
        truth, given = np.divmod(np.arange(k * k), k)
        costs = np.zeros(k * k)
        for each in [*self._certified, *self._implied]:
            allowed = float(family.weights @ each.among(family.truth)) * (1 - each.least)
            is_failure = each.among(truth, given) & ~each.succeeds(truth, given)
            costs = np.maximum(costs, is_failure / max(allowed, 1e-9) ** power)
        return np.asarray(costs.reshape(k, k) / costs.max())


def _implied(certified: list[Constraint], n_classes: int) -> list[Constraint]:
    """Hold the answers that a goal leaves out to its lowest level, in cross-validation alone.

    Otherwise the cheapest way to agree on one answer would be to give it to every case.
    """
    if any(each.label is None for each in certified):
        return []
    named = {each.label for each in certified if each.measure.lowered_by == "misses"}
    least, measure = min(each.least for each in certified), MEASURES["min_agreement"]
    return [Constraint(least, measure, label) for label in range(n_classes) if label not in named]

"""The order in which policies that keep a reference's answers are tested.

A case that goes on to the reference is never wrong, so a rising error cost leads smoothly from the
cheapest policy to one that always agrees. The tests walk back along that one path in small steps.
Neighbours on it err on nearly the same cases, so a safe start costs nothing, and chance seldom ends
the walk early.
"""

from typing import Generic

import numpy as np

from costfa._base.arrays import Floats
from costfa._certify.constraints import MEASURES, Constraint, constraints_of
from costfa._certify.solver import PolicySolver
from costfa._goals.goals import Goal
from costfa._goals.loss import Loss
from costfa._stats.frontier import OperatingPoint, P

_STEPS_A_DECADE = 14
"""Of the error cost. More stop closer to the goal, and take longer."""
_BEYOND_THE_RANGE = 30
"""The path starts at this multiple of the family's highest error cost."""
_SCARCITY = 2
"""A disagreement weighs one over this power of how many such are allowed. Halving their number
takes a cut-off that is several times stricter."""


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
        self.family, self.asking = family, asking
        certified = constraints_of(goal)
        implied = _implied(certified, family.n_classes)
        self._constraints = certified + implied
        least, most = family.error_costs(2) * [1, _BEYOND_THE_RANGE]
        grid = np.geomspace(most, least, round(_STEPS_A_DECADE * np.log10(most / least)))
        points = family.solve(Loss(self._costs()), grid)
        self.points = [
            point
            for point in points
            if point.price < asking.price * (1 - 1e-9)
            and all(self._estimate(each, point) >= each.least for each in implied)
        ]
        self.fallback = asking
        for point in self.points:
            if any(self._estimate(each, point) < (1 + each.least) / 2 for each in certified):
                break
            self.fallback = point

    def _estimate(self, constraint: Constraint, point: OperatingPoint[P]) -> float:
        return constraint.estimate(self.family.truth, point.labels, self.family.weights)

    def _costs(self) -> Floats:
        """Return each kind of disagreement's cost, by the tightest constraint that counts it."""
        family, k = self.family, self.family.n_classes
        truth, given = np.divmod(np.arange(k * k), k)
        costs = np.zeros(k * k)
        for each in self._constraints:
            allowed = float(family.weights @ each.among(family.truth)) * (1 - each.least)
            is_failure = each.among(truth, given) & ~each.succeeds(truth, given)
            costs = np.maximum(costs, is_failure / max(allowed, 1e-9) ** _SCARCITY)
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

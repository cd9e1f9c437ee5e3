"""From a family of policies indexed by error cost, to the one that meets a goal."""

from collections.abc import Callable
from functools import partial
from typing import Any, Protocol, runtime_checkable

import numpy as np

from costfa._base.arrays import Floats, Indices
from costfa._certify.agreement import AgreementPath
from costfa._certify.alert_limit import AlertLimit
from costfa._certify.candidates import Candidates
from costfa._certify.fixed_sequence_testing import Given, HoldOut, Verdict
from costfa._certify.solver import PolicySolver
from costfa._contracts.stopping import StopContext
from costfa._goals.bayes_decision import relative_costs
from costfa._goals.goals import Goal
from costfa._goals.loss import Loss
from costfa._stats.frontier import OperatingPoint, P, one_standard_error_rule
from costfa._stats.rare_classes import FOUND_LEVEL, balancing_costs


class PolicyFamily(PolicySolver[P]):
    """For any error cost, the policy of least price plus error cost, judged on fixed cases.

    The error cost is the Lagrange multiplier that trades price for errors, so a search over it
    meets a budget or a constraint. A subclass supplies ``error_costs`` and ``solve``.

    Attributes
    ----------
    truth : ndarray of shape (cases,)
        The classes of the cases that judge the policies. No model was fitted on them.
    weights : ndarray of shape (cases,)
        They sum to 1.
    n_classes : int
    n_points, n_budget_points, n_fine_points : int
        How many error costs are tried: in all, under a budget, and between the two that bracket
        it. More give a closer fit, and take longer.
    loss_tolerance : float
        Under a budget, the share of extra loss that is accepted for a lower price.
    rare_class_level : float
        With no goal, the p-value under which a rare class counts as found.
    """

    n_budget_points: int = 24
    n_fine_points: int = 12
    loss_tolerance: float = 0.01
    rare_class_level: float = FOUND_LEVEL

    def solve_for_budget(
        self, loss: Loss, error_costs: Floats, budget: float
    ) -> list[OperatingPoint[P]]:
        """Do as :meth:`solve`. A family may check the prices that are within the budget."""
        return self.solve(loss, error_costs)

    def rationed(
        self, loss: Loss, over_budget: OperatingPoint[P], budget: float
    ) -> list[OperatingPoint[P]]:
        """Return policies that no error cost gives, which are ``over_budget`` cut to a budget."""
        return []

    def meet(self, goal: Goal) -> OperatingPoint[P]:
        """Return the policy for a goal other than a confidence. It certifies nothing."""
        if goal.certified:
            return self._candidates(goal).fallback
        if goal.max_alert_rate is not None:
            return AlertLimit(self, goal, partial(self._under_costs, goal)).best()
        loss, largest = Loss.of(goal, self.n_classes)
        if goal.weighs_rare_classes:
            costs = balancing_costs(
                self.truth, self.weights, self.n_classes, self._best_labels, self.rare_class_level
            )
            loss = Loss(relative_costs(costs, self.n_classes)[0])
        return self._under_loss(goal, loss, largest)

    def certify(self, hold_out: HoldOut, labels_of: Callable[[P], Given]) -> Verdict[P]:
        """Return the policy for a certified goal, by fixed-sequence testing.

        ``labels_of(policy)`` gives a policy's actions for the lines of ``hold_out.values``. Add a
        mask of the features that they buy, or else only complete old records can certify.
        """
        return hold_out.test(self._candidates(hold_out.goal), labels_of)

    def _candidates(self, goal: Goal) -> Candidates[P] | AgreementPath[P]:
        asking = self.asking_reference()
        return Candidates(self, goal) if asking is None else AgreementPath(self, goal, asking)

    def _under_costs(self, goal: Goal, costs: Floats) -> OperatingPoint[P]:
        relative, largest = relative_costs(costs, self.n_classes)
        return self._under_loss(goal, Loss(relative), largest)

    def _under_loss(self, goal: Goal, loss: Loss, largest: float) -> OperatingPoint[P]:
        """Trade a loss, whose unit in money is ``largest``, for price in the goal's way."""
        if goal.budget is not None:
            return self._within_budget(loss, goal.budget)
        if goal.error_cost is not None:
            return self.solve(loss, np.array([largest]))[0]
        points = self.solve(loss, self.error_costs(self.n_points))
        return one_standard_error_rule(points, self.weights)

    def _best_labels(self, costs: Floats) -> Indices:
        """Return the labels under some error costs, when the price hardly counts."""
        loss = Loss(relative_costs(costs, self.n_classes)[0])
        return self.solve(loss, self.error_costs(self.n_points)[-1:])[0].labels

    def _within_budget(self, loss: Loss, budget: float) -> OperatingPoint[P]:
        grid = np.append(0, self.error_costs(self.n_budget_points))
        points = self.solve_for_budget(loss, grid, budget)
        over = next((at for at, point in enumerate(points) if point.price > budget), 0)
        if over:
            between = np.linspace(grid[over - 1], grid[over], self.n_fine_points + 2)[1:-1]
            points += self.solve_for_budget(loss, between, budget)
            nearest = min((each for each in points if each.price > budget), key=lambda p: p.price)
            points += self.rationed(loss, nearest, budget)
        allowed = [point for point in points if point.price <= budget] or points[:1]
        most = (1 + self.loss_tolerance) * min(point.loss for point in allowed)
        return min((each for each in allowed if each.loss <= most), key=lambda each: each.price)


@runtime_checkable
class HasFamily(Protocol):
    """A stop rule with a stopper for every error cost, among which one can be certified."""

    def family(self, context: StopContext, /) -> PolicyFamily[Any]:
        """Return those stoppers, judged on ``context.evidence``."""
        ...

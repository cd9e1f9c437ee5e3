"""The cut-offs for every error cost, as the family among which the core meets a goal."""

import attrs
import numpy as np

from costfa.plugin import Evidence, Floats, Indices, Loss, OperatingPoint, PolicyFamily
from costfa_plugins.auto.stopping.backward_induction import BackwardInduction
from costfa_plugins.auto.stopping.cutoffs import Cutoffs
from costfa_plugins.auto.tuning import StoppingTuning


class CutoffFamily(PolicyFamily[Cutoffs]):
    """The solutions of one stopping problem."""

    def __init__(self, evidence: Evidence, tuning: StoppingTuning | None = None) -> None:
        tuning = tuning or StoppingTuning()
        self._evidence, self._tuning = evidence, tuning
        self.truth, self.weights = evidence.labels, evidence.weights
        self.n_classes = evidence.proba[0].shape[1]
        self.n_points, self.n_budget_points = tuning.n_points, tuning.n_budget_points
        self.n_fine_points, self.loss_tolerance = tuning.n_fine_points, tuning.loss_tolerance

    def error_costs(self, count: int) -> Floats:
        steps = [price for onward in self._evidence.onward for price in onward.values() if price]
        full, tuning = self._evidence.full_price or 1.0, self._tuning
        least = max(min(steps, default=full), full / tuning.most_below_full_price)
        return np.geomspace(least, tuning.most_above_full_price * full, count)

    def solve(self, loss: Loss, error_costs: Floats) -> list[OperatingPoint[Cutoffs]]:
        induction = BackwardInduction(self._evidence, loss, self._tuning)
        return [induction.run(each)[0] for each in induction.solve(error_costs)]

    def in_sample(self, policy: Cutoffs) -> tuple[Indices, Indices, Floats] | None:
        fitted = self._evidence.in_sample
        if fitted is None:
            return None
        point = BackwardInduction(fitted, policy.loss, self._tuning).run(policy)[0]
        return fitted.labels, point.labels, fitted.weights

    def relabelled(self, point: OperatingPoint[Cutoffs], loss: Loss) -> OperatingPoint[Cutoffs]:
        """Scale each label's cut-offs by its cost, which keeps them at the same probabilities."""
        cutoffs = point.policy
        old, new = cutoffs.costs.max(axis=0), loss.costs.max(axis=0)
        scales = np.divide(new, old, out=np.ones(len(old)), where=old * new > 0)
        limits = cutoffs.limits * np.tile(scales, cutoffs.n_sides)[:, None]
        check = _BudgetCheck(self._evidence, loss, self._tuning, np.inf)
        return check.run(attrs.evolve(cutoffs, loss=loss, limits=limits))

    def reach(self, loss: Loss, count: int) -> Floats:
        """Return the share of cases that come to each stage, under each of some error costs."""
        induction = BackwardInduction(self._evidence, loss, self._tuning)
        return np.array([induction.run(c)[1] for c in induction.solve(self.error_costs(count))])

    def for_confidence(self, loss: Loss, confidence: float) -> Cutoffs:
        """Choose the edges as if the loss at that confidence were worth the full price."""
        worth = (self._evidence.full_price or 1.0) / max(1 - confidence, 1e-3)
        induction = BackwardInduction(self._evidence, loss, self._tuning)
        return induction.solve(np.array([worth]), confidence)[0]

    def solve_for_budget(
        self, loss: Loss, error_costs: Floats, budget: float
    ) -> list[OperatingPoint[Cutoffs]]:
        check = _BudgetCheck(self._evidence, loss, self._tuning, budget)
        return list(map(check.run, check.induction.solve(error_costs)))

    def rationed(
        self, loss: Loss, over_budget: OperatingPoint[Cutoffs], budget: float
    ) -> list[OperatingPoint[Cutoffs]]:
        """Buy an expensive feature for the least sure cases only, or keep to cheaper ones."""
        evidence, cutoffs = self._evidence, over_budget.policy
        check = _BudgetCheck(evidence, loss, self._tuning, budget)

        def raised(floor: float) -> OperatingPoint[Cutoffs]:
            limits = np.maximum(cutoffs.limits, floor)
            if np.ptp(evidence.proba[0], axis=0).max() == 0:  # it tells no case from another
                limits[0] = cutoffs.limits[0]
            return check.run(attrs.evolve(cutoffs, limits=limits))

        low, high = 0.0, 1.0
        for _ in range(self._tuning.bisections):
            middle = (low + high) / 2
            low, high = (low, middle) if raised(middle).price <= budget else (middle, high)
        high += self._tuning.clearance
        cheap = tuple({to: p for to, p in each.items() if p <= budget} for each in evidence.onward)
        if cheap == evidence.onward:
            return [raised(high)]
        induction = BackwardInduction(attrs.evolve(evidence, onward=cheap), loss, self._tuning)
        cheaper = induction.solve(self.error_costs(self.n_budget_points))
        return [raised(high), *map(check.run, cheaper)]


class _BudgetCheck:
    """Prices cut-offs by the folds' models and by the final ones, and keeps the higher price."""

    def __init__(
        self, evidence: Evidence, loss: Loss, tuning: StoppingTuning, budget: float
    ) -> None:
        self.induction, self._budget = BackwardInduction(evidence, loss, tuning), budget
        self._final = BackwardInduction(evidence.in_sample or evidence, loss, tuning)

    def run(self, cutoffs: Cutoffs) -> OperatingPoint[Cutoffs]:
        point = self.induction.run(cutoffs)[0]
        if point.price > self._budget:
            return point
        return attrs.evolve(point, price=max(point.price, self._final.run(cutoffs)[0].price))

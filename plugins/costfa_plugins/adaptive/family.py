"""The stopping rules for every error cost, as the family among which the core meets a goal."""

from collections.abc import Sequence

import attrs
import numpy as np
from numpy.typing import NDArray

from costfa.plugin import Floats, Goal, Indices, Loss, OperatingPoint, PolicyFamily
from costfa_plugins.adaptive.paths import Paths, at_steps
from costfa_plugins.adaptive.stopping import Rule
from costfa_plugins.adaptive.tuning import AdaptiveTuning


@attrs.frozen(eq=False)
class _Sweep:
    """What one strategy and index do at each threshold.

    ``actions`` and ``observed`` are by step and case. The other arrays start with the thresholds.
    """

    strategy: int
    loss_exponent: float
    stops: NDArray[np.int16]
    actions: Indices
    observed: Floats
    price: Floats
    price_error: Floats
    loss: Floats


class RuleFamily(PolicyFamily[Rule]):
    """Thresholds on the index, tried on the held-out paths of each strategy."""

    rare_class_level = 0.05  # These cases are few, and they chose no feature.

    def __init__(
        self,
        paths: Sequence[Paths],
        truth: Indices,
        weights: Floats,
        full_price: float,
        tuning: AdaptiveTuning,
    ) -> None:
        self._paths, self._full_price = paths, full_price or 1.0
        self.truth, self.weights, self.n_classes = truth, weights, paths[0].proba.shape[2]
        self._tuning = tuning
        self.n_points, self.n_budget_points = tuning.n_points, tuning.n_budget_points
        self.n_fine_points, self.loss_tolerance = tuning.n_fine_points, tuning.loss_tolerance
        top = tuning.most_below_full_price * tuning.most_doubt / self._full_price
        ratios = tuning.threshold_ratio ** np.arange(tuning.n_thresholds)
        self._thresholds = np.append(np.inf, top * ratios)
        self._swept: dict[object, list[_Sweep]] = {}

    def error_costs(self, count: int) -> Floats:
        below, above = self._tuning.most_below_full_price, self._tuning.most_above_full_price
        least = max(min(each.price[0].min() for each in self._paths), self._full_price / below)
        return np.geomspace(least, above * self._full_price, count)

    def solve(self, loss: Loss, error_costs: Floats) -> list[OperatingPoint[Rule]]:
        return [self._best(loss, cost, 0) for cost in error_costs.tolist()]

    def solve_for_budget(
        self, loss: Loss, error_costs: Floats, budget: float
    ) -> list[OperatingPoint[Rule]]:
        return [self._best(loss, cost, self._tuning.budget_z) for cost in error_costs.tolist()]

    def rationed(
        self, loss: Loss, over_budget: OperatingPoint[Rule], budget: float
    ) -> list[OperatingPoint[Rule]]:
        """Take the lowest threshold of each sweep that keeps within the budget."""
        points, z = [], self._tuning.budget_z
        for sweep in self._sweeps(loss):
            at = np.flatnonzero(sweep.price + z * sweep.price_error <= budget).max(initial=0)
            points.append(self._point(loss, over_budget.policy.error_cost, sweep, at, z))
        return points

    def rule_for(self, goal: Goal) -> Rule:
        """Return the rule for any goal. It certifies nothing."""
        if goal.confidence is None:
            return self.meet(goal).policy
        loss, _ = Loss.of(goal, self.n_classes)
        worth = self._full_price / max(1 - goal.confidence, 1e-3)
        return attrs.evolve(self._best(loss, worth, 0).policy, confidence=goal.confidence)

    def _best(self, loss: Loss, error_cost: float, z: float) -> OperatingPoint[Rule]:
        """Return the rule of least total cost, among thresholds near ``1 / error_cost``."""
        sweeps, near = self._sweeps(loss), np.zeros(1, np.intp)
        if error_cost:
            distance = np.abs(np.log(self._thresholds) + np.log(error_cost))
            near = np.flatnonzero(distance <= max(np.log(self._tuning.most_doubt), distance.min()))
            near = np.append(near[np.argsort(distance[near], kind="stable")], 0)
        totals = np.array([each.price[near] + error_cost * each.loss[near] for each in sweeps])
        which, at = divmod(int(totals.argmin()), len(near))
        return self._point(loss, error_cost, sweeps[which], near[at], z)

    def _point(
        self, loss: Loss, error_cost: float, sweep: _Sweep, at: int, z: float
    ) -> OperatingPoint[Rule]:
        rule = Rule(
            loss=loss,
            error_cost=error_cost,
            strategy=sweep.strategy,
            loss_exponent=sweep.loss_exponent,
            threshold=float(self._thresholds[at]),
        )
        price = float(sweep.price[at] + z * sweep.price_error[at])
        actions, losses = (
            at_steps(each, sweep.stops[at]) for each in (sweep.actions, sweep.observed)
        )
        return OperatingPoint(rule, price, actions, float(sweep.loss[at]), losses)

    def _sweeps(self, loss: Loss) -> list[_Sweep]:
        if (
            sweeps := self._swept.get(key := (loss.costs.tobytes(), loss.referral, loss.brier))
        ) is None:
            sweeps = [each for at in range(len(self._paths)) for each in self._of(at, loss)]
            self._swept = {key: sweeps}
        return sweeps

    def _of(self, strategy: int, loss: Loss) -> list[_Sweep]:
        paths, weights, share = self._paths[strategy], self.weights, self._tuning.observed_share
        stakes, shape, sweeps = paths.stakes(loss), paths.value.shape, []
        actions, proba = stakes.action.reshape(shape), paths.proba.reshape(-1, self.n_classes)
        observed = loss.observed(proba, stakes.action, np.tile(self.truth, shape[0])).reshape(shape)
        # Blend the observed loss (unbiased, noisy) with the model's expected loss (smooth).
        blend = share * observed + (1 - share) * stakes.loss.reshape(shape)
        for exponent in self._tuning.loss_exponents:
            index = stakes.index(paths.value.ravel(), paths.price.ravel(), exponent)
            least = np.minimum.accumulate(index.reshape(shape))
            stops = (least[:, None] > self._thresholds[:, None]).sum(axis=0, dtype=np.int16)
            bills = at_steps(paths.bill, stops)
            price = bills @ weights
            error = np.linalg.norm((bills - price[:, None]) * weights, axis=1)
            mean = at_steps(blend, stops) @ weights
            sweeps.append(_Sweep(strategy, exponent, stops, actions, observed, price, error, mean))
        return sweeps

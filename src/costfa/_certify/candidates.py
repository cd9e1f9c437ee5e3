"""The order in which fixed-sequence testing tries policies: from the safest to the riskiest.

The order is set on the training cases alone, as in Pareto testing (Laufer-Goldshtein et al. 2023).
"""

from bisect import bisect_left
from collections.abc import Iterator
from functools import cache
from typing import Generic

import attrs
import numpy as np

from costfa._base.arrays import Floats, Mask
from costfa._certify.constraints import constraints_of, is_uninformative
from costfa._certify.solver import PolicySolver
from costfa._goals.bayes_decision import relative_costs
from costfa._goals.goals import Goal
from costfa._goals.loss import REFERRED, Loss
from costfa._stats.frontier import OperatingPoint, P, one_standard_error_rule

_MARGINS = np.arange(5, -0.01, -0.25)
"""The standard errors by which successive candidates clear the constraints. Finer steps find a
cheaper policy, and give more chances to fail early."""
_CLASS_WEIGHTS = (2, 4, 8, 20, 50, 150, 500)
"""Multiples of the cost of missing a constrained class. Each takes one more sweep."""
_FINE_WEIGHTS = np.geomspace(2**-8, 2**12, 161).tolist()
"""Among these, one is found for every other margin. Finer steps leave less recall to spare."""
_ALARM_WEIGHTS = (1.5, 2.5, 5, 12, 40)
"""The same, for the cost of wrongly giving a label whose precision is constrained."""
_MOST_WEIGHTED_ALONE = 3
"""Up to this many constrained classes are also weighted one at a time, at the cost of time."""
_ACCURACY_FOR_SAFETY = 0.02
"""The accuracy that the first candidate may give up for a more certain recall."""
_FEWEST_OF_A_CLASS = 15
"""Fewer cases of a class can neither place a threshold nor show that stopping early is safe."""
_SAME_MARGIN = 0.5
"""Margins within this many standard errors count as equal, so that the cheaper policy is taken."""


class Candidates(Generic[P]):
    """The frontier under each weighting of the constrained classes.

    Attributes
    ----------
    points : list of OperatingPoint
    fallback : OperatingPoint
        The policy to keep if none can be certified.
    """

    def __init__(self, family: PolicySolver[P], goal: Goal) -> None:
        self.family, self._goal, self._constraints = family, goal, constraints_of(goal)
        self._loss, self._largest = Loss.of(goal, family.n_classes)
        truth, weights = family.truth, family.weights
        self._not_to_miss = self._classes("misses")
        self._by_class = any(each.label is not None for each in self._constraints)
        # Once the recalls hold, only the mistakes on the other classes are to be few.
        self._is_counted = np.ones(len(truth), bool)
        is_by_recall = 0 < len(self._not_to_miss) < family.n_classes and goal.min_accuracy is None
        if is_by_recall and goal.error_cost is None:
            self._is_counted = ~np.isin(truth, self._not_to_miss)
        grid = family.error_costs(family.n_points // (2 if self._by_class else 1))
        weightings = list(self._weightings())
        if any((truth == label).sum() < _FEWEST_OF_A_CLASS for label in self._not_to_miss):
            grid = grid[-1:]
        else:
            weightings += self._fine_weightings(grid[-1:])
        losses = map(Loss, weightings)
        points = [point for loss in losses for point in family.sweep(loss, grid, goal.refer_cost)]
        if self._not_to_miss:
            varied = [point for point in points if np.ptp(point.labels)]
            sound = [p for p in varied if not is_uninformative(goal, truth, p.labels, weights)]
            points = sound or varied or points
        self.points = points
        measured = np.array([self._measured(point) for point in points])
        self._estimates, self._counted = measured[:, :, 0], measured[:, :, 1]
        self.fallback = self._fallback()

    def in_order(self, test_sizes: Floats) -> list[OperatingPoint[P]]:
        """Return the policies to test in turn.

        ``test_sizes`` are the cases that would test each constraint if every label were
        right. They may differ by point.
        """
        margins = self._margins(test_sizes)
        least = np.unique(np.minimum(_MARGINS, margins.max()))[::-1]
        ordered = [self._preferred(margins >= each) for each in least]
        return list(dict.fromkeys([self._safer(margins >= least[0], ordered[0]), *ordered]))

    def _classes(self, error: str) -> list[int]:
        """Return the classes with a constraint that one kind of error lowers."""
        labels = [each.label for each in self._constraints if each.measure.lowered_by == error]
        return [label for label in dict.fromkeys(labels) if label is not None]

    def _measured(self, point: OperatingPoint[P]) -> list[tuple[float, float]]:
        """Return each constraint's estimate, and its cases over those if every label were right."""
        truth, given, weights = self.family.truth, point.labels, self.family.weights
        return [
            (
                each.estimate(truth, given, weights),
                float(weights @ each.among(truth, given) / (weights @ each.among(truth) or 1)),
            )
            for each in self._constraints
        ]

    def _fallback(self) -> OperatingPoint[P]:
        truth = self.family.truth
        margins = self._margins(np.array([each.among(truth).sum() for each in self._constraints]))
        widest = margins.max()
        if widest < 0:
            return self._preferred(margins >= widest - _SAME_MARGIN, accurate=True)
        # Spare accuracy costs only money, but spare recall lowers that of the other classes.
        spare = min(1, widest / 2)
        if not self._by_class:
            enough = np.inf if self._goal.error_cost is None else _MARGINS[0]
            spare = max(spare, min(enough, widest - _SAME_MARGIN))
        return self._preferred(margins >= spare)

    def _safer(self, allowed: Mask, first: OperatingPoint[P]) -> OperatingPoint[P]:
        """Return a policy that gives the constrained labels more freely than ``first`` does.

        ``first`` was chosen for just meeting its estimate, and a failure there certifies nothing.
        """
        truth, weights = self.family.truth, self.family.weights
        named = self._not_to_miss
        only_misses = all(each.measure.lowered_by == "misses" for each in self._constraints)
        if not only_misses or len(named) == self.family.n_classes:
            return first
        most = weights @ (first.labels != truth) + _ACCURACY_FOR_SAFETY
        points = (self.points[at] for at in np.flatnonzero(allowed))
        near = [p for p in points if weights @ (p.labels != truth) <= most]
        return max([first, *near], key=lambda p: weights @ np.isin(p.labels, named))

    def _margins(self, sizes: Floats) -> Floats:
        """Return the standard errors by which each point clears its tightest constraint."""
        least = np.array([constraint.least for constraint in self._constraints])
        margins = _standard_errors(self._estimates, least, self._counted * sizes)
        return np.asarray(margins.min(axis=1))

    def _preferred(self, allowed: Mask, *, accurate: bool = False) -> OperatingPoint[P]:
        """Return the best of some points by the user's costs, whichever each was solved with."""
        points, goal = [self.points[at] for at in np.flatnonzero(allowed)], self._goal
        scored = list(map(self._rescored, points))
        over_all_classes = any(each.label is None for each in self._constraints)
        if accurate:
            best = one_standard_error_rule(scored, self.family.weights)
        elif goal.error_cost is not None:
            best = min(scored, key=lambda point: point.price + self._largest * point.loss)
        elif over_all_classes or goal.refer_cost is not None:
            best = min(scored, key=lambda point: (point.price, point.loss))
        else:
            best = one_standard_error_rule(scored, self.family.weights)
        return points[scored.index(best)]

    def _rescored(self, point: OperatingPoint[P]) -> OperatingPoint[P]:
        """Score a point's errors by the user's costs, and add its referrals to its price."""
        truth, weights, referred = self.family.truth, self.family.weights, point.labels == REFERRED
        losses = np.where(self._is_counted & ~referred, self._loss.costs[truth, point.labels], 0)
        price = point.price + (self._goal.refer_cost or 0) * float(weights @ referred)
        return attrs.evolve(point, price=price, loss=float(losses @ weights), losses=losses)

    def _weightings(self) -> Iterator[Floats]:
        k, costs = self.family.n_classes, self._loss.costs
        zero_one, named = 1 - np.eye(k), self._not_to_miss
        yield costs
        if not np.array_equal(costs, zero_one):
            yield zero_one
        by_class = [weight**each for each in _favoured(named, k) for weight in _CLASS_WEIGHTS]
        if len(named) > 1:
            shares = np.bincount(self.family.truth, self.family.weights, k)
            rarity = np.where(np.isin(np.arange(k), named), 1 / np.maximum(shares, 1e-6), 1)
            by_class += [np.sqrt(rarity), rarity]
        for each in by_class:
            yield relative_costs(zero_one * each[:, None], k)[0]
        for each in _favoured(self._classes("false alarms"), k):
            for weight in _ALARM_WEIGHTS:
                yield relative_costs(zero_one * weight**each, k)[0]

    def _fine_weightings(self, error_cost: Floats) -> list[Floats]:
        """Return weightings that just clear the recalls by each margin, when all that helps is had.

        The steps of ``_CLASS_WEIGHTS`` can pass a recall by far, with many needless false alarms.
        """
        family, k = self.family, self.family.n_classes
        if not 0 < len(self._not_to_miss) < k:
            return []
        recalls = [each for each in self._constraints if each.measure.lowered_by == "misses"]
        least = np.array([each.least for each in recalls])
        # As a rule, the cases that are held out are half as many as these.
        sizes = np.array([each.among(family.truth).sum() / 2 for each in recalls])
        is_named = np.isin(np.arange(k), self._not_to_miss)

        def costs(weight: float) -> Floats:
            return relative_costs((1 - np.eye(k)) * np.where(is_named, weight, 1)[:, None], k)[0]

        @cache
        def margin(weight: float) -> float:
            point = family.sweep(Loss(costs(weight)), error_cost, self._goal.refer_cost)[0]
            found = [each.estimate(family.truth, point.labels, family.weights) for each in recalls]
            return float(_standard_errors(np.array(found), least, sizes).min())

        last = len(_FINE_WEIGHTS) - 1
        places = {bisect_left(_FINE_WEIGHTS, each, hi=last, key=margin) for each in _MARGINS[::2]}
        return [costs(_FINE_WEIGHTS[at]) for at in sorted(places)]


def _standard_errors(estimates: Floats, least: Floats, cases: Floats) -> Floats:
    """Return the standard errors by which some shares are over their least values."""
    error = np.sqrt(np.maximum(least * (1 - least), 1e-6) / np.maximum(cases, 1))
    return np.asarray((estimates - least + 1e-12) / error)


def _favoured(named: list[int], n_classes: int) -> list[Floats]:
    """Mark the constrained classes together, and each alone."""
    masks = []
    if 0 < len(named) < n_classes:
        masks.append(np.isin(np.arange(n_classes), named).astype(float))
    if 1 < len(named) <= _MOST_WEIGHTED_ALONE:
        masks += [np.eye(n_classes)[label] for label in named]
    return masks

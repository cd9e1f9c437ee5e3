"""What a policy did to cases that its models were not fitted on: the one record of outcomes."""

import math
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from costfa._base.arrays import Floats, Indices, Mask
from costfa._goals.error_costs import ErrorCosts
from costfa._goals.goals import Goal
from costfa._goals.loss import REFERRED
from costfa._stats.estimates import LEVEL, Estimate, Proportion, effective_cases, group_totals

UNKNOWN = -2
"""The true class of a case that has no label."""


@attrs.frozen(kw_only=True, eq=False)
class Outcomes:
    """A line for each held-out case.

    Attributes
    ----------
    rows : ndarray or None
        Positions among the training cases, if they are known.
    truth, weights : ndarray
        The classes, and weights on any scale.
    groups : ndarray or None
    proba : ndarray of shape (cases, classes)
    actions : ndarray
        Labels, or ``REFERRED``.
    price, rounds : ndarray
    bought : ndarray of shape (cases, features)
    error_costs : ndarray or None
        What each action cost. The default is by the goal's ``error_cost`` and ``refer_cost``.
    information : float
        The share of these cases that the intervals count, where some values were imputed.
    wait : ndarray or None
        The sum of each case's waits, if the price list has any and the policy can tell.
    """

    rows: Indices | None
    truth: Indices
    weights: Floats
    groups: Indices | None
    proba: Floats
    actions: Indices
    price: Floats
    rounds: Floats
    bought: Mask
    error_costs: Floats | None = None
    information: float = 1.0
    wait: Floats | None = None

    def __len__(self) -> int:
        return len(self.truth)

    @property
    def n_classes(self) -> int:
        """The number of classes, present or not."""
        return int(self.proba.shape[1])

    @property
    def n_independent(self) -> int:
        """The number of groups, or of cases if there are none."""
        return len(self if self.groups is None else np.unique(self.groups))

    @property
    def is_labelled(self) -> bool:
        """Whether the true classes are known."""
        return bool((self.truth != UNKNOWN).all())

    @property
    def referred(self) -> Mask:
        """Marks the cases that were handed to a person."""
        return np.asarray(self.actions == REFERRED)

    @property
    def right(self) -> Mask:
        """Marks the cases that got their true label. A referred case got no label."""
        return np.asarray(self.actions == self.truth)

    def take(self, at: Indices | Mask) -> "Outcomes":
        """Return some of the cases."""
        fields = attrs.asdict(self, recurse=False).items()
        arrays: Any = {key: value[at] for key, value in fields if isinstance(value, np.ndarray)}
        return attrs.evolve(self, **arrays)

    @classmethod
    def joined(cls, parts: Sequence["Outcomes"]) -> "Outcomes":
        """Return the cases of several, one after another."""
        fields = attrs.asdict(parts[0], recurse=False).items()
        keys = [key for key, value in fields if isinstance(value, np.ndarray)]
        arrays: Any = {key: np.concatenate([getattr(part, key) for part in parts]) for key in keys}
        return attrs.evolve(parts[0], **arrays)

    def costs(self, goal: Goal) -> Floats | None:
        """Return what each action cost, if the goal prices errors."""
        if self.error_costs is not None or goal.error_cost is None:
            return self.error_costs
        costs, no_columns = ErrorCosts(goal.error_cost), np.empty((len(self), 0))
        return costs.paid(self.truth, self.actions, self.referred, no_columns, goal.refer_cost)

    def confusion(self) -> Floats:
        """Return the weight of the cases that are not referred, by true class and by label."""
        k, decided = self.n_classes, ~self.referred
        cells = self.truth[decided] * k + self.actions[decided]
        return np.asarray(np.bincount(cells, self.weights[decided], k * k), float).reshape(k, k)

    def share(self, marked: Mask, among: Mask | bool = True) -> Proportion:
        """Return the share of some cases that are marked."""
        found = Proportion.of(marked, self.weights * among, self.groups)
        return Proportion(found.value, found.n_cases * self.information)

    def mean(self, amounts: Floats) -> Estimate:
        """Return the mean of an amount that each case has, which is never negative."""
        mean = float(np.average(amounts, weights=self.weights))
        influence = (amounts - mean) * self.weights / self.weights.sum()
        return self.interval(mean, influence).within(0, math.inf)

    def interval(self, value: float, influence: Floats) -> Estimate:
        """Give a statistic a t interval, from each case's influence on it."""
        from scipy.special import stdtrit

        n, margin = self.n_independent, math.nan
        if n > 1:
            totals = group_totals(influence, self.groups)
            variance = totals @ totals * n / (n - 1) / self.information
            margin = float(stdtrit(n - 1, (1 + LEVEL) / 2)) * math.sqrt(variance)
        n_cases = effective_cases(self.weights, self.groups) * self.information
        return Estimate(value, value - margin, value + margin, n_cases=n_cases)

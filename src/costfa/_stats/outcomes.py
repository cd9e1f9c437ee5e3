"""What a policy does to training cases that its models were not fitted on, and its estimates."""

import math
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from costfa._base.arrays import Floats, Indices, Mask
from costfa._goals.goals import Goal
from costfa._goals.loss import REFERRED, brier
from costfa._stats.estimates import Proportion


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
        referred = self.actions == REFERRED
        labels = np.where(referred, self.truth, self.actions)
        return np.asarray(goal.error_cost[self.truth, labels] + (goal.refer_cost or 0) * referred)

    def share(self, marked: Mask, among: Mask | bool = True) -> Proportion:
        """Return the share of some cases that are marked."""
        found = Proportion.of(marked, self.weights * among, self.groups)
        return attrs.evolve(found, n_cases=found.n_cases * self.information)

    def estimates(
        self, goal: Goal, classes: Sequence[str], n_options: int, n_chosen: int
    ) -> dict[str, Any]:
        """Return a summary's estimates. The counts are as for :meth:`Proportion.lower_bound`."""
        weights, referred = self.weights / self.weights.sum(), self.actions == REFERRED
        right, costs = self.actions == self.truth, self.costs(goal)
        accuracy = self.share(right, ~referred)
        # With two classes it is that of one class's probability, as in scikit-learn.
        scores = brier(self.proba, self.truth) / (2 if len(classes) == 2 else 1)

        def by_class(labels: Indices) -> dict[str, Any]:
            present = np.unique(labels[~referred])
            return {
                classes[c]: self.share(right, (labels == c) & ~referred).to_dict() for c in present
            }

        found = {
            "cases": len(weights),
            "mean_price": float(weights @ self.price),
            "mean_rounds": float(weights @ self.rounds),
            "accuracy": None if math.isnan(accuracy.value) else accuracy.to_dict(),
            "plan_on": accuracy.lower_bound(n_options, n_chosen),
            "recall": by_class(self.truth),
            "precision": by_class(self.actions),
            "brier": float(weights @ scores),
            "total_cost": None if costs is None else float(weights @ (self.price + costs)),
        }
        if goal.refer_cost is not None:
            found["referred"] = float(weights @ referred)
            found["accuracy_with_referred"] = self.share(right | referred).to_dict()
        return found

"""What a decision is scored by: error costs, perhaps with referral, or the Brier score."""

import math

import attrs
import numpy as np

from costfa._base.arrays import Floats, Indices
from costfa._base.state import Saved, State
from costfa._goals.bayes_decision import bayes_decision, relative_costs
from costfa._goals.goals import Goal

REFERRED = -1
"""The action of handing a case to a person. Any other action is a label."""
_SLIGHT = 1e-6
"""What any other mistake costs beside a missed case, under ``max_alert_rate`` with no error cost.
It only chooses among the other labels."""


@attrs.frozen(eq=False)
class Loss:
    """A loss function, in units of the costliest error.

    Referral is Chow's (1970) reject option: it is the Bayes decision wherever the best label's
    expected loss is over its cost.

    Attributes
    ----------
    costs : ndarray of shape (classes, classes)
        The cost of giving a case of the row's class the column's label, at most 1.
    referral : float
        The cost of a referral. It is infinite if there is none.
    brier : bool
        Whether the probabilities are scored, by the Brier score. ``costs`` then only gives labels.
    """

    costs: Floats
    referral: float = math.inf
    brier: bool = False

    @classmethod
    def of(cls, goal: Goal, n_classes: int) -> tuple["Loss", float]:
        """Return a goal's loss, and its unit in money, which is 0 without an error cost."""
        costs, largest = relative_costs(goal.error_cost, n_classes)
        if goal.max_alert_rate is not None and goal.error_cost is None:
            is_sought = np.isin(np.arange(n_classes), list(goal.max_alert_rate))
            costs = costs * np.where(is_sought, 1, _SLIGHT)[:, None]
        loss = cls(costs, brier=goal.objective == "probability")
        return loss.referring(goal.refer_cost, largest), largest

    def referring(self, refer_cost: float | None, unit: float) -> "Loss":
        """Return the loss with a referral's price, given the costliest error's."""
        referral = math.inf if refer_cost is None or not unit else refer_cost / unit
        return attrs.evolve(self, referral=referral)

    def label(self, proba: Floats) -> tuple[Indices, Floats]:
        """Return each case's best label, and its expected loss if it is not referred."""
        label, expected = bayes_decision(proba, self.costs)
        if self.brier:  # The expected Brier score is the Gini impurity.
            expected = np.maximum(1 - (proba * proba).cumsum(axis=1)[:, -1], 0)
        return label, expected

    def act(self, proba: Floats) -> tuple[Indices, Floats]:
        """Return each case's best action, and its expected loss."""
        label, expected = self.label(proba)
        refers = expected > self.referral
        return np.where(refers, REFERRED, label), np.minimum(expected, self.referral)

    def of_actions(self, actions: Indices, truth: Indices) -> Floats:
        """Return what some actions cost, given the true classes."""
        return np.where(actions == REFERRED, self.referral, self.costs[truth, actions])

    def observed(self, proba: Floats, actions: Indices, truth: Indices) -> Floats:
        """Return each case's loss, given its true class."""
        return brier(proba, truth) if self.brier else self.of_actions(actions, truth)

    def export(self) -> State:
        """Return the state that :meth:`restore` reads."""
        return {"costs": self.costs, "referral": np.array(self.referral), "brier": self.brier}

    @classmethod
    def restore(cls, saved: Saved) -> "Loss":
        """Rebuild the loss from a model file."""
        costs = saved.floats("costs", [saved.n_classes] * 2)
        loss = cls(costs, float(saved.floats("referral", [])), saved.get("brier", bool))
        sound = (np.abs(loss.costs) <= 1).all() and loss.referral >= 0
        saved.require(bool(sound), "'costs' is out of range")
        return loss


def brier(proba: Floats, truth: Indices) -> Floats:
    """Return each case's Brier score (Brier 1950), summed over the classes."""
    own = proba[np.arange(len(proba)), truth]
    return np.asarray(np.einsum("ij,ij->i", proba, proba) - 2 * own + 1)

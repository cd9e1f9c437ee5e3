"""When to stop: once the next order's value of information, for its price, is under a threshold.

Let d be the lead in expected loss of the best label over the second. An order that removes a share
r of the impurity moves d with a variance of about ``s**2 = r * Var(d)``, so it lowers the expected
loss between those two by at most ``(sqrt(s**2 + d**2) - d) / 2`` (Scarf 1958). That is taken as its
value of information.
"""

import attrs
import numpy as np

from costfa.plugin import Floats, Indices, Loss, Mask, Saved, State
from costfa_plugins._checks import finite
from costfa_plugins._numerics import product


@attrs.frozen(eq=False)
class Stakes:
    """What each case stands to lose.

    Attributes
    ----------
    label, action : ndarray
        The best label; and that or ``REFERRED``.
    loss : ndarray
        The action's expected loss.
    lead, variance : ndarray or None
        The mean and variance of its lead over the next best. The Brier score has none.
    """

    label: Indices
    action: Indices
    loss: Floats
    lead: Floats | None = None
    variance: Floats | None = None

    @classmethod
    def of(cls, proba: Floats, loss: Loss) -> "Stakes":
        """Work out the stakes, each case alone."""
        label, least = loss.label(proba)
        action, costs = label, loss.costs
        if loss.brier:
            return cls(label, action, least)
        if np.isfinite(loss.referral):  # REFERRED is -1, and so takes the last column.
            action, least = loss.act(proba)
            costs = np.column_stack([costs, np.full(len(costs), loss.referral)])
        expected = product(proba, costs)
        expected[np.arange(len(label)), action] = np.inf
        gaps = costs.T[expected.argmin(axis=1)] - costs.T[action]
        lead, square = ((proba * each).cumsum(axis=1)[:, -1] for each in (gaps, gaps**2))
        return cls(label, action, least, np.maximum(lead, 0), np.maximum(square - lead**2, 0))

    def index(self, value: Floats, price: Floats, loss_exponent: float) -> Floats:
        """Return the loss that each order is expected to save, over its price.

        A ``loss_exponent`` blends in the whole expected loss, which later orders may save.
        """
        saved = value * self.loss
        if self.lead is not None and self.variance is not None:
            spread = value * self.variance
            saved = spread / (2 * (np.sqrt(spread + self.lead**2) + self.lead) + 1e-300)
        saved = np.minimum(saved, self.loss) ** (1 - loss_exponent) * self.loss**loss_exponent
        return np.asarray(saved / price)


@attrs.frozen(kw_only=True, eq=False)
class Rule:
    """All that a goal settles.

    Attributes
    ----------
    loss : Loss
    error_cost : float
        What the costliest error was taken to cost.
    strategy : int
        A position among the policy's strategies.
    loss_exponent, threshold : float
        A case goes on while its index is over the threshold.
    confidence : float or None
        If set, a case stops when it has this confidence, and no sooner.
    """

    loss: Loss
    error_cost: float
    strategy: int
    loss_exponent: float = 0.0
    threshold: float = 0.0
    confidence: float | None = None

    def goes_on(self, proba: Floats, stakes: Stakes, value: Floats, price: Floats) -> Mask:
        """Mark the cases that place an order of some value and price."""
        if self.confidence is not None:
            return np.asarray((proba.max(axis=1) < self.confidence) & (value > 0))
        return stakes.index(value, price, self.loss_exponent) > self.threshold

    def weighing(self, stakes: Stakes, value: Floats) -> tuple[float | None, str]:
        """Return the price up to which one case's order is worth placing, and the rule in words."""
        if self.confidence is not None:
            return None, f"A case stops at a confidence of {self.confidence:g}."
        saved = float(stakes.index(value, np.ones(1), self.loss_exponent)[0])
        words = (
            "A case goes on while its best next order is expected to save more than it costs."
            " That saving is scaled to fit held-out cases."
        )
        return saved / self.threshold if self.threshold else None, words

    def export(self) -> State:
        """Return the state that :meth:`restore` reads."""
        plain = {"loss": self.loss.export(), "threshold": np.array(self.threshold)}
        return attrs.asdict(self, recurse=False) | plain

    @classmethod
    def restore(cls, saved: Saved, n_strategies: int) -> "Rule":
        """Rebuild the rule from a model file."""
        rule = cls(
            loss=Loss.restore(saved.nested("loss")),
            error_cost=saved.get("error_cost", float),
            strategy=int(saved.indices("strategy", [], n_strategies)),
            loss_exponent=float(finite(saved, "loss_exponent", [], most=1)),
            threshold=float(saved.floats("threshold", [])),
            confidence=saved.optional("confidence", float),
        )
        least = np.min([rule.threshold, rule.loss_exponent, rule.loss.costs.min()])
        saved.require(bool(least >= 0), "the stopping rule is out of range")
        return rule

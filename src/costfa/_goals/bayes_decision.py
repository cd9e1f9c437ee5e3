"""The Bayes decision: from probabilities and costs to the action of least expected loss."""

import numpy as np

from costfa._base.arrays import Floats, Indices


def bayes_decision(proba: Floats, costs: Floats) -> tuple[Indices, Floats]:
    """Return each case's label of least expected loss, and that loss.

    The expected loss of the label a is ``sum(proba[y] * costs[y, a] for y in classes)`` (Elkan
    2001, "The foundations of cost-sensitive learning"). Each case is worked out alone, so that
    rounding gives it the same label in a batch of any size.

    Parameters
    ----------
    proba : ndarray of shape (cases, classes)
    costs : ndarray of shape (classes, classes)
        The cost of giving a case of the row's class the column's label.
    """
    if costs.shape == (2, 2):  # NumPy is slow along short rows
        (a, b), (c, d) = costs.tolist()
        first, second = proba[:, 0] * a + proba[:, 1] * c, proba[:, 0] * b + proba[:, 1] * d
        return (second < first).astype(np.intp), np.minimum(first, second)
    expected = (np.ascontiguousarray(proba)[:, None, :] @ np.ascontiguousarray(costs))[:, 0]
    label = expected.argmin(axis=1)
    return label, expected[np.arange(len(label)), label]


def relative_costs(error_cost: Floats | None, n_classes: int) -> tuple[Floats, float]:
    """Return the regrets of a cost matrix as shares of the largest, and the largest.

    A regret is a cost less the least in its row: the rest is paid whatever the label. Without any
    regret, the shares are those of the 0-1 loss, and the largest is 0.
    """
    if error_cost is not None:
        regret = error_cost - error_cost.min(axis=1, keepdims=True)
        if largest := float(regret.max()):
            return regret / largest, largest
    return 1 - np.eye(n_classes), 0.0

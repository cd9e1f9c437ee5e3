"""A scikit-learn scorer that weighs price against error."""

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from costfa._base.validation import amount
from costfa._data.cells import as_text
from costfa._data.labels import as_array
from costfa._data.schema import Schema
from costfa._data.table import as_table
from costfa._goals.amounts import read_amounts
from costfa._goals.error_costs import ErrorCosts, cost_columns
from costfa.errors import SettingError


@attrs.frozen(eq=False)
class TotalCostScorer:
    """Minus the mean of price plus error cost."""

    error_cost: float | str | Mapping[Any, Any]

    def __call__(self, estimator: Any, X: Any, y: Any) -> float:
        while not hasattr(estimator, "decide"):
            if hasattr(estimator, "best_estimator_"):
                estimator = estimator.best_estimator_
            elif hasattr(estimator, "steps"):
                X = estimator[:-1].transform(X) if len(estimator) > 1 else X
                estimator = estimator[-1]
            else:
                raise SettingError(
                    f"total_cost_scorer needs a CostAwareClassifier, since a "
                    f"{type(estimator).__name__} has no bill. Pass it as that classifier's learner."
                )
        decisions = estimator.decide(X)
        truth = as_array(y).ravel()
        classes = np.union1d(estimator.classes_, truth)
        costs = ErrorCosts.parse(self.error_cost, [as_text(label) for label in classes])
        amounts = read_amounts(as_table(X), list(costs.columns), Schema.parse(estimator.schema))
        truth, labels = (np.searchsorted(classes, each) for each in (truth, decisions.label))
        errors = costs.paid(truth, labels, decisions.referred, amounts, estimator.refer_cost)
        return -float(decisions.cost.mean() + errors.mean())


def total_cost_scorer(error_cost: float | str | Mapping[Any, Any]) -> TotalCostScorer:
    """Return a ``scoring`` for ``cross_val_score`` and ``GridSearchCV``.

    The score is minus the mean, per new case, of its price plus the cost of its error, or of the
    model's ``refer_cost`` if it is referred.

    Parameters
    ----------
    error_cost : float or dict
        One number, ``{true: cost}`` or ``{true: {predicted: cost}}``.
        A cost may be a column's name.

    Returns
    -------
    callable
        Of ``(estimator, X, y)``.
    """
    if (
        not isinstance(error_cost, Mapping)
        and np.ndim(error_cost) == 0
        and not cost_columns(error_cost)
    ):
        amount(error_cost, "error_cost", finite=True)
    return TotalCostScorer(error_cost)

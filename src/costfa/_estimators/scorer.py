"""A scikit-learn scorer that weighs price against error."""

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np
from sklearn.utils.metadata_routing import MetadataRequest

from costfa._base.validation import amount
from costfa._data.cells import as_text
from costfa._data.labels import as_array
from costfa._data.schema import Schema
from costfa._data.table import as_table
from costfa._estimators.labelled import LabelledCases
from costfa._goals.error_costs import ErrorCosts, cost_columns
from costfa._records.log import refuse_log
from costfa._records.sampling import case_weights
from costfa._stats.metrics import METRICS
from costfa.errors import SettingError


@attrs.frozen(eq=False)
class TotalCostScorer:
    """Minus the mean of price plus error cost."""

    error_cost: float | str | Mapping[Any, Any]

    def __call__(self, estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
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
        table = as_table(X)
        refuse_log(table, "The scorer")
        labels = table.without_total(as_array(y).ravel())
        classes = np.union1d(estimator.classes_, labels)
        cases = LabelledCases(
            table=table,
            schema=Schema.parse(estimator.schema),
            classes=classes,
            truth=np.searchsorted(classes, labels),
            weights=case_weights(sample_weight, table),
            costs=ErrorCosts.parse(self.error_cost, [as_text(label) for label in classes]),
            refer_cost=estimator.refer_cost,
        )
        outcomes = cases.outcomes(estimator.decide(X), estimator.classes_)
        return -METRICS["total_cost"].estimate(outcomes).mean

    def get_metadata_routing(self) -> Any:
        """Ask scikit-learn's metadata routing for the weights."""
        request = MetadataRequest(owner=type(self).__name__)
        request.score.add_request(param="sample_weight", alias=True)
        return request

    def _accept_sample_weight(self) -> bool:
        """Without routing, a search with several scorers asks each of them this."""
        return True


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
        Of ``(estimator, X, y, sample_weight=None)``. With weights, the mean is weighted.
    """
    if (
        not isinstance(error_cost, Mapping)
        and np.ndim(error_cost) == 0
        and not cost_columns(error_cost)
    ):
        amount(error_cost, "error_cost", finite=True)
    return TotalCostScorer(error_cost)

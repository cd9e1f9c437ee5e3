"""What ``GET /model`` says."""

import json
import math
from typing import Any

from costfa._estimators.classifier import CostAwareClassifier
from costfa._runtime.fitted_model import FittedModel
from costfa._runtime.ranges import rounded_outwards

_TAIL = 0.03
"""The most of the training values that the usual range leaves out, at each end."""


def about(classifier: CostAwareClassifier, fingerprint: str) -> bytes:
    """Return the model's features and its summary, as JSON."""
    trained, summary = classifier._fitted(), classifier.summary()
    features = [
        {
            "name": column.name,
            "categories": column.categories,
            "price": summary["prices"][name],
            "usual": _usual_range(trained, j),
        }
        for j, (name, column) in enumerate(zip(trained.names, trained.columns, strict=True))
    ]
    own = {
        "fingerprint": fingerprint,
        "features": features,
        "prior": trained.prior.tolist(),
        "error_cost_columns": trained.cost_columns,
    }
    return json.dumps(_finite(own | summary)).encode()


def _usual_range(trained: FittedModel, feature: int) -> tuple[float, float] | None:
    """Return where nearly all of a numeric feature's training values lie.

    It leaves out the tails, so that an entry error in training does not widen it.
    """
    whole = trained.ranges.get(feature)
    if whole is None:
        return None
    low = min(whole.least, 0) if whole.has_zero else whole.least
    high = whole.most
    histogram = trained.histograms[feature] if trained.histograms else None
    if histogram is not None and histogram.usual[:-1].any():
        shares = histogram.usual[:-1] / histogram.usual[:-1].sum()
        below = shares.cumsum()[:-1]
        inner_low = max(histogram.edges[below <= _TAIL], default=low)
        inner_high = min(histogram.edges[below >= 1 - _TAIL], default=high)
        if inner_low < inner_high:
            low, high = inner_low, inner_high
    return rounded_outwards(low, high)


def _finite(data: Any) -> Any:
    """Replace what JSON cannot hold, such as an infinite budget, by None."""
    if isinstance(data, dict):
        return {key: _finite(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return list(map(_finite, data))
    return None if isinstance(data, float) and not math.isfinite(data) else data

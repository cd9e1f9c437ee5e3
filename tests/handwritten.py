"""Outcomes that are written out by hand."""

import numpy as np

from costfa.plugin import Outcomes


def outcomes_of(truth, labels, n_classes=2, weights=None, price=0, error_costs=None):
    """Return the outcomes of some labels, each given with certainty."""
    n = len(truth)
    return Outcomes(
        rows=None,
        truth=np.array(truth),
        weights=np.ones(n) if weights is None else np.array(weights, float),
        groups=None,
        proba=np.eye(n_classes)[labels],
        actions=np.array(labels),
        price=np.full(n, float(price)),
        rounds=np.ones(n),
        bought=np.zeros((n, 1), bool),
        error_costs=error_costs,
    )

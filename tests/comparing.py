"""A small problem to compare methods on."""

import numpy as np
import pandas as pd

import costfa

PRICES = {"age": 0, "cheap": 1, "colour": 2, "dear": 10}
QUICK = {"folds": 3, "yardstick_learner": "naive-bayes"}


def cases(n=120, seed=0):
    """Return cases in which each feature tells more than the one before."""
    rng = np.random.default_rng(seed)
    sick = np.arange(n) % 2
    X = pd.DataFrame(
        {
            "age": sick + rng.normal(0, 2, n),
            "cheap": sick + rng.normal(0, 0.5, n),
            "colour": np.where(rng.random(n) < 0.3 + 0.4 * sick, "red", "blue"),
            "dear": sick + rng.normal(0, 0.2, n),
        }
    )
    return X, np.array(["well", "sick"])[sick]


def compared(**options):
    """Compare on :func:`cases`, by default ``cfa`` at two thresholds."""
    defaults = {"prices": PRICES, "methods": ["cfa"], "confidence": [0.7, 0.95], **QUICK}
    return costfa.compare(*cases(), **defaults | options)

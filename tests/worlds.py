"""Made-up cases whose features tell as much as a test wants, for ``auto`` and ``frugal``."""

import warnings

import numpy as np
import pandas as pd

import costfa
from costfa.errors import CostfaWarning

GAPS = {"age": 0.6, "blood": 1.5, "scan": 3.0}
PRICES = {"age": 0, "blood": 1, "scan": 10}


def world(n, seed=0, gaps=GAPS, sick=0.5):
    """Return independent cases. A feature is a unit normal, higher by its gap for the sick."""
    rng = np.random.default_rng(seed)
    is_sick = rng.random(n) < sick
    X = pd.DataFrame({name: gap * is_sick + rng.normal(size=n) for name, gap in gaps.items()})
    return X, np.where(is_sick, "sick", "well")


def auto(prices=PRICES, **settings):
    return costfa.CostAwareClassifier(prices, **{"method": "auto", **settings})


def frugal(prices=PRICES, future_cases=None, **settings):
    return auto(prices, method={"name": "frugal", "future_cases": future_cases}, **settings)


def heard(work, *arguments, **options):
    """Return what some work returns, and its warnings as one text."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", CostfaWarning)
        result = work(*arguments, **options)
    return result, "\n".join(str(each.message) for each in caught)


def shares_bought(model, X):
    """Return the share of some new cases that buy each feature."""
    return dict(zip(model.feature_names_in_, model.decide(X).bought.mean(axis=0), strict=True))


def recall(given, y, label="sick"):
    return (given[y == label] == label).mean()


def estimates(model):
    """Return the mean price, the accuracy and its standard error that a model states."""
    stated = model.summary()["estimates"]
    accuracy = stated["accuracy"]
    return stated["mean_price"], accuracy["value"], (accuracy["high"] - accuracy["low"]) / 3.92

"""An approved model, its unlabelled cases, and a classifier that keeps its answers."""

from functools import cache

import numpy as np
import pandas as pd

import costfa

BLOOD = {"cost": 2, "panel": "blood"}
PRICES = {
    "age": 0,
    "ward": BLOOD,
    "tsh": BLOOD,
    "scan": {"cost": 10, "requires": "tsh"},
    "gene": 30,
}
FULL_PRICE = 42


def cases(n, seed):
    rng = np.random.default_rng(seed)
    numbers = {name: rng.normal(size=n).round(3) for name in ("tsh", "scan", "gene")}
    ward = rng.choice(["east", "west"], n)
    return pd.DataFrame({"age": rng.integers(20, 90, n), "ward": ward, **numbers})


def approved(X):
    score = 2 * X["tsh"].fillna(3) + X["scan"] + 0.4 * X["gene"] + (X["ward"] == "east")
    return np.where(score + X["age"] / 50 > 2.5, "sick", "well")


def keeping(prices=PRICES, **settings):
    usual = {"reference": approved, "learner": "logistic", "orderer": "cheapest-first"}
    return costfa.CostAwareClassifier(prices, **usual | settings)


@cache
def kept():
    return keeping(min_agreement=0.97).fit(cases(1500, 0))


def stepped(model, case, **options):
    """Return the decision for a caller who buys what each step asks for, and those values."""
    bought = {}
    while isinstance(result := model.step(bought, **options), costfa.Need):
        bought |= {name: case[name] for name in result.features}
    return result, bought


NEW = cases(400, 1)
ANSWERS = approved(NEW)

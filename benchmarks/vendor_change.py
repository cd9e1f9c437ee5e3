"""A data set sold by vendors, of which the main one goes bad as an unused one becomes good."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from datasets import load

import costfa

N_VENDORS = 4
"""Share the features of a set that has no prices, at 1 each."""
MOST_OLD, MOST_LOGGED, MOST_NEW = 2000, 10_000, 5000

Vendors = dict[str, tuple[list[str], float]]
"""Each vendor's features and price."""


class Change(NamedTuple):
    """The model in service, and the cases after the change: those to log, and later ones."""

    old: costfa.CostAwareClassifier
    X: pd.DataFrame
    y: Any
    X_new: pd.DataFrame
    y_new: Any


def change(folder: str, name: str, seed: int, judge: str | None = None) -> Change:
    """A newcomer sells noise at the main vendor's price, until the two swap their values.

    The main vendor is the one that a model with the learner ``judge`` would miss most.
    """
    X, y, _ = load(folder, name)
    rng = np.random.default_rng(seed)
    old, log, new = np.split(rng.permutation(len(y)), [len(y) // 5, len(y) * 3 // 4])
    old, log, new = old[:MOST_OLD], log[:MOST_LOGGED], new[:MOST_NEW]
    sold = vendors(Path(folder) / name / "costs.csv", list(X))
    noise = X.iloc[rng.permutation(len(X))].set_axis(X.index)
    first = fitted(sold, X.iloc[old], y[old], seed, judge)

    def loss(vendor: str) -> float:
        return total_cost(first, X.assign(**noise[sold[vendor][0]]).iloc[log], y[log])

    main, price = sold[max(sold, key=loss)]
    sold["newcomer"] = [f"new_{column}" for column in main], price
    before = X.join(noise[main].add_prefix("new_"))
    after = X.assign(**noise[main]).join(X[main].add_prefix("new_"))
    model = fitted(sold, before.iloc[old], y[old], seed)
    return Change(model, after.iloc[log], y[log], after.iloc[new], y[new])


def vendors(price_list: Path, features: list[str]) -> Vendors:
    """Each panel or single feature of a price list is a vendor."""
    if not price_list.exists():
        return {f"v{at}": (features[at::N_VENDORS], 1) for at in range(N_VENDORS)}
    lines = pd.read_csv(price_list)
    seller = lines["group"].where(lines["discounted_cost"] == 0, lines["feature"])
    return {
        f"v_{name}": (list(own["feature"]), own["cost"].max())
        for name, own in lines.groupby(seller)
    }


def fitted(sold: Vendors, X: Any, y: Any, seed: int, learner: str | None = None) -> Any:
    prices = {
        column: {"cost": price, "panel": vendor}
        for vendor, (columns, price) in sold.items()
        for column in columns
    }
    error_cost = 4 * sum(price for _, price in sold.values())
    settings = {"error_cost": error_cost, "random_state": seed, "schema": {"not_ordered": []}}
    return costfa.CostAwareClassifier(prices, learner=learner, **settings).fit(X, y)


def total_cost(model: Any, X: Any, y: Any) -> float:
    decided = model.decide(X)
    return float(np.mean(decided.cost + model.error_cost * (decided.label != y)))

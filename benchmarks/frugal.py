"""Methods that buy training values, beside `auto` on complete random cases for the same money.

python benchmarks/frugal.py DATA_FOLDER [--parts frugal,rivals] [--sets thyroid,adult] [--jobs 2]
"""

from typing import Any

import numpy as np
import runs
from datasets import GENERATED, load
from scoring import full_price, splits

import costfa

REAL = "thyroid,spambase,adult,mushroom,pendigits,splice,nhanes1_mortality,phoneme"
SETS = (*REAL.split(","), "rules", "exceptions")
RIVALS = ("goda", "avid", "afa-utility")
SHARES, CASES = (0.1, 0.25), 5000
RULES_SHARES, RULES_CASES = (0.2,), 2000
ERROR_COST = 8
"""In full prices."""


def measure(folder: str, name: str, share: float, seed: int, rivals: bool) -> dict[str, Any]:
    """Return each method's total cost over that of `auto`, and each rival's gain in accuracy."""
    X, y, prices = load(folder, name)
    train, test = splits(y, seed)[0]
    train, test = train[: RULES_CASES if name in GENERATED else CASES], test[: runs.NEW_CASES]
    full = full_price(prices, X.columns)
    error_cost, budget = ERROR_COST * full, share * full * len(train)
    settings = {"auto": {"error_cost": error_cost}, "frugal": {"error_cost": error_cost}}
    if rivals:
        settings["cfa"] = {"confidence": 0.9}
        settings |= {method: {"learner": "xgboost"} for method in ("single-all", *RIVALS)}
    usual = {"train_budget": budget, "random_state": seed, "schema": {"not_ordered": []}}
    total, accuracy = {}, {}
    for method, own in settings.items():
        model = costfa.CostAwareClassifier(prices, method=method, **usual, **own)
        decided = model.fit(X.iloc[train], y[train]).decide(X.iloc[test])
        accuracy[method] = np.mean(decided.label == y[test])
        total[method] = decided.cost.mean() + error_cost * (1 - accuracy[method])
    found = {"data": name, "budget": share, "frugal": np.log(total["frugal"] / total["auto"])}
    if rivals:
        found["cfa"] = np.log(total["cfa"] / total["auto"])
        found |= {method: accuracy[method] - accuracy["single-all"] for method in RIVALS}
    return found


def main() -> None:
    given = runs.options(__doc__, ["frugal", "rivals"])
    calls = [
        (given.folder, name, share, int(seed), "rivals" in given.parts)
        for name in (given.sets.split(",") if given.sets else SETS)
        for share in (RULES_SHARES if name in GENERATED else SHARES)
        for seed in given.seeds.split(",")
    ]
    means = runs.table(measure, calls, given.jobs).groupby(["data", "budget"], sort=False).mean()
    means.loc[("mean", ""), :] = means.mean()
    ratios = means.columns.intersection(["frugal", "cfa"])
    means[ratios] = np.exp(means[ratios])
    print(means.round(3).to_string())


if __name__ == "__main__":
    main()

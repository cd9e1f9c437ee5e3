"""Compare `frugal` with `auto` on complete random cases bought with the same money.

python benchmarks/frugal.py DATA_FOLDER [--seeds 3] [--sets thyroid,adult]
"""

import argparse
import warnings
from typing import Any

import numpy as np
from datasets import load
from joblib import Parallel, delayed
from scoring import full_price, geometric_mean, splits

import costfa

SETS = "thyroid,spambase,adult,mushroom,pendigits,letter"
SHARES = (0.1, 0.25)
ERROR_COST = 8
"""In full prices."""


def measure(folder: str, name: str, share: float, seed: int) -> dict[str, Any]:
    """Return each method's training bill, mean price, accuracy, and price plus error cost."""
    X, y, prices = load(folder, name)
    train, test = splits(y, seed)[0]
    full = full_price(prices, X.columns)
    error_cost, budget = ERROR_COST * full, share * full * len(train)
    goals = {
        "frugal": {"error_cost": error_cost},
        "auto": {"error_cost": error_cost},
        "cfa": {"confidence": 0.9},
        "single-all": {},
    }
    results = {}
    for method, goal in goals.items():
        model = costfa.CostAwareClassifier(
            prices, method=method, train_budget=budget, random_state=seed, **goal
        )
        with warnings.catch_warnings(action="ignore", category=costfa.errors.CostfaWarning):
            decisions = model.fit(X.iloc[train], y[train]).decide(X.iloc[test])
        price, accuracy = decisions.cost.mean(), (decisions.label == y[test]).mean()
        total = model.training_bill_.total + len(train) * price
        results[method] = (total, accuracy, price + error_cost * (1 - accuracy))
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--sets", default=SETS)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    print(
        "| data | budget | ratio | range | frugal | auto | cfa | single-all |\n" + "|---" * 8 + "|"
    )
    ratios = []
    for name in options.sets.split(","):
        for share in SHARES:
            runs = Parallel(options.jobs)(
                delayed(measure)(options.folder, name, share, seed) for seed in range(options.seeds)
            )
            each = [run["frugal"][2] / run["auto"][2] for run in runs]
            ratios.append(geometric_mean(each))
            means = [np.mean([run[method] for run in runs], axis=0) for method in runs[0]]
            cells = " | ".join(f"{accuracy:.3f} for {total:,.0f}" for total, accuracy, _ in means)
            spread = f"{min(each):.2f} to {max(each):.2f}"
            print(f"| {name} | {share:.0%} | {ratios[-1]:.2f} | {spread} | {cells} |", flush=True)
    print(f"\nGeometric mean {geometric_mean(ratios):.3f}; worst {max(ratios):.3f}.")


if __name__ == "__main__":
    main()

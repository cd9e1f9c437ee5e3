"""The total cost of `tree` on the clinical sets, against the default and against buying nothing.

python benchmarks/tree.py DATA_FOLDER [--keep FOLDER] [--jobs 2]
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import runs
import scoring
import yardstick

import costfa

SETS = "heart,pima,thyroid,physionet,liver,hepatitis,ckd,nhanes1_mortality"


def splits(folder: str, name: str, seed: int) -> Iterator[yardstick.Split]:
    """Yield the yardstick's splits, with the prices of a set's panels if it has any."""
    panels = Path(folder) / name / "panel_costs.csv"
    for split in yardstick.splits(folder, name, seed):
        if panels.exists():
            split = split._replace(prices=costfa.read_prices(panels))
            split = split._replace(full=fit(split, 0.01, max_leaves=1).summary()["full_price"])
        yield split


def fit(split: yardstick.Split, cost: float, name: str = "tree", **options: Any) -> Any:
    """Fit a method with a mistake at some full prices, and take blanks as real results."""
    return costfa.CostAwareClassifier(
        split.prices,
        method={"name": name, **options},
        error_cost=cost * split.full,
        schema={"not_ordered": []},
        random_state=split.seed,
    ).fit(split.X, split.y)


def default(folder: str, name: str, seed: int) -> Any:
    """Return the default's total cost at each error cost, as a mean over the splits."""
    found = [
        split.totals(fit(split, runs.ERROR_COST, "auto", recover=False))
        for split in splits(folder, name, seed)
    ]
    return np.mean(found, axis=0)


def measure(given: argparse.Namespace, name: str, seed: int) -> list[dict[str, Any]]:
    """Return a line for each error cost, of means over the splits."""
    problem = given.folder, name, seed
    defaults = yardstick._kept(given.keep, f"default-{name}-{seed}", default, *problem)
    lines = []
    for split in splits(*problem):
        commonest = pd.Series(split.y).mode()[0]
        for cost, theirs in zip(scoring.ERROR_COSTS, defaults, strict=True):
            model = fit(split, cost)
            summary, decided = model.summary(), model.decide(split.new)
            line = {
                "tree": split.total(decided, cost),
                "default": theirs,
                "nothing": cost * split.full * np.mean(split.truth != commonest),
                "stated": summary["estimates"]["total_cost"],
                "leaves": len(summary["rules"]),
                "smallest leaf": min(rule["cases"] for rule in summary["rules"]),
            }
            lines.append({"data": name, "seed": seed, "cost": cost, **line})
    return lines


def report(lines: pd.DataFrame) -> pd.DataFrame:
    """Return each set's ratios, as geometric means over the seeds and the error costs."""
    means = lines.groupby(["data", "seed", "cost"], sort=False).mean()
    logs = np.log(means[["default", "nothing", "stated"]].rdiv(means["tree"], axis=0))
    by_cost = logs["default"].groupby(["data", "cost"], sort=False).mean().unstack()
    table = logs.groupby("data", sort=False).mean().add_prefix("over ")
    table = table.join(by_cost.add_prefix("over default at "))
    table.loc["mean"] = table.mean()
    by_set = lines.groupby("data")
    return np.exp(table).join([by_set["leaves"].mean(), by_set["smallest leaf"].min()])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--sets", default=SETS)
    parser.add_argument("--seeds", default="0,1,2", help="of the splits")
    parser.add_argument("--keep", help="a folder for the default's figures, while developing")
    parser.add_argument("--jobs", type=int, default=1, help="runs at once")
    given = parser.parse_args()
    seeds = [int(seed) for seed in given.seeds.split(",")]
    calls = [(given, name, seed) for name in given.sets.split(",") for seed in seeds]
    print(report(runs.table(measure, calls, given.jobs)).round(3).to_string())


if __name__ == "__main__":
    main()

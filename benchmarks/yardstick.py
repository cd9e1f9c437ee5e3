"""The default's total cost and time, against the release, LightGBM and the simple policies.

python benchmarks/yardstick.py DATA_FOLDER --release FOLDER [--set-aside] [--keep FOLDER] [--jobs 2]

Change the method by the first group of sets only. Run --set-aside once, at the end.
"""

import argparse
import pickle
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import release
import runs
import scoring
from datasets import load
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

import costfa

SETS = "pima,heart,sonar,thyroid,spambase,splice,phoneme,pendigits,adult,churn"
SET_ASIDE = "ckd,hepatitis,nhanes1_mortality,letter,api_rafdb"
RIVALS = "LightGBM", "fixed subset", "everything", "nothing"
ON_FILE = 0.3
SWEEP = np.geomspace(0.1, 300, 16)
"""Error costs, in full prices."""


class Split(NamedTuple):
    X: pd.DataFrame
    y: Any
    new: pd.DataFrame
    truth: Any
    prices: costfa.PriceList
    full: float
    seed: int

    def fit(self, without: tuple[str, ...] = (), **settings: Any) -> costfa.CostAwareClassifier:
        """Fit a model. Every side takes blanks as real results."""
        X = self.X.drop(columns=list(without))
        prices = {name: self.prices[name] for name in X}
        usual = {"schema": {"not_ordered": []}, "random_state": self.seed}
        return costfa.CostAwareClassifier(prices, **usual, **settings).fit(X, self.y)

    def point(self, decisions: costfa.Decisions) -> tuple[float, float]:
        """Return the mean price and the accuracy of the new cases."""
        return decisions.cost.mean(), np.mean(decisions.label == self.truth)

    def total(self, decisions: costfa.Decisions, error_cost: float = runs.ERROR_COST) -> float:
        """Return the mean price plus error cost, with that cost in full prices."""
        price, accuracy = self.point(decisions)
        return price + error_cost * self.full * (1 - accuracy)

    def totals(self, model: costfa.CostAwareClassifier) -> list[float]:
        """Return the total cost at each of the three error costs."""
        return [
            self.total(model.with_goal(error_cost=cost * self.full).decide(self.new), cost)
            for cost in scoring.ERROR_COSTS
        ]

    def main_item(self, decisions: costfa.Decisions) -> tuple[str, ...]:
        """Return the features of the item on which most is spent; none if nothing is."""
        spent = decisions.bill.by_feature
        main = max(spent, key=spent.get)
        if not spent[main]:
            return ()
        line = self.prices[main]
        if line.group is None or line.discounted_cost:
            return (main,)
        return tuple(name for name in self.X if self.prices[name].group == line.group)


def splits(folder: str, name: str, seed: int) -> Iterator[Split]:
    X, y, prices = load(folder, name)
    full = scoring.full_price(prices, X.columns)
    for train, test in _rows(y, seed):
        new = X.iloc[test].reset_index(drop=True)
        yield Split(X.iloc[train], y[train], new, y[test], prices, full, seed)


def default(folder: str, name: str, seed: int, settings: dict[str, Any]) -> dict[str, float]:
    """Return the default's figures, as means over the splits."""
    _warm_up()
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        found = [_measure(split, settings) for split in splits(folder, name, seed)]
    mean = {key: np.mean([each[key] for each in found], axis=0) for key in found[0]}
    full = next(splits(folder, name, seed)).full
    return {
        "total": scoring.geometric_mean(mean["totals"]),
        "best of sweep": scoring.total_cost(mean["points"], full),
        "on file": mean["on file"] / mean["usual"],
        "outage": mean["outage"] / mean["refit"],
        "seconds": mean["seconds"],
    }


def frontier_seconds(folder: str, name: str, seed: int) -> float:
    """Return the mean time of the frontier alone."""
    _warm_up()
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        return np.mean([_frontier(split, {})[2] for split in splits(folder, name, seed)])


def _warm_up() -> None:
    """Fit once, so that no import is timed."""
    X = np.random.default_rng(0).normal(size=(200, 3))
    with warnings.catch_warnings(action="ignore"):
        costfa.CostAwareClassifier().fit(X, X.sum(axis=1) > 0).decide(X)


def _frontier(split: Split, settings: dict[str, Any]) -> tuple[Any, list[Any], float]:
    start = time.process_time()
    model = split.fit(error_cost=runs.ERROR_COST * split.full, **settings)
    sweep = [model.with_goal(error_cost=cost * split.full).decide(split.new) for cost in SWEEP]
    return model, sweep, time.process_time() - start


def _measure(split: Split, settings: dict[str, Any]) -> dict[str, Any]:
    new, usual_cost = split.new, runs.ERROR_COST * split.full
    model, sweep, seconds = _frontier(split, settings)
    usual = model.decide(new)
    on_file = new.where(np.random.default_rng(split.seed).random(new.shape) < ON_FILE)
    with_on_file = model.decide(on_file, source=lambda ids, names: new.loc[ids, names].to_numpy())
    main = split.main_item(usual)
    refit = split.fit(main, error_cost=usual_cost, **settings) if main else model
    return {
        "totals": split.totals(model),
        "points": [split.point(each) for each in sweep],
        "usual": split.total(usual),
        "on file": split.total(with_on_file),
        "outage": split.total(model.decide(new, unavailable=main)),
        "refit": split.total(refit.decide(new)),
        "seconds": seconds,
    }


def peers(folder: str, name: str, seed: int) -> dict[str, float]:
    """Return the total costs of LightGBM and the simple policies, each at its best setting."""
    X, y, prices = load(folder, name)
    few, found = len(y) < scoring.FEW_CASES, []
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for split, rows in zip(splits(folder, name, seed), _rows(y, seed), strict=True):
            boosting, _ = scoring.peer_sweep(X, y, prices, *rows, few, native=True)
            subset = split.fit(method="fixed-subset", error_cost=runs.ERROR_COST * split.full)
            subsets = [subset.with_goal(error_cost=cost * split.full) for cost in SWEEP]
            everything = split.fit(method="single-all", learner="auto")
            commonest = pd.Series(split.y).mode()[0]
            points = {
                "LightGBM": boosting,
                "fixed subset": [split.point(each.decide(split.new)) for each in subsets],
                "everything": [split.point(everything.decide(split.new))],
                "nothing": [(0, np.mean(split.truth == commonest))],
            }
            found.append(points)
    return {
        side: scoring.total_cost(np.mean([each[side] for each in found], axis=0), split.full)
        for side in points
    }


def _rows(y: Any, seed: int) -> list[tuple[Any, Any]]:
    found = scoring.splits(y, seed)
    return [(train[: runs.TRAINING_CASES], test[: runs.NEW_CASES]) for train, test in found]


def _kept(keep: str | None, key: str, work: Any, *arguments: Any) -> Any:
    """Call ``work``, or read its answer from an earlier run."""
    if keep is None:
        return work(*arguments)
    path = Path(keep) / f"{key}.pickle"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps(work(*arguments)))
    return pickle.loads(path.read_bytes())


def measure(given: argparse.Namespace, name: str, seed: int) -> dict[str, Any]:
    """Return one line of the table, as ratios."""
    problem = given.folder, name, seed
    others = _kept(given.keep, f"peers-{name}-{seed}", peers, *problem)
    key = f"release-{name}-{seed}"
    is_kept = given.keep is not None and (Path(given.keep) / f"{key}.pickle").exists()
    old = _kept(given.keep, key, release.under, given.release, default, *problem, {})
    if is_kept:  # Times are compared only within one run.
        old["seconds"] = release.under(given.release, frontier_seconds, *problem)
    new = default(*problem, {})
    against = {side: new["best of sweep"] / others[side] for side in RIVALS}
    return {
        "data": name,
        "release": new["total"] / old["total"],
        **against,
        "on file": new["on file"],
        "release's on file": old["on file"],
        "outage": new["outage"],
        "release's outage": old["outage"],
        "time": new["seconds"] / old["seconds"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--release", required=True, help="a folder with the release installed")
    parser.add_argument("--sets", default=SETS)
    parser.add_argument("--set-aside", dest="sets", action="store_const", const=SET_ASIDE)
    parser.add_argument("--seeds", default="0,1,2", help="of the splits")
    parser.add_argument("--keep", help="a folder for the other sides' figures, while developing")
    parser.add_argument("--jobs", type=int, default=1, help="runs at once")
    given = parser.parse_args()
    lines = Parallel(given.jobs)(
        delayed(measure)(given, name, int(seed))
        for seed in given.seeds.split(",")
        for name in given.sets.split(",")
    )
    by_set = np.log(pd.DataFrame(lines).set_index("data")).groupby("data", sort=False).mean()
    summary = pd.DataFrame({"mean": by_set.mean(), "worst set": by_set.max()}).T
    print(np.exp(pd.concat([by_set, summary])).round(3).to_string())


if __name__ == "__main__":
    main()

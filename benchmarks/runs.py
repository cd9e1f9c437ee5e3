"""What the scripts share: their options, running seeds in parallel, and one split of a set."""

import argparse
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import scoring
from datasets import load
from joblib import Parallel, delayed
from sklearn.model_selection import train_test_split

import costfa

TRAINING_CASES, NEW_CASES = 3000, 4000
ERROR_COST = 4
"""In full prices."""


def options(doc: str | None, parts: Sequence[str]) -> argparse.Namespace:
    """Read the command line of a script with several parts."""
    return parser(doc, parts).parse_args()


def parser(doc: str | None, parts: Sequence[str]) -> argparse.ArgumentParser:
    """Return the parser of those options, for a script that has more."""
    parser = argparse.ArgumentParser(description=doc)
    parser.add_argument("folder")
    parser.add_argument("--parts", default=",".join(parts))
    parser.add_argument("--sets", help="in place of each part's own")
    parser.add_argument("--seeds", default="0,1,2", help="of the splits")
    parser.add_argument("--draws", type=int, default=100, help="for certificates")
    parser.add_argument("--jobs", type=int, default=1, help="runs at once")
    return parser


def table(work: Callable[..., Any], calls: Iterable[tuple[Any, ...]], jobs: int) -> pd.DataFrame:
    """Run some calls that each return a dict, or a list of them."""
    found = Parallel(jobs)(delayed(_quietly)(work, *call) for call in calls)
    return pd.DataFrame(
        [line for each in found for line in (each if isinstance(each, list) else [each])]
    )


def by_set(work: Callable[..., Any], given: argparse.Namespace, sets: Sequence[str]) -> None:
    """Run ``work(folder, name, seed)``, and print each set's means and theirs."""
    names, seeds = given.sets.split(",") if given.sets else sets, given.seeds.split(",")
    calls = [(given.folder, name, int(seed)) for name in names for seed in seeds]
    means = (
        table(work, calls, given.jobs).groupby([name for _, name, _ in calls], sort=False).mean()
    )
    means.loc["mean"] = means.mean()
    print(means.round(3).to_string(), end="\n\n", flush=True)


def _quietly(work: Callable[..., Any], *arguments: Any) -> Any:
    with warnings.catch_warnings(action="ignore", category=costfa.errors.CostfaWarning):
        return work(*arguments)


class Problem:
    """One stratified 60/40 split of a data set, cut short."""

    def __init__(self, folder: str, name: str, seed: int, made: Any = None) -> None:
        X, y, self.prices = made or load(folder, name)
        rows = np.arange(len(y))
        train, test = train_test_split(rows, test_size=0.4, stratify=y, random_state=seed)
        self.train, self.test = train[:TRAINING_CASES], test[:NEW_CASES]
        self.X, self.y, self.seed = X.iloc[self.train], y[self.train], seed
        self.new, self.truth = X.iloc[self.test].reset_index(drop=True), y[self.test]
        self.full = scoring.full_price(self.prices, X.columns)
        self.error_cost = ERROR_COST * self.full

    def fit(self, X: Any = None, **settings: Any) -> costfa.CostAwareClassifier:
        """Fit on the training cases, or on another table of them."""
        X = self.X if X is None else X
        prices = {name: self.prices[name] for name in X if name in self.prices}
        usual = {"prices": prices, "error_cost": self.error_cost, "random_state": self.seed}
        return costfa.CostAwareClassifier(**usual | settings).fit(X, self.y)

    def total(self, decisions: costfa.Decisions) -> float:
        """Return the mean price plus error cost of the new cases."""
        return decisions.cost.mean() + self.error_cost * np.mean(decisions.label != self.truth)

"""Check certified goals and stated intervals on cases that no fit saw.

python benchmarks/certificates.py DATA_FOLDER [--resamples 100] [--methods auto,frugal]
    [--parts thyroid,adult,selective,real,ids,intervals]
"""

import argparse
import warnings
from typing import Any

import intervals
import numpy as np
from datasets import load
from scipy.stats import binomtest
from scoring import full_price, splits

import costfa
import records

FEATURES = ["age", "education_num", "relationship", "capital_gain"]
CASES = {"auto": 900, "frugal": 1500}
"""Each resample's size. `frugal` may pay for as many complete cases as `auto` has."""
RICH = ">50K"
GOALS = [("min_accuracy", 0.78, 0.05), ("min_accuracy", 0.8, 0.25), ("min_recall", 0.6, 0.05)]
"""Each with its risk. A high risk lets policies nearer the limit pass, so it is a sharper check."""
UNDECLARED = {"selective": 0.7, "real": 0.72, "ids": 0.75}
"""Each kind of records, with its ``min_accuracy``. Buying nothing gets 0.6, and the best 0.88."""
PRESENT = {"selective": (0.9, 0.3), "real": (0.6, 0.85)}
"""The shares of the sick and of the well that have each value."""
PATIENTS, VISITS, RISK = 300, 5, 0.05


def fitted(X: Any, y: Any, prices: Any, **settings: Any) -> costfa.CostAwareClassifier:
    """Fit a model. A goal that is not met shows in ``goal_met_``."""
    with warnings.catch_warnings(action="ignore", category=costfa.errors.CostfaWarning):
        return costfa.CostAwareClassifier(prices, **settings).fit(X, y)


def thyroid(folder: str, methods: list[str]) -> None:
    """Print what a recall of 0.9 for the sick gives on the held-out cases."""
    X, classes, prices = load(folder, "thyroid")
    y = np.where(classes == 3, "healthy", "sick")
    full = full_price(prices, X.columns)
    print("| method | seed | certified | sick found | healthy cleared | price | of full |")
    print("|---|--:|---|--:|--:|--:|--:|")
    for method in methods:
        for seed in range(3):
            train, test = splits(y, seed)[0]
            settings = {"method": method, "min_recall": {"sick": 0.9}, "random_state": seed}
            if method == "frugal":
                settings["train_budget"] = 0.25 * full * len(train)
            model = fitted(X.iloc[train], y[train], prices, **settings)
            decisions = model.decide(X.iloc[test])
            right, sick, price = (
                decisions.label == y[test],
                y[test] == "sick",
                decisions.cost.mean(),
            )
            print(
                f"| {method} | {seed} | {'yes' if model.goal_met_ else 'no'} "
                f"| {right[sick].mean():.3f} | {right[~sick].mean():.3f} "
                f"| {price:.2f} | {price / full:.0%} |",
                flush=True,
            )


def resample(X: Any, y: Any, method: str, goal: tuple[str, float, float], seed: int) -> list[float]:
    """Return whether a goal was certified, and its true figure."""
    train, test = np.split(np.random.default_rng(seed).permutation(len(y)), [CASES[method]])
    kind, least, risk = goal
    settings = {"method": method, "risk": risk, "random_state": seed}
    settings[kind] = least if kind == "min_accuracy" else {RICH: least}
    if method == "frugal":
        settings["train_budget"] = CASES["auto"] * len(FEATURES)
    model = fitted(X.iloc[train], y[train], None, **settings)
    right = model.predict(X.iloc[test]) == y[test]
    counted = right if kind == "min_accuracy" else right[y[test] == RICH]
    return [model.goal_met_, counted.mean()]


def adult(folder: str, methods: list[str], resamples: int) -> None:
    """Print how often certified goals are broken."""
    X, y, _ = load(folder, "adult")
    X = X[FEATURES].astype({"relationship": "category"})
    for method in methods:
        for goal in GOALS:
            runs = [resample(X, y, method, goal, seed) for seed in range(resamples)]
            report(f"{method}, {goal[0]}", runs, *goal[1:])


def undeclared(kind: str, seed: int) -> list[float]:
    """Fit on records of which nothing is said. Blanks are judged by their worse reading."""
    rng, schema = np.random.default_rng([seed, 17]), None
    new, truth = records.patients(20_000, rng)
    readings = [new]
    if kind == "ids":
        X, y = records.patients(PATIENTS, rng)
        rows = np.repeat(np.arange(PATIENTS), VISITS)
        X, y = X.iloc[rows].reset_index(drop=True), y[rows]
        X = (X + rng.normal(0, 0.02, X.shape)).assign(patient_id=rows)
        schema = {"ignore": ["patient_id"]}
    else:
        X, y = records.patients(1500, rng)
        X = records.with_blanks(X, y, *PRESENT[kind], rng)
        readings.append(records.with_blanks(new, truth, *PRESENT[kind], rng))
    prices = dict(zip(new, records.PRICES, strict=True))
    goal = {"min_accuracy": UNDECLARED[kind], "risk": RISK}
    model = fitted(X, y, prices, schema=schema, random_state=seed, **goal)
    if not model.goal_met_:
        return [False, np.nan]
    return [True, min(model.score(each, truth) for each in readings)]


def report(name: str, runs: list[list[float]], least: float, risk: float) -> None:
    """Print a line, with the one-sided binomial test of more breaks than ``risk`` allows."""
    true = np.array([figure for is_met, figure in runs if is_met])
    broken = int((true < least).sum())
    p_value = binomtest(broken, len(runs), risk, alternative="greater").pvalue
    low, middle = np.quantile(true, [0, 0.5]) if len(true) else (np.nan, np.nan)
    print(
        f"{name} {least}, risk {risk}: {len(true)} of {len(runs)} certified, {broken} broken "
        f"(p = {p_value:.2f}), median {middle:.3f}, lowest {low:.3f}",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--resamples", type=int, default=100)
    parser.add_argument("--methods", default="auto,frugal")
    parser.add_argument("--parts", default=",".join(["thyroid", "adult", *UNDECLARED, "intervals"]))
    arguments = parser.parse_args()
    methods = arguments.methods.split(",")
    for part in arguments.parts.split(","):
        if part == "thyroid":
            thyroid(arguments.folder, methods)
        elif part == "adult":
            adult(arguments.folder, methods, arguments.resamples)
        elif part == "intervals":
            intervals.check(["auto"], intervals.SIZES, arguments.resamples)
        else:
            runs = [undeclared(part, seed) for seed in range(arguments.resamples)]
            report(part, runs, UNDECLARED[part], RISK)


if __name__ == "__main__":
    main()

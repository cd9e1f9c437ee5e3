"""Check the intervals that a model states against new cases, over many fits.

python benchmarks/intervals.py [--fits 105] [--sizes 100,300,3000] [--methods auto] [--jobs 2]
"""

import argparse
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import costfa
from costfa.plugin import Proportion

NEW_CASES = 30_000
SIZES = [100, 300, 3000]
FIRST_SEED = 50_000
PROBLEMS = {
    "few strong": ([0.55, 0.45], [[0] * 14, [1.6, 1.2, 0.9] + [0] * 11]),
    "many weak": ([0.5, 0.5], [[0] * 16, [0.3] * 16]),
    "pure noise": ([0.55, 0.45], [[0] * 10, [0] * 10]),
    "rare class": ([0.95, 0.05], [[0] * 6, [1.3, 1.0, 0.7, 0, 0, 0]]),
    "four classes": ([0.35, 0.3, 0.2, 0.15], np.eye(4, 7) * 1.5),
}
"""Each class's share, and its means of some independent unit normals."""
NAMES = (*PROBLEMS, "interaction", "correlated")


def draw(name: str, size: int, rng: np.random.Generator) -> tuple[pd.DataFrame, Any]:
    """Return some cases of a problem."""
    if name in PROBLEMS:
        shares, means = PROBLEMS[name]
        y = rng.choice(len(shares), size, p=shares)
        values = np.array(means)[y] + rng.normal(size=(size, len(means[0])))
        return pd.DataFrame(values).add_prefix("f"), y
    values = rng.normal(size=(size, 8))
    if name == "interaction":
        score = 2 * values[:, 0] * values[:, 1] + values[:, 2]
    else:  # Each feature is a skewed, noisy measure of one hidden cause.
        score = 2 * rng.normal(size=size) - 1
        values = np.exp(score[:, None] / 4 + values / 2)
    return pd.DataFrame(values).add_prefix("f"), (score > rng.logistic(size=size)).astype(int)


def fit(method: str, size: int, number: int) -> tuple[str, Any, pd.DataFrame, Any]:
    """Return a problem's name, a model of it, and new cases. The goal and the prices are random."""
    name, rng = NAMES[number % len(NAMES)], np.random.default_rng([FIRST_SEED + number, size])
    X, y = draw(name, size, rng)
    while np.bincount(y, minlength=2).min() < 2:
        X, y = draw(name, size, rng)
    prices = dict(zip(X, rng.integers(1, 10, X.shape[1]).tolist(), strict=True))
    full = sum(prices.values())
    goals = [{}, {"error_cost": full * 10 ** rng.uniform(0.3, 1.7)}, {"budget": full / 4}]
    settings = goals[number // len(NAMES) % (2 if method == "tree" else 3)]
    if method == "frugal":
        settings["train_budget"] = full * size / 2
    model = costfa.CostAwareClassifier(prices, method=method, random_state=number, **settings)
    return name, model.fit(X, y), *draw(name, NEW_CASES, rng)


def checked(figure: str, stated: dict[str, float], right: Any) -> dict[str, Any]:
    """Compare a stated share with the share of new cases that are right."""
    true, plain = right.mean(), Proportion(stated["value"], stated["cases"])
    return {
        "figure": figure,
        "covered": stated["low"] - 1e-9 <= true <= stated["high"] + 1e-9,
        "error": stated["value"] - true,
        "width": (stated["high"] - stated["low"]) / (plain.high - plain.low),
    }


def figures(model: Any, X: pd.DataFrame, y: Any) -> Iterator[dict[str, Any]]:
    """Check each figure of a model's summary, and the middle line of its frontier."""
    summary, decided = model.summary(), model.decide(X)
    stated, right = summary["estimates"], decided.label == y
    yield checked("accuracy", stated["accuracy"], right)
    for figure, among in (("recall", y), ("precision", decided.label)):
        for label, share in stated[figure].items():
            if (among == int(label)).any():
                yield checked(figure, share, right[among == int(label)])
    if model.error_cost is not None:
        true = decided.cost.mean() + model.error_cost * np.mean(~right)
        yield {"figure": "total cost", "error": stated["total_cost"] / true - 1}
    if lines := summary["frontier"]:
        line = lines[len(lines) // 2]
        if "error_cost" in line:
            other = model.with_goal(error_cost=line["error_cost"])
            yield checked("frontier", line["accuracy"], other.predict(X) == y)


def measure(method: str, size: int, number: int) -> list[dict[str, Any]]:
    with warnings.catch_warnings(action="ignore", category=costfa.errors.CostfaWarning):
        name, model, X, y = fit(method, size, number)
        run = {"method": method, "cases": size, "problem": name}
        return [run | each for each in figures(model, X, y)]


def report(lines: list[dict[str, Any]]) -> None:
    """Print the coverage, the mean error, and the width over that of Wilson's interval."""
    found = pd.DataFrame(lines).astype({"covered": float})
    for keys in (["figure", "cases"], ["figure", "problem"]):
        grouped = found.groupby(["method", *keys])
        table = grouped[["covered", "error", "width"]].mean().assign(count=grouped.size())
        print(table.round(3).to_string(), end="\n\n")


def check(methods: list[str], sizes: list[int], fits: int, jobs: int = 1) -> None:
    """Run the fits, and print the tables."""
    runs = [(method, size, n) for method in methods for size in sizes for n in range(fits)]
    found = Parallel(jobs)(delayed(measure)(*run) for run in runs)
    report([line for lines in found for line in lines])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fits", type=int, default=105, help="for each method and size")
    parser.add_argument("--sizes", default=",".join(map(str, SIZES)))
    parser.add_argument("--methods", default="auto")
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    sizes = [int(size) for size in options.sizes.split(",")]
    check(options.methods.split(","), sizes, options.fits, options.jobs)


if __name__ == "__main__":
    main()

"""Keeping a reference's answers for less: against a waterfall by hand, and its certificates.

python benchmarks/reference.py DATA [--parts price,certificates] [--seeds 0,1,2] [--draws 100]
"""

import math
import time
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
import runs
import scoring
from datasets import load
from scipy.stats import binom, norm

import costfa
from costfa.plugin import HoldOut, TrainContext

SETS = ("adult", "mushroom", "nhanes1_mortality", "phoneme", "physionet", "spambase")
TARGETS = (0.97, 0.99)
RISK = 0.05
N_STAGES = 9


class Task:
    """A LightGBM model that was fitted on a fifth of a set, unlabelled cases, and new ones."""

    def __init__(self, folder: str, name: str, seed: int) -> None:
        X, y, self.prices = load(folder, name)
        X = X.astype({c: "category" for c in X if not pd.api.types.is_numeric_dtype(X[c])})
        distinct = np.flatnonzero(~X.duplicated())  # A copy would count twice in a test by hand.
        rows = np.random.default_rng(seed).permutation(distinct)[:10_000]
        own, train, test = np.split(rows, [len(rows) // 5, len(rows) * 4 // 5])
        self.seed, self.X, self.y, self.new = seed, X.iloc[train], y[train], X.iloc[test]
        self.model = _lightgbm(class_weight="balanced").fit(X.iloc[own], y[own])
        self.full = scoring.full_price(self.prices, X.columns)

    def fit(self, y: Any = None, **settings: Any) -> tuple[costfa.CostAwareClassifier, float]:
        """Return a fitted classifier, and the CPU seconds that it took."""
        start = time.process_time()
        fitted = costfa.CostAwareClassifier(
            self.prices, schema={"not_ordered": []}, random_state=self.seed, **settings
        ).fit(self.X, y)
        return fitted, time.process_time() - start


class _DrawnError(costfa.errors.CostfaError):
    """Ends a fit, with the rows that it would hold out."""


class _Drawing:
    """A method that only draws those rows."""

    honours = frozenset({"reference", "certified"})

    def train(self, context: TrainContext) -> Any:
        raise _DrawnError(HoldOut.draw(context).rows)


def _lightgbm(**options: Any) -> lightgbm.LGBMClassifier:
    return lightgbm.LGBMClassifier(n_jobs=1, verbose=-1, importance_type="gain", **options)


class Waterfall:
    """Nested stages of LightGBM, the reference last, and one threshold on their confidence.

    Features come in the order of the reference's importance over price. The cases that costfa
    holds out are held out here too, and each answer has the same binomial test.
    """

    def __init__(self, task: Task, target: float) -> None:
        self._task, self._target = task, target
        answers, names = task.model.predict(task.X), task.X.columns
        try:
            task.fit(reference=task.model, min_agreement=target, method=_Drawing())
        except _DrawnError as drawn:
            held = np.isin(np.arange(len(answers)), drawn.args[0])
        costs = np.array([float(task.prices[name].cost) for name in names])
        worth = np.where(costs > 0, task.model.feature_importances_ / costs.clip(1e-9), np.inf)
        order, n_free = np.argsort(-worth, kind="stable"), int((costs == 0).sum())
        sizes = n_free + np.geomspace(1, len(names) - n_free - 1, N_STAGES).round().astype(int)
        sizes = np.unique([*sizes, n_free or 1])
        self._stages = [list(names[order[:size]]) for size in sizes]
        self._models = [_lightgbm().fit(task.X[~held][s], answers[~held]) for s in self._stages]
        self._threshold = self._certified(task.X[held], answers[held]) if held.any() else math.inf

    def _certified(self, held: pd.DataFrame, answers: Any) -> float:
        proba, passed = self._proba(held), math.inf
        for threshold in 1 - np.geomspace(1e-5, 0.5, 100):
            labels = self._run(proba, answers, threshold)[0]
            for answer in np.unique(answers):
                agrees = labels[answers == answer] == answer
                if binom.sf(agrees.sum() - 1, len(agrees), self._target) > RISK:
                    return passed
            passed = threshold
        return passed

    def _proba(self, X: pd.DataFrame) -> list[Any]:
        return [m.predict_proba(X[s]) for m, s in zip(self._models, self._stages, strict=True)]

    def _run(self, proba: list[Any], answers: Any, threshold: float) -> tuple[Any, Any]:
        task, names = self._task, self._task.X.columns
        labels, price = answers.copy(), np.full(len(answers), task.full)
        for own, stage in zip(proba[::-1], self._stages[::-1], strict=True):
            stops = own.max(axis=1) >= threshold
            labels[stops] = task.model.classes_[own.argmax(axis=1)][stops]
            price[stops] = scoring.bill(names.isin(stage)[None], task.prices, names)[0]
        return labels, price

    def decide(self, X: pd.DataFrame) -> tuple[Any, Any]:
        """Return each case's label and price."""
        return self._run(self._proba(X), self._task.model.predict(X), self._threshold)


def _least_agreement(labels: Any, answers: Any) -> float:
    return min(np.mean(labels[answers == each] == each) for each in np.unique(answers))


def price(folder: str, name: str, seed: int) -> list[dict[str, Any]]:
    """Return both methods' shares of the full price, and the time beside a fit with labels."""
    task, lines = Task(folder, name, seed), []
    answers = task.model.predict(task.new)
    with_labels = task.fit(task.y, min_recall={task.model.classes_[1]: 0.8})[1]
    for target in TARGETS:
        fitted, seconds = task.fit(reference=task.model, min_agreement=target)
        decided = fitted.decide(task.new)
        labels, paid = Waterfall(task, target).decide(task.new)
        lines.append(
            {
                "set": name,
                "target": target,
                "costfa": decided.cost.mean() / task.full,
                "by hand": paid.mean() / task.full,
                "ratio": decided.cost.mean() / paid.mean(),
                "costfa's agreement": _least_agreement(decided.label, answers),
                "by hand's agreement": _least_agreement(labels, answers),
                "time over labels": seconds / with_labels,
            }
        )
    return lines


def certificate(rare: float, target: float, n_cases: int, seed: int) -> dict[str, Any]:
    """Fit on a generated problem, and measure each answer's agreement on many new cases."""
    rng, weights = np.random.default_rng([seed, n_cases]), np.array([0.9, 0.4, 0.2])
    cut = norm.isf(rare) * np.linalg.norm(weights)

    def reference(values: Any) -> Any:
        return (values @ weights > cut).astype(int)

    fitted = costfa.CostAwareClassifier(
        [1, 2, 8],
        reference=reference,
        min_agreement=target,
        learner="logistic",
        orderer=["x0", "x1"],
        random_state=seed,
    ).fit(rng.normal(size=(n_cases, 3)))
    new = rng.normal(size=(round(20_000 / rare), 3))
    answers = reference(new)
    # At most 20,000 cases of each answer, since each has its own agreement.
    rows = np.concatenate([np.flatnonzero(answers == each)[:20_000] for each in (0, 1)])
    decided = fitted.decide(new[rows])
    least = _least_agreement(decided.label, answers[rows])
    return {
        "problem": f"{rare:.0%} get the rarer answer; {n_cases:,} cases; target {target}",
        "fits": 1,
        "certified a saving": int((decided.reason != "reference").any()),
        "broken": int(least < target),
    }


def main() -> None:
    """Run the parts."""
    given = runs.options(__doc__, ["price", "certificates"])
    if "price" in given.parts:
        names = given.sets.split(",") if given.sets else SETS
        calls = [(given.folder, n, int(seed)) for n in names for seed in given.seeds.split(",")]
        found = runs.table(price, calls, given.jobs)
        for keys in (["set", "target"], ["target"]):
            groups = found.groupby(keys)[list(found.columns[2:])]
            print(groups.agg(scoring.geometric_mean).round(3).to_string(), end="\n\n", flush=True)
    if "certificates" in given.parts:
        problems = (0.3, 0.97, 2000), (0.01, 0.9, 20_000)
        calls = [(*problem, seed) for problem in problems for seed in range(given.draws)]
        totals = runs.table(certificate, calls, given.jobs).groupby("problem").sum()
        totals["p-value"] = binom.sf(totals["broken"] - 1, totals["fits"], RISK)
        print(totals.round(3).to_string())


if __name__ == "__main__":
    main()

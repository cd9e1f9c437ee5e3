"""Training on old records: tests that were never ordered, repeated visits and copied rows.

python benchmarks/records.py DATA_FOLDER [--parts selective,undeclared,blanks,certificates]
"""

import time
from typing import Any

import numpy as np
import pandas as pd
import runs

import costfa

SETS = ("spambase", "thyroid", "adult", "phoneme", "pendigits", "nhanes1_mortality")
WITH_BLANKS = ("heart", "ckd", "nhanes1_mortality", "sat12", "polish_bankruptcy")
ERROR_COSTS = (10, 40, 200)
PANELS, IF_SICK, IF_WELL = 5, 0.9, 0.4
GAPS, PRICES = np.array([0.5, 0.8, 1.0, 1.2, 1.4]), [1, 2, 3, 4, 5]
GOALS = {"easy": 0.7, "hard": 0.78, "beyond reach": 0.9}
"""Buying nothing is right on 0.6, and no policy on more than 0.88."""


def selectively(X: pd.DataFrame, sick: Any, rng: np.random.Generator) -> pd.DataFrame:
    """Deal the columns into five panels, and blank each where it was not ordered."""
    ordered = rng.random((len(X), PANELS)) < np.where(sick, IF_SICK, IF_WELL)[:, None]
    return X.where(ordered[:, rng.permutation(X.shape[1]) % PANELS])


def selective(folder: str, name: str, seed: int) -> dict[str, float]:
    problem, rng = runs.Problem(folder, name, seed), np.random.default_rng(seed)
    classes, counts = np.unique(problem.y, return_counts=True)
    sick = np.isin(problem.y, classes[np.argsort(counts)[: (len(classes) + 1) // 2]])
    records = selectively(problem.X, sick, rng)
    complete, found = problem.total(problem.fit().decide(problem.new)), {}
    for way, columns in (("declared", list(records)), ("as they are", [])):
        model = problem.fit(records, schema={"not_ordered": columns})
        decided = model.decide(problem.new)
        found[f"{way}: total cost"] = problem.total(decided) / complete
        found["stated" if columns else "stated "] = model.summary()["estimates"]["accuracy"][
            "value"
        ]
        found["new" if columns else "new "] = np.mean(decided.label == problem.truth)
    return found


def with_blanks(
    X: pd.DataFrame, sick: Any, if_sick: float, if_well: float, rng: np.random.Generator
) -> pd.DataFrame:
    """Keep each value for a share of the sick, and a share of the well."""
    return X.where(rng.random(X.shape) < np.where(sick, if_sick, if_well)[:, None])


def undeclared(seed: int) -> list[dict[str, float]]:
    """Compare a fit that is told nothing with one that is told ``not_ordered``."""
    rng, gaps = np.random.default_rng([seed, 18]), np.full(4, 0.7)
    (X, y), (new, truth) = patients(1500, rng, gaps), patients(20_000, rng, gaps)
    X, as_blank = with_blanks(X, y, 0.9, 0.3, rng), with_blanks(new, truth, 0.9, 0.3, rng)
    models = [
        costfa.CostAwareClassifier(schema=schema, error_cost=40, random_state=seed).fit(X, y)
        for schema in (None, {"not_ordered": "all"})
    ]
    lines = []
    for cost in ERROR_COSTS:
        own, declared = (model.with_goal(error_cost=cost) for model in models)
        decided = [model.decide(new) for model in (own, declared)]
        totals = [each.cost.mean() + cost * np.mean(each.label != truth) for each in decided]
        line = {"error cost": cost, "ratio": totals[0] / totals[1]}
        line["stated"] = own.summary()["estimates"]["accuracy"]["value"]
        line["complete"], line["as blank"] = own.score(new, truth), own.score(as_blank, truth)
        lines.append(line)
    return lines


def blanks(folder: str, name: str, seed: int) -> dict[str, float]:
    """Measure what the safe reading costs where blanks are real results."""
    problem, found = runs.Problem(folder, name, seed), {}
    for way, schema in (("undeclared", None), ("real", {"not_ordered": []})):
        start = time.process_time()
        model = problem.fit(schema=schema)
        found[f"{way}: seconds"] = time.process_time() - start
        decided = model.decide(problem.new)
        found[f"{way}: total cost"] = problem.total(decided)
        found[f"{way}: accuracy"] = np.mean(decided.label == problem.truth)
    return found


def patients(n: int, rng: np.random.Generator, gaps: Any = GAPS) -> tuple[pd.DataFrame, Any]:
    y = rng.random(n) < 0.4
    return pd.DataFrame(rng.normal(size=(n, len(gaps))) + y[:, None] * gaps).add_prefix("f"), y


def certificate(kind: str, goal: str, seed: int) -> dict[str, Any]:
    rng, settings, groups = np.random.default_rng([seed, 16]), {}, None
    X, y = patients(1500 if kind == "selective" else 500, rng)
    if kind == "selective":
        X, settings = selectively(X, y, rng), {"schema": {"not_ordered": "all"}}
    else:
        rows = np.repeat(np.arange(len(y)), 4 if kind == "visits" else rng.integers(1, 7, len(y)))
        X, y = X.iloc[rows].reset_index(drop=True), y[rows]
        if kind == "visits":
            X, groups = X + rng.normal(0, 0.02, X.shape), rows
    model = costfa.CostAwareClassifier(
        PRICES, min_accuracy=GOALS[goal], random_state=seed, **settings
    )
    new, truth = patients(20_000, rng)
    given = model.fit(X, y, groups=groups).goal_met_
    broken = given and model.score(new, truth) < GOALS[goal]
    return {"kind": kind, "goal": goal, "draws": 1, "certified": given, "broken": broken}


def main() -> None:
    given = runs.options(__doc__, ["selective", "undeclared", "blanks", "certificates"])
    if "selective" in given.parts:
        runs.by_set(selective, given, SETS)
    if "undeclared" in given.parts:
        calls = [(int(seed),) for seed in given.seeds.split(",")]
        by_cost = runs.table(undeclared, calls, given.jobs).groupby("error cost")
        print(by_cost.mean().assign(highest=by_cost["ratio"].max()).round(3), end="\n\n")
    if "blanks" in given.parts:
        runs.by_set(blanks, given, WITH_BLANKS)
    if "certificates" in given.parts:
        draws = dict.fromkeys(GOALS, given.draws) | {"beyond reach": given.draws // 4}
        kinds = ("selective", "visits", "copies")
        calls = [(k, goal, seed) for k in kinds for goal in GOALS for seed in range(draws[goal])]
        print(runs.table(certificate, calls, given.jobs).groupby(["kind", "goal"]).sum())


if __name__ == "__main__":
    main()

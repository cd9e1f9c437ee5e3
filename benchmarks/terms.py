"""Rules, prices and deadlines that differ by case.

python benchmarks/terms.py DATA_FOLDER [--parts kinds,real,certificates] [--jobs 2]
"""

import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import runs
from datasets import load
from runs import Problem

import costfa

SETS = "pima", "heart", "thyroid", "phoneme"
SHARE, FACTOR = 0.4, 60
"""Of the cases that are of the second kind, and how many times more its main item costs."""
MOST_MILLISECONDS = 600
REAL_BLANKS = {"not_ordered": []}

Lines = dict[str, dict[str, Any]]


def lines_of(problem: Problem) -> Lines:
    """Return the price list as plain dicts."""
    return {name: line for name, line in problem.prices._export().items() if name in problem.X}


def timed_fit(problem: Problem, lines: Lines, X: Any, **settings: Any) -> tuple[Any, float]:
    start = time.process_time()
    model = problem.fit(X, prices=lines, schema=REAL_BLANKS, **settings)
    return model, time.process_time() - start


def totals(problem: Problem, decisions: costfa.Decisions) -> Any:
    """Return each new case's price plus error cost."""
    return decisions.cost + problem.error_cost * (decisions.label != problem.truth)


def kinds(folder: str, name: str, seed: int) -> dict[str, float]:
    """Return one model's total cost over that of a separate fit for each of two kinds of case."""
    import xgboost  # noqa: F401 (imports are not timed)

    problem, rng = Problem(folder, name, seed), np.random.default_rng(seed)
    lines = lines_of(problem)
    plain, seconds = timed_fit(problem, lines, problem.X)
    decided = plain.decide(problem.new)
    usual, spent = totals(problem, decided), decided.bill.by_feature
    paid = [feature for feature in lines if float(lines[feature]["cost"])]
    main, least = max(paid, key=spent.get), min(paid, key=spent.get)
    flag, new_flag = (rng.random(len(X)) < SHARE for X in (problem.X, problem.new))
    found = {}

    def compare(key: str, changed: Lines, values: tuple[Any, Any], separate: Any) -> None:
        X = problem.X.assign(kind=np.where(flag, values[1], values[0]))
        model, own_seconds = timed_fit(problem, lines | changed, X)
        new = problem.new.assign(kind=np.where(new_flag, values[1], values[0]))
        own = totals(problem, model.decide(new)).mean()
        found[key] = own / np.where(new_flag, separate, usual).mean()
        found[f"{key} time"] = own_seconds / seconds
        found[f"{key} stated"] = model.summary()["estimates"]["total_cost"] / own

    def separately(changed: Lines, without: tuple[str, ...] = ()) -> Any:
        kept = {key: line for key, line in (lines | changed).items() if key not in without}
        model, _ = timed_fit(problem, kept, problem.X[list(kept)])
        return totals(problem, model.decide(problem.new))

    cost = float(lines[main]["cost"])
    expensive = lines[main] | {"cost": cost * FACTOR}
    if "group" in expensive:
        expensive["discounted_cost"] = float(lines[main]["discounted_cost"]) + cost * (FACTOR - 1)
    own_price = {main: lines[main] | {"cost_from": "kind"}}
    compare("price", own_price, (cost, cost * FACTOR), separately({main: expensive}))
    compare("never", {main: lines[main] | {"never": "kind"}}, (0, 1), separately({}, (main,)))
    compare("always", {least: lines[least] | {"always": "kind"}}, (0, 1), _forced(problem, least))

    waits = {name: line | {"wait": rng.choice([30, 45, 60])} for name, line in lines.items()}
    waits |= {name: lines[name] for name in lines if name not in paid}
    model, own_seconds = timed_fit(problem, waits, problem.X, max_wait=120)
    decided = model.decide(problem.new)
    assert decided.wait.max() <= 120
    found["deadline"] = totals(problem, decided).mean() / usual.mean()
    return found | {"deadline time": own_seconds / seconds}


def _forced(problem: Problem, feature: str) -> Any:
    """Return the totals of a fit in which a feature, and any fee that it shares, is paid ahead."""
    lines = lines_of(problem)
    cost, group = float(lines[feature]["cost"]), lines[feature].get("group")
    for name, line in lines.items():
        if group is not None and line.get("group") == group:
            lines[name] = {"cost": line["discounted_cost"]}
    model, _ = timed_fit(problem, lines | {feature: {"cost": 0}}, problem.X)
    return totals(problem, model.decide(problem.new)) + cost


def real(folder: str, name: str, seed: int) -> dict[str, float]:
    """Plan with each case's real prices and with their means, and invoice both at the real ones."""
    X, y, prices = load(folder, name)
    ids, X = X["id"], X.drop(columns=["id", "split"], errors="ignore")
    costs = _by_case(Path(folder) / name / "case_costs.csv", ids).fillna(0)  # The step did not run.
    problem = Problem(folder, name, seed, (X, y, prices))
    lines, new_costs = lines_of(problem), costs.iloc[problem.test].reset_index(drop=True)
    panels = {feature: line["group"] for feature, line in lines.items() if "group" in line}

    def invoice(model: costfa.CostAwareClassifier, decided: costfa.Decisions) -> Any:
        bought = pd.DataFrame(decided.bought, columns=model.feature_names_in_)
        ordered = bought[list(panels)].T.groupby(panels).any().T
        return (ordered * new_costs[ordered.columns]).sum(axis=1).to_numpy()

    def total(model: costfa.CostAwareClassifier, decided: costfa.Decisions) -> float:
        errors = problem.error_cost * np.mean(decided.label != problem.truth)
        return invoice(model, decided).mean() + errors

    at_means, seconds = timed_fit(problem, lines, problem.X)
    own = {name: lines[name] | {"cost_from": f"{panel} price"} for name, panel in panels.items()}
    table = problem.X.join(costs.add_suffix(" price"))
    new = problem.new.join(new_costs.add_suffix(" price"))
    model, own_seconds = timed_fit(problem, lines | own, table)
    decided = model.decide(new)
    found = {
        "total": total(model, decided) / total(at_means, at_means.decide(problem.new)),
        "largest bill error": np.abs(decided.cost - invoice(model, decided)).max(),
        "stated price": model.summary()["estimates"]["mean_price"] / decided.cost.mean(),
        "time": own_seconds / seconds,
    }
    latencies = Path(folder) / name / "case_latency_ms.csv"
    if latencies.exists():
        waits = _by_case(latencies, ids).mean().round()
        timed = {name: line | {"wait": waits[panels[name]]} for name, line in own.items()}
        limited, _ = timed_fit(problem, lines | timed, table, max_wait=MOST_MILLISECONDS)
        within = limited.decide(new)
        found["longest wait"] = within.wait.max()
        found["total in time"] = total(limited, within) / total(model, decided)
    return found


def _by_case(path: Path, ids: Any) -> pd.DataFrame:
    return pd.read_csv(path, index_col="id").loc[ids].reset_index(drop=True)


def certificate(seed: int) -> dict[str, Any]:
    """Certify a goal where the best test is barred for some cases, and try it on 20,000 more."""
    rng = np.random.default_rng(seed)

    def cases(n: int) -> tuple[pd.DataFrame, Any]:
        y = rng.integers(2, size=n)
        values = rng.normal(size=(n, 3)) + np.outer(y, [0.8, 1.4, 3.0])
        X = pd.DataFrame(values, columns=["a", "b", "scan"])
        return X.assign(pregnant=rng.random(n) < SHARE), y

    prices = {"a": 1, "b": 3, "scan": {"cost": 20, "never": "pregnant"}}
    is_recall = seed % 2
    goal = {"min_recall": {1: 0.85}} if is_recall else {"min_accuracy": 0.8}
    model = costfa.CostAwareClassifier(prices, random_state=seed, **goal).fit(*cases(1200))
    X, y = cases(20_000)
    decided = model.decide(X)
    right = decided.label == y
    reached = right[y == 1].mean() if is_recall else right.mean()
    return {
        "goal": "recall 0.85" if is_recall else "accuracy 0.8",
        "certified": model.goal_met_,
        "broken": model.goal_met_ and reached < (0.85 if is_recall else 0.8),
        "reached": reached,
        "price": decided.cost.mean(),
    }


def main() -> None:
    given = runs.options(__doc__, ["kinds", "real", "certificates"])
    parts = given.parts.split(",")
    if "kinds" in parts:
        runs.by_set(kinds, given, SETS)
    if "real" in parts:
        for name in given.sets.split(",") if given.sets else ("llm_mmlu", "sat12_all"):
            calls = [(given.folder, name, int(seed)) for seed in given.seeds.split(",")]
            print(name, runs.table(real, calls, given.jobs).round(3).to_string(), sep="\n")
    if "certificates" in parts:
        found = runs.table(certificate, [(seed,) for seed in range(given.draws)], given.jobs)
        print(found.groupby("goal").mean().round(3).to_string())


if __name__ == "__main__":
    main()

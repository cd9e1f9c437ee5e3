"""Learning from a log with 5% audits: retraining, a challenger's intervals, and certificates.

python benchmarks/logs.py DATA_FOLDER [--parts retraining,challenger,estimates] [--seeds 0]
"""

import tempfile
from typing import Any

import numpy as np
import runs
from sklearn.base import clone
from vendor_change import change, total_cost

import costfa

AUDIT = 0.05
RETRAINED = (
    *("api_rafdb", "adult", "pendigits", "mushroom", "spambase", "phoneme"),
    *("letter", "nhanes1_mortality", "thyroid", "llm_mmlu_pro"),
)
METRICS = ("accuracy", "sensitivity", "mean_price", "total_cost")


def logged(model: Any, X: Any, name: object) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        ids = [f"{name}-{row}" for row in range(len(X))]
        model.decide(X, ids=ids, audit=AUDIT, log=f"{folder}/log")
        return costfa.read_log(f"{folder}/log")


def in_service(folder: str, name: str, seed: int, judge: str | None = None) -> Any:
    found = change(folder, name, seed, judge)
    with tempfile.TemporaryDirectory() as home:
        costfa.save(found.old, f"{home}/model")  # Its log then names it.
    return found


def retraining(folder: str, name: str, seed: int) -> dict[str, float]:
    """Total costs on later cases, over that of a refit on the logged cases' complete values."""
    old, X, y, *later = in_service(folder, name, seed)
    log = logged(old, X, seed)
    complete = total_cost(clone(old).fit(X, y), *later)
    retrained = clone(old).fit(log, y)
    stated = (retrained.summary()["estimates"] or {}).get("accuracy", {})
    return {
        "cases": len(log),
        "audits": log.decisions["audited"].sum(),
        "fails old": costfa.evaluate(old, log, y).metrics["passed"] is False,
        "old": total_cost(old, *later) / complete,
        "retrained": total_cost(retrained, *later) / complete,
        "accuracy": retrained.score(*later),
        **{f"stated {key}": stated.get(key, np.nan) for key in ("value", "low", "high")},
    }


def challenger(folder: str, name: str, draws: int) -> list[dict[str, Any]]:
    """Each log is drawn with replacement from some cases, on all of which the truth is measured."""
    old, X, y, X_new, y_new = in_service(folder, name, 0, "naive-bayes")
    refit = clone(old).set_params(learner="logistic").fit(X_new, y_new)
    rivals = {"refit": refit, "buys more": old.with_goal(error_cost=3 * old.error_cost)}
    truths = {key: costfa.evaluate(each, X, y).metrics for key, each in rivals.items()}
    decided, lines = old.decide(X), []
    for draw in range(draws):
        rows = np.random.default_rng(draw).integers(len(y), size=(1000, 3000)[draw % 2])
        log = logged(old, X.iloc[rows], draw)
        for key, rival in rivals.items():
            found, truth = costfa.evaluate(rival, log, y[rows]).metrics, truths[key]
            line = {"set": name, "challenger": key}
            for metric in METRICS:
                low, high = found["intervals"][metric]
                line[metric] = low - 1e-9 <= truth[metric] <= high + 1e-9
            before = np.mean(decided.cost + rival.error_cost * (decided.label != y))
            true, told = truth["total_cost"] - before, found["challenge"]
            line["change"] = told["change"]["low"] <= true <= told["change"]["high"]
            line["told"] = told["verdict"] in ("better", "worse")
            line["false"] = told["verdict"] == ("better" if true > 0 else "worse")
            lines.append(line)
    return lines


def estimates(folder: str, name: str, draws: int) -> list[dict[str, Any]]:
    """Retrain on many draws of audits. The goal is seven points under one such model's accuracy."""
    old, X, y, *later = in_service(folder, name, 0)
    quick = clone(old).set_params(learner="logistic")
    goal = round(quick.fit(logged(old, X, "first"), y).score(*later) - 0.07, 2)
    certified, lines = clone(quick).set_params(error_cost=None, min_accuracy=goal), []
    for draw in range(draws):
        log = logged(old, X, draw)
        accuracy = quick.fit(log, y).score(*later)
        stated = quick.summary()["estimates"]["accuracy"]
        is_met = certified.fit(log, y).goal_met_
        lines.append(
            {
                "set": name,
                "covered": stated["low"] <= accuracy <= stated["high"],
                "stated less true": stated["value"] - accuracy,
                "certified": is_met,
                "false certificate": is_met and certified.score(*later) < goal,
            }
        )
    return lines


def main() -> None:
    given = runs.options(__doc__, ["retraining", "challenger", "estimates"])
    parts = given.parts.split(",")
    if "retraining" in parts:
        runs.by_set(retraining, given, RETRAINED)
    sets = (given.sets or "adult,phoneme").split(",")
    calls = [(given.folder, name, given.draws) for name in sets]
    for part, by in ((challenger, ["set", "challenger"]), (estimates, ["set"])):
        if part.__name__ in parts:
            found = runs.table(part, calls, given.jobs).groupby(by).mean()
            print(found.round(3).to_string(), end="\n\n", flush=True)


if __name__ == "__main__":
    main()

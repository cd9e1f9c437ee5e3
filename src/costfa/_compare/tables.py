"""The results as tables: by fold, by setting, and in words for people."""

import math
from typing import Any

from costfa._base.messages import aligned, money
from costfa._compare.finding import Finding
from costfa._compare.fold_result import WITH_ERRORS
from costfa._compare.scores import ACCURACIES, Score, Scoreboard
from costfa._report.text import p_value, percentage, points, printable, with_bullets
from costfa._stats.estimates import Estimate

_COST_TITLES = {
    "cost_per_case": "per case",
    "rounds_per_case": "rounds",
    WITH_ERRORS: "with errors",
    "train_cost": "training",
}


def finding_as_text(finding: Finding) -> str:
    """Lay out the finding, with its caveats as a list."""
    return with_bullets(finding.headline, finding.caveats)


def fold_row(score: Score, at: int) -> dict[str, Any]:
    """Return a line of ``results.csv``. That of a failed fold has only its ``error``."""
    fold, design = score.finished.get(at), score.design
    row = {
        "method": score.method,
        "setting": score.setting,
        "fold": at + 1,
        **{metric: _number(values[at]) for metric, values in score.values.items()},
        "n_train": fold and fold.n_train,
        "n_test": fold and fold.n_test,
        "goal_met": fold and (fold.goal_met if score.goal else None),
        "repeat": at // design.n_folds + 1,
        "error": "" if fold else score.folds[at],
    }
    for metric in (*ACCURACIES, *design.recalls):
        found = fold.metrics[metric] if fold else Estimate(math.nan)
        row[f"low_{metric}"] = _number(found.low) if found.is_defined else None
        row[f"high_{metric}"] = _number(found.high) if found.is_defined else None
    return {key: row[key] for key in sorted(row, key=design.further.__contains__)}


def summary_row(score: Score, results: Scoreboard) -> dict[str, Any]:
    """Return a setting's means, each with its interval."""
    row = {"method": score.method, "setting": score.setting, "folds": len(score.finished)}
    for metric in results.design.metrics:
        found = score.estimate(metric)
        row |= {metric: found.mean, f"low_{metric}": found.low, f"high_{metric}": found.high}
    change = score.less(results.everything, "accuracy")
    row |= {"accuracy_change": change.mean, "p_value": change.p_value}
    return row | {"on_frontier": score in results.frontier}


def overview(results: Scoreboard, finding: Finding) -> list[list[str]]:
    """Return a header, and a line in words for each setting, whose first cell is its mark."""
    costs = [metric for metric in _COST_TITLES if metric in results.design.metrics]
    shares = [f"{title.split()[0].lower()} (95%)" for title in results.design.shares.values()]
    header = ["", "method", "setting", *shares, "change"]
    if results.design.refers:
        header.append("referred")
    lines = [header + [_COST_TITLES[metric] for metric in costs]]
    for score in results.scores:
        mark = ">" if score is finding.pick else "*" if score in results.frontier else ""
        failed = len(score.folds) - len(score.finished)
        setting = f"{score.setting} [{failed} failed]".strip() if failed else score.setting
        change = score.less(results.everything, results.design.aim)
        tested = score is not results.everything and not math.isnan(change.p_value)
        line = [mark, printable(score.method), printable(setting)]
        line += [percentage(score.estimate(metric)) for metric in results.design.shares]
        line += [f"{points(change.mean)} ({p_value(change)})" if tested else ""]
        if results.design.refers:
            line.append(f"{score.mean('referred'):.1%}" if score.finished else "")
        lines.append(line + [money(score.mean(each)) if score.finished else "" for each in costs])
    return lines


def as_text(results: Scoreboard, finding: Finding) -> str:
    """Lay the overview out in columns, with its key."""
    lines = overview(results, finding)
    sought = results.design.sought
    better, aim = ("more accurate", "accuracy") if sought is None else ("better", sought.aim)
    key = (
        "Brackets after a share hold its 95% interval.\n"
        f"> the pick.  * {better} than anything cheaper.  change: points of {aim} against\n"
        "buying everything.  per case: mean price of a new case.  training: one fold's total bill."
        "\nrounds: mean round trips for a new case."
    )
    if sought is not None:
        key += f"\nrecall, precision: of {sought.name!r}.  flagged: the share given that label."
    if results.design.refers:
        key += "\nreferred: the share of cases handed to a person, which the accuracies leave out."
    if results.design.error_cost is not None:
        key += "\nwith errors: the price of a new case plus the mean cost of its mistakes."
    return f"{aligned(lines, right=range(3, len(lines[0])))}\n\n{key}"


def _number(value: float) -> float | None:
    return None if math.isnan(value) else float(f"{value:.14g}")

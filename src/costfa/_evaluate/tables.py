"""An evaluation's tables, as rows of text under a header. An empty cell is not known."""

import math
from collections.abc import Callable, Mapping
from typing import Any

from costfa._base.messages import money
from costfa._evaluate.reference import AGREEMENT
from costfa._evaluate.review import Review
from costfa._evaluate.subgroups import SMALL
from costfa._report.text import Rows, amount, percentage, points, score, with_unit
from costfa._stats.metrics import METRICS

_WHOLE, _PERCENT = "{:,.0f}".format, "{:.1%}".format
_WAYS = {
    "policy": "This policy",
    "policy_in_use": "The same, with the orders that the records lack",
    "in_service": "The model in service",
    "practice": "Today's practice",
    "nothing": "Buying nothing",
    "everything": "Buying everything",
}
_COLUMNS: dict[str, tuple[str, Callable[[float], str]]] = {
    "mean_price": ("Price a case", money),
    "spending": ("Spending", _WHOLE),
    "accuracy": ("Accuracy", _PERCENT),
    "agreement": (AGREEMENT, _PERCENT),
    "missed": ("Missed", _WHOLE),
    "false_alarms": ("False alarms", _WHOLE),
    "referred": ("Referred", _PERCENT),
    "total_cost": ("Total cost", money),
}
_MOST_IN_MATRIX, _LETTERS_ACROSS = 12, 48
"""More classes than this, or more letters in their names, do not fit across a page."""


def comparison(review: Review, ways: Mapping[str, Mapping[str, float]]) -> Rows:
    """Set the policy beside the baselines: for these cases, or for a year."""
    shown = {key: column for key, column in _COLUMNS.items() if key in ways["policy"]}
    refers = any(figures.get("referred") for figures in ways.values())
    if review.trained.goal.refer_cost is None and not refers:
        shown.pop("referred", None)
    if ways is review.yearly and "total_cost" in shown:
        shown["total_cost"] = "Total cost", _WHOLE
    rows = [["", *(title for title, _ in shown.values())]]
    for way in filter(ways.__contains__, _WAYS):
        figures = ways[way]
        cells = [write(figures[key]) if key in figures else "" for key, (_, write) in shown.items()]
        is_reference = review.has_reference and way == "everything"
        rows.append(["Always asking the reference" if is_reference else _WAYS[way], *cells])
    return rows


def promises(review: Review) -> Rows:
    """List each promise with what was got."""
    rows = [[each.promised, each.got, each.status] for each in review.promises]
    return [["Promised", "Got", "Verdict"], *rows]


def worth(review: Review) -> Rows:
    """List each priced item's use, and what changes without it."""
    has_changes = review.outcomes.is_labelled and not review.has_reference
    has_costs = has_changes and review.outcomes.error_costs is not None
    header = ["Item", "Ordered", "List price", "Share of cases", "Share of spending"]
    if has_costs:
        header.append("Worth" if review.trained.policy.result.has_fallback else "Cost of an outage")
    if has_changes:
        header += ["Change in price", "Change in accuracy", "Change in recall"]
    prices, rows = {item.name: item.price for item in review.trained.tariff.items}, [header]
    for name, each in review.worth.items():
        shares = map(_PERCENT, (each.share_of_cases, each.share_of_spending))
        row = [name, each.ordered, money(prices[name]), *shares]
        if has_costs:
            row.append(amount(each.rise) if each.rise.is_defined else "")
        if has_changes:
            row.append(_if_known(money, each.price_change))
            row += [_if_known(points, x) for x in (each.accuracy_change, each.sensitivity_change)]
        rows.append(row)
    return rows


def _if_known(write: Callable[[float], str], value: float) -> str:
    return "" if math.isnan(value) else write(value)


def figures(review: Review) -> Rows:
    """List the metrics of all the cases. It has no header."""
    refers, rows = review.trained.goal.refer_cost is not None, []
    for name, found in review.overall.items():
        if name == "agreement":
            rows.append([AGREEMENT, percentage(found)])
            continue
        title = METRICS[name].title
        if refers and name.endswith("accuracy"):
            title += ", without referred cases"
        if refers or "referred" not in name:
            rows.append([title, with_unit(found, METRICS[name].unit)])
    if review.calibration:
        slope, intercept = map(score, review.calibration.values())
        of_class = f"for {review.positive_class!r}"
        rows.append([f"Calibration slope {of_class} (1 is perfect)", slope])
        rows.append([f"Calibration intercept {of_class} (0 is perfect)", intercept])
    return rows


def classes(review: Review, data: Mapping[str, Any]) -> Rows:
    """List each class's share and rates. ``data`` is that of ``metrics.json``."""
    rates = ["Sensitivity", "Specificity", "Positive predictive value", "Negative predictive value"]
    if review.has_reference:
        rates = [AGREEMENT]
    rows = [["Class", "Share here", "Share in training", *rates]]
    for name, found in review.by_class.items():
        shares = (_PERCENT(data[name][key]) for key in ("share", "share_in_training"))
        rows.append([name, *shares, *map(percentage, found.values())])
    return rows


def confusion(review: Review) -> Rows:
    """Count the labels that each class got. Long names go by a number, so that they fit."""
    counts, names = review.outcomes.confusion(), review.trained.class_names
    short = titles = list(names)
    if max(map(len, names)) * min(len(names), _MOST_IN_MATRIX) > _LETTERS_ACROSS:
        short = [f"#{at}" for at in range(1, len(names) + 1)]
        titles = [f"{number}: {name}" for number, name in zip(short, names, strict=True)]
    if len(names) <= _MOST_IN_MATRIX:
        header = [f"as {label}" for label in short]
        cells = [list(map(_WHOLE, row)) for row in counts]
    else:
        header = ["Labels given"]
        cells = [
            [", ".join(f"{_WHOLE(n)} as {short[at]}" for at, n in enumerate(row) if n)]
            for row in counts
        ]
    rows = [[name, *own] for name, own in zip(titles, cells, strict=True)]
    return [["The reference's answer" if review.has_reference else "True class", *header], *rows]


def with_labels(review: Review) -> Rows:
    """Score the model and its reference on the true labels."""
    rows = [["By the true labels", "This model", "The reference", "Difference, in points"]]
    for name, each in review.with_labels.items():
        other, change = each.reference, each.difference
        row = ["Accuracy" if name is None else f"Recall of {name!r}", percentage(each.model)]
        row.append("" if other is None else percentage(other))
        if change is None or math.isnan(change.low):
            row.append("")
        else:
            row.append(f"{points(change.mean)} ({points(change.low)} to {points(change.high)})")
        rows.append(row)
    return rows


def subgroups(review: Review, column: str) -> Rows:
    """List the figures of one column's subgroups."""
    titles = {"accuracy": "Accuracy", "sensitivity": "Sensitivity", "specificity": "Specificity"}
    if review.has_reference:
        titles = {"agreement": AGREEMENT}
    shares = titles if review.outcomes.is_labelled else {}
    if review.trained.goal.refer_cost is not None:
        shares["referred"] = "Referred"
    amounts = [name for name in ("mean_price", "total_cost") if name in review.overall]
    rows = [["Group", "Cases", *shares.values(), *(METRICS[name].title for name in amounts)]]
    for key, part in review.subgroups[column].items():
        found, name = review.by_subgroup[column][key], key
        if part.shortfalls:
            name += " (clearly worse)"
        if part.outcomes.n_independent < SMALL:
            name += " (small)"
        cells = [percentage(found[each]) for each in shares]
        cells += [amount(found[each]) for each in amounts]
        rows.append([name, _WHOLE(len(part.outcomes)), *cells])
    return rows


def features(review: Review) -> Rows:
    """List what each feature's values are like."""
    rows = [["Feature", "Median (quartiles), or commonest values", "Missing"]]
    for name, own in review.features.items():
        shares = own.get("categories", {})
        values = ", ".join(f"{category} ({share:.0%})" for category, share in shares.items())
        if "quartiles" in own:
            values = "{1:.4g} ({0:.4g} to {2:.4g})".format(*own["quartiles"])
        rows.append([name, values, _PERCENT(own["missing"])])
    return rows

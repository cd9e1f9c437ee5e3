"""What both engines say of a policy: its estimates, its frontier and its certificate."""

from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from costfa.plugin import (
    REFERRED,
    Goal,
    Loss,
    OperatingPoint,
    Outcomes,
    PolicyContext,
    PolicyFamily,
    Proportion,
    Saved,
    money,
    relative_costs,
)

Data = dict[str, Any]
Scored = Callable[[Any], tuple[Outcomes, int, int, int]]
"""From a policy to its outcomes and its choices, as ``PolicyContext.estimates`` takes them."""

EVERY_GOAL = frozenset(
    {"confidence", "error_cost", "error_cost_column", "budget", "refer_cost", "objective"}
    | {"max_alert_rate", "certified"}
)

_FRONTIER_POINTS = 20  # error costs tried for the summary: more are slower
_ALERT_POINTS = 8  # the same under an alert limit, where each takes a search
_FRONTIER_STEP = 1.05  # the least ratio of prices between its lines: less lengthens the table
_CLASS_RATES = ("alert_rate", "recall", "precision")
_NO_GOAL = "No goal was given, so this is the cheapest policy that does about as well as the best."
_FOR_RISKS = "It buys for the Brier score of its probabilities, and not only for its labels."
CONDITIONS = (
    "It covers cases with or without values on file, as long as all that is ordered can be had. "
    "It does not cover a case that meets an outage, or a blank where training saw none."
)


def frontier(
    family: PolicyFamily[Any], scored: Scored, context: PolicyContext, own_loss: Loss | None
) -> list[Data]:
    """Return what some error costs would give. Rates leave out any referred cases.

    ``own_loss`` is the one that the policy was solved with, if any.
    """
    goal, weights = context.goal, family.weights
    lines: list[Data] = []
    last_price = -1.0
    for cost, point in _frontier_points(family, goal, own_loss).items():
        decided = point.labels != REFERRED
        if not decided.any() or point.price <= last_price * _FRONTIER_STEP:
            continue
        last_price, line = point.price, {"error_cost": cost, "mean_price": point.price}
        figures = _frontier_figures(scored, point.policy, context)
        if figures is None:
            break
        if goal.objective == "probability":
            line["brier"] = float(weights @ point.losses) / (2 if family.n_classes == 2 else 1)
        if goal.refer_cost is not None:
            line["referred"] = float(weights @ ~decided)
        lines.append(line | figures)
    return context.frontier(lines) if goal.sought_class is None else lines


def _frontier_points(
    family: PolicyFamily[Any], goal: Goal, own_loss: Loss | None
) -> dict[float, OperatingPoint[Any]]:
    """Return the policy for each of some costs of the costliest error."""
    loss, is_limited = Loss.of(goal, family.n_classes)[0], goal.max_alert_rate is not None
    grid = family.error_costs(_ALERT_POINTS if is_limited else _FRONTIER_POINTS)
    costs = [float(f"{cost:.2g}") for cost in grid]
    if is_limited:
        goals = [attrs.evolve(goal, budget=None, error_cost=loss.costs * cost) for cost in costs]
        return dict(zip(costs, map(family.meet, goals), strict=True))
    if goal.sought_class is not None and own_loss is not None:
        loss = Loss(own_loss.costs)
    return dict(zip(costs, family.sweep(loss, np.array(costs), goal.refer_cost), strict=True))


def _frontier_figures(scored: Scored, policy: Any, context: PolicyContext) -> Data | None:
    """Return a policy's accuracy, and the rates of any class that the goal names."""
    label = context.goal.sought_class
    if label is None:
        accuracy = context.accuracy(*scored(policy))
        return None if accuracy is None else {"accuracy": accuracy.to_dict()}
    found = context.estimates_of(*scored(policy))
    if found is None:
        return None
    rates = {rate: found[rate].get(context.classes[label]) for rate in _CLASS_RATES}
    price = found["mean_price"] + context.tariff.forced_price
    return {"mean_price": price, "accuracy": found["accuracy"], **rates}


def decision_rule(loss: Loss | None = None, error_cost: float = 0) -> Data:
    """Return the costs by which a policy labels, and the expected one over which it refers."""
    if loss is None:
        return {"label_costs": None, "refers_over": None}
    unit = error_cost or 1
    referral = loss.referral * unit if np.isfinite(loss.referral) else None
    return {"label_costs": (loss.costs * unit).tolist(), "refers_over": referral}


def unmet_confidence(unsure: float, confidence: float) -> str | None:
    """Return the shortfall, if most cases stay unsure."""
    if unsure <= 0.5:
        return None
    return (
        f"About {unsure:.0%} of cases never reach a confidence of {confidence:g}. Lower it, or "
        "offer more informative features."
    )


def with_conditions(certificate: Data | None, conditions: str = CONDITIONS) -> Data | None:
    """Add to a certificate which cases it covers."""
    return certificate and certificate | {"statement": f"{certificate['statement']}\n{conditions}"}


def export_certificate(certificate: Data | None) -> dict[str, Any]:
    """Return the state that :func:`restore_certificate` reads."""
    certificate = certificate or {}
    return {"certificate": certificate.get("statement"), "tests": certificate.get("tests")}


def restore_certificate(saved: Saved) -> Data | None:
    """Return a stored policy's certificate, if it has one."""
    if not saved.has("certificate"):
        return None
    tests = saved.optional("tests", list) or []
    return {"statement": saved.get("certificate", str), "tests": tests}


def describe(summary: Data, context: PolicyContext, source: str) -> str:
    """Word all but the rules. ``source`` says what cases the estimates come from."""
    goal = context.goal
    given = goal.certified or any(
        g is not None for g in (goal.confidence, goal.error_cost, goal.budget, goal.max_alert_rate)
    )
    estimated = estimate_lines(summary["estimates"], source)
    if summary["estimates"] and goal.sought_class is not None:
        estimated = _class_lines(summary["estimates"], source, context)
    elif goal.has_reference:
        estimated = agreement_lines(summary["estimates"], source)
    if "mean_wait" in (summary["estimates"] or ()):
        estimated += (
            f"\nA case's waits add up to a mean of {summary['estimates']['mean_wait']:.4g}."
        )
    sections = [
        summary["certificate"] and summary["certificate"]["statement"],
        None if given or summary["label_costs"] is None else _NO_GOAL,
        _FOR_RISKS if goal.objective == "probability" else None,
        estimated,
        _frontier_table(summary["frontier"], context),
    ]
    return "\n\n".join(filter(None, sections))


def estimate_lines(estimates: Data | None, source: str) -> str:
    """Return the estimates in words. ``source`` says what cases they come from."""
    if estimates is None:
        return "There is no estimate for new cases. To get one, evaluate the model on some."
    price = f"a mean price of {money(estimates['mean_price'])}"
    opening = f"Estimated for new cases: {price} in {estimates['mean_rounds']:.1f} rounds"
    total = estimates["total_cost"]
    if estimates["accuracy"] is None:
        return f"{opening}. Every case is referred, so there is no accuracy to state."
    lines = [f"{opening}, and an accuracy of {Proportion.from_dict(estimates['accuracy'])}."]
    if "referred" in estimates:
        lines.append(
            f"{estimates['referred']:.1%} of cases are referred, and the accuracies here leave "
            "them out. Counting them as right, it is "
            f"{Proportion.from_dict(estimates['accuracy_with_referred'])}."
        )
    recalls = (f"{name} {Proportion.from_dict(r)}" for name, r in estimates["recall"].items())
    lines.append(f"Recall: {', '.join(recalls)}.")
    costs = "" if total is None else f" A case costs {money(total)} in all, with its errors."
    lines.append(f"The Brier score is {estimates['brier']:.3f}.{costs}")
    lines.append(
        f"These come from {source.format(estimates['cases'])}. The accuracy, the recalls and any "
        f"total cost allow for that. Plan on an accuracy of {estimates['plan_on']:.3f}, the "
        "interval's lower end. Only a certified goal, such as min_accuracy, gives a guarantee."
    )
    return "\n".join(lines)


def _class_lines(estimates: Data, source: str, context: PolicyContext) -> str:
    """Word the estimates for the class that the goal names."""
    goal = context.goal
    assert goal.sought_class is not None
    name = context.classes[goal.sought_class]
    lines = [
        f"Estimated for new cases: a mean price of {money(estimates['mean_price'])} in "
        f"{estimates['mean_rounds']:.1f} rounds."
    ]
    flagged = estimates["alert_rate"].get(name)
    if flagged:
        value, low, high = (f"{100 * flagged[key]:.3g}%" for key in ("value", "low", "high"))
        lines.append(f"It flags {value} of cases as {name!r} (95% interval {low} to {high}).")
    for rate in ("recall", "precision"):
        if name in estimates[rate]:
            share = Proportion.from_dict(estimates[rate][name])
            lines.append(f"The {rate} of {name!r} is {share}.")
    if goal.min_accuracy is not None and estimates["accuracy"]:
        lines.append(f"The accuracy is {Proportion.from_dict(estimates['accuracy'])}.")
    if "referred" in estimates:
        lines.append(f"{estimates['referred']:.1%} of cases are referred, and left out of those.")
    if estimates["total_cost"] is not None:
        lines.append(f"A case costs {money(estimates['total_cost'])} in all, with its errors.")
    lines.append(
        f"These come from {source.format(estimates['cases'])}. The recall, the precision and any "
        "total cost allow for that. Only a certified goal, such as min_recall, gives a guarantee."
    )
    return "\n".join(lines)


def agreement_lines(estimates: Data | None, source: str) -> str:
    """Do as :func:`estimate_lines`, where the labels are a reference's answers."""
    if estimates is None:
        return estimate_lines(None, source)
    each = (f"{name} {Proportion.from_dict(r)}" for name, r in estimates["recall"].items())
    return (
        f"Estimated for new cases: a mean price of {money(estimates['mean_price'])} in "
        f"{estimates['mean_rounds']:.1f} rounds, and an agreement with the reference of "
        f"{Proportion.from_dict(estimates['accuracy'])}.\nFor each of its answers: "
        f"{', '.join(each)}.\nThese come from {source.format(estimates['cases'])}. Only a "
        "certified goal, such as min_agreement, gives a guarantee. Agreement does not show that "
        "the answers are right."
    )


def _frontier_table(points: list[Data], context: PolicyContext) -> str | None:
    if not points:
        return None
    if context.goal.objective == "probability":
        rows = (f"{money(point['mean_price']):>14}  {point['brier']:.4f}" for point in points)
        heading = "The frontier, estimated in the same way: what another budget would give."
        return "\n".join([heading, f"{'mean price':>14}  Brier score", *rows])
    if context.goal.sought_class is not None:
        return _class_frontier_table(points, context.goal)
    k = len(context.classes)
    even = np.array_equal(relative_costs(context.goal.error_cost, k)[0], 1 - np.eye(k))
    measure = "agreement with the reference" if context.goal.has_reference else "accuracy"
    lines = [
        "The frontier, estimated in the same way: what another error_cost would give."
        + ("" if even else " It is that of the costliest error, with the others in proportion."),
        f"{'error_cost':>14}  {'mean price':>10}  {measure}",
    ]
    for point in points:
        cost, price = money(point["error_cost"]), money(point["mean_price"])
        left_out = f", without the {point['referred']:.1%} referred" if "referred" in point else ""
        lines.append(
            f"{cost:>14}  {price:>10}  {Proportion.from_dict(point['accuracy'])}{left_out}"
        )
    return "\n".join(lines)


def _class_frontier_table(points: list[Data], goal: Goal) -> str:
    other = "at this policy's threshold of risk. These policies are not certified"
    if goal.max_alert_rate is not None:
        other = "within the same alert limit"
    lines = [
        f"The frontier, estimated in the same way: what another price would give {other}.",
        f"{'mean price':>14}  {'flagged':>8}  {'recall (95%)':<22}  precision (95%)",
    ]
    for point in points:
        flagged = f"{100 * point['alert_rate']['value']:.3g}%"
        recall, precision = (
            "{value:.3f} ({low:.3f} to {high:.3f})".format_map(point[rate]) if point[rate] else ""
            for rate in ("recall", "precision")
        )
        left_out = f", without the {point['referred']:.1%} referred" if "referred" in point else ""
        price = money(point["mean_price"])
        lines.append(f"{price:>14}  {flagged:>8}  {recall:<22}  {precision}{left_out}")
    return "\n".join(lines)

"""A fitted model as data, and in words."""

from functools import partial
from typing import Any

import attrs
import numpy as np

from costfa._base.blame import Blame
from costfa._base.messages import listing, money
from costfa._buying.records import Bill
from costfa._contracts.policy import PolicyContext
from costfa._contracts.rules import Rulebook
from costfa._estimators.rule_data import rules_data
from costfa._estimators.rule_text import rules_text
from costfa._goals.amounts import alike
from costfa._goals.combining import given_goals
from costfa._records import not_ordered
from costfa._records.blanks import BOTH_READINGS
from costfa._runtime.fitted_model import FittedModel
from costfa._settings.settings import SETTINGS
from costfa._stats.outcomes import Outcomes
from costfa._stats.rare_classes import rare_classes


def rulebook(trained: FittedModel) -> Rulebook | None:
    """Return the policy's rules, if it gives them. With costs from a column, a typical case's."""
    with Blame(trained.policy):
        return trained.policy.result.rulebook(_context(trained))


def summary(trained: FittedModel, bill: Bill) -> dict[str, Any]:
    """Return what holds for every method, with the policy's own summary."""
    with Blame(trained.policy):
        own = trained.policy.result.summary(_context(trained))
    if book := rulebook(trained):
        own = rules_data(book, trained.class_names) | own
    common = _common(trained, bill, book)
    return {"estimates": None, "frontier": [], "certificate": None, **own, **common}


def describe(trained: FittedModel, bill: Bill) -> str:
    """Return the same in words."""
    with Blame(trained.policy):
        policy = trained.policy.result.describe(_context(trained))
    book = rulebook(trained)
    said = _common(trained, bill, book)
    paid = said["training"]
    lines = [
        f"Method {said['method']!r}, for the classes {listing(said['classes'])}.",
        f"Training cost {money(paid['total'])} in total for {paid['cases']:,} cases, a mean of "
        f"{money(paid['mean'])}. All {len(said['prices'])} features cost "
        f"{money(said['full_price'])} a case.",
    ]
    if goal := [f"{name}={trained.settings[name]}" for name in said["goal"]]:
        lines.append(f"The goal is {', '.join(goal)}.")
    if said["max_cost"] is not None:
        lines.append(f"No case costs more than {money(said['max_cost'])}.")
    if said["max_rounds"] is not None:
        lines.append(f"No case waits for results more than {said['max_rounds']} times.")
    lines += said["caveats"]
    if said["shortfall"]:
        lines.append(f"The goal is not met. {said['shortfall']}")
    lines += ["", policy]
    if book:
        lines += ["", rules_text(book, trained.class_names)]
    return "\n".join(lines)


def _common(trained: FittedModel, bill: Bill, book: Rulebook | None) -> dict[str, Any]:
    tariff, context = trained.tariff, trained.context()
    goal, classes = context.goal, context.classes
    values = {name: getattr(goal, name) for name in given_goals(trained.settings)}
    if goal.error_cost is not None:
        matrix = goal.error_cost.astype(object)
        for name, where in trained.error_costs.columns.items() if trained.error_costs else ():
            matrix[where] = name
        values["error_cost"] = matrix.tolist()
    for name in [name for name in values if SETTINGS[name].by_class]:
        values[name] = {classes[at]: least for at, least in values[name].items()}
    weights = _class_weights(trained, book)
    return {
        "method": trained.policy.name,
        "classes": list(classes),
        "prices": dict(zip(trained.names, tariff.list_prices.tolist(), strict=True)),
        "items": [
            {"name": i.name, "features": [trained.names[j] for j in i.features], "price": i.price}
            for i in tariff.items
        ],
        "full_price": tariff.full_price,
        "may_buy": trained.needed,
        "goal": values,
        "shortfall": trained.shortfall,
        "class_weights": weights,
        "caveats": _caveats(trained) + _class_caveats(trained, weights),
        "groups": list(trained.sampling.groups),
        "max_cost": tariff.max_cost,
        "max_rounds": tariff.max_rounds,
        "training": {"total": bill.total, "mean": bill.mean, "cases": len(bill.bought)},
    }


def _caveats(trained: FittedModel) -> list[str]:
    caveats = [trained.sampling.finding()] if trained.sampling.were_found else []
    if trained.unclear:
        caveats.append(BOTH_READINGS.format(listing(trained.names[j] for j in trained.unclear)))
    if trained.recorded is not None and (trained.schema.not_ordered or not trained.unclear):
        caveats.append(not_ordered.ASSUMPTION)
    if trained.cost_columns and (costs := trained.goal.error_cost) is not None:
        caveats.append(
            f"Each case gets the policy for its own {listing(trained.cost_columns)}: the more that "
            "a mistake would cost, the more it buys. The rules and the frontier below are for a "
            f"typical case, whose costliest mistake is {money(costs.max())}. The estimates are for "
            "all cases, and there are none unless the model was fitted with those columns."
        )
    return caveats


def _class_weights(trained: FittedModel, book: Rulebook | None) -> dict[str, float] | None:
    """Return what a case of each class counts for, if no goal was given and they differ."""
    costs = book and book.label_costs
    if not trained.goal.weighs_rare_classes or not isinstance(costs, list):
        return None
    weights = np.max(costs, axis=1)
    if not np.ptp(weights):
        return None
    return dict(zip(trained.class_names, (weights / weights.min()).tolist(), strict=True))


def _class_caveats(trained: FittedModel, weights: dict[str, float] | None) -> list[str]:
    rare = [trained.class_names[label] for label in rare_classes(trained.prior)]
    if weights is None:
        if not rare or not trained.goal.weighs_rare_classes:
            return []
        return [
            f"No goal was given, and the rare class {listing(rare)} has no extra weight, so few of "
            "its cases may be found. Either these cases do not show that the features can find it, "
            "or the method does not weigh classes. To seek it, give an error_cost for each class."
        ]
    rarest = max(weights, key=weights.__getitem__)
    return [
        f"No goal was given and the class {rarest!r} is rare, so the classes are weighted as in "
        f"balanced accuracy: missing a case of {rarest!r} counts as {weights[rarest]:.0f} mistakes "
        "on the commonest class. That finds more of it, with more false alarms and a lower "
        "accuracy. To weigh mistakes in another way, give an error_cost."
    ]


def _context(trained: FittedModel) -> PolicyContext:
    restate = partial(_restated, trained)
    context = attrs.evolve(trained.context(), restate=restate, correction=trained.correction)
    if trained.cost_columns:
        return attrs.evolve(context, by_own_costs=lambda typical: _by_own_costs(trained))
    return context


def _restated(trained: FittedModel, outcomes: Outcomes) -> Outcomes | None:
    if trained.sampling.has_hidden_copies:
        return None
    if trained.recorded is None:
        return outcomes
    undeclared = trained.unclear if trained.schema.not_ordered is None else ()
    return not_ordered.restated(outcomes, trained.recorded, undeclared)


def _by_own_costs(trained: FittedModel) -> Outcomes | None:
    """Take each held-out case's outcome from the policy for its own amounts."""
    costs, parts = trained.error_costs, []
    if costs is None or not trained.amounts.keys() >= set(trained.cost_columns):
        return None
    amounts = np.column_stack([trained.amounts[name] for name in trained.cost_columns])
    for point, rows in alike(amounts).items():
        found = trained.policy_for(point).outcomes(context := trained.context(point))
        if found is None or found.rows is None:
            return None
        here = np.isin(found.rows, rows)
        own = attrs.evolve(found, weights=found.weights / found.weights.sum()).take(here)
        parts.append(attrs.evolve(own, error_costs=own.costs(context.goal)))
    return Outcomes.joined(parts)

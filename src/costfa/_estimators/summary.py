"""A fitted model as data, and in words."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import attrs
import numpy as np

from costfa._base.blame import Blame
from costfa._base.messages import listing, money, warn
from costfa._buying.records import Bill
from costfa._buying.tariff import Tariff
from costfa._contracts.policy import PolicyContext
from costfa._contracts.rules import Rulebook
from costfa._estimators.kind_outcomes import own_outcomes
from costfa._estimators.kind_text import cut_off_branches, kind_name, term_sentences
from costfa._estimators.rule_data import rules_data
from costfa._estimators.rule_text import rules_text
from costfa._goals.combining import given_goals
from costfa._prices.terms import RULES
from costfa._records import log_training, not_ordered
from costfa._records.blanks import BOTH_READINGS
from costfa._runtime.fitted_model import FittedModel
from costfa._runtime.kinds import rule_sentences
from costfa._settings.settings import SETTINGS
from costfa._stats.outcomes import Outcomes
from costfa._stats.rare_classes import rare_classes

_MOST_KINDS_SHOWN = 8
"""Kinds of case whose rules are written out. More cover rarer cases, at length."""


def rulebook(trained: FittedModel) -> Rulebook | None:
    """Return the policy's rules, if it gives them. With costs from a column, a typical case's."""
    with Blame(trained.policy):
        book = trained.usual_policy.rulebook(_context(trained))
    return book and _after_forced(book, trained.exact_for(trained.commonest_kind))


def rulebooks(trained: FittedModel) -> dict[str, Rulebook]:
    """Return the rules of the commonest kinds of case, by their headings. One kind has none."""
    if not (trained.has_kinds and trained.tariff.terms.columns):
        book = rulebook(trained)
        return {"": book} if book else {}
    books, n_cases = {}, len(trained.terms.values)
    for kind, rows in list(trained.training_kinds.items())[:_MOST_KINDS_SHOWN]:
        context = attrs.evolve(trained.context(kind=kind), cases=np.isin(range(n_cases), rows))
        with Blame(trained.policy):
            book = trained.policy_for((), kind).rulebook(context)
        if book:
            rules = [s for rule in RULES for s in rule_sentences(trained.tariff, kind, rule)]
            share = f"{len(rows) / n_cases:.1%} of cases, which the shares below are of"
            heading = f"Where {kind_name(trained, kind)} ({share})."
            books[" ".join([heading, *rules])] = _after_forced(book, trained.exact_for(kind))
    return books


def _after_forced(book: Rulebook, tariff: Tariff) -> Rulebook:
    """Put the forced items, which the policy takes as free, into the first order."""
    if not tariff.forced:
        return book
    forced, start = sorted(tariff.forced), book.start
    rounds = tuple(tuple(item.name for item in items) for items in tariff.rounds(forced))
    start = attrs.evolve(
        start,
        rounds=rounds + start.rounds,
        round_trips=tariff.round_trips(forced) + start.round_trips,
        price=tariff.price(forced) + start.price,
    )
    return attrs.evolve(book, start=start)


def summary(trained: FittedModel, bill: Bill) -> dict[str, Any]:
    """Return what holds for every method, with the policy's own summary."""
    with Blame(trained.policy):
        own = trained.usual_policy.summary(_context(trained))
    if book := rulebook(trained):
        own = rules_data(book, trained.class_names) | own
    if trained.has_kinds and trained.tariff.terms.columns:
        own["kinds"] = [
            {"heading": heading, **rules_data(each, trained.class_names)}
            for heading, each in rulebooks(trained).items()
        ]
    common = _common(trained, bill, book)
    return {"estimates": None, "frontier": [], "certificate": None, **own, **common}


def describe(trained: FittedModel, bill: Bill) -> str:
    """Return the same in words."""
    with Blame(trained.policy):
        policy = trained.usual_policy.describe(_context(trained))
    book = rulebook(trained)
    said = _common(trained, bill, book)
    paid = said["training"]
    usual = " at the usual prices" if said["price_columns"] else ""
    lines = [
        f"Method {said['method']!r}, for the classes {listing(said['classes'])}.",
        f"Training cost {money(paid['total'])} in total for {paid['cases']:,} cases, a mean of "
        f"{money(paid['mean'])}. All {len(said['prices'])} features cost "
        f"{money(said['full_price'])} a case{usual}.",
    ]
    if trained.reference is not None:
        alone = trained.tariff.price([trained.reference.feature])
        is_tree = book is not None and book.kind == "tree"
        use = "This model never orders it." if is_tree else "No stage of this model orders it."
        if trained.reference.name in said["may_buy"]:
            use = "A case that orders it gets its answer."
        lines.append(
            f"The classes are the answers of the reference, {trained.reference.name!r}, which "
            f"costs {money(alone)} a case with all that it requires. {use}"
        )
    if goal := [f"{name}={trained.settings[name]}" for name in said["goal"]]:
        lines.append(f"The goal is {', '.join(goal)}.")
    lines += limit_sentences(said)
    lines += said["caveats"]
    if said["shortfall"]:
        lines.append(f"The goal is not met. {said['shortfall']}")
    lines += ["", policy]
    for heading, each in rulebooks(trained).items():
        lines += ["", *filter(None, [heading]), rules_text(each, trained.class_names)]
    return "\n".join(lines)


def limit_sentences(summary: Mapping[str, Any]) -> Iterator[str]:
    """Yield a summary's hard limits in words."""
    if summary["max_cost"] is not None:
        yield f"No case costs more than {money(summary['max_cost'])}."
    if summary["max_rounds"] is not None:
        yield f"No case waits for results more than {summary['max_rounds']} times."
    if summary["max_wait"] is not None:
        yield f"No case's waits add up to more than {summary['max_wait']:g}."


def warn_if_unjudged(trained: FittedModel) -> None:
    """Say why a policy from a log has no estimates, if the log is the cause."""
    recorded, outcomes = trained.recorded, own_outcomes(trained)
    if recorded is None or outcomes is None or log_training.restated(outcomes, recorded):
        return
    if outcomes.rows is None:
        warn(
            f"The method {trained.policy.name!r} gives no estimates from a log. Evaluate the model "
            "on a later part of the log."
        )
        return
    _, unsupported = recorded.weights(outcomes.rows, outcomes.bought)
    unseen = (outcomes.bought & ~recorded.mask[outcomes.rows])[unsupported].any(axis=0)
    warn(
        f"The policy buys {listing(np.compress(unseen, trained.names))} for kinds of case that "
        "never had that in the log, so it has no estimates, and may do worse than it seems. Run "
        "the model in service with audits, or with more of them."
    )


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
        "reference": trained.reference and trained.reference.name,
        "sought_class": None if goal.sought_class is None else classes[goal.sought_class],
        "shortfall": trained.shortfall,
        "class_weights": weights,
        "caveats": _caveats(trained, book) + _class_caveats(trained, weights),
        "groups": list(trained.sampling.groups),
        "max_cost": tariff.max_cost,
        "max_rounds": tariff.max_rounds,
        "max_wait": tariff.max_wait,
        "rule_columns": tariff.terms.flags,
        "price_columns": list(tariff.terms.usual),
        "training": {"total": bill.total, "mean": bill.mean, "cases": len(bill.bought)},
    }


def _caveats(trained: FittedModel, book: Rulebook | None) -> list[str]:
    caveats = [trained.sampling.finding()] if trained.sampling.were_found else []
    if trained.unclear:
        caveats.append(BOTH_READINGS.format(listing(trained.names[j] for j in trained.unclear)))
    if trained.recorded is not None and trained.recorded.draw is not None:
        caveats.append(log_training.CAVEAT)
    elif trained.recorded is not None and (trained.schema.not_ordered or not trained.unclear):
        caveats.append(not_ordered.ASSUMPTION)
    if trained.cost_columns and (costs := trained.goal.error_cost) is not None:
        caveats.append(
            f"Each case gets the policy for its own {listing(trained.cost_columns)}: the more that "
            "a mistake would cost, the more it buys. The rules and the frontier below are for a "
            f"typical case, whose costliest mistake is {money(costs.max())}. The estimates are for "
            "all cases, and there are none unless the model was fitted with those columns."
        )
    caveats += term_sentences(trained)
    if book is not None and book.kind == "tree":
        for kind in list(trained.training_kinds)[:_MOST_KINDS_SHOWN]:
            caveats += cut_off_branches(trained, kind, book)
    if trained.has_kinds and len(trained.training_kinds) > _MOST_KINDS_SHOWN:
        caveats.append(
            f"Training had {len(trained.training_kinds)} kinds of case. The rules of the "
            f"{_MOST_KINDS_SHOWN} commonest are shown, and explain gives those of any one case."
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
    if trained.reference is not None:
        return []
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
    context, own = trained.context(kind=trained.commonest_kind), partial(own_outcomes, trained)
    return attrs.evolve(context, restate=restate, correction=trained.correction, by_own_costs=own)


def _restated(trained: FittedModel, outcomes: Outcomes) -> Outcomes | None:
    if trained.sampling.has_hidden_copies:
        return None
    if trained.recorded is None:
        return outcomes
    if trained.recorded.draw is not None:
        return log_training.restated(outcomes, trained.recorded)
    undeclared = trained.unclear if trained.schema.not_ordered is None else ()
    return not_ordered.restated(outcomes, trained.recorded, undeclared)

"""A price list's rules, and the kinds of case that they make, in words."""

from collections.abc import Iterator

from costfa._base.messages import listing, money
from costfa._buying.terms import Kind
from costfa._contracts.rules import Rulebook
from costfa._estimators.rule_data import arrivals
from costfa._prices.terms import EVERY_CASE
from costfa._runtime.fitted_model import FittedModel


def kind_name(trained: FittedModel, kind: Kind) -> str:
    """Return what sets a kind apart, as in "pregnant is true and fee is about 30"."""
    terms, parts = trained.tariff.terms, []
    for column, value in zip(terms.columns, kind, strict=True):
        if column in terms.flags:
            parts.append(f"{column} is {'true' if value else 'false'}")
        elif value in trained.terms.grid.levels.get(column, ()):
            parts.append(f"{column} is {value:.10g}")
        else:
            bound = "about" if trained.tariff.max_cost is None else "up to"
            parts.append(f"{column} is {bound} {money(value)}")
    return " and ".join(parts)


def term_sentences(trained: FittedModel) -> Iterator[str]:
    """Say what is forced and barred for whom, and what follows for the figures and the rules."""
    tariff, terms = trained.tariff, trained.tariff.terms
    wording = {
        "always": "is ordered first, unless it is on file or barred",
        "never": "is never ordered, nor is a panel that holds it or an item that requires it",
    }
    for rule, conditions in terms.rules.items():
        for condition, features in conditions.items():
            whom = "For every case" if condition == EVERY_CASE else f"Where {condition} is true"
            names = listing(dict.fromkeys(trained.names[j] for j in features))
            yield f"{whom}, {names} {wording[rule]}."
    if terms.usual:
        yield f"Each case pays its own prices, by its {listing(terms.usual)}."
    if tariff.if_empty:
        names = listing(item.name for item in tariff.if_empty)
        yield f"An empty result of {names} has its own price. Rules show the higher of the two."
    if terms.columns and trained.has_kinds:
        yield (
            "Each kind of case has its own policy. The estimates are for all cases, and the "
            f"frontier is for those where {kind_name(trained, trained.commonest_kind)}."
        )
    elif terms.columns:
        yield (
            f"The method {trained.policy.name!r} has one policy, made for the usual prices and for "
            "cases that no rule covers. Others follow it as far as their rules allow, so there are "
            "no estimates. The method 'auto' plans for each kind of case."
        )


def cut_off_branches(trained: FittedModel, kind: Kind, tree: Rulebook) -> Iterator[str]:
    """Name the orders of a tree that one kind's forced items or prices put past a hard limit."""
    if not (trained.tariff.terms.columns and trained.tariff.is_limited):
        return
    tariff = trained.tariff_for(kind)
    for way in arrivals(tree):
        asked = [[trained.positions[name] for name in order.features] for order in way.orders]
        is_open = tariff.allows(asked[:-1]) and tariff.barred.isdisjoint(asked[-1])
        if is_open and not tariff.allows(asked):
            branch = f" if {' and '.join(map(str, way.tests))}" if way.tests else ""
            yield (
                f"Where {kind_name(trained, kind)}, {listing(way.orders[-1].features)} cannot be "
                f"had within the hard limits{branch}. The counts after it still include such cases."
            )

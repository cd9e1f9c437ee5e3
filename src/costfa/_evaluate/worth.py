"""What each priced item is worth: the same cases are decided again without it."""

import math
from collections import Counter
from collections.abc import Container, Mapping

import attrs
import numpy as np

from costfa._evaluate.pairing import rise_in_total_cost
from costfa._evaluate.promises import FEWEST_CASES
from costfa._evaluate.stated import Stated
from costfa._evaluate.trial import Trial
from costfa._prices.items import Item
from costfa._runtime.decisions import Decisions
from costfa._runtime.fitted_model import FittedModel
from costfa._stats.differences import exactly, mean_change
from costfa._stats.estimates import Estimate
from costfa._stats.metrics import RATES
from costfa._stats.outcomes import Outcomes

_UNKNOWN = Estimate(math.nan)
_MOST_DECISIONS, _FEWEST_CASES = 200_000, 2000
"""Cases are sampled to keep all the runs within the first. More narrow the intervals, slowly."""


@attrs.frozen(kw_only=True)
class Worth:
    """One item's use, and what changes without it. What cannot be known is NaN.

    Attributes
    ----------
    ordered : {"by rule", "by plan", "as a fallback", "never"}
    share_of_cases, share_of_spending : float
    rise : Estimate
        In a case's total cost.
    price_change, accuracy_change, sensitivity_change : float
    """

    ordered: str
    share_of_cases: float
    share_of_spending: float
    rise: Estimate = _UNKNOWN
    price_change: float = math.nan
    accuracy_change: float = math.nan
    sensitivity_change: float = math.nan


def worth_of_items(
    trial: Trial,
    decisions: Decisions,
    shares: Mapping[str, float],
    stated: Stated,
    positive: int,
    complete: Trial | None = None,
) -> dict[str, Worth]:
    """Return each priced item's worth, by falling share of spending.

    ``shares`` are those of the cases that ordered each item. Of a log, only the ``complete`` cases
    show what the policy would do without an item.
    """
    trained, outcomes = trial.trained, trial.outcomes(decisions)
    items = [item for item in trained.tariff.items if item.price > 0]
    spending = {
        item.name: shares.get(item.name, 0) * _price_paid(item, trained, decisions)
        for item in items
    }
    roles = _roles(trained, shares)
    # An item that no case ordered, and that is in no plan, cannot be missed.
    in_use = [item.name for item in items if roles[item.name] == "by plan" or item.name in shares]
    most = max(_MOST_DECISIONS // max(len(in_use), 1), _FEWEST_CASES)
    sample = _sampled(complete or trial, most)
    can_tell = outcomes.is_labelled and (
        complete is None or len(sample.cases.truth) >= FEWEST_CASES
    )
    before = sample.outcomes(sample.decide()) if can_tell and sample is not trial else outcomes
    found = {}
    for item in sorted(items, key=lambda item: -spending[item.name]):
        worth = Worth(
            ordered=roles[item.name],
            share_of_cases=shares.get(item.name, 0.0),
            share_of_spending=spending[item.name] / (sum(spending.values()) or 1),
        )
        is_absent = all(trained.names[j] in trial.absent for j in item.features)
        if can_tell and not is_absent and trained.reference is None:
            after = sample.outcomes(sample.decide([item.name])) if item.name in in_use else before
            worth = attrs.evolve(
                worth,
                rise=_rise(before, after, trained, stated),
                price_change=mean_change(before, after.price - before.price).mean,
                accuracy_change=_change("accuracy", before, after, positive),
                sensitivity_change=_change("recall", before, after, positive),
            )
        found[item.name] = worth
    return found


def _rise(before: Outcomes, after: Outcomes, trained: FittedModel, stated: Stated) -> Estimate:
    """Return the cost of an outage, with an interval for the rise that a new fit would show.

    A new fit also differs by the luck of training. It cannot tell apart policies whose total costs
    are within the error of its own estimate, so that error is joined to the interval's.
    """
    if before.error_costs is None:
        return _UNKNOWN
    found = exactly(0.0) if after is before else rise_in_total_cost(before, after, trained.goal)
    luck = stated.margin(before, before.price + before.error_costs)
    low = found.mean - math.hypot(found.mean - found.low, luck)
    high = found.mean + math.hypot(found.high - found.mean, luck)
    if not trained.policy.result.has_fallback:  # A new fit may find a substitute, and lose nothing.
        low = min(low, -luck)
    return Estimate(found.mean, low, high)


def _change(rate: str, before: Outcomes, after: Outcomes, label: int) -> float:
    return RATES[rate].estimate(after, label).mean - RATES[rate].estimate(before, label).mean


def _roles(trained: FittedModel, ordered: Container[str]) -> dict[str, str]:
    """Say how each item comes to be ordered. Of overlapping ones, a plan may use just some."""
    needed = [trained.position(name) for name in trained.needed]
    planned = {item.name for items in trained.tariff.rounds(needed) for item in items}
    may_be_read = {*needed, *trained.policy.result.fallback_features}
    lines = trained.tariff.prices.values()
    forced = {j for j, line in enumerate(lines) if line.terms.get("always")}
    shared, roles = _sold_in_several(trained), {}
    for item in trained.tariff.items:
        was_ordered = item.name in ordered
        is_planned = item.name in planned
        if shared.intersection(item.features):
            is_planned = was_ordered and not set(needed).isdisjoint(item.features)
        if was_ordered and not forced.isdisjoint(item.features):
            roles[item.name] = "by rule"
        elif is_planned:
            roles[item.name] = "by plan"
        elif was_ordered or may_be_read.intersection(item.features):
            roles[item.name] = "as a fallback"
        else:
            roles[item.name] = "never"
    return roles


def _sold_in_several(trained: FittedModel) -> set[int]:
    sellers = Counter(j for item in trained.tariff.items for j in item.features)
    return {j for j, count in sellers.items() if count > 1}


def _price_paid(item: Item, trained: FittedModel, decisions: Decisions) -> float:
    """Return the mean price of an order. A bill is by feature, so overlaps take the list price."""
    if item.name not in decisions._orders or _sold_in_several(trained) & set(item.features):
        return item.price
    paid = sum(decisions.bill.by_feature[trained.names[j]] for j in item.features)
    return paid / int(decisions._orders[item.name].sum())


def _sampled(trial: Trial, most: int) -> Trial:
    """Draw at most so many cases, evenly from the classes, with weights that undo that."""
    cases = trial.cases
    if len(cases.truth) <= most:
        return trial
    rng = np.random.default_rng(0)
    weights = np.zeros(len(cases.truth))
    classes = np.unique(cases.truth)
    for label in classes:
        rows = np.flatnonzero(cases.truth == label)
        drawn = rng.permutation(rows)[: math.ceil(most / len(classes))]
        weights[drawn] = len(rows) / len(drawn)
    if cases.weights is not None:
        weights *= cases.weights
    sample = attrs.evolve(cases, weights=weights).take(np.flatnonzero(weights))
    return attrs.evolve(trial, cases=sample)

"""Giving a trained model new prices."""

from typing import Any

import attrs
import numpy as np

from costfa._base.blame import Blame
from costfa._base.messages import listing, near_miss, warn
from costfa._buying.exact_tariff import ExactTariff
from costfa._buying.tariff import Tariff
from costfa._estimators.preparation import make_tariff
from costfa._estimators.rule_data import arrivals
from costfa._estimators.shared_goal import with_shared_goal
from costfa._estimators.summary import rulebook
from costfa._goals.amounts import check_free
from costfa._goals.goals import Goal
from costfa._prices.new_prices import updated
from costfa._runtime.features import price_list
from costfa._runtime.fitted_model import FittedModel
from costfa.errors import DataError, SettingError

_FAR = 3
"""The relative change in a price past which a refit is advised. Lower warns sooner."""
_SLIGHT = 0.02
"""Of the mean price: changes below it hardly count. Higher overlooks the cheap features."""
_DROPPED = (
    "Its certificate was dropped, since under the new prices it buys in another way than the one "
    "that was tested. Fit again to certify it."
)


def repriced(trained: FittedModel, given: Any) -> FittedModel:
    """Return the model under new prices, and warn if it has lost anything by them."""
    prices = price_list(given, trained.names)
    prices = prices._and_free([name for name in trained.cost_columns if name in trained.names])
    old, names = trained.tariff, list(trained.names)
    reference = trained.reference and trained.reference.name
    if reference and reference not in prices and not old.prices[reference].cost:
        names.remove(reference)  # It keeps its line.
    check_free(trained.cost_columns, prices)
    others = [name for name in prices if name not in (*trained.names, *trained.schema.ignore)]
    if absent := [name for name in names if name not in prices]:
        raise DataError(
            f"The new prices lack {listing(absent)}. {near_miss(absent[0], others)}Give every "
            "feature's price, changed or not."
        )
    if others:
        warn(f"The model was not trained on {listing(others)}, so only a new fit could buy that.")
    quoted = {name: float(old.list_prices[trained.positions[name]]) for name in names}
    prices = updated(old.prices._only(names), prices, quoted)
    lines = old.prices._lines | prices._lines
    prices = prices._replaced(lines, by_item=prices._by_item)._only(trained.names)
    tariff = make_tariff(prices, trained.settings)
    _check_same_terms(old, tariff)
    _check_forced(trained, tariff)
    first = old.list_prices if trained.first_prices is None else trained.first_prices
    settings = {**trained.settings, "prices": tariff.prices}
    if prices == old.prices and prices._by_item == old.prices._by_item:
        # Solving again could move a cut-off, and so change a bill.
        return attrs.evolve(trained, settings=settings, tariff=tariff)
    new = attrs.evolve(trained, settings=settings, tariff=tariff, first_prices=first)
    moved, context = _moved(new), new.context()
    with Blame(trained.policy):
        keeps_certificate = not (moved or trained.has_kinds) and _buys_alike(trained, tariff)
        if not context.goal.certified or keeps_certificate:
            policy = trained.policy.result.with_prices(context)
        else:
            policy = trained.policy.result.with_prices(attrs.evolve(context, goal=Goal()))
            policy = policy.with_goal(context)
            new = attrs.evolve(new, lapse=trained.shortfall or _DROPPED)
    new = attrs.evolve(new, policy=attrs.evolve(trained.policy, result=policy))
    new = with_shared_goal(new)
    _check_limits(new)
    if moved:
        warn(
            f"The price of {listing(moved)} has changed so much, relative to the others, that "
            "a new fit is likely to do better. Refit on the training data if you have it."
        )
    return new


def _check_same_terms(old: ExactTariff, new: ExactTariff) -> None:
    """Refuse new rules and columns, of which the model has no record for its training cases."""
    emptied = [{j for item in each.if_empty for j in item.features} for each in (old, new)]
    is_same = old.terms.rules == new.terms.rules and old.terms.columns == new.terms.columns
    if not is_same or not emptied[1] <= emptied[0]:
        raise SettingError(
            "with_prices can change prices and waits. It cannot change always or never, the "
            "columns under cost_from, or which items have a cost_if_empty. Fit again for that."
        )


def _check_forced(trained: FittedModel, new: ExactTariff) -> None:
    """Refuse prices at which some kind of case could not keep both its rules and a hard limit."""
    if not (new.terms.rules["always"] and new.is_limited):
        return
    for flags in dict.fromkeys(kind[: len(new.terms.flags)] for kind in trained.training_kinds):
        tariff = new.for_kind((*flags, *new.terms.usual.values()))
        forced = sorted(tariff.forced)
        if not tariff.allows([forced]):
            raise SettingError(
                f"The rule 'always' forces {listing(trained.names[j] for j in forced)}, which "
                "under the new prices would pass max_cost, max_rounds or max_wait. Fit again with "
                "a higher limit, or change the rule."
            )


def _check_limits(trained: FittedModel) -> None:
    """Refuse prices at which the first order, or a branch of a tree, passes a hard limit."""
    tariff = trained.tariff_for(trained.commonest_kind)
    if not tariff.is_limited:
        return
    book = rulebook(trained)
    if book is None:
        return
    paths = [way.orders for way in arrivals(book)] if book.kind == "tree" else [(book.start,)]
    for orders in paths:
        rounds = [[trained.positions[name] for name in order.features] for order in orders]
        if not tariff.allows(rounds):
            names = dict.fromkeys(name for order in orders for name in order.features)
            raise SettingError(
                f"This model orders {listing(names)} for one case, which under the new prices "
                "would pass max_cost, max_rounds or max_wait. Fit again with the new prices."
            )


def _moved(trained: FittedModel) -> list[str]:
    """Return the features that are far cheaper than at training, or are used and cost far more."""
    old, new = np.asarray(trained.first_prices), trained.tariff.list_prices
    paid = (old > 0) | (new > 0)
    if not paid.any():
        return []
    before, after = (each + (_SLIGHT * each.mean() or 1) for each in (old, new))
    ratios = after / before / np.exp(np.median(np.log(after / before)[paid]))
    used = np.isin(trained.names, trained.needed)
    far = paid & ((ratios < 1 / _FAR) | (used & (ratios > _FAR)))
    return [trained.names[j] for j in np.flatnonzero(far)]


def _buys_alike(trained: FittedModel, new: Tariff) -> bool:
    """Say whether the same orders bring the same values, with no hard limit newly in the way."""
    old, features = trained.tariff, sorted(trained.policy.result.features)
    before, after = ({(i.features, i.requires, i.delayed) for i in t.items} for t in (old, new))
    if new.max_wait is not None and [i.wait for i in old.items] != [i.wait for i in new.items]:
        return False
    none_rose = bool((new.list_prices <= old.list_prices).all())
    fits = new.max_cost is None or none_rose or new.list_prices[features].sum() <= new.max_cost
    return before == after and fits

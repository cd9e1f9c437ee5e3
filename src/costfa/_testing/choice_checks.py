"""The checks of selectors, orderers and cost models."""

import itertools
from typing import Any

import numpy as np

from costfa._base.arrays import Floats, Indices, Mask
from costfa._base.blame import Blame
from costfa._buying.tariff import PriceContext
from costfa._contracts.ordering import OrderContext, order_context, ordered
from costfa._contracts.selecting import SelectContext, selected
from costfa._estimators.preparation import set_up
from costfa._runtime.features import price_list
from costfa._testing.rig import NAMES, Rig, SpySource, require, same


def marks_each_case(rig: Rig) -> None:
    sure, unsure = np.eye(2)[[0, 1, 1]], np.full((3, 2), 0.5)
    for stage, proba in enumerate((_proba(30, 2), _proba(30, 5), _proba(1, 2), sure, unsure)):
        selected(rig.chosen, _stage(proba, stage))


def leaves_the_stage_alone(rig: Rig) -> None:
    context, pristine = _stage(_proba(30, 3)), _stage(_proba(30, 3))
    selected(rig.chosen, context)
    intact = same(context.proba, pristine.proba) and same(context.labels, pristine.labels)
    require(intact, "It changed an array that it was given. Work on a copy.")


def orders_any_number_of_features(rig: Rig) -> None:
    for n_paid in (len(NAMES), 1, 0):
        prices = {name: int(at < n_paid) for at, name in enumerate(NAMES)}
        order = ordered(rig.chosen, _ordering(rig, SpySource(rig.training[0]), prices=prices))
        require(order or n_paid < len(NAMES), "It left every feature out.")


def buys_only_for_its_own_cases(rig: Rig) -> None:
    lab = SpySource(rig.training[0])
    ordered(rig.chosen, _ordering(rig, lab, np.arange(0, len(lab.asked), 2)))
    require(not lab.asked[1::2].any(), "It bought for cases that are not in context.rows.")


def buys_only_features_on_offer(rig: Rig) -> None:
    lab = SpySource(rig.training[0])
    prices = dict.fromkeys(NAMES, 1) | {NAMES[-1]: 100}
    ordered(rig.chosen, _ordering(rig, lab, prices=prices, max_cost=10))
    require(not lab.asked[:, -1].any(), "It bought beyond context.features and context.free.")


def copes_with_a_short_budget(rig: Rig) -> None:
    for budget in (0, 30, 600):
        ordered(rig.chosen, _ordering(rig, SpySource(rig.training[0]), train_budget=budget))


def prices_every_purchase(rig: Rig) -> None:
    for name in NAMES:
        bought, this_round = _histories(name)
        price = _price(rig, name, bought, this_round)
        require(
            price.shape in ((), (1,), (len(bought),)), f"Its prices have the shape {price.shape}."
        )
        require((np.isfinite(price) & (price >= 0)).all(), f"{name!r} must cost at least 0.")


def prices_each_case_on_its_own(rig: Rig) -> None:
    for name in NAMES:
        bought, this_round = _histories(name)
        together = _price(rig, name, bought.copy(), this_round.copy()) + np.zeros(len(bought))
        alone = [_price(rig, name, bought[[i]], this_round[[i]]) for i in range(len(bought))]
        require(
            same(together, np.ravel(alone)),
            f"A case's price for {name!r} depends on the other cases, so step cannot know it.",
        )


def leaves_the_masks_alone(rig: Rig) -> None:
    for name in NAMES:
        _price(rig, name, *(masks := _histories(name)))
        require(same(masks, _histories(name)), "It changed a mask that it was given.")


def _proba(n: int, k: int) -> Floats:
    return np.random.default_rng(0).dirichlet(np.ones(k), n)


def _stage(proba: Floats, stage: int = 0) -> SelectContext:
    labels = np.arange(len(proba)) % proba.shape[1]
    return SelectContext(proba=proba, labels=labels, threshold=0.8, stage=stage)


def _ordering(
    rig: Rig, lab: SpySource, rows: Indices | None = None, **changes: Any
) -> OrderContext:
    table, labels = rig.training
    settings = rig.settings | {"train_budget": np.inf} | changes
    return order_context(set_up(settings, rig.on_file(table), labels, lab).context, rows)


def _histories(name: str) -> tuple[Mask, Mask]:
    """Return every set of other features that a case may have, bought earlier or just now."""
    every = np.array(list(itertools.product([False, True], repeat=len(NAMES))))
    bought = every[~every[:, NAMES.index(name)]]
    return np.vstack([bought, bought]), np.vstack([np.zeros_like(bought), bought])


def _price(rig: Rig, name: str, bought: Mask, this_round: Mask) -> Floats:
    prices = price_list(rig.settings["prices"], NAMES)._only(NAMES)
    context = PriceContext(prices=prices, feature=name, bought=bought, this_round=this_round)
    with Blame(rig.chosen):
        return np.asarray(rig.chosen.part.price(context), np.float64)

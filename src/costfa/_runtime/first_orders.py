"""Choosing what a kind of case orders together with its forced items.

A round for those alone may leave too little time for the rest. Each choice of further features has
its own policies, and for each error cost the one of least total cost is taken.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from costfa._base.arrays import Floats
from costfa._buying.exact_tariff import ExactTariff
from costfa._buying.planning_tariff import Blanks, PlanningTariff
from costfa._certify.policy_family import PolicyFamily
from costfa._compose.parts import plans_by_kind, resolve
from costfa._contracts.policy import Policy, PolicyContext
from costfa._goals.loss import Loss
from costfa._stats.frontier import OperatingPoint


@attrs.frozen(eq=False)
class FirstOrder:
    """Features to add to the forced ones, the price of them all, and the policies that follow."""

    added: frozenset[int]
    price: float
    family: PolicyFamily[Any]


def plans_first_orders(settings: Mapping[str, Any], tariff: ExactTariff) -> bool:
    """Say whether a model chooses what to order together with the forced items."""
    if not (tariff.terms.rules["always"] and tariff.is_timed):
        return False
    has_own_rule = settings.get("stop_rule") is not None or settings.get("confidence") is not None
    return not has_own_rule and plans_by_kind(resolve("method", settings["method"]))


def candidates(
    policy: Policy, context: PolicyContext, exact: ExactTariff, blanks: Blanks, *, may_add: bool
) -> list[FirstOrder]:
    """Return the forced items alone, and then with each of the policy's additions that fits."""
    tariffs = {frozenset[int](): context.tariff}
    for added in policy.first_orders(context) if may_add else ():
        if exact.allows([sorted(exact.forced.union(added))]):
            tariffs[frozenset(added)] = PlanningTariff(exact.also_forcing(added), blanks)
    # A kind's stages are the same for every goal, so the quickest one will do.
    quick, orders = context.goal.at_costs(1 - np.eye(len(context.classes))), []
    for added, tariff in tariffs.items():
        own = attrs.evolve(context, tariff=tariff)
        family = policy.for_kind(attrs.evolve(own, goal=quick), None).family(own)
        orders.append(FirstOrder(added, tariff.forced_price, family))
    return orders


def ranked(
    orders: Sequence[FirstOrder], loss: Loss, error_costs: Floats
) -> list[list[tuple[FirstOrder, OperatingPoint[Any]]]]:
    """Return, for each error cost, the orders with their policies by rising total cost."""
    solved, found = [order.family.solve(loss, error_costs) for order in orders], []
    for cost, *points in zip(error_costs.tolist(), *solved, strict=True):
        pairs = list(zip(orders, points, strict=True))
        # Rounded, so that the order of a sum cannot break a tie.
        totals = [float(f"{order.price + p.price + cost * p.loss:.9g}") for order, p in pairs]
        found.append([pairs[at] for at in np.argsort(totals, kind="stable")])
    return found

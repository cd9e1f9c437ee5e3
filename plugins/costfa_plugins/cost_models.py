"""What a feature costs, given what a case already has."""

from typing import Literal

import attrs
import numpy as np

from costfa.plugin import Floats, PriceContext


@attrs.frozen
class PerFeature:
    """Always the list price."""

    def price(self, context: PriceContext, /) -> float:
        return float(context.prices[context.feature].cost)


@attrs.frozen
class Grouped:
    """The list price for a case's first purchase in a group, and the discounted one after.

    Parameters
    ----------
    fee : {"case", "round"}
        Whether a group's fee is paid once a case, or again in every round that buys from it.
    """

    fee: Literal["case", "round"] = "case"

    def price(self, context: PriceContext, /) -> float | Floats:
        line = context.prices[context.feature]
        if line.group is None:
            return float(line.cost)
        mates = [j for j, other in enumerate(context.prices.values()) if other.group == line.group]
        bought = context.bought if self.fee == "case" else context.this_round
        fee_paid = bought[:, mates].any(axis=1)
        return np.where(fee_paid, float(line.discounted_cost), float(line.cost))

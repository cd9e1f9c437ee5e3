"""What a feature costs, given what a case already has."""

import difflib
from collections.abc import Collection, Mapping
from decimal import Decimal, InvalidOperation
from typing import ClassVar, Literal

import attrs
import numpy as np

from costfa.errors import DataError, SettingError
from costfa.plugin import Floats, PriceContext

_LARGEST = 10**15


@attrs.frozen
class PerFeature:
    """Always the list price.

    Panels and groups are ignored. Under any other cost model, a panel costs the most that the model
    asks for one of its features.
    """

    columns: ClassVar[Collection[str]] = ()
    uses_own_cost: ClassVar[bool] = True

    def price(self, context: PriceContext, /) -> float | Floats:
        if context.own_cost is not None:
            return context.own_cost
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
    columns: ClassVar[Collection[str]] = ()
    uses_own_cost: ClassVar[bool] = True

    def price(self, context: PriceContext, /) -> float | Floats:
        return _by_fee(context, self.fee, Decimal(1), Decimal(0))


@attrs.frozen
class Weighted:
    """A weighted sum of money and other columns of the price list, such as time or side effects.

    Bills, budgets and limits are then all in the units of that sum.

    Parameters
    ----------
    weights : dict of str to float
        What one unit of each column is worth, as in ``{"days": 20, "side_effects": 50}``. The
        money is the column ``cost``, whose weight is 1 unless it is given.
    fee : {"case", "round"}
        As for ``grouped``. A group's discount applies to the money alone.
    """

    weights: Mapping[str, float] = attrs.field(factory=dict)
    fee: Literal["case", "round"] = "case"
    uses_own_cost: ClassVar[bool] = True

    def __attrs_post_init__(self) -> None:
        for column, weight in self.weights.items():
            if _amount(weight) is None:
                raise ValueError(f"the weight of {column!r} is {weight!r}. Give a number from 0.")

    @property
    def columns(self) -> Collection[str]:
        return self.weights.keys()

    def price(self, context: PriceContext, /) -> float | Floats:
        weights = {column: Decimal(str(weight)) for column, weight in self.weights.items()}
        rate = weights.pop("cost", Decimal(1))
        burden = sum(weight * _cell(context, column) for column, weight in weights.items())
        return _by_fee(context, self.fee, rate, Decimal(burden))


def _by_fee(context: PriceContext, fee: str, rate: Decimal, burden: Decimal) -> float | Floats:
    """Return ``rate * cost + burden``, less the group's fee for the cases that have paid it."""
    line, own = context.prices[context.feature], context.own_cost
    full: float | Floats = float(rate * line.cost + burden)
    discounted: float | Floats = float(rate * line.discounted_cost + burden)
    if own is not None:
        full = float(rate) * own + float(burden)
        if line.discounted_cost:
            without_fee = np.maximum(own - float(line.cost - line.discounted_cost), 0)
            discounted = float(rate) * without_fee + float(burden)
    if (group := line.group) is None:
        return full
    mates = [j for j, other in enumerate(context.prices.values()) if other.group == group]
    bought = context.bought if fee == "case" else context.this_round
    return np.where(bought[:, mates].any(axis=1), discounted, full)


def _cell(context: PriceContext, column: str) -> Decimal:
    text = context.prices[context.feature].extra.get(column)
    if text is None:
        columns = sorted({name for line in context.prices.values() for name in line.extra})
        if column not in columns:
            close = difflib.get_close_matches(str(column), ["cost", *columns], n=1)
            raise SettingError(
                f"The cost model 'weighted' has a weight for {column!r}, but the price list has "
                f"no values in such a column. "
                + (f"Did you mean {close[0]!r}? " if close else "")
                + f"Add it, or choose from {', '.join(map(repr, ['cost', *columns]))}."
            )
    if (amount := _amount(text)) is None:
        raise DataError(
            f"In the price list, {column!r} of {context.feature!r} is "
            f"{'blank' if text is None else repr(text)}. The cost model 'weighted' needs one "
            "number there, at least 0 and without a unit; write 0 for none."
        )
    return amount


def _amount(given: object) -> Decimal | None:
    try:
        amount = Decimal(str(given).strip())
    except InvalidOperation:
        return None
    return amount if amount.is_finite() and 0 <= amount < _LARGEST else None

"""Asking the cost model what an item costs."""

from collections.abc import Mapping

import attrs
import numpy as np

from costfa._base.arrays import Floats, Mask
from costfa._base.blame import Blame
from costfa._base.state import Chosen
from costfa._buying.tariff import CostModel, NamesColumns, PriceContext, UsesOwnCost
from costfa._prices.items import Item
from costfa._prices.price_list import PriceList
from costfa.errors import DataError, SettingError


class ItemPrices:
    """A panel costs the most that the cost model asks for one of its features, bought first.

    A cost model that gives no discount within a panel, as ``per-feature`` does, sells the panel's
    features one at a time.

    Attributes
    ----------
    items : list of Item
        With their usual prices, and their waits.
    if_empty : dict of Item to float
        Each ``cost_if_empty``.
    """

    def __init__(
        self, prices: PriceList, cost_model: Chosen[CostModel], usual: Mapping[str, Floats]
    ) -> None:
        if isinstance(cost_model.part, NamesColumns):
            for column, refusal in prices._unread.items():
                if column not in cost_model.part.columns:
                    raise DataError(refusal)
        _check_uses_own_cost(prices, cost_model)
        self._cost_model, self._names = cost_model, tuple(prices)
        self.if_empty: dict[Item, float] = {}
        self._priced_as: dict[Item, tuple[PriceList, int]] = {}
        listed = prices._items()
        never_said = all(line.delayed is None for lines in listed.values() for line in lines)
        nothing = np.zeros((1, len(prices)), bool)
        for item, lines in listed.items():
            view = prices._with(
                dict(zip((self._names[j] for j in item.features), lines, strict=True))
            )
            alone = {
                j: float(self._ask(view, j, nothing, nothing, usual)[0]) for j in item.features
            }
            said = {j: bool(line.delayed) for j, line in zip(item.features, lines, strict=True)}
            parts = [item]
            if len(alone) > 1:
                first, last = np.arange(len(prices))[None] == item.features[0], item.features[-1]
                if 0 < alone[last] <= self._ask(view, last, first, first, usual)[0]:
                    parts = [Item(self._names[j], (j,), item.requires) for j in item.features]
            for part in parts:
                lead = max(part.features, key=alone.__getitem__)
                terms = view[self._names[lead]].terms
                wait = float(terms.get("wait", 0))
                delayed = any(said[j] for j in part.features)
                if never_said:
                    delayed = alone[lead] > 0 or wait > 0
                priced = attrs.evolve(part, price=alone[lead], delayed=delayed, wait=wait)
                self._priced_as[priced] = view, lead
                if "cost_if_empty" in terms:
                    self.if_empty[priced] = float(terms["cost_if_empty"])
        self.items = list(self._priced_as)

    def terms(self, item: Item) -> Mapping[str, str]:
        """Return the terms of the line that prices an item."""
        prices, feature = self._priced_as[item]
        return prices[self._names[feature]].terms

    def price(
        self,
        item: Item,
        bought: Mask,
        this_round: Mask,
        on_file: Mapping[str, Floats],
        *,
        empty: bool = False,
    ) -> Floats:
        """Return an item's price for some cases: one for all, or one for each."""
        if len(item.features) > 1:  # Another panel's values earn no discount on this one.
            others = ~np.isin(np.arange(len(self._names)), item.features)
            bought, this_round = bought & others, this_round & others
        own_cost = None
        if empty:
            own_cost = np.array([self.if_empty[item]])
        elif on_file and "cost_from" in self.terms(item):
            own_cost = on_file[self.terms(item)["cost_from"]]
        return self._ask(*self._priced_as[item], bought, this_round, on_file, own_cost)

    def _ask(
        self,
        prices: PriceList,
        feature: int,
        bought: Mask,
        this_round: Mask,
        on_file: Mapping[str, Floats],
        own_cost: Floats | None = None,
    ) -> Floats:
        name = self._names[feature]
        context = PriceContext(
            prices=prices,
            feature=name,
            bought=bought,
            this_round=this_round,
            on_file=on_file,
            own_cost=own_cost,
        )
        with Blame(self._cost_model) as blame:
            price = np.atleast_1d(np.asarray(self._cost_model.part.price(context), np.float64))
        if price.shape not in ((1,), (len(bought),)) or not 0 <= price.min() <= price.max() < 1e16:
            raise blame.error(
                f"priced {name!r} at {price}. It must return a finite number, at least 0, "
                "or one such number for each case."
            )
        return price


def _check_uses_own_cost(prices: PriceList, cost_model: Chosen[CostModel]) -> None:
    if isinstance(cost_model.part, UsesOwnCost) and cost_model.part.uses_own_cost:
        return
    for column in ("cost_from", "cost_if_empty"):
        if any(column in line.terms for own in prices._lines.values() for line in own):
            raise SettingError(
                f"The cost model {cost_model.name!r} would ignore the price list's {column}. Make "
                "it apply context.own_cost, and give it the attribute uses_own_cost = True."
            )

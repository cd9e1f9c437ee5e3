"""Asking the cost model what an item costs."""

import attrs
import numpy as np

from costfa._base.arrays import Floats, Mask
from costfa._base.blame import Blame
from costfa._base.state import Chosen
from costfa._buying.tariff import CostModel, NamesColumns, PriceContext
from costfa._prices.items import Item
from costfa._prices.price_list import PriceList
from costfa.errors import DataError


class ItemPrices:
    """A panel costs the most that the cost model asks for one of its features, bought first.

    A cost model that gives no discount within a panel, as ``per-feature`` does, sells the panel's
    features one at a time.

    Attributes
    ----------
    items : list of Item
        With their prices and waits.
    """

    def __init__(self, prices: PriceList, cost_model: Chosen[CostModel]) -> None:
        if isinstance(cost_model.part, NamesColumns):
            for column, refusal in prices._unread.items():
                if column not in cost_model.part.columns:
                    raise DataError(refusal)
        self._cost_model, self._names = cost_model, tuple(prices)
        self._priced_as: dict[Item, tuple[PriceList, int]] = {}
        listed = prices._items()
        never_said = all(line.delayed is None for lines in listed.values() for line in lines)
        nothing = np.zeros((1, len(prices)), bool)
        for item, lines in listed.items():
            view = prices._with(
                dict(zip((self._names[j] for j in item.features), lines, strict=True))
            )
            alone = {j: float(self._ask(view, j, nothing, nothing)[0]) for j in item.features}
            said = {j: bool(line.delayed) for j, line in zip(item.features, lines, strict=True)}
            parts = [item]
            if len(alone) > 1:
                first, last = np.arange(len(prices))[None] == item.features[0], item.features[-1]
                if 0 < alone[last] <= self._ask(view, last, first, first)[0]:
                    parts = [Item(self._names[j], (j,), item.requires) for j in item.features]
            for part in parts:
                lead = max(part.features, key=alone.__getitem__)
                delayed = alone[lead] > 0 if never_said else any(said[j] for j in part.features)
                self._priced_as[attrs.evolve(part, price=alone[lead], delayed=delayed)] = view, lead
        self.items = list(self._priced_as)

    def price(self, item: Item, bought: Mask, this_round: Mask) -> Floats:
        """Return an item's price for some cases: one for all, or one for each."""
        if len(item.features) > 1:  # Another panel's values earn no discount on this one.
            others = ~np.isin(np.arange(len(self._names)), item.features)
            bought, this_round = bought & others, this_round & others
        return self._ask(*self._priced_as[item], bought, this_round)

    def _ask(self, prices: PriceList, feature: int, bought: Mask, this_round: Mask) -> Floats:
        name = self._names[feature]
        context = PriceContext(prices=prices, feature=name, bought=bought, this_round=this_round)
        with Blame(self._cost_model) as blame:
            price = np.atleast_1d(np.asarray(self._cost_model.part.price(context), np.float64))
        if price.shape not in ((1,), (len(bought),)) or not 0 <= price.min() <= price.max() < 1e16:
            raise blame.error(
                f"priced {name!r} at {price}. It must return a finite number, at least 0, "
                "or one such number for each case."
            )
        return price

"""Pricing purchases exactly, through a cost model."""

import copy
import math
from collections.abc import Iterable, Sequence, Set
from decimal import Decimal
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from costfa._base.arrays import Floats, Mask
from costfa._base.blame import Blame
from costfa._base.state import Chosen
from costfa._buying.cover import Cover
from costfa._buying.item_prices import ItemPrices
from costfa._buying.tariff import CostModel, Tariff
from costfa._prices.items import Item, Round, in_rounds
from costfa._prices.price_list import PriceList

Units: TypeAlias = NDArray[np.int64]

_NOTHING: frozenset[int] = frozenset()
_DIGITS = 13
_BEYOND_ANY_BILL = 1e100
_MOST_REMEMBERED = 50_000


class ExactTariff(Tariff):
    """The tariff as the core uses it, with money as a whole number of units.

    A unit is a power of ten small enough to give the full price 13 digits, so that sums and
    limits are exact.

    Attributes
    ----------
    scale : float
        The number of units in 1 of money.
    is_plain : bool
        Whether each feature is sold alone, in one way, with no prerequisite.
    alone : dict of int to Item
        Each feature's item, if so.
    """

    def __init__(
        self,
        prices: PriceList,
        cost_model: Chosen[CostModel],
        max_cost: float | None = None,
        max_rounds: int | None = None,
    ) -> None:
        self.prices = prices
        self.max_cost = max_cost
        self.max_rounds = max_rounds
        self._cost_model = cost_model
        self._known_quotes: dict[object, tuple[int, int]] = {}
        self._without: dict[str, ExactTariff] = {}
        self._item_prices = ItemPrices(prices, cost_model)
        self.items = self._item_prices.items
        self.cover = Cover(self.items, len(prices))
        self.is_plain = not self.cover.has_overlaps and all(
            len(item.features) == 1 and not item.requires for item in self.items
        )
        self.alone = {item.features[0]: item for item in self.items}
        alone = [[item for items in self.rounds([j]) for item in items] for j in range(len(prices))]
        self.list_prices = np.array([sum(item.price for item in items) for items in alone])
        self.delayed = np.array([any(item.delayed for item in items) for items in alone])
        full = sum(item.price for item in self.items)
        self._places = min(22, max(0, _DIGITS - math.ceil(math.log10(full or 1))))
        self.scale = 10.0**self._places
        self._cap = self.limit(max_cost)
        if not self.is_plain:  # A prerequisite may earn a discount.
            self.list_prices = np.array([self.price([j]) for j in range(len(prices))])

    def price(self, features: Iterable[int], after: Iterable[int] = ()) -> float:
        return self.quote_one(self._known_after(after), tuple(map(int, features)))[0] / self.scale

    def rounds(self, features: Iterable[int], after: Iterable[int] = ()) -> list[list[Item]]:
        plan = self.plan(tuple(map(int, features)), self._known_after(after))
        return [list(dict.fromkeys(each.values())) for each in plan]

    def delivered(self, features: Iterable[int], after: Iterable[int] = ()) -> frozenset[int]:
        have = self._known_after(after)
        return have.union(*self.plan(tuple(map(int, features)), have))

    def allows(self, rounds: Iterable[Sequence[int]]) -> bool:
        if self.max_cost is None and self.max_rounds is None:
            return True
        had, units, waits = _NOTHING, 0, 0
        for batch in rounds:
            price, wait = self.quote_one(had, tuple(batch))
            had, units, waits = self.delivered(batch, had), units + price, waits + wait
        return bool(self.fits(0, 0, units, waits))

    def without(self, panel: str) -> "ExactTariff":
        """Return the tariff that meets each request from the other items."""
        if panel not in self._without:
            other = self._without[panel] = copy.copy(self)
            other.items = [item for item in self.items if item.name != panel]
            other.cover = Cover(other.items, len(self.prices))
            other._known_quotes, other._without = {}, {}
        return self._without[panel]

    def plan(
        self, features: Sequence[int], have: Set[int], down: Set[int] = _NOTHING
    ) -> list[Round]:
        """Return what one case orders for some features, given what it has and cannot get."""
        if not self.is_plain:
            return self.cover.rounds(features, have, down)
        adds = {j: self.alone[j] for j in features if j not in have and j not in down}
        return [adds] if adds else []

    def delays(self, features: Sequence[int], items: Round | None) -> Mask:
        """Mark the features of a round that make it count towards ``max_rounds``."""
        if items is None:
            return self.delayed[list(features)]
        return np.array([items[j].delayed for j in features], bool)

    def fits(
        self, spent: Units | int, waited: Units | int, units: Units | int, waits: Units | int
    ) -> Mask | bool:
        """Say whether a purchase keeps a case within the hard limits, given what it has used.

        What is free fits even if the caller of ``step`` has passed a limit by buying unasked.
        """
        most_waits = math.inf if self.max_rounds is None else self.max_rounds
        affordable = (units == 0) | (spent + units <= self._cap)
        in_time = (waits == 0) | (waited + waits <= most_waits)
        return affordable & in_time

    def quote(
        self, bought: Mask, features: Sequence[int], wanted: Mask, items: Round | None = None
    ) -> Units:
        """Price one round, cell by cell, and add it to ``bought``.

        An item's price falls on the first of its values that a case wants.
        """
        this_round = np.zeros(bought.shape, bool)
        units = np.zeros(wanted.shape, np.int64, order="F")
        columns: dict[Item, list[int]] = {}
        for at in np.flatnonzero(wanted.any(axis=0)).tolist():
            columns.setdefault((items or self.alone)[features[at]], []).append(at)
        for item, own in columns.items():
            price = self.units(self._item_prices.price(item, bought, this_round))
            for at in own:
                units[:, at] = price * (cases := wanted[:, at])
                price = price * ~cases if at != own[-1] else price
                bought[:, features[at]] |= cases
                this_round[:, features[at]] |= cases
        return units

    def running_prices(self, order: Sequence[int]) -> Floats:
        """Return the price of each feature together with all those before it."""
        if not self.is_plain:
            return np.array([self.price(order[: end + 1]) for end in range(len(order))])
        nothing = np.zeros((1, len(self.prices)), bool)
        return self.money(self.quote(nothing, order, np.ones((1, len(order)), bool)).cumsum())

    def quote_one(
        self,
        had: frozenset[int],
        features: tuple[int, ...],
        on_file: frozenset[int] = _NOTHING,
        down: frozenset[int] = _NOTHING,
    ) -> tuple[int, int]:
        """Return the units and the waits of some features for one case, which bought ``had``."""
        if (found := self._known_quotes.get(key := (had, features, on_file, down))) is None:
            bought, units, waits = np.zeros((1, len(self.prices)), bool), 0, 0
            bought[0, list(had)] = True
            for adds in self.plan(features, had | on_file, down):
                units += int(
                    self.quote(bought, list(adds), np.ones((1, len(adds)), bool), adds).sum()
                )
                waits += any(item.delayed for item in adds.values())
            if len(self._known_quotes) >= _MOST_REMEMBERED:
                self._known_quotes.clear()
            found = self._known_quotes[key] = units, waits
        return found

    def units(self, prices: Floats) -> Units:
        """Return prices in units."""
        # Rounded down, but for the float noise in a price that is a whole number of units.
        units = np.floor(prices * self.scale + 0.01)
        if units.size and units.max() > 2.0**53:
            raise Blame(self._cost_model).error(
                "gave a price hundreds of times the sum of its prices for single features, "
                "which cannot be added up exactly."
            )
        return units.astype(np.int64)

    def limit(self, amount: float | None) -> float:
        """Return a limit in units, rounded down; infinite if there is none."""
        if amount is None or amount > _BEYOND_ANY_BILL:
            return math.inf
        return math.floor(Decimal(str(amount)).scaleb(self._places))

    def exact(self, units: int) -> Decimal:
        """Return units as an exact amount of money."""
        whole, part = divmod(units, 10**self._places)
        return Decimal(f"{whole}.{part:0{self._places}}".rstrip("0").rstrip("."))

    def money(self, units: Units) -> Floats:
        """Return units as amounts of money."""
        return units / self.scale

    def _known_after(self, features: Iterable[int]) -> frozenset[int]:
        """Return all that a case knows once it has some features, whose items may hold more."""
        have = frozenset(map(int, features))
        if self.is_plain or not have:
            return have
        inside = (item for item in self.items if have.issuperset(item.features))
        whole = _NOTHING.union(*in_rounds(inside, _NOTHING))
        return have.union(*self.plan(sorted(have), whole)) if whole != have else have

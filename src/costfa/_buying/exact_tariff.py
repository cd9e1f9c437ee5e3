"""Pricing purchases exactly, through a cost model."""

import copy
import math
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from decimal import Decimal
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from costfa._base.arrays import Floats, Mask
from costfa._base.blame import Blame
from costfa._base.messages import listing
from costfa._base.state import Chosen
from costfa._buying.cover import Cover
from costfa._buying.item_prices import ItemPrices
from costfa._buying.tariff import CostModel, Tariff
from costfa._buying.terms import Kind, Terms
from costfa._prices.items import Item, Round, in_rounds
from costfa._prices.price_list import PriceList
from costfa.errors import SettingError

Units: TypeAlias = NDArray[np.int64]
Usage: TypeAlias = tuple[int, int, int]
"""What ``max_cost``, ``max_rounds`` and ``max_wait`` count: money, delayed rounds and time."""
IsEmpty: TypeAlias = Callable[[Item], Mask | bool]
"""Marks the cases for which an item came back with no value at all."""

UNUSED: Usage = 0, 0, 0

_NOTHING: frozenset[int] = frozenset()
_DIGITS = 13
_DIGITS_BY_CASE = 10
"""Where prices differ by case. Fewer leave more room for one far above the usual prices."""
_BEYOND_ANY_BILL = 1e100
_MOST_REMEMBERED = 50_000
_MOST_KINDS = 1024


class ExactTariff(Tariff):
    """The tariff as the core uses it, with money as a whole number of units.

    A unit is a power of ten small enough to give the full price 13 digits, so that sums and
    limits are exact. Time has units of its own, for the same reason. Its prices are the highest
    that a result can have, since those are what the limits count.

    Attributes
    ----------
    scale : float
        The number of units in 1 of money.
    is_plain : bool
        Whether each feature is sold alone, in one way, with no prerequisite.
    alone : dict of int to Item
        Each feature's item, if so.
    terms : Terms
    if_empty : dict of Item to float
        Each ``cost_if_empty``.
    """

    def __init__(
        self,
        prices: PriceList,
        cost_model: Chosen[CostModel],
        max_cost: float | None = None,
        max_rounds: int | None = None,
        max_wait: float | None = None,
    ) -> None:
        self.prices = prices
        self.max_cost, self.max_rounds, self.max_wait = max_cost, max_rounds, max_wait
        self.terms = Terms.of(prices, cost_model)
        self._cost_model = cost_model
        self._known_quotes: dict[object, Usage] = {}
        self._variants: dict[str | Kind, ExactTariff] = {}
        self._on_file = self.terms.prices_of(np.array([self.terms.usual_kind]))
        self._item_prices = ItemPrices(prices, cost_model, self._on_file)
        self.items, self.if_empty = self._item_prices.items, self._item_prices.if_empty
        self.has_waits = any("wait" in self._item_prices.terms(item) for item in self.items)
        self._check_waits()
        self.cover = self._cover()
        self.is_plain = not self.cover.has_overlaps and all(
            len(item.features) == 1 and not item.requires for item in self.items
        )
        self.alone = {j: item for item in self.items for j in item.features}
        alone = [[item for items in self.rounds([j]) for item in items] for j in range(len(prices))]
        self.list_prices = np.array([sum(item.price for item in items) for items in alone])
        self.delayed = np.array([any(item.delayed for item in items) for items in alone])
        full = sum(item.price for item in self.items)
        self._places = _places(full, _DIGITS_BY_CASE if self.terms.usual else _DIGITS)
        self._time_places = _places(sum(item.wait for item in self.items), _DIGITS)
        self.scale, self.time_scale = 10.0**self._places, 10.0**self._time_places
        self.highest_own_price = 2.0**52 / self.scale
        self._limits = (
            self.limit(max_cost),
            _in_units(max_rounds, 0),
            _in_units(max_wait, self._time_places),
        )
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

    def allows(self, rounds: Iterable[Sequence[int]], first: Sequence[int] = ()) -> bool:
        """Do as :meth:`Tariff.allows`, for a case that has already ordered ``first``."""
        if not self.is_limited:
            return True
        had, used = self.delivered(first), self.quote_one(_NOTHING, tuple(first))
        for batch in rounds:
            more = self.quote_one(had, tuple(batch))
            if not self.fits(used, more):
                return False
            had, used = self.delivered(batch, had), added(used, more)
        return True

    def without(self, panel: str) -> "ExactTariff":
        """Return the tariff that meets each request from the other items."""
        if panel not in self._variants:
            other = self._variants[panel] = self._copy()
            other.items = [item for item in self.items if item.name != panel]
            other.cover = other._cover()
        return self._variants[panel]

    def for_kind(self, kind: Kind) -> "ExactTariff":
        """Return the tariff with one kind's prices, without the items that its rules bar."""
        if not (self.terms.has_rules or self.terms.usual):
            return self
        if kind not in self._variants:
            if len(self._variants) >= _MOST_KINDS:
                self._variants.clear()
            other = self._variants[kind] = self.at_prices(np.array(kind))
            never = self.terms.covered("never", kind).keys()
            allowed = [item for item in self.items if never.isdisjoint(item.features)]
            obtainable = _NOTHING.union(*in_rounds(allowed, _NOTHING))
            if never:
                other.items = [item for item in allowed if item.requires <= obtainable]
                other.barred = frozenset(range(len(self.prices))) - obtainable
            other.forced = frozenset(self.terms.covered("always", kind)) - other.barred
            other.cover = other._cover()
        return self._variants[kind]

    def also_forcing(self, features: Set[int]) -> "ExactTariff":
        """Return a kind's tariff, with some features ordered together with the forced ones."""
        other = self._copy()
        other.forced = self.forced.union(features)
        return other

    def at_prices(self, values: Floats) -> "ExactTariff":
        """Return the tariff that orders the same items, at one case's values of the terms."""
        other = self._copy()
        other._on_file = self.terms.prices_of(values[None])
        return other

    def first_price(self, item: Item, *, empty: bool = False) -> float:
        """Return an item's price as a case's first order."""
        if not (empty or self.terms.usual):
            return item.price
        nothing = np.zeros((1, len(self.prices)), bool)
        return float(self._item_prices.price(item, nothing, nothing, self._on_file, empty=empty)[0])

    def plan(
        self, features: Sequence[int], have: Set[int], down: Set[int] = _NOTHING
    ) -> list[Round]:
        """Return what one case orders for some features, given what it has and cannot get."""
        if self.barred:
            down = self.barred.union(down)
        if not self.is_plain:
            return self.cover.rounds(features, have, down)
        adds = {j: self.alone[j] for j in features if j not in have and j not in down}
        return [adds] if adds else []

    def delays(self, features: Sequence[int], items: Round | None) -> Mask:
        """Mark the features of a round that make it count towards ``max_rounds``."""
        if items is None:
            return self.delayed[list(features)]
        return np.array([items[j].delayed for j in features], bool)

    def time_of(self, item: Item) -> int:
        """Return an item's wait in units."""
        return round(item.wait * self.time_scale)

    def fits(self, used: Sequence[Any], more: Sequence[Any]) -> Mask | bool:
        """Say whether a purchase keeps cases within the hard limits, given what they have used.

        Both are a :data:`Usage`, of numbers or of arrays. What is free fits even if the caller of
        ``step`` has passed a limit by buying unasked.
        """
        fits = True
        for before, extra, limit in zip(used, more, self._limits, strict=True):
            if limit < math.inf:
                fits = fits & ((extra == 0) | (before + extra <= limit))
        return fits

    def quote(
        self,
        bought: Mask,
        features: Sequence[int],
        wanted: Mask,
        items: Round | None = None,
        on_file: Mapping[str, Floats] | None = None,
        is_empty: IsEmpty | None = None,
    ) -> Units:
        """Price one round, cell by cell, and add it to ``bought``.

        An item's price falls on the first of its values that a case wants. Until ``is_empty`` can
        be given, it is the higher of the prices with a result and without.
        """
        this_round = np.zeros(bought.shape, bool)
        units = np.zeros(wanted.shape, np.int64, order="F")
        columns: dict[Item, list[int]] = {}
        for at in np.flatnonzero(wanted.any(axis=0)).tolist():
            columns.setdefault((items or self.alone)[features[at]], []).append(at)
        on_file = on_file or self._on_file
        for item, own in columns.items():
            ask = partial(self._item_prices.price, item, bought, this_round, on_file)
            price = self.units(ask())
            if item in self.if_empty:
                if_empty = self.units(ask(empty=True))
                if is_empty is None:
                    price = np.maximum(price, if_empty)
                else:
                    price = np.where(is_empty(item), if_empty, price)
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
        blank: frozenset[int] | None = None,
    ) -> Usage:
        """Return what some features use up for one case, which bought ``had``.

        ``blank`` are its empty results, once those of these features are in.
        """
        key = had, features, on_file, down, blank
        if key in self._known_quotes:
            return self._known_quotes[key]
        bought, used = np.zeros((1, len(self.prices)), bool), UNUSED
        bought[0, list(had)] = True
        for adds in self.plan(features, had | on_file, down):
            is_empty = None
            if blank is not None:
                is_empty = partial(_has_none_of, {*np.flatnonzero(bought[0]), *adds} - blank)
            wanted = np.ones((1, len(adds)), bool)
            units = int(self.quote(bought, list(adds), wanted, adds, None, is_empty).sum())
            is_delayed = any(item.delayed for item in adds.values())
            used = added(used, (units, int(is_delayed), max(map(self.time_of, adds.values()))))
        if len(self._known_quotes) >= _MOST_REMEMBERED:
            self._known_quotes.clear()
        self._known_quotes[key] = used
        return used

    def invoice(
        self, rounds: Iterable[Sequence[Item]], results: Set[int], blank: Set[int]
    ) -> Usage:
        """Return what one case has used up by ordering these very items.

        ``results`` are the features that are in, and ``blank`` those of them that are empty. Until
        an item's results are in, it counts at the higher of its prices with a result and without.
        """
        bought, used = np.zeros((1, len(self.prices)), bool), UNUSED
        for items in rounds:
            this_round, units = np.zeros_like(bought), 0
            for item in items:
                own = list(item.features)
                bought[0, own] = this_round[0, own] = False  # It earns no discount on itself.
                ask = partial(self._item_prices.price, item, bought, this_round, self._on_file)
                price = ask()
                if item in self.if_empty and _has_none_of(results - blank, item):
                    if_empty = ask(empty=True)
                    price = if_empty if results >= set(own) else np.maximum(price, if_empty)
                units += int(self.units(price)[0])
                bought[0, own] = this_round[0, own] = True
            is_delayed = any(item.delayed for item in items)
            used = added(used, (units, int(is_delayed), max(map(self.time_of, items))))
        return used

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
        return _in_units(amount, self._places)

    def exact(self, units: int) -> Decimal:
        """Return units as an exact amount of money."""
        whole, part = divmod(units, 10**self._places)
        return Decimal(f"{whole}.{part:0{self._places}}".rstrip("0").rstrip("."))

    def money(self, units: Units) -> Floats:
        """Return units as amounts of money."""
        return units / self.scale

    def _copy(self) -> "ExactTariff":
        other = copy.copy(self)
        other._known_quotes, other._variants = {}, {}
        return other

    def _cover(self) -> Cover:
        prices = list(map(self.first_price, self.items))
        if self.max_wait is not None:  # An item that can never be in time is the last resort.
            late, penalty = [item.wait > self.max_wait for item in self.items], sum(prices) + 1
            prices = np.where(late, np.add(prices, penalty), prices).tolist()
        return Cover(self.items, prices, len(self.prices))

    def _check_waits(self) -> None:
        if self.max_wait is None:
            return
        unsaid = [
            i.name for i in self.items if i.price and "wait" not in self._item_prices.terms(i)
        ]
        if unsaid:
            raise SettingError(
                f"max_wait needs the time to each result, but the price list has no wait for "
                f"{listing(unsaid)}. Give it in the column 'wait'; 0 is at once."
            )

    def _known_after(self, features: Iterable[int]) -> frozenset[int]:
        """Return all that a case knows once it has some features, whose items may hold more."""
        have = frozenset(map(int, features))
        if self.is_plain or not have:
            return have
        inside = (item for item in self.items if have.issuperset(item.features))
        whole = _NOTHING.union(*in_rounds(inside, _NOTHING))
        return have.union(*self.plan(sorted(have), whole)) if whole != have else have


def added(used: Usage, more: Usage) -> Usage:
    """Return the sum of two usages."""
    return used[0] + more[0], used[1] + more[1], used[2] + more[2]


def _has_none_of(values: Set[int], item: Item) -> bool:
    return values.isdisjoint(item.features)


def _places(total: float, digits: int) -> int:
    """Return the decimal places that give a total so many digits."""
    return min(22, max(0, digits - math.ceil(math.log10(total or 1))))


def _in_units(limit: float | None, places: int) -> float:
    if limit is None or limit > _BEYOND_ANY_BILL:
        return math.inf
    return math.floor(Decimal(str(limit)).scaleb(places))

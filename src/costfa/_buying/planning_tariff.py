"""The tariff that a policy plans with, under rules and prices that differ by case or by result."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import attrs
import numpy as np

from costfa._base.arrays import Floats
from costfa._buying.exact_tariff import ExactTariff
from costfa._buying.tariff import Tariff
from costfa._buying.terms import Kind
from costfa._prices.items import Item

Blanks = Mapping[int, Floats]
"""For each feature with a ``cost_if_empty``: 1 for a blank, 0 for a value, NaN if not known."""


def planning_tariff(
    tariff: ExactTariff, kind: Kind, blanks: Blanks, *, shares_round: bool = False
) -> Tariff:
    """Return the tariff for one kind of case, given the training cases' empty results."""
    if not (tariff.terms.has_rules or tariff.terms.usual or tariff.if_empty):
        return tariff
    return PlanningTariff(tariff.for_kind(kind), blanks, shares_round=shares_round)


def _left(limit: Any, used: float) -> Any:
    return None if limit is None else max(limit - used, 0)


class PlanningTariff(Tariff):
    """The prices and limits once the forced items are in, with empty results at their mean rate.

    With ``shares_round``, the first order may go with the forced items. That is for finding the
    stages of a method that then plans each kind's first order.
    """

    def __init__(self, tariff: ExactTariff, blanks: Blanks, *, shares_round: bool = False) -> None:
        self._tariff, self._blanks = tariff, blanks
        self._shares_round = shares_round and bool(tariff.forced) and tariff.is_timed
        self.prices, self.has_waits = tariff.prices, tariff.has_waits
        units, rounds, time = tariff.quote_one(frozenset(), tuple(sorted(tariff.forced)))
        self.max_cost = _left(tariff.max_cost, units / tariff.scale)
        self.max_rounds = _left(tariff.max_rounds, rounds)
        self.max_wait = _left(tariff.max_wait, time / tariff.time_scale)
        self.forced, self.barred = tariff.delivered(tariff.forced), tariff.barred
        self._shown = {item: self._as_shown(item) for item in tariff.items}
        self.items = list(self._shown.values())
        self.delayed = tariff.delayed & ~np.isin(np.arange(len(self.prices)), list(self.forced))

    @cached_property
    def forced_price(self) -> float:  # type: ignore[override]
        return self._mean_price(sorted(self._tariff.forced), frozenset())

    @cached_property
    def list_prices(self) -> Floats:  # type: ignore[override]
        listed = enumerate(self._tariff.list_prices.tolist())
        return np.array([price if j in self.barred else self.price([j]) for j, price in listed])

    def price(self, features: Iterable[int], after: Iterable[int] = ()) -> float:
        return self._mean_price(tuple(features), self.forced.union(after))

    def highest_price(self, features: Iterable[int], after: Iterable[int] = ()) -> float:
        return self._tariff.price(features, self.forced.union(after))

    def rounds(self, features: Iterable[int], after: Iterable[int] = ()) -> list[list[Item]]:
        rounds = self._tariff.rounds(features, self.forced.union(after))
        return [[self._shown[item] for item in items] for items in rounds]

    def delivered(self, features: Iterable[int], after: Iterable[int] = ()) -> frozenset[int]:
        features, after = frozenset(features), frozenset(after)
        delivered = self._tariff.delivered(sorted(features), self.forced | after)
        # A method counts a forced value among its features only once it asks for it.
        return delivered - (self.forced - features - after)

    def allows(self, rounds: Iterable[Sequence[int]]) -> bool:
        rounds = list(rounds)
        if not all(map(self.barred.isdisjoint, rounds)):
            return False
        first = sorted(self._tariff.forced)
        if not self._shares_round:
            return self._tariff.allows(rounds, first)
        end = next((at + 1 for at, each in enumerate(rounds) if self.round_trips(each)), 0)
        first = list(dict.fromkeys([*first, *(j for each in rounds[:end] for j in each)]))
        return self._tariff.allows([first, *rounds[end:]])

    def _mean_price(self, features: Sequence[int], after: frozenset[int]) -> float:
        price = self._tariff.price(features, after)
        if self._savings:
            ordered = (item for items in self._tariff.rounds(features, after) for item in items)
            price -= sum(self._savings.get(item, 0) for item in ordered)
        return max(price, 0.0)

    def _as_shown(self, item: Item) -> Item:
        if self.forced.issuperset(item.features):
            return attrs.evolve(item, price=0.0, delayed=False, wait=0.0)
        return attrs.evolve(item, price=self._tariff.first_price(item))

    @cached_property
    def _savings(self) -> dict[Item, float]:
        """How far each item's mean price is below its highest."""
        savings = {}
        for item in self._tariff.if_empty.keys() & self._shown.keys():
            share = 0.0
            if self._blanks:
                blank = np.min([self._blanks[j] for j in item.features], axis=0)
                known = blank[~np.isnan(blank)]
                share = float(known.mean()) if len(known) else 0.0
            full = self._tariff.first_price(item)
            empty = self._tariff.first_price(item, empty=True)
            savings[item] = max(full, empty) - (1 - share) * full - share * empty
        return savings

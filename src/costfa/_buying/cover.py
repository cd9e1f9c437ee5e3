"""The cheapest items that deliver some features: weighted set cover, with prerequisites.

With a 0-1 variable x for each item, it is the integer programme

    minimise    the sum of price * x
    subject to  the sum of x over a wanted feature's items >= 1
                the sum of x over a prerequisite's items >= x of the item that requires it

which HiGHS solves exactly. Items that could only wait for each other are ruled out by lazy cuts.
"""

from collections.abc import Sequence, Set
from functools import lru_cache

import numpy as np

from costfa._prices.items import Item, Round, in_rounds

Choice = frozenset[int]
"""Items, by position."""
Clause = tuple[Choice, Choice]
"""If all the first items are ordered, one of the second must be."""

_MOST_REMEMBERED = 20_000


class Cover:
    """Meets requests from one list of items, at some prices."""

    def __init__(self, items: Sequence[Item], prices: Sequence[float], n_features: int) -> None:
        self._items, self._prices = items, tuple(prices)
        sellers: list[set[int]] = [set() for _ in range(n_features)]
        for at, item in enumerate(items):
            for feature in item.features:
                sellers[feature].add(at)
        self._sellers = list(map(frozenset, sellers))
        self.has_overlaps = any(len(each) > 1 for each in sellers)

    def overlaps(self, item: Item) -> bool:
        """Say whether another item delivers any of an item's features."""
        return any(len(self._sellers[j]) > 1 for j in item.features)

    def related(self, features: Sequence[int]) -> list[int]:
        """Return the features whose being known can change how a request is met."""
        found, queue = set(features), list(features)
        for feature in queue:
            for item in (self._items[at] for at in self._sellers[feature]):
                found.update((*item.features, *item.requires))
                queue += item.requires.difference(queue)
        return sorted(found)

    def obtainable(self, have: Set[int], down: Set[int]) -> set[int]:
        """Return the features that a case has, or could get."""
        return set(have).union(*in_rounds(self._items, have, down))

    def rounds(self, features: Sequence[int], have: Set[int], down: Set[int]) -> list[Round]:
        """Return the cheapest orders for those of the features that can be had."""
        wanted, usable = set(features) - have, frozenset(range(len(self._items)))
        if down:
            wanted &= (within_reach := self.obtainable(have, down))
            usable = frozenset(at for at in usable if self._items[at].requires <= within_reach)
        clauses = self._clauses(wanted, have, usable)
        while True:
            chosen = _cheapest(frozenset(clauses), self._prices)
            rounds = self._in_rounds(chosen, have, down)
            if wanted <= (got := set(have).union(*rounds)):
                break
            stuck = frozenset(at for at in chosen if not self._items[at].requires <= got)
            lacking = {j for at in stuck for j in self._items[at].requires} - got
            others = frozenset(at for j in lacking for at in self._sellers[j]) & usable
            clauses.add((stuck, others - stuck))
        # The solver is indifferent to an item that is free, but a vendor would be asked for it.
        for at in sorted(chosen) if self.has_overlaps else ():
            if not self._prices[at]:
                fewer = self._in_rounds(chosen - {at}, have, down)
                if wanted <= set(have).union(*fewer):
                    chosen, rounds = chosen - {at}, fewer
        return rounds

    def _in_rounds(self, chosen: Choice, have: Set[int], down: Set[int]) -> list[Round]:
        return in_rounds((self._items[at] for at in sorted(chosen)), have, down)

    def _clauses(self, wanted: Set[int], have: Set[int], usable: Choice) -> set[Clause]:
        clauses = {(Choice(), self._sellers[j] & usable) for j in wanted}
        queue = list({at for _, sellers in clauses for at in sellers})
        for at in queue:
            for feature in self._items[at].requires - have:
                sellers = self._sellers[feature] & usable - {at}
                clauses.add((Choice([at]), sellers))
                queue += sellers.difference(queue)
        return clauses


@lru_cache(_MOST_REMEMBERED)
def _cheapest(clauses: frozenset[Clause], prices: tuple[float, ...]) -> Choice:
    """Return the cheapest items that satisfy some clauses. Forced items are settled first."""
    chosen, left = Choice(), set(clauses)
    while forced := {at for given, among in left if not given and len(among) == 1 for at in among}:
        chosen |= forced
        left = {(given - forced, among) for given, among in left if not among & forced}
    if all(given for given, _ in left):
        return chosen
    if len(left) == 1:
        return chosen | {min(sorted(left.pop()[1]), key=prices.__getitem__)}
    return chosen | _solved(sorted((sorted(given), sorted(among)) for given, among in left), prices)


def _solved(clauses: list[tuple[list[int], list[int]]], prices: tuple[float, ...]) -> Choice:
    from scipy.optimize import LinearConstraint, milp

    items = sorted({at for given, among in clauses for at in given + among})
    column, matrix = {at: j for j, at in enumerate(items)}, np.zeros((len(clauses), len(items)))
    for row, (given, among) in zip(matrix, clauses, strict=True):
        row[[column[at] for at in among]], row[[column[at] for at in given]] = 1, -1
    costs = np.take(prices, items)
    found = milp(
        costs * (1e6 / (costs.max() or 1)),  # HiGHS has an absolute tolerance of 1e-6
        constraints=LinearConstraint(matrix, lb=[1 - len(given) for given, _ in clauses]),
        integrality=np.ones(len(items)),
        bounds=(0, 1),
        options={"mip_rel_gap": 0},
    )
    return Choice(np.compress(found.x > 0.5, items).tolist())

"""Keeping count of what each case has bought and spent."""

from collections.abc import Callable, Iterator, Sequence, Set

import attrs
import numpy as np

from costfa._base.arrays import Floats, Indices, Mask
from costfa._buying.exact_tariff import ExactTariff, Units
from costfa._buying.masks import by_pattern
from costfa._buying.records import Bill, Purchases
from costfa._buying.terms import CaseTerms
from costfa._prices.items import Item, Round


def exact_sum(units: Units) -> int:
    """Add up units without overflow."""
    if len(units) and _is_one_price(units):
        return int(units[0]) * len(units)
    return (int((units >> 26).sum()) << 26) + int((units & (2**26 - 1)).sum())


def _is_one_price(units: Units) -> bool:
    """Say whether a quote is one case's, broadcast to all."""
    return units.strides[0] == 0


@attrs.frozen(eq=False)
class Quote:
    """One round for some cases: the cells that they lack, and what each will cost.

    Attributes
    ----------
    items : mapping or None
        Each feature's item, unless all are sold alone.
    repeated : tuple of int
        Features that those items deliver too, and that the cases have bought in another item.
    """

    rows: Indices
    features: tuple[int, ...]
    wanted: Mask
    units: Units
    items: Round | None = None
    repeated: tuple[int, ...] = ()


class Account:
    """The purchases of some cases, in a tariff's units.

    Attributes
    ----------
    times : ndarray of shape (2, cases)
        Each case's delayed rounds, and its wait.
    """

    def __init__(self, tariff: ExactTariff, terms: CaseTerms) -> None:
        self._tariff, self._terms, n_cases = tariff, terms, len(terms.exact)
        self.bought = np.zeros((n_cases, len(tariff.prices)), bool)
        self.spent = np.zeros(n_cases, np.int64)
        self.times = np.zeros((2, n_cases), np.int64)
        self._by_feature = [0] * len(tariff.prices)
        # Cases in the same basket have bought the same, and are priced as one. -1 is no basket.
        self._basket = np.zeros(n_cases, np.int32)
        self._baskets = {bytes(len(tariff.prices)): 0}

    @property
    def total(self) -> int:
        return sum(self._by_feature)

    def quote(
        self, rows: Indices, features: Sequence[int], wanted: Mask, items: Round | None = None
    ) -> Quote:
        """Price the wanted cells as one round. Those already paid for cost nothing."""
        some = slice(1 if self._are_alike(rows, wanted) else None)
        bought = self.bought.take(rows[some], axis=0)
        unpaid = wanted[some] & ~bought[:, list(features)]
        units = self._tariff.quote(bought, features, unpaid, items, self._on_file(rows))
        return Quote(rows, tuple(features), wanted, np.broadcast_to(units, wanted.shape), items)

    def quote_part(self, quote: Quote, wanted: Mask) -> Iterator[Quote]:
        """Price some of a round's cells. Where panels overlap, a smaller one may deliver them."""
        tariff, features = self._tariff, np.array(quote.features)
        if quote.items is None or not tariff.cover.has_overlaps:
            yield self.quote(quote.rows, quote.features, wanted, quote.items)
            return
        has_choice = np.array([tariff.cover.overlaps(quote.items[j]) for j in quote.features])
        for cases in by_pattern(wanted & has_choice):
            own = features[wanted[cases[0]] & has_choice].tolist()
            items = dict(quote.items)
            for adds in tariff.plan(own, set(range(len(tariff.prices))).difference(own)):
                items |= adds
            yield self.quote(quote.rows[cases], quote.features, wanted[cases], items)

    def settled(self, quote: Quote, blanks: Callable[[int], Mask]) -> Quote:
        """Price a round by its results, before it is charged.

        ``blanks`` marks the round's cases whose value of a feature is blank, if they bought it.
        """
        if not self._tariff.if_empty:
            return quote
        features, bought = list(quote.features), self.bought.take(quote.rows, axis=0)
        unpaid, after = quote.wanted & ~bought[:, features], bought.copy()
        after[:, features] |= unpaid

        def is_empty(item: Item) -> Mask:
            has_values = [after[:, j] & ~blanks(j) for j in item.features if after[:, j].any()]
            return ~np.asarray(np.any(has_values, axis=0))

        on_file = self._on_file(quote.rows)
        units = self._tariff.quote(bought, features, unpaid, quote.items, on_file, is_empty)
        return attrs.evolve(quote, units=units)

    def quote_rounds(
        self, rows: Indices, rounds: Sequence[Round], on_file: Set[int]
    ) -> list[Quote]:
        """Price successive rounds for cases that each lack all their values."""
        some = slice(1 if self._are_alike(rows, np.ones(1, bool)) else None)
        bought, quotes = self.bought.take(rows[some], axis=0), []
        for adds in rounds:
            features, wanted = tuple(adds), np.ones((len(rows), len(adds)), bool)
            units = self._tariff.quote(bought, features, wanted[some], adds, self._on_file(rows))
            repeated = {j for item in adds.values() for j in item.features} - {*adds, *on_file}
            units = np.broadcast_to(units, wanted.shape)
            quotes.append(Quote(rows, features, wanted, units, adds, tuple(sorted(repeated))))
        return quotes

    def times_of(self, quote: Quote) -> Units:
        """Return what a round adds to its cases' :attr:`times`."""
        tariff, times = self._tariff, np.zeros((2, len(quote.rows)), np.int64)
        times[0] = quote.wanted[:, tariff.delays(quote.features, quote.items)].any(axis=1)
        if tariff.has_waits:
            waits = [tariff.time_of((quote.items or tariff.alone)[j]) for j in quote.features]
            times[1] = np.where(quote.wanted, waits, 0).max(axis=1, initial=0)
        return times

    def charge(self, quote: Quote) -> None:
        """Enter one round."""
        rows, features, wanted, units = quote.rows, quote.features, quote.wanted, quote.units
        alike = self._are_alike(rows, wanted)
        for at, feature in enumerate(features):
            cases = wanted[:, at]
            self.bought[:, feature][rows if cases.all() else rows[cases]] = True
            self._by_feature[feature] += exact_sum(units[:, at])
        if alike:
            basket = self.bought[rows[0]].tobytes()
            self._basket[rows] = self._baskets.setdefault(basket, len(self._baskets))
        else:
            self._basket[rows] = -1
        self.spent[rows] += (units[:1] if _is_one_price(units) else units).sum(axis=1)
        if self._tariff.is_timed or self._tariff.has_waits:
            self.times[:, rows] += self.times_of(quote)

    def take_over(self, other: "Account", rows: Indices, features: Sequence[int]) -> None:
        """Start some cases as having bought some features, for what they paid in another account.

        The record does not say which values were ordered together, so they count the fewest waits.
        """
        self.bought[rows[:, None], list(features)] = True
        self.spent[rows] = other.spent[rows]
        self.times.T[rows] = self._tariff.quote_one(frozenset(), tuple(features))[1:]
        self._basket[rows] = -1

    def bill(self, purchases: Purchases | None) -> Bill:
        """Return the bill so far."""
        amounts = [float(self._tariff.exact(units)) for units in self._by_feature]
        by_feature = dict(zip(self._tariff.prices, amounts, strict=True))
        return Bill(float(self._tariff.exact(self.total)), self.bought, by_feature, purchases)

    def _on_file(self, rows: Indices) -> dict[str, Floats]:
        terms = self._tariff.terms
        return terms.prices_of(self._terms.exact[rows]) if terms.usual else {}

    def _are_alike(self, rows: Indices, wanted: Mask) -> bool:
        if self._tariff.terms.usual or not len(rows) or (first := self._basket[rows[0]]) < 0:
            return False
        return bool(wanted.all() and (self._basket[rows] == first).all())

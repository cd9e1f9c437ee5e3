"""Keeping count of what each case has bought and spent."""

from collections.abc import Sequence, Set

import attrs
import numpy as np

from costfa._base.arrays import Indices, Mask
from costfa._buying.exact_tariff import ExactTariff, Units
from costfa._buying.records import Bill, Purchases
from costfa._prices.items import Round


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
    """The purchases of some cases, in a tariff's units."""

    def __init__(self, tariff: ExactTariff, n_cases: int) -> None:
        self._tariff = tariff
        self.bought = np.zeros((n_cases, len(tariff.prices)), bool)
        self.spent = np.zeros(n_cases, np.int64)
        self.waits = np.zeros(n_cases, np.int64)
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
        units = self._tariff.quote(
            bought, features, wanted[some] & ~bought[:, list(features)], items
        )
        return Quote(rows, tuple(features), wanted, np.broadcast_to(units, wanted.shape), items)

    def quote_rounds(
        self, rows: Indices, rounds: Sequence[Round], on_file: Set[int]
    ) -> list[Quote]:
        """Price successive rounds for cases that each lack all their values."""
        some = slice(1 if self._are_alike(rows, np.ones(1, bool)) else None)
        bought, quotes = self.bought.take(rows[some], axis=0), []
        for adds in rounds:
            features, wanted = tuple(adds), np.ones((len(rows), len(adds)), bool)
            units = self._tariff.quote(bought, features, wanted[some], adds)
            repeated = {j for item in adds.values() for j in item.features} - {*adds, *on_file}
            units = np.broadcast_to(units, wanted.shape)
            quotes.append(Quote(rows, features, wanted, units, adds, tuple(sorted(repeated))))
        return quotes

    def waits_of(self, quote: Quote) -> Mask:
        """Mark the cases for which a round counts towards ``max_rounds``."""
        delayed = self._tariff.delays(quote.features, quote.items)
        return np.asarray(quote.wanted[:, delayed].any(axis=1))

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
        if self._tariff.max_rounds is not None:
            self.waits[rows] += self.waits_of(quote)

    def take_over(self, other: "Account", rows: Indices, features: Sequence[int]) -> None:
        """Start some cases as having bought some features, for what they paid in another account.

        The record does not say which values were ordered together, so they count the fewest waits.
        """
        self.bought[rows[:, None], list(features)] = True
        self.spent[rows] = other.spent[rows]
        self.waits[rows] = self._tariff.quote_one(frozenset(), tuple(features))[1]
        self._basket[rows] = -1

    def bill(self, purchases: Purchases | None) -> Bill:
        """Return the bill so far."""
        amounts = [float(self._tariff.exact(units)) for units in self._by_feature]
        by_feature = dict(zip(self._tariff.prices, amounts, strict=True))
        return Bill(float(self._tariff.exact(self.total)), self.bought, by_feature, purchases)

    def _are_alike(self, rows: Indices, wanted: Mask) -> bool:
        if not len(rows) or (first := self._basket[rows[0]]) < 0:
            return False
        return bool(wanted.all() and (self._basket[rows] == first).all())

"""Greedy acquisition: each case orders the offers with the most expected gain for their price.

The choice does not depend on the goal, which only says when to stop.
"""

import attrs
import numpy as np

from costfa.plugin import Floats, Indices, Mask, Saved, State
from costfa_plugins._checks import finite
from costfa_plugins.adaptive.offers import Offers


@attrs.frozen
class Strategy:
    """How offers are ranked.

    Attributes
    ----------
    exponent : float
        Offers are ranked by their value over their price to this power.
    batch : int
        The least number of offers in one order, so that they share a wait.
    opening : int
        The offer that is taken first, for what it tells of the others' values; or -1.
    """

    exponent: float = 1.0
    batch: int = 1
    opening: int = -1

    def export(self) -> State:
        """Return the state that :meth:`restore` reads."""
        return attrs.asdict(self)

    @classmethod
    def restore(cls, saved: Saved, n_offers: int) -> "Strategy":
        """Rebuild the strategy from a model file."""
        return cls(
            float(finite(saved, "exponent", [], most=1, positive=True)),
            int(saved.indices("batch", [], 2**20, least=1)),
            int(saved.indices("opening", [], n_offers, least=-1)),
        )


def strategies(offers: Offers, opening: int) -> list[Strategy]:
    """Return the strategies to try on held-out cases."""
    if offers.max_rounds < offers.waits.sum():
        return [Strategy(batch=size) for size in offers.tuning.batches if size < 2 * len(offers)]
    exponents = offers.tuning.price_exponents[: len(np.unique(offers.prices)) or 1]
    return [*map(Strategy, exponents), *([Strategy(opening=opening)] if opening >= 0 else [])]


@attrs.frozen(eq=False)
class Order:
    """Each case's next offers, with their joint value, price and waits. It may be none."""

    chosen: Mask
    value: Floats
    price: Floats
    waits: Indices


class Progress:
    """What some cases know and have spent.

    Attributes
    ----------
    known : ndarray of shape (cases, features)
    prices : ndarray of shape (cases, offers)
    """

    def __init__(self, offers: Offers, strategy: Strategy, known: Mask, on_file: Mask) -> None:
        self._offers, self._strategy = offers, strategy
        self.known, self.prices = known, offers.prices_given(known, on_file)
        self._spent = np.zeros(len(known))
        self._waits, self._count = np.zeros((2, len(known)), np.intp)

    def next_order(self, rows: Indices, values: Floats, is_open: Mask) -> Order:
        """Choose among the open offers, within the hard limits."""
        offers, strategy, n = self._offers, self._strategy, len(rows)
        chosen, prices, each = np.zeros(values.shape, bool), self.prices[rows], np.arange(n)
        left, (price, floor), waits = np.ones(n), np.zeros((2, n)), np.zeros(n, np.intp)
        tuning = offers.tuning
        count = self._count[rows]
        if tuning.counts_on_file:
            count = (offers.count(~self.known[rows]) == 0).sum(axis=1)
        size = np.maximum(tuning.batch_share * count, strategy.batch).astype(np.intp)
        is_open = is_open & (self._waits[rows, None] + offers.waits <= offers.max_rounds)
        money = offers.max_cost * (1 + 1e-12) - self._spent[rows]
        for turn in range(min(size.max(initial=0), len(offers))):
            is_open &= prices <= (money - price)[:, None]
            worth = values / np.maximum(prices, offers.least_price) ** strategy.exponent * is_open
            pick = best = worth.argmax(axis=1)
            if not turn:
                floor = tuning.batch_floor * worth[each, best]
                if strategy.opening >= 0:
                    opens = is_open[:, strategy.opening] & (self._count[rows] == 0)
                    pick = np.where(opens, strategy.opening, best)
            (going,) = ((turn < size) & (worth[each, best] > floor)).nonzero()
            pick, best = pick[going], best[going]
            chosen[going, pick] = True
            left[going] *= 1 - values[going, best]
            price[going] += prices[going, pick]
            waits[going] = np.maximum(waits[going], offers.waits[pick])
            prices[going] = np.minimum(prices[going], offers.prices_after[pick])
            if turn + 1 < size.max():
                is_open &= offers.count(~(self.known[rows] | offers.delivered(chosen))) > 0
        return Order(chosen, 1 - left, price, waits)

    def record(self, rows: Indices, order: Order, placed: Mask) -> None:
        """Note that some of the cases placed their orders. The caller marks what came."""
        rows, chosen = rows[placed], order.chosen[placed]
        self._spent[rows] += order.price[placed]
        self._waits[rows] += order.waits[placed]
        self._count[rows] += chosen.sum(axis=1)
        cases, picks = chosen.nonzero()
        turns = np.arange(len(cases)) - np.searchsorted(cases, cases)
        for turn in range(turns.max(initial=-1) + 1):
            own, after = rows[cases[turns == turn]], self._offers.prices_after[picks[turns == turn]]
            self.prices[own] = np.minimum(self.prices[own], after)

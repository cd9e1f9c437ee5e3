"""What a case can order: each item with its prerequisites, and the prices to plan at."""

from collections.abc import Sequence
from functools import cached_property

import attrs
import numpy as np

from costfa.plugin import Floats, Indices, Item, Mask, Saved, State, Tariff
from costfa_plugins._checks import MODERATE, finite
from costfa_plugins.adaptive.tuning import AdaptiveTuning


@attrs.frozen(kw_only=True, eq=False, slots=False)
class Offers:
    """The tariff as arrays, so that many cases can plan at once. The gate still makes the bill.

    Attributes
    ----------
    features : ndarray
        Those that the network reads. The masks have a column for each.
    free : ndarray of shape (features,)
        What every case gets at the start, for no money and no wait.
    own, delivers : ndarray of shape (offers, features)
        The item's features; and those together with its prerequisites.
    prices : ndarray of shape (offers,)
    prices_after : ndarray of shape (offers, offers)
        The column's price once the row has been bought. A case plans on the least that it has.
    waits : ndarray of shape (offers,)
    max_cost, max_rounds : float
        Infinite without a limit.
    tuning : AdaptiveTuning
        The constants by which the offers are ranked, and the cases stopped.
    """

    features: Indices
    free: Mask
    own: Mask
    delivers: Mask
    prices: Floats
    prices_after: Floats
    waits: Indices
    max_cost: float
    max_rounds: float
    tuning: AdaptiveTuning

    @classmethod
    def of(cls, tariff: Tariff, features: Sequence[int], tuning: AdaptiveTuning) -> "Offers":
        """Return the offers of some features that the hard limits allow."""
        usable = frozenset(features)
        at_hand = (tariff.list_prices == 0) & ~tariff.delayed
        free = {j for j in usable - tariff.barred if at_hand[j] and not tariff.wait([j])}
        items = dict.fromkeys(usable.intersection(item.features) - free for item in tariff.items)
        owns = [sorted(own) for own in items if own and tariff.allows([sorted(free), sorted(own)])]
        sets = [tariff.delivered(own, free) for own in owns]
        prices = np.array([tariff.price(own, free) for own in owns])
        after = np.tile(prices, (len(owns), 1))
        for at, own in enumerate(owns):
            shared = sum(not each.isdisjoint(own) for each in sets) > 1
            if shared or tariff.price(own, usable.difference(own)) < prices[at]:
                after[:, at] = [min(tariff.price(own, had), prices[at]) for had in sets]
        rounds = [tariff.rounds(own, free) for own in owns]
        timed = tariff.max_wait is not None
        waits = [
            sum(any(i.delayed or (timed and i.wait) for i in r) for r in own) for own in rounds
        ]

        def marked(groups: Sequence[Sequence[int]]) -> Mask:
            masks = [np.isin(features, group) for group in groups]
            return np.array(masks, bool).reshape(len(groups), len(features))

        return cls(
            features=np.array(features, np.intp),
            free=np.isin(features, sorted(free)),
            own=marked(owns),
            delivers=marked([sorted(each - free) for each in sets]),
            prices=prices,
            prices_after=after,
            waits=np.array(waits, np.intp),
            max_cost=_most_spent(tariff),
            max_rounds=_most_rounds(tariff, [i for own in rounds for r in own for i in r]),
            tuning=tuning,
        )

    def __len__(self) -> int:
        return len(self.prices)

    @cached_property
    def least_price(self) -> float:
        """What a free offer is taken to cost."""
        return float(self.tuning.least_price * (self.prices.max(initial=0) or 1))

    @cached_property
    def _discounts(self) -> list[tuple[int, Mask]]:
        """The offers that lower another's price, each with the offers that share its features."""
        lower = (self.prices_after < self.prices) & ~np.eye(len(self), dtype=bool)
        givers = np.flatnonzero(lower.any(axis=1)).tolist()
        return [(at, (self.delivers & self.own[at]).any(axis=1)) for at in givers]

    @cached_property
    def _singles(self) -> tuple[Floats, Floats]:
        return self.own.T.astype(np.float32), self.delivers.astype(np.float32)

    def count(self, marked: Mask) -> Floats:
        """Return, for each case and offer, how many of the item's features are marked."""
        return np.asarray(marked.astype(np.float32) @ self._singles[0])

    def delivered(self, chosen: Mask) -> Mask:
        """Mark the features of each case's chosen offers."""
        return np.asarray(chosen.astype(np.float32) @ self._singles[1] > 0)

    def prices_given(self, known: Mask, on_file: Mask) -> Floats:
        """Return each case's prices. A value on file need not be bought, but pays no fee."""
        prices = np.tile(self.prices, (len(known), 1))
        if self._discounts:
            had, paid = self.count(~known) == 0, self.count(known & ~on_file) > 0
            for at, overlaps in self._discounts:
                lower = had[:, at, None] & (paid[:, at, None] | overlaps)
                np.minimum(prices, self.prices_after[at], out=prices, where=lower)
        return prices

    def export(self) -> State:
        """Return the state that :meth:`restore` reads."""
        return attrs.asdict(self, recurse=False) | {
            "max_cost": np.array(self.max_cost),
            "max_rounds": np.array(self.max_rounds),
            "tuning": self.tuning.export(),
        }

    @classmethod
    def restore(cls, saved: Saved) -> "Offers":
        """Rebuild the offers from a model file."""
        features = saved.indices("features", [None], saved.n_features)
        prices = finite(saved, "prices", [None], most=MODERATE)
        shape = len(prices), len(features)
        offers = cls(
            features=features,
            free=saved.mask("free", shape[1:]),
            own=saved.mask("own", shape),
            delivers=saved.mask("delivers", shape),
            prices=prices,
            prices_after=finite(saved, "prices_after", [len(prices)] * 2, most=MODERATE),
            waits=saved.indices("waits", shape[:1], saved.n_features + 1),
            max_cost=float(saved.floats("max_cost", [])),
            max_rounds=float(saved.floats("max_rounds", [])),
            tuning=AdaptiveTuning.restore(saved.nested("tuning")),
        )
        sound = (offers.own <= offers.delivers).all() and (offers.prices_after >= 0).all()
        saved.require(bool(sound and (prices >= 0).all()), "an offer is invalid")
        return offers


def _most_spent(tariff: Tariff) -> float:
    """Return the limit on mean prices that keeps to ``max_cost``, even if no result is empty."""
    if tariff.max_cost is None:
        return np.inf
    return tariff.max_cost - (tariff.highest_price(range(len(tariff.prices))) - tariff.full_price)


def _most_rounds(tariff: Tariff, items: Sequence[Item]) -> float:
    """Return the limit on rounds that keeps to both limits on time, even with the slowest items."""
    most = np.inf if tariff.max_rounds is None else float(tariff.max_rounds)
    slowest = max((item.wait for item in items), default=0)
    if tariff.max_wait is None or not slowest:
        return most
    return min(most, float(np.floor(tariff.max_wait / slowest + 1e-9)))

"""What a cost model is given, and the prices that methods and policies are shown."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from typing import Protocol, runtime_checkable

import attrs

from costfa._base.arrays import Floats, Mask
from costfa._prices.items import Item
from costfa._prices.price_list import PriceList


@attrs.frozen(kw_only=True, eq=False)
class PriceContext:
    """One feature to price, for some cases.

    Attributes
    ----------
    prices : PriceList
        Every feature's line, in the order of the masks' columns.
    feature : str
        The feature to price.
    bought : ndarray of shape (cases, features)
        What each case has bought so far. Values on file are not in it.
    this_round : ndarray of shape (cases, features)
        The part of ``bought`` that is ordered together with this feature.
    """

    prices: PriceList
    feature: str
    bought: Mask
    this_round: Mask


@runtime_checkable
class CostModel(Protocol):
    """Prices a feature, given what each case already has."""

    def price(self, context: PriceContext, /) -> float | Floats:
        """Return one price for all the cases, or one for each."""
        ...


@runtime_checkable
class NamesColumns(Protocol):
    """A cost model that names the further columns that it reads. Any other may read them all."""

    @property
    def columns(self) -> Collection[str]: ...


class Tariff(ABC):
    """What a new case with nothing on file pays, and the hard limits on it.

    Features go by position. The core makes it, from the price list and the cost model.

    Attributes
    ----------
    prices : PriceList
        Every feature's line, in order.
    items : sequence of Item
        What can be ordered: the panels, and the features that are sold alone.
    list_prices : ndarray of shape (features,)
        Each feature's price when it is the only one asked for, with its prerequisites.
    delayed : ndarray of shape (features,)
        Which features take a wait. If the price list never says, all that are not free do.
    max_cost : float or None
    max_rounds : int or None
    """

    prices: PriceList
    items: Sequence[Item]
    list_prices: Floats
    delayed: Mask
    max_cost: float | None
    max_rounds: int | None

    @property
    def full_price(self) -> float:
        """The price of every feature, bought together."""
        return self.price(range(len(self.prices)))

    @abstractmethod
    def price(self, features: Iterable[int], after: Iterable[int] = ()) -> float:
        """Return the price of features bought together, once ``after`` has been bought."""

    @abstractmethod
    def rounds(self, features: Iterable[int], after: Iterable[int] = ()) -> list[list[Item]]:
        """Return the items that this would order, round by round: prerequisites come first."""

    @abstractmethod
    def delivered(self, features: Iterable[int], after: Iterable[int] = ()) -> frozenset[int]:
        """Return all that the case would then know: also the rest of each item that is ordered."""

    def steps(self, order: Iterable[int], after: Iterable[int] = ()) -> list[list[int]]:
        """Return what each feature adds, bought in turn: itself, then the rest of its items."""
        had, steps = frozenset(after), []
        for feature in order:
            if feature not in had:
                steps.append([feature, *sorted(self.delivered([feature], had) - had - {feature})])
                had = had.union(steps[-1])
        return steps

    def round_trips(self, features: Iterable[int], after: Iterable[int] = ()) -> int:
        """Return how many of :meth:`rounds` hold an item that is not both free and at hand."""
        return sum(any(i.price or i.delayed for i in each) for each in self.rounds(features, after))

    @abstractmethod
    def allows(self, rounds: Iterable[Sequence[int]]) -> bool:
        """Say whether buying these batches of features in turn keeps within the hard limits."""

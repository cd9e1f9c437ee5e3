"""What a cost model is given, and the prices that methods and policies are shown."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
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
    on_file : mapping of str to ndarray of shape (cases,) or (1,)
        The cases' values of the columns that ``cost_from`` and :class:`ReadsCases` name.
    own_cost : ndarray of shape (cases,) or (1,), or None
        What replaces the line's ``cost``, under ``cost_from`` or ``cost_if_empty``. A cost model
        that applies it has the attribute ``uses_own_cost = True``.
    """

    prices: PriceList
    feature: str
    bought: Mask
    this_round: Mask
    on_file: Mapping[str, Floats] = attrs.Factory(dict)
    own_cost: Floats | None = None


@runtime_checkable
class CostModel(Protocol):
    """Prices a feature, given what each case already has.

    It may also have these attributes:

    - ``columns``: the further columns of the price list that it reads. Each line has ``cost``,
      ``group``, ``discounted_cost`` and ``delayed``, and the others as text in ``extra``.
    - ``on_file``, such as ``{"tokens": 500}``: numeric columns of the cases, with their usual
      values. No price may fall as they rise.
    - ``uses_own_cost = True``, if it applies ``context.own_cost``.
    """

    def price(self, context: PriceContext, /) -> float | Floats:
        """Return one price for all the cases, or one for each."""
        ...


@runtime_checkable
class NamesColumns(Protocol):
    """A cost model that names the further columns that it reads. Any other may read them all."""

    @property
    def columns(self) -> Collection[str]: ...


@runtime_checkable
class ReadsCases(Protocol):
    """A cost model that reads numeric columns on file. No price may fall as their values rise."""

    @property
    def on_file(self) -> Mapping[str, float]:
        """Each column, with its usual value."""
        ...


@runtime_checkable
class UsesOwnCost(Protocol):
    """A cost model that applies :attr:`PriceContext.own_cost`."""

    @property
    def uses_own_cost(self) -> bool: ...


class Tariff(ABC):
    """What a new case with nothing on file pays, and the hard limits on it.

    Features go by position. The core makes it, from the price list and the cost model. Where
    prices or rules differ by case, it is that of one kind of case.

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
    max_cost, max_wait : float or None
    max_rounds : int or None
    forced : frozenset of int
        What the core orders under ``always``, before the policy starts. To the policy it is free.
    barred : frozenset of int
        What ``never`` rules out. :meth:`allows` refuses it.
    forced_price : float
        What the forced features cost.
    has_waits : bool
        Whether the price list gives any ``wait``.
    """

    prices: PriceList
    items: Sequence[Item]
    list_prices: Floats
    delayed: Mask
    max_cost: float | None
    max_rounds: int | None
    max_wait: float | None
    forced: frozenset[int] = frozenset()
    barred: frozenset[int] = frozenset()
    forced_price: float = 0.0
    has_waits: bool = False

    @property
    def is_timed(self) -> bool:
        """Whether ``max_rounds`` or ``max_wait`` limits a case."""
        return self.max_rounds is not None or self.max_wait is not None

    @property
    def is_limited(self) -> bool:
        """Whether any hard limit does."""
        return self.max_cost is not None or self.is_timed

    @property
    def full_price(self) -> float:
        """The price of every feature, bought together."""
        return self.price(range(len(self.prices)))

    @abstractmethod
    def price(self, features: Iterable[int], after: Iterable[int] = ()) -> float:
        """Return the price of features bought together, once ``after`` has been bought.

        Under ``cost_if_empty`` it is the mean price, given how often training's values were empty.
        """

    def highest_price(self, features: Iterable[int], after: Iterable[int] = ()) -> float:
        """Return the most that this can cost, which is what ``max_cost`` counts."""
        return self.price(features, after)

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

    def wait(self, features: Iterable[int], after: Iterable[int] = ()) -> float:
        """Return the time that :meth:`rounds` take. Each takes its longest wait."""
        return sum(max(item.wait for item in each) for each in self.rounds(features, after))

    @abstractmethod
    def allows(self, rounds: Iterable[Sequence[int]]) -> bool:
        """Say whether buying these batches of features in turn keeps within the hard limits."""

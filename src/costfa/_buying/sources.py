"""Where values come from when they are really bought."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import attrs

from costfa._base.arrays import Cells, Floats
from costfa._base.messages import listing
from costfa._buying.databases import CursorRows, queries_database
from costfa.errors import CostfaError, SettingError, SourceError


@attrs.frozen(eq=False)
class Order:
    """Every one of some features for every one of some cases, with each value's price.

    Attributes
    ----------
    items : tuple of str
        For each feature, the item that delivers it.
    repeated : tuple of str
        The rest of those items, which the cases have from other items. Their first values are kept.
    """

    ids: Cells
    features: tuple[str, ...]
    prices: Floats
    items: tuple[str, ...]
    repeated: tuple[str, ...] = ()

    @property
    def asked(self) -> tuple[str, ...]:
        """The features that a source is asked for."""
        return self.features + self.repeated

    def __str__(self) -> str:
        return f"{listing(self.asked)} for the cases {listing(self.ids)}"


class RoundNeededError(CostfaError):
    """Ends a run at the first round that a study's ledger cannot fill."""

    def __init__(self, orders: Sequence[Order]) -> None:
        super().__init__("The study needs more values.")
        self.orders = orders


class Source(ABC):
    """Fills a round's orders."""

    @property
    def may_reorder(self) -> bool:
        """Whether an answer without ids is likely to be in another order than the one asked."""
        return False

    @abstractmethod
    def fetch(self, orders: Sequence[Order]) -> Iterator[Any]:
        """Yield each order's answer. The values in it are paid for."""


def as_source(given: object) -> Source | None:
    """Check the ``source`` argument."""
    if given is None or isinstance(given, Source):
        return given
    if not callable(given):
        raise SettingError(
            f"source must be a function of (cases, features), not a {type(given).__name__}. "
            "To rehearse on a complete table, pass it as X and leave source out."
        )
    return FunctionSource(given)


@attrs.frozen
class FunctionSource(Source):
    """The user's ``source(cases, features)``, called once an order."""

    function: Callable[[Cells, list[str]], Any]

    @property
    def may_reorder(self) -> bool:
        return queries_database(self.function)

    def fetch(self, orders: Sequence[Order]) -> Iterator[Any]:
        for order in orders:
            try:
                answer = self.function(order.ids.copy(), list(order.asked))
                # A cursor or a generator may fail as it is read.
                if hasattr(type(answer), "fetchall"):
                    answer = CursorRows.fetch(answer, list(order.asked))
                elif isinstance(answer, Iterator):
                    answer = list(answer)
            except Exception as error:
                raise SourceError(
                    f"The source failed with {type(error).__name__}: {error}. It was asked for "
                    f"{order}. Earlier purchases are kept: pass this error's purchases as resume."
                ) from error
            yield answer

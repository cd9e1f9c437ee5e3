"""The gate, as methods and orderers see it: the one way to a value."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import TypeAlias

from numpy.typing import ArrayLike

from costfa._base.arrays import Floats, Indices, Mask
from costfa._buying.tariff import Tariff
from costfa._data.codebook import Column

Request: TypeAlias = tuple[ArrayLike, Iterable[int]]
"""Some cases' rows, and the features to buy for them."""


class Gate(ABC):
    """Holds what is known of the training cases, and buys more.

    Cases and features go by position. The core makes it; a method or an orderer finds it in its
    context.

    Attributes
    ----------
    rows : ndarray
        The positions of all the cases.
    names : tuple of str
        The features' names.
    live : bool
        Whether purchases go to a source, rather than being rehearsed on a table.
    """

    rows: Indices
    names: tuple[str, ...]
    live: bool

    @property
    @abstractmethod
    def tariff(self) -> Tariff:
        """What a new case pays, if it has the usual prices and no column's rule covers it."""

    @property
    @abstractmethod
    def kinds(self) -> list[tuple[Tariff, Indices]]:
        """The tariff and the cases of each kind that has its own rules or prices, largest first."""

    @property
    @abstractmethod
    def remaining(self) -> float:
        """What is left of ``train_budget``; infinite if there is none."""

    @abstractmethod
    def columns(self, features: Iterable[int]) -> tuple[Column, ...]:
        """Return the features' names, and their categories as far as they are known."""

    @abstractmethod
    def values(self, rows: Indices, features: Sequence[int]) -> Floats:
        """Return a copy of some values, with NaN for those that are empty or not known."""

    @abstractmethod
    def known(self, rows: Indices, features: Sequence[int]) -> Mask:
        """Mark the values that are on file or bought, empty ones included."""

    @abstractmethod
    def for_sale(self, rows: Indices, features: Sequence[int]) -> Mask:
        """Mark the values that :meth:`buy` would buy: not known, barred or cancelled in a study."""

    @abstractmethod
    def price(self, rows: Indices, features: Sequence[int]) -> Floats:
        """Return what each case would pay for those of the features that it lacks."""

    @abstractmethod
    def affordable(self, rows: Indices, features: Sequence[int], *, quiet: bool = False) -> Indices:
        """Return ``rows`` if the budget covers them, or else a seeded random subset.

        Warns
        -----
        CostfaWarning
            If some cases are left out, unless ``quiet``.
        """

    def buy(self, rows: ArrayLike, features: Iterable[int]) -> None:
        """Buy, in one round, those of the values that are not yet known.

        Raises
        ------
        BudgetError
            Before buying anything, if that would pass the budget. See :meth:`affordable`.
        """
        self.buy_together([(rows, features)])

    @abstractmethod
    def buy_together(self, requests: Iterable[Request]) -> None:
        """Do as :meth:`buy` for several ``(rows, features)``, in one round.

        No case may come twice.
        """

    @abstractmethod
    def rehearsal(self) -> "Gate":
        """Return a fresh gate on the same table, whose purchases are on nobody's bill.

        Raises
        ------
        SettingError
            If the gate is ``live``.
        """

"""New cases as a policy sees them: it buys for them, answers, and closes them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Literal, TypeAlias, get_args

from costfa._base.arrays import Floats, Indices, Mask

Reason: TypeAlias = Literal[
    "no_more_features",
    "confident",
    "not_worth_more",
    "cost_cap",
    "unavailable",
    "referred",
    "reference",
]
REASONS: tuple[Reason, ...] = get_args(Reason)


class Cases(ABC):
    """The cases to decide. Cases and features go by position.

    Each starts with the classes' shares as its answer, and ends with the last one that it was
    given. One that is never closed has the reason ``no_more_features``.

    Attributes
    ----------
    rows : ndarray
        The positions of all the cases.
    explaining : bool
        Whether ``explain`` is following the one case, and wants :meth:`note`.
    """

    rows: Indices
    explaining: bool = False

    @abstractmethod
    def values(self, rows: Indices, features: Sequence[int]) -> Floats:
        """Return some values, with NaN for those that are empty or not known."""

    @abstractmethod
    def known(self, rows: Indices, features: Sequence[int]) -> Mask:
        """Mark the values that are on file or have been bought, empty ones included."""

    @abstractmethod
    def usable(self, rows: Indices, features: Sequence[int]) -> Mask:
        """Mark the values that are known, but for a blank where training never saw one."""

    @abstractmethod
    def for_sale(self, rows: Indices, features: Sequence[int]) -> Mask:
        """Mark the values that are not known, and that can be had with their prerequisites."""

    @abstractmethod
    def price(self, rows: Indices, features: Sequence[int]) -> Floats:
        """Return what each case would pay for those of the features that it lacks."""

    @abstractmethod
    def fits(self, rows: Indices, features: Sequence[int]) -> Mask:
        """Mark the cases that can buy the features within the hard limits."""

    @abstractmethod
    def buy_together(self, requests: Sequence[tuple[Indices, Sequence[int]]]) -> list[Indices]:
        """Do as :meth:`buy` for several sets of cases, in one round. No case may come twice."""

    def buy(self, rows: Indices, features: Sequence[int]) -> Indices:
        """Buy those of the values that are not yet known, and return the cases that may go on.

        The rest are closed on their last answer: as ``cost_cap``, or as ``unavailable`` if a
        value cannot be had or came back empty where training never saw that. A policy that has
        another way may still go on with them, and close them again.
        """
        return self.buy_together([(rows, features)])[0]

    def prepaid(self) -> frozenset[int] | None:
        """Return what the caller of ``step`` has bought so far, if it is all usable; else None.

        A policy that would go on from these values in the same way if they were on file may buy
        them at once, to answer sooner.

        If a run leaves some of them unasked, the core runs it again with all of them known.
        """
        return None

    def note(self, features: Sequence[int], saving: float | None, rule: str = "") -> None:  # noqa: B027
        """Tell ``explain`` what the policy weighs after its last answer, whether it buys or not.

        Parameters
        ----------
        features : sequence of int
            The best next purchase.
        saving : float or None
            The money that it is expected to save, before its own price.
        rule : str
            The rule that decides, with its figures, as a sentence.
        """

    @abstractmethod
    def answer(self, rows: Indices, proba: Floats, label: Indices | None = None) -> None:
        """Give the best answer so far.

        Parameters
        ----------
        rows : ndarray
        proba : ndarray of shape (rows, classes)
        label : ndarray of shape (rows,), optional
            Positions among the classes. The default is the likeliest.
        """

    @abstractmethod
    def close(self, rows: Indices, reason: Reason) -> None:
        """Say why these cases buy no more.

        Parameters
        ----------
        rows : ndarray
        reason : {"confident", "not_worth_more", "no_more_features", "cost_cap", "unavailable"}
        """

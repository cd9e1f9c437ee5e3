"""New cases as a policy sees them: it buys for them, answers, and closes them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Literal, TypeAlias, get_args

import numpy as np

from costfa._buying.gate import Gate
from costfa._data.arrays import Floats, Indices, Mask
from costfa.errors import PluginError

Reason: TypeAlias = Literal[
    "no_more_features", "confident", "not_worth_more", "cost_cap", "unavailable"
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
    """

    def __init__(self, n_cases: int, prior: Floats) -> None:
        self.rows = np.arange(n_cases)
        self._proba = prior[None].repeat(n_cases, axis=0)
        self._label = np.full(n_cases, -1)
        self._reason = np.zeros(n_cases, np.int8)

    @abstractmethod
    def values(self, rows: Indices, features: Sequence[int]) -> Floats:
        """Return some values, with NaN for those that are empty or not known."""

    @abstractmethod
    def known(self, rows: Indices, features: Sequence[int]) -> Mask:
        """Mark the values that are on file or have been bought, empty ones included."""

    @abstractmethod
    def price(self, rows: Indices, features: Sequence[int]) -> Floats:
        """Return what each case would pay for those of the features that it lacks."""

    @abstractmethod
    def fits(self, rows: Indices, features: Sequence[int]) -> Mask:
        """Mark the cases that can buy the features within ``max_cost`` and ``max_rounds``."""

    @abstractmethod
    def buy_together(self, requests: Sequence[tuple[Indices, Sequence[int]]]) -> list[Indices]:
        """Do as :meth:`buy` for several sets of cases, in one round. No case may come twice."""

    def buy(self, rows: Indices, features: Sequence[int]) -> Indices:
        """Buy those of the values that are not yet known, and return the cases that may go on.

        The rest are closed on their last answer: as ``cost_cap``, or as ``unavailable`` if a
        value cannot be had or came back empty where training never saw that.
        """
        return self.buy_together([(rows, features)])[0]

    def prepaid(self) -> frozenset[int] | None:
        """Return what the caller of ``step`` has bought so far, if it is all sound; else None.

        A policy that can tell its place from these features, and from those that are
        :meth:`known` at the start, may buy them at once and go on from there, to answer sooner.
        """
        return None

    def answer(self, rows: Indices, proba: Floats, label: Indices | None = None) -> None:
        """Give the best answer so far. Unless it is given, the label is the likeliest class."""
        self._proba[rows] = proba
        self._label[rows] = -1 if label is None else label

    def close(self, rows: Indices, reason: Reason) -> None:
        """Say why these cases buy no more."""
        if reason not in REASONS:
            raise PluginError(f"A policy gave the reason {reason!r}. Give one of {REASONS}.")
        self._reason[rows] = REASONS.index(reason)

    def _labels(self) -> Indices:
        if not (unsaid := self._label < 0).any():
            return self._label
        return np.where(unsaid, self._proba.argmax(axis=1), self._label)


class ManyCases(Cases):
    """A batch of cases, bought for through a gate."""

    def __init__(self, gate: Gate, prior: Floats, may_be_empty: Mask) -> None:
        super().__init__(len(gate.rows), prior)
        self._gate = gate
        self._may_be_empty = may_be_empty

    def values(self, rows: Indices, features: Sequence[int]) -> Floats:
        return self._gate.values(rows, features)

    def known(self, rows: Indices, features: Sequence[int]) -> Mask:
        return self._gate.known(rows, features)

    def price(self, rows: Indices, features: Sequence[int]) -> Floats:
        return self._gate.price(rows, features) if len(rows) else np.empty(0)

    def fits(self, rows: Indices, features: Sequence[int]) -> Mask:
        gate, fits = self._gate, np.ones(len(rows), bool)
        if gate.tariff.max_cost is not None or gate.tariff.max_rounds is not None:
            for account in gate._accounts():
                fits &= account.fits(rows, features, gate._wanted(rows, features))
        return fits

    def answer(self, rows: Indices, proba: Floats, label: Indices | None = None) -> None:
        if np.shape(proba) != (len(rows), self._proba.shape[1]):
            super().answer(rows, proba, label)
            return
        # Rows are copied several times faster as single items.
        row = f"V{self._proba.strides[0]}"
        self._proba.view(row)[:, 0][rows] = np.ascontiguousarray(proba, np.float64).view(row)[:, 0]
        self._label[rows] = -1 if label is None else label

    def buy_together(self, requests: Sequence[tuple[Indices, Sequence[int]]]) -> list[Indices]:
        allowed = []
        for rows, features in requests:
            if self._gate.live:
                lacking = np.asarray(self._gate._unavailable(rows, features).any(axis=1))
                rows = self._keep(rows, ~lacking, "unavailable")
            allowed.append((self._keep(rows, self.fits(rows, features), "cost_cap"), features))
        self._gate.buy_together(allowed)
        return [self._sound(rows, features) for rows, features in allowed]

    def _sound(self, rows: Indices, features: Sequence[int]) -> Indices:
        surprises = [j for j in features if self._gate._came_empty[j] and not self._may_be_empty[j]]
        if not surprises:
            return rows
        empty = np.asarray(np.isnan(self.values(rows, surprises)).any(axis=1))
        return self._keep(rows, ~empty, "unavailable")

    def _keep(self, rows: Indices, kept: Mask, otherwise: Reason) -> Indices:
        if kept.all():
            return rows
        self.close(rows[~kept], otherwise)
        return rows[kept]

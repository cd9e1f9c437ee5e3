"""What every run does for its cases: it keeps their answers, and stops those that cannot buy."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Sequence

import numpy as np

from costfa._base.arrays import Floats, Indices, Mask
from costfa._buying.masks import by_pattern
from costfa._contracts.cases import REASONS, Cases, Reason
from costfa._runtime.fitted_model import FittedModel
from costfa.errors import PluginError


class AnsweredCases(Cases):
    """Cases with their latest answers. A subclass says where values come from.

    Attributes
    ----------
    proba : ndarray of shape (cases, classes)
    label : ndarray of shape (cases,)
        -1 where the policy left it to the probabilities.
    reason : ndarray of shape (cases,)
        Positions in ``REASONS``.
    """

    def __init__(self, n_cases: int, prior: Floats) -> None:
        self.rows = np.arange(n_cases)
        self.proba = prior[None].repeat(n_cases, axis=0)
        self.label = np.full(n_cases, -1)
        self.reason = np.zeros(n_cases, np.int8)
        self._blanks: dict[int, Mask] = {}

    @abstractmethod
    def _can_get(self, rows: Indices, features: Sequence[int]) -> Mask:
        """Mark the cases for which every one of the features is known or for sale."""

    @abstractmethod
    def _purchase(self, requests: Sequence[tuple[Indices, Sequence[int]]]) -> None:
        """Make some values known. The cases can get them, within the hard limits."""

    @abstractmethod
    def _unexpectedly_blank(self) -> frozenset[int]:
        """Return the features that are blank for some case here, and never were in training."""

    def buy_together(self, requests: Sequence[tuple[Indices, Sequence[int]]]) -> list[Indices]:
        allowed = []
        for rows, features in requests:
            if len(rows):
                rows = self._keep(rows, self._can_get(rows, features), "unavailable")
                rows = self._keep(rows, self.fits(rows, features), "cost_cap")
            allowed.append((rows, features))
        self._purchase(allowed)
        return [self._stop_at_blanks(rows, features) for rows, features in allowed]

    def buy_forced(self, forced: Sequence[tuple[Indices, Sequence[int]]]) -> None:
        """Buy, of some cases' features, those that can be had. No case stops for the others."""
        requests = []
        for rows, features in forced:
            for_sale = self.for_sale(rows, features)
            for cases in by_pattern(for_sale):
                requests.append((rows[cases], np.compress(for_sale[cases[0]], features).tolist()))
        self.buy_together([(rows, features) for rows, features in requests if features])
        self.reason[:] = 0

    def usable(self, rows: Indices, features: Sequence[int]) -> Mask:
        usable = self.known(rows, features)
        for feature in self._unexpectedly_blank().intersection(features):
            usable[:, list(features).index(feature)] &= ~self._is_blank(rows, feature)
        return usable

    def answer(self, rows: Indices, proba: Floats, label: Indices | None = None) -> None:
        self.proba[rows] = proba
        self.label[rows] = -1 if label is None else label

    def close(self, rows: Indices, reason: Reason) -> None:
        if reason not in REASONS:
            raise PluginError(f"A policy gave the reason {reason!r}. Give one of {REASONS}.")
        self.reason[rows] = REASONS.index(reason)

    def labels(self) -> Indices:
        """Return each case's label, as a position among the classes."""
        return np.where(self.label < 0, self.proba.argmax(axis=1), self.label)

    def referred(self) -> Mask:
        """Mark the cases that a person is to decide."""
        return np.asarray(self.reason == REASONS.index("referred"))

    def stopped_by(self, model: FittedModel) -> Counter[int]:
        """Count the cases that stopped for a blank where training saw none, by its feature.

        An audit or a rule also buys values that the policy never reads, and those stop no case.
        """
        counts = Counter[int]()
        if not self._blanks:
            return counts
        read = [model.positions[name] for name in (*model.needed, *model.fallbacks)]
        causes = [feature for feature in self._blanks if feature in read]
        if model.reference is not None and model.reference.feature in self._blanks:
            causes.insert(0, model.reference.feature)  # Its answer would have settled the case.
        left = self.reason == REASONS.index("unavailable")
        for feature in causes:
            counts[feature] += int((left & self._blanks[feature]).sum())
            left &= ~self._blanks[feature]
        return +counts

    def _stop_at_blanks(self, rows: Indices, features: Sequence[int]) -> Indices:
        """Close the cases that have a blank where training never saw one, and return the rest."""
        unexpected, kept = self._unexpectedly_blank(), rows
        for feature in features:
            if feature in unexpected:
                blank = self._is_blank(rows, feature)
                self._blanks.setdefault(feature, np.zeros(len(self.rows), bool))[rows[blank]] = True
                kept = self._keep(kept, ~self._is_blank(kept, feature), "unavailable")
        return kept

    def _is_blank(self, rows: Indices, feature: int) -> Mask:
        return np.asarray(np.isnan(self.values(rows, [feature])[:, 0]))

    def _keep(self, rows: Indices, kept: Mask, otherwise: Reason) -> Indices:
        if kept.all():
            return rows
        self.close(rows[~kept], otherwise)
        return rows[kept]

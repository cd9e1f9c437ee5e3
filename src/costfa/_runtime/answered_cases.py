"""Keeping the answers that a policy gives."""

from collections import Counter

import numpy as np

from costfa._base.arrays import Floats, Indices, Mask
from costfa._contracts.cases import REASONS, Cases, Reason
from costfa.errors import PluginError


class AnsweredCases(Cases):
    """Cases with their latest answers.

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

    def answer(self, rows: Indices, proba: Floats, label: Indices | None = None) -> None:
        self.proba[rows] = proba
        self.label[rows] = -1 if label is None else label

    def labels(self) -> Indices:
        """Return each case's label, as a position among the classes."""
        return np.where(self.label < 0, self.proba.argmax(axis=1), self.label)

    def stopped_by(self) -> Counter[int]:
        """Count the cases that stopped for a blank where training saw none, by its feature."""
        left, counts = self.reason == REASONS.index("unavailable"), Counter[int]()
        for feature, blank in self._blanks.items():
            counts[feature] = int((left & blank).sum())
            left &= ~blank
        return +counts

    def _note_blanks(self, rows: Indices, feature: int) -> None:
        self._blanks.setdefault(feature, np.zeros(len(self.rows), bool))[rows] = True

    def close(self, rows: Indices, reason: Reason) -> None:
        if reason not in REASONS:
            raise PluginError(f"A policy gave the reason {reason!r}. Give one of {REASONS}.")
        self.reason[rows] = REASONS.index(reason)

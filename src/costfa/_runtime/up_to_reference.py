"""The one place that makes a reference's answer the decision, for every way of running."""

from collections.abc import Sequence

import numpy as np

from costfa._base.arrays import Floats, Indices
from costfa._contracts.cases import REASONS
from costfa._runtime.answered_cases import AnsweredCases
from costfa._runtime.some_cases import SomeCases


class UpToReference(SomeCases):
    """The cases that lack the reference's answer, as a policy sees them.

    A case that orders the answer leaves the policy. :meth:`finish` then buys it for all such cases
    at once, so that the reference is called once.

    Attributes
    ----------
    positions : ndarray
        Those of these cases in the batch.
    """

    def __init__(self, cases: AnsweredCases, reference: int) -> None:
        self._cases, self._reference = cases, reference
        self.positions = cases.rows[np.isnan(cases.values(cases.rows, [reference])[:, 0])]
        super().__init__(cases, self.positions)
        self.explaining = cases.explaining
        self._ordered = np.zeros(len(cases.rows), bool)

    def note(self, features: Sequence[int], saving: float | None, rule: str = "") -> None:
        self._cases.note(features, saving, rule)

    def buy_together(self, requests: Sequence[tuple[Indices, Sequence[int]]]) -> list[Indices]:
        staying = []
        for rows, features in requests:
            if self._reference in features:
                self._ordered[self.positions[rows]] = True
                rows = rows[:0]
            staying.append((rows, features))
        return super().buy_together(staying)

    def finish(self, prerequisites: Sequence[int]) -> None:
        """Buy the answer where it was ordered, where the policy got stuck, and where it is free."""
        cases, rows, reference = self._cases, self.positions, [self._reference]
        is_stuck = cases.reason[rows] == REASONS.index("unavailable")
        is_for_sale = cases.for_sale(rows, reference)[:, 0]
        is_free = is_for_sale & (cases.price(rows, reference) == 0)
        wanted = self._ordered[rows] | is_stuck | is_free
        cases.close(rows[wanted & ~is_for_sale], "unavailable")
        rows = rows[wanted & is_for_sale]
        fits = cases.fits(rows, reference)
        cases.close(rows[~fits & self._ordered[rows]], "cost_cap")
        # A blank stops no case here, since the reference has its own way with blanks.
        cases.buy(rows[fits], prerequisites)
        cases.buy(rows[fits], reference)


def take_answers(cases: AnsweredCases, reference: int) -> None:
    """Decide the cases that have the reference's answer in hand, however it got there."""
    codes = cases.values(cases.rows, [reference])[:, 0]
    rows = cases.rows[~np.isnan(codes)]
    labels = codes[rows].astype(np.intp)
    certain: Floats = np.eye(cases.proba.shape[1])[labels]
    cases.answer(rows, certain, labels)
    cases.close(rows, "reference")
    came_empty = cases.known(cases.rows, [reference])[:, 0] & np.isnan(codes)
    cases.close(cases.rows[came_empty], "unavailable")

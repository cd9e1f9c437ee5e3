"""Finding the cases of a resumed run that hold paid values which the policy does not ask for."""

from collections.abc import Sequence

import numpy as np

from costfa._base.arrays import Floats, Indices, Mask
from costfa._buying.gatekeeper import Gatekeeper
from costfa._runtime.many_cases import ManyCases


class ReplayedCases(ManyCases):
    """Cases that get only what an earlier run paid for. Each ends at the first value that it lacks.

    With ``interrupted``, that run may have ended in the middle of an order, so the part of the next
    order that a case holds counts as asked for.
    """

    def __init__(
        self, gate: Gatekeeper, prior: Floats, may_be_empty: Mask, *, interrupted: bool
    ) -> None:
        super().__init__(gate, prior, may_be_empty)
        self._interrupted = interrupted
        self._held = gate.held()
        self._asked = np.zeros_like(self._held)
        self._ended: Mask = ~np.asarray(self._held.any(axis=1))

    def have_unasked(self) -> Indices:
        """Return the cases that hold a paid value which the policy has not asked for."""
        known = self.known(self.rows, range(self._held.shape[1]))
        return np.flatnonzero((self._held & ~known & ~self._asked).any(axis=1))

    def for_sale(self, rows: Indices, features: Sequence[int]) -> Mask:
        return np.asarray(super().for_sale(rows, features) & ~self._ended[rows, None])

    def buy_together(self, requests: Sequence[tuple[Indices, Sequence[int]]]) -> list[Indices]:
        going = super().buy_together([(self._going(rows), each) for rows, each in requests])
        return [self._going(rows) for rows in going]

    def _purchase(self, requests: Sequence[tuple[Indices, Sequence[int]]]) -> None:
        for rows, features in requests:
            for quote in self._gate.quotes(rows, features):
                cells = quote.rows[:, None], list(quote.features)
                was_going = ~self._ended[quote.rows]
                self._ended[quote.rows] |= (quote.wanted & ~self._held[cells]).any(axis=1)
                counted = was_going if self._interrupted else ~self._ended[quote.rows]
                self._asked[cells] |= quote.wanted & counted[:, None]
        super()._purchase([(self._going(rows), features) for rows, features in requests])

    def _going(self, rows: Indices) -> Indices:
        return np.compress(~self._ended[rows], rows)

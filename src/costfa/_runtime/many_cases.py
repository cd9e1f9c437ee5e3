"""A batch of new cases, whose values come through the gate."""

from collections.abc import Sequence

import numpy as np

from costfa._base.arrays import Floats, Indices, Mask
from costfa._buying.gatekeeper import Gatekeeper
from costfa._contracts.cases import REASONS
from costfa._runtime.answered_cases import AnsweredCases


class ManyCases(AnsweredCases):
    """Buys for whole arrays of cases."""

    def __init__(self, gate: Gatekeeper, prior: Floats, may_be_empty: Mask) -> None:
        super().__init__(len(gate.rows), prior)
        self._gate = gate
        self._may_be_empty = may_be_empty
        self._lacked = np.zeros(len(gate.names), np.intp)

    def lacked(self) -> dict[int, int]:
        """Count, by feature, the cases that asked for it, or stopped, when it could not be had."""
        stopped = self.rows[self.reason == REASONS.index("unavailable")]
        counts = self._lacked
        if not counts.any():
            counts = self._gate.unavailable(stopped, range(len(counts))).sum(axis=0)
        return {j: count for j, count in enumerate(counts.tolist()) if count}

    def values(self, rows: Indices, features: Sequence[int]) -> Floats:
        return self._gate.values(rows, features)

    def known(self, rows: Indices, features: Sequence[int]) -> Mask:
        return self._gate.known(rows, features)

    def for_sale(self, rows: Indices, features: Sequence[int]) -> Mask:
        return self._gate.for_sale(rows, features)

    def price(self, rows: Indices, features: Sequence[int]) -> Floats:
        return self._gate.price(rows, features) if len(rows) else np.empty(0)

    def fits(self, rows: Indices, features: Sequence[int]) -> Mask:
        return self._gate.fits(rows, features)

    def _can_get(self, rows: Indices, features: Sequence[int]) -> Mask:
        if not self._gate.has_outage:
            return np.ones(len(rows), bool)
        lacking = self._gate.unavailable(rows, features)
        self._lacked[list(features)] += lacking.sum(axis=0)
        return ~np.asarray(lacking.any(axis=1))

    def _purchase(self, requests: Sequence[tuple[Indices, Sequence[int]]]) -> None:
        self._gate.buy_together(requests)

    def _unexpectedly_blank(self) -> frozenset[int]:
        return frozenset(np.flatnonzero(self._gate.came_empty & ~self._may_be_empty).tolist())

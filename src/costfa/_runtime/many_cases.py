"""A batch of new cases, whose values come through the gate."""

from collections.abc import Sequence

import numpy as np

from costfa._base.arrays import Floats, Indices, Mask
from costfa._buying.gatekeeper import Gatekeeper
from costfa._contracts.cases import REASONS, Reason
from costfa._runtime.answered_cases import AnsweredCases


class ManyCases(AnsweredCases):
    """Buys for whole arrays of cases, and closes those that a hard limit or a blank stops."""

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

    def buy_together(self, requests: Sequence[tuple[Indices, Sequence[int]]]) -> list[Indices]:
        allowed = []
        for rows, features in requests:
            if self._gate.has_outage:
                lacking = self._gate.unavailable(rows, features)
                self._lacked[list(features)] += lacking.sum(axis=0)
                rows = self._keep(rows, ~np.asarray(lacking.any(axis=1)), "unavailable")
            allowed.append((self._keep(rows, self.fits(rows, features), "cost_cap"), features))
        self._gate.buy_together(allowed)
        return [self._usable(rows, features) for rows, features in allowed]

    def _usable(self, rows: Indices, features: Sequence[int]) -> Indices:
        """Close the cases that have a blank where training never saw one."""
        for j in features:
            if self._gate.came_empty[j] and not self._may_be_empty[j]:
                blank = np.isnan(self.values(rows, [j])[:, 0])
                self._note_blanks(rows[blank], j)
                rows = self._keep(rows, ~blank, "unavailable")
        return rows

    def _keep(self, rows: Indices, kept: Mask, otherwise: Reason) -> Indices:
        if kept.all():
            return rows
        self.close(rows[~kept], otherwise)
        return rows[kept]

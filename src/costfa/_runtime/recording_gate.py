"""A gate that remembers which items each case ordered together, for the log."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from costfa._base.arrays import Indices
from costfa._buying.account import Quote
from costfa._buying.gate import Request
from costfa._buying.gatekeeper import Gatekeeper


class RecordingGate(Gatekeeper):
    """Buys as any gate does. It quotes each purchase twice, so only a logged batch has one."""

    @cached_property
    def history(self) -> list[dict[str, Indices]]:
        """Each round so far: its items, each with the rising rows that ordered it."""
        return []

    def buy_together(self, requests: Iterable[Request]) -> None:
        tidied = self.checked_requests(requests)
        quotes = [quote for request in tidied for quote in self.quotes(*request)]
        super().buy_together(tidied)
        self.history.extend(map(self._items_of, quotes))

    def rounds_of(self, rows: Indices, n_rounds: int | None = None) -> dict[int, list[list[str]]]:
        """Return the items of some consecutive cases by round, from the start of the history."""
        found: dict[int, list[list[str]]] = {row: [] for row in rows.tolist()}
        for items in self.history[:n_rounds]:
            together: dict[int, list[str]] = {}
            for item, cases in items.items():
                first, end = np.searchsorted(cases, [rows[0], rows[-1] + 1])
                for row in cases[first:end].tolist():
                    together.setdefault(row, []).append(item)
            for row, names in together.items():
                found[row].append(names)
        return found

    def _items_of(self, quote: Quote) -> dict[str, Indices]:
        items: dict[str, Indices] = {}
        for feature, cases in zip(quote.features, quote.wanted.T, strict=True):
            if cases.any():
                name = (quote.items or self.exact.alone)[feature].name
                items[name] = np.union1d(items.get(name, quote.rows[:0]), quote.rows[cases])
        return items

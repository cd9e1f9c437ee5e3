"""The values that a source has delivered, kept as they came."""

from collections.abc import Sequence

import numpy as np

from costfa._base.arrays import MAX_EXACT_INTEGER, Cells, Floats, Indices
from costfa._base.messages import nearest
from costfa._buying.records import Delivery, Purchases
from costfa.errors import SettingError


class Stock:
    """Delivered values by case and feature, and the cells that cannot be had."""

    def __init__(self, ids: Cells, names: Sequence[str]) -> None:
        self.ids = ids
        self._names = list(names)
        self.held = np.zeros((len(ids), len(names)), bool)
        self.unavailable = np.zeros((len(ids), len(names)), bool)
        self.categorical: set[int] = set()
        self.presumed: dict[int, Indices] = {}
        self._cells: dict[int, Cells] = {}
        self._prices: dict[int, Floats] = {}
        self._rows = {case: row for row, case in enumerate(ids.tolist())}

    def put(self, rows: Indices, feature: int, cells: Cells, prices: Floats) -> None:
        """Keep a delivery."""
        if feature not in self._cells:
            self._cells[feature] = np.full(len(self.ids), np.nan)
            self._prices[feature] = np.full(len(self.ids), np.nan)
        too_long = cells.dtype.kind in "iu" and (np.abs(cells * 1.0) >= MAX_EXACT_INTEGER).any()
        if (cells.dtype.kind in "Ob" or too_long) and self._cells[feature].dtype != object:
            self._cells[feature] = self._cells[feature].astype(object)
        self._cells[feature][rows] = cells
        self._prices[feature][rows] = np.nan_to_num(self._prices[feature][rows]) + prices
        self.held[rows, feature] = True

    def take(self, rows: Indices, feature: int) -> Cells:
        """Return values that are held."""
        return self._cells[feature][rows]

    def locate(self, feature: str, ids: Sequence[object]) -> tuple[Indices, int]:
        """Return the rows and the feature that a record of purchases names."""
        fix = "Resume with the same cases and prices as in the run that made it."
        if feature not in self._names:
            raise SettingError(
                f"resume holds values of {feature!r}, which is not a feature here. "
                f"{nearest(feature, self._names)} {fix}"
            )
        if strange := [case for case in ids if case not in self._rows]:
            raise SettingError(f"resume holds case {strange[0]!r}, which is not in X. {fix}")
        return np.array([self._rows[case] for case in ids], np.intp), self._names.index(feature)

    def record(self) -> Purchases:
        """Return everything that was paid for."""
        deliveries = []
        for feature, prices in self._prices.items():
            paid = ~np.isnan(prices)
            name, cells = self._names[feature], self._cells[feature]
            notes = feature in self.categorical, len(self.presumed.get(feature, ()))
            deliveries.append(Delivery(name, self.ids[paid], cells[paid], prices[paid], *notes))
        lacking = np.flatnonzero(self.unavailable.any(axis=0))
        unavailable = {self._names[j]: self.ids[self.unavailable[:, j]] for j in lacking}
        return Purchases(tuple(deliveries), unavailable)

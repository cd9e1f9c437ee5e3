"""The values that have come through the gate, as learners see them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from costfa._base.arrays import Cells, Floats, Indices, Mask
from costfa._data.codebook import Coder, Place
from costfa._data.refusals import Refusals, UnreadableError
from costfa._data.table import Table
from costfa.errors import PluginError


def as_rows(given: ArrayLike) -> Indices:
    """Check that cases are given by position. NumPy would take a mask for the rows 0 and 1."""
    rows = np.asarray(given)
    if rows.size and (rows.ndim != 1 or rows.dtype.kind not in "iu"):
        raise PluginError("The gate takes rows as a 1-D array of positions, not a mask.")
    return rows.astype(np.intp, copy=False)


class Known:
    """Encoded values that are on file or bought. A feature takes memory only once it has some.

    Attributes
    ----------
    came_empty : ndarray of shape (features,)
        Which features have had a bought value come back empty.
    """

    def __init__(self, table: Table, coders: Sequence[Coder]) -> None:
        self._table, self._coders = table, coders
        self._values: dict[int, Floats] = {}
        self._known = np.zeros((len(coders), len(table)), bool)  # a row for each feature
        self.came_empty = np.zeros(len(coders), bool)
        for coder in coders:
            if coder.name in table.columns:
                coder.settle_format(table[coder.name])

    def mask(self, rows: Indices, features: Sequence[int]) -> Mask:
        """Mark the values that are on file or bought, empty ones included."""
        known = np.zeros((len(features), len(rows)), bool)
        for at, feature in enumerate(features):
            if feature in self._values:
                known[at] = self._known[feature][rows]
        return known.T

    def values(self, rows: Indices, features: Sequence[int]) -> Floats:
        """Return a copy of some values, with NaN for those that are empty or not known."""
        values = np.empty((len(rows), len(features)), order="F")
        for at, feature in enumerate(features):
            if feature in self._values:
                self._values[feature].take(rows, out=values[:, at], mode="wrap")
            else:
                values[:, at] = np.nan
        return values

    def take_on_file(self) -> None:
        """Take in all that the table holds."""
        for feature, coder in enumerate(self._coders):
            if coder.name in self._table.columns:
                values = self._encode(feature, self._table[coder.name], self._table.place)
                self._values[feature] = values.copy()
                self._known[feature] = ~np.isnan(values)

    def take_imputed(self, feature: int, values: Floats) -> None:
        """Take in every case's value of a feature, as if it were on file."""
        self._values[feature], self._known[feature] = values, True

    def take_bought(self, rows: Indices, feature: int, cells: Cells) -> None:
        """Take in one feature's bought values. The rows are sorted, and none comes twice."""
        values = self._encode(feature, cells, lambda at: self._table.place(rows[at]))
        if len(rows) == len(self._table):
            self._values[feature] = values
        else:
            if feature not in self._values:
                self._values[feature] = np.full(len(self._table), np.nan)
            self._values[feature][rows] = values
        self._known[feature][rows] = True
        self.came_empty[feature] |= np.isnan(values).any()

    def _encode(self, feature: int, cells: Cells, place: Place) -> Floats:
        """Encode some cells. If one is unreadable, the error lists all such in the table."""
        try:
            return self._coders[feature].encode(cells, place)
        except UnreadableError as error:
            refusals = Refusals(error)
        for coder in self._coders:
            if coder.categorical is False and coder.name in self._table.columns:
                with refusals.gathering():
                    coder.read_numbers(self._table[coder.name], self._table.place)
        raise refusals.error()

"""Binned training values, and the Gini gain of every split of a node, from one histogram."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array

from costfa.plugin import Column, Floats, Indices, Mask, commonest
from costfa_plugins._numerics import ranks
from costfa_plugins.tree import tuning
from costfa_plugins.tree.examples import Examples
from costfa_plugins.tree.nodes import BARRED, Split


class Scores(NamedTuple):
    """Each feature's best split: its gain, and the bins that go left. The last bin is blank."""

    gains: Floats
    left: Mask


class Binned:
    """Cases by features, as bins. A number's are in order, and a category's are its commonest.

    After those comes a bin for blanks, and then one for barred values, which go neither way.
    """

    def __init__(self, examples: Examples, stakes: Floats, columns: Sequence[Column]) -> None:
        self._columns, self._examples = columns, examples
        self._targets = targets = examples.proba * examples.weights[:, None] * stakes
        self._categorical = np.array([column.categories is not None for column in columns], bool)
        values = np.where(examples.values == BARRED, np.nan, examples.values)
        supervised = _supervised_cuts(values[examples.is_real], targets[examples.is_real])
        self._edges = list(map(_edges, values.T, columns, supervised))
        self._size = max(map(len, self._edges), default=0) + 2
        self._bins = np.empty(values.shape, np.int32)
        for j, (column, edges) in enumerate(zip(values.T, self._edges, strict=True)):
            bins = np.searchsorted(edges, column)
            if self._categorical[j]:
                bins[~np.isin(column, edges)] = len(edges)
            self._bins[:, j] = np.where(np.isnan(column), self._size - 1, bins)
        self._bins[examples.values == BARRED] = self._size
        self._cells = self._bins + np.arange(len(columns), dtype=np.int32) * (self._size + 1)
        self._ones = np.ones(values.size)

    def sides(self, rows: Indices, j: int, left: Mask) -> tuple[Indices, Indices]:
        """Return the cases that go left, and those that go right."""
        bins = self._bins[rows, j]
        return rows[np.append(left, False)[bins]], rows[np.append(~left, False)[bins]]

    def _histogram(self, rows: Indices) -> Floats:
        """Return each class's weight and then the recorded values, each as features by bins."""
        width, cells = len(self._columns), self._cells[rows].ravel()
        starts = np.arange(len(rows) + 1, dtype=np.int32) * width
        shape = width * (self._size + 1), len(rows)
        sums = csc_array((self._ones[: len(cells)], cells, starts), shape) @ self._targets[rows]
        real = rows[self._examples.is_real[rows]]
        counts = np.bincount(self._cells[real][self._examples.recorded[real]], minlength=shape[0])
        sums = np.column_stack([sums, counts])
        return np.asarray(sums.T.reshape(-1, width, self._size + 1)[:, :, :-1])

    def scores(self, rows: Indices) -> Scores:
        """Score the splits of some cases."""
        width, size, counts = len(self._columns), self._size, self._histogram(rows)
        total = counts.sum(axis=2, keepdims=True)
        blank, known, order = counts[:, :, -1:], counts[:, :, :-1], np.arange(size - 1)[None]
        if self._categorical.any():  # by the commonest class's share (Breiman et al. 1984)
            commonest_class = total[:-1].sum(axis=(1, 2)).argmax()
            shares = known[commonest_class] / np.maximum(known[:-1].sum(axis=0), 1e-12)
            order = np.where(self._categorical[:, None], shares.argsort(kind="stable"), order)
            known = np.take_along_axis(known, order[None], axis=2)
        left = known.cumsum(axis=2)
        if has_blanks := bool(blank.any()):
            left = np.concatenate([left, left + blank], axis=2)
        right = total - left
        gains = _purity(left[:-1]) + _purity(right[:-1]) - _purity(total[:-1])
        gains = np.where(np.minimum(left[-1], right[-1]) >= tuning.LEAST_LEAF, gains, 0)
        best, each = gains.argmax(axis=1), np.arange(width)
        goes = np.empty((width, size), bool)
        goes[:, :-1] = order.argsort(axis=1) <= (best % (size - 1))[:, None]
        goes[:, -1] = has_blanks & (best >= size - 1)
        # A blank or a category that no case here has goes with the majority.
        unseen = ~counts.any(axis=0) & (self._categorical[:, None] | (np.arange(size) == size - 1))
        larger = left[-1, each, best] >= right[-1, each, best]
        return Scores(gains[each, best], np.where(unseen, larger[:, None], goes))

    def halves(self, rows: Indices, j: int) -> Mask:
        """Return the bins that go left in a feature's most even split of some cases."""
        sizes = np.bincount(self._bins[rows, j], minlength=self._size)[: self._size].cumsum()
        return np.asarray(np.arange(self._size) <= np.abs(sizes[:-1] - sizes[-1] / 2).argmin())

    def split(self, j: int, left: Mask) -> Split:
        """Return the test on raw values that sends the same bins left."""
        edges, categories = self._edges[j], self._columns[j].categories
        if categories is None:
            return Split(
                j,
                float(np.append(edges, [np.inf] * self._size)[left[:-1].sum() - 1]),
                None,
                bool(left[-1]),
            )
        passes = np.full(len(categories), left[len(edges)])
        passes[edges.astype(np.intp)] = left[: len(edges)]
        return Split(j, np.inf, passes, bool(left[-1]))


def _purity(weights: Floats) -> Floats:
    """Return the total weight less its Gini impurity, given the classes' along the first axis."""
    return np.asarray((weights * weights).sum(axis=0) / np.maximum(weights.sum(axis=0), 1e-12))


def _edges(values: Floats, column: Column, supervised: Floats) -> Floats:
    known = values[~np.isnan(values)]
    if column.categories is not None:
        return np.sort(commonest(known, tuning.MOST_CATEGORIES))
    distinct = np.unique(known)
    if len(distinct) <= tuning.QUANTILES + tuning.SUPERVISED_CUTS:
        return np.asarray(distinct[:-1])
    shares = np.arange(1, tuning.QUANTILES) / tuning.QUANTILES
    cuts = np.append(np.quantile(known, shares, method="lower"), supervised)
    return np.unique(cuts[cuts < distinct[-1]])


def _supervised_cuts(values: Floats, targets: Floats) -> list[Floats]:
    """Return, for each feature, the values above which a tree that ignores prices cuts it."""
    from sklearn.tree import DecisionTreeClassifier

    if not values.size:
        return [np.empty(0)] * values.shape[1]
    grown = DecisionTreeClassifier(max_leaf_nodes=tuning.SUPERVISED_LEAVES, random_state=0)
    tree = grown.fit(ranks(values), targets.argmax(axis=1)).tree_
    return [
        np.unique(column)[
            tree.threshold[tree.feature == j][: tuning.SUPERVISED_CUTS].astype(np.intp)
        ]
        for j, column in enumerate(values.T)
    ]

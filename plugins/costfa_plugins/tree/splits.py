"""Binned training values, and the Gini gain of every split of a node, from one histogram."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from costfa.plugin import Column, Floats, Indices, Mask, commonest
from costfa_plugins._numerics import ranks
from costfa_plugins.tree import tuning
from costfa_plugins.tree.nodes import Split


class Scores(NamedTuple):
    """Each feature's best split: its gain, and the bins that go left. The last bin is blank."""

    gains: Floats
    left: Mask


class Binned:
    """Cases by features, as bins. A number's are in order, and a category's are its commonest."""

    def __init__(
        self, values: Floats, labels: Indices, weights: Floats, columns: Sequence[Column], k: int
    ) -> None:
        self._columns, self._weights, self._k = columns, weights, k
        self._categorical = np.array([column.categories is not None for column in columns], bool)
        supervised = _supervised_cuts(values, labels)
        self._edges = list(map(_edges, values.T, columns, supervised))
        self._size = max(map(len, self._edges), default=0) + 2
        self.bins = np.empty(values.shape, np.intp)
        for j, (column, edges) in enumerate(zip(values.T, self._edges, strict=True)):
            bins = np.searchsorted(edges, column)
            if self._categorical[j]:
                bins[~np.isin(column, edges)] = len(edges)
            self.bins[:, j] = np.where(np.isnan(column), self._size - 1, bins)
        self._cells = (
            labels[:, None] * len(columns) + range(len(columns))
        ) * self._size + self.bins

    def scores(self, rows: Indices) -> Scores:
        """Score the splits of some cases."""
        width, size, weights = len(self._columns), self._size, self._weights[rows]
        counts = np.bincount(
            self._cells[rows].ravel(), weights.repeat(width), self._k * width * size
        )
        counts = counts.reshape(self._k, width, size)
        total = counts[:, 0].sum(axis=1)
        counts, total = counts[total > 0], total[total > 0, None, None]
        blank, known, order = counts[:, :, -1:], counts[:, :, :-1], np.arange(size - 1)[None]
        if self._categorical.any():  # by the commonest class's share (Breiman et al. 1984)
            shares = (known[total.argmax()] + 1e-9) / (
                known.sum(axis=0) + 1e-9 / total.max() * total.sum()
            )
            order = np.where(self._categorical[:, None], shares.argsort(kind="stable"), order)
            known = np.take_along_axis(known, order[None], axis=2)
        left = known.cumsum(axis=2)
        if has_blanks := bool(blank.any()):
            left = np.concatenate([left, left + blank], axis=2)
        sides = [(each.sum(axis=0), (each * each).sum(axis=0)) for each in (left, total - left)]
        gains = sum(squares / np.maximum(sizes, 1e-12) for sizes, squares in sides)
        least = tuning.LEAST_LEAF * weights.min() * (1 - 1e-9)
        allowed = np.minimum(sides[0][0], sides[1][0]) >= least
        gains = np.where(allowed, gains - (total**2).sum() / total.sum(), 0)
        best, each = gains.argmax(axis=1), np.arange(width)
        goes = np.empty((width, size), bool)
        goes[:, :-1] = order.argsort(axis=1) <= (best % (size - 1))[:, None]
        goes[:, -1] = has_blanks & (best >= size - 1)
        # A blank or a category that no case here has goes with the majority.
        unseen = ~counts.any(axis=0) & (self._categorical[:, None] | (np.arange(size) == size - 1))
        larger = sides[0][0][each, best] >= sides[1][0][each, best]
        return Scores(gains[each, best], np.where(unseen, larger[:, None], goes))

    def halves(self, rows: Indices, j: int) -> Mask:
        """Return the bins that go left in a feature's most even split of some cases."""
        shares = np.bincount(self.bins[rows, j], minlength=self._size).cumsum() / len(rows)
        return np.asarray(np.arange(self._size) <= np.abs(shares[:-1] - 0.5).argmin())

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


def _supervised_cuts(values: Floats, labels: Indices) -> list[Floats]:
    """Return, for each feature, the values above which a tree that ignores prices cuts it."""
    from sklearn.tree import DecisionTreeClassifier

    if not values.size:
        return [np.empty(0)] * values.shape[1]
    grown = DecisionTreeClassifier(
        max_leaf_nodes=tuning.SUPERVISED_LEAVES, min_samples_leaf=tuning.LEAST_LEAF, random_state=0
    )
    tree = grown.fit(ranks(values), labels).tree_
    return [
        np.unique(column)[
            tree.threshold[tree.feature == j][: tuning.SUPERVISED_CUTS].astype(np.intp)
        ]
        for j, column in enumerate(values.T)
    ]

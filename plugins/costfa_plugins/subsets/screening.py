"""Screening: cheap tests of which features would correct a model's errors, with no model fitted."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from costfa.plugin import Floats, Indices, Mask, brier, mid_ranks
from costfa_plugins.subsets import tuning
from costfa_plugins.subsets.subset_cv import Features, SubsetCV

_BLANK = 3.0
"""A blank's rank. Those of numbers are from 0 to 1."""


class Screening:
    """Ranks every feature once, and then reads a model's residuals against the ranks."""

    def __init__(self, cv: SubsetCV, features: Sequence[int]) -> None:
        self._cv, gate = cv, cv.training.gate
        self._ranks: dict[int, Floats] = {}
        self._codes: dict[int, Indices] = {}
        for feature, column in zip(features, gate.columns(features), strict=True):
            values = gate.values(cv.rows, [feature])[:, 0]
            if column.categories is None:
                self._ranks[feature] = mid_ranks(values, _BLANK)
            else:
                self._codes[feature] = _commonest_first(values)
        self._random = np.random.default_rng(cv.training.seed).random(len(cv.rows))

    def unsettled(self, proba: Floats, among: Mask | None = None) -> Indices:
        """Return a random part of the cases whose labels could change; none if they are few."""
        unsure = 1 - proba.max(axis=1)
        rows = np.flatnonzero(unsure > min(tuning.SETTLED, np.median(unsure) / 2))
        rows = rows if among is None else rows[among[rows]]
        rows = rows[self._random[rows] * len(rows) < tuning.MOST_SCREENED]
        return rows if len(rows) > tuning.FEWEST_BINS else rows[:0]

    def gains(self, proba: Floats, rows: Indices, offers: Sequence[Sequence[int]]) -> Floats:
        """Return, for each case and offer of features, the drop in its weighted Brier score.

        Each case's odds take one Newton step on the residuals of the other cases in its bin, as a
        leaf of a boosted tree would (Friedman 2001), but leaving the case itself out. The odds are
        multiplied by ``1 + step``, the first-order form of ``exp(step)``.
        """
        proba, weights, residuals = self._residuals(proba, rows)
        (n, k), labels = proba.shape, self._cv.labels[rows]
        own, before = np.hstack([residuals, proba * (1 - proba) * weights]), brier(proba, labels)
        size = np.sqrt((1 - proba.max(axis=1)).sum() / 2)
        size = int(np.clip(size, tuning.FEWEST_BINS, tuning.MOST_BINS))
        gains = np.empty((n, len(offers)))
        for at, offer in enumerate(offers):
            bins = np.zeros(n, np.intp)
            for feature in offer:
                own_bins = self._bins(feature, rows, size if len(offer) == 1 else 2)
                bins = bins * (own_bins.max() + 1) + own_bins
            others = (one_hot(bins).T @ own)[bins] - own
            curvature = others[:, k:] + tuning.PRIOR_CASES
            factor = np.maximum(curvature + others[:, :k], tuning.LEAST_COUNT) / curvature
            odds = proba * (np.sqrt(factor) if k == 2 else factor)
            gains[:, at] = before - brier(odds / (odds @ np.ones(k))[:, None], labels)
        return np.asarray(gains * weights)

    def informative(self, proba: Floats, features: Iterable[int]) -> set[int]:
        """Return the features in whose bins the residuals differ, by Pearson's chi-square test."""
        from scipy.special import chdtrc

        if not len(rows := self.unsettled(proba)):
            return set()
        proba, weights, residuals = self._residuals(proba, rows)
        own, k = (
            np.hstack([residuals, proba * (1 - proba) * weights**2, residuals**2]),
            proba.shape[1],
        )
        found = set()
        for feature, size in ((j, size) for j in features for size in tuning.TEST_BINS):
            bins = np.unique(self._bins(feature, rows, size), return_inverse=True)[1]
            sums, expected, seen = np.hsplit(one_hot(bins).T @ own, 3)
            variance = np.maximum(expected, seen / 2) + 0.25  # one case's most, for an empty bin
            sums = sums - sums.sum(axis=0) * variance / variance.sum(axis=0)
            statistic = (sums**2 / variance).sum() * (k - 1) / k
            level = tuning.LEVEL / len(tuning.TEST_BINS)
            if bins.any() and chdtrc(bins.max() * (k - 1), statistic) < level:
                found.add(feature)
        return found

    def marking_errors(self, proba: Floats, features: Sequence[int]) -> list[int]:
        """Return the features in one half of which the model errs far more, the clearest first.

        Such a feature may reverse the label, and then the residuals in its bins cancel.
        """
        from scipy.special import chdtrc

        rows = self.unsettled(proba)
        wrong = proba[rows].argmax(axis=1) != self._cv.labels[rows]
        p_values = {}
        for feature in features if wrong.any() and not wrong.all() else ():
            half = self._bins(feature, rows, 2) > 0
            if half.any() and not half.all():
                p_values[feature] = chdtrc(1, len(rows) * np.corrcoef(half, wrong)[0, 1] ** 2)
        clear = [j for j, p_value in p_values.items() if p_value * len(features) < tuning.LEVEL]
        return sorted(clear, key=p_values.__getitem__)

    def score_test(
        self, proba: Floats, had: Features, features: Sequence[int]
    ) -> tuple[float, Floats]:
        """Test that some features add nothing to a model, by Rao's score test: ``U' I^-1 U``.

        Return the p-value, and each feature's own statistic, which is about 1 for noise.
        """
        from scipy.special import chdtrc

        if not len(rows := self.unsettled(proba)):
            return 1.0, np.zeros(len(features))
        proba, weights, residuals = self._residuals(proba, rows)
        k, share = proba.shape[1], tuning.OBSERVED_VARIANCE
        variance = (1 - share) * proba * (1 - proba) * weights**2 + share * residuals**2 + 1e-9
        known, designs = self._design(had, rows), [self._columns(j, rows) for j in features]
        owners = np.repeat(np.arange(len(features)), [each.shape[1] for each in designs])
        table, width = np.hstack([known, *designs]), known.shape[1]
        statistic, freedom, strength = 0.0, 0.0, np.zeros(len(features))
        for label in range(k == 2, k):
            gram, score = table.T @ (table * variance[:, [label]]), table.T @ residuals[:, label]
            gram += tuning.RIDGE * np.eye(len(gram))
            net = np.linalg.solve(gram[:width, :width], gram[:width, width:]).T
            gram = gram[width:, width:] - net @ gram[:width, width:]
            score, inverse = score[width:] - net @ score[:width], np.linalg.inv(gram)
            statistic += score @ inverse @ score
            freedom += len(gram) - tuning.RIDGE * np.trace(inverse)
            strength += np.bincount(owners, score**2 / gram.diagonal(), len(features))
        scale = 1 if k == 2 else (k - 1) / k
        strength /= np.maximum(np.bincount(owners, minlength=len(features)), 1) * (k - (k == 2))
        return float(chdtrc(max(freedom * scale, 1), statistic * scale)), strength

    def unexplained(self, had: Features, features: Sequence[int]) -> list[int]:
        """Return the features whose R^2, in a ridge regression on ``had``, marks no copy."""
        share = tuning.COLLINEAR
        rows = np.flatnonzero(self._random * len(self._random) < tuning.MOST_SCREENED)
        known = self._design(had, rows)
        fit = np.linalg.solve(known.T @ known + tuning.RIDGE * np.eye(known.shape[1]), known.T)
        return [
            j
            for j, own in ((j, self._columns(j, rows)) for j in features)
            if (own - known @ (fit @ own)).var(0).sum() >= (1 - share) * own.var(0).sum()
        ]

    def interactions(self, proba: Floats, rows: Indices, had: Features) -> list[list[int]]:
        """Return the pairs whose product follows the residuals, by a Bonferroni test."""
        (owners, signs), residuals = self._signs(rows), self._residuals(proba, rows)[2]
        # Independent directions of the residuals, each scaled so that chance gives a unit normal.
        centred = residuals - residuals.mean(axis=0)
        directions, sizes, _ = np.linalg.svd(centred, full_matrices=False)
        directions = directions[:, sizes > 1e-6 * sizes[0]][:, : tuning.MOST_INTERACTIONS]
        if len(owners) < 2 or not directions.size:
            return []
        along = directions.astype(np.float32).T
        power = sum((signs.T @ (signs * each[:, None])) ** 2 for each in along)
        power = np.triu(power, 1) * (owners[:, None] != owners)
        bound = 2 * np.log(len(owners) ** 2 / tuning.LEVEL) + 2 * len(along)
        found = np.argwhere(power > bound)
        pairs = np.sort(owners[found[np.argsort(-power[power > bound])]], axis=1).tolist()
        return [pair for pair in pairs if not had.issuperset(pair)][: tuning.MOST_INTERACTIONS]

    def _residuals(self, proba: Floats, rows: Indices) -> tuple[Floats, Floats, Floats]:
        """Return some cases' probabilities, their weights as a column, and weighted residuals."""
        weights = (self._cv.weights[rows] / self._cv.weights[rows].mean())[:, None]
        truth = np.eye(proba.shape[1])[self._cv.labels[rows]]
        return proba[rows], weights, (truth - proba[rows]) * weights

    def _bins(self, feature: int, rows: Indices, size: int) -> Indices:
        if feature in self._codes:
            most = tuning.MOST_CATEGORIES if size > 2 else tuning.FEW_CATEGORIES
            return np.minimum(self._codes[feature][rows], most)
        return np.searchsorted(np.arange(1, size + 1) / size, self._ranks[feature][rows])

    def _design(self, features: Features, rows: Indices) -> Floats:
        columns = (self._columns(j, rows) for j in sorted(features))
        return np.hstack([np.ones((len(rows), 1)), *columns])

    def _columns(self, feature: int, rows: Indices) -> Floats:
        """Return a feature as regressors: its rank, or flags for its commonest categories."""
        if feature in self._codes:
            flags = self._codes[feature][rows, None] == np.arange(1, tuning.FEW_CATEGORIES)
            return np.asarray(flags, np.float64)
        ranks = self._ranks[feature][rows, None]
        return np.where(ranks == _BLANK, 0, 2 * ranks - 1)

    def _signs(self, rows: Indices) -> tuple[Indices, NDArray[np.float32]]:
        """Split each feature in two, or in several ways if it has categories, as centred signs."""
        splits = [(j, ranks[rows] > 0.5) for j, ranks in self._ranks.items()]
        for j, codes in self._codes.items():
            n_flags = np.clip(codes.max(), 1, tuning.FEW_CATEGORIES - 1)
            splits += [(j, codes[rows] == code) for code in range(n_flags)]
        splits = [
            (j, side) for j, side in splits if abs(side.mean() - 0.5) < 0.5 - tuning.LEAST_SIDE
        ]
        signs = np.array([side for _, side in splits], np.float32).reshape(-1, len(rows)).T
        signs -= signs.mean(axis=0)
        return np.array([j for j, _ in splits], np.intp), signs / signs.std(axis=0)


def one_hot(bins: Indices, n_bins: int | None = None) -> Any:
    """Return a sparse matrix of cases by bins."""
    from scipy.sparse import csr_array

    shape = len(bins), n_bins or int(bins.max()) + 1
    return csr_array((np.ones(len(bins)), bins, np.arange(len(bins) + 1)), shape)


def _commonest_first(values: Floats) -> Indices:
    codes = np.nan_to_num(values + 1).astype(np.intp)
    return np.argsort(np.argsort(-np.bincount(codes), kind="stable"))[codes]

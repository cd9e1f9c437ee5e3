"""Guessing, without fitting a model, which features would mend a model's answers."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from costfa.plugin import Floats, Indices
from costfa_plugins._bench import Bench, Features

_MOST_CASES = 4000
_MOST_CATEGORIES = 32
_MOST_PRODUCTS = 2e10
_PRIOR_CASES = 2.0
_STEADYING = 0.05


class Scout:
    """Bins every feature once, and then reads a model's errors against the bins."""

    def __init__(self, bench: Bench, features: Sequence[int]) -> None:
        self._bench = bench
        gate = bench.training.gate
        self._ranks: dict[int, Floats] = {}
        self._codes: dict[int, Indices] = {}
        for feature, column in zip(features, gate.columns(features), strict=True):
            values = gate.values(bench.rows, [feature])[:, 0]
            if column.categories is None:
                self._ranks[feature] = _ranks(values)
            else:
                self._codes[feature] = _commonest_first(values)
        self._luck = np.random.default_rng(bench.training.seed).random(len(bench.rows))

    def focus(self, proba: Floats) -> Indices:
        """Return the cases whose answers could still change, or a random part of them."""
        doubt = 1 - proba.max(axis=1)
        rows = np.flatnonzero(doubt > min(0.002, np.median(doubt) / 2))
        return rows[self._luck[rows] * len(rows) < _MOST_CASES]

    def gains(self, proba: Floats, rows: Indices, offers: Sequence[Sequence[int]]) -> Floats:
        """Return, for each case and offer of features, the drop in its weighted Brier score.

        Each case's probabilities are corrected by the errors of the others in its bin.
        """
        bench, proba = self._bench, proba[rows]
        n, k = proba.shape
        weights = bench.weights[rows] / bench.weights[rows].mean()
        cases, labels = np.arange(n), bench.labels[rows]
        errors = (np.eye(k)[labels] - proba) * weights[:, None]
        own = np.hstack([errors, proba * (1 - proba) * weights[:, None]])
        before = np.einsum("ij,ij->i", proba, proba) - 2 * proba[cases, labels]
        size = int(np.clip(np.sqrt((1 - proba.max(axis=1)).sum()) / 1.5, 3, 16))
        gains = np.empty((n, len(offers)))
        for at, offer in enumerate(offers):
            bins = np.zeros(n, np.intp)
            for feature in offer:
                own_bins = self._bins(feature, rows, size if len(offer) == 1 else 2)
                bins = bins * (own_bins.max() + 1) + own_bins
            others = (members(bins).T @ own)[bins] - own
            room = others[:, k:] + _PRIOR_CASES
            factor = np.maximum(room + others[:, :k], 0.3) / room
            mended = proba * (np.sqrt(factor) if k == 2 else factor)
            mended /= (mended @ np.ones(k))[:, None]
            gains[:, at] = (
                before - np.einsum("ij,ij->i", mended, mended) + 2 * mended[cases, labels]
            )
        return np.asarray(gains * weights[:, None])

    def telling(self, proba: Floats, features: Iterable[int], level: float) -> set[int]:
        """Return the features whose bins, few or many, gather a model's errors beyond chance."""
        from scipy.special import chdtrc

        rows = self.focus(proba)
        if len(rows) <= 3:
            return set()
        proba, k = proba[rows], proba.shape[1]
        weights = (self._bench.weights[rows] / self._bench.weights[rows].mean())[:, None]
        errors = (np.eye(k)[self._bench.labels[rows]] - proba) * weights
        own = np.hstack([errors, proba * (1 - proba) * weights**2, errors**2])
        found = set()
        for feature in features:
            for size in (2, 5):
                bins = np.unique(self._bins(feature, rows, size), return_inverse=True)[1]
                sums, expected, seen = np.hsplit(members(bins).T @ own, 3)
                variance = np.maximum(expected, seen / 2) + 0.25
                sums = sums - sums.sum(axis=0) * variance / variance.sum(axis=0)
                statistic = (sums**2 / variance).sum() * (k - 1) / k
                if bins.any() and chdtrc(bins.max() * (k - 1), statistic) < level:
                    found.add(feature)
        return found

    def trends(self, proba: Floats, had: Features, features: Sequence[int]) -> tuple[float, Floats]:
        """Return the chance that noise would follow a model's errors as well as some features do.

        It is a score test of their ranks and categories, net of what the model has. With it comes
        each feature's own strength, which is about 1 for noise.
        """
        from scipy.special import chdtrc

        rows = self.focus(proba)
        proba, k = proba[rows], proba.shape[1]
        weights = (self._bench.weights[rows] / self._bench.weights[rows].mean())[:, None]
        errors = (np.eye(k)[self._bench.labels[rows]] - proba) * weights
        # A few rare cases would make the expected variance alone far too sure.
        variance = (3 * proba * (1 - proba) * weights**2 + errors**2) / 4 + 1e-9
        known = np.hstack([np.ones((len(rows), 1)), *(self._shape(j, rows) for j in sorted(had))])
        shapes = [self._shape(j, rows) for j in features]
        owners = np.repeat(np.arange(len(features)), [shape.shape[1] for shape in shapes])
        table, width = np.hstack([known, *shapes]), known.shape[1]
        statistic, freedom, strength = 0.0, 0.0, np.zeros(len(features))
        for label in range(k == 2, k):
            gram, pull = table.T @ (table * variance[:, [label]]), table.T @ errors[:, label]
            gram += _STEADYING * np.eye(len(gram))
            net = np.linalg.solve(gram[:width, :width], gram[:width, width:]).T
            gram = gram[width:, width:] - net @ gram[:width, width:]
            pull, inverse = pull[width:] - net @ pull[:width], np.linalg.inv(gram)
            statistic += pull @ inverse @ pull
            freedom += len(gram) - _STEADYING * np.trace(inverse)
            strength += np.bincount(owners, pull**2 / gram.diagonal(), len(features))
        share = 1 if k == 2 else (k - 1) / k
        strength /= np.maximum(np.bincount(owners, minlength=len(features)), 1) * (k - (k == 2))
        return float(chdtrc(max(freedom * share, 1), statistic * share)), strength

    def unexplained(self, had: Features, features: Sequence[int], share: float) -> list[int]:
        """Return the features of whose variance those had explain no more than a share."""
        rows = np.flatnonzero(self._luck * len(self._luck) < _MOST_CASES)
        known = np.hstack([np.ones((len(rows), 1)), *(self._shape(j, rows) for j in sorted(had))])
        fit = np.linalg.solve(known.T @ known + _STEADYING * np.eye(known.shape[1]), known.T)
        shapes = ((j, self._shape(j, rows)) for j in features)
        return [
            j
            for j, shape in shapes
            if (shape - known @ (fit @ shape)).var(0).sum() >= (1 - share) * shape.var(0).sum()
        ]

    def partners(self, proba: Floats, rows: Indices, had: Features, deep: bool) -> list[list[int]]:
        """Return pairs, and if ``deep`` triples, that tell more together than chance allows."""
        bench = self._bench
        owners, signs = self._signs(rows)
        errors = np.eye(proba.shape[1])[bench.labels[rows]] - proba[rows]
        errors *= bench.weights[rows, None]
        errors -= errors.mean(axis=0)
        # Independent directions of the errors, each scaled so that chance gives a unit normal.
        directions, sizes, _ = np.linalg.svd(errors, full_matrices=False)
        directions = directions[:, sizes > 1e-6 * sizes[0]][:, :4].astype(np.float32)
        width, found = len(owners), []
        if width < 2 or not directions.size:
            return []
        leads: list[int | None] = [None]
        if deep and len(rows) * width**3 * directions.shape[1] / 3 < _MOST_PRODUCTS:
            leads += range(width - 2)
        for lead in leads:
            first = 0 if lead is None else lead + 1
            later = signs[:, first:]
            lent = directions if lead is None else directions * signs[:, [lead]]
            power = sum((later.T @ (later * each[:, None])) ** 2 for each in lent.T)
            power = np.triu(power, 1) * (owners[first:, None] != owners[first:])
            chance = 2 * np.log(20.0 * width ** (2 if lead is None else 3)) + 2 * lent.shape[1]
            for a, b in np.argwhere(power > chance) + first:
                group = {*owners[[a, b]], *(() if lead is None else owners[[lead]])}
                if not group <= had:
                    found.append((power[a - first, b - first], sorted(map(int, group))))
        return [group for _, group in sorted(found, reverse=True)[:6]]

    def _bins(self, feature: int, rows: Indices, size: int) -> Indices:
        if feature in self._codes:
            return np.minimum(self._codes[feature][rows], _MOST_CATEGORIES if size > 2 else 4)
        cuts = np.arange(1, size) / size
        if size > 5:  # the tails are often where a test tells most
            tails = np.array([0.2, 0.5]) / size
            cuts = np.concatenate([tails, cuts, 1 - tails[::-1]])
        return np.searchsorted(np.append(cuts, 2), self._ranks[feature][rows])

    def _shape(self, feature: int, rows: Indices) -> Floats:
        """Return a feature as a few columns: its rank, or flags for its commonest categories."""
        if feature in self._codes:
            return np.asarray(self._codes[feature][rows, None] == np.arange(1, 4), np.float64)
        ranks = self._ranks[feature][rows, None]
        return np.where(ranks > 1, 0, 2 * ranks - 1)

    def _signs(self, rows: Indices) -> tuple[Indices, NDArray[np.float32]]:
        """Split each feature in two, or in several ways if it has categories, as centred signs."""
        splits = [(j, ranks[rows] > 0.5) for j, ranks in self._ranks.items()]
        for j, codes in self._codes.items():
            splits += [(j, codes[rows] == code) for code in range(min(3, max(1, codes.max())))]
        splits = [(j, side) for j, side in splits if 0.1 < side.mean() < 0.9]
        signs = np.array([side for _, side in splits], np.float32).reshape(-1, len(rows)).T
        signs -= signs.mean(axis=0)
        return np.array([j for j, _ in splits], np.intp), signs / signs.std(axis=0)


def members(bins: Indices, n_bins: int | None = None) -> Any:
    """Return a sparse matrix of cases by bins."""
    from scipy.sparse import csr_array

    shape = len(bins), n_bins or int(bins.max()) + 1
    return csr_array((np.ones(len(bins)), bins, np.arange(len(bins) + 1)), shape)


def _ranks(values: Floats) -> Floats:
    """Return each value's mid-rank as a share of the cases, and 3 for a blank."""
    known = np.sort(values[~np.isnan(values)])
    ranks = np.searchsorted(known, values, "left") + np.searchsorted(known, values, "right")
    return np.where(np.isnan(values), 3, ranks / (2 * len(known) or 1))


def _commonest_first(values: Floats) -> Indices:
    codes = np.nan_to_num(values + 1).astype(np.intp)
    return np.argsort(np.argsort(-np.bincount(codes), kind="stable"))[codes]

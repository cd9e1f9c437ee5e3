"""Recursive feature elimination (Guyon et al. 2002), by ``split gain / price ** exponent``."""

from collections.abc import Sequence

import attrs

from costfa_plugins.learners.auto import split_gains
from costfa_plugins.subsets import tuning
from costfa_plugins.subsets.subset_cv import Features, Sample, SubsetCV, subsample


class RecursiveElimination:
    """Ranks features by their gain in boosted trees, refitting as the worst are dropped."""

    def __init__(self, cv: SubsetCV, free: Features) -> None:
        training = cv.training
        k = len(training.classes)
        size = max(tuning.ELIMINATION_CELLS // k, tuning.ELIMINATION_A_CLASS * k)
        sample = Sample(frozenset(), cv.rows, cv.weights)
        self._sample = subsample(sample, training.labels, size, training.seed)
        self._training, self._free = training, free
        self._known: dict[Features, dict[int, float]] = {}

    def order(self, features: Sequence[int], exponent: float) -> list[int]:
        """Return the features that the trees use, by falling gain over a power of their price."""
        prices = self._training.gate.tariff.list_prices
        left, dropped = list(features), list[int]()
        while len(left) > 1:
            gains = self._gains(frozenset(left))
            used = [j for j in left if gains[j] > 0]
            used.sort(key=lambda j: -gains[j] / prices[j] ** exponent)
            kept = min(len(used), int(len(left) * tuning.ELIMINATION_KEPT))
            left, dropped = used[:kept], used[kept:] + dropped
        return left + dropped

    def _gains(self, features: Features) -> dict[int, float]:
        if features not in self._known:
            columns = sorted(features | self._free)
            context = self._training.learn_context(self._sample.rows, columns)
            gains = split_gains(attrs.evolve(context, weights=self._sample.weights))
            self._known[features] = dict(zip(columns, gains.tolist(), strict=True))
        return self._known[features]

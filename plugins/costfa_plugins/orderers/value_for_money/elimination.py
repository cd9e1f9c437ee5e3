"""Ordering from the other end: drop what a model of many features misses least."""

from collections.abc import Sequence

import numpy as np

from costfa_plugins._bench import Bench, Features, Sample, thinned
from costfa_plugins.learners.auto.task import Task
from costfa_plugins.learners.auto.trees import Trees

_MOST_CELLS = 12_000
"""Cases times trees a round."""
_KEPT = 0.6


class Elimination:
    """Ranks features by their gain in boosted trees, refitting as the worst are dropped."""

    def __init__(self, bench: Bench, free: Features) -> None:
        training = bench.training
        k = len(training.classes)
        size = max(_MOST_CELLS // (2 if k == 2 else k), 60 * k)
        sample = Sample(frozenset(), bench.rows, bench.weights)
        self._sample = thinned(sample, training.labels, size, training.seed)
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
            kept = min(len(used), int(len(left) * _KEPT))
            left, dropped = used[:kept], used[kept:] + dropped
        return left + dropped

    def _gains(self, features: Features) -> dict[int, float]:
        if features not in self._known:
            columns = sorted(features | self._free)
            context = self._training.learn_context(self._sample.rows, columns)
            trees = Trees(Task.of(context, self._sample.weights))
            # A split must gain more than chance would, or noise would rank by its variety.
            booster = trees.fit(15, gamma=4, eta=0.35, max_bin=64, max_depth=5).booster
            gains = booster.get_score(importance_type="total_gain")
            self._known[features] = {
                j: float(np.sum(gains.get(f"f{at}", 0))) for at, j in enumerate(columns)
            }
        return self._known[features]

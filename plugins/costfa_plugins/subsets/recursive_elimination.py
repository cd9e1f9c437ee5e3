"""Recursive feature elimination (Guyon et al. 2002), by ``split gain / price ** exponent``."""

from collections.abc import Sequence

import attrs

from costfa_plugins.learners.auto import split_gains
from costfa_plugins.subsets import tuning
from costfa_plugins.subsets.subset_cv import Features, Sample, SubsetCV, subsample


def eliminated(cv: SubsetCV, free: Features, features: Sequence[int]) -> list[int]:
    """Rank the features that boosted trees use, best first, refitting as the worst are dropped."""
    training = cv.training
    prices = training.gate.tariff.list_prices
    everyone = Sample(frozenset(), cv.rows, cv.weights)
    sample = subsample(everyone, training.labels, tuning.MOST_SCREENED, training.seed)
    left, dropped = list(features), list[int]()
    while len(left) > 1:
        columns = sorted(free.union(left))
        context = attrs.evolve(training.learn_context(sample.rows, columns), weights=sample.weights)
        gains = dict(zip(columns, split_gains(context).tolist(), strict=True))
        used = [j for j in left if gains[j] > 0]
        used.sort(key=lambda j: -gains[j] / prices[j] ** tuning.PRICE_EXPONENT)
        kept = min(len(used), int(len(left) * tuning.ELIMINATION_KEPT))
        left, dropped = used[:kept], used[kept:] + dropped
    return left + dropped

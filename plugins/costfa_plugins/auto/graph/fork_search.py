"""Finding features that suit some of a stage's cases better than the usual next one.

A fork is a decision stump on a known value, which maximises a lower confidence bound on the
screened gain per price. A number's bins are joined by optimal partitioning (Jackson et al. 2005).
"""

import math

import attrs
import numpy as np

from costfa.plugin import Floats, Indices
from costfa_plugins.auto import tuning
from costfa_plugins.auto.graph.fork import MOST_SIDES, Fork
from costfa_plugins.subsets.forward_selection import ChainSearch
from costfa_plugins.subsets.screening import one_hot
from costfa_plugins.subsets.subset_cv import Features


class NextFeatures:
    """Each feature's screened advantage over the usual next ones, for each case at a stage."""

    def __init__(self, search: ChainSearch, had: Features, usual: Features) -> None:
        self._search, self._had = search, had
        self._proba = search.cv.proba(had)
        self._rows = search.screening.unsettled(self._proba)
        offered = sorted((search.informative | usual) - had)
        self._left = [j for j in offered if search.fits(had | {j})]
        self._moments: Floats | None = None
        usual_places = [at for at, j in enumerate(self._left) if j in usual]
        if len(self._rows) < tuning.CASES_TO_BRANCH or len(self._left) < 2 or not usual_places:
            return
        gains = search.screening.gains(self._proba, self._rows, [[j] for j in self._left])
        self._prices = np.array([search.price(frozenset([j]), had) for j in self._left])
        gains /= self._prices
        base = max(usual_places, key=lambda at: gains[:, at].sum())
        advantage = gains - gains[:, [base]]
        self._usual_gain = max(float(gains[:, base].sum()), 0)
        self._moments = np.hstack([advantage, advantage**2, np.ones((len(self._rows), 1))])

    def by_label(self) -> dict[int, float]:
        """Return the features that clearly suit some label's cases, with their share of gain."""
        if self._moments is None:
            return {}
        labels = self._proba[self._rows].argmax(axis=1)
        offers, sure = _best(one_hot(labels).T @ self._moments, tuning.Z_FOR_A_LABEL)
        advantages = np.bincount(offers, sure, len(self._left))
        whole = self._usual_gain + advantages.sum()
        return {self._left[at]: float(advantages[at] / whole) for at in np.flatnonzero(advantages)}

    def fork(self, *, may_buy: bool) -> Fork | None:
        """Return the best fork on a known value, or on one to buy, if it adds much to the gain."""
        if self._moments is None or not self._usual_gain:
            return None
        cv, best = self._search.cv, None
        gate, to_beat = cv.training.gate, tuning.LEAST_FORK_GAIN * self._usual_gain
        tried = sorted(self._had.union(self._search.features) if may_buy else self._had)
        for feature, column in zip(tried, gate.columns(tried), strict=True):
            if not self._search.fits(self._had | {feature}):
                continue
            values = gate.values(cv.rows, [feature])[:, 0]
            bins = _binned(feature, values, column.categories)
            fork, advantages = _partition(bins, values[self._rows], self._moments)
            # A cheap value is worth a fork for less, and an expensive one must repay its price.
            own_price = self._search.price(frozenset([feature]), self._search.free - {feature})
            least = 1 if feature in self._had else 0
            advantages *= np.clip(self._prices / own_price, least, tuning.CHEAP_FORK)
            if np.count_nonzero(advantages) and fork.n_sides > 1 and advantages.sum() > to_beat:
                best, to_beat = fork, advantages.sum()
        return best


def _binned(feature: int, values: Floats, categories: tuple[str, ...] | None) -> Fork:
    """Return a fork with a side for each bin. Its cuts are round numbers, to be said exactly."""
    if categories:
        kept = categories[: tuning.FORK_CATEGORIES]
        return Fork(feature, np.empty(0), kept, np.arange(len(kept) + 1))
    known, cuts = np.sort(values[~np.isnan(values)]), np.empty(0)
    if np.array_equal(np.unique(known), [0, 1]):
        return Fork(feature, np.zeros(1), (), np.arange(3), is_flag=True)
    if len(known):
        marks = known[np.arange(1, tuning.FORK_BINS) * len(known) // tuning.FORK_BINS].tolist()
        spread = marks[-1] / 2 - marks[0] / 2
        if 0 < spread < 1e300:
            marks = [round(mark, 2 - math.floor(math.log10(spread))) for mark in marks]
        cuts = np.unique([float(f"{mark:.12g}") for mark in marks])
        cuts = cuts[cuts < known[-1]]
    return Fork(feature, cuts, (), np.arange(len(cuts) + 2))


def _partition(bins: Fork, values: Floats, moments: Floats) -> tuple[Fork, Floats]:
    """Join the bins that want the same offer. Return the fork, and the offers' advantages."""
    sums = one_hot(bins.side(values), len(bins.sides)).T @ moments
    offers, sure = _best(sums, tuning.Z_FOR_A_SIDE)
    if not bins.categories:
        offers[:-1], sure[:-1] = _best_runs(sums[:-1])
    advantages = np.asarray(np.bincount(offers, sure, moments.shape[1] // 2), np.float64)
    advantages[np.argsort(-advantages, kind="stable")[MOST_SIDES - 1 :]] = 0
    wanted = np.where((advantages[offers] > 0) & (sure > 0), offers, -1)
    met = sums[:, -1] > 0
    wanted[~met] = wanted[sums[:, -1].argmax()]
    return attrs.evolve(bins, sides=np.unique(wanted, return_inverse=True)[1]), advantages


def _best(sums: Floats, z: float) -> tuple[Indices, Floats]:
    """Return, for some sets of cases, the best offer and its advantage less z standard errors."""
    totals, squares = np.split(sums[..., :-1], 2, axis=-1)
    spread = squares - totals**2 / np.maximum(sums[..., -1:], 1)
    sure = totals - z * np.sqrt(np.maximum(spread, 0))
    return sure.argmax(axis=-1), np.where(
        sums[..., -1] < tuning.CASES_A_SIDE, 0, sure.max(axis=-1).clip(0)
    )


def _best_runs(sums: Floats) -> tuple[Indices, Floats]:
    """Cut ordered bins into the best runs. Return each bin's offer and share of its advantage."""
    running = np.vstack([np.zeros(sums.shape[1]), sums.cumsum(axis=0)])
    offer, sure = _best(running[None] - running[:, None], tuning.Z_FOR_A_SIDE)
    most, starts = np.zeros(len(running)), np.zeros(len(running), np.intp)
    for end in range(1, len(running)):
        starts[end] = (totals := most[:end] + sure[:end, end]).argmax()
        most[end] = totals.max()
    offers, parts, end = np.zeros(len(sums), np.intp), np.zeros(len(sums)), len(sums)
    while end:
        start = int(starts[end])
        offers[start:end], parts[start:end] = offer[start, end], sure[start, end] / (end - start)
        end = start
    return offers, parts

"""The search for feature sets: a chain in which each step brings the most for its price.

It is sequential forward selection (Whitney 1971), as a wrapper around the learner, with the
cost-sensitive criterion ``(drop in Brier score - standard error) / price ** exponent``. Offers come
in turn from ``screening.py``, which sees what the current model lacks, and from recursive
elimination, which sees features that are informative only together. With few cases the first offer
is by a linear score test, which is less noisy than either.
"""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice, zip_longest
from typing import NamedTuple

import numpy as np

from costfa.plugin import Floats, Item, Mask
from costfa_plugins.learners.auto.tuning import FEW_CASES
from costfa_plugins.learners.auto.votes import votes_among
from costfa_plugins.subsets import tuning
from costfa_plugins.subsets.recursive_elimination import eliminated
from costfa_plugins.subsets.screening import Screening
from costfa_plugins.subsets.subset_cv import Features, SubsetCV


class _Offer(NamedTuple):
    """Features to add, with their gain by the screening and its standard error."""

    features: Features
    gain: float
    error: float


def batch_size(n_items: int) -> int:
    """Return how many items the next stage adds, so that a long chain has few stages."""
    return max(1, int(n_items * tuning.BATCH_SHARE))


class ChainSearch:
    """Finds chains of growing sets of features.

    Attributes
    ----------
    informative : set of int
        The features that some test has told from noise.
    """

    def __init__(self, cv: SubsetCV, free: Features, features: Sequence[int]) -> None:
        self.cv, self.free, self.features = cv, free, list(features)
        self.screening = Screening(cv, [*free, *features])
        self._has_few_cases = len(cv.rows) < FEW_CASES
        self._tariff = cv.training.gate.tariff
        self.informative = self.screening.informative(cv.proba(free), features)

    @cached_property
    def _ranking(self) -> list[int]:
        return eliminated(self.cv, self.free, self.features)

    def chains(self) -> list[list[Features]]:
        """Return the main chain, from the free features, and then its early runners-up."""
        if not self.features:
            return [[self.free]]
        self.cv.tune_learner(self.cv.delivered(self.free, self._ranking[: tuning.TRIAL_SIZE]))
        if self._has_few_cases and self._all_vote():
            return [self._vote_by_vote()]
        chain, others = [self.free], list[list[Features]]()
        while True:
            had, count = chain[-1], 2 if len(chain) <= tuning.STEPS_TRIED_TWICE else 1
            steps = self._helpful_steps(had, count)
            if not steps:
                return [chain + self._tail(had), *others]
            # With few cases, the second offer must be clearly the better.
            z = 1 if self._has_few_cases else -1
            if len(steps) > 1 and self._worth(had, steps[1], -1) > self._worth(had, steps[0], z):
                steps.reverse()
            chain.append(steps[0])
            others += [[had, more] for more in steps[1:]]

    def step(
        self, had: Features, cases: Mask | None = None, barred: Features = frozenset()
    ) -> Features | None:
        """Return a larger set, with no barred feature, that clearly helps some cases or all."""
        return next(iter(self._helpful_steps(had, 1, cases, barred)), None)

    def crowded_out(
        self, chain: Sequence[Features], barred: Features = frozenset()
    ) -> list[list[Features]]:
        """Return a chain for the best feature that a hard limit keeps from joining another chain.

        Cheap features come first, and may leave too little for one that is worth them all.
        """
        start, end = chain[0], chain[-1]
        if self._tariff.max_cost is None:
            return []
        kept_out = set(self._left(start, barred)) - end - set(self._left(end, barred))
        needed = Features().union(*(self.cv.delivered(start, [j]) for j in kept_out))
        more = self.step(start, barred=Features(self.features) - needed) if kept_out else None
        if more is None:
            return []
        whole = more
        for stage in chain:
            whole = self.added(whole, sorted(stage), barred)
        return [list(dict.fromkeys([start, more, whole]))]

    def optimism(self, features: Features) -> float:
        """Return the factor by which a set's loss on new cases may pass its out-of-fold loss.

        The set was chosen on these cases, among all those of its size. The best of m is lucky by a
        deviance of about ``2 ln m``. That matters where the cases hold few errors, and where they
        hold many, most features have also won without luck: hence the square.
        """
        n_chosen = len(features.intersection(self.features))
        n_errors = len(self.cv.rows) * self.cv.score(features) / 2
        by_luck = math.log(math.comb(len(self.features), n_chosen))
        return 1 + tuning.OPTIMISM * (by_luck / (n_errors + by_luck + 1)) ** 2

    def fits(self, features: Features) -> bool:
        """Say whether a new case could have some features within the hard limits."""
        return self._tariff.allows([sorted(features)])

    def price(self, offer: Features, had: Features) -> float:
        """Return what more features cost, never quite nothing, since gains are divided by it."""
        return max(self._tariff.price(sorted(offer), after=had), self._tariff.full_price * 1e-6)

    def items(self, features: Features) -> list[Item]:
        """Return the items that a case with the free features orders for some more."""
        return [item for each in self._tariff.rounds(sorted(features), self.free) for item in each]

    def added(
        self, had: Features, features: Sequence[int], barred: Features = frozenset()
    ) -> Features:
        """Add, in turn, each feature that needs no barred one and fits the hard limits."""
        for feature in features:
            more = self.cv.delivered(had, [feature])
            if barred.isdisjoint(more) and self.fits(more):
                had = more
        return had

    def _all_vote(self) -> bool:
        """Say whether each item has a vote among over two classes, as paid models' answers do."""
        if len(self.cv.training.classes) == 2:
            return False
        context = self.cv.training.learn_context(self.cv.rows, self.features)
        votes = {self.features[vote.column] for vote in votes_among(context)}
        brought = (self.cv.delivered(self.free, [j]) for j in self.features)
        return all(votes & each for each in brought)

    def _vote_by_vote(self) -> list[Features]:
        """Add the best item in turn. A vote has two weights, so it needs no guard against noise."""
        chain = [self.free]
        while True:
            had = chain[-1]
            offers = list(dict.fromkeys(self.added(had, [j]) for j in self._left(had, Features())))
            self.cv.prepare(offers)
            worth = {more: self._worth(had, more, 0) for more in offers if more != had}
            if max(worth.values(), default=0) <= 0:
                return chain
            chain.append(max(worth, key=worth.__getitem__))

    def _worth(self, had: Features, more: Features, z: float) -> float:
        gain, error = self.cv.gain(had, more)
        return float((gain + z * error) / self.price(more - had, had) ** tuning.PRICE_EXPONENT)

    def _helpful_steps(
        self, had: Features, count: int, cases: Mask | None = None, barred: Features = frozenset()
    ) -> list[Features]:
        """Cross-validate larger sets, best offer first, until so many of them clearly help."""
        offers, helpful = self._larger_sets(had, cases, barred), list[Features]()
        while trials := dict(islice(offers, count - len(helpful))):
            self.cv.prepare(trials)
            for more, z in trials.items():
                gain, error = self.cv.gain(had, more, cases)
                if gain > z * error + 1e-5:
                    helpful.append(more)
        return helpful

    def _larger_sets(
        self, had: Features, cases: Mask | None, barred: Features
    ) -> Iterator[tuple[Features, float]]:
        """Yield the sets to try, each with the standard errors by which it must help."""
        left, size = self._left(had, barred), batch_size(len(self.items(had)))
        first, second = self._screened_batches(had, left, cases, size), []
        if cases is None:
            ranked = [j for j in self._ranking if j in left]
            # What helps only with later features gets another try with them.
            second = [ranked[: size * 2**at] for at in range(tuning.TRIES)]
            if self._has_few_cases and 0 < len(left) <= tuning.MOST_JOINTLY_TESTED:
                strength = self.screening.score_test(self.cv.proba(had), had, left)[1]
                linear = self._best_value(had, left, strength, 1)[:size]
                first, second = [linear, *first[1:]], [*first[:1], *second]
        tried = {had}
        for pair in zip_longest(first, second):
            for offer in filter(None, pair):
                more, z = self._without_noise(had, self.added(had, offer, barred))
                if more not in tried:
                    tried.add(more)
                    yield more, z
        if cases is None:
            marks = self.screening.marking_errors(self.cv.proba(had), left)
            marks = [j for j in marks if j not in self.informative][:size]
            if (more := self.added(had, marks, barred)) != had:
                self.cv.use_whole_learner(marks)
                yield more, tuning.Z_TO_ADD

    def _best_value(
        self, had: Features, features: list[int], strength: Floats, exponent: float
    ) -> list[int]:
        """Sort features by their chi-square, less that of noise, over a power of their price."""
        prices = np.array([self.price(frozenset([j]), had) for j in features])
        return [features[at] for at in np.argsort((1 - strength) / prices**exponent)]

    def _without_noise(self, had: Features, more: Features) -> tuple[Features, float]:
        """Drop copies and possible noise, which can help by chance. Also return the z to pass."""
        new = self.screening.unexplained(had, sorted(more - had))
        untested = set(new) - self.informative
        self.informative |= self.screening.informative(self.cv.proba(had), untested)
        if safe := [j for j in new if j in self.informative]:
            return self.added(had, safe), tuning.Z_TO_ADD
        return more, tuning.Z_UNSCREENED

    def _tail(self, best: Features) -> list[Features]:
        """Return last stages, of features that are each too weak to show but are jointly no noise.

        They need not score better than ``best``, whose score is biased by its selection.
        """
        tail, had = list[Features](), best
        rest = self.screening.unexplained(best, self._left(best, Features()))
        if len(rest) > tuning.MOST_JOINTLY_TESTED:
            rest = [j for j in rest if j in self.informative][: tuning.MOST_JOINTLY_TESTED]
        while rest:
            # The few errors that remain may not show what many features add, but the labels can.
            tests = [self.screening.score_test(self.cv.proba(s), s, rest) for s in (had, self.free)]
            if min(p_value for p_value, _ in tests) > tuning.LEVEL:
                break
            strength = np.maximum(*(each for _, each in tests))
            n_promising = int((strength > 1).sum())
            size = min(int(tuning.TAIL_SHARE * len(had - self.free)), n_promising)
            size = max(size, n_promising // 4, 1)
            best_value = self._best_value(had, rest, strength, tuning.PRICE_EXPONENT)
            had = self.added(had, best_value[:size])
            tail.append(had)
            left = self._left(had, Features())
            rest = [j for j in rest if j in left]
        return tail

    def _left(self, had: Features, barred: Features) -> list[int]:
        """Return the features that a case could still add."""
        others = (j for j in self.features if j not in had)
        return [j for j in others if self.added(had, [j], barred) != had]

    def _screened_batches(
        self, had: Features, left: list[int], cases: Mask | None, size: int
    ) -> list[list[int]]:
        """Return the batches of features to try next, best first."""

        def rank(offer: _Offer) -> tuple[bool, float]:
            sure = offer.gain - offer.error
            if sure > 0:
                return True, sure / self.price(offer.features, had) ** tuning.PRICE_EXPONENT
            return False, offer.gain / (offer.error or 1)

        offers = sorted(self._offers(had, left, cases), key=rank, reverse=True)
        starts = range(0, min(len(offers), size * tuning.TRIES), size)
        return [
            [j for each in offers[at : at + size] for j in sorted(each.features)] for at in starts
        ]

    def _offers(self, had: Features, left: list[int], cases: Mask | None) -> list[_Offer]:
        """Screen each feature that is left, and the pairs that interact."""
        proba = self.cv.proba(had)
        rows = self.screening.unsettled(proba, cases)
        if not left or not len(rows):
            return []
        pairs = self.screening.interactions(proba, rows, had)
        offers = [[j] for j in left]
        offers += [pair for pair in pairs if had.union(left).issuperset(pair)]
        gains = self.screening.gains(proba, rows, offers)
        errors = np.linalg.norm(gains - gains.mean(axis=0), axis=0)
        best = dict[Features, tuple[float, float]]()
        for offer, gain, error in zip(offers, gains.sum(axis=0), errors, strict=True):
            new = frozenset(offer) - had
            apart = sum(max(best.get(frozenset([j]), (0, 0))[0], 0) for j in new)
            if len(new) > 1 and gain < tuning.LEAST_SYNERGY * apart:
                continue
            if len(offer) > 1 and gain > tuning.Z_TO_ADD * error:
                self.informative |= new
            if error > 1e-9 or gain > 1e-9:
                best[new] = max(best.get(new, (-np.inf, 0)), (float(gain), float(error)))
        # An item is offered whole, with the gain of the best feature in it.
        by_gain = sorted(best, key=best.__getitem__)
        whole = {self.cv.delivered(had, new) - had: best[new] for new in by_gain}
        return [_Offer(new, *scores) for new, scores in whole.items()]

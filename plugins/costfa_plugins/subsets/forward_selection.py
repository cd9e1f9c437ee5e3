"""The search for feature sets: chains in which each step brings the most for its price.

Its core is sequential forward selection (Whitney 1971), as a wrapper around the learner, with the
cost-sensitive criterion ``(drop in Brier score - standard error) / price ** exponent``.
``screening.py`` ranks the offers first, and a step refits only until one or two of them help.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from costfa.plugin import Item
from costfa_plugins.subsets import tuning
from costfa_plugins.subsets.recursive_elimination import RecursiveElimination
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
    """Finds chains of growing sets of features, each clearly better than the one before.

    One greedy order fails where a few costly features carry the signal among many cheap weak ones,
    or where features matter only together. So there are several, from both ends.

    Attributes
    ----------
    informative : set of int
        The features that some test has told from noise.
    """

    def __init__(self, cv: SubsetCV, free: Features, features: Sequence[int]) -> None:
        self.cv, self.free, self.features = cv, free, list(features)
        self.screening = Screening(cv, [*free, *features])
        self._tariff = cv.training.gate.tariff
        self._screened: dict[Features, list[_Offer]] = {}
        self.informative = self.screening.informative(cv.proba(free), features, tuning.FIRST_LEVEL)

    def chains(self) -> list[list[Features]]:
        """Return the chains, the most trusted first. Each starts at the free features."""
        if not self.features:
            return [[self.free]]
        varied = np.ptp(self._tariff.list_prices[self.features]) > 0
        exponents = tuning.PRICE_EXPONENTS[: None if varied else 1]
        elimination = RecursiveElimination(self.cv, self.free)
        orders = [elimination.order(self.features, each) for each in exponents]
        trials = [self.cv.delivered(self.free, orders[-1][:n]) for n in tuning.TRIAL_SIZES]
        self.cv.tune_learner(trials[-1])
        self.cv.try_quicker_learner(trials)
        chains = [self._forward(exponent) for exponent in exponents]
        chains[0] = self._follow(chains[0], orders[0])
        chains += [self._follow([self.free], order[: tuning.EARLY_STEPS]) for order in orders]
        best = min(chains, key=lambda chain: self.cv.score(chain[-1]))
        if tail := self._tail(best[-1]):
            chains.append([*best, *tail])
            chains[0] += [stage for stage in tail if chains[0][-1] < stage]
        return chains

    def fits(self, features: Features) -> bool:
        """Say whether a new case could have some features within the hard limits."""
        return self._tariff.allows([sorted(features)])

    def price(self, offer: Features, had: Features) -> float:
        """Return what more features cost, never quite nothing, since gains are divided by it."""
        return max(self._tariff.price(sorted(offer), after=had), self._tariff.full_price * 1e-6)

    def items(self, features: Features) -> list[Item]:
        """Return the items that a case with the free features orders for some more."""
        return [item for each in self._tariff.rounds(sorted(features), self.free) for item in each]

    def _helps(self, before: Features, after: Features, z: float = tuning.Z_TO_ADD) -> bool:
        gain, error = self.cv.gain(before, after)
        return gain > z * error + 1e-5

    def _forward(self, exponent: float) -> list[Features]:
        chain, rejected = [self.free], set[Features]()
        while True:
            had, worth = chain[-1], dict[Features, float]()
            for offer in self._ranked(had, exponent, rejected):
                if self._helps(had, more := self._without_noise(had, offer)):
                    gain, error = self.cv.gain(had, more)
                    worth[more] = (gain - error) / self.price(more - had, had) ** exponent
                    if len(worth) > (len(chain) <= tuning.STEPS_TRIED_TWICE):
                        break
                else:
                    rejected.add(offer)
            if not worth:
                return chain
            chain.append(max(worth, key=worth.__getitem__))

    def _follow(self, chain: list[Features], order: Sequence[int]) -> list[Features]:
        """Lengthen a chain along an order. What helps only with later features waits for them."""
        chain, left = list(chain), [j for j in order if j not in chain[-1]]
        waiting, misses = Features(), 0
        while left and misses < tuning.TRIES:
            had, batch = chain[-1], Features()
            size = max(batch_size(len(self.items(had))), 2 * len(waiting))
            while left and len(batch) < size:
                known = self.cv.delivered(had, waiting | batch)
                if (feature := left.pop(0)) not in known and self.fits(known | {feature}):
                    batch |= {feature}
            if batch and self._helps(had, more := self._without_noise(had, waiting | batch)):
                chain.append(more)
                waiting, misses = Features(), 0
            else:
                waiting, misses = waiting | batch, misses + 1
        return chain

    def _tail(self, best: Features) -> list[Features]:
        """Return last stages, of features that are each too weak to show but are jointly no noise.

        They need not score better than ``best``, whose score is biased by its selection.
        """
        tail, had, level, screening = list[Features](), best, tuning.FIRST_LEVEL, self.screening
        while rest := [j for j in self.features if j not in had and self.fits(had | {j})]:
            rest = screening.unexplained(had, rest, tuning.TAIL_COLLINEAR)
            if len(rest) > tuning.MOST_JOINTLY_TESTED:
                rest = [j for j in rest if j in self.informative][: tuning.MOST_JOINTLY_TESTED]
            if not rest:
                break
            p_value, strength = screening.score_test(self.cv.proba(had), had, rest)
            if p_value <= level:
                n_added = max(
                    (strength > tuning.STRONG).sum(), int(len(rest) * tuning.TAIL_SHARE), 1
                )
            else:  # The few errors that remain cannot show what many features add, but labels can.
                strength = screening.score_test(self.cv.proba(self.free), self.free, rest)[1]
                n_added = (strength > tuning.STRONG).sum()
                if n_added <= 1 + len(rest) * tuning.STRONG_BY_CHANCE:
                    break
            had = self._with(had, [rest[at] for at in np.argsort(-strength)[:n_added]])
            tail += [had] if self._helps(best, had, -tuning.Z_TO_ADD) else []
            level = tuning.LATER_LEVEL
        return tail

    def _without_noise(self, had: Features, more: Features) -> Features:
        """Add features, less any that may be noise or copies, which can help by chance."""
        screening, more = self.screening, self.cv.delivered(had, more) - had
        untested = more - self.informative
        self.informative |= screening.informative(self.cv.proba(had), untested, tuning.STEP_LEVEL)
        known = sorted(more & self.informative)
        safe = self.cv.delivered(had, screening.unexplained(had, known, tuning.COLLINEAR))
        is_clear = not more <= safe and self._helps(safe, had | more, tuning.Z_UNSCREENED)
        return had | more if is_clear else safe

    def _with(self, had: Features, features: Sequence[int]) -> Features:
        """Add, in turn, each feature that the hard limits leave room for."""
        for feature in features:
            had = more if self.fits(more := self.cv.delivered(had, [feature])) else had
        return had

    def _ranked(self, had: Features, exponent: float, rejected: set[Features]) -> list[Features]:
        """Return the batches of features to try next, best first."""

        def rank(offer: _Offer) -> tuple[bool, float]:
            if (sure := offer.gain - offer.error) > 0:
                return True, sure / self.price(offer.features, had) ** exponent
            return False, offer.gain / (offer.error or 1)

        ranked = sorted(self._offers(had), key=rank, reverse=True)
        offers = [each.features for each in ranked if each.features not in rejected]
        size, batches = batch_size(len(self.items(had))), []
        for start in range(0, min(len(offers), size * tuning.TRIES), size):
            batch = offers[start]
            for offer in offers[start + 1 : start + size]:
                batch |= offer if self.fits(had | batch | offer) else Features()
            batches.append(batch)
        return batches

    def _offers(self, had: Features) -> list[_Offer]:
        """Screen each feature that is left, and the pairs and triples that interact."""
        if had not in self._screened:
            proba = self.cv.proba(had)
            rows, best = self.screening.unsettled(proba), dict[Features, tuple[float, float]]()
            if (offers := [[j] for j in self.features if j not in had]) and len(rows):
                triples = len(self.items(had)) in tuning.STEPS_WITH_TRIPLES
                offers += self.screening.interactions(proba, rows, had, triples)
                offers = [offer for offer in offers if self.fits(had.union(offer))]
                gains = self.screening.gains(proba, rows, offers)
                errors = np.linalg.norm(gains - gains.mean(axis=0), axis=0)
                for offer, gain, error in zip(offers, gains.sum(axis=0), errors, strict=True):
                    new = frozenset(offer) - had
                    apart = sum(max(best.get(frozenset([j]), (0, 0))[0], 0) for j in new)
                    if len(new) > 1 and gain < tuning.LEAST_SYNERGY * apart:
                        continue
                    if gain > tuning.Z_INTERACTION * error and len(offer) > 1:
                        self.informative |= new
                    if error > 1e-9 or gain > 1e-9:
                        best[new] = max(best.get(new, (-np.inf, 0)), (float(gain), float(error)))
            # An item is offered whole, with the gain of the best feature in it.
            whole = {
                self.cv.delivered(had, new) - had: best[new]
                for new in sorted(best, key=best.__getitem__)
            }
            self._screened[had] = [_Offer(new, *scores) for new, scores in whole.items()]
        return self._screened[had]

"""Finding chains of features in which each step brings the most for its price."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from costfa_plugins._bench import Bench, Features
from costfa_plugins.orderers.value_for_money.elimination import Elimination
from costfa_plugins.orderers.value_for_money.scout import Scout

_EXPONENTS = (1, 0.4)
"""Gains are divided by these powers of the price. The second lets dear features in early."""
_TRIES = 3
_MOST_TESTED = 300
_ECHO, _NEAR_COPY = 0.5, 0.75
"""Shares of a feature's variance that those already had explain."""
_STRONG = 4
"""One noise feature in twenty has such a strength."""
_BEYOND_LUCK = 2.5
"""The standard errors by which a feature must help if nothing else shows that it tells."""
_EARLY = 8
"""How far the chains from elimination are followed. Later steps are the greedy chain's."""


def batch_size(n_features: int) -> int:
    """Return how many features the next stage adds, so that a long chain has few stages."""
    return max(1, n_features // 5)


class Search:
    """Finds chains of growing sets of features, each clearly better than the one before.

    One greedy order fails where a few dear features carry the signal among many cheap weak ones,
    or where features matter only together. So there are several, from both ends.
    """

    def __init__(self, bench: Bench, free: Features, features: Sequence[int]) -> None:
        self.bench, self.free, self.features = bench, free, list(features)
        self.scout = Scout(bench, [*free, *features])
        self._tariff = bench.training.gate.tariff
        self._scouted: dict[Features, list[tuple[Features, float, float]]] = {}
        self.telling = self.scout.telling(bench.proba(free), features, 0.01)

    def chains(self) -> list[list[Features]]:
        """Return the chains, the most trusted first. Each starts at the free features."""
        if not self.features:
            return [[self.free]]
        varied = np.ptp(self._tariff.list_prices[self.features]) > 0
        elimination = Elimination(self.bench, self.free)
        orders = [elimination.order(self.features, each) for each in _EXPONENTS[: 1 + varied]]
        self.bench.spare_trees([self.free.union(orders[-1][:size]) for size in (2, 4, 7, 14)])
        chains = [self._forward(exponent) for exponent in _EXPONENTS[: 1 + varied]]
        chains[0] = self._follow(chains[0], orders[0])
        chains += [self._follow([self.free], order[:_EARLY]) for order in orders]
        if varied:
            chains += self._by_price(chains)
        best = min((chain[-1] for chain in chains), key=self.bench.score)
        if tail := self._tail(best):
            chains.append([*next(chain for chain in chains if chain[-1] == best), *tail])
            chains[0] += [stage for stage in tail if chains[0][-1] < stage]
        return chains

    def fits(self, features: Features) -> bool:
        """Say whether a new case could have some features within the hard limits."""
        return self._tariff.allows([sorted(features)])

    def price(self, offer: Features, had: Features) -> float:
        """Return what more features cost, never quite nothing, since gains are divided by it."""
        return max(self._tariff.price(sorted(offer), after=had), self._tariff.full_price * 1e-6)

    def helps(self, before: Features, after: Features, errors: float = 1) -> bool:
        """Say whether more features do better by more than some standard errors."""
        gain, error = self.bench.gain(before, after)
        return gain > errors * error + 1e-5

    def _vetted(self, had: Features, more: Features) -> Features:
        """Add features to a set, less any that may be noise or copies, since some help by luck."""
        self.telling |= self.scout.telling(self.bench.proba(had), more - self.telling, 0.004)
        safe = had.union(self.scout.unexplained(had, sorted(more & self.telling), _NEAR_COPY))
        if more <= safe:
            return safe
        # A handful of rare cases can never give many standard errors, however well they are found.
        decisive = self.bench.score(had | more) < 0.6 * self.bench.score(safe)
        return had | more if self.helps(safe, had | more, 1 if decisive else _BEYOND_LUCK) else safe

    def _tail(self, best: Features) -> list[Features]:
        """Return last stages, of the features that are each too weak to show and are no noise.

        They need not score better than ``best``, whose score its choosing has flattered.
        """
        tail, had, level = list[Features](), best, 0.01
        while rest := [j for j in self.features if j not in had and self.fits(had | {j})]:
            rest = self.scout.unexplained(had, rest, _ECHO)
            if len(rest) > _MOST_TESTED:
                rest = [j for j in rest if j in self.telling][:_MOST_TESTED]
            if not rest:
                break
            chance, strength = self.scout.trends(self.bench.proba(had), had, rest)
            if chance <= level:
                n_strong = max((strength > _STRONG).sum(), len(rest) // 3, 1)
            else:
                # The few errors that remain cannot show what many features add, but labels can.
                strength = self.scout.trends(self.bench.proba(self.free), self.free, rest)[1]
                if (n_strong := (strength > _STRONG).sum()) <= 1 + len(rest) / 8:
                    break
            more = self._with(had, [rest[at] for at in np.argsort(-strength)[:n_strong]])
            if self.helps(best, more, -1):
                tail.append(more)
            had, level = more, 0.05
        # The test sees only straight trends, and echoes may yet tell together. They must show it.
        had = tail[-1] if tail else best
        whole = self._with(had, sorted(self.telling - had))
        if whole != had and self.helps(had, whole, 0.5 if len(whole - had) >= 3 else 2):
            tail.append(whole)
        return tail

    def _with(self, had: Features, features: Sequence[int]) -> Features:
        """Add, in turn, each feature that the hard limits leave room for."""
        for feature in features:
            had |= {feature} if self.fits(had | {feature}) else set()
        return had

    def _by_price(self, chains: list[list[Features]]) -> list[list[Features]]:
        """Return detours that, before a dear step, take all that is cheap beside it.

        Such features may each be too weak to show, and yet together spare many cases the step.
        """
        detours = []
        for chain in chains[:2]:
            extra: Features = frozenset()
            detour = [self.free]
            for had, after in pairwise(chain[:_EARLY]):
                step = self.price(after - had, had)
                cheap = self._cheap(had | extra, step / 5) - after
                if cheap and had != self.free and self.helps(had | extra, had | extra | cheap, 0):
                    extra |= cheap
                    detour.append(had | extra)
                if after | extra != detour[-1] and self.fits(after | extra):
                    detour.append(after | extra)
            if extra:
                detours.append(detour)
        return detours

    def _cheap(self, had: Features, money: float) -> Features:
        """Return the most promising features that a sum of money buys."""
        cheap: Features = frozenset()
        scouted = [each for each in self._scout(had) if each[0] <= self.telling]
        for offer, _, _ in sorted(scouted, key=lambda each: -each[1] / (each[2] or 1)):
            if self.price(cheap | offer, had) <= money and self.fits(had | cheap | offer):
                cheap |= offer
        return cheap

    def _forward(self, exponent: float) -> list[Features]:
        chain, spurned = [self.free], set[Features]()
        while True:
            had = chain[-1]
            offers = self._ranked(had, exponent, spurned)
            found = []
            for offer in offers[:_TRIES]:
                foreseen = any(new <= offer and gain > 0 for new, gain, _ in self._scout(had))
                kept = self._vetted(had, offer)
                if self.helps(had, kept, 1 if foreseen else 2):
                    found.append(kept - had)
                    if len(found) >= (2 if len(chain) <= 4 else 1):  # the first steps matter most
                        break
                else:
                    spurned.add(offer)
            if not found:
                return chain

            def worth(offer: Features, had: Features = had) -> float:
                gain, error = self.bench.gain(had, had | offer)
                return float((gain - error) / self.price(offer, had) ** exponent)

            chain.append(had | max(found, key=worth))

    def _ranked(self, had: Features, exponent: float, spurned: set[Features]) -> list[Features]:
        """Return what to try next, best first."""

        def rank(scouted: tuple[Features, float, float]) -> tuple[bool, float]:
            offer, gain, error = scouted
            sure = gain - error
            if sure > 0:
                return True, sure / self.price(offer, had) ** exponent
            return False, gain / (error or 1)

        offers = [each[0] for each in sorted(self._scout(had), key=rank, reverse=True)]
        offers = [offer for offer in offers if offer not in spurned]
        size = batch_size(len(had - self.free))
        batches = []
        for start in range(0, min(len(offers), size * _TRIES), size):
            batch = offers[start]
            for offer in offers[start + 1 : start + size]:
                batch |= offer if self.fits(had | batch | offer) else frozenset()
            batches.append(batch)
        return batches

    def _scout(self, had: Features) -> list[tuple[Features, float, float]]:
        if had not in self._scouted:
            proba = self.bench.proba(had)
            rows = self.scout.focus(proba)
            offers = [[j] for j in self.features if j not in had]
            best: dict[Features, tuple[float, float]] = {}
            if offers and len(rows) > 3:
                offers += self.scout.partners(proba, rows, had, deep=len(had - self.free) in (0, 3))
                offers = [offer for offer in offers if self.fits(had.union(offer))]
                gains = self.scout.gains(proba, rows, offers)
                errors = np.linalg.norm(gains - gains.mean(axis=0), axis=0)
                for offer, gain, error in zip(offers, gains.sum(axis=0), errors, strict=True):
                    new = frozenset(offer) - had
                    apart = sum(max(best.get(frozenset([j]), (0, 0))[0], 0) for j in new)
                    if len(new) > 1 and gain < 1.5 * apart:
                        continue  # they do as well one at a time
                    if gain > 1.5 * error and len(offer) > 1:
                        self.telling |= new
                    if error > 1e-9 or gain > 1e-9:
                        best[new] = max(best.get(new, (-np.inf, 0)), (float(gain), float(error)))
            self._scouted[had] = [(new, *scores) for new, scores in best.items()]
        return self._scouted[had]

    def _follow(self, chain: list[Features], order: Sequence[int]) -> list[Features]:
        """Lengthen a chain along an order. What helps only with later features waits for them."""
        chain, left = list(chain), [j for j in order if j not in chain[-1]]
        waiting: Features = frozenset()
        misses = 0
        while left and misses < _TRIES:
            had, batch = chain[-1], frozenset[int]()
            size = max(batch_size(len(had - self.free)), 2 * len(waiting))
            while left and len(batch) < size:
                if self.fits(had | waiting | batch | {feature := left.pop(0)}):
                    batch |= {feature}
            if not batch:
                break
            if self.helps(had, both := self._vetted(had, waiting | batch)):
                alone = both - waiting
                enough = not self.helps(alone, both) and self.helps(had, alone)
                chain.append(alone if enough else both)
                waiting, misses = frozenset(), 0
            else:
                waiting, misses = waiting | batch, misses + 1
        return chain

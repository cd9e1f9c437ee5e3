"""Multi-phase sampling (Neyman 1938): a pilot bought in full, then phases that narrow.

Cheap features are bought for many cases, and expensive ones for some of those, with a chance that
rises with the error of the model so far (as in local case-control sampling, Fithian and Hastie
2014).
"""

import math
from itertools import pairwise

import numpy as np

from costfa.plugin import Floats, HoldOut, Indices, TrainContext
from costfa_plugins.auto import tuning
from costfa_plugins.auto.sampling import budget
from costfa_plugins.auto.sampling.inverse_probability import Sampler
from costfa_plugins.auto.training import Trainer
from costfa_plugins.subsets.screening import Screening
from costfa_plugins.subsets.subset_cv import Features, SubsetCV
from costfa_plugins.subsets.tuning import MOST_JOINTLY_TESTED

Bought = tuple[SubsetCV, list[int], HoldOut]
"""The cases to fit, their paid features, and the cases that certify."""


class MultiphaseSampling:
    """One training run. A phase is a set of features with each case's chance of having it."""

    def __init__(self, context: TrainContext, trainer: Trainer, future: float) -> None:
        self._context, self._future = context, future
        self._trainer = trainer
        self._paid = budget.affordable_features(context, trainer.paid)
        self._features = trainer.free.union(self._paid)
        self._price = price = budget.mean_price(context, self._features)
        spared = context.gate.remaining * tuning.HOLD_OUT_SHARE / price if price else math.inf
        self._hold_out = HoldOut.draw(context).at_most(spared)
        self._held_out = self._hold_out.rows
        self._sampler = Sampler(context, np.setdiff1d(context.gate.rows, self._held_out))
        self._base = trainer.free | (self._sampler.on_file_for_all() & self._features)
        self._spent, self._worth = 0.0, math.inf

    def buy(self) -> Bought:
        gate, draw = self._context.gate, self._sampler
        everyone = np.ones(len(draw.rows))
        gate.buy(draw.rows, sorted(self._base))
        self._limit_spending(self._context.prior[None, :], np.ones(1))
        needed = gate.price(draw.rows, sorted(self._features)).sum()
        if needed <= self._money() and (math.isinf(self._future) or not needed):
            return self._finish(
                [(self._features, self._buy_last(everyone, 0 * everyone, everyone))]
            )

        pilot = self._pilot()
        cv = self._cv([(self._features, pilot)])
        if len(cv.rows) < 2:
            return self._finish([])
        chains = self._trainer.chains(cv, self._paid)
        self._limit_spending(cv.proba(chains[0][-1]), cv.weights)
        if self._money() < tuning.LEAST_AFTER_PILOT * self._spent:
            return self._finish([(self._features, self._buy_last(everyone, pilot, pilot))])
        if self._is_diffuse(cv, chains):
            scores = draw.favouring_rare()
            return self._finish([(self._features, self._buy_last(scores, pilot, everyone))])
        self._drop_useless(cv, chains)
        sets = [*budget.cheap_phases(cv, chains[0], self._base, self._features), self._features]
        shares = self._shares(cv, sets)

        phases: list[tuple[Features, Floats]] = []
        most, scores = everyone, draw.favouring_rare()
        for at, (had, features) in enumerate(pairwise([self._base, *sets[:-1]])):
            money = self._money() * shares[at] / shares[at:].sum()
            most = self._buy(features, features - had, scores, (pilot, most), money)
            phases.append((features, most))
            scores = np.maximum(most, 1e-12) * self._relative_chances(phases)
        had = phases[-1][0] if phases else self._base
        return self._finish([*phases, (self._features, self._buy_last(scores, pilot, most, had))])

    def _pilot(self) -> Floats:
        """Buy every feature for a random few, more of the rare classes than their share."""
        least = budget.fewest_cases(self._context) * self._price
        money = min(max(tuning.PILOT_SHARE * self._money(), 2 * least), max(self._money(), least))
        bounds = np.zeros(len(self._sampler.rows)), np.ones(len(self._sampler.rows))
        scores = self._sampler.favouring_rare()
        money = min(money, self._context.gate.remaining - self._reserve())
        return self._buy(self._features, self._features - self._base, scores, bounds, money)

    def _is_diffuse(self, cv: SubsetCV, chains: list[list[Features]]) -> bool:
        """Say whether many features each tell a little, so that a pilot cannot choose."""
        first, best = chains[0][0], chains[0][-1]
        others = sorted(self._features - best)[:MOST_JOINTLY_TESTED]
        if not others or cv.score(best) < tuning.DIFFUSE_SCORE * cv.score(first):
            return False
        screening = Screening(cv, sorted(self._features))
        return screening.score_test(cv.proba(best), best, others)[0] < tuning.DIFFUSE_LEVEL

    def _drop_useless(self, cv: SubsetCV, chains: list[list[Features]]) -> None:
        """Stop buying features that no chain uses and that show no sign of being informative."""
        used = self._base.union(*(chain[-1] for chain in chains))
        others = sorted(self._features - used)
        if not others or used == self._base:
            return
        screening, prices = Screening(cv, others), self._context.gate.tariff.list_prices
        keep = prices[others] < prices[sorted(used - self._base)].max() * tuning.CHEAP_SHARE
        for proba in (cv.proba(chains[0][0]), cv.proba(chains[0][-1])):
            gains = screening.gains(proba, np.arange(len(proba)), [[j] for j in others])
            keep |= gains.sum(axis=0) > np.linalg.norm(gains, axis=0)
        self._features = used.union(np.array(others)[keep].tolist())
        self._paid = [j for j in self._paid if j in self._features]

    def _shares(self, cv: SubsetCV, sets: list[Features]) -> Floats:
        """Return what each round will cost for a case that enters the first, by the pilot."""
        tariff = self._context.gate.tariff
        going, shares = np.full(len(cv.rows), 1 / len(cv.rows)), []
        for had, features in pairwise([self._base, *sets]):
            shares.append(going.sum() * tariff.price(sorted(features), after=had))
            if features != sets[-1]:
                going = going * budget.relative_chances(cv.proba(features), cv.labels)
        return np.maximum(shares, 1e-300)

    def _relative_chances(self, phases: list[tuple[Features, Floats]]) -> Floats:
        """Score the cases of the last phase by its model. The others are out of the draw."""
        context, features = self._context, phases[-1][0]
        cv, rows = self._cv(phases), self._sampler.sample(*phases[-1]).rows
        proba = np.empty((len(rows), len(context.classes)))
        if len(cv.rows) < len(rows):
            model = cv.model(features)
            proba[:] = model.predict_proba(context.gate.values(rows, model.features))
        proba[np.searchsorted(rows, cv.rows)] = cv.proba(features)
        scores = np.ones(len(self._sampler.rows))
        scores[np.searchsorted(self._sampler.rows, rows)] = budget.relative_chances(
            proba, context.labels[rows]
        )
        return scores

    def _buy(
        self,
        features: Features,
        new: Features,
        scores: Floats,
        bounds: tuple[Floats, Floats],
        money: float,
        also: Indices | None = None,
    ) -> Floats:
        gate = self._context.gate
        before = gate.price(self._sampler.rows, sorted(features)).sum()
        chances = self._sampler.buy(features, new, scores, bounds, money, also)
        self._spent += before - gate.price(self._sampler.rows, sorted(features)).sum()
        return chances

    def _buy_last(
        self, scores: Floats, least: Floats, most: Floats, had: Features | None = None
    ) -> Floats:
        """Spend what is left on every feature still wanted, the held-out cases included."""
        new = self._features - (self._base if had is None else had)
        return self._buy(self._features, new, scores, (least, most), self._money(), self._held_out)

    def _money(self) -> float:
        """Return what may still be spent on cases to fit."""
        return min(self._context.gate.remaining - self._reserve(), self._worth - self._spent)

    def _reserve(self) -> float:
        if not len(self._held_out) or not self._features:
            return 0.0
        return float(self._context.gate.price(self._held_out, sorted(self._features)).sum())

    def _limit_spending(self, proba: Floats, weights: Floats) -> None:
        if not math.isinf(self._future):
            self._worth = budget.worth_spending(
                self._context, self._future, self._price, proba, weights
            )

    def _cv(self, phases: list[tuple[Features, Floats]]) -> SubsetCV:
        everyone = (self._base, np.ones(len(self._sampler.rows)))
        return self._trainer.cv(self._sampler.samples([everyone, *phases]))

    def _finish(self, phases: list[tuple[Features, Floats]]) -> Bought:
        paid = self._paid if phases else sorted(self._base - self._trainer.free)
        held_out = self._hold_out if phases else HoldOut(self._context, self._held_out[:0])
        return self._cv(phases), paid, held_out

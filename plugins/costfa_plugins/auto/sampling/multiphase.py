"""Multi-phase sampling (Neyman 1938): a pilot, a cheap core, and everything for the hard cases.

The pilot is bought in full, and chooses the core. The core is bought for many cases. The rest is
bought with a chance that rises with the core model's error (as in local case-control sampling,
Fithian and Hastie 2014). A feature that matters for few cases shows nothing in a pilot, so only
after a round of hard cases are any features left out.
"""

import math

import numpy as np

from costfa.plugin import Floats, HoldOut, Indices, TrainContext
from costfa_plugins.auto.sampling import budget, tuning
from costfa_plugins.auto.sampling.inverse_probability import Sampler
from costfa_plugins.auto.sampling.promising import promising
from costfa_plugins.auto.training import Trainer
from costfa_plugins.subsets.subset_cv import Features, SubsetCV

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
        chain = self._trainer.chains(cv, self._paid)[0]
        self._limit_spending(cv.proba(chain[-1]), cv.weights)
        money = self._share_of_money(rounds_made=1)
        chain = [each | self._base for each in chain]
        core = budget.core_of(cv, chain, self._features, money / len(draw.rows))
        most, scores = everyone, draw.favouring_rare()
        if core != self._base:
            most = self._buy(core, core - self._base, scores, (pilot, everyone), money)
        if core:
            scores = np.maximum(most, 1e-12) * self._relative_chances(core, most)

        money = self._share_of_money(rounds_made=2)
        hard = self._buy(self._features, self._features - core, scores, (pilot, most), money)
        cv = self._cv([(core, most), (self._features, hard)])
        used = core.union(*(chain[-1] for chain in self._trainer.chains(cv, self._paid)))
        self._features = promising(cv, self._base, used, self._features)
        self._paid = [j for j in self._paid if j in self._features]
        with_core = draw.sample(core, most).rows
        if gate.price(with_core, sorted(self._features)).sum() < self._money():
            last = self._buy_last(most, hard, everyone, core)
        else:
            last = self._buy_last(scores, hard, most, core)
        return self._finish([(core, np.maximum(most, last)), (self._features, last)])

    def _share_of_money(self, rounds_made: int) -> float:
        """Return the next round's part of what is left, as if each before had taken its share."""
        return self._money() * tuning.ROUND_SHARE / (1 - rounds_made * tuning.ROUND_SHARE)

    def _pilot(self) -> Floats:
        """Buy every feature for a random few, more of the rare classes than their share."""
        least = budget.fewest_cases(self._context) * self._price
        money = min(max(tuning.ROUND_SHARE * self._money(), 2 * least), max(self._money(), least))
        bounds = np.zeros(len(self._sampler.rows)), np.ones(len(self._sampler.rows))
        scores = self._sampler.favouring_rare()
        money = min(money, self._context.gate.remaining - self._reserve())
        return self._buy(self._features, self._features - self._base, scores, bounds, money)

    def _relative_chances(self, features: Features, chances: Floats) -> Floats:
        """Score the cases that have the core by its model. The others are out of the draw."""
        context = self._context
        cv, rows = self._cv([(features, chances)]), self._sampler.sample(features, chances).rows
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

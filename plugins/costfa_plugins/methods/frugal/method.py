"""A random pilot bought in full, then cheap features for many cases and the rest for hard ones."""

import math
from itertools import pairwise
from typing import ClassVar

import attrs
import numpy as np

from costfa.plugin import Floats, Indices, Policy, Saved, TrainContext, order_context
from costfa_plugins._bench import Bench, Features
from costfa_plugins.methods.auto.assembly import HONOURS, Assembly
from costfa_plugins.methods.auto.policy import Branching
from costfa_plugins.methods.frugal import plan
from costfa_plugins.methods.frugal.draw import Draw
from costfa_plugins.orderers.value_for_money.scout import Scout

_PILOT_SHARE = 0.3


@attrs.frozen(kw_only=True)
class Frugal:
    """Trains within ``train_budget``, in at most five rounds of purchases.

    Parameters
    ----------
    future_cases : float, optional
        How many new cases the model will serve. Training stops once more data would cost more
        than it saves on them. The default is no limit.
    """

    honours: ClassVar[frozenset[str]] = HONOURS

    future_cases: float | None = attrs.field(
        default=None, validator=attrs.validators.optional(attrs.validators.ge(0))
    )

    def train(self, context: TrainContext, /) -> Policy:
        future = math.inf if self.future_cases is None else self.future_cases
        return _Run(context, future).policy()

    @staticmethod
    def restore(saved: Saved) -> Policy:
        return Branching.restore(saved)


class _Run:
    """One training run. A tier is a set of features with each case's chance of having it."""

    def __init__(self, context: TrainContext, future: float) -> None:
        self._context, self._future = context, future
        self._assembly = assembly = Assembly(context, order_context(context))
        self._paid = plan.affordable_features(context, assembly.paid)
        self._features = assembly.free.union(self._paid)
        self._held_out = plan.testing_cases(context, self._features)
        self._draw = Draw(context, np.setdiff1d(context.gate.rows, self._held_out))
        self._base = assembly.free | (self._draw.on_file_for_all() & self._features)
        self._price = plan.mean_price(context, self._features)
        self._spent = 0.0
        self._worth = math.inf

    def policy(self) -> Branching:
        gate, draw = self._context.gate, self._draw
        everyone = np.ones(len(draw.rows))
        gate.buy(draw.rows, sorted(self._base))
        prior = np.bincount(self._context.labels) / len(self._context.labels)
        self._reckon(prior[None, :])
        needed = gate.price(draw.rows, sorted(self._features)).sum()
        if needed <= self._money() and (math.isinf(self._future) or not needed):
            return self._finish(
                [(self._features, self._buy_last(everyone, 0 * everyone, everyone))]
            )

        pilot = self._pilot()
        bench = self._bench([(self._features, pilot)])
        if len(bench.rows) < 2:
            return self._finish([])
        chains = self._assembly.chains(bench, self._paid)
        self._reckon(np.repeat(bench.proba(chains[0][-1]), _times(bench.weights), axis=0))
        if self._money() < 0.15 * self._spent:
            return self._finish([(self._features, self._buy_last(everyone, pilot, pilot))])
        self._drop_useless(bench, chains)
        sets = [*plan.screens(bench, chains[0], self._base, self._features), self._features]
        shares = self._shares(bench, sets)

        tiers: list[tuple[Features, Floats]] = []
        most, scores = everyone, draw.favouring_rare()
        for at, (had, features) in enumerate(pairwise([self._base, *sets[:-1]])):
            money = self._money() * shares[at] / shares[at:].sum()
            most = self._buy(features, features - had, scores, (pilot, most), money)
            tiers.append((features, most))
            scores = np.maximum(most, 1e-12) * self._hardness(tiers)
        had = tiers[-1][0] if tiers else self._base
        return self._finish([*tiers, (self._features, self._buy_last(scores, pilot, most, had))])

    def _pilot(self) -> Floats:
        """Buy every feature for a random few, more of the rare classes than their share."""
        least = plan.fewest_cases(self._context) * self._price
        money = min(max(_PILOT_SHARE * self._money(), 2 * least), max(self._money(), least))
        bounds = np.zeros(len(self._draw.rows)), np.ones(len(self._draw.rows))
        scores = self._draw.favouring_rare()
        money = min(money, self._context.gate.remaining - self._reserve())
        return self._buy(self._features, self._features - self._base, scores, bounds, money)

    def _drop_useless(self, bench: Bench, chains: list[list[Features]]) -> None:
        """Stop buying features that no chain uses and that show no sign of telling anything."""
        used = self._base.union(*(chain[-1] for chain in chains))
        others = sorted(self._features - used)
        if not others or used == self._base:
            return
        scout, prices = Scout(bench, others), self._context.gate.tariff.list_prices
        keep = prices[others] < prices[sorted(used - self._base)].max() / 10
        for proba in (bench.proba(chains[0][0]), bench.proba(chains[0][-1])):
            gains = scout.gains(proba, np.arange(len(proba)), [[j] for j in others])
            keep |= gains.sum(axis=0) > np.linalg.norm(gains, axis=0)
        self._features = used.union(np.array(others)[keep].tolist())
        self._paid = [j for j in self._paid if j in self._features]

    def _shares(self, bench: Bench, sets: list[Features]) -> Floats:
        """Return what each round will cost for a case that enters the first, by the pilot."""
        tariff = self._context.gate.tariff
        going, shares = np.full(len(bench.rows), 1 / len(bench.rows)), []
        for had, features in pairwise([self._base, *sets]):
            shares.append(going.sum() * tariff.price(sorted(features), after=had))
            if features != sets[-1]:
                going = going * plan.hardness(bench.proba(features), bench.labels)
        return np.maximum(shares, 1e-300)

    def _hardness(self, tiers: list[tuple[Features, Floats]]) -> Floats:
        """Judge the cases of the last tier by its model. The others are out of the draw."""
        context, features = self._context, tiers[-1][0]
        bench, rows = self._bench(tiers), self._draw.sample(*tiers[-1]).rows
        proba = np.empty((len(rows), len(context.classes)))
        if len(bench.rows) < len(rows):
            model = bench.model(features)
            proba[:] = model.predict_proba(context.gate.values(rows, model.features))
        proba[np.searchsorted(rows, bench.rows)] = bench.proba(features)
        scores = np.ones(len(self._draw.rows))
        scores[np.searchsorted(self._draw.rows, rows)] = plan.hardness(proba, context.labels[rows])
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
        before = gate.price(self._draw.rows, sorted(features)).sum()
        chances = self._draw.buy(features, new, scores, bounds, money, also)
        self._spent += before - gate.price(self._draw.rows, sorted(features)).sum()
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

    def _reckon(self, proba: Floats) -> None:
        if not math.isinf(self._future):
            self._worth = plan.worth_spending(self._context, self._future, self._price, proba)

    def _bench(self, tiers: list[tuple[Features, Floats]]) -> Bench:
        everyone = (self._base, np.ones(len(self._draw.rows)))
        return self._assembly.bench(self._draw.samples([everyone, *tiers]))

    def _finish(self, tiers: list[tuple[Features, Floats]]) -> Branching:
        paid = self._paid if tiers else sorted(self._base - self._assembly.free)
        held_out = self._held_out if tiers else self._held_out[:0]
        return self._assembly.policy(self._bench(tiers), paid, held_out)


def _times(weights: Floats) -> Indices:
    return np.asarray(np.rint(weights / weights.min()).clip(1, 100), np.intp)

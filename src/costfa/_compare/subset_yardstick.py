"""The fixed-subset yardstick: what ``fixed-subset`` buys at each budget, in one fit.

That method also cross-validates every prefix, for goals that a budget does not need. Fitting it
for each budget of a sweep would take longer than all the rest of a comparison.
"""

from collections.abc import Mapping, Sequence
from typing import ClassVar

import attrs
import numpy as np

from costfa._base.state import Chosen
from costfa._buying.masks import by_pattern
from costfa._buying.tariff import Tariff
from costfa._cascade.prefix_search import all_that_fit, rank_features
from costfa._contracts.cases import Cases
from costfa._contracts.learning import BaseLearner
from costfa._contracts.model import Model
from costfa._contracts.ordering import order_context
from costfa._contracts.policy import Policy, PolicyContext, TrainContext
from costfa._goals.goals import Goal
from costfa._goals.loss import brier

_ORDERERS = ("fcs-rf", "value-for-money")
_MOST_CASES, _N_FOLDS = 3000, 3
"""The cross-validation that chooses an orderer. More makes the choice surer, and slower."""


@attrs.frozen(eq=False)
class _Subsets(Policy):
    models: Mapping[float | None, Model]
    budget: float | None

    @property
    def features(self) -> Sequence[int]:
        return self.models[self.budget].features

    def decide(self, cases: Cases, /) -> None:
        # The model has met the blanks that `never` leaves, so such a case buys the rest.
        for_sale = cases.for_sale(cases.rows, self.features)
        parts = by_pattern(for_sale) if len(self.features) else [cases.rows]
        requests = [
            (each, np.compress(for_sale[each[0]], self.features).tolist()) for each in parts
        ]
        rows = np.concatenate(cases.buy_together(requests))
        proba = self.models[self.budget].predict_proba(cases.values(rows, self.features))
        cases.answer(rows, proba)
        cases.close(rows, "not_worth_more")

    def with_goal(self, context: PolicyContext, /) -> Policy:
        return attrs.evolve(self, budget=context.goal.budget)


@attrs.frozen
class AllAllowed:
    """Under rules: one model on all that they allow, or on only what is free or forced for all."""

    honours: ClassVar[frozenset[str]] = frozenset({"learner"})
    uses_weights: ClassVar[bool] = True

    buys: bool

    def train(self, context: TrainContext, /) -> Policy:
        gate, choice = context.gate, order_context(context)
        features = [*choice.free, *choice.features] if self.buys else choice.free
        gate.buy(gate.rows, features)
        model = context.fit(context.parts.get("learner", "auto"), gate.rows, features)
        return _Subsets({None: model}, None)

    def __repr__(self) -> str:
        return f"one model on {'all that the rules allow' if self.buys else 'what is free'}"


@attrs.frozen
class FixedSubsets:
    """For each budget, keeps all that fits from the top of the better of two rankings."""

    honours: ClassVar[frozenset[str]] = frozenset({"budget", "learner"})
    uses_weights: ClassVar[bool] = True

    budgets: tuple[float, ...]

    def train(self, context: TrainContext, /) -> Policy:
        gate, learner = context.gate, context.parts.get("learner", "auto")
        gate.buy(gate.rows, range(len(gate.names)))
        ranking = self._better_ranking(context, learner)
        subsets = {budget: _top(ranking, gate.tariff, budget) for budget in self.budgets}
        fitted = {each: context.fit(learner, gate.rows, each) for each in set(subsets.values())}
        return _Subsets({at: fitted[each] for at, each in subsets.items()}, context.goal.budget)

    def _better_ranking(self, context: TrainContext, learner: Chosen[BaseLearner]) -> list[int]:
        """Choose by out-of-fold Brier score, at the quartiles of the budgets."""
        gate, orderers = context.gate, (context.parts.find("orderer", name) for name in _ORDERERS)
        rankings = [rank_features(each, order_context(context))[0] for each in orderers]
        rows = np.sort(np.random.default_rng(context.seed).permutation(gate.rows)[:_MOST_CASES])
        truth, weights = context.labels[rows], context.weights_of(rows)
        losses = np.zeros(len(rankings))
        for budget in {self.budgets[len(self.budgets) * quarter // 4] for quarter in (1, 2, 3)}:
            subsets = [_top(ranking, gate.tariff, budget) for ranking in rankings]
            if len(set(map(frozenset, subsets))) > 1:
                probas = (context.out_of_fold(learner, rows, each, _N_FOLDS) for each in subsets)
                losses += [weights @ brier(proba, truth) for proba in probas]
        return rankings[int(losses.argmin())]

    def __repr__(self) -> str:
        return "'fixed-subset' with the better orderer of 'fcs-rf' and 'value-for-money'"


def _top(ranking: Sequence[int], tariff: Tariff, budget: float) -> tuple[int, ...]:
    return tuple(all_that_fit(ranking, tariff, Goal(budget=budget)))

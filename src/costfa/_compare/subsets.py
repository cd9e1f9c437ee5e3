"""The fixed-subset yardstick: what ``fixed-subset`` buys at each budget, from one ranking.

That method also cross-validates every prefix, for goals that a budget does not need. Fitting it
for each budget of a sweep would take longer than all the rest of a comparison.
"""

from collections.abc import Mapping, Sequence
from typing import ClassVar

import attrs

from costfa._cascade.cases import Cases
from costfa._cascade.choosing import order_context
from costfa._cascade.goals import Goal
from costfa._cascade.model import Model
from costfa._cascade.policy import Policy, PolicyContext, TrainContext
from costfa._cascade.subset_policy import within_budget


@attrs.frozen(eq=False)
class _Subsets(Policy):
    models: Mapping[float | None, Model]
    budget: float | None

    @property
    def features(self) -> Sequence[int]:
        return self.models[self.budget].features

    def decide(self, cases: Cases, /) -> None:
        rows = cases.buy(cases.rows, self.features)
        proba = self.models[self.budget].predict_proba(cases.values(rows, self.features))
        cases.answer(rows, proba)
        cases.close(rows, "not_worth_more")

    def with_goal(self, context: PolicyContext, /) -> Policy:
        return attrs.evolve(self, budget=context.goal.budget)


@attrs.frozen
class FixedSubsets:
    """For each budget, keeps all that fits from the top of FCS-RF's ranking."""

    honours: ClassVar[frozenset[str]] = frozenset({"budget", "learner"})

    budgets: tuple[float, ...]

    def train(self, context: TrainContext, /) -> Policy:
        gate, learner = context.gate, context.parts.get("learner", "xgboost")
        ranking = context.parts.find("orderer", "fcs-rf").part.importances(order_context(context))
        fitted: dict[tuple[int, ...], Model] = {}
        models: dict[float | None, Model] = {}
        for budget in self.budgets:
            subset: tuple[int, ...] = ()
            for feature in ranking:
                if within_budget(gate.tariff, [*subset, feature], Goal(budget=budget)):
                    subset += (feature,)
            if subset not in fitted:
                gate.buy(gate.rows, subset)
                fitted[subset] = context.fit(learner, gate.rows, subset)
            models[budget] = fitted[subset]
        return _Subsets(models, context.goal.budget)

    def __repr__(self) -> str:
        return "'fixed-subset'"

"""Buying one subset of features for every case: the top of a ranking, cut where the goal says."""

from collections.abc import Sequence
from typing import Any, ClassVar

import attrs
import numpy as np

from costfa._base.arrays import Floats
from costfa._base.state import Saved, State
from costfa._cascade.prefix_search import PrefixScores, search_prefixes
from costfa._contracts.cases import REASONS, Cases, Reason
from costfa._contracts.model import Model
from costfa._contracts.policy import Policy, PolicyContext, TrainContext
from costfa._contracts.rules import Rulebook
from costfa._contracts.shuffle import Shuffle
from costfa._goals.goals import Goal
from costfa._stats.estimates import Proportion
from costfa._stats.outcomes import Outcomes


@attrs.frozen(kw_only=True)
class SubsetMethod:
    """Buys the top of one ranking for every case.

    With a ``budget`` it keeps all that fits; with an ``error_cost``, the prefix of least price
    plus cross-validated error cost; with neither, the shortest prefix whose cross-validated
    error is within one standard error of the least. The class attributes ``learner`` and
    ``orderer`` are the parts used where the user names none.
    """

    honours: ClassVar[frozenset[str]] = frozenset(
        {"budget", "error_cost", "orderer", "learner", "calibrator"}
    )
    uses_weights: ClassVar[bool] = True
    learner: ClassVar[object] = "xgboost"
    orderer: ClassVar[object] = "fcs-rf"

    def train(self, context: TrainContext, /) -> Policy:
        """Choose the subset, and fit it on as many cases as ``train_budget`` allows."""
        gate, learner = context.gate, context.parts.get("learner", self.learner)
        found = search_prefixes(context, learner, context.parts.get("orderer", self.orderer))
        chosen = found.ranking[: found.size]
        gate.buy(gate.affordable(gate.rows, chosen, quiet=True), chosen)
        calibrator = context.parts.given("calibrator")
        models: list[Model] = []
        for size, held_out in zip(found.scores.sizes, found.scores.proba, strict=True):
            features = found.ranking[:size]
            rows = gate.rows[~gate.for_sale(gate.rows, features).any(axis=1)]
            model = context.fit(learner, rows, features)
            if calibrator is not None:
                if not np.array_equal(rows, found.rows):
                    held_out = context.out_of_fold(learner, rows, features)
                model = context.calibrated(model, calibrator, rows, held_out.astype(np.float64))
            models.append(model)
        return SubsetPolicy(
            models=tuple(models),
            scores=found.scores,
            chosen=found.scores.sizes.index(found.size),
            error_cost=found.scores.label_costs(context.goal),
            ending=found.ending,
        )

    @staticmethod
    def restore(saved: Saved) -> Policy:
        """Rebuild the policy from a model file."""
        models = tuple(map(Model.restore, saved.each("models")))
        chosen, k = saved.get("chosen", int), saved.n_classes
        saved.require(0 <= chosen < len(models), "the chosen subset has no model")
        saved.require(not models[0].features, "the empty subset has no model")
        labels = saved.indices("labels", [None], below=k)
        proba = saved.floats("proba", [len(models), len(labels), k])
        saved.require(bool(len(labels) and np.isfinite(proba).all()), "the evidence is invalid")
        saved.require(saved.get("ending", str) in REASONS, "the reason is unknown")
        weights = groups = None
        if saved.has("weights"):
            weights = saved.floats("weights", labels.shape)
            saved.require(bool((weights > 0).all()), "the evidence is invalid")
        if saved.has("groups"):
            groups = saved.indices("groups", labels.shape, len(labels))
        sizes = tuple(len(model.features) for model in models)
        return SubsetPolicy(
            models=models,
            scores=PrefixScores(sizes, proba, labels, weights, groups),
            chosen=chosen,
            error_cost=saved.floats("error_cost", [k, k]) if saved.has("error_cost") else None,
            ending=saved.state["ending"],
        )


@attrs.frozen(kw_only=True, eq=False)
class SubsetPolicy(Policy):
    """Buys the chosen prefix in one round.

    The other prefixes' models serve a new goal, and a case for which a value cannot be had.
    """

    models: tuple[Model, ...]
    scores: PrefixScores
    chosen: int
    error_cost: Floats | None
    ending: Reason

    @property
    def features(self) -> Sequence[int]:
        return self.models[self.chosen].features

    def decide(self, cases: Cases, /) -> None:
        goal, rows = Goal(error_cost=self.error_cost), cases.rows
        prior = self.models[0].predict_proba(np.empty((len(rows), 0)))
        cases.answer(rows, prior, goal.label(prior))
        cases.close(rows, "not_worth_more" if self.chosen < len(self.models) - 1 else self.ending)
        for model in self.models[self.chosen : 0 : -1]:
            served = cases.buy(rows, model.features)
            if len(served):
                proba = model.predict_proba(cases.values(served, model.features))
                cases.answer(served, proba, goal.label(proba))
            if len(served) == len(rows):
                return
            rows = np.setdiff1d(rows, served, assume_unique=True)

    def with_goal(self, context: PolicyContext, /) -> Policy:
        chosen = self.scores.choose(self.models[-1].features, context.tariff, context.goal)
        return attrs.evolve(self, chosen=chosen, error_cost=self.scores.label_costs(context.goal))

    def with_prices(self, context: PolicyContext, /) -> Policy:
        return self.with_goal(context)

    def outcomes(self, context: PolicyContext, /) -> Outcomes:
        return self._outcomes(self.chosen, context)

    def _outcomes(self, at: int, context: PolicyContext) -> Outcomes:
        goal = Goal(error_cost=self.error_cost)
        features, tariff = self.models[at].features, context.tariff
        outcomes = self.scores.outcomes(at, features, goal, tariff)
        if not tariff.has_waits:
            return outcomes
        return attrs.evolve(outcomes, wait=np.full(len(outcomes), tariff.wait(features)))

    def shuffled(self, shuffle: Shuffle, /) -> Policy:
        scores = self.scores
        order = shuffle.order(len(scores.labels))
        scores = attrs.evolve(
            scores,
            proba=scores.proba.take(order, axis=1),
            labels=scores.labels[order],
            weights=None if scores.weights is None else scores.weights[order],
            groups=shuffle.groups(scores.groups, order),
        )
        return attrs.evolve(self, scores=scores)

    def rulebook(self, context: PolicyContext, /) -> Rulebook:
        return Rulebook.fixed(
            context.order(self.features),
            self.models[self.chosen].describe(),
            label_costs=None if self.error_cost is None else self.error_cost.tolist(),
            on_failure="If a value cannot be had, a model of fewer features answers.",
        )

    def summary(self, context: PolicyContext, /) -> dict[str, Any]:
        n_options, frontier = len(context.names), []
        for at, model in enumerate(self.models):
            accuracy = context.accuracy(self._outcomes(at, context), n_options, len(model.features))
            if accuracy is not None and context.tariff.allows([model.features]):
                line = {"buys": list(context.named(model.features)), "accuracy": accuracy.to_dict()}
                frontier.append(line | _bill(model.features, context))
        found = context.estimates(self.outcomes(context), n_options, len(self.features))
        return {
            "buys": list(context.named(self.features)),
            "estimates": found,
            "frontier": context.frontier(frontier) if found else [],
        }

    def describe(self, context: PolicyContext, /) -> str:
        found = self.summary(context)["estimates"]
        if not found:
            return super().describe(context)
        return (
            f"Its estimated accuracy on new cases is {Proportion.from_dict(found['accuracy'])}, "
            f"from cross-validation on {found['cases']:,} training cases.\nThe subset was chosen "
            "on those cases, and the figures allow for that. Plan on an accuracy of "
            f"{found['plan_on']:.3f}, the interval's lower end."
        )

    def export(self) -> State:
        groups = self.scores.groups
        return {
            "models": [model.export() for model in self.models],
            "proba": self.scores.proba,
            "labels": self.scores.labels,
            "weights": self.scores.weights,
            "groups": None if groups is None else np.unique(groups, return_inverse=True)[1],
            "chosen": self.chosen,
            "error_cost": self.error_cost,
            "ending": self.ending,
        }


def _bill(features: Sequence[int], context: PolicyContext) -> dict[str, Any]:
    tariff = context.tariff
    return {"mean_price": tariff.price(features), "mean_rounds": tariff.round_trips(features)}

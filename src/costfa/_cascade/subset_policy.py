"""Buying one prefix of a ranking for every case, and the evidence on which it is chosen."""

import math
import textwrap
from collections.abc import Sequence

import attrs
import numpy as np
from numpy.typing import NDArray

from costfa._buying.tariff import Tariff
from costfa._cascade.cases import REASONS, Cases, Reason
from costfa._cascade.goals import Goal
from costfa._cascade.model import Model
from costfa._cascade.policy import Policy, PolicyContext
from costfa._data.arrays import Floats, Indices
from costfa._data.messages import money
from costfa._data.state import Saved, State


def within_budget(tariff: Tariff, features: Sequence[int], goal: Goal) -> bool:
    """Say whether the features, bought together, keep within the goal's budget."""
    return goal.budget is None or tariff.price(features) <= goal.budget


@attrs.frozen(eq=False)
class PrefixScores:
    """Out-of-fold probabilities for some prefixes of a ranking, from the empty one up.

    Attributes
    ----------
    sizes : tuple of int
    proba : ndarray of shape (prefixes, cases, classes)
    labels : ndarray of shape (cases,)
    """

    sizes: tuple[int, ...]
    proba: NDArray[np.float32]
    labels: Indices

    def accuracies(self, goal: Goal) -> Floats:
        """Return each prefix's share of right labels."""
        return np.array([np.mean(goal.label(each) == self.labels) for each in self.proba])

    def choose(self, ranking: Sequence[int], tariff: Tariff, goal: Goal) -> int:
        """Return the position in ``sizes`` of the prefix that serves a goal best."""
        prefixes = [ranking[:size] for size in self.sizes]
        fit = [at for at, each in enumerate(prefixes) if within_budget(tariff, each, goal)]
        if (costs := goal.error_cost) is not None:
            totals = {
                at: tariff.price(prefixes[at])
                + costs[self.labels, goal.label(self.proba[at])].mean()
                for at in fit
            }
            return min(totals, key=totals.__getitem__)
        if goal.budget is not None or len(fit) == 1:
            return fit[-1]
        errors = 1 - self.accuracies(goal)
        least = errors[1:].min()
        good_enough = least + math.sqrt(least * (1 - least) / len(self.labels))
        return next(at for at in fit[1:] if errors[at] <= good_enough)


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
        return attrs.evolve(self, chosen=chosen, error_cost=context.goal.error_cost)

    def describe(self, context: PolicyContext, /) -> str:
        names = ", ".join(context.names[j] for j in self.features) or "nothing"
        accuracy = self.scores.accuracies(context.goal)[self.chosen]
        lines = [
            f"Every case gets {names}, for {money(context.tariff.price(self.features))}.",
            f"Its cross-validated accuracy is {accuracy:.3f}, on {len(self.scores.labels):,} "
            "training cases. New cases may score less, since the subset was chosen on these.",
        ]
        if account := self.models[self.chosen].describe():
            lines.append(textwrap.indent(account, "  "))
        return "\n".join(lines)

    def export(self) -> State:
        return {
            "models": [model.export() for model in self.models],
            "proba": self.scores.proba,
            "labels": self.scores.labels,
            "chosen": self.chosen,
            "error_cost": self.error_cost,
            "ending": self.ending,
        }

    @classmethod
    def restore(cls, saved: Saved) -> "SubsetPolicy":
        """Rebuild the policy from its exported state."""
        models = tuple(map(Model.restore, saved.each("models")))
        chosen, k = saved.get("chosen", int), saved.n_classes
        saved.require(0 <= chosen < len(models), "the chosen subset has no model")
        saved.require(not models[0].features, "the empty subset has no model")
        labels = saved.indices("labels", [None], below=k)
        proba = saved.floats("proba", [len(models), len(labels), k])
        saved.require(bool(len(labels) and np.isfinite(proba).all()), "the evidence is unsound")
        saved.require(saved.state.get("ending") in REASONS, "the reason is unknown")
        costs = saved.state.get("error_cost")
        return cls(
            models=models,
            scores=PrefixScores(tuple(len(model.features) for model in models), proba, labels),
            chosen=chosen,
            error_cost=None if costs is None else saved.floats("error_cost", [k, k]),
            ending=saved.state["ending"],
        )

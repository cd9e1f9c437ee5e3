"""The policy of a model saved by 0.2: the plan, with the adaptive engine behind it."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import attrs
import numpy as np

from costfa.plugin import (
    Cases,
    Floats,
    Goal,
    Indices,
    Mask,
    Outcomes,
    Policy,
    PolicyContext,
    Rulebook,
    Saved,
    Shuffle,
    State,
    Tariff,
)
from costfa_plugins._checks import MODERATE, finite
from costfa_plugins._numerics import product
from costfa_plugins._reports import export_certificate
from costfa_plugins.adaptive.engine import Engine
from costfa_plugins.adaptive.policy import AdaptivePolicy
from costfa_plugins.adaptive.stopping import Rule
from costfa_plugins.auto.policy import StagedPolicy
from costfa_plugins.auto.recovery.comparison import Comparison
from costfa_plugins.auto.recovery.tuning import RecoveryTuning
from costfa_plugins.auto.stopping.cutoffs import Cutoffs
from costfa_plugins.auto.walk import Walk

_RECOVERS = (
    "If a value cannot be had, or is blank or a new category where training saw no blank{}, the "
    "case leaves these stages and orders whatever is most worth its price. The estimates are for "
    "cases that keep to the stages."
)
_REPLACED = "On held-out cases, choosing each purchase for the case did better than fixed stages."


@attrs.frozen(kw_only=True, eq=False, slots=False)
class RecoveringPolicy(Policy):
    """Follows the plan where that is best, and the adaptive engine elsewhere.

    Attributes
    ----------
    held : ndarray
        The positions of the engine's held-out cases among the plan's out-of-fold ones.
    may_replace : bool
        False if the user chose parts of the plan.
    recovery, worth, handicap
        As in :class:`Comparison`.
    replacement : AdaptivePolicy or None
        It decides every case, where it was clearly the better.
    """

    plan: StagedPolicy
    engine: Engine
    held: Indices
    may_replace: bool
    tuning: RecoveryTuning
    recovery: Rule
    worth: Floats
    handicap: float
    replacement: AdaptivePolicy | None

    @classmethod
    def of(
        cls,
        plan: StagedPolicy,
        engine: Engine,
        held: Indices,
        goal: Goal,
        tariff: Tariff,
        may_replace: bool,
        tuning: RecoveryTuning,
    ) -> "RecoveringPolicy":
        """Join the engines, given the plan for a goal."""
        found = Comparison.of(plan, engine, held, goal, tariff, tuning)
        winner = found.winner if may_replace else None
        return cls(
            plan=plan,
            engine=engine,
            held=held,
            may_replace=may_replace,
            tuning=tuning,
            recovery=found.recovery,
            worth=found.worth,
            handicap=found.handicap,
            replacement=AdaptivePolicy(engine=engine, rule=winner) if winner else None,
        )

    @property
    def features(self) -> Sequence[int]:
        return (self.replacement or self.plan).features

    @cached_property
    def fallback_features(self) -> Sequence[int]:
        return sorted(set(self._read).difference(self.features))

    @property
    def has_fallback(self) -> bool:
        return True

    @property
    def shortfall(self) -> str | None:
        return (self.replacement or self.plan).shortfall

    @cached_property
    def _read(self) -> list[int]:
        return list(self.engine.offers.features.tolist())

    @cached_property
    def _unused_at(self) -> Mask:
        """For each stage, and last for none, the engine's features that the stage does not read."""
        stages = [*self.plan.graph.stages, frozenset()]
        return np.array([[j not in stage for j in self._read] for stage in stages], bool)

    def decide(self, cases: Cases, /) -> None:
        if self.replacement is not None:
            self.replacement.decide(cases)
            return
        on_file = cases.known(cases.rows, self._read)
        leaving = self._leaves_the_plan(cases, cases.rows)
        answered = np.zeros(len(cases.rows), bool)
        walk = Walk(self.plan, cases)
        if not leaving.all():
            self._skip_ahead(cases)
            walk.run(cases.rows[~leaving], uses_extra=self.plan.certificate is None)
        for had, failed in walk.failed:
            leaving[failed] = True
            others = [j for j in self._read if j not in had]
            answered[failed] = np.isnan(cases.values(failed, others)).all(axis=1)
        rows = np.flatnonzero(leaving)
        self.engine.run(self.recovery, cases, rows, on_file[rows], answered[rows])

    def _skip_ahead(self, cases: Cases) -> None:
        """In ``step``, take the bought values at once if they complete just one stage.

        The case would end there by any way, so the earlier stages' models need not run.
        """
        plan, stages = self.plan, self.plan.graph.stages
        prepaid = cases.prepaid() if plan.any_order and plan.certificate is None else None
        if not prepaid:
            return
        known = np.flatnonzero(cases.known(cases.rows, range(plan.n_features))[0]).tolist()
        in_hand = prepaid.union(known)
        is_one_stage = stages.count(in_hand) == 1 and stages.index(in_hand) in plan.reachable
        if is_one_stage and stages[0].issuperset(known):
            cases.buy(cases.rows, sorted(prepaid))

    def _leaves_the_plan(self, cases: Cases, rows: Indices) -> Mask:
        """Mark the cases whose values in hand, beyond their stage, outweigh the plan's lead."""
        known, entries = cases.usable(rows, self._read), self.plan.entries
        if self.plan.certificate is not None or not known[:, ~self.engine.offers.free].any():
            return np.zeros(len(rows), bool)
        in_hand = cases.usable(rows, entries.features) | entries.needs[0]
        in_hand &= np.isin(entries.features, self._read)
        unused = known & self._unused_at[entries.largest(in_hand)]
        worth = product(unused.astype(np.float64), self.worth[:, None])[:, 0]
        return np.asarray(worth > self.handicap)

    def with_goal(self, context: PolicyContext, /) -> "RecoveringPolicy":
        plan = self.plan.with_goal(context)
        return self.of(
            plan,
            self.engine,
            self.held,
            context.goal,
            context.tariff,
            self.may_replace,
            self.tuning,
        )

    def with_prices(self, context: PolicyContext, /) -> "RecoveringPolicy":
        plan, goal, tariff = self.plan.with_prices(context), context.goal, context.tariff
        if not goal.certified:
            engine = self.engine.replanned(tariff)
            return self.of(plan, engine, self.held, goal, tariff, self.may_replace, self.tuning)
        engine, other = self.engine.rebilled(tariff), self.replacement
        replacement = other and attrs.evolve(other, engine=engine)
        return attrs.evolve(self, plan=plan, engine=engine, replacement=replacement)

    def refers(self, proba: Floats, goal: Goal, /) -> Mask:
        return (self.replacement or self.plan).refers(proba, goal)

    def outcomes(self, context: PolicyContext, /) -> Outcomes:
        return (self.replacement or self.plan).outcomes(context)

    def shuffled(self, shuffle: Shuffle, /) -> "RecoveringPolicy":
        engine, cases = self.engine.shuffled(shuffle), self.plan.out_of_fold
        new_places = np.argsort(shuffle.order(len(cases.labels), cases.rows))
        return attrs.evolve(
            self,
            plan=self.plan.shuffled(shuffle),
            engine=engine,
            held=new_places[self.held[shuffle.order(len(self.held), self.engine.rows)]],
            replacement=self.replacement and attrs.evolve(self.replacement, engine=engine),
        )

    def rulebook(self, context: PolicyContext, /) -> Rulebook:
        if self.replacement is not None:
            book = self.replacement.rulebook(context)
            return attrs.evolve(book, notes=(*book.notes, _REPLACED))
        on_file = "" if self.plan.certificate else ", or if other useful values are in hand"
        return attrs.evolve(self.plan.rulebook(context), on_failure=_RECOVERS.format(on_file))

    def summary(self, context: PolicyContext, /) -> dict[str, Any]:
        fallbacks = [context.names[j] for j in self.fallback_features]
        recovery = {"replaces_stages": self.replacement is not None, "may_also_buy": fallbacks}
        return (self.replacement or self.plan).summary(context) | {"recovery": recovery}

    def describe(self, context: PolicyContext, /) -> str:
        return (self.replacement or self.plan).describe(context)

    def export(self) -> State:
        own, other = attrs.asdict(self, recurse=False), self.replacement
        own |= {key: own[key].export() for key in ("engine", "recovery", "tuning")}
        own["replacement"] = other and {
            "rule": other.rule.export(),
            "unmet": other.unmet,
            **export_certificate(other.certificate),
        }
        return {**own.pop("plan").export(), "adaptive": own}


def restore(saved: Saved) -> Policy:
    """Rebuild a policy from a model file. One without the adaptive engine is the plan alone."""
    plan = StagedPolicy.restore(saved)
    if not saved.has("adaptive"):
        return plan
    saved, replacement = saved.nested("adaptive"), None
    saved.require(isinstance(plan.stopper.result, Cutoffs), "the stop rule has no error cost")
    engine = Engine.restore(saved.nested("engine"))
    if saved.has("replacement"):
        replacement = AdaptivePolicy.restore(saved.nested("replacement"), engine)
    return RecoveringPolicy(
        plan=plan,
        engine=engine,
        held=saved.indices("held", engine.truth.shape, len(plan.out_of_fold.labels)),
        may_replace=saved.get("may_replace", bool),
        tuning=RecoveryTuning.restore(saved.nested("tuning")),
        recovery=Rule.restore(saved.nested("recovery"), len(engine.strategies)),
        worth=finite(saved, "worth", engine.offers.features.shape, most=MODERATE),
        handicap=saved.get("handicap", float),
        replacement=replacement,
    )

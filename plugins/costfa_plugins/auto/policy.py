"""The policy of ``auto`` and ``frugal``: stages that branch."""

from collections.abc import Mapping, Sequence, Set
from functools import cached_property
from typing import Any

import attrs
import numpy as np

from costfa.errors import PluginError
from costfa.plugin import (
    REFERRED,
    Cases,
    Evidence,
    Fitted,
    Floats,
    Goal,
    Indices,
    Mask,
    Model,
    Outcomes,
    Policy,
    PolicyContext,
    Rulebook,
    Saved,
    StageContext,
    State,
    StopContext,
    Tariff,
    bayes_decision,
    fitted_stop,
    money,
    stop_reason,
    stopped,
    warn_if_prior_suffices,
)
from costfa.protocols import HasExpectedCost, HasSuccessors, Labelling, Routing
from costfa_plugins import _reports
from costfa_plugins.auto import storage
from costfa_plugins.auto.explanation import weighing
from costfa_plugins.auto.graph.stages import Graph
from costfa_plugins.auto.out_of_fold import OutOfFold
from costfa_plugins.auto.rulebook import PlanRules
from costfa_plugins.auto.simulation import Simulation, simulate
from costfa_plugins.auto.stopping.cutoffs import STOP, Cutoffs
from costfa_plugins.auto.stopping.rule import Learned
from costfa_plugins.subsets.subset_cv import Features


@attrs.frozen(kw_only=True, eq=False, slots=False)
class StagedPolicy(Policy):
    """Each stage has a model, and a stop rule sends each case on to a later stage or stops it.

    Attributes
    ----------
    graph : Graph
    models : mapping
        For each stage's set of features.
    out_of_fold : OutOfFold
        The out-of-fold answers, kept so that a new goal needs no refit.
    stopper : Fitted
    error_cost : ndarray or None
        The goal's, which gives the labels unless the stop rule does.
    passed_over : tuple of float
        For each stage, the least price of a feature that only the hard limits keep from it, or
        infinity.
    any_order : bool
        Whether a stage costs the same by every path to it.
    certificate : dict or None
        A certified policy keeps to its path whatever is on file.
    """

    graph: Graph
    models: Mapping[Features, Model]
    out_of_fold: OutOfFold
    stopper: Fitted[Any]
    error_cost: Floats | None
    n_features: int
    passed_over: tuple[float, ...]
    any_order: bool
    certificate: dict[str, Any] | None = None
    unmet: str | None = None

    @cached_property
    def features(self) -> Sequence[int]:
        return sorted(frozenset().union(*(self.graph.stages[at] for at in self.reachable)))

    @property
    def shortfall(self) -> str | None:
        return self.unmet

    @cached_property
    def reachable(self) -> list[int]:
        """The stages that the stop rule can send a case to."""
        found = {0}
        for at in range(len(self.graph.stages)):
            found.update(self._successors(at) if at in found else ())
        return sorted(found)

    @cached_property
    def _usable(self) -> list[int]:
        """The features that it uses if they are on file, though it might never buy them."""
        return sorted(frozenset().union(*self.graph.stages))

    @cached_property
    def _entries(self) -> list[int]:
        """The stages from which a case would buy only among ``features``, largest first."""
        stages, may_buy, entries = self.graph.stages, set(self.features), list[int]()
        for at in reversed(range(len(stages))):
            onward = self._successors(at)
            if all(to in entries and stages[to] - stages[at] <= may_buy for to in onward):
                entries.append(at)
        return entries

    def decide(self, cases: Cases, /) -> None:
        self.follow(cases, cases.rows)

    def follow(
        self, cases: Cases, rows: Indices, *, may_skip: bool = True
    ) -> list[tuple[Features, Indices]]:
        """Take some cases through the stages, in ``step`` skipping those that are done.

        Return the cases whose purchase failed, with the features of their last answer.
        """
        stages = self.graph.stages
        some_have = np.flatnonzero(cases.known(rows, self._usable).any(axis=0)).tolist()
        on_file = frozenset(self._usable[at] for at in some_have)
        first = self._place(cases, on_file) if may_skip else 0
        has_extra = not first and self.certificate is None and not on_file <= stages[0]
        if not first:
            prior = self.out_of_fold.prior[None]
            cases.answer(rows, prior.repeat(len(rows), axis=0), self.label(prior).repeat(len(rows)))
        moves, failed = [(first, rows, sorted(stages[first]))], []
        while moves:
            going = cases.buy_together([(rows, adds) for _, rows, adds in moves])
            for (to, rows, adds), went in zip(moves, going, strict=True):
                if len(went) < len(rows):
                    failed.append((stages[to].difference(adds), np.setdiff1d(rows, went)))
            waiting = _merged([(move[0], rows) for move, rows in zip(moves, going, strict=True)])
            if has_extra:
                waiting = self._with_what_is_known(cases, waiting)
            moves = [move for at, rows in waiting.items() for move in self._visit(cases, at, rows)]
        return failed

    def unused(self, known: Mask, features: Sequence[int]) -> Mask:
        """Mark the values on file that lie outside the largest stage which they complete."""
        unused, waiting = known.copy(), np.ones(len(known), bool)
        start = np.isin(features, sorted(self.graph.stages[0]))
        for at in self._entries:
            needs = np.isin(features, sorted(self.graph.stages[at]))
            if needs.sum() == len(self.graph.stages[at]):
                here = waiting & known[:, needs & ~start].all(axis=1)
                unused[here] &= ~needs
                waiting &= ~here
        return unused

    def label(self, proba: Floats) -> Indices:
        """Return the labels that the goal calls for."""
        if isinstance(self.stopper.result, Labelling):
            return np.asarray(self.stopper.result.label(proba))
        if self.error_cost is None:
            return np.asarray(proba.argmax(axis=1))
        return bayes_decision(proba, self.error_cost)[0]

    def action(self, proba: Floats) -> Indices:
        """Return the labels, or ``REFERRED``."""
        rule = self.stopper.result
        return rule.loss.act(proba)[0] if isinstance(rule, Cutoffs) else self.label(proba)

    def refers(self, proba: Floats, goal: Goal, /) -> Mask:
        return np.asarray(self.action(proba) == REFERRED)

    def bought(self, stages: Indices) -> Mask:
        """Mark the features of cases that end at some stages."""
        every = np.arange(self.n_features)
        return np.array([np.isin(every, sorted(each)) for each in self.graph.stages])[stages]

    def onward(self, stage: int, proba: Floats, side: Indices | None) -> Indices:
        """Return each case's next stage, or -1."""
        context, edges = StageContext(stage=stage, proba=proba, side=side), self.graph.onward[stage]
        if not edges:
            return np.full(len(proba), STOP)
        if isinstance(self.stopper.result, Routing):
            return np.asarray(self.stopper.result.onward(context))
        return np.where(stopped(self.stopper, context), STOP, next(iter(edges)))

    def evidence(self, tariff: Tariff) -> Evidence:
        """Return the out-of-fold answers as a stop rule takes them."""
        return self.out_of_fold.evidence(self.graph, tariff)

    def simulated(self, evidence: Evidence) -> Simulation:
        """Take the out-of-fold cases through the stages."""
        sides, proba_at = self.out_of_fold.sides, evidence.proba.__getitem__
        return simulate(self.graph, self.onward, self.action, proba_at, sides, evidence.entry_price)

    def with_goal(self, context: PolicyContext, /) -> "StagedPolicy":
        goal, classes, evidence = context.goal, context.classes, self.evidence(context.tariff)
        if goal.confidence is not None:
            warn_if_prior_suffices(self.out_of_fold.prior, classes, goal.confidence)
        rule, previous = context.parts.get("stop_rule", self.stopper.name), self.stopper.result
        stop = StopContext(goal=goal, classes=classes, evidence=evidence, previous=previous)
        policy = attrs.evolve(
            self, stopper=fitted_stop(rule, stop), error_cost=goal.error_cost, certificate=None
        )
        return policy.checked(evidence, goal)

    def with_prices(self, context: PolicyContext, /) -> "StagedPolicy":
        tariff, same_course = context.tariff, context.goal.certified
        graph = self.graph.repriced(tariff) if same_course else self.graph.rejoined(tariff)
        limits = graph.passed_over(tariff), graph.is_path_independent(tariff)
        policy = attrs.evolve(self, graph=graph, passed_over=limits[0], any_order=limits[1])
        return policy if same_course else policy.with_goal(context)

    def outcomes(self, context: PolicyContext, /) -> Outcomes:
        run = self.simulated(self.evidence(context.tariff))
        stages, trips, held = self.graph.stages, context.tariff.round_trips, self.out_of_fold
        rounds = np.full(len(run.stage), float(trips(sorted(stages[0]))))
        for (at, to), rows in run.moves.items():
            rounds[rows] += trips(sorted(stages[to]), stages[at]) if len(rows) else 0
        return Outcomes(
            rows=held.rows,
            truth=held.labels,
            weights=held.weights,
            groups=held.groups,
            proba=run.proba,
            actions=run.labels,
            price=run.price,
            rounds=rounds,
            bought=self.bought(run.stage),
        )

    def checked(self, evidence: Evidence, goal: Goal) -> "StagedPolicy":
        """Return the policy, with the reason why it misses a confidence or a budget if it does."""
        unmet = None
        if goal.confidence is not None:
            sure = self.simulated(evidence).proba.max(axis=1) >= goal.confidence
            unmet = _reports.unmet_confidence(float(evidence.weights @ ~sure), goal.confidence)
        if goal.budget is not None:
            price = float(evidence.weights @ self.simulated(evidence).price)
            if price > goal.budget * (1 + 1e-9):
                unmet = f"The stop rule spends a mean of {money(price)}, over the budget."
        return attrs.evolve(self, unmet=unmet)

    def rulebook(self, context: PolicyContext, /) -> Rulebook:
        evidence = self.evidence(context.tariff)
        rules = PlanRules(self.graph, self.models, self.stopper, context)
        return rules.rulebook(self.simulated(evidence), evidence.weights, self.error_cost)

    def summary(self, context: PolicyContext, /) -> dict[str, Any]:
        rule, frontier = self.stopper.result, []
        counts = len(context.names), len(self.features)
        estimates = context.estimates(self.outcomes(context), *counts)
        if estimates:
            goal, classes, evidence = context.goal, context.classes, self.evidence(context.tariff)
            stop = StopContext(goal=goal, classes=classes, evidence=evidence, previous=rule)
            frontier = _reports.frontier(Learned().family(stop), evidence.groups, context)
        decision = _reports.decision_rule()
        if isinstance(rule, Cutoffs):
            decision = _reports.decision_rule(rule.loss, rule.error_cost)
        found = {"certificate": self.certificate, "estimates": estimates, "frontier": frontier}
        return found | decision

    def describe(self, context: PolicyContext, /) -> str:
        source = "cross-validation on {:,} training cases that also chose the policy"
        return _reports.describe(self.summary(context), context, source)

    def export(self) -> State:
        return storage.export(attrs.asdict(self, recurse=False))

    @classmethod
    def restore(cls, saved: Saved) -> "StagedPolicy":
        """Rebuild the policy from a model file."""
        return cls(**storage.restore(saved))

    def _successors(self, stage: int) -> Set[int]:
        rule, edges = self.stopper.result, self.graph.onward[stage].keys()
        return edges & rule.leads(stage) if isinstance(rule, HasSuccessors) else edges

    def _visit(
        self, cases: Cases, stage: int, rows: Indices
    ) -> list[tuple[int, Indices, list[int]]]:
        """Answer for the cases at a stage, close those that stop, and return the others' moves."""
        if not len(rows):
            return []
        features = self.graph.stages[stage]
        model = self.models[features]
        proba = model.predict_proba(cases.values(rows, model.features))
        cases.answer(rows, proba, self.label(proba))
        fork = self.graph.forks.get(features)
        side = None if fork is None else fork.side(cases.values(rows, [fork.feature])[:, 0])
        targets = self.onward(stage, proba, side)
        if cases.explaining and self.graph.onward[stage]:
            plan = self.graph, self.stopper, self.out_of_fold
            cases.note(*weighing(*plan, stage, proba, side, int(targets[0])))
        moves = []
        for target in np.bincount(targets + 1).nonzero()[0].tolist():
            (here,) = (targets == (target := target - 1)).nonzero()
            if target == STOP:
                self._close(cases, stage, rows[here], proba.take(here, axis=0))
            elif target in self.graph.onward[stage]:
                moves.append((target, rows[here], sorted(self.graph.stages[target] - features)))
            else:
                raise PluginError(
                    f"The stop rule {self.stopper.name!r} sent cases from stage {stage} to "
                    f"{target}. It may send them only to {list(self.graph.onward[stage])}."
                )
        return moves

    def _close(self, cases: Cases, stage: int, rows: Indices, proba: Floats) -> None:
        rule, reason = self.stopper.result, stop_reason(self.stopper)
        cases.close(rows, reason)
        if self.graph.onward[stage]:
            return
        capped = self.passed_over[stage] < np.inf
        if reason == "confident":
            unsure = ~stopped(self.stopper, StageContext(stage=stage, proba=proba))
        elif capped and isinstance(rule, HasExpectedCost):
            unsure = rule.expected_cost(proba) > self.passed_over[stage]
        else:
            unsure = np.full(len(rows), len(self.graph.stages[stage]) == self.n_features)
        cases.close(rows[unsure], "cost_cap" if capped else "no_more_features")

    def _place(self, cases: Cases, on_file: Features) -> int:
        """Return the stage that the caller of ``step`` has reached, if that is plain; else 0."""
        prepaid = cases.prepaid() if self.any_order else None
        if prepaid is None:
            return 0
        stages, known = self.graph.stages, prepaid | on_file
        found = [at for at in reversed(self._entries) if prepaid <= stages[at] <= known]
        if not found or (self.certificate is not None and on_file):
            return 0
        # Whichever of them the last purchase was for, the values on file lead on to the largest.
        return found[-1] if all(stages[at] <= stages[found[-1]] for at in found) else 0

    def _with_what_is_known(
        self, cases: Cases, waiting: Mapping[int, Indices]
    ) -> dict[int, Indices]:
        """Move each case on to the largest stage that its values on file give it for nothing."""
        moved, stages = [], self.graph.stages
        for at, rows in waiting.items():
            for later in self._entries:
                if len(rows) and stages[at] < stages[later]:
                    has_all = np.asarray(cases.known(rows, sorted(stages[later])).all(axis=1))
                    moved.append((later, rows[has_all]))
                    rows = rows[~has_all]
            moved.append((at, rows))
        return _merged(moved)


def _merged(arrivals: Sequence[tuple[int, Indices]]) -> dict[int, Indices]:
    merged: dict[int, Indices] = {}
    for stage, rows in arrivals:
        if len(rows):
            merged[stage] = np.sort(np.append(merged[stage], rows)) if stage in merged else rows
    return merged

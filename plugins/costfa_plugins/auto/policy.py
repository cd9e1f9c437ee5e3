"""The policy of ``auto`` and ``frugal``: stages that branch."""

from collections.abc import Mapping, Sequence, Set
from functools import cached_property
from typing import Any, NamedTuple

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
    Proportion,
    Rulebook,
    Saved,
    Shuffle,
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
from costfa_plugins.auto.entries import NOWHERE, Entries
from costfa_plugins.auto.explanation import weighing
from costfa_plugins.auto.graph.stages import Graph
from costfa_plugins.auto.out_of_fold import OutOfFold
from costfa_plugins.auto.rulebook import PlanRules
from costfa_plugins.auto.simulation import Simulation, simulate
from costfa_plugins.auto.stopping.cutoffs import STOP, Cutoffs
from costfa_plugins.auto.stopping.rule import Learned
from costfa_plugins.subsets.subset_cv import Features


class Move(NamedTuple):
    """Cases on their way to a stage, and the features that they must buy for it."""

    stage: int
    rows: Indices
    adds: list[int]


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
    memoryless : bool
        Whether a case's next step depends only on the values in hand, and not on how it got them.
        Otherwise a case keeps to the branch that it has taken.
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
    memoryless: bool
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

    @property
    def is_memoryless(self) -> bool:
        """Whether a case may go on from any values in hand as if it had ordered them."""
        return self.memoryless and self.certificate is None

    @cached_property
    def entries(self) -> Entries:
        """The stages from which a case would buy only among ``features``."""
        stages, may_buy = self.graph.stages, set(self.features)
        found: list[int] = []
        for at in reversed(range(len(stages))):
            onward = self._successors(at)
            if all(to in found and stages[to] - stages[at] <= may_buy for to in onward):
                found.append(at)
        return Entries(stages, found)

    # Testing for a protocol is slow beside a step, so each is tested once.
    @cached_property
    def _rule_labels(self) -> bool:
        return isinstance(self.stopper.result, Labelling)

    @cached_property
    def _rule_routes(self) -> bool:
        return isinstance(self.stopper.result, Routing)

    @cached_property
    def _stop_reason(self) -> Any:
        return stop_reason(self.stopper)

    @cached_property
    def _prior_label(self) -> Indices:
        return self.label(self.out_of_fold.prior[None])

    def decide(self, cases: Cases, /) -> None:
        self.skip_ahead(cases)
        self.follow(cases, cases.rows)

    def skip_ahead(self, cases: Cases) -> None:
        """In ``step``, take the bought values at once if they complete a stage."""
        prepaid = cases.prepaid() if self.is_memoryless and self.any_order else None
        if not prepaid:
            return
        features = self.entries.features
        in_hand = cases.known(cases.rows, features) | [j in prepaid for j in features]
        stage = self.entries.largest(in_hand)[0]
        if stage != NOWHERE and prepaid <= self.graph.stages[stage]:
            cases.buy(cases.rows, sorted(prepaid))

    def follow(
        self, cases: Cases, rows: Indices, *, one_order: bool = False
    ) -> list[tuple[Features, Indices]]:
        """Take some cases through the stages, or with ``one_order`` as far as their next purchase.

        Return the cases whose purchase failed, with the features of their last answer.
        """
        stages, prior = self.graph.stages, self.out_of_fold.prior[None]
        has_extra = np.zeros(len(cases.rows), bool)
        if self.certificate is None:
            beyond_start = [j for j in self.entries.features if j not in stages[0]]
            has_extra[rows] = cases.known(rows, beyond_start).any(axis=1)
        cases.answer(rows, prior.repeat(len(rows), axis=0), self._prior_label.repeat(len(rows)))
        failed: list[tuple[Features, Indices]] = []
        arrivals = self._buy(cases, [Move(0, rows, sorted(stages[0]))], failed)
        while arrivals:
            if has_extra.any():
                arrivals = self._with_what_is_known(cases, arrivals, has_extra)
            moves = []
            for stage, here in arrivals.items():
                moves += self._visit(cases, stage, here)
            arrivals = self._buy(cases, moves, failed)
            if one_order:
                break
        return failed

    def label(self, proba: Floats) -> Indices:
        """Return the labels that the goal calls for."""
        if self._rule_labels:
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
        if self._rule_routes:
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
        tariff, same_orders = context.tariff, context.goal.certified
        graph = self.graph.repriced(tariff) if same_orders else self.graph.rejoined(tariff)
        policy = attrs.evolve(
            self,
            graph=graph,
            passed_over=graph.passed_over(tariff),
            any_order=graph.is_path_independent(tariff),
            memoryless=self.memoryless and graph.is_memoryless(tariff),
        )
        return policy if same_orders else policy.with_goal(context)

    def outcomes(self, context: PolicyContext, /) -> Outcomes:
        return self._outcomes(self.evidence(context.tariff), context.tariff)

    def _outcomes(self, evidence: Evidence, tariff: Tariff) -> Outcomes:
        run = self.simulated(evidence)
        stages, trips, held = self.graph.stages, tariff.round_trips, self.out_of_fold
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

    def shuffled(self, shuffle: Shuffle, /) -> "StagedPolicy":
        return attrs.evolve(self, out_of_fold=self.out_of_fold.shuffled(shuffle))

    @property
    def _choices(self) -> tuple[int, int, int]:
        """The paid features on offer, those that it may buy, and its stages."""
        n_free = len(self.graph.stages[0])
        return self.n_features - n_free, len(self.features) - n_free, len(self.reachable)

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
        evidence = self.evidence(context.tariff)

        def accuracy_of(cutoffs: Cutoffs) -> Proportion | None:
            other = attrs.evolve(self, stopper=attrs.evolve(self.stopper, result=cutoffs))
            return context.accuracy(other._outcomes(evidence, context.tariff), *other._choices)

        estimates = context.estimates(self._outcomes(evidence, context.tariff), *self._choices)
        if estimates:
            goal, classes = context.goal, context.classes
            stop = StopContext(goal=goal, classes=classes, evidence=evidence, previous=rule)
            frontier = _reports.frontier(Learned().family(stop), accuracy_of, context)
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

    def _buy(
        self, cases: Cases, moves: Sequence[Move], failed: list[tuple[Features, Indices]]
    ) -> dict[int, Indices]:
        """Return the cases that arrive at each stage, and add the others to ``failed``."""
        if not moves:
            return {}
        arrivals = []
        going = cases.buy_together([(move.rows, move.adds) for move in moves])
        for move, went in zip(moves, going, strict=True):
            arrivals.append((move.stage, went))
            if len(went) < len(move.rows):
                had = self.graph.stages[move.stage].difference(move.adds)
                failed.append((had, np.setdiff1d(move.rows, went)))
        return _merged(arrivals)

    def _visit(self, cases: Cases, stage: int, rows: Indices) -> list[Move]:
        """Answer for the cases at a stage, close those that stop, and return the others' moves."""
        features = self.graph.stages[stage]
        model = self.models[features]
        proba = model.predict_proba(cases.values(rows, model.features))
        cases.answer(rows, proba, self.label(proba))
        fork = self.graph.forks.get(features)
        side = None if fork is None else fork.side(cases.values(rows, [fork.feature])[:, 0])
        targets = self.onward(stage, proba, side)
        if cases.explaining and self.graph.onward[stage]:
            plan = self.graph, self.stopper, self.out_of_fold
            cases.note(*weighing(cases, *plan, stage, proba, side, int(targets[0])))
        moves = []
        for target, here in _by_stage(targets):
            if target == STOP:
                self._close(cases, stage, rows[here], proba.take(here, axis=0))
            elif target in self.graph.onward[stage]:
                moves.append(Move(target, rows[here], sorted(self.graph.stages[target] - features)))
            else:
                raise PluginError(
                    f"The stop rule {self.stopper.name!r} sent cases from stage {stage} to "
                    f"{target}. It may send them only to {list(self.graph.onward[stage])}."
                )
        return moves

    def _close(self, cases: Cases, stage: int, rows: Indices, proba: Floats) -> None:
        rule, reason = self.stopper.result, self._stop_reason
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

    def _with_what_is_known(
        self, cases: Cases, arrivals: Mapping[int, Indices], has_extra: Mask
    ) -> dict[int, Indices]:
        """Move each case on to the largest stage that its values in hand give it for nothing."""
        moved = []
        for at, rows in arrivals.items():
            in_hand = cases.usable(rows, self.entries.features)
            largest = self.entries.largest(in_hand, beyond=None if self.memoryless else at)
            stages = np.where(has_extra[rows] & (largest != NOWHERE), largest, at)
            moved += [(stage, rows[here]) for stage, here in _by_stage(stages)]
        return _merged(moved)


def _by_stage(stages: Indices) -> list[tuple[int, Indices]]:
    """Return each stage that occurs, which may be -1, with the positions that have it."""
    found = np.flatnonzero(np.bincount(stages + 1)) - 1
    return [(stage, np.flatnonzero(stages == stage)) for stage in found.tolist()]


def _merged(arrivals: Sequence[tuple[int, Indices]]) -> dict[int, Indices]:
    merged: dict[int, Indices] = {}
    for stage, rows in arrivals:
        if len(rows):
            merged[stage] = np.sort(np.append(merged[stage], rows)) if stage in merged else rows
    return merged

"""A plan: stages with their models, and the rule that sends a case from one to another."""

from collections.abc import Mapping, Set
from functools import cached_property
from typing import Any

import attrs
import numpy as np

from costfa.plugin import (
    Evidence,
    Fitted,
    Floats,
    Indices,
    Model,
    StageContext,
    bayes_decision,
    stop_reason,
    stopped,
)
from costfa.protocols import HasSuccessors, Labelling, Routing
from costfa_plugins.auto.entries import Entries
from costfa_plugins.auto.graph.stages import Graph
from costfa_plugins.auto.off_plan.fallback import Fallback, best_first
from costfa_plugins.auto.out_of_fold import OutOfFold
from costfa_plugins.auto.simulation import Simulation, simulate
from costfa_plugins.auto.stopping.backward_induction import BackwardInduction
from costfa_plugins.auto.stopping.cutoffs import STOP, Cutoffs
from costfa_plugins.subsets.subset_cv import Features


@attrs.frozen(kw_only=True, eq=False, slots=False)
class Plan:
    """Each stage has a model, and a stop rule sends each case on to a later stage or stops it.

    Attributes
    ----------
    graph : Graph
    models : mapping
        For each set of features, the backups' included.
    out_of_fold : OutOfFold
        The out-of-fold answers, kept so that a new goal needs no refit.
    stopper : Fitted
    error_cost : ndarray or None
        The goal's, which gives the labels unless the stop rule does.
    n_features : int
    passed_over : tuple of float
        For each stage, the least price of a feature that only the hard limits keep from it, or
        infinity.
    memoryless : bool
        Whether a case's next step depends only on the values in hand, and not on how it got them.
        Otherwise a case keeps to the branch that it has taken.
    fallback : Fallback or None
        Without it, a case uses only its stage's values, and stops where an order fails.
    """

    graph: Graph
    models: Mapping[Features, Model]
    out_of_fold: OutOfFold
    stopper: Fitted[Any]
    error_cost: Floats | None
    n_features: int
    passed_over: tuple[float, ...]
    memoryless: bool
    fallback: Fallback | None = None

    @cached_property
    def reachable(self) -> list[int]:
        """The stages that the stop rule can send a case to."""
        found = {0}
        for at in range(len(self.graph.stages)):
            if at in found:
                found.update(self._successors(at))
        return sorted(found)

    @cached_property
    def planned(self) -> Features:
        """The features of those stages."""
        return frozenset().union(*(self.graph.stages[at] for at in self.reachable))

    @cached_property
    def entries(self) -> Entries:
        """The stages that a case may join. Without a fallback, it then buys only ``planned``."""
        stages, last_first = self.graph.stages, range(len(self.graph.stages))[::-1]
        if self.fallback is not None:
            return Entries(stages, self.reachable[::-1], frozenset().union(*self.models))
        found: list[int] = []
        for at in last_first:
            onward = self._successors(at)
            if all(to in found and stages[to] - stages[at] <= self.planned for to in onward):
                found.append(at)
        return Entries(stages, found)

    @cached_property
    def every_set(self) -> Entries:
        """All the sets of features that have a model."""
        return best_first(self.out_of_fold.scores)

    # Testing for a protocol is slow beside a step, so each is tested once.
    @cached_property
    def _rule_labels(self) -> bool:
        return isinstance(self.stopper.result, Labelling)

    @cached_property
    def _rule_routes(self) -> bool:
        return isinstance(self.stopper.result, Routing)

    @cached_property
    def stop_reason(self) -> Any:
        """Why a case stops where the rule says so."""
        return stop_reason(self.stopper)

    @cached_property
    def prior_label(self) -> Indices:
        """The label of a case about which nothing is known."""
        return self.label(self.out_of_fold.prior[None])

    @cached_property
    def _backups(self) -> dict[int, "Plan"]:
        return {}

    def backup(self, fallback: Fallback, number: int) -> "Plan":
        """Return a backup plan. It is solved when it is first needed."""
        if number not in self._backups:
            self._backups[number] = self.solved_on(fallback.backups[number].graph, fallback)
        return self._backups[number]

    def solved_on(self, graph: Graph, fallback: Fallback) -> "Plan":
        """Return the plan on other stages, solved for the same loss and error cost."""
        rule, evidence = self.stopper.result, self.out_of_fold.evidence(graph, None)
        evidence = attrs.evolve(evidence, full_price=fallback.full_price)
        induction = BackwardInduction(evidence, rule.loss, rule.tuning)
        (cutoffs,) = induction.solve(np.array([rule.error_cost]), rule.confidence)
        return attrs.evolve(
            self,
            graph=graph,
            stopper=attrs.evolve(self.stopper, result=cutoffs),
            passed_over=(np.inf,) * len(graph.stages),
            fallback=fallback,
        )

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

    def onward(self, stage: int, proba: Floats, side: Indices | None) -> Indices:
        """Return each case's next stage, or -1."""
        context, edges = StageContext(stage=stage, proba=proba, side=side), self.graph.onward[stage]
        if not edges:
            return np.full(len(proba), STOP)
        if self._rule_routes:
            return np.asarray(self.stopper.result.onward(context))
        return np.where(stopped(self.stopper, context), STOP, next(iter(edges)))

    def simulated(self, evidence: Evidence) -> Simulation:
        """Take the out-of-fold cases through the stages."""
        sides, proba_at = self.out_of_fold.sides, evidence.proba.__getitem__
        return simulate(self.graph, self.onward, self.action, proba_at, sides, evidence.entry_price)

    def _successors(self, stage: int) -> Set[int]:
        rule, edges = self.stopper.result, self.graph.onward[stage].keys()
        return edges & rule.leads(stage) if isinstance(rule, HasSuccessors) else edges

"""Taking new cases through a plan's stages."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from costfa.errors import PluginError
from costfa.plugin import Cases, Floats, Indices, Mask, StageContext, stopped
from costfa.protocols import HasExpectedCost
from costfa_plugins.auto.entries import NOWHERE, by_stage
from costfa_plugins.auto.explanation import weighing
from costfa_plugins.auto.plan import Plan
from costfa_plugins.auto.stopping.cutoffs import STOP
from costfa_plugins.subsets.subset_cv import Features

Arrivals: TypeAlias = list[tuple[Plan, int, Indices]]
"""Cases, each with their plan and their stage in it."""


class Move(NamedTuple):
    """Cases on their way to a stage, and the features that they must buy for it."""

    plan: Plan
    target: int
    rows: Indices
    adds: list[int]


class Walk:
    """One run of a plan. A case stops where an order fails.

    Attributes
    ----------
    has_extra : ndarray of shape (cases,)
        Which cases may have values that they did not order on the way. They skip stages.
    failed : list
        The cases whose order failed, with the features of their last answer.
    """

    def __init__(self, plan: Plan, cases: Cases) -> None:
        self.plan, self.cases = plan, cases
        self.has_extra = np.zeros(len(cases.rows), bool)
        self.failed: list[tuple[Features, Indices]] = []

    def run(self, rows: Indices, *, uses_extra: bool) -> None:
        """Buy, answer and close. Without ``uses_extra``, values on file only lower the bill."""
        stage = self._stage_of_one(rows) if uses_extra else NOWHERE
        if stage == NOWHERE:
            moves = self._start(rows, uses_extra)
        else:
            self.has_extra[rows] = True
            moves = self._visit(self.plan, stage, rows)
        while moves:
            arrivals = self._buy(moves)
            if self.has_extra.any():
                arrivals = _merged([new for each in arrivals for new in self._join(*each)])
            moves = [move for each in arrivals for move in self._visit(*each)]

    def _stage_of_one(self, rows: Indices) -> int:
        """Return the stage of a lone case that has just its values. That makes ``step`` quicker."""
        if len(rows) != 1 or not self.plan.memoryless:
            return NOWHERE
        entries = self.plan.entries
        known = self.cases.known(rows, entries.features)
        stage = entries.exactly(known[0])
        if stage == NOWHERE or (known != self.cases.usable(rows, entries.features)).any():
            return NOWHERE
        return stage

    def _start(self, rows: Indices, uses_extra: bool) -> list[Move]:
        plan, cases, start = self.plan, self.cases, self.plan.graph.stages[0]
        if uses_extra:
            beyond_start = [j for j in plan.entries.features if j not in start]
            self.has_extra[rows] = cases.known(rows, beyond_start).any(axis=1)
        prior = plan.out_of_fold.prior[None]
        cases.answer(rows, prior.repeat(len(rows), axis=0), plan.prior_label.repeat(len(rows)))
        return [Move(plan, 0, rows, sorted(start))]

    def _buy(self, moves: Sequence[Move]) -> Arrivals:
        arrivals: Arrivals = []
        going = self.cases.buy_together([(move.rows, move.adds) for move in moves])
        for move, went in zip(moves, going, strict=True):
            arrivals.append((move.plan, move.target, went))
            if len(went) < len(move.rows):
                arrivals += self._after_failure(move, np.setdiff1d(move.rows, went))
        return _merged(arrivals)

    def _after_failure(self, move: Move, rows: Indices) -> Arrivals:
        self.failed.append((move.plan.graph.stages[move.target].difference(move.adds), rows))
        return []

    def _join(self, plan: Plan, at: int, rows: Indices) -> Arrivals:
        """Move each case on to the largest stage that its values in hand give it for nothing."""
        in_hand = self.cases.usable(rows, plan.entries.features)
        largest = plan.entries.largest(in_hand, beyond=None if plan.memoryless else at)
        stages = np.where(self.has_extra[rows] & (largest != NOWHERE), largest, at)
        return [(plan, stage, rows[here]) for stage, here in by_stage(stages)]

    def _visit(self, plan: Plan, stage: int, rows: Indices) -> list[Move]:
        """Answer for the cases at a stage, close those that stop, and return the others' moves."""
        cases, features = self.cases, plan.graph.stages[stage]
        model = plan.models[features]
        proba = model.predict_proba(cases.values(rows, model.features))
        cases.answer(rows, proba, plan.label(proba))
        side = self._side(plan, stage, rows)
        targets = plan.onward(stage, proba, side)
        if cases.explaining and plan.graph.onward[stage]:
            cases.note(*weighing(cases, plan, stage, proba, side, int(targets[0])))
        return self._moves(plan, stage, rows, proba, targets)

    def _side(self, plan: Plan, stage: int, rows: Indices) -> Indices | None:
        fork = plan.graph.forks.get(plan.graph.stages[stage])
        return None if fork is None else fork.side(self.cases.values(rows, [fork.feature])[:, 0])

    def _moves(
        self, plan: Plan, stage: int, rows: Indices, proba: Floats, targets: Indices
    ) -> list[Move]:
        moves, stages, edges = [], plan.graph.stages, plan.graph.onward[stage]
        for target, here in by_stage(targets):
            if target == STOP:
                self._close(plan, stage, rows[here], proba.take(here, axis=0))
            elif target in edges:
                adds = sorted(stages[target] - stages[stage])
                moves.append(Move(plan, target, rows[here], adds))
            else:
                raise PluginError(
                    f"The stop rule {plan.stopper.name!r} sent cases from stage {stage} to "
                    f"{target}. It may send them only to {list(edges)}."
                )
        return moves

    def _close(self, plan: Plan, stage: int, rows: Indices, proba: Floats) -> None:
        rule, reason = plan.stopper.result, plan.stop_reason
        self.cases.close(rows, reason)
        if plan.graph.onward[stage]:
            return
        capped = plan.passed_over[stage] < np.inf
        unsure: Mask
        if reason == "confident":
            unsure = ~stopped(plan.stopper, StageContext(stage=stage, proba=proba))
        elif capped and isinstance(rule, HasExpectedCost):
            unsure = rule.expected_cost(proba) > plan.passed_over[stage]
        else:
            unsure = np.full(len(rows), len(plan.graph.stages[stage]) == plan.n_features)
        self.cases.close(rows[unsure], "cost_cap" if capped else "no_more_features")


def _merged(arrivals: Arrivals) -> Arrivals:
    merged: dict[tuple[Plan, int], Indices] = {}
    for plan, stage, rows in arrivals:
        if (plan, stage) in merged:
            merged[plan, stage] = np.sort(np.append(merged[plan, stage], rows))
        elif len(rows):
            merged[plan, stage] = rows
    return [(plan, stage, rows) for (plan, stage), rows in merged.items()]

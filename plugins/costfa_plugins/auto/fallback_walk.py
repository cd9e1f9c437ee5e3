"""Taking on the cases that are off the plan.

A case is on the plan while it has just one stage's values, and its next order has not failed. For
any other, the next step depends only on the values that it has and those that it cannot have:

1. ``Fallback.proba`` answers from all that is in hand.
2. If it cannot have a main item, it takes the backup plan without that item.
3. With that answer it goes through the stages from the first, until a cut-off stops it or there
   is something to order.
"""

import numpy as np

from costfa.plugin import Cases, Floats, Indices, Mask
from costfa_plugins.auto.entries import NOWHERE, by_stage
from costfa_plugins.auto.explanation import weighing_off_plan
from costfa_plugins.auto.off_plan.fallback import Fallback
from costfa_plugins.auto.plan import Plan
from costfa_plugins.auto.stopping.cutoffs import STOP
from costfa_plugins.auto.walk import Arrivals, Move, Walk

_MAIN = -1
"""The plan itself, beside the numbers of its backups."""


class FallbackWalk(Walk):
    """One run of a plan that has a fallback. A case off the plan is at the stage ``NOWHERE``."""

    def __init__(self, plan: Plan, fallback: Fallback, cases: Cases) -> None:
        super().__init__(plan, cases)
        self._fallback, self._features = fallback, plan.entries.features
        self._known_at_failure = np.full(len(cases.rows), -1)

    def _after_failure(self, move: Move, rows: Indices) -> Arrivals:
        """Send the cases round again, unless they have learnt nothing since their last failure."""
        cases = self.cases
        if not move.target:  # The free values that can be had are still wanted.
            lost = ~cases.known(rows, move.adds) & ~cases.for_sale(rows, move.adds)
            parts = _split(move._replace(rows=rows), lost)
            cases.buy_together([(part.rows, part.adds) for part in parts])
        counts = cases.known(rows, self._features).sum(axis=1)
        again = rows[counts > self._known_at_failure[rows]]
        self._known_at_failure[rows] = counts
        self.has_extra[again] = True
        return [(self.plan, NOWHERE, again)]

    def _join(self, plan: Plan, at: int, rows: Indices) -> Arrivals:
        """Put a case that has just a stage's values at that stage, and any other off the plan."""
        has_extra, entries = self.has_extra[rows], self.plan.entries
        stages = np.where(has_extra, NOWHERE, at)
        if self.plan.memoryless and has_extra.any():
            own = rows[has_extra]
            known = self.cases.known(own, self._features)
            largest = entries.largest(self.cases.usable(own, self._features))
            is_on = (known == entries.needs[largest]).all(axis=1)
            is_on &= known.sum(axis=1) > self._known_at_failure[own]
            stages[has_extra] = np.where(is_on, largest, NOWHERE)
        return [(self.plan, stage, rows[here]) for stage, here in by_stage(stages)]

    def _visit(self, plan: Plan, stage: int, rows: Indices) -> list[Move]:
        if stage != NOWHERE:
            return super()._visit(plan, stage, rows)
        cases, features = self.cases, self._features
        in_hand = cases.usable(rows, features)
        lost = ~in_hand & ~cases.for_sale(rows, features)
        numbers = self._plan_numbers(lost)
        values = np.where(in_hand, cases.values(rows, features), np.nan)
        # A backup's models do without its item, so they need not take it as missing.
        gaps = lost & (numbers == _MAIN)[:, None]
        proba = self._fallback.proba(plan.models, plan.every_set, values, in_hand, gaps)
        cases.answer(rows, proba, plan.label(proba))
        moves = []
        for number, here in by_stage(numbers):
            own = plan if number == _MAIN else plan.backup(self._fallback, number)
            moves += self._next_orders(own, rows[here], proba[here], in_hand[here], lost[here])
        if lost.any():
            deprived = self._would_order(rows, proba, in_hand, lost)
            for move in moves:
                deprived[np.searchsorted(rows, move.rows)] = False
            cases.close(rows[deprived], "unavailable")
        return moves

    def _plan_numbers(self, lost: Mask) -> Indices:
        """Return each case's plan: the backup for the first main item that it cannot have."""
        numbers = np.full(len(lost), _MAIN)
        if lost.any():
            for number, backup in reversed(list(enumerate(self._fallback.backups))):
                columns = np.isin(self._features, sorted(backup.without))
                numbers[lost[:, columns].all(axis=1)] = number
        return numbers

    def _route(
        self, plan: Plan, rows: Indices, proba: Floats, in_hand: Mask, lost: Mask
    ) -> tuple[Indices, Indices]:
        """Pass the stages that need no order. Return each case's stage and its next."""
        is_free, needs_no_order = map(plan.entries.complete, (in_hand, in_hand | lost))
        stages, targets = np.zeros((2, len(rows)), np.intp)
        waiting = {0}
        while waiting:
            stage = min(waiting)
            here = np.flatnonzero(stages == stage)
            own = self._onward(plan, stage, rows[here], proba[here])
            # A stage that was not worth its price is taken if it is free.
            for later in plan.graph.onward[stage] if (own == STOP).any() else ():
                own[(own == STOP) & is_free[here, later]] = later
            targets[here] = own
            passing = here[(own != STOP) & needs_no_order[here, own]]
            stages[passing] = targets[passing]
            waiting = (waiting - {stage}).union(stages[passing].tolist())
        return stages, targets

    def _onward(self, plan: Plan, stage: int, rows: Indices, proba: Floats) -> Indices:
        """Return each case's next stage, by the cut-off for its label.

        Where a label's cases all stop, that says nothing of a case which the stage's own model
        would not give that label. So there the stage's own answer is used.
        """
        side = self._side(plan, stage, rows)
        targets = plan.onward(stage, proba, side)
        if not plan.graph.onward[stage] or (targets != STOP).all():
            return targets
        unsure = plan.stopper.result.always_stops(stage, proba, side) & (targets == STOP)
        if unsure.any() and plan.stopper.result.leads(stage):
            model = plan.models[plan.graph.stages[stage]]
            own = model.predict_proba(self.cases.values(rows[unsure], model.features))
            targets[unsure] = plan.onward(stage, own, None if side is None else side[unsure])
        return targets

    def _next_orders(
        self, plan: Plan, rows: Indices, proba: Floats, in_hand: Mask, lost: Mask
    ) -> list[Move]:
        """Close the cases that stop, and return the others' moves."""
        stages, targets = self._route(plan, rows, proba, in_hand, lost)
        if self.cases.explaining and plan.graph.onward[stage := int(stages[0])]:
            settled = set(np.compress(in_hand[0] | lost[0], self._features).tolist())
            side, target = self._side(plan, stage, rows), int(targets[0])
            self.cases.note(
                *weighing_off_plan(self.cases, plan, stage, proba, side, target, settled)
            )
        moves = []
        for stage, here in by_stage(stages):
            for whole in self._moves(plan, stage, rows[here], proba[here], targets[here]):
                places = np.searchsorted(rows, whole.rows)
                own_lost = lost[places][:, np.searchsorted(self._features, whole.adds)]
                for move in _split(whole, own_lost):
                    moves += self._if_it_could_pay(move, proba[np.searchsorted(rows, move.rows)])
        return moves

    def _if_it_could_pay(self, move: Move, proba: Floats) -> list[Move]:
        """Stop the cases for which the order costs more than their whole expected loss.

        A stage whose own cases are all unsure has no cut-off that would stop them.
        """
        rule = move.plan.stopper.result
        if rule.confidence is not None:
            return [move]
        could_pay = rule.expected_cost(proba) >= self.cases.price(move.rows, move.adds)
        self.cases.close(move.rows[~could_pay], "not_worth_more")
        return [move._replace(rows=move.rows[could_pay])] if could_pay.any() else []

    def _would_order(self, rows: Indices, proba: Floats, in_hand: Mask, lost: Mask) -> Mask:
        """Mark the cases for which the main plan wants a lost value, or has had it back blank."""
        needs = self.plan.entries.needs
        targets = self._route(self.plan, rows, proba, in_hand, np.zeros_like(lost))[1]
        wanted = needs[0] | (needs[targets] & (targets != STOP)[:, None])
        return np.asarray(((wanted | self.cases.known(rows, self._features)) & lost).any(axis=1))


def _split(move: Move, lost: Mask) -> list[Move]:
    """Split a move by which of its features the cases cannot have, and leave those out."""
    if not lost.any():
        return [move]
    patterns, kinds = np.unique(lost, axis=0, return_inverse=True)
    return [
        move._replace(rows=move.rows[here], adds=np.compress(~patterns[kind], move.adds).tolist())
        for kind, here in by_stage(kinds.ravel())
    ]

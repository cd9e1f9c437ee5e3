"""Choosing cut-offs and branches, from the last stages back, for many error costs at once."""

from collections.abc import Sequence
from functools import cached_property
from typing import TypeAlias

import attrs
import numpy as np
from numpy.typing import NDArray

from costfa.plugin import Evidence, Floats, Indices, Mask
from costfa_plugins.learned.rules import STOP, Rules, judge

Values: TypeAlias = NDArray[np.float32]
"""Cases by error costs."""

_ZONES = 3
_DOUBT_A_ZONE = 25
"""A zone holds at least this many expected errors."""
_OWN_CUT_OFF = 200
"""Labels given to fewer cases share a cut-off."""
_FALLEN = 0.25
_ALIKE = 0.9
_A_CROWD = 30
_CLEAR_FOR_A_STAGE = 1.0
_CLEAR_FOR_A_ZONE = 2.0
"""In standard errors."""


@attrs.frozen(eq=False)
class Outcome:
    """What some rules do to the evidence's cases."""

    rules: Rules
    price: float
    labels: Indices
    loss: float
    """The mean relative cost of errors: in part as they fell, in part as the models expected."""
    reach: Floats
    """The share of cases that come to each stage."""


@attrs.frozen(eq=False)
class _Group:
    """Cases that share a cut-off, as a slice of a side's cases in falling order of doubt."""

    labels: Indices
    cases: slice
    cuts: Indices
    """How many of its cases may go on: ties in doubt are never parted."""
    limits: Floats
    zones: Indices
    """Positions in ``cuts`` at which its zones start and end."""


class _Stage:
    """One stage's judgement of the evidence."""

    def __init__(self, evidence: Evidence, number: int, costs: Floats) -> None:
        self._proba, self._costs = evidence.proba[number], costs
        self.side = evidence.sides.get(number)
        self.label, self.doubt = judge(self._proba, costs)
        # The errors that fell are true but noisy; those that the model expects are smooth.
        self.loss = _FALLEN * costs[evidence.labels, self.label] + (1 - _FALLEN) * self.doubt

    @cached_property
    def confidence(self) -> Floats:
        return np.asarray(self._proba.max(axis=1))

    @cached_property
    def sides(self) -> "dict[int, _Side]":
        side = np.zeros(len(self.label), np.intp) if self.side is None else self.side
        met = np.flatnonzero(np.bincount(side)).tolist()
        return {each: _Side(self, np.flatnonzero(side == each), self._costs) for each in met}


class _Side:
    """The cases on one side of a stage, or all of them, laid out for choosing cut-offs."""

    def __init__(self, stage: _Stage, rows: Indices, costs: Floats) -> None:
        k, label, doubt = len(costs), stage.label[rows], stage.doubt[rows]
        alone = np.bincount(label, minlength=k) >= _OWN_CUT_OFF
        alone |= not np.array_equal(costs, 1 - np.eye(k))
        group_of = np.where(alone, np.arange(k), k)
        self.order = rows[np.argsort(2.0 * group_of[label] - doubt)]
        self._doubt = stage.doubt[self.order]
        self.groups = []
        start = 0
        for group, size in enumerate(np.bincount(group_of[label]).tolist()):
            if size:
                cases = slice(start, start + size)
                self.groups.append(self._group(np.flatnonzero(group_of == group), cases))
                start += size

    def _group(self, labels: Indices, cases: slice) -> _Group:
        doubt = self._doubt[cases]
        inner = np.flatnonzero(doubt[:-1] > doubt[1:] * (1 + 1e-6) + 1e-9) + 1
        # Between doubts that barely differ, the final model would not cut where its folds' did.
        if len(doubt) >= _A_CROWD and doubt[-len(doubt) // 10] > _ALIKE * doubt[len(doubt) // 10]:
            inner = inner[:0]
        cuts = np.concatenate([[0], inner, [len(doubt)]])
        limits = np.concatenate([[np.inf], (doubt[inner - 1] + doubt[inner]) / 2, [-np.inf]])
        mass = np.concatenate([[0], np.cumsum(doubt)])[cuts]
        count = int(np.clip(mass[-1] // _DOUBT_A_ZONE, 1, _ZONES))
        starts = np.searchsorted(mass, np.arange(count) / count * mass[-1])
        return _Group(labels, cases, cuts, limits, np.unique([*starts, len(cuts) - 1]))


class Solver:
    """Finds the rules of least price plus error cost, for one set of relative error costs.

    It looks ahead: a useless feature is bought if it leads to a decisive one. A case leaves a
    stage's usual way for another only on clear evidence, since the best of many is flattered.
    """

    def __init__(self, evidence: Evidence, costs: Floats) -> None:
        self.evidence, self.costs = evidence, costs
        self._stages = [_Stage(evidence, at, costs) for at in range(len(evidence.proba))]
        self._weights = evidence.weights.astype(np.float32)[:, None] * len(evidence.weights)
        self._unit = evidence.full_price or 1.0

    def solve(
        self, error_costs: Sequence[float] | Floats, confidence: float | None = None
    ) -> list[Rules]:
        """Return the rules for each cost of the dearest error.

        With a ``confidence``, that decides who stops, and only the branches are chosen.
        """
        n_stages, k = len(self._stages), len(self.costs)
        scales = np.minimum(np.asarray(error_costs) / self._unit, 1e6).astype(np.float32)
        n_sides = 1 + max((int(side.max()) for side in self.evidence.sides.values()), default=0)
        limits = np.full((len(scales), n_stages, n_sides * k, _ZONES), np.inf)
        targets = np.full((len(scales), n_stages, n_sides * k, _ZONES + 1), STOP)
        to_come: dict[int, Values] = {}
        for number in reversed(range(n_stages)):
            stage, onward = self._stages[number], self.evidence.onward[number]
            value = stage.loss.astype(np.float32)[:, None] * scales * self._weights
            for at, side in stage.sides.items() if onward else ():
                order, own = side.order, np.s_[:, number, at * k : (at + 1) * k]
                stopping, weights = value.take(order, axis=0), self._weights.take(order, axis=0)
                gains = [
                    stopping - to_come[later].take(order, axis=0) - weights * (price / self._unit)
                    for later, price in onward.items()
                ]
                forced = None if confidence is None else stage.confidence[order] < confidence
                ways = np.array(list(onward))
                gain = _choose(side, gains, forced, ways, limits[own], targets[own])
                value[order] = stopping - gain
            to_come[number] = value
        return [
            Rules(self.costs, limits[at], targets[at], float(cost), confidence)
            for at, cost in enumerate(error_costs)
        ]

    def outcome(self, rules: Rules) -> Outcome:
        """Run rules on the evidence."""
        evidence = self.evidence
        at = np.zeros(len(evidence.labels), np.intp)
        labels, loss = np.empty_like(at), np.empty(len(at))
        reach, price = np.zeros(len(self._stages)), evidence.entry_price
        waiting = {0}
        while waiting:
            waiting.remove(number := min(waiting))
            stage, rows = self._stages[number], np.flatnonzero(at == number)
            weights = evidence.weights[rows]
            reach[number] = weights.sum()
            labels[rows], loss[rows] = stage.label[rows], stage.loss[rows]
            side = None if stage.side is None else stage.side[rows]
            at[rows] = targets = rules.lead(number, labels[rows], stage.doubt[rows], side)
            if rules.confidence is not None:
                at[rows] = targets = np.where(
                    stage.confidence[rows] >= rules.confidence, STOP, targets
                )
            for later, step in evidence.onward[number].items():
                if share := weights @ (targets == later):
                    price += step * share
                    waiting.add(later)
        return Outcome(rules, float(price), labels, float(loss @ evidence.weights), reach)


def _choose(
    side: _Side,
    gains: list[Values],
    forced: Mask | None,
    ways: Indices,
    limits: Floats,
    targets: Indices,
) -> Values:
    """Fill in one side's zones, and return what each case gains by them over stopping."""
    columns = np.arange(gains[0].shape[1])
    way = np.zeros(len(columns), np.intp)
    gain = gains[0]
    taken = [each * _going(side, each, forced)[0] for each in gains] if len(ways) > 1 else []
    if taken:
        way = _clearly_better(taken, taken[0], way, _CLEAR_FOR_A_STAGE)
        usual = np.choose(way, taken)
        gain = np.choose(way, gains)
    for group in side.groups:
        for zone in range(_ZONES):
            here = way
            if taken and zone + 1 < len(group.zones) and len(group.zones) + len(side.groups) > 3:
                first, last = group.cases.start + group.cuts[group.zones[zone : zone + 2]]
                part = slice(first, last)
                here = _clearly_better(
                    [each[part] for each in taken], usual[part], way, _CLEAR_FOR_A_ZONE
                )
                if (moved := here != way).any():
                    gain[part, moved] = np.choose(here[moved], [g[part, moved] for g in gains])
            targets[:, group.labels, zone] = ways[here, None]
    going, cuts = _going(side, gain, forced)
    for group, cut in zip(side.groups, cuts, strict=True):
        ends = np.full(_ZONES, -np.inf)
        ends[: len(group.zones) - 1] = group.limits[group.zones[1:]]
        limits[:, group.labels] = np.maximum(ends, group.limits[cut][:, None])[:, None]
    # The final model may give a label that no fold's model gave. It follows the commonest's rule.
    unmet = targets[0, :, 0] == STOP
    commonest = max(side.groups, key=lambda group: group.cases.stop - group.cases.start).labels[:1]
    limits[:, unmet], targets[:, unmet] = limits[:, commonest], targets[:, commonest]
    return np.asarray(gain * going)


def _going(side: _Side, gain: Values, forced: Mask | None) -> tuple[Mask, list[Indices]]:
    """Return who goes on under each group's best cut-off, and those cut-offs."""
    if forced is not None:
        return forced[:, None], [np.full(gain.shape[1], -1) for _ in side.groups]
    going, cuts = np.empty(gain.shape, bool), []
    for group in side.groups:
        part = gain[group.cases]
        totals = np.zeros((len(part) + 1, gain.shape[1]), np.float32)
        np.cumsum(part, axis=0, out=totals[1:])
        cuts.append(cut := totals[group.cuts].argmax(axis=0))
        going[group.cases] = np.arange(len(part))[:, None] < group.cuts[cut]
    return going, cuts


def _clearly_better(taken: list[Values], usual: Values, way: Indices, errors: float) -> Indices:
    """Return the way with the best gain less some standard errors, if it beats the usual one."""
    best = np.zeros(len(way), np.float32)
    ones = np.ones(len(usual), np.float32)
    for at, each in enumerate(taken):
        lead = each - usual
        total = ones @ lead
        spread = np.einsum("ij,ij->j", lead, lead) - total**2 / len(lead)
        margin = total - errors * np.sqrt(np.maximum(spread, 0))
        way, best = np.where(margin > best, at, way), np.maximum(margin, best)
    return way


def relative(error_cost: Floats | None, n_classes: int) -> tuple[Floats, float]:
    """Split a cost matrix into relative costs and the cost of the dearest error.

    What a case costs whatever its label can change no choice, and is left out.
    """
    if error_cost is not None:
        regret = error_cost - error_cost.min(axis=1, keepdims=True)
        if dearest := float(regret.max()):
            return regret / dearest, dearest
    return 1 - np.eye(n_classes), 0.0


def sweep(evidence: Evidence, count: int) -> Floats:
    """Return error costs from where nothing is worth buying to where nearly all is."""
    steps = [price for onward in evidence.onward for price in onward.values() if price]
    full = evidence.full_price or 1.0
    return np.geomspace(max(min(steps, default=full), full / 1e4), 1000 * full, count)

"""Optimal stopping by backward induction (Bellman 1957), for many error costs at once.

From the last stages back, a case's value at the stage s is

    V(s) = min(error_cost * loss(s), min over successors t of price(s, t) + V(t))

A case must choose before it sees V(t), so the choice is a function of its label, side and expected
loss at s, fitted on out-of-fold cases. Those cases' realised values are then carried back, as in
Longstaff and Schwartz (2001), with cut-offs in place of their regression. Where a case may be
referred, the loss of stopping is capped, and those that go on lie between two cut-offs.

A side is a branch of the stage's split on one feature's value (``graph/fork.py``). A zone is an
interval of expected loss whose cases all go on to the same successor.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import TypeAlias

import attrs
import numpy as np
from numpy.typing import NDArray

from costfa.plugin import REFERRED, Evidence, Floats, Indices, Loss, Mask, OperatingPoint
from costfa_plugins.auto.simulation import walk
from costfa_plugins.auto.stopping.cutoffs import STOP, Cutoffs
from costfa_plugins.auto.stopping.simple_policies import SimplePolicies, is_clear
from costfa_plugins.auto.tuning import StoppingTuning

Values: TypeAlias = NDArray[np.float32]
"""Cases by error costs."""


@attrs.frozen(eq=False)
class _Group:
    """Cases that share a cut-off, as a slice of a side's cases in falling expected loss."""

    labels: Indices
    cases: slice
    cuts: Indices
    """How many of its cases may go on: ties are never parted."""
    limits: Floats
    zones: Indices
    """Positions in ``cuts`` at which its zones start and end."""
    referable: int
    """How many of ``cuts`` leave before them only cases that are referred if they stop."""


class _Stage:
    """One stage's Bayes decisions for the evidence's cases."""

    def __init__(self, evidence: Evidence, number: int, loss: Loss, tuning: StoppingTuning) -> None:
        self._proba, self._costs, self._tuning = evidence.proba[number], loss.costs, tuning
        self.side = evidence.sides.get(number)
        self.label, self.expected = loss.label(self._proba)
        self._referral, (self.action, least) = loss.referral, loss.act(self._proba)
        self.observed = loss.observed(self._proba, self.action, evidence.labels)
        # Blend the observed loss (unbiased, noisy) with the model's expected loss (smooth).
        share = tuning.observed_share
        self.loss = share * self.observed + (1 - share) * least
        self.loss[self.action != REFERRED] *= evidence.optimism.get(number, 1)

    @cached_property
    def confidence(self) -> Floats:
        return np.asarray(self._proba.max(axis=1))

    @cached_property
    def sides(self) -> dict[int, tuple[Indices, list[_Group]]]:
        """For each side, its cases in order, and the groups into which they fall."""
        side = np.zeros(len(self.label), np.intp) if self.side is None else self.side
        met = np.flatnonzero(np.bincount(side)).tolist()
        return {each: self._grouped(np.flatnonzero(side == each)) for each in met}

    def _grouped(self, rows: Indices) -> tuple[Indices, list[_Group]]:
        k, label = len(self._costs), self.label[rows]
        alone = np.bincount(label, minlength=k) >= self._tuning.cases_for_own_cutoff
        alone |= not np.array_equal(self._costs, 1 - np.eye(k))
        group_of = np.where(alone, np.arange(k), k)
        order = rows[np.argsort(2.0 * group_of[label] - self.expected[rows])]
        groups, start = [], 0
        for group, size in enumerate(np.bincount(group_of[label]).tolist()):
            if size:
                cases = slice(start, start := start + size)
                losses = self.expected[order[cases]]
                cuts = self._cuts(losses, self._are_alike(order[cases]))
                referable = int((cuts[0] <= (losses > self._referral).sum()).sum())
                groups.append(_Group(np.flatnonzero(group_of == group), cases, *cuts, referable))
        return order, groups

    def _are_alike(self, rows: Indices) -> bool:
        """Say whether some cases, in falling expected loss, barely differ.

        The loss of a label that is given at a low risk hardly changes with that risk. What is at
        stake does: it is the expected loss summed over all the labels.
        """
        tuning, n = self._tuning, len(rows)
        if n < tuning.cases_for_flat:
            return False
        deciles = rows[[n // 10, -n // 10]]
        losses, stakes = self.expected[deciles], self._proba[deciles] @ self._costs.sum(axis=1)
        is_flat = losses[1] > tuning.flat_ratio * losses[0]
        return bool(is_flat and stakes.min() >= tuning.flat_stakes_ratio * stakes.max())

    def _cuts(self, loss: Floats, are_alike: bool) -> tuple[Indices, Floats, Indices]:
        tuning, n = self._tuning, len(loss)
        inner = np.flatnonzero(loss[:-1] > loss[1:] * (1 + 1e-6) + 1e-9) + 1
        # Among losses that barely differ, the final model would not cut where its folds' did.
        if are_alike:
            inner = inner[:0]
        cuts = np.concatenate([[0], inner, [n]])
        limits = np.concatenate([[np.inf], (loss[inner - 1] + loss[inner]) / 2, [-np.inf]])
        mass = np.concatenate([[0], np.cumsum(loss)])[cuts]
        count = int(np.clip(mass[-1] // tuning.loss_a_zone, 1, tuning.zones))
        starts = np.searchsorted(mass, np.arange(count) / count * mass[-1])
        return cuts, limits, np.unique([*starts, len(cuts) - 1])


class BackwardInduction:
    """Finds the cut-offs of least price plus error cost, for one loss."""

    def __init__(self, evidence: Evidence, loss: Loss, tuning: StoppingTuning) -> None:
        self._evidence, self._loss, self._tuning = evidence, loss, tuning
        self._stages = [_Stage(evidence, at, loss, tuning) for at in range(len(evidence.proba))]

    def solve(self, error_costs: Floats, confidence: float | None = None) -> list[Cutoffs]:
        """Return the cut-offs for each cost of the costliest error.

        With a ``confidence``, that decides who stops, and only the edges are chosen.
        """
        evidence, k, zones = self._evidence, len(self._loss.costs), self._tuning.zones
        unit = evidence.full_price or 1.0
        all_weights = evidence.weights.astype(np.float32)[:, None] * len(evidence.weights)
        scales = np.minimum(error_costs / unit, 1e6).astype(np.float32)
        n_sides = 1 + max((int(side.max()) for side in evidence.sides.values()), default=0)
        limits = np.full((len(scales), len(self._stages), n_sides * k, zones), np.inf)
        targets = np.full((*limits.shape[:3], zones + 1), STOP)
        ceilings = np.full(limits.shape[:3], np.inf)
        values: dict[int, Values] = {}
        for number, stage in reversed(list(enumerate(self._stages))):
            value = values[number] = stage.loss.astype(np.float32)[:, None] * scales * all_weights
            onward = evidence.onward[number]
            for at, (order, groups) in stage.sides.items() if onward else ():
                own = np.s_[:, number, at * k : (at + 1) * k]
                stopping, weights = value.take(order, axis=0), all_weights.take(order, axis=0)
                gains = [
                    stopping - values[later].take(order, axis=0) - weights * (price / unit)
                    for later, price in onward.items()
                ]
                forced = None if confidence is None else stage.confidence[order] < confidence
                edges = np.array(list(onward))
                zs = self._evidence_needed(number)
                gain = self._choose(
                    groups, gains, forced, edges, zs, limits[own], targets[own], ceilings[own]
                )
                value[order] = stopping - gain
        loss, refers = self._loss, np.isfinite(self._loss.referral)
        solved = [
            Cutoffs(
                loss,
                own[0],
                own[1],
                float(cost),
                confidence,
                self._tuning,
                ceiling if refers else None,
            )
            for cost, ceiling, *own in zip(error_costs, ceilings, limits, targets, strict=True)
        ]
        if not self._tuning.has_floors:
            return solved
        totals = (values[0] / all_weights * unit).T
        return [self._floored(*each) for each in zip(solved, totals, strict=True)]

    def run(self, cutoffs: Cutoffs) -> tuple[OperatingPoint[Cutoffs], Floats]:
        """Return what some cut-offs do, and the share that reaches each stage."""
        evidence = self._evidence
        n_cases = len(evidence.labels)
        actions, (loss, observed) = np.empty(n_cases, np.intp), np.empty((2, n_cases))
        reach, price = np.zeros(len(self._stages)), evidence.entry_price

        def route(number: int, rows: Indices) -> Indices:
            stage = self._stages[number]
            side = None if stage.side is None else stage.side[rows]
            targets = cutoffs.route(number, stage.label[rows], stage.expected[rows], side)
            if cutoffs.confidence is not None:
                targets[stage.confidence[rows] >= cutoffs.confidence] = STOP
            return targets

        for number, rows, targets in walk(n_cases, len(self._stages), route):
            stage, weights = self._stages[number], evidence.weights[rows]
            reach[number] = weights.sum()
            actions[rows], loss[rows] = stage.action[rows], stage.loss[rows]
            observed[rows] = stage.observed[rows]
            for later, step in evidence.onward[number].items():
                price += step * (weights @ (targets == later))
        mean = float(loss @ evidence.weights)
        return OperatingPoint(cutoffs, float(price), actions, mean, observed), reach

    def savings(self, cutoffs: Cutoffs, number: int, later: int) -> Floats:
        """Return the money that each case saves by going on to a later stage, before that price."""
        values: dict[int, Floats] = {}
        for at, stage in reversed(list(enumerate(self._stages))[number + 1 :]):
            value = values[at] = stage.loss * cutoffs.error_cost
            targets = cutoffs.route(at, stage.label, stage.expected, stage.side)
            for to, price in self._evidence.onward[at].items():
                value[targets == to] = price + values[to][targets == to]
        return np.asarray(self._stages[number].loss * cutoffs.error_cost - values[later])

    @cached_property
    def _simple(self) -> SimplePolicies:
        return SimplePolicies(self._evidence)

    @cached_property
    def _mean_losses(self) -> Floats:
        return np.array([stage.loss @ self._evidence.weights for stage in self._stages])

    def _floored(self, cutoffs: Cutoffs, totals: Floats) -> Cutoffs:
        """Return a simple policy, unless the cut-offs, with these total costs, clearly beat it."""
        evidence, simple, last = self._evidence, self._simple, len(self._stages) - 1
        if cutoffs.confidence is None:
            best = int((simple.prices + cutoffs.error_cost * self._mean_losses).argmin())
            lead = simple.prices[best] + cutoffs.error_cost * self._stages[best].loss - totals
            if not is_clear(lead, evidence.weights, self._tuning.z_for_a_stage):
                cutoffs = simple.going_to(best, cutoffs)
        at_once = evidence.entry_price + evidence.onward[0].get(last, np.inf)
        if at_once == np.inf:
            return cutoffs
        point, reach = self.run(cutoffs)
        # The last stage can stand in for buying everything only if it has all that is used.
        has_all = not reach[list(evidence.outside_last)].any() or point.price > evidence.full_price
        return simple.going_to(last, cutoffs) if has_all and point.price > at_once else cutoffs

    def _evidence_needed(self, number: int) -> list[float]:
        """Return each edge's z. A bundle needs none, since the usual way there costs more."""
        onward, z = self._evidence.onward, self._tuning.z_for_a_stage
        usual_way, at, spent = {}, number, 0.0
        while onward[at] and self._tuning.has_floors:
            at, price = next(iter(onward[at].items()))
            spent += price
            usual_way[at] = spent * (1 - 1e-9)
        return [0 if price < usual_way.get(to, 0) else z for to, price in onward[number].items()]

    def _choose(
        self,
        groups: list[_Group],
        gains: list[Values],
        forced: Mask | None,
        edges: Indices,
        zs: Sequence[float],
        limits: Floats,
        targets: Indices,
        ceilings: Floats,
    ) -> Values:
        """Fill in one side's zones, and return what each case gains by them over stopping.

        The side takes the first successor unless another is clearly better, and each zone the
        side's unless another is clearly better there. The cut-offs for going on come last.
        """
        tuning, edge, gain = self._tuning, np.zeros(gains[0].shape[1], np.intp), gains[0]
        taken = [each * _going(groups, each, forced)[0] for each in gains] if len(edges) > 1 else []
        if taken:
            edge = _clearly_better(taken, taken[0], edge, zs)
            usual, gain = np.choose(edge, taken), np.choose(edge, gains)
        for group in groups:
            for zone in range(tuning.zones):
                here, is_whole_side = edge, len(groups) == len(group.zones) - 1 == 1
                if taken and zone + 1 < len(group.zones) and not is_whole_side:
                    part = slice(*group.cases.start + group.cuts[group.zones[zone : zone + 2]])
                    rivals = [each[part] for each in taken]
                    here = _clearly_better(
                        rivals, usual[part], edge, [tuning.z_for_a_zone] * len(zs)
                    )
                    if (moved := here != edge).any():
                        gain[part, moved] = np.choose(here[moved], [g[part, moved] for g in gains])
                targets[:, group.labels, zone] = edges[here, None]
        going, cuts = _going(groups, gain, forced)
        for group, (start, cut) in zip(groups, cuts, strict=True):
            ceilings[:, group.labels] = group.limits[start][:, None]
            ends = np.full(tuning.zones, -np.inf)
            ends[: len(group.zones) - 1] = group.limits[group.zones[1:]]
            limits[:, group.labels] = np.maximum(ends, group.limits[cut][:, None])[:, None]
        # The final model may give a label that no fold's model gave: it follows the commonest.
        unmet = targets[0, :, 0] == STOP
        commonest = max(groups, key=lambda group: group.cases.stop - group.cases.start).labels[:1]
        limits[:, unmet], targets[:, unmet] = limits[:, commonest], targets[:, commonest]
        ceilings[:, unmet] = ceilings[:, commonest]
        return np.asarray(gain * going)


def _going(
    groups: list[_Group], gain: Values, forced: Mask | None
) -> tuple[Mask, list[tuple[Indices, Indices]]]:
    """Return who goes on, and each group's best run of such cases, as its first and last cuts."""
    first = np.zeros(gain.shape[1], np.intp)
    if forced is not None:
        return forced[:, None], [(first, first - 1) for _ in groups]
    going, runs = np.empty(gain.shape, bool), []
    for group in groups:
        part = gain[group.cases]
        totals = np.zeros((len(part) + 1, gain.shape[1]), np.float32)
        np.cumsum(part, axis=0, out=totals[1:])
        totals, turns, start = totals[group.cuts], np.arange(len(part))[:, None], first
        if (referable := group.referable) > 1:  # the maximum subarray, among those starts
            floors = np.minimum.accumulate(totals[:referable])
            end = (totals - floors[np.minimum(range(len(totals)), referable - 1)]).argmax(axis=0)
            before = np.arange(referable)[:, None] <= end
            start = np.where(before, totals[:referable], np.inf).argmin(axis=0)
            going[group.cases] = (turns >= group.cuts[start]) & (turns < group.cuts[end])
        else:
            going[group.cases] = turns < group.cuts[end := totals.argmax(axis=0)]
        runs.append((start, end))
    return going, runs


def _clearly_better(
    taken: list[Values], usual: Values, edge: Indices, zs: Sequence[float]
) -> Indices:
    """Return the edge with the best gain less z standard errors, if it beats the usual one.

    The best of several noisy gains is too high, so the usual edge is left only on clear evidence.
    """
    best, ones = np.zeros(len(edge), np.float32), np.ones(len(usual), np.float32)
    for at, (each, z) in enumerate(zip(taken, zs, strict=True)):
        lead = each - usual
        total = ones @ lead
        spread = np.einsum("ij,ij->j", lead, lead) - total**2 / len(lead)
        margin = total - z * np.sqrt(np.maximum(spread, 0))
        edge, best = np.where(margin > best, at, edge), np.maximum(margin, best)
    return edge

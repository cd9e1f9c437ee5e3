"""The policy of ``auto`` and ``frugal``: stages that branch."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import attrs
import numpy as np

from costfa.errors import PluginError
from costfa.plugin import (
    Cases,
    Evidence,
    Fitted,
    Floats,
    Indices,
    Model,
    Policy,
    PolicyContext,
    Saved,
    StageContext,
    State,
    StopContext,
    Tariff,
    fitted_stop,
    stopped,
    warn_if_prior_suffices,
)
from costfa_plugins._bench import Features
from costfa_plugins.learned.rules import STOP
from costfa_plugins.methods.auto import report
from costfa_plugins.methods.auto.fork import MOST_SIDES, Fork
from costfa_plugins.methods.auto.graph import Graph
from costfa_plugins.methods.auto.judged import Judged


@attrs.frozen(kw_only=True, eq=False, slots=False)
class Branching(Policy):
    """Each stage has a model, and a stop rule sends each case on to a later stage or stops it.

    Attributes
    ----------
    graph : Graph
    models : mapping
        For each stage's set of features.
    judged : Judged
        The out-of-fold answers, kept so that a new goal needs no refit.
    stopper : Fitted
    error_cost : ndarray or None
        The goal's, which gives the labels unless the stop rule does.
    passed_over : tuple of float
        For each stage, the least price of a feature that only the hard limits keep from it, or
        infinity.
    any_order : bool
        Whether a stage costs the same by every way to it.
    certificate : str or None
        What was certified, in words. A certified policy keeps to its way whatever is on file.
    """

    graph: Graph
    models: Mapping[Features, Model]
    judged: Judged
    stopper: Fitted[Any]
    error_cost: Floats | None
    n_features: int
    passed_over: tuple[float, ...]
    any_order: bool
    certificate: str | None = None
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
        targets = getattr(self.stopper.result, "leads", None)
        found = {0}
        for at, ways in enumerate(self.graph.onward):
            if at in found:
                found.update(ways if targets is None else ways.keys() & targets(at))
        return sorted(found)

    @cached_property
    def _usable(self) -> list[int]:
        """The features that it uses if they are on file, though it might never buy them."""
        return sorted(frozenset().union(*self.graph.stages))

    @cached_property
    def _entries(self) -> list[int]:
        """The stages from which a case would buy only among ``features``, largest first."""
        stages, leads = self.graph.stages, getattr(self.stopper.result, "leads", None)
        entries: list[int] = []
        for at in reversed(range(len(stages))):
            onward = self.graph.onward[at].keys() if leads is None else leads(at)
            if all(
                to in entries and (stages[to] - stages[at]) <= {*self.features} for to in onward
            ):
                entries.append(at)
        return entries

    def decide(self, cases: Cases, /) -> None:
        stages = self.graph.stages
        some_have = np.flatnonzero(cases.known(cases.rows, self._usable).any(axis=0)).tolist()
        on_file = frozenset(self._usable[at] for at in some_have)
        first = self._place(cases, on_file)
        has_extra = not first and self.certificate is None and not on_file <= stages[0]
        if not first:
            prior = self.judged.prior[None]
            label = self.label(prior).repeat(len(cases.rows))
            cases.answer(cases.rows, prior.repeat(len(cases.rows), axis=0), label)
        waiting = {first: cases.buy(cases.rows, sorted(stages[first]))}
        while waiting:
            if has_extra:
                waiting = self._with_what_is_known(cases, waiting)
            moves = [move for at, rows in waiting.items() for move in self._visit(cases, at, rows)]
            going = cases.buy_together([(rows, adds) for _, rows, adds in moves]) if moves else []
            waiting = _merged([(move[0], rows) for move, rows in zip(moves, going, strict=True)])

    def label(self, proba: Floats) -> Indices:
        """Return the labels that the goal calls for."""
        if hasattr(self.stopper.result, "label"):
            return np.asarray(self.stopper.result.label(proba))
        if self.error_cost is None:
            return np.asarray(proba.argmax(axis=1))
        return np.asarray((proba @ self.error_cost).argmin(axis=1))

    def onward(self, stage: int, proba: Floats, side: Indices | None) -> Indices:
        """Return each case's next stage, or -1."""
        context, ways = StageContext(stage=stage, proba=proba, side=side), self.graph.onward[stage]
        if not ways:
            return np.full(len(proba), STOP)
        if hasattr(self.stopper.result, "onward"):
            return np.asarray(self.stopper.result.onward(context))
        return np.where(stopped(self.stopper, context), STOP, next(iter(ways)))

    def evidence(self, tariff: Tariff) -> Evidence:
        """Return the out-of-fold answers as a stop rule takes them."""
        return self.judged.evidence(self.graph, tariff)

    def with_goal(self, context: PolicyContext, /) -> "Branching":
        if context.goal.confidence is not None:
            warn_if_prior_suffices(self.judged.prior, context.classes, context.goal.confidence)
        evidence = self.evidence(context.tariff)
        rule = context.parts.get("stop_rule", self.stopper.name)
        stop = StopContext(goal=context.goal, classes=context.classes, evidence=evidence)
        policy = attrs.evolve(
            self,
            stopper=fitted_stop(rule, stop),
            error_cost=context.goal.error_cost,
            certificate=None,
        )
        return attrs.evolve(policy, unmet=report.shortfall(policy, evidence, context.goal))

    def describe(self, context: PolicyContext, /) -> str:
        return report.describe(self, context)

    def export(self) -> State:
        sets, forks = list(self.models), self.graph.forks
        return attrs.asdict(self, recurse=False) | {
            "graph": [
                {"model": sets.index(features), "to": list(ways), "prices": list(ways.values())}
                for features, ways in zip(self.graph.stages, self.graph.onward, strict=True)
            ],
            "models": [{"features": sorted(s), "model": self.models[s].export()} for s in sets],
            "forks": [{"model": sets.index(s), **fork.export()} for s, fork in forks.items()],
            "judged": self.judged.export(sets, list(forks)),
            "passed_over": np.array(self.passed_over),
        }

    @classmethod
    def restore(cls, saved: Saved) -> "Branching":
        """Rebuild the policy from a model file."""
        models = {}
        for each in saved.each("models"):
            features = frozenset(each.indices("features", [None], saved.n_features).tolist())
            models[features] = Model.restore(each.nested("model"))
        sets, lines = list(models), saved.each("graph")
        stages = tuple(sets[int(line.indices("model", [], len(sets)))] for line in lines)
        onward = []
        for at, line in enumerate(lines):
            ways = line.indices("to", [None], len(lines), least=at + 1).tolist()
            prices = line.floats("prices", [len(ways)]).tolist()
            saved.require(all(stages[at] < stages[to] for to in ways), "a stage buys nothing")
            onward.append(dict(zip(ways, prices, strict=True)))
        saved.require(bool(stages), "the policy has no stage")
        k, state = saved.n_classes, saved.state
        stopper: Fitted[Any] = saved.get("stopper", Fitted)
        forks = {
            sets[int(each.indices("model", [], len(sets)))]: Fork.restore(each)
            for each in saved.each("forks")
        }
        most = getattr(stopper.result, "n_sides", MOST_SIDES)
        sound = all(fork.feature in had and fork.n_sides <= most for had, fork in forks.items())
        saved.require(sound, "a fork does not match its stage")
        judged = Judged.restore(saved.nested("judged"), sets, forks)
        # Rules for a new goal have only as many sides as these cases show.
        met = all(judged.sides[had].max() + 1 == fork.n_sides for had, fork in forks.items())
        saved.require(met, "a fork has a side without cases")
        if hasattr(stopper.result, "leads"):
            led = all(stopper.result.leads(at) <= ways.keys() for at, ways in enumerate(onward))
            saved.require(led, "the stop rule does not match the stages")
        return cls(
            graph=Graph(stages, tuple(onward), forks),
            models=models,
            judged=judged,
            stopper=stopper,
            error_cost=None if state["error_cost"] is None else saved.floats("error_cost", [k, k]),
            n_features=saved.n_features,
            passed_over=tuple(saved.floats("passed_over", [len(stages)]).tolist()),
            any_order=saved.get("any_order", bool),
            certificate=state["certificate"] and saved.get("certificate", str),
            unmet=state["unmet"] and saved.get("unmet", str),
        )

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
        rule = self.stopper.result
        reason: Any = getattr(rule, "reason", "confident")
        cases.close(rows, reason)
        if self.graph.onward[stage]:
            return
        capped = self.passed_over[stage] < np.inf
        if reason == "confident":
            unsure = ~stopped(self.stopper, StageContext(stage=stage, proba=proba))
        elif capped and hasattr(rule, "expected_cost"):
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

"""A staged plan's rules, as data."""

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from costfa.plugin import (
    REFERRED,
    Answer,
    Condition,
    Fitted,
    Floats,
    InWords,
    LabelIn,
    Model,
    NodeRule,
    PolicyContext,
    Refer,
    Rulebook,
    RuleNode,
    StageContext,
    stop_condition,
)
from costfa.protocols import HasSuccessors, Labelling, Routing
from costfa_plugins._reports import decision_rule
from costfa_plugins.auto.graph.reachability import reachable_sides
from costfa_plugins.auto.graph.stages import Graph
from costfa_plugins.auto.off_plan.fallback import Fallback
from costfa_plugins.auto.simulation import Simulation
from costfa_plugins.auto.stopping.cutoffs import STOP, Cutoffs
from costfa_plugins.auto.stopping.zones import REFER, Zones, zones
from costfa_plugins.subsets.subset_cv import Features

_Way = tuple[tuple[Condition, ...], int]
"""Some conditions, and where they lead: a stage of the graph, ``STOP`` or ``REFER``."""


def off_plan_words(fallback: Fallback, context: PolicyContext, *, certified: bool) -> str:
    """Say what a case does where the rules do not apply."""
    words = (
        "If a value cannot be had, or is blank or a new category where training saw no blank, the "
        "case goes on through these stages without it."
    )
    for backup in fallback.backups:
        names = ", ".join(context.named(sorted(backup.without)))
        words += f" Without {names}, it follows a backup plan."
    if not certified:
        words += " Other values in hand correct its answer, and may let it skip stages or stop."
    return f"{words} The estimates are for cases that keep to the stages."


@attrs.frozen(eq=False)
class PlanRules:
    """Reads the rules off a plan's stages and its stop rule."""

    graph: Graph
    models: Mapping[Features, Model]
    stopper: Fitted[Any]
    context: PolicyContext

    def rulebook(self, run: Simulation, weights: Floats, error_cost: Floats | None) -> Rulebook:
        """Return the stages that a rule leads to, with their shares of some simulated cases."""
        sides = reachable_sides(self.graph, self._leads)
        place = {stage: at for at, stage in enumerate(sides)}
        nodes = []
        for stage in sides:
            ways, stopped = self._stage_ways(stage, sides[stage]), run.stage == stage
            targets = {target for _, target in ways}
            onward = [later for later in self.graph.onward[stage] if later in targets]
            moves = {
                place[to]: float(weights[run.moves.get((stage, to), [])].sum()) for to in onward
            }
            node = RuleNode(
                knowing=self.context.named(sorted(self.graph.stages[stage])),
                rules=tuple(self._rule(stage, way, place) for way in ways),
                reach=float(weights[run.visitors.get(stage, [])].sum()),
                stop=float(weights @ stopped),
                referred=float(weights @ (stopped & (run.labels == REFERRED))),
                moves=moves,
            )
            nodes.append(node)
        return Rulebook(
            kind="stages",
            start=self.context.order(sorted(self.graph.stages[0])),
            nodes=tuple(nodes),
            label_costs=self._label_costs(error_cost),
        )

    def _label_costs(self, error_cost: Floats | None) -> Any:
        rule = self.stopper.result
        if isinstance(rule, Cutoffs):
            return decision_rule(rule.loss, rule.error_cost)["label_costs"]
        if isinstance(rule, Labelling):
            return InWords(f"the label that the stop rule {self.stopper.name!r} gives")
        return None if error_cost is None else error_cost.tolist()

    def _rule(self, stage: int, way: _Way, place: Mapping[int, int]) -> NodeRule:
        conditions, target = way
        if target in (STOP, REFER):
            return NodeRule(conditions, Answer() if target == STOP else Refer())
        had = self.graph.stages[stage]
        adds = sorted(self.graph.stages[target] - had)
        return NodeRule(conditions, self.context.order(adds, had, place[target]))

    def _leads(self, stage: int, side: int) -> set[int]:
        return {target for _, target in self._side_ways(stage, side)} - {STOP, REFER}

    def _stage_ways(self, stage: int, sides: list[int]) -> list[_Way]:
        """Return the ways from every side of a stage. Sides with the same ways share them."""
        alike: dict[tuple[_Way, ...], list[int]] = {}
        for side in sides:
            alike.setdefault(tuple(self._side_ways(stage, side)), []).append(side)
        if len(alike) == 1:
            return list(*alike)
        fork = self.graph.forks[self.graph.stages[stage]]
        blank_last = sorted(alike.items(), key=lambda each: fork.sides[-1] in each[1])
        return [
            ((fork.condition(self.context.names[fork.feature], own), *conditions), target)
            for ways, own in blank_last
            for conditions, target in ways
        ]

    def _side_ways(self, stage: int, side: int) -> list[_Way]:
        """Return the ways from one side of a stage. Labels with the same zones share them."""
        rule, classes = self.stopper.result, self.context.classes
        if not isinstance(rule, Cutoffs):
            return self._stop_rule_ways(stage)
        if not self.graph.stages[stage]:  # Nothing is known, so every case goes the same way.
            proba = self.models[frozenset()].predict_proba(np.empty((1, 0)))
            target = int(rule.onward(StageContext(stage=stage, proba=proba))[0])
            refers = target == STOP and rule.loss.act(proba)[0][0] == REFERRED
            return [((), REFER if refers else target)]
        alike: dict[Zones, list[str]] = {}
        for label, name in enumerate(classes):
            alike.setdefault(zones(rule, stage, side, label), []).append(name)
        ways: list[_Way] = []
        for own, names in alike.items():
            scope: list[Condition] = [LabelIn(tuple(names))] if len(alike) > 1 else []
            ways += [((*scope, test) if test else (*scope,), target) for test, target in own]
        return ways

    def _stop_rule_ways(self, stage: int) -> list[_Way]:
        """Return the ways under any other stop rule. One that only stops takes the first edge."""
        rule, edges = self.stopper.result, list(self.graph.onward[stage])
        if not isinstance(rule, Routing):
            edges = edges[:1]
        elif isinstance(rule, HasSuccessors):
            edges = [later for later in edges if later in rule.leads(stage)]
        if not edges:
            return [((), STOP)]
        chosen = InWords(f"the stop rule {self.stopper.name!r} chooses it")
        choices: list[_Way] = [((chosen,), later) for later in edges[:-1]]
        return [((stop_condition(self.stopper, stage),), STOP), *choices, ((), edges[-1])]

"""A staged policy as data: its estimates, its stages and its frontier."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from costfa.plugin import Evidence, PolicyContext, StopContext
from costfa.protocols import Describable, Routing
from costfa_plugins import _reports
from costfa_plugins._reports import Data
from costfa_plugins.auto.graph.reachability import reachable_sides
from costfa_plugins.auto.simulation import Simulation, simulate_evidence
from costfa_plugins.auto.stopping.cutoffs import STOP, Cutoffs
from costfa_plugins.auto.stopping.rule import Learned

if TYPE_CHECKING:
    from costfa_plugins.auto.policy import StagedPolicy


def summary(policy: "StagedPolicy", context: PolicyContext) -> Data:
    """Return all that ``describe`` says."""
    evidence, rule = policy.evidence(context.tariff), policy.stopper.result
    run = simulate_evidence(policy, evidence)
    counts = len(context.names), len(policy.features)
    estimates = context.estimates(policy.outcomes(context), *counts)
    return {
        "certificate": policy.certificate,
        "estimates": estimates,
        **_reports.decision_rule(
            *((rule.loss, rule.error_cost) if isinstance(rule, Cutoffs) else ())
        ),
        "stages": _stages(policy, evidence, run, context),
        "frontier": _frontier(policy, evidence, context) if estimates else [],
    }


def _stages(
    policy: "StagedPolicy", evidence: Evidence, run: Simulation, context: PolicyContext
) -> list[Data]:
    graph, rule = policy.graph, policy.stopper.result
    if isinstance(rule, Cutoffs):
        sides = reachable_sides(graph, rule)
    else:  # A rule that only stops keeps to the usual path.
        followed = policy.reachable if isinstance(rule, Routing) else graph.usual_path()
        sides = {stage: [0] for stage in followed}
    number = {stage: at for at, stage in enumerate(sides, start=1)}
    stages = []
    for stage, had in ((stage, graph.stages[stage]) for stage in sides):

        def action(target: int, stage: int = stage) -> Data:
            if target == STOP:
                return {"get": [], "order": [], "price": 0.0, "stage": None}
            adds = sorted(graph.stages[target] - graph.stages[stage])
            rounds = context.tariff.rounds(adds, graph.stages[stage])
            return {
                "get": [context.names[j] for j in adds],
                "order": [[item.name for item in items] for items in rounds],
                "price": graph.onward[stage][target],
                "stage": number[target],
            }

        steps = [action(STOP)]
        if (edges := graph.onward[stage]) and not isinstance(rule, Cutoffs):
            when = rule.describe() if isinstance(rule, Describable) else "the stop rule says so"
            steps = [action(STOP) | {"if": when}, action(next(iter(edges)))]
        elif edges and not had:
            steps = [action(int(policy.onward(stage, evidence.proba[stage][:1], None)[0]))]
        rules: list[Data] = [
            {"feature": None, "is": None, "answers": list(context.classes), "steps": steps}
        ]
        if had and edges and isinstance(rule, Cutoffs):
            rules = _rules(policy, rule, stage, sides[stage], action, context)
        stages.append(
            {
                "number": number[stage],
                "knowing": [context.names[j] for j in sorted(had)],
                "reach": float(evidence.weights[run.visitors.get(stage, [])].sum()),
                "stop": float(evidence.weights @ (run.stage == stage)),
                "rules": rules,
                "moves": [
                    {
                        "stage": number[to],
                        "share": float(evidence.weights[run.moves.get((stage, to), [])].sum()),
                    }
                    for to in graph.onward[stage]
                    if any(s["stage"] == number.get(to, 0) for r in rules for s in r["steps"])
                ],
            }
        )
    return stages


def _rules(
    policy: "StagedPolicy",
    cutoffs: Cutoffs,
    stage: int,
    sides: list[int],
    action: Callable[[int], Data],
    context: PolicyContext,
) -> list[Data]:
    """Return a stage's steps for each side and answer. Those with the same steps share a rule."""
    alike: dict[Any, list[int]] = {}
    for side in sides:
        answers: dict[Any, tuple[str, ...]] = {}
        for label, name in enumerate(context.classes):
            zones = _zones(cutoffs, stage, side, label)
            answers[zones] = (*answers.get(zones, ()), name)
        alike.setdefault(tuple(answers.items()), []).append(side)
    fork, rules = policy.graph.forks.get(policy.graph.stages[stage]), []
    # "Anything else" is plain only after the other conditions.
    for table, own in sorted(
        alike.items(), key=lambda each: (fork and fork.sides[-1] in each[1]) or 0
    ):
        where: Data = {"feature": None, "is": None}
        if fork and len(alike) > 1:
            where = {"feature": context.names[fork.feature], "is": fork.condition(own)}
        for zones, names in table:
            steps = [action(target) | dict(test) for test, target in zones]
            rules.append(where | {"answers": list(names), "steps": steps})
    return rules


def _zones(cutoffs: Cutoffs, stage: int, side: int, label: int) -> tuple[tuple[Any, int], ...]:
    """Return each zone's test and where it leads, from the least sure. The last has no test."""
    costs = np.delete(cutoffs.costs[:, label], label)
    as_confidence = np.ptp(costs) == 0 and costs[0] > 0 and cutoffs.costs[label, label] == 0
    floor = -np.inf if cutoffs.confidence is None else 1 - cutoffs.confidence
    line, zones = side * len(cutoffs.costs) + label, list[tuple[float, int]]()
    if cutoffs.ceilings is not None:
        zones += [(float(cutoffs.ceilings[stage, line]), STOP)] * bool(
            cutoffs.limits[stage, line, -1] < cutoffs.ceilings[stage, line] < np.inf
        )
    limits = [*np.maximum(cutoffs.limits[stage, line], floor).tolist(), -np.inf]
    for limit, target in zip(limits, cutoffs.targets[stage, line].tolist(), strict=True):
        if limit < (zones[-1][0] if zones else np.inf):
            zones = [*(zones[:-1] if zones and zones[-1][1] == target else zones), (limit, target)]

    def test(limit: float) -> tuple[tuple[str, float | None], ...]:
        if limit == -np.inf:
            return ()
        if cutoffs.loss.brier:
            return (("expected_brier_over", limit / (2 if len(costs) == 1 else 1)),)
        if not as_confidence:
            return (("expected_cost_over", limit * cutoffs.error_cost),)
        return (
            ("confidence_below", cutoffs.confidence if limit == floor else 1 - limit / costs[0]),
        )

    return tuple((test(limit), target) for limit, target in zones)


def _frontier(policy: "StagedPolicy", evidence: Evidence, context: PolicyContext) -> list[Data]:
    goal, classes, previous = context.goal, context.classes, policy.stopper.result
    family = Learned().family(
        StopContext(goal=goal, classes=classes, evidence=evidence, previous=previous)
    )
    return _reports.frontier(family, evidence.groups, context)

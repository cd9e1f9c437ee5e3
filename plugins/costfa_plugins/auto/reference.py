"""A reference as the last stage: every stage can reach it, and it has no model to fit.

The labels are its answers, so a case at that stage is never wrong. The core gives a new case that
answer, so the plan only has to order it.
"""

from collections.abc import Mapping

import attrs
import numpy as np

from costfa.plugin import Evidence, Floats, HoldOut, Indices, Loss, Model, OperatingPoint, Tariff
from costfa_plugins._checks import renumbered
from costfa_plugins.auto import tuning
from costfa_plugins.auto.graph.stages import Graph
from costfa_plugins.auto.off_plan.fallback import Fallback
from costfa_plugins.auto.out_of_fold import OutOfFold
from costfa_plugins.auto.plan import Plan
from costfa_plugins.auto.stopping.backward_induction import BackwardInduction
from costfa_plugins.auto.stopping.cutoffs import Cutoffs
from costfa_plugins.auto.stopping.family import CutoffFamily
from costfa_plugins.auto.stopping.simple_policies import SimplePolicies
from costfa_plugins.auto.tuning import StoppingTuning
from costfa_plugins.subsets.subset_cv import Features

ON_FAILURE = (
    "Within the hard limits, a case orders the reference if that costs nothing more, if another "
    "order fails, or if it has a blank or a new category where training saw no blank. If the "
    "reference cannot be reached, the case guesses its answer from the items that are up, and its "
    "reason says so."
)
CONDITIONS = (
    "It covers cases with or without values on file, as long as all that is ordered can be had. A "
    "case that stops early never shows that it disagreed, so evaluate new cases from time to time."
)


def short_of_reference(graph: Graph, tariff: Tariff, reference: int) -> Graph:
    """Drop the stages that cost nearly as much as the reference, where it can be reached."""
    least = tuning.LEAST_SAVED * tariff.price([reference], after=graph.stages[0])
    if not tariff.allows([sorted(graph.stages[0]), [reference]]):
        return graph
    saved = [tariff.price([reference], after=stage) for stage in graph.stages]
    return graph.only(at for at, each in enumerate(saved) if at == 0 or each >= least)


def with_reference(graph: Graph, tariff: Tariff, reference: int) -> Graph:
    """Add an edge to the reference from each stage, where the hard limits allow it.

    It takes the place of an edge to a stage from which the reference would cost nothing more.
    """
    stages, onward = list(graph.stages), [dict(edges) for edges in graph.onward]
    paths, ends = {0: [sorted(stages[0])]}, dict[Features, int]()
    direct: dict[int, tuple[int, float]] = {}
    for at, had in enumerate(graph.stages):
        for later in graph.onward[at]:
            paths.setdefault(later, [*paths[at], sorted(stages[later] - had)])
        if tariff.allows([*paths[at], [reference]]):
            end = ends.setdefault(tariff.delivered([reference], had), len(stages) + len(ends))
            direct[at] = end, tariff.price([reference], after=had)
    for at, (end, price) in direct.items():
        edges = [
            (end, price) if later in direct and not direct[later][1] else (later, step)
            for later, step in onward[at].items()
        ]
        onward[at] = dict([*edges, (end, price)])
    reached = {0}
    for at, own in enumerate(onward):
        if at in reached:
            reached |= own.keys()
    whole = attrs.evolve(graph, stages=(*stages, *ends), onward=(*onward, *({} for _ in ends)))
    return whole.only(reached)


def without_reference(graph: Graph, reference: int) -> Graph:
    """Return the stages that come before the reference."""
    return graph.only(at for at, stage in enumerate(graph.stages) if reference not in stage)


def guessing_plan(plan: Plan, fallback: Fallback, reference: int) -> Plan:
    """Return the plan for the cases that cannot reach the reference."""
    models = {stage: model for stage, model in plan.models.items() if reference not in stage}
    proba = {stage: plan.out_of_fold.proba[stage] for stage in models}
    own = attrs.evolve(plan, models=models, out_of_fold=attrs.evolve(plan.out_of_fold, proba=proba))
    return own.solved_on(without_reference(plan.graph, reference), fallback)


def certain(labels: Indices, n_classes: int) -> Floats:
    """Return the probabilities of cases that have the reference's answer."""
    return np.eye(n_classes)[labels]


def with_answers(
    graph: Graph, models: Mapping[Features, Model], out_of_fold: OutOfFold
) -> tuple[dict[Features, Model], OutOfFold]:
    """Give the reference's stages their answers, and a model that is never asked."""
    ends, prior = [stage for stage in graph.stages if stage not in models], out_of_fold.prior

    def extended(held: OutOfFold) -> OutOfFold:
        answers = dict.fromkeys(ends, certain(held.labels, len(prior)).astype(np.float16))
        in_sample = held.in_sample and extended(held.in_sample)
        return attrs.evolve(held, proba={**held.proba, **answers}, in_sample=in_sample)

    unused = Model(features=(), prior=prior / prior.sum())
    return {**models, **dict.fromkeys(ends, unused)}, extended(out_of_fold)


def on_hold_out(plan: Plan, hold_out: HoldOut, reference: int) -> OutOfFold:
    """Return the final models' answers for the certificate's cases, if those show every answer.

    A reference's answers have no noise, so the final models are surer than the folds' were. They
    stop more cases at the same cut-offs, and out-of-fold estimates would overstate the agreement.
    """
    context, rows, forks = hold_out.context, hold_out.rows, plan.graph.forks
    labels, k = context.labels[rows], len(context.classes)
    sides = plan.graph.sides(context.gate, rows)
    has_every_side = all(len(np.unique(sides[had])) == forks[had].n_sides for had in forks)
    if len(np.unique(labels)) < k or not has_every_side:
        return plan.out_of_fold
    proba = {}
    for stage, model in plan.models.items():
        if reference in stage:
            answers = certain(labels, k)
        else:
            answers = model.predict_proba(hold_out.values(model.features))
        proba[stage] = answers.astype(np.float16)
    weights, groups = context.weights_of(rows), renumbered(context.groups_of(rows))
    return OutOfFold(proba, sides, labels, weights / weights.sum(), rows=rows, groups=groups)


class ReferenceFamily(CutoffFamily):
    """The cut-offs for every error cost, and those that send every case to the reference."""

    def __init__(self, evidence: Evidence, graph: Graph, reference: int) -> None:
        super().__init__(evidence)
        self._end = next((to for to in graph.onward[0] if reference in graph.stages[to]), None)

    def asking_reference(self) -> OperatingPoint[Cutoffs] | None:
        if self._end is None:
            return None
        loss = Loss(1 - np.eye(self.n_classes))
        induction = BackwardInduction(self._evidence, loss, StoppingTuning())
        (safest,) = induction.solve(self.error_costs(2)[-1:])
        return induction.run(SimplePolicies(self._evidence).going_to(self._end, safest))[0]

"""Certifying ``min_accuracy`` and ``min_recall`` on cases that took no part in training.

Rules are tested in an order that the training cases fixed, from the safest to the boldest, and
testing ends at the first that fails. Each test is an exact binomial one at the level ``risk``, so
the chance that any rule which breaks a constraint passes is at most ``risk``.
"""

import math
from collections.abc import Sequence

import attrs
import numpy as np

from costfa.plugin import Floats, Goal, Indices, TrainContext, warn
from costfa_plugins.learned.constraints import Constraint, Ladder, constraints_of, is_no_answer
from costfa_plugins.learned.rules import Rules
from costfa_plugins.methods.auto.policy import Branching
from costfa_plugins.methods.auto.walk import walk, walk_evidence

_MOST_HELD_OUT = 20_000


def cases_needed(constraint: Constraint, risk: float) -> float:
    """Return the fewest cases that could certify a constraint, were they all right."""
    if constraint.least in (0, 1):
        return math.inf if constraint.least else 0
    return math.ceil(math.log(risk) / math.log(constraint.least))


def passes(right: int, cases: int, least: float, risk: float) -> bool:
    """Say whether so many right answers would be rarer than ``risk`` at a share of ``least``."""
    from scipy.special import bdtrc

    return least == 0 or (right > 0 and bool(bdtrc(right - 1, cases, least) <= risk))


def hold_out(context: TrainContext, rows: Indices, turn: Indices) -> Indices:
    """Return the cases that will test the goal: the first of ``turn``, a shuffle of ``rows``.

    If they are too few to certify anything, warn, and leave them all to training.
    """
    goal, labels = context.goal, context.labels
    if not goal.certified:
        return rows[:0]
    constraints = constraints_of(goal)

    def lacking(held: Indices, margin: int) -> list[Constraint]:
        return [
            each
            for each in constraints
            if each.among(labels[held]).sum() < margin * cases_needed(each, goal.risk)
        ]

    third = turn[: min(len(rows) // 3, _MOST_HELD_OUT)]
    held = turn[: len(rows) // 2] if lacking(third, 2) else third
    if short := lacking(held, 1):
        warn(f"The goal cannot be certified. {too_few(short[0], labels[rows], context)}")
        return rows[:0]
    return np.sort(held)


def too_few(constraint: Constraint, labels: Indices, context: TrainContext) -> str:
    """Say that more cases are what is missing."""
    needed, name = cases_needed(constraint, context.goal.risk), constraint.name(context.classes)
    if math.isinf(needed):
        return f"No number of cases can prove that {name} is 1. Ask for less, such as 0.99."
    which = " in the random draw that train_budget covers" * (len(labels) < len(context.labels))
    return (
        f"More cases are needed: proving that {name} is at least {constraint.least:g} takes "
        f"{needed} held-out cases with no error, and so about {2 * needed} such cases in all. "
        f"There are {constraint.among(labels).sum()}{which}."
    )


def certified(
    policy: Branching, context: TrainContext, held_out: Indices, ladder: Ladder | None
) -> Branching:
    """Return the boldest policy that passes, or else ``policy`` with why it does not."""
    goal, truth = context.goal, context.labels[held_out]
    constraints = constraints_of(goal)
    sizes = [int(each.among(truth).sum()) for each in constraints]
    answers: dict[int, Floats] = {}
    sides = policy.graph.sides(context.gate, held_out)

    def held_out_proba(stage: int, rows: Indices) -> Floats:
        if stage not in answers:
            model = policy.models[policy.graph.stages[stage]]
            answers[stage] = model.predict_proba(context.gate.values(held_out, model.features))
        return answers[stage][rows]

    def right_answers(candidate: Branching) -> list[int]:
        right = walk(candidate, len(held_out), held_out_proba, sides).labels == truth
        return [int(right[each.among(truth)].sum()) for each in constraints]

    best = None
    for candidate in _candidates(policy, ladder, sizes) if len(held_out) else ():
        counts = right_answers(candidate)
        tests = zip(counts, sizes, constraints, strict=True)
        if not all(passes(right, size, each.least, goal.risk) for right, size, each in tests):
            break
        best = attrs.evolve(candidate, certificate=_words(goal, counts, sizes, context.classes))
    if best is not None and not _is_no_answer(best, context):
        return attrs.evolve(best, unmet=None)
    return attrs.evolve(policy, unmet=_why_not(policy, context, right_answers(policy), sizes))


def _candidates(policy: Branching, ladder: Ladder | None, sizes: list[int]) -> list[Branching]:
    if ladder is None:
        return [policy]
    rungs: list[Rules] = [outcome.rules for outcome in ladder.rungs(sizes)]
    return [attrs.evolve(policy, stopper=attrs.evolve(policy.stopper, result=r)) for r in rungs]


def _is_no_answer(policy: Branching, context: TrainContext) -> bool:
    evidence = policy.evidence(context.gate.tariff)
    return is_no_answer(context.goal, evidence, walk_evidence(policy, evidence).labels)


def _words(goal: Goal, counts: list[int], sizes: list[int], classes: tuple[str, ...]) -> str:
    lines = [
        f"  {each.name(classes)} is at least {each.least:g} (held out: {right} of {size} right)"
        for each, right, size in zip(constraints_of(goal), counts, sizes, strict=True)
    ]
    heading = f"Certified with probability {1 - goal.risk:g}, for new cases like the held-out ones:"
    return "\n".join([heading, *lines])


def _why_not(
    policy: Branching, context: TrainContext, counts: Sequence[int], sizes: Sequence[int]
) -> str:
    evidence = policy.evidence(context.gate.tariff)
    given, risk = walk_evidence(policy, evidence).labels, context.goal.risk
    constraints = constraints_of(context.goal)
    reached = [
        right / size if size else each.estimate(evidence, given)
        for each, right, size in zip(constraints, counts, sizes, strict=True)
    ]
    found = ", ".join(
        f"{each.name(context.classes)} {share:.3f} (asked: {each.least:g})"
        for each, share in zip(constraints, reached, strict=True)
    )
    where = "on held-out cases" if any(sizes) else "in cross-validation"
    opening = f"It could not be certified. The best policy is kept; {where} it reaches {found}."
    if is_no_answer(context.goal, evidence, given):
        return f"{opening} But it gives that label to nearly everyone: better features are needed."
    estimates = [each.estimate(evidence, given) for each in constraints]
    if any(max(a, b) < c.least for a, b, c in zip(reached, estimates, constraints, strict=True)):
        return f"{opening} Better features are needed, looser hard limits, or a lower goal."
    if any(sizes):
        return (
            f"{opening} That is too close to tell from {min(sizes)} cases: more cases are needed."
        )
    rows = context.gate.rows
    for each in constraints:
        if each.among(context.labels[rows]).sum() < 2 * cases_needed(each, risk):
            return f"{opening} {too_few(each, context.labels[rows], context)}"
    return f"{opening} More cases are needed to hold out: add some, or raise any train_budget."

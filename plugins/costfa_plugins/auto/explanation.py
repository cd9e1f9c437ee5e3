"""What a staged policy weighs for one case at one stage."""

import math
from collections.abc import Set

from costfa.plugin import Cases, Evidence, Floats, Indices, money, stop_condition
from costfa_plugins.auto.plan import Plan
from costfa_plugins.auto.stopping.backward_induction import BackwardInduction
from costfa_plugins.auto.stopping.cutoffs import STOP, Cutoffs
from costfa_plugins.auto.stopping.zones import REFER, threshold, zones


def weighing(
    cases: Cases, plan: Plan, stage: int, proba: Floats, side: Indices | None, target: int
) -> tuple[list[int], float | None, str]:
    """Return the next purchase, what it is expected to save, and the rule that decides."""
    graph, stopper = plan.graph, plan.stopper
    rule, saving = stopper.result, None
    later = next(iter(graph.onward[stage])) if target == STOP else target
    if isinstance(rule, Cutoffs):
        labels, losses = rule.loss.label(proba)
        label, loss, own_side = (
            int(labels[0]),
            float(losses[0]),
            0 if side is None else int(side[0]),
        )
        words = "Nothing is known yet, so every case goes the same way."
        if graph.stages[stage]:
            words = _words(rule, stage, own_side, label, loss)
        if rule.confidence is None:
            line = label + len(rule.costs) * own_side
            if target == STOP and rule.targets[stage, line, 0] != STOP:
                zone = int((loss <= rule.limits[stage, line, :-1]).sum())
                later = int(rule.targets[stage, line, zone])
            evidence = plan.out_of_fold.evidence(graph, None)
            saving = _saving(evidence, rule, stage, line, loss, later, target)
    else:
        words = f"A case stops when {stop_condition(stopper, stage)}."
    features = sorted(graph.stages[later] - graph.stages[stage])
    usual, rows = graph.onward[stage][later], cases.rows
    if not (cases.known(rows, features) | cases.for_sale(rows, features)).all():
        saving = None  # It is the whole order's, and a part of that cannot be had.
    if saving is not None and not math.isclose(cases.price(rows, features)[0], usual):
        words += f" That rule weighs the order at its usual price, {money(usual)}."
    return features, saving, words


def weighing_off_plan(
    cases: Cases,
    plan: Plan,
    stage: int,
    proba: Floats,
    side: Indices | None,
    target: int,
    settled: Set[int],
) -> tuple[list[int], float | None, str]:
    """Do as :func:`weighing`, for a case off the plan, which has or cannot have ``settled``."""
    features, saving, words = weighing(cases, plan, stage, proba, side, target)
    rule: Cutoffs = plan.stopper.result
    if not plan.graph.stages[stage]:
        words = "At the first stage, every case goes the same way."
    if target != STOP and rule.always_stops(stage, proba, side)[0]:
        words = "This label has no cut-off here, and the stage's own answer orders more."
    if not settled.isdisjoint(features):
        features, saving = [j for j in features if j not in settled], None
    words = f"The case is off the plan, and its answer uses all the values in hand. {words}"
    if rule.confidence is None and features:
        at_stake = float(rule.expected_cost(proba)[0])
        saving = None if saving is None else min(saving, at_stake)
        if target != STOP and at_stake < cases.price(cases.rows, features)[0]:
            words += f" But the order costs more than the whole expected loss, {money(at_stake)}."
    return features, saving, words


def _words(rule: Cutoffs, stage: int, side: int, label: int, loss: float) -> str:
    """Give the case's own figure, and the rulebook's conditions for its side and label."""
    own = threshold(rule, label, loss)
    measure, figure = own.written(own.limit)
    found, actions = zones(rule, stage, side, label), {STOP: "give the answer", REFER: "refer"}
    last = "otherwise" if len(found) > 1 else "always"
    clauses = [
        f"{f'if {condition},' if condition else last} {actions.get(target, 'order more')}"
        for condition, target in found
    ]
    return f"Here {measure} is {figure}. The rule for this case: {'; '.join(clauses)}."


def _saving(
    evidence: Evidence, rule: Cutoffs, stage: int, line: int, loss: float, later: int, target: int
) -> float | None:
    """Return the saving of held-out cases like this one, by isotonic regression on their loss.

    The cut-off is where that regression passes the price, so the two agree.
    """
    from sklearn.isotonic import IsotonicRegression

    label, losses = rule.loss.label(evidence.proba[stage])
    sides, k = evidence.sides.get(stage), len(rule.costs)
    lines = label + k * (0 if sides is None else sides)
    alike = (rule.limits[stage] == rule.limits[stage, line]).all(axis=1)[lines]
    alike &= (lines // k == line // k) & (rule.route(stage, label, losses, sides) == target)
    # Among the cases that would be referred, the surer ones gain the more.
    alike &= (losses > rule.loss.referral) == (referred := loss > rule.loss.referral)
    if not alike.any():
        return None
    savings = BackwardInduction(evidence, rule.loss, rule.tuning).savings(rule, stage, later)
    curve = IsotonicRegression(increasing=not referred, out_of_bounds="clip")
    curve.fit(losses[alike], savings[alike], evidence.weights[alike])
    return max(float(curve.predict([loss])[0]), 0.0)

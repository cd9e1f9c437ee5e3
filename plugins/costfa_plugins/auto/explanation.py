"""What a staged policy weighs for one case at one stage."""

from typing import TYPE_CHECKING

import numpy as np

from costfa.plugin import Floats, Indices, money
from costfa.protocols import Describable
from costfa_plugins.auto.stopping.backward_induction import BackwardInduction
from costfa_plugins.auto.stopping.cutoffs import STOP, Cutoffs

if TYPE_CHECKING:
    from costfa_plugins.auto.policy import StagedPolicy


def weighing(
    policy: "StagedPolicy", stage: int, proba: Floats, side: Indices | None, target: int
) -> tuple[list[int], float | None, str]:
    """Return the next purchase, what it is expected to save, and the rule that decides."""
    graph, rule, saving = policy.graph, policy.stopper.result, None
    later = next(iter(graph.onward[stage])) if target == STOP else target
    if not isinstance(rule, Cutoffs):
        words = f"A case stops when {rule.describe()}." if isinstance(rule, Describable) else ""
    elif rule.confidence is not None:
        words = f"A case stops at a confidence of {rule.confidence:g}."
    else:
        label, loss = (each[0] for each in rule.loss.label(proba))
        line = int(label + len(rule.costs) * (0 if side is None else side[0]))
        floor = float(rule.limits[stage, line, -1])
        ceiling = np.inf if rule.ceilings is None else float(rule.ceilings[stage, line])
        if target == STOP and rule.targets[stage, line, 0] != STOP:
            zone = int((loss <= rule.limits[stage, line, :-1]).sum())
            later = int(rule.targets[stage, line, zone])
        saving = _saving(policy, rule, stage, line, float(loss), later, target)
        words = _rule(rule, float(loss), floor, ceiling)
    return sorted(graph.stages[later] - graph.stages[stage]), saving, words


def _rule(rule: Cutoffs, loss: float, floor: float, ceiling: float) -> str:
    def written(share: float) -> str:
        return f"{share:.3g}" if rule.loss.brier else money(share * rule.error_cost)

    ends = [f"over {written(floor)}"] * (floor > -np.inf)
    ends += [f"at most {written(ceiling)}"] * (ceiling < np.inf)
    when = f"goes on if that is {' and '.join(ends)}" if ends else "always goes on"
    what = "Brier score" if rule.loss.brier else "cost of an error"
    return (
        f"The expected {what} is {written(loss)}. With this answer at this stage, a case "
        f"{'always stops' if floor >= ceiling else when}."
    )


def _saving(
    policy: "StagedPolicy",
    rule: Cutoffs,
    stage: int,
    line: int,
    loss: float,
    later: int,
    target: int,
) -> float | None:
    """Return the saving of held-out cases like this one, by isotonic regression on their loss.

    The cut-off is where that regression passes the price, so the two agree.
    """
    from sklearn.isotonic import IsotonicRegression

    evidence = policy.out_of_fold.evidence(policy.graph, None)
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

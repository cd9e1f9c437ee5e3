"""The cut-offs as conditions that a person can read."""

import numpy as np

from costfa.plugin import Loss, Threshold
from costfa_plugins.auto.stopping.cutoffs import STOP, Cutoffs

REFER = -2
"""Where a zone leads if its cases stop and are referred."""

Zones = tuple[tuple[Threshold | None, int], ...]


def zones(cutoffs: Cutoffs, stage: int, side: int, label: int) -> Zones:
    """Return each zone's condition and where it leads, from the least sure. The last has none."""
    line = side * len(cutoffs.costs) + label
    floor = -np.inf if cutoffs.confidence is None else 1 - cutoffs.confidence
    ends = [*cutoffs.limits[stage, line], cutoffs.loss.referral, floor]
    if cutoffs.ceilings is not None:
        ends.append(cutoffs.ceilings[stage, line])
    most = _most_expected(cutoffs.loss)
    limits = [*sorted({float(end) for end in ends if -np.inf < end < most}, reverse=True), -np.inf]
    # The policy's own routing is asked about an expected loss just over each limit.
    losses = np.nextafter(limits, np.inf)
    targets = cutoffs.route(stage, np.full(len(losses), line), losses, None)
    targets[losses <= floor] = STOP
    targets[(targets == STOP) & (losses > cutoffs.loss.referral)] = REFER
    found: list[tuple[Threshold | None, int]] = []
    for limit, target, next_target in zip(limits, targets.tolist(), targets[1:], strict=False):
        if target == next_target:
            continue
        if limit == floor and cutoffs.confidence is not None:
            found.append((Threshold("confidence", "below", cutoffs.confidence), target))
        else:
            found.append((threshold(cutoffs, label, limit), target))
    return (*found, (None, int(targets[-1])))


def _most_expected(loss: Loss) -> float:
    """Return a bound that no case's expected loss passes, so that no rule is for nobody.

    The best label does no worse than one drawn at random, with any odds.
    """
    if loss.brier:
        return 1 - 1 / len(loss.costs)
    odds = 1 / np.maximum(loss.costs.max(axis=0), 1e-12)
    return float((loss.costs @ odds).max() / odds.sum())


def threshold(cutoffs: Cutoffs, label: int, loss: float) -> Threshold:
    """Return the condition that a label's expected loss is over ``loss``, in the plainest terms."""
    costs = np.delete(cutoffs.costs[:, label], label)
    if cutoffs.loss.brier:
        return Threshold("expected_brier", "over", loss / 2 if len(costs) == 1 else loss)
    if np.ptp(costs) == 0 and costs[0] > 0 and cutoffs.costs[label, label] == 0:
        return Threshold("confidence", "below", float(1 - loss / costs[0]))
    return Threshold("expected_cost", "over", loss * (cutoffs.error_cost or 1))

"""Labels that just keep to a goal for one class, for a baseline that has only probabilities."""

import numpy as np

from costfa._base.arrays import Indices, Mask
from costfa._stats.outcomes import Outcomes


def flagging(outcomes: Outcomes, goal: str, label: int, level: float) -> Indices:
    """Return actions that give a label to the riskiest cases, down to where a goal just holds.

    ``goal`` is ``max_alert_rate``, ``min_recall`` or ``min_precision``. If errors have a price, no
    more labels are changed than it calls for.
    """
    flagged, had = _riskiest(outcomes, goal, label, level), outcomes.actions == label
    if outcomes.error_costs is not None:
        flagged = flagged | had if goal == "min_recall" else flagged & had
    is_label = np.arange(outcomes.n_classes) == label
    next_best = np.where(is_label, -1, outcomes.proba).argmax(axis=1)
    actions = np.where(had, next_best, outcomes.actions)
    return np.where(flagged & ~outcomes.referred, label, actions)


def _riskiest(outcomes: Outcomes, goal: str, label: int, level: float) -> Mask:
    """Mark the cases down to the goal's threshold. Equal risks are never parted."""
    rank = np.unique(-outcomes.proba[:, label], return_inverse=True)[1]
    weights = outcomes.weights * ~outcomes.referred
    flagged = np.bincount(rank, weights).cumsum()
    found = np.bincount(rank, weights * (outcomes.truth == label)).cumsum()
    if goal == "min_recall":
        return np.asarray(rank <= np.searchsorted(found, level * found[-1]))
    if goal == "min_precision":
        allowed = found >= level * flagged
    else:
        allowed = flagged <= level * flagged[-1]
    return np.asarray(rank <= np.flatnonzero(allowed).max(initial=-1))

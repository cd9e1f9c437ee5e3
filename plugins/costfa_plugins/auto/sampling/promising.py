"""Which features are worth buying for more training cases."""

import numpy as np

from costfa.plugin import Floats
from costfa_plugins.auto.sampling import tuning
from costfa_plugins.subsets.screening import Screening
from costfa_plugins.subsets.subset_cv import Features, SubsetCV
from costfa_plugins.subsets.tuning import MOST_JOINTLY_TESTED


def promising(cv: SubsetCV, base: Features, used: Features, whole: Features) -> Features:
    """Return the features in use, and any other that is cheap, rare or shows some gain.

    All are kept if those in use explain little and the others may jointly add to them.
    """
    others = sorted(whole - used)
    if not others or used == base:
        return whole
    screening, gate = Screening(cv, sorted(whole)), cv.training.gate
    if cv.score(used) > tuning.WEAK_SCORE * cv.score(base):
        p_value, _ = screening.score_test(cv.proba(used), used, others[:MOST_JOINTLY_TESTED])
        if p_value < tuning.JOINT_LEVEL:
            return whole
    prices = gate.tariff.list_prices
    kept = prices[others] < np.median(prices[sorted(used - base)])
    kept |= [_is_rare(column) for column in gate.values(cv.rows, others).T]
    for proba in (cv.proba(base), cv.proba(used)):
        gains = screening.gains(proba, np.arange(len(proba)), [[j] for j in others])
        kept |= gains.sum(axis=0) > np.linalg.norm(gains, axis=0)
    return cv.delivered(used, np.compress(kept, others).tolist())


def _is_rare(values: Floats) -> bool:
    """Say whether too few cases differ from the commonest value to show what that means."""
    commonest = np.unique(values, return_counts=True)[1].max()
    return bool(len(values) - commonest < tuning.FEWEST_TO_SHOW)

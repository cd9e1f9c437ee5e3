"""The calibration slope and intercept (Cox 1958), which are 1 and 0 if stated risks come true."""

import math

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from costfa._base.arrays import Floats, Mask
from costfa._stats.estimates import Estimate
from costfa._stats.outcomes import Outcomes

_LEAST_RISK = 1e-6
"""A risk nearer to 0 or 1 is moved to this, so that one certain case cannot set the slope."""


def slope_and_intercept(outcomes: Outcomes, label: int) -> tuple[Estimate, Estimate]:
    """Regress one class on the log odds of its risk. The intercept is for a slope of 1."""
    odds = logit(outcomes.proba[:, label].clip(_LEAST_RISK, 1 - _LEAST_RISK))
    happened, ones = outcomes.truth == label, np.ones(len(outcomes))
    slope = intercept = Estimate(math.nan)
    if happened.all() or not happened.any():
        return slope, intercept
    intercept = _last_coefficient(outcomes, happened, ones[:, None], odds)
    # Unless the classes' risks overlap, the best slope is infinite.
    if (
        odds[happened].min() < odds[~happened].max()
        and odds[~happened].min() < odds[happened].max()
    ):
        terms = np.column_stack([ones, odds - odds.mean()])
        slope = _last_coefficient(outcomes, happened, terms, np.zeros(len(odds)))
    return slope, intercept


def _last_coefficient(
    outcomes: Outcomes, happened: Mask, terms: Floats, offset: Floats
) -> Estimate:
    """Fit a weighted logistic regression with an offset, and give a sandwich interval."""
    weights = outcomes.weights / outcomes.weights.sum()

    def loss(coefficients: Floats) -> tuple[float, Floats]:
        scores = terms @ coefficients + offset
        losses = np.logaddexp(0, np.where(happened, -scores, scores))
        return float(weights @ losses), (weights * (expit(scores) - happened)) @ terms

    best = minimize(loss, np.zeros(terms.shape[1]), jac=True, options={"gtol": 1e-9}).x
    risks = expit(terms @ best + offset)
    curvature = (terms.T * weights * risks * (1 - risks)) @ terms
    influence = weights * (happened - risks) * (terms @ np.linalg.pinv(curvature)[-1])
    return outcomes.interval(float(best[-1]), influence)

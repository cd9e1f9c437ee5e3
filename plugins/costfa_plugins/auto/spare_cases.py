"""Held-out answers for a large table with a rare class, from far more cases than the search scores.

A share of alerts such as 0.5% rests on the few common cases that look most like the rare class. The
search scores too few of those, and its folds' models rank a little differently from the final ones.
So the final models also judge the common cases that were spared from fitting.
"""

from collections.abc import Mapping

import numpy as np
from scipy.special import expit, logit

from costfa.plugin import Floats, Indices, Mask, Model, rare_classes
from costfa_plugins.auto import tuning
from costfa_plugins.subsets.subset_cv import Features, Sample, SubsetCV, with_final_blocks

_LEAST_PROBABILITY = 1e-12


def with_spare_cases(
    cv: SubsetCV, whole: Sample, models: Mapping[Features, Model]
) -> tuple[Sample, dict[Features, Floats]]:
    """Return some of the whole sample, and each model's held-out probabilities for those cases.

    Every rare case is kept. A common one is kept with a chance that grows with its highest rank at
    any stage, and is weighted by the inverse of that chance.
    """
    training, rows = cv.training, whole.rows
    labels, is_spare = training.labels[rows], ~np.isin(rows, cv.rows)
    rare = rare_classes(np.bincount(labels))
    is_common = ~np.isin(labels, rare)
    answers, top_share = {}, np.ones(len(rows))
    for features, model in models.items():
        values = training.gate.values(rows, model.features)
        proba = np.empty((len(rows), len(training.classes)))
        proba[is_spare] = model.predict_proba(values[is_spare])
        proba[~is_spare] = cv.proba(features)
        for label in rare if features else ():
            _rescale(proba, label, is_spare, whole.weights * is_common)
        answers[features] = proba = with_final_blocks(proba, values, model)
        top_share = np.minimum(top_share, _share_at_least(proba[:, rare].sum(axis=1)))
    chances = np.where(is_common, np.minimum(tuning.TOP_SHARE_KEPT / top_share, 1), 1)
    kept = np.random.default_rng([training.seed, 3]).random(len(rows)) < chances
    weights = whole.weights[kept] / chances[kept]
    # Each class keeps its share exactly.
    totals = np.bincount(labels, whole.weights)[labels[kept]]
    weights *= totals / np.bincount(labels[kept], weights)[labels[kept]]
    sample = Sample(whole.features, rows[kept], weights / weights.sum())
    return sample, {features: proba[kept] for features, proba in answers.items()}


def _rescale(proba: Floats, label: int, is_spare: Mask, weights: Floats) -> None:
    """Put the folds' risks of a class on the final model's scale, by quantile mapping.

    Only the folds' models judge the rare cases, so a difference in scale would look like a signal.
    ``weights`` are 0 for those cases.
    """
    scores = logit(proba[:, label].clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY))
    fewest = min(np.count_nonzero(weights[is_spare]), np.count_nonzero(weights[~is_spare]))
    levels = 1 - np.geomspace(0.9, tuning.CASES_OVER_LAST_QUANTILE / fewest, tuning.QUANTILES)
    old, new = (_quantiles(scores[side], weights[side], levels) for side in (~is_spare, is_spare))
    knots, place = np.unique(old, return_inverse=True)
    shifts = np.bincount(place, new - old) / np.bincount(place)
    before = scores[~is_spare]
    after = before + np.interp(before, knots, shifts)
    proba[~is_spare] *= (expit(-after) / expit(-before))[:, None]
    proba[~is_spare, label] = expit(after)


def _quantiles(values: Floats, weights: Floats, levels: Floats) -> Floats:
    order = np.argsort(values)
    shares = weights[order].cumsum() / weights.sum()
    return np.asarray(values[order][np.searchsorted(shares, levels)])


def _share_at_least(values: Floats) -> Floats:
    """Return, for each value, the share of the values that are at least as high."""
    below: Indices = np.searchsorted(np.sort(values), values)
    return np.asarray(1 - below / len(values))

"""Metrics of labelled decisions, from counts that can be added up over folds."""

from collections.abc import Sequence

import numpy as np

from costfa._base.arrays import Floats, Indices, Mask
from costfa._goals.loss import brier
from costfa._stats.estimates import Proportion

ACCURACIES = ("accuracy", "balanced_accuracy")
_CONFIDENCE_BINS = 10
"""More bins give a finer reliability diagram, with noisier points."""


def shares(
    confusion: Floats | Indices, classes: Sequence[str], information: float = 1
) -> dict[str, Proportion]:
    """Return both accuracies and each ``recall_<class>``, from a confusion matrix with a case.

    Balanced accuracy is the mean recall of the k classes that have a case. It varies as a share of
    ``k^2 / sum(1 / n_class)`` cases does. Each case counts as ``information`` independent ones.
    """
    sizes, right = information * confusion.sum(axis=1), information * confusion.diagonal()
    held = sizes > 0
    recalls = np.divide(right, sizes, out=np.full(len(sizes), np.nan), where=held)
    return {
        "accuracy": Proportion(right.sum() / sizes.sum(), sizes.sum()),
        "balanced_accuracy": Proportion(
            recalls[held].mean(), held.sum() ** 2 / (1 / sizes[held]).sum()
        ),
        **{f"recall_{name}": Proportion(recalls[at], sizes[at]) for at, name in enumerate(classes)},
    }


def reliability(confidence: Floats, right: Mask) -> Floats:
    """Return a reliability diagram's :func:`group_sums`, in equal bins of confidence."""
    bins = np.minimum(confidence * _CONFIDENCE_BINS, _CONFIDENCE_BINS - 1).astype(np.intp)
    return group_sums(bins, _CONFIDENCE_BINS, right, confidence)


def group_sums(group: Indices, n_groups: int, right: Mask, amount: Floats) -> Floats:
    """Return three rows: each group's cases, those that are right, and their total amount."""
    return np.array([np.bincount(group, each, n_groups) for each in (None, right, amount)], float)


def class_metrics(confusion: Floats | Indices) -> dict[str, Floats]:
    """Return each class's sensitivity, specificity and predictive values, or NaN if undefined."""
    hits, true, given = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    total = confusion.sum()
    clear = total - true - given + hits
    ratios = {
        "sensitivity": (hits, true),
        "specificity": (clear, total - true),
        "ppv": (hits, given),
        "npv": (clear, total - given),
    }
    return {
        name: np.divide(right, among, out=np.full(len(hits), np.nan), where=among > 1e-12 * total)
        for name, (right, among) in ratios.items()
    }


def brier_scores(proba: Floats, truth: Indices) -> Floats:
    """Return each case's Brier score. With two classes it is that of one, as in scikit-learn."""
    return brier(proba, truth) / (2 if proba.shape[1] == 2 else 1)


def auroc(proba: Floats, truth: Indices, weights: Floats) -> tuple[float, Floats]:
    """Return the area under the ROC curve, and each case's influence on it (DeLong et al. 1988).

    With more than two classes it is the mean of those present, each against the rest. With one
    class present it is NaN.
    """
    present, areas, influence = np.unique(truth), [], np.zeros(len(truth))
    if len(present) < 2:
        return np.nan, influence
    for label in present[1:] if proba.shape[1] == 2 else present:
        rank = np.unique(proba[:, label], return_inverse=True)[1]
        sides = [weights * (truth == label), weights * (truth != label)]
        own, others = (side / side.sum() for side in sides)
        # The share of the other side that each case outranks, counting a tie as a half.
        above_others, above_own = (
            ((totals := np.bincount(rank, side)).cumsum() - totals / 2)[rank]
            for side in (others, own)
        )
        areas.append(area := float(own @ above_others))
        influence += own * (above_others - area) + others * (1 - above_own - area)
    return min(float(np.mean(areas)), 1.0), influence / len(areas)

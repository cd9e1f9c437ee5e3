"""With no goal, a rare class that the features can find counts as much as a common one."""

from collections.abc import Callable

import numpy as np

from costfa._base.arrays import Floats, Indices
from costfa._stats.estimates import Proportion

_RARE = 0.2
"""A class with under this share of the commonest one's cases is rare. Higher gives up accuracy in
more problems, and lower lets more classes go unfound."""
_LEVEL = 0.005
"""The p-value under which a class counts as found. Higher finds a class with fewer cases, and more
often gives false alarms for noise."""


def balancing_costs(
    truth: Indices, weights: Floats, n_classes: int, labels_under: Callable[[Floats], Indices]
) -> Floats | None:
    """Return error costs that weigh the classes as balanced accuracy does, if a rare one is found.

    Missing a case costs the commonest class's share over that of its own class. A rare class that
    the features cannot find keeps a cost of 1, since its weight would bring only false alarms.

    Parameters
    ----------
    truth, weights : ndarray of shape (cases,)
    n_classes : int
    labels_under : callable
        From a matrix of error costs, to these cases' held-out labels under it.

    Returns
    -------
    ndarray of shape (classes, classes), or None
        None if no class is both rare and found.
    """
    shares = np.bincount(truth, weights, n_classes)
    ratios = shares.max() / np.where(shares > 0, shares, shares.max())
    rare = np.flatnonzero(ratios > 1 / _RARE)
    if not len(rare):
        return None
    mistakes = 1 - np.eye(n_classes)
    labels = labels_under(mistakes * ratios[:, None])
    unfound = [label for label in rare.tolist() if not _is_found(label, truth, labels, weights)]
    if len(unfound) == len(rare):
        return None
    ratios[unfound] = 1
    return np.asarray(mistakes * ratios[:, None])


def _is_found(label: int, truth: Indices, labels: Indices, weights: Floats) -> bool:
    """Say whether a class's cases get its label significantly more often than all cases do."""
    given = labels == label
    recall = Proportion.of(given, weights * (truth == label))
    return recall.p_value_over(Proportion.of(given, weights).value) <= _LEVEL

"""With no goal, a rare class that the features can find counts as much as a common one."""

from collections.abc import Callable

import numpy as np

from costfa._base.arrays import Floats, Indices
from costfa._stats.estimates import Proportion

_RARE = 0.2
"""A class with under this share of the commonest one's cases is rare. Higher gives up accuracy in
more problems, and lower lets more classes go unfound."""
FOUND_LEVEL = 0.005
"""The p-value under which a class counts as found. It is strict since the same cases chose the
features. Higher finds a class with fewer cases, and more often gives false alarms for noise."""


def rare_classes(shares: Floats | Indices) -> list[int]:
    """Return the classes that are rare, given each one's share or number of cases."""
    return list(np.flatnonzero((shares > 0) & (shares < _RARE * shares.max())).tolist())


def balancing_costs(
    truth: Indices,
    weights: Floats,
    n_classes: int,
    labels_under: Callable[[Floats], Indices],
    level: float = FOUND_LEVEL,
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
    level : float
        The p-value under which a class counts as found.

    Returns
    -------
    ndarray of shape (classes, classes), or None
        None if no class is both rare and found.
    """
    shares = np.bincount(truth, weights, n_classes)
    rare = rare_classes(shares)
    if not rare:
        return None
    ratios = shares.max() / np.where(shares > 0, shares, shares.max())
    mistakes = 1 - np.eye(n_classes)
    labels = labels_under(mistakes * ratios[:, None])
    unfound = [label for label in rare if _p_value(label, truth, labels, weights) > level]
    if len(unfound) == len(rare):
        return None
    ratios[unfound] = 1
    return np.asarray(mistakes * ratios[:, None])


def _p_value(label: int, truth: Indices, labels: Indices, weights: Floats) -> float:
    """Test whether a class's cases get its label more often than all cases do."""
    given = labels == label
    recall = Proportion.of(given, weights * (truth == label))
    return recall.p_value_over(Proportion.of(given, weights).value)

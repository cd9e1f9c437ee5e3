"""Linear discriminant analysis, with the correlations shrunk to 0 (Ledoit and Wolf 2004).

From few cases it is steadier than a logistic regression. With all the shrinkage it is naive Bayes.
"""

import numpy as np

from costfa.plugin import Floats

_FLOOR = (
    0.05  # of a column's variance and of the shrinkage, so that no class is told with certainty
)


def fit_discriminant(table: Floats, targets: Floats, weights: Floats) -> Floats:
    """Return the coefficients of the log-likelihood ratios, with the intercepts as the last row."""
    from sklearn.covariance import ledoit_wolf_shrinkage

    n, own = weights.sum(), targets * weights
    centre = np.average(table, 0, weights)
    # One more case at the centre pulls in the mean of a class with few cases.
    means = own @ (table - centre) / (own.sum(axis=1, keepdims=True) + 1)
    within = (table - centre - targets.T @ means) * np.sqrt(weights)[:, None]
    scale = np.sqrt(((within**2).sum(axis=0) + 1) / n + _FLOOR * table.var(axis=0))
    within /= scale
    shrinkage = 1.0
    if len(table) > 1:
        shrinkage = max(ledoit_wolf_shrinkage(within, assume_centered=True), _FLOOR)
    correlations = (1 - shrinkage) * within.T @ within / n
    np.fill_diagonal(correlations, 1)
    slopes = np.linalg.solve(correlations, (means / scale).T) / scale[:, None]
    return np.vstack([slopes, -centre @ slopes - (means * slopes.T).sum(axis=1) / 2])

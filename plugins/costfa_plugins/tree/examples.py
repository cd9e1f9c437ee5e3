"""What a tree is grown on: the training cases and mixtures of them, scored by a stronger model.

That is distillation, with the mixtures of Bucilă, Caruana and Niculescu-Mizil (2006). A model's
probabilities vary less than labels do, so a split deep in the tree no longer follows a few cases.
"""

import attrs
import numpy as np

from costfa.plugin import Floats, Indices, Mask, Model
from costfa_plugins._numerics import ranks
from costfa_plugins.tree import tuning
from costfa_plugins.tree.nodes import BARRED


@attrs.frozen(eq=False)
class Examples:
    """Cases with a column for every feature.

    Attributes
    ----------
    values : ndarray of shape (cases, features)
        ``BARRED`` where the rule ``never`` keeps a value from a case.
    proba : ndarray of shape (cases, classes)
    weights : ndarray of shape (cases,)
    is_real : ndarray of shape (cases,)
        False for a mixture.
    recorded : ndarray of shape (cases, features)
        Marks the values of real cases that were not imputed. Each side of a split needs enough.
    """

    values: Floats
    proba: Floats
    weights: Floats
    is_real: Mask
    recorded: Mask

    def __len__(self) -> int:
        return len(self.weights)

    def take(self, rows: Indices) -> "Examples":
        """Return some of them, with weights that add up to the number of real cases."""
        weights, is_real = self.weights[rows], self.is_real[rows]
        weights = weights * is_real.sum() / weights.sum()
        return Examples(self.values[rows], self.proba[rows], weights, is_real, self.recorded[rows])


def distilled(real: Examples, teacher: Model, seed: int) -> Examples:
    """Add mixtures to some labelled cases, and give them all the teacher's probabilities."""
    rng = np.random.default_rng([seed, 17])
    copies = min(tuning.EXAMPLES // len(real) - 1, tuning.MOST_MIXTURES)
    parents = np.tile(np.arange(len(real)), max(copies, 0))
    values = np.vstack([real.values, _mixed(real, parents, rng)])
    read = values[:, list(teacher.features)]
    proba = np.array(teacher.predict_proba(np.where(read == BARRED, np.nan, read)), np.float64)
    proba[: len(real)] += tuning.LABEL_SHARE * (real.proba - proba[: len(real)])
    weights = np.append(real.weights, real.weights[parents])
    every = np.arange(len(values))
    recorded = np.pad(real.recorded, ((0, len(parents)), (0, 0)))
    return Examples(values, proba, weights, every < len(real), recorded).take(every)


def _mixed(real: Examples, parents: Indices, rng: np.random.Generator) -> Floats:
    """Copy some cases, and give each some of the values of a similar case of its class."""
    from scipy.special import ndtri
    from sklearn.neighbors import NearestNeighbors

    own, labels = real.values[parents], real.proba.argmax(axis=1)
    if not own.size:
        return own
    places = ranks(real.values).astype(np.float64)
    places = (places - places.mean(axis=0)) / np.maximum(places.std(axis=0), 1e-9)
    theirs = own.copy()
    for label in np.flatnonzero(np.bincount(labels) > 1):
        rows, copies = np.flatnonzero(labels == label), labels[parents] == label
        search = NearestNeighbors(n_neighbors=min(tuning.NEIGHBOURS, len(rows) - 1))
        nearest = rows[search.fit(places[rows]).kneighbors(return_distance=False)]
        choices = rng.integers(nearest.shape[1], size=copies.sum())
        theirs[copies] = real.values[nearest[np.searchsorted(rows, parents[copies]), choices]]
    # Correlated features are taken together, or two tests of one thing would both seem useful.
    correlations = places.T @ places / len(places)
    draws = rng.multivariate_normal(np.zeros(own.shape[1]), correlations, len(own))
    is_taken = np.abs(draws) < ndtri(0.5 + tuning.MIXED_SHARE / 2)
    return np.where(is_taken & (own != BARRED) & (theirs != BARRED), theirs, own)

"""Finding blanks that are not at random, for which the reading matters."""

from collections.abc import Sequence

import numpy as np

from costfa._base.arrays import Floats, Indices, Mask, mid_ranks
from costfa._base.messages import listing
from costfa._buying.masks import patterns
from costfa._contracts.fitting import stratified_folds
from costfa._records.imputation import BLANK_RANK

_LEVEL, _LEAST_Z = 0.001, 3.5
"""The chance of a false finding by the chi-square test, and a like limit for a forest's."""
_LEAST_OF_LABEL, _LEAST_OF_BLANKS = 0.01, 0.25
"""The shares of their variance that must be explained for a finding to matter."""
_FEWEST = 20
"""Blanks, and values, that a column needs for a forest to look at it."""
_MOST_CASES, _MOST_COLUMNS, _N_TREES = 3000, 12, 16
"""More would find weaker patterns, and take longer."""


def finding(
    names: Sequence[str],
    blank: Mask,
    values: Floats,
    labels: Indices,
    groups: Indices | None,
    seed: int,
) -> str | None:
    """Say how some blanks depend on the label or on other values, if they clearly do.

    ``values`` must not show where the blanks are.
    """
    n_independent = len(labels) if groups is None else len(np.unique(groups))
    if alone := _predict_label_alone(blank, labels, n_independent):
        return f"Whether {listing(names[j] for j in alone)} is blank predicts the label."
    rows = np.random.default_rng([seed, 14]).permutation(len(labels))[:_MOST_CASES]
    blank, labels, groups = blank[rows], labels[rows], None if groups is None else groups[rows]
    rarer = np.minimum(blank.sum(axis=0), (~blank).sum(axis=0))
    distinct = patterns(blank.T)[0]
    columns = distinct[np.argsort(-rarer[distinct], kind="stable")][:_MOST_COLUMNS]
    columns = np.sort(columns[rarer[columns] >= _FEWEST])
    if not len(columns):
        return None
    halves = stratified_folds(labels, 2, seed, groups)
    flags = labels[:, None] == np.argsort(-np.bincount(labels), kind="stable")[:_MOST_COLUMNS]
    if _are_predicted(flags, blank[:, columns], halves, _LEAST_OF_LABEL).any():
        return f"Which of {listing(names[j] for j in columns)} are blank predicts the label."
    ranks = [mid_ranks(column, BLANK_RANK) for column in values[rows].T]
    others = np.column_stack([flags, *ranks])
    following = columns[_are_predicted(blank[:, columns], others, halves, _LEAST_OF_BLANKS)]
    if len(following):
        return f"Whether {listing(names[j] for j in following)} is blank depends on other values."
    switching = columns[_interact(blank[:, columns], flags, ranks, min(n_independent, len(rows)))]
    if len(switching):
        return (
            f"Whether {listing(names[j] for j in switching)} is blank changes what other values "
            "say of the label."
        )
    return None


def _interact(blank: Mask, flags: Mask, ranks: Sequence[Floats], n_independent: int) -> Mask:
    """Mark the columns whose blanks go with another link between some value and some class."""
    from scipy.special import chdtrc

    explained = np.zeros(blank.shape[1])
    blanks, classes = _standardised(blank), _standardised(flags)
    for column in ranks:
        products = _standardised(_standardised(column[:, None]) * classes)
        correlations = blanks.T @ products / len(blank)
        explained = np.maximum(explained, (correlations**2).max(axis=1))
    n_tests = blank.shape[1] * flags.shape[1] * len(ranks)
    is_clear = chdtrc(1, explained * n_independent) * n_tests < _LEVEL
    return np.asarray(is_clear & (explained >= _LEAST_OF_LABEL))


def _standardised(columns: Floats | Mask) -> Floats:
    spread = columns.std(axis=0)
    return np.asarray((columns - columns.mean(axis=0)) / np.where(spread > 0, spread, 1))


def _predict_label_alone(blank: Mask, labels: Indices, n_independent: int) -> list[int]:
    """Return the columns whose blanks depend on the label, by a chi-square test."""
    from scipy.special import chdtrc

    sizes, shares = np.bincount(labels), blank.mean(axis=0)
    # The test is unsound where the classes expect hardly a blank, or hardly a value.
    tested = np.flatnonzero(np.minimum(shares, 1 - shares) * len(labels) >= 5 * len(sizes))
    found = []
    for j in tested.tolist():
        by_class = np.bincount(labels, blank[:, j]) / sizes
        between = sizes @ (by_class - shares[j]) ** 2 / len(labels)
        explained = between / (shares[j] * (1 - shares[j]))
        p_value = chdtrc(len(sizes) - 1, explained * n_independent)
        if p_value * len(tested) < _LEVEL and explained >= _LEAST_OF_LABEL:
            found.append(j)
    return found


def _are_predicted(targets: Mask, inputs: Floats | Mask, halves: Indices, least: float) -> Mask:
    """Mark the targets of whose variance a cross-validated forest clearly explains a share."""
    from sklearn.ensemble import ExtraTreesRegressor

    if not np.ptp(halves):
        return np.zeros(targets.shape[1], bool)
    truth, predicted = targets.astype(np.float64), np.empty(targets.shape)
    forest = ExtraTreesRegressor(_N_TREES, min_samples_leaf=5, random_state=0)
    for held in (halves == 0, halves == 1):
        forest.fit(inputs[~held], truth[~held] if truth.shape[1] > 1 else truth[~held, 0])
        predicted[held] = forest.predict(inputs[held]).reshape(held.sum(), -1)
    gains = (truth - truth.mean(axis=0)) ** 2 - (truth - predicted) ** 2
    gain, error = gains.mean(axis=0), gains.std(axis=0) / np.sqrt(len(gains))
    return np.asarray((gain > _LEAST_Z * error) & (gain > least * truth.var(axis=0)))

"""Filling in tests that were never ordered, by chained equations within each class.

Each gap takes the value of a random recorded case in its leaf of a regression tree (Burgette and
Reiter 2010). The draws are random, so they keep a test's noise as well as its signal. This is sound
if ordering depended only on the class and on what is recorded ("missing at random").

Donors come from a case's own fold. Otherwise a held-out case would share values, and their noise,
with training cases of its class, and the estimates would be too high.
"""

import numpy as np

from costfa._base.arrays import Floats, Indices, Mask, commonest, mid_ranks

BLANK_RANK = -0.5  # below every value's
_SWEEPS = 3  # more let the imputed values settle, and take longer
_LEAF = 5  # donors: fewer follow the other columns closely, and reuse the same values
_MOST_DONORS = 4000  # for one tree: more are closer, and slower
_FEWEST_DONORS, _DONORS_A_GAP = 200, 10  # the same, where the imputing is quick
_FEW_GAPS = 0.05  # up to this share of a column, quick imputing fits it in the last sweep alone
_MOST_PREDICTORS = 24  # the best correlated: more find interactions, and take longer
_MOST_CATEGORIES = 12  # told apart in a target: more are slower
_SAME_PANEL = 0.9  # the share of one column's gaps that another must have, to be drawn with it
_RIDGE = 0.1  # a case: higher steadies the linear predictor, and blunts it


def donors(
    values: Floats,
    gaps: Mask,
    labels: Indices,
    folds: Indices,
    categorical: Mask,
    scarce: Mask,
    seed: int,
    *,
    quick: bool = False,
) -> Indices:
    """Return, for each cell, the case whose value it takes: its own unless it is a gap.

    The cases of fold -1 are not imputed.

    Where a class's values are ``scarce``, as classes by features, donors come from every class, so
    that no signal is invented. With ``quick``, the work follows the number of gaps. A run with a
    source is not quick, since a stored study must repeat its course.
    """
    rng, (n, width) = np.random.default_rng([seed, 11]), values.shape
    ranks = np.column_stack([mid_ranks(column, BLANK_RANK) for column in values.T])
    taken = np.tile(np.arange(n, dtype=np.int32)[:, None], width)
    order = [j for j in np.argsort(gaps.sum(axis=0), kind="stable") if 0 < gaps[:, j].sum() < n]
    # A panel's columns are drawn in turn without each other's last draws (blocked Gibbs sampling).
    mates = {j: gaps[gaps[:, j]].mean(axis=0) >= _SAME_PANEL for j in order}
    cells = np.unique(np.array([labels, folds])[:, folds >= 0], axis=1).T.tolist()
    members = [(c, np.flatnonzero((labels == c) & (folds == fold))) for c, fold in cells]
    usable = np.asarray(~gaps.any(axis=0))
    is_sparse = quick & (gaps.mean(axis=0) <= _FEW_GAPS)
    for sweep in range(_SWEEPS):
        for at, j in enumerate(order):
            later = np.isin(np.arange(width), order[at:])
            others = np.flatnonzero(usable & ~(later & mates[j]))
            if is_sparse[j] and sweep < _SWEEPS - 1:
                if sweep:
                    continue
                others = others[:0]  # A random draw is enough to start from.
            for label, own in members:
                if len(wanting := own[gaps[own, j]]):
                    alike = ~gaps[:, j] & ((labels == label) | scarce[label, j])
                    pool = np.flatnonzero(alike & (folds == folds[own[0]]))
                    pool = pool if len(pool) else np.flatnonzero(alike)
                    pool = rng.permutation(pool)[:_MOST_DONORS]
                    if quick:
                        pool = pool[: max(_FEWEST_DONORS, _DONORS_A_GAP * len(wanting))]
                    target = _indicators(ranks[pool, j]) if categorical[j] else ranks[pool, j, None]
                    known, new = (ranks[np.ix_(rows, others)] for rows in (pool, wanting))
                    taken[wanting, j] = drawn = pool[_matched(known, target, new, rng)]
                    ranks[wanting, j] = ranks[drawn, j]
            usable[j] = True
    return taken.astype(np.intp)


def _matched(known: Floats, target: Floats, new: Floats, rng: np.random.Generator) -> Indices:
    """Return a random known case from each new one's leaf."""
    from sklearn.tree import DecisionTreeRegressor

    if not known.shape[1] or len(known) < 2 * _LEAF:
        return rng.integers(len(known), size=len(new))
    centre, scale = known.mean(axis=0), known.std(axis=0) + 1e-6
    known, new, target = (known - centre) / scale, (new - centre) / scale, target - target.mean(0)
    best = np.argsort(-np.abs(known.T @ target).max(axis=1), kind="stable")[:_MOST_PREDICTORS]
    known, new = known[:, best], new[:, best]
    # A tree misses many weak correlations, so it also gets a linear prediction, left out by case.
    solved = np.linalg.solve(known.T @ known + _RIDGE * len(known) * np.eye(len(best)), known.T)
    slopes, leverage = solved @ target, np.einsum("ij,ji->i", known, solved)[:, None]
    known = np.hstack([known, (known @ slopes - leverage * target) / (1 - leverage)])
    new = np.hstack([new, new @ slopes])
    # Checking such small inputs would take longer than fitting them. A tree needs 32-bit floats.
    fitted_on, asked = (np.ascontiguousarray(each, np.float32) for each in (known, new))
    tree = DecisionTreeRegressor(min_samples_leaf=_LEAF, random_state=0)
    tree.fit(fitted_on, target, check_input=False)
    leaves, wanted = (tree.apply(each, check_input=False) for each in (fitted_on, asked))
    order = np.argsort(leaves, kind="stable")
    first, last = (np.searchsorted(leaves[order], wanted, side) for side in ("left", "right"))
    return np.asarray(order[rng.integers(first, last)])


def _indicators(codes: Floats) -> Floats:
    return np.asarray(codes[:, None] == commonest(codes, _MOST_CATEGORIES), np.float64)

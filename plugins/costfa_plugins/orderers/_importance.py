"""How much one tree owes to each feature."""

import numpy as np

from costfa.plugin import Floats, Indices
from costfa_plugins.orderers._forest import Tree


def by_permutation(tree: Tree, labels: Indices, rng: np.random.Generator) -> Floats:
    """Return the rise in out-of-bag error when each feature's values are shuffled.

    The error is half the Brier score, which in a pure leaf is 1 for a mistake and else 0.
    """
    d = tree.codes.shape[1]
    cases, nodes, leaves = tree.paths()
    shares = _class_counts(tree, np.arange(len(labels)), leaves, labels)
    shares /= np.maximum(shares.sum(axis=1, keepdims=True), 1)
    errors = (1 + (shares**2).sum(axis=1, keepdims=True)) / 2 - shares
    left_out = np.flatnonzero(tree.counts == 0)
    if len(left_out) < 2:
        return np.zeros(d)
    # Shuffling a feature can move a case only from the first node on its path that tests it.
    out_of_bag = tree.counts[cases] == 0
    cases, nodes = cases[out_of_bag], nodes[out_of_bag]
    _, first = np.unique(cases * d + tree.feature[nodes], return_index=True)
    cases, nodes = cases[first], nodes[first]
    shuffled = tree.feature[nodes]
    used, column = np.unique(shuffled, return_inverse=True)
    donors = rng.permuted(np.tile(left_out, (len(used), 1)), axis=1)
    lent = tree.codes[donors[column, np.searchsorted(left_out, cases)], shuffled]
    going = np.arange(len(cases))
    while len(going):
        tested = tree.feature[nodes[going]]
        values = np.where(tested == shuffled[going], lent[going], tree.codes[cases[going], tested])
        nodes[going] = tree.child(nodes[going], values)
        going = going[tree.left[nodes[going]] >= 0]
    rise = errors[nodes, labels[cases]] - errors[leaves[cases], labels[cases]]
    return np.asarray(np.bincount(shuffled, rise, d) / len(left_out))


def by_impurity(tree: Tree, labels: Indices) -> Floats:
    """Return the fall in Gini impurity at each feature's splits."""
    cases, nodes, leaves = tree.paths()
    visitors = np.concatenate([cases, np.arange(len(labels))])
    counts = _class_counts(tree, visitors, np.concatenate([nodes, leaves]), labels)
    purity = (counts**2).sum(axis=1) / np.maximum(counts.sum(axis=1), 1)
    splits = np.flatnonzero(tree.left >= 0)
    gain = purity[tree.left[splits]] + purity[tree.right[splits]] - purity[splits]
    return np.asarray(np.bincount(tree.feature[splits], gain, tree.codes.shape[1]) / len(labels))


def _class_counts(tree: Tree, cases: Indices, nodes: Indices, labels: Indices) -> Floats:
    k = int(labels.max()) + 1
    counts = np.bincount(nodes * k + labels[cases], tree.counts[cases], len(tree.left) * k)
    return counts.astype(np.float64).reshape(-1, k)

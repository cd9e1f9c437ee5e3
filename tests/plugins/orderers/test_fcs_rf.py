import itertools

import attrs
import numpy as np
import pandas as pd
import pytest
from scipy.stats import chisquare
from sklearn.ensemble import RandomForestClassifier

import costfa
from costfa._estimators.preparation import set_up
from costfa.errors import CostfaWarning, SettingError
from costfa.plugin import Column, LearnContext, order_context
from costfa_plugins.orderers._forest import grow
from costfa_plugins.orderers._importance import by_impurity, by_permutation
from costfa_plugins.orderers.fcs_rf import FCSRF, draw_weights


def learning(values, labels, categorical=()):
    columns = tuple(
        Column(f"x{j}", tuple("abcdefgh") if j in categorical else None)
        for j in range(values.shape[1])
    )
    classes = tuple(map(str, range(labels.max() + 1)))
    return LearnContext(values=values, labels=labels, columns=columns, classes=classes)


def ordering(X, y, prices, rows=None, source=None, **settings):
    return order_context(set_up({"prices": prices, **settings}, X, y, source).context, rows)


def ranked(context, **options):
    return [context.gate.names[j] for j in FCSRF(**{"n_trees": 50, **options}).order(context)]


def twins(seed=0, n=400):
    """Two equally telling features, and noise."""
    rng = np.random.default_rng(seed)
    y = np.arange(n) % 2
    X = pd.DataFrame(rng.normal(size=(n, 3)), columns=["a", "b", "noise"])
    X[["a", "b"]] += 1.5 * y[:, None]
    return X, y


@pytest.mark.parametrize(
    ("prices", "strength", "expected"),
    [
        ([8, 1, 4, 2], 1, [1 / 8, 1, 1 / 4, 1 / 2]),
        ([8e9, 1e9, 4e9, 2e9], 1, [1 / 8, 1, 1 / 4, 1 / 2]),
        ([8e-9, 1e-9, 4e-9, 2e-9], 1, [1 / 8, 1, 1 / 4, 1 / 2]),
        ([3, 1, 2], 2, [1 / 9, 1, 1 / 4]),
        ([8, 1, 4, 2], 0, [1, 1, 1, 1]),
        ([1, 1, 1, 0], 1, [1, 1, 1, 2]),
        ([0, 0, 0], 1, [1, 1, 1]),
    ],
)
def test_nodes_draw_features_inversely_to_their_price(prices, strength, expected):
    rng = np.random.default_rng(0)
    context = learning(rng.normal(size=(300, len(prices))), rng.integers(2, size=300))
    counts = np.zeros(len(prices))
    # With one candidate a node, and enough cases there to split, a node splits on what it drew.
    for tree in grow(context, draw_weights(np.array(prices, float), strength), 500, 1):
        top = [node for node in (0, tree.left[0], tree.left[0] + 1) if tree.left[node] >= 0]
        counts += np.bincount(tree.feature[top], minlength=len(prices))
    assert counts.sum() > 1000
    assert chisquare(counts, counts.sum() * np.array(expected) / sum(expected)).pvalue > 0.001


def test_several_candidates_are_drawn_by_weight_without_replacement():
    rng = np.random.default_rng(0)
    labels, values = np.arange(60) % 2, rng.normal(size=(60, 4))
    values[:, 3] = labels  # It wins the root whenever it is drawn.
    p = np.array([1, 1 / 2, 1 / 3, 1 / 4]) / (25 / 12)
    chance = p[3] + sum(p[j] * p[3] / (1 - p[j]) for j in range(3))
    trees = grow(learning(values, labels), draw_weights(np.arange(1.0, 5), 1), 2000)
    assert np.mean([tree.feature[0] == 3 for tree in trees]) == pytest.approx(chance, abs=0.03)


@pytest.mark.parametrize("importance", ["permutation", "impurity"])
@pytest.mark.parametrize(("cheap", "dear"), [("a", "b"), ("b", "a")])
def test_the_cheap_twin_ranks_first(cheap, dear, importance):
    context = ordering(*twins(), {cheap: 1, dear: 10, "noise": 10})
    assert ranked(context, pilot=1.0, importance=importance)[0] == cheap


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("cheap", "dear"), [("a", "b"), ("b", "a")])
def test_cheap_noise_ranks_below_both_twins(cheap, dear, seed):
    context = ordering(*twins(seed), {cheap: 1, dear: 10, "noise": 1}, random_state=seed)
    assert ranked(context, pilot=1.0) == [cheap, dear, "noise"]


def mixed(k):
    rng = np.random.default_rng(k)
    labels = np.arange(120) % k
    values = rng.normal(size=(120, 4)) + labels[:, None] * [1, 0, 0.5, 0]
    values[:, 1] = (labels * 3 + rng.integers(3, size=120)) % 8
    values[rng.random(values.shape) < 0.1] = np.nan
    return learning(values, labels, categorical=[1])


def leaf_of(tree, codes):
    node = np.array([0])
    while tree.left[node[0]] >= 0:
        node = tree.child(node, codes[tree.feature[node]])
    return node[0]


@pytest.mark.parametrize("k", [2, 5])
def test_trees_are_read_back_as_they_were_grown(k):
    context = mixed(k)
    for tree in grow(context, np.array([1, 4, 2, 3.0]), 5, 3):
        drawn = tree.counts > 0
        leaves = np.array([leaf_of(tree, codes) for codes in tree.codes[drawn]])
        assert tree.leaves.tolist() == [leaf_of(tree, codes) for codes in tree.codes]
        assert set(leaves) == set(np.flatnonzero(tree.left < 0))
        kinds = pd.Series(context.labels[drawn]).groupby(leaves).transform("nunique")
        assert np.mean(kinds == 1) > 0.9


@pytest.mark.parametrize("k", [2, 3])
def test_permutation_importance_equals_shuffling_whole_columns(k):
    class Rolling:
        def permutation(self, rows):
            return np.roll(rows, 1)

    context = mixed(k)
    labels = context.labels
    (tree,) = grow(context, np.ones(4), 1)
    leaves = np.array([leaf_of(tree, codes) for codes in tree.codes])
    out = tree.counts == 0

    def error(codes):
        shares = [
            np.bincount(labels[here], tree.counts[here], k) / tree.counts[here].sum()
            for here in (leaves == leaf_of(tree, each) for each in codes)
        ]
        return ((shares - np.eye(k)[labels[out]]) ** 2).sum(axis=1).mean() / 2

    expected = []
    for j in range(4):
        codes = tree.codes[out]
        codes[:, j] = np.roll(codes[:, j], 1)
        expected.append(error(codes) - error(tree.codes[out]))
    assert by_permutation(tree, labels, Rolling()) == pytest.approx(expected)


def test_a_cost_blind_forest_weighs_features_as_scikit_learn_does():
    rng = np.random.default_rng(0)
    labels = np.arange(600) % 3
    values = rng.normal(size=(600, 4)) + labels[:, None] * [0, 0.5, 1, 2]
    ours = sum(by_impurity(t, labels) for t in grow(learning(values, labels), np.ones(4), 60))
    peer = RandomForestClassifier(60, random_state=0).fit(values, labels).feature_importances_
    assert ours / ours.sum() == pytest.approx(peer, abs=0.06)


@pytest.mark.parametrize("k", [2, 4])
def test_categories_gaps_and_extreme_scales_all_count(k):
    rng = np.random.default_rng(0)
    y = rng.integers(k, size=400)
    X = pd.DataFrame(
        {
            "id": [f"case {i}" for i in rng.permutation(400)],
            "noise": rng.normal(size=400),
            "blank": np.nan,
            "kind": [
                f"c{c}" for c in (y + (rng.random(400) < 0.3)) % k + k * rng.integers(3, size=400)
            ],
            "gap": np.where((y == 0) ^ (rng.random(400) < 0.1), np.nan, rng.normal(size=400)),
            "tiny": (y + rng.normal(size=400) / 2) * 1e-200,
        }
    )
    context = ordering(X, y, None, schema={"categorical": ["id"], "not_ordered": []})
    assert set(ranked(context, pilot=1.0)[:3]) == {"kind", "gap", "tiny"}


def test_the_pilot_is_one_round_among_the_allowed_cases_and_is_billed():
    X, y = twins()
    calls = []

    def source(ids, names):
        calls.append((ids, names))
        return X.loc[ids, names]

    prices = {"a": 1, "b": 10, "noise": 0}
    context = ordering(X[[]], y, prices, np.arange(200, 400), source, train_budget=1e6)
    assert set(ranked(context)) == {"a", "b"}
    ((ids, names),) = calls
    assert (len(ids), names) == (100, ["a", "b", "noise"])
    assert 200 <= ids.min() < 220 < 380 < ids.max()
    assert context.gate.bill().total == 100 * 11


@pytest.mark.parametrize(("pilot", "size"), [(30, 30), (0.5, 200), (1.0, 400), (1000, 400)])
def test_the_pilot_has_the_size_asked_for_and_every_class(pilot, size):
    X, y = twins()
    y[7] = 2
    context = ordering(X, y, None)
    ranked(context, pilot=pilot, n_trees=1)
    piloted = context.gate.bill().bought.all(axis=1)
    assert piloted.sum() == size
    assert piloted[7]


def test_complete_cases_are_used_for_nothing():
    X, y = twins()
    context = ordering(X, y, None)
    whole = FCSRF(n_trees=5).importances(context)
    assert FCSRF(n_trees=5, pilot=10).importances(context) == whole


def test_the_pilot_leaves_money_for_the_rest():
    context = ordering(*twins(), None, train_budget=200)
    with pytest.warns(CostfaWarning, match="covers a random 33"):
        ranked(context)
    assert context.gate.remaining == 200 - 33 * 3


def test_a_budget_that_covers_a_pilot_of_every_case_is_not_short():
    context = ordering(*twins(), dict.fromkeys(["a", "b", "noise"], 0.1), train_budget=120)
    ranked(context, pilot=1.0, n_trees=1)
    assert context.gate.remaining == 0


def test_too_little_money_buys_no_pilot():
    context = ordering(*twins(), {"a": 3, "b": 2, "noise": 1}, train_budget=50)
    with pytest.warns(CostfaWarning, match="cheapest first"):
        assert ranked(context) == ["noise", "b", "a"]
    assert context.gate.remaining == 50


def test_the_seed_alone_sets_the_result():
    context = ordering(*twins(), None)
    found = [
        FCSRF(n_trees=60).importances(attrs.evolve(context, seed=seed, n_jobs=n_jobs))
        for seed, n_jobs in itertools.product((0, 1), (1, 3))
    ]
    assert found[0] == found[1] != found[2] == found[3]


@pytest.mark.parametrize(
    "option",
    [{"strength": -1}, {"pilot": 1}, {"pilot": 1.5}, {"n_trees": 0}, {"budget_share": 2}],
)
def test_a_bad_option_is_named(option):
    classifier = costfa.CostAwareClassifier(method="cfa", orderer={"name": "fcs-rf", **option})
    with pytest.raises(SettingError, match=next(iter(option))):
        classifier.fit(*twins())


def test_one_split_can_part_any_categories():
    codes = np.arange(200) % 8
    (tree,) = grow(learning(codes[:, None].astype(float), codes % 2, [0]), np.ones(1), 1)
    assert len(tree.left) == 3

import math
from collections import Counter

import numpy as np
import pytest
from sklearn.naive_bayes import CategoricalNB, GaussianNB

from costfa_plugins.learners.discrete_naive_bayes import DiscreteNaiveBayes, mdl_cuts
from costfa_plugins.learners.naive_bayes import NaiveBayes
from plugins.learners.cases import context_of, mixed, refuses


def entropy(pairs):
    counts = Counter(label for _, label in pairs).values()
    return -sum(count / len(pairs) * math.log2(count / len(pairs)) for count in counts)


def literal_cuts(pairs):
    """Fayyad and Irani's rule as it is usually stated, on sorted (value, label) pairs."""
    n = len(pairs)
    splits = [(pairs[:at], pairs[at:]) for at in range(1, n) if pairs[at - 1][0] < pairs[at][0]]
    if not splits:
        return []
    low, high = min(splits, key=lambda split: sum(len(side) * entropy(side) for side in split))
    gain = entropy(pairs) - (len(low) * entropy(low) + len(high) * entropy(high)) / n
    k, k_low, k_high = (len({label for _, label in side}) for side in (pairs, low, high))
    delta = math.log2(3**k - 2) - k * entropy(pairs) + k_low * entropy(low) + k_high * entropy(high)
    if gain <= (math.log2(n - 1) + delta) / n:
        return []
    return [*literal_cuts(low), (low[-1][0] + high[0][0]) / 2, *literal_cuts(high)]


def test_numbers_agree_with_scikit_learn():
    context = mixed(600, 3)
    values = context.values[:, :2]
    proba = NaiveBayes().fit(context_of(values, context.labels)).predict_proba(values)
    reference = GaussianNB(var_smoothing=0).fit(values, context.labels)
    np.testing.assert_allclose(proba, reference.predict_proba(values), atol=1e-12)


@pytest.mark.parametrize("learner", [NaiveBayes(), DiscreteNaiveBayes()])
def test_a_missing_value_counts_as_if_the_feature_were_not_there(learner):
    context = mixed(200, 3)
    new = np.where([True, False, False, True, False], np.nan, context.values)
    rest = context_of(context.values[:, [1, 2, 4]], context.labels, {2: 3})
    np.testing.assert_allclose(
        learner.fit(context).predict_proba(new), learner.fit(rest).predict_proba(rest.values)
    )


def test_a_flag_that_is_constant_in_one_class_gives_no_certainty():
    context = context_of([0, 0, 0, 0, 0, 1, 1, 1], [0] * 4 + [1] * 4)
    proba = NaiveBayes().fit(context).predict_proba(np.array([[1.0]]))
    np.testing.assert_allclose(proba, [[1 / 5, 4 / 5]])


@pytest.mark.parametrize(("n", "k"), [(30, 2), (60, 3), (300, 2), (400, 6)])
def test_cuts_follow_the_literal_rule(n, k):
    context = mixed(n, k)
    found = []
    for values in context.values.T:
        expected = literal_cuts(sorted(zip(values.tolist(), context.labels.tolist(), strict=True)))
        np.testing.assert_allclose(mdl_cuts(values, context.labels, k), expected)
        found += expected
    assert found


def test_binned_features_agree_with_scikit_learn():
    context = mixed(400, 3)
    predictor = DiscreteNaiveBayes().fit(context)
    bins = context.values.astype(int)
    for at, values in enumerate(context.values.T[:3]):
        np.testing.assert_array_equal(predictor.terms[at].cuts, mdl_cuts(values, context.labels, 3))
        bins[:, at] = np.digitize(values, predictor.terms[at].cuts, right=True)
    reference = CategoricalNB(min_categories=[1, 1, 1, 5, 3]).fit(bins, context.labels)
    np.testing.assert_allclose(
        predictor.predict_proba(context.values), reference.predict_proba(bins)
    )
    for term, table in zip(predictor.terms, reference.feature_log_prob_, strict=True):
        np.testing.assert_allclose(term.log_likelihood, table)


def test_a_value_on_a_cut_is_in_the_lower_bin_and_a_gap_is_past_the_last():
    (term,) = DiscreteNaiveBayes().fit(context_of([1] * 9 + [3] * 9, [0] * 9 + [1] * 9)).terms
    assert term.bins(np.array([-5, 2, 2.01, np.nan])).tolist() == [0, 0, 1, 2]


def test_the_discrete_learner_refuses_a_state_with_bell_curves():
    context = mixed(30, 2)
    assert refuses(DiscreteNaiveBayes, NaiveBayes().fit(context).export(), context.values)

"""What holds for every shipped learner."""

import copy
import pickle
import subprocess
import sys

import attrs
import numpy as np
import pytest

from costfa.plugin import Saved
from costfa_plugins.learners.boosted import XGBoost
from costfa_plugins.learners.discrete_naive_bayes import DiscreteNaiveBayes
from costfa_plugins.learners.j48 import J48
from costfa_plugins.learners.logistic import Logistic
from costfa_plugins.learners.naive_bayes import NaiveBayes
from costfa_plugins.learners.svm import SVM
from plugins.learners.cases import assert_probabilities, context_of, damaged, mixed, refuses

LEARNERS = {
    "naive-bayes": NaiveBayes(),
    "discrete-naive-bayes": DiscreteNaiveBayes(),
    "j48": J48(),
    "svm-rbf": SVM(),
    "svm-linear": SVM(kernel="linear"),
    "logistic": Logistic(),
    "xgboost": XGBoost(n_estimators=20),
}
NAN = np.nan
AWKWARD = {
    "two cases": ([0, 1], [0, 1], None),
    "a class each": ([[0, 1], [1, 0], [2, 2]], [0, 1, 2], {1: 3}),
    "thirty classes of one": (range(30), range(30), None),
    "a class of one": (range(21), [0] * 10 + [1] * 10 + [2], None),
    "wholly missing": ([[NAN, NAN]] * 4, [0, 1, 0, 1], {1: 2}),
    "no categories": ([[NAN, 1], [NAN, 2], [NAN, 3]], [0, 1, 1], {0: 0}),
    "missing in one class": ([[NAN, NAN], [NAN, NAN], [1, 0], [2, 1]], [0, 0, 1, 1], {1: 2}),
    "one value known": ([NAN, NAN, 3, NAN], [0, 0, 1, 1], None),
    "a category each": (range(40), [0, 1] * 20, {0: 40}),
    "the largest floats": ([-1.7e308, -1e308, 0, 1e308, 1.7e308] * 4, [0, 0, 1, 1, 1] * 4, None),
    "the smallest floats": ([0, 5e-324, 1e-323, 2e-323] * 5, [0, 0, 1, 1] * 5, None),
    "neighbouring floats": ([1 + 2**-52, 1 + 2**-51] * 10, [0, 1] * 10, None),
    "both ends at once": ([0, 1e-300, 2e-300, 1e300] * 5, [0, 0, 0, 1] * 5, None),
}


@pytest.fixture(params=LEARNERS)
def learner(request):
    return LEARNERS[request.param]


@pytest.mark.parametrize("k", [2, 3])
def test_it_learns_from_mixed_features_with_gaps(learner, k):
    new = mixed(600, k, missing=0.1, seed=1)
    proba = learner.fit(mixed(1000, k, missing=0.1)).predict_proba(new.values)
    assert_probabilities(proba, 600, k)
    assert (proba.argmax(axis=1) == new.labels).mean() > 0.78


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_cases_give_probabilities_before_and_after_saving(learner, name):
    values, labels, categories = AWKWARD[name]
    context = context_of(list(values), list(labels), categories)
    numeric = np.array([column.categories is None for column in context.columns])
    strange = [np.where(numeric, value, NAN) for value in (NAN, 0, 1.7e308, -1.7e308)]
    new = np.vstack([context.values, *strange])
    predictor = learner.fit(context)
    proba = predictor.predict_proba(new)
    assert_probabilities(proba, len(new), context.n_classes)
    restored = learner.restore(Saved(predictor.export()))
    np.testing.assert_array_equal(restored.predict_proba(new), proba)


def test_constant_features_give_the_prior(learner):
    context = context_of([[7, 1]] * 40, [0] * 30 + [1] * 10, {1: 3})
    proba = learner.fit(context).predict_proba(np.array([[7, 1], [-3, 2], [NAN, NAN]]))
    np.testing.assert_allclose(proba, [[0.75, 0.25]] * 3, atol=0.02)


@pytest.mark.parametrize(("factor", "shift"), [(2.0**-900, 0), (2.0**900, 0), (1, 2.0**40)])
def test_a_features_unit_and_origin_do_not_matter(learner, factor, shift):
    context = mixed(150, 3, missing=0.1)
    moved = context.values.copy()
    moved[:, 1] = moved[:, 1] * factor + shift
    expected = learner.fit(context).predict_proba(context.values)
    proba = learner.fit(attrs.evolve(context, values=moved)).predict_proba(moved)
    np.testing.assert_allclose(proba, expected, atol=2e-3)


@pytest.mark.parametrize("k", [2, 9])
def test_a_case_gets_the_same_bits_alone_or_in_any_batch(learner, k):
    predictor = learner.fit(mixed(10 * k, k))
    new = mixed(40, k, missing=0.2, seed=1).values
    together = predictor.predict_proba(new)
    alone = np.vstack([predictor.predict_proba(case[None]) for case in new])
    np.testing.assert_array_equal(alone, together)
    many = predictor.predict_proba(np.asfortranarray(np.tile(new, (500, 1))))
    np.testing.assert_array_equal(many, np.tile(together, (500, 1)))
    assert predictor.predict_proba(new[:0]).shape == (0, k)


@pytest.mark.parametrize("k", [2, 3])
def test_copies_and_refits_on_more_threads_predict_alike(learner, k):
    context = mixed(120, k, missing=0.1)
    predictor = learner.fit(context)
    for twin in (
        pickle.loads(pickle.dumps(predictor)),
        copy.deepcopy(predictor),
        learner.restore(Saved(predictor.export())),
        learner.fit(attrs.evolve(context, n_jobs=2)),
    ):
        np.testing.assert_array_equal(
            twin.predict_proba(context.values), predictor.predict_proba(context.values)
        )


def test_a_damaged_state_is_refused_or_harmless(learner):
    context = mixed(90, 3, missing=0.1)
    state = learner.fit(context).export()
    assert not refuses(learner, state, context.values)
    assert refuses(learner, state, context.values[:, :4])
    refused = [refuses(learner, spoilt, context.values) for spoilt in damaged(state)]
    assert np.mean(refused) > 0.5


def test_importing_a_learner_loads_no_heavy_library():
    modules = ", ".join({type(learner).__module__ for learner in LEARNERS.values()})
    code = f"import sys, {modules}; print(sys.modules.keys() & {{'sklearn', 'scipy', 'xgboost'}})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize(
    ("kind", "option", "value"),
    [
        (Logistic, "C", 0),
        (Logistic, "C", NAN),
        (Logistic, "C", np.inf),
        (Logistic, "C", "1"),
        (XGBoost, "n_estimators", 2.5),
        (XGBoost, "max_depth", True),
        (XGBoost, "subsample", 1.5),
        (J48, "confidence_factor", 0.6),
        (J48, "min_cases", 0),
        (J48, "laplace", "no"),
        (SVM, "kernel", "poly"),
        (SVM, "gamma", -1),
        (SVM, "gamma", 1e300),
    ],
)
def test_a_bad_option_is_named(kind, option, value):
    with pytest.raises((TypeError, ValueError), match=f"'{option}'"):
        kind(**{option: value})

import copy
import pickle

import numpy as np
import pytest
from scipy.special import expit, logit, softmax
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression

from costfa.plugin import CalibrationContext, Saved
from costfa_plugins.calibrators import Isotonic, Platt
from plugins.learners.cases import assert_probabilities, damaged, refuses


@pytest.fixture(params=[Platt(), Isotonic()], ids=["platt", "isotonic"])
def calibrator(request):
    return request.param


def fitted(calibrator, scores, labels):
    return calibrator.fit(CalibrationContext(scores=np.array(scores), labels=np.array(labels)))


def two_columns(log_odds):
    return np.column_stack([expit(np.negative(log_odds)), expit(log_odds)])


def overconfident(n, k, factor=3):
    """Return scores whose log-odds are too large, labels, and the true probabilities."""
    random = np.random.default_rng(0)
    log_odds = random.normal(size=(n, k))
    labels = (log_odds + random.gumbel(size=(n, k))).argmax(axis=1)
    return softmax(factor * log_odds, axis=1), labels, softmax(log_odds, axis=1)


@pytest.mark.parametrize(("k", "factor"), [(2, 3), (2, 0.1), (4, 2)])
def test_it_recovers_the_true_probabilities(calibrator, k, factor):
    scores, labels, truth = overconfident(8000, k, factor)
    proba = fitted(calibrator, scores, labels).predict_proba(scores)
    assert np.abs(proba - truth).mean() < 0.025 < np.abs(scores - truth).mean() / 2


def test_platt_agrees_with_logistic_regression_on_smoothed_targets():
    scores, labels, _ = overconfident(60, 2, factor=1.5)
    positives, negatives = labels.sum(), 60 - labels.sum()
    targets = np.where(labels, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    x = logit(scores[:, 1:])
    weights = 1e8 * np.append(targets, 1 - targets)  # heavy enough to drown the penalty
    reference = LogisticRegression(tol=1e-10)
    reference.fit(np.vstack([x, x]), [1] * 60 + [0] * 60, sample_weight=weights)
    proba = fitted(Platt(), scores, labels).predict_proba(scores)
    np.testing.assert_allclose(proba, (60 * reference.predict_proba(x) + 0.5) / 61, atol=1e-4)


def test_isotonic_agrees_with_scikit_learn_given_its_two_imagined_cases():
    scores, labels, _ = overconfident(200, 2)
    x, new = logit(scores[:, 1]), np.linspace(-20, 20, 201)
    reference = IsotonicRegression(out_of_bounds="clip")
    reference.fit([*x, x.min(), x.max()], [*labels, 1, 0])
    proba = fitted(Isotonic(), scores, labels).predict_proba(two_columns(new))
    np.testing.assert_allclose(proba[:, 1], reference.predict(new), atol=1e-8)


def test_ten_cases_never_reverse_the_ranking(calibrator):
    random = np.random.default_rng(0)
    ladder = two_columns(np.linspace(-60, 60, 241))
    for _ in range(40):
        scores = two_columns(random.normal(size=10) * random.choice([0.01, 1, 50]))
        proba = fitted(calibrator, scores, [0, 1] * 5).predict_proba(ladder)
        assert np.diff(proba[:, 1]).min() > -1e-15


def test_platt_keeps_a_strict_order_when_the_labels_run_against_the_scores():
    scores = two_columns(np.linspace(-3, 3, 10))
    proba = fitted(Platt(), scores, [1] * 5 + [0] * 5).predict_proba(scores)[:, 1]
    assert (np.diff(proba) > 0).all()
    np.testing.assert_allclose(proba, 0.5, atol=0.01)


@pytest.mark.parametrize("size", [0.1, 5, 800])
def test_a_handful_of_cases_gives_no_certainty(calibrator, size):
    predictor = fitted(calibrator, two_columns([-size] * 3 + [size] * 3), [0] * 3 + [1] * 3)
    seen, extreme = predictor.predict_proba(two_columns([size, 800]))[:, 1]
    assert 0.7 < seen <= 0.8
    assert extreme <= 13 / 14


def test_scores_that_have_rounded_to_one_are_still_told_apart(calibrator):
    scores = [[1e-18, 1]] * 100 + [[1e-90, 1]] * 100 + [[0, 1]] * 100
    labels = [0] * 90 + [1] * 10 + [0, 1] * 50 + [1] * 90 + [0] * 10
    proba = fitted(calibrator, scores, labels).predict_proba(np.array(scores)[::100])
    np.testing.assert_allclose(proba[:, 1], [0.1, 0.5, 0.9], atol=0.06)


def test_one_wildly_wrong_score_spoils_little(calibrator):
    scores, labels, truth = overconfident(1000, 2, factor=1)
    predictor = fitted(calibrator, [*scores, [1, 1e-300]], [*labels, 1])
    assert np.abs(predictor.predict_proba(scores) - truth).mean() < 0.05


def test_constant_scores_give_the_prior(calibrator):
    scores = [[0.1, 0.1, 0.8]] * 300
    proba = fitted(calibrator, scores, [0] * 150 + [1] * 100 + [2] * 50).predict_proba(
        np.array(scores[:1])
    )
    np.testing.assert_allclose(proba, [[1 / 2, 1 / 3, 1 / 6]], atol=0.01)


@pytest.mark.parametrize("labels", [[0, 1], [0, 1, 2], [0] * 10 + [1] * 10 + [2], [0, 0, 2]])
def test_rare_classes_keep_some_probability(calibrator, labels):
    sure = np.eye(max(labels) + 1)
    proba = fitted(calibrator, sure[labels], labels).predict_proba(sure)
    assert_probabilities(proba, len(sure), len(sure))
    assert proba.min() > 1e-3


@pytest.mark.parametrize("k", [2, 9])
def test_copies_and_lone_cases_get_the_same_bits(calibrator, k):
    scores, labels, _ = overconfident(100, k)
    predictor = fitted(calibrator, scores, labels)
    together = predictor.predict_proba(scores)
    for twin in (
        pickle.loads(pickle.dumps(predictor)),
        copy.deepcopy(predictor),
        calibrator.restore(Saved(predictor.export())),
    ):
        alone = np.vstack([twin.predict_proba(case[None]) for case in scores])
        np.testing.assert_array_equal(alone, together)
    assert predictor.predict_proba(scores[:0]).shape == (0, k)


def test_a_damaged_state_is_refused_or_harmless(calibrator):
    scores, labels, _ = overconfident(100, 3)
    state = fitted(calibrator, scores, labels).export()
    assert not refuses(calibrator, state, scores)
    assert np.mean([refuses(calibrator, spoilt, scores) for spoilt in damaged(state)]) > 0.5

import itertools

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC

from costfa_plugins.learners.svm import SVM, couple
from plugins.learners.cases import context_of, mixed


@pytest.mark.parametrize(
    ("learner", "reference"),
    [
        (SVM(), SVC()),
        (SVM(C=5, gamma=0.1), SVC(C=5, gamma=0.1)),
        (SVM(kernel="linear", C=0.5), LinearSVC(C=0.5, intercept_scaling=10)),
    ],
)
def test_log_odds_are_a_rising_line_of_scikit_learns_margins(learner, reference):
    train, new = mixed(200, 2), mixed(50, 2, seed=1).values[:, :3]
    values = train.values[:, :3]
    scaler = StandardScaler().fit(values)
    reference.fit(scaler.transform(values), train.labels)
    margins = reference.decision_function(scaler.transform(new))
    proba = learner.fit(context_of(values, train.labels)).predict_proba(new)
    assert np.corrcoef(np.log(proba[:, 1] / proba[:, 0]), margins)[0, 1] > 1 - 1e-6


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("k", [2, 4])
def test_confidence_is_near_accuracy_on_new_cases(kernel, k):
    new = mixed(3000, k, seed=1)
    proba = SVM(kernel=kernel).fit(mixed(600, k)).predict_proba(new.values)
    accuracy = (proba.argmax(axis=1) == new.labels).mean()
    assert proba.max(axis=1).mean() == pytest.approx(accuracy, abs=0.05)


def test_memorised_noise_gives_no_confidence():
    # A sigmoid on the training margins would state 0.99. Any one sample shows a signal by chance.
    stated = [
        SVM(C=100).fit(context_of(noise, [0, 1] * 100)).predict_proba(noise).max(axis=1)
        for noise in np.random.default_rng(0).normal(size=(10, 200, 10))
    ]
    assert np.mean(stated) < 0.55


def test_only_the_rbf_kernel_learns_a_ring():
    points = np.random.default_rng(0).normal(size=(300, 2))
    context = context_of(points, (np.hypot(*points.T) > 1.18).astype(int))
    rbf, linear = (
        (SVM(kernel).fit(context).predict_proba(points).argmax(axis=1) == context.labels).mean()
        for kernel in ("rbf", "linear")
    )
    assert rbf > 0.95
    assert linear < 0.7


def test_coupling_recovers_probabilities_that_the_pairs_agree_on():
    proba = np.array([0.1, 0.5, 0.15, 0.25])
    log_odds = [[np.log(second / first)] for first, second in itertools.combinations(proba, 2)]
    np.testing.assert_allclose(couple(np.array(log_odds)), [proba])


def test_coupling_minimises_the_disagreement_of_pairs_that_do_not():
    log_odds = np.array([1.0, -2.0, 0.5])
    pairs = list(zip(itertools.combinations(range(3), 2), expit(log_odds), strict=True))
    best = minimize(
        lambda p: sum((wins * p[i] - (1 - wins) * p[j]) ** 2 for (i, j), wins in pairs),
        np.full(3, 1 / 3),
        constraints={"type": "eq", "fun": lambda p: p.sum() - 1},
        tol=1e-14,
    )
    np.testing.assert_allclose(couple(log_odds[:, None]), [best.x], atol=1e-6)


def test_gamma_is_not_ignored_by_a_linear_kernel():
    with pytest.raises(ValueError, match="'gamma' belongs to the rbf kernel"):
        SVM(kernel="linear", gamma=1)

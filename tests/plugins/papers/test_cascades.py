"""The paper's cascades, against their definitions."""

import itertools

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine, make_classification
from sklearn.naive_bayes import GaussianNB

from clinic import PRICES, Lab, cfa, patients
from costfa.errors import CostfaWarning, SettingError

pytestmark = pytest.mark.filterwarnings("ignore:The goal is not met")


def algorithm_1(X, y, prices, threshold, select):
    """Return the models with their features, and a mask of what was bought."""
    ranked = np.argsort(prices, kind="stable").tolist()
    rows, models, bought = np.arange(len(X)), [], np.zeros(X.shape, bool)
    for n in range(max(1, np.sum(prices == 0)), len(ranked) + 1):
        if len(rows) < 3 or len(set(y[rows])) < 2:
            break
        bought[np.ix_(rows, ranked[:n])] = True
        model = GaussianNB().fit(X[rows][:, ranked[:n]], y[rows])
        models.append((model, ranked[:n]))
        rows = rows[select(model, X[rows][:, ranked[:n]], y[rows], threshold)]
    return models, bought


def algorithm_2(case, models, threshold):
    """Return a case's label, its confidence and the features bought for it."""
    for model, features in models:
        proba = model.predict_proba([case[features]])[0]
        if proba.max() >= threshold:
            break
    return model.classes_[proba.argmax()], proba.max(), features


SELECT = {
    "cfa": lambda model, X, y, threshold: model.predict_proba(X).max(axis=1) < threshold,
    "efa": lambda model, X, y, threshold: model.predict(X) != y,
    "cascade-all": lambda model, X, y, threshold: np.ones(len(y), bool),
}


def two_classes():
    X, y = make_classification(240, 6, n_informative=4, flip_y=0.1, random_state=1)
    return X, y, np.array([3, 0, 1.5, 1.5, 0, 8])


def three_classes_and_nothing_free():
    X, y = load_wine(return_X_y=True)
    return X[:, :7], y, np.array([4, 2, 1, 1, 0.25, 7, 9])


@pytest.mark.parametrize("threshold", [0.7, 0.95])
@pytest.mark.parametrize("data", [two_classes, three_classes_and_nothing_free])
@pytest.mark.parametrize("method", SELECT)
def test_purchases_labels_and_bill_are_those_of_algorithms_1_and_2(method, data, threshold):
    X, y, prices = data()
    new = np.arange(len(X)) % 6 == 0
    models, bought = algorithm_1(X[~new], y[~new], prices, threshold, SELECT[method])
    labels, confidences, features = zip(
        *(algorithm_2(case, models, threshold) for case in X[new]), strict=True
    )
    assert len(models) > 1

    ours = cfa(prices, method=method, learner=GaussianNB(), confidence=threshold)
    decisions = ours.fit(X[~new], y[~new]).decide(X[new])
    np.testing.assert_array_equal(ours.training_bill_.bought, bought)
    assert ours.training_bill_.total == (bought @ prices).sum()
    assert decisions.label.tolist() == list(labels)
    np.testing.assert_allclose(decisions.confidence, confidences)
    assert [np.flatnonzero(row).tolist() for row in decisions.bought] == list(map(sorted, features))
    assert decisions.cost.tolist() == [prices[each].sum() for each in features]
    assert (decisions.reason == "confident").tolist() == [c >= threshold for c in confidences]


def test_the_defaults_are_naive_bayes_and_a_confidence_of_90_percent():
    X, y = patients()
    named = cfa(learner="naive-bayes", confidence=0.9, orderer="cheapest-first").fit(X, y)
    np.testing.assert_array_equal(cfa().fit(X, y).predict_proba(X), named.predict_proba(X))


def test_disc_cfa_is_cfa_with_discrete_naive_bayes():
    X, y = patients()
    proba = cfa(method="disc-cfa").fit(X, y).predict_proba(X)
    np.testing.assert_array_equal(
        proba, cfa(learner="discrete-naive-bayes").fit(X, y).predict_proba(X)
    )
    assert not np.allclose(proba, cfa().fit(X, y).predict_proba(X))


def test_single_all_is_one_model_with_everything_bought():
    X, y, prices = two_classes()
    ours = cfa(prices, method="single-all", learner=GaussianNB()).fit(X, y)
    decisions = ours.decide(X)
    np.testing.assert_allclose(decisions.proba, GaussianNB().fit(X, y).predict_proba(X))
    assert ours.training_bill_.total == decisions.bill.total == 14 * len(X)


def test_rfa_has_the_sizes_of_cfa_on_nested_random_cases_and_bills_no_rehearsal():
    X, y, prices = two_classes()
    literal = cfa(prices, confidence=0.8).fit(X, y).training_bill_
    bills = [
        cfa(prices, method="rfa", confidence=0.8, random_state=seed).fit(X, y).training_bill_
        for seed in (0, 1)
    ]
    for bill in bills:
        np.testing.assert_array_equal(bill.bought.sum(axis=0), literal.bought.sum(axis=0))
        assert bill.total == literal.total
        assert (np.diff(bill.bought[:, np.argsort(prices, kind="stable")].astype(int)) <= 0).all()
    for first, second in itertools.combinations([literal, *bills], 2):
        assert (first.bought != second.bought).any()


def test_rfa_refuses_a_live_source_unless_it_is_given_the_sizes():
    X, y = patients()
    lab = Lab(X)
    with pytest.raises(SettingError, match="'sizes'"):
        cfa(method="rfa", train_budget=1e6).fit(X[["age"]], y, source=lab)
    assert lab.calls == 0
    sized = cfa(method={"name": "rfa", "sizes": [50, 20]}, train_budget=1e6)
    assert sized.fit(X[["age"]], y, source=lab).training_bill_.total == 50 * 1 + 20 * 2.5


@pytest.mark.parametrize("method", ["cascade-all", "single-all"])
def test_a_plan_that_cannot_fit_the_budget_says_so_before_buying(method):
    X, y = patients()
    lab = Lab(X)
    short = cfa(method=method, train_budget=30.5 * sum(PRICES.values()))
    with pytest.raises(CostfaWarning, match=r"would cost 1,620\.00.* a random 30 of them"):
        short.fit(X[["age"]], y, source=lab)  # warnings are errors, so this stops at the warning
    assert lab.calls == 0
    with pytest.warns(CostfaWarning):
        bought = short.fit(X[["age"]], y, source=lab).training_bill_.bought
    assert pd.Series(bought.sum(axis=1)).value_counts().to_dict() == {0: 90, 3: 30}


@pytest.mark.parametrize(
    ("method", "setting"),
    [
        ("cfa", {"error_cost": 5}),
        ("cfa", {"budget": 5}),
        ("cfa", {"min_accuracy": 0.9}),
        ("cfa", {"risk": 0.01}),
        ("efa", {"selector": "all"}),
        ("disc-cfa", {"learner": "j48"}),
        ("single-all", {"orderer": ["tsh"]}),
    ],
)
def test_a_setting_that_a_method_would_ignore_is_refused(method, setting):
    with pytest.raises(SettingError, match=f"'{method}' does not support '{next(iter(setting))}'"):
        cfa(method=method, **setting).fit(*patients())


def test_single_all_refuses_a_vote_among_its_one_stage():
    with pytest.raises(SettingError, match="no option 'combine'"):
        cfa(method={"name": "single-all", "combine": "vote"}).fit(*patients(40))

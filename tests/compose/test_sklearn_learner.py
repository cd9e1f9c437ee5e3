"""scikit-learn classifiers and pipelines as learners."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.svm import LinearSVC

from clinic import Lab, assert_same_decisions, cfa, patients
from costfa.errors import CostfaWarning, SettingError

pytestmark = pytest.mark.filterwarnings("ignore:The goal is not met")

X, Y = patients(blanks=0.1, classes=("a", "b", "c"))
NUMBERS = ["age", "tsh", "scan"]


def by_column(numbers=NUMBERS, categories=("ward",), encoder=None):
    scaled = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    categories = categories if callable(categories) else list(categories)
    columns = make_column_transformer((scaled, numbers), (encoder or OneHotEncoder(), categories))
    return make_pipeline(columns, LogisticRegression())


@pytest.mark.parametrize(
    "learner",
    [
        RandomForestClassifier(8, min_samples_leaf=5),
        HistGradientBoostingClassifier(max_iter=15, min_samples_leaf=5),
        make_pipeline(StandardScaler(), KNeighborsClassifier(9)),
        make_pipeline(StandardScaler(), LinearSVC()),
        RidgeClassifier(),
        by_column(),
        by_column(encoder=OrdinalEncoder()),
        by_column(make_column_selector(dtype_include="number"), make_column_selector("ward")),
    ],
    ids=lambda learner: type(learner).__name__,
)
def test_it_learns_from_text_and_blanks_the_same_way_each_time(learner):
    new, truth = patients(seed=1, classes=("a", "b", "c"))
    new.loc[0, "ward"] = "never seen"
    with pytest.warns(CostfaWarning, match="never seen"):
        first, second = (cfa(learner=learner).fit(X, Y).decide(new) for _ in range(2))
    assert (first.label == truth).mean() > 0.7
    assert_same_decisions(first, second)
    assert not hasattr(learner, "classes_")


def test_a_pipeline_answers_as_it_does_alone_with_its_own_imputer():
    ours = cfa(method="single-all", learner=by_column(), schema={"not_ordered": []}).fit(X, Y)
    np.testing.assert_allclose(ours.predict_proba(X), by_column().fit(X, Y).predict_proba(X))


def test_a_bare_classifier_gets_one_hot_categories_and_means_for_blanks():
    learner = RidgeClassifier(class_weight={"a": 9, "b": 1, "c": 1})
    table = pd.get_dummies(X.fillna(X[NUMBERS].mean()))
    ours = cfa(method="single-all", learner=learner, schema={"not_ordered": []}).fit(X, Y)
    np.testing.assert_array_equal(ours.predict(X), clone(learner).fit(table, Y).predict(table))


def test_a_stage_whose_features_a_pipeline_drops_answers_with_the_prior():
    ours = cfa(learner=by_column(["scan"], [])).fit(X, Y)
    np.testing.assert_allclose(ours.step({"age": 90}).so_far.proba, 1 / 3)
    assert ours.score(X, Y) > 0.7


def test_a_category_that_a_stage_never_met_does_not_crash_after_paying():
    table = X.assign(ward=["rare", *X.ward[1:]])
    ours = cfa(method={"name": "cfa", "out_of_fold": True}, learner=by_column()).fit(table, Y)
    assert np.isfinite(ours.predict_proba(table)).all()


@pytest.mark.parametrize(
    ("learner", "message"),
    [
        (LinearRegression(), "not a classifier"),
        (LogisticRegression, r"Pass an instance: LogisticRegression\(\)"),
        (make_pipeline(StandardScaler(), LogisticRegression(tol=-1)), "'tol' parameter"),
        (by_column(["age", "thsh"]), "'thsh'.*Did you mean 'tsh'"),
        (by_column([0, 2]), "positions change from stage to stage"),
    ],
)
def test_a_learner_that_cannot_work_is_refused_before_buying(learner, message):
    lab = Lab(X)
    with pytest.raises(SettingError, match=message):
        cfa(learner=learner, train_budget=1e6).fit(X[[]], Y, source=lab)
    assert lab.calls == 0

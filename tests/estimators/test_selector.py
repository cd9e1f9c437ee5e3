import math

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import costfa
from costfa.errors import CostfaWarning, DataError, SourceError

PRICES = {"noise": 1, "dear": 10, "kind": 2, "cheap": 1}
QUICK = {"orderer": {"name": "fcs-rf", "n_trees": 25}, "learner": "naive-bayes"}


def cases(n=300):
    rng = np.random.default_rng(0)
    y = np.arange(n) % 2
    X = pd.DataFrame(rng.normal(size=(n, 4)), columns=list(PRICES), index=np.arange(n) + 1000)
    X[["dear", "cheap"]] += 2 * y[:, None]
    X["kind"] = np.where((y == 1) ^ (rng.random(n) < 0.25), "red", "blue")
    return X, y


def selector(**settings):
    return costfa.CostAwareSelector(**{"prices": PRICES, **QUICK, **settings})


@parametrize_with_checks([selector(prices=None, orderer={"name": "fcs-rf", "n_trees": 3})])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_the_subset_is_the_top_of_a_ranking_without_ties():
    fitted = selector(budget=3).fit(*cases())
    assert dict(zip(PRICES, fitted.ranking_, strict=True)) == {
        "cheap": 1, "kind": 2, "dear": 3, "noise": 4,
    }  # fmt: skip
    assert fitted.get_support().tolist() == [False, False, True, True]
    assert fitted.get_support(indices=True).tolist() == [2, 3]
    assert fitted.running_cost_.tolist() == [14, 13, 3, 1]
    assert fitted.training_bill_.total == 300 * 14


@pytest.mark.parametrize("goal", [{}, {"budget": 11}, {"error_cost": 30}, {"max_cost": 2}])
def test_it_keeps_what_fixed_subset_buys(goal):
    X, y = cases()
    method = costfa.CostAwareClassifier(PRICES, method="fixed-subset", **QUICK, **goal).fit(X, y)
    assert (selector(**goal).fit(X, y).get_support() == method.decide(X).bought).all()


def test_the_accuracy_is_that_of_held_out_cases():
    X, y = cases()
    tree = {"name": "xgboost", "max_depth": 10, "learning_rate": 1, "n_estimators": 20}
    fitted = selector(orderer=["noise", "cheap"], learner=tree).fit(X, y)
    assert fitted.cv_accuracy_[0] == pytest.approx(0.5, abs=0.1)
    assert fitted.cv_accuracy_[3] > 0.72
    assert np.isnan(fitted.cv_accuracy_[1:3]).all()
    assert np.isnan(fitted.importances_).all()
    assert fitted.ranking_.tolist() == [1, 4, 3, 2]


def test_a_wide_table_is_scored_at_its_budget_and_in_full():
    rng = np.random.default_rng(0)
    fitted = selector(prices=None, budget=33).fit(rng.normal(size=(30, 60)), np.arange(30) % 2)
    assert fitted.get_support().sum() == 33
    scored = set(fitted.ranking_[~np.isnan(fitted.cv_accuracy_)])
    assert {*range(1, 25), 33, 60} <= scored
    assert len(scored) < 35


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_frame_is_matched_by_name_and_comes_back_in_its_library(make):
    X, y = cases()
    columns = X.to_dict("list")
    fitted = selector(budget=3).fit(make(columns), y)
    other = make({name: columns[name] for name in ("cheap", "noise", "kind")})
    assert fitted.transform(other).equals(make({n: columns[n] for n in ("kind", "cheap")}))
    with pytest.raises(DataError, match="lacks the column 'kind'"):
        fitted.transform(make({"cheap": [1.0]}))


def test_it_works_in_a_pipeline_and_a_search():
    X, y = cases()
    X = X.drop(columns="kind")
    prices = [1, 10, 1]
    pipeline = make_pipeline(StandardScaler(), selector(prices=prices), LogisticRegression())
    search = GridSearchCV(pipeline, {"costawareselector__budget": [1, 11]}, cv=3).fit(X, y)
    assert search.best_params_ == {"costawareselector__budget": 11}
    assert search.best_estimator_[:-1].get_feature_names_out().tolist() == ["dear", "cheap"]


def test_ignored_columns_are_dropped_and_the_index_is_kept():
    X, y = cases()
    X.insert(0, "name", "someone")
    fitted = selector(budget=1, schema={"ignore": ["name"]}).set_output(transform="pandas")
    assert fitted.fit_transform(X, y).equals(X[["cheap"]])
    assert fitted.get_feature_names_out(X.columns).tolist() == ["cheap"]


def test_free_features_are_ranked_on_their_merits():
    fitted = selector(prices=dict.fromkeys(PRICES, 0)).fit(*cases())
    assert fitted.ranking_[0] == 4
    assert fitted.training_bill_.total == 0


def test_an_empty_subset_is_warned_of():
    with pytest.warns(CostfaWarning, match="No feature was selected"):
        assert selector(budget=0.5).fit_transform(*cases()).shape == (300, 0)


def test_a_failed_source_can_be_resumed():
    X, y = cases()
    asked, outages = [], [2]

    def source(ids, names):
        if len(asked) and outages:
            raise OSError(outages.pop())
        asked.append(sum(PRICES[name] for name in names) * len(ids))
        return X.loc[ids, names]

    live = selector(orderer=QUICK["orderer"] | {"pilot": 100}, budget=1, train_budget=math.inf)
    with pytest.raises(SourceError) as failed:
        live.fit(X[[]], y, source=source)
    live.fit(X[[]], y, source=source, resume=failed.value.purchases)
    assert asked == [100 * 14, 200]
    assert live.training_bill_.total == 1600
    assert live.get_feature_names_out().tolist() == ["cheap"]

"""Groups, weights and the training table, as a model remembers them for new cases."""

import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import costfa
from costfa.errors import CostfaWarning
from visits import FEATURES, independent, visits

QUICK = {"method": "fixed-subset", "learner": "logistic", "orderer": FEATURES, "error_cost": 1000}


def fitted(X, y, **given):
    return costfa.CostAwareClassifier(dict.fromkeys(FEATURES, 1), **QUICK).fit(X, y, **given)


def reloaded(model, folder):
    costfa.save(model, folder / "model")
    return costfa.load(folder / "model")


def batch(seed, n_patients=20):
    patient = np.repeat(np.arange(n_patients), 25)
    X, y = visits(patient, seed=seed, gap=0.8)
    return X.assign(who=patient), y


@pytest.fixture(scope="module")
def grouped(tmp_path_factory):
    return reloaded(fitted(*batch(0, 150), groups="who"), tmp_path_factory.mktemp("grouped"))


def test_evaluate_uses_the_groups_of_training(grouped, tmp_path, command):
    X, y = batch(1)
    expected = costfa.evaluate(grouped, X, y, groups=X["who"].to_numpy()).metrics
    assert expected["independent_cases"] == 20
    for table in (X, X.rename(columns={"who": "WHO"}), X.set_index("who")):
        assert costfa.evaluate(grouped, table, y).metrics == expected
    costfa.save(grouped, "model")
    X.assign(y=y).to_csv("new.csv", index=False)
    assert command("evaluate", "model", "new.csv", "--target", "y", "--out", "out").code == 0
    found = json.loads(Path("out/metrics.json").read_text())
    assert found["intervals"]["accuracy"] == pytest.approx(expected["intervals"]["accuracy"])


def test_without_the_column_the_groups_are_taken_to_be_as_large(grouped):
    X, y = batch(1)
    exact, guessed = (costfa.evaluate(grouped, each, y) for each in (X, X[FEATURES]))
    assert guessed.metrics["intervals"]["accuracy"] == pytest.approx(
        exact.metrics["intervals"]["accuracy"]
    )
    assert len(guessed.warnings) == len(exact.warnings) + 1


def test_groups_given_as_values_are_traced_to_their_column():
    X, y = batch(0)
    assert fitted(X[FEATURES], y, groups=X["who"]).summary()["groups"] == ["who"]
    indexed = X.set_index("who")
    assert fitted(indexed, y, groups=X["who"].to_numpy()).summary()["groups"] == ["who"]


def test_new_cases_are_grouped_by_their_own_ids(command):
    model, (X, y) = fitted(*independent(300)), batch(1)
    X = X.rename(columns={"who": "patient_id"})
    assert costfa.evaluate(model, X, y).metrics["independent_cases"] == 20
    costfa.save(model, "model")
    X.assign(y=y).to_csv("new.csv", index=False)
    command("evaluate", "model", "new.csv", "--target", "y", "--out", "out")
    assert json.loads(Path("out/metrics.json").read_text())["independent_cases"] == 20


@pytest.mark.parametrize("columns", [[*FEATURES, "who"], FEATURES])
def test_visits_raise_no_false_alarm_and_hide_no_real_one(grouped, columns, command):
    for seed in range(1, 21):
        X = batch(seed)[0][columns]
        grouped.predict(X)
        assert costfa.evaluate(grouped, X).metrics["drift"] == {}
    with pytest.warns(CostfaWarning, match="far from"):
        grouped.predict(X.assign(a=X["a"] * 18 + 90))
    costfa.save(grouped, "model")
    X.to_csv("new.csv", index=False)
    assert "far from" not in command("predict", "model", "new.csv").err


def test_a_few_large_groups_that_do_not_differ_hide_no_drift():
    X, y = independent(1000)
    model = fitted(X.assign(site=np.arange(1000) % 5), y, groups="site")
    new = independent(300, seed=3)[0].assign(site=0)
    model.predict(new)
    with pytest.warns(CostfaWarning, match="far from"):
        model.predict(new.assign(a=new["a"] + 2))


def test_drift_respects_weights(tmp_path):
    def oversampled(seed):
        """Keep all the high values of ``a`` and a tenth of the rest, with weights that undo it."""
        X, y = independent(8000, seed)
        high = X["a"] > 1.5
        kept = high | (np.arange(len(X)) % 10 == 0)
        return X.assign(w=np.where(high, 1, 10))[kept], y[kept]

    X, y = oversampled(1)
    plain = fitted(*independent(1000))
    assert costfa.evaluate(plain, X, y, sample_weight="w").metrics["drift"] == {}
    with warnings.catch_warnings(action="ignore"):
        assert "a" in costfa.evaluate(plain, X, y).metrics["drift"]
    weighted = reloaded(fitted(*oversampled(2), sample_weight="w"), tmp_path)
    weighted.predict(X)
    found, named = (costfa.evaluate(weighted, X, y, sample_weight=w).metrics for w in (None, "w"))
    assert (found["accuracy"], found["drift"]) == (named["accuracy"], {})


def test_the_training_table_gets_no_verdict_in_any_form(tmp_path, command):
    X, y = independent(200)
    X["b"] = np.where(X["b"] > 0, "high", "low")
    X.loc[::9, "c"] = np.nan
    model = reloaded(fitted(X, y), tmp_path)
    turned = X.iloc[::-1, ::-1]
    polars = pl.DataFrame({name: X[name].tolist() for name in X})
    for table, labels in ((X, y), (turned.assign(note=1), y[::-1]), (polars, y)):
        found = costfa.evaluate(model.with_goal(error_cost=900), table, labels).metrics
        assert found["is_training_table"]
        assert "kept" not in {each["status"] for each in found["promises"]}
    turned.assign(y=y[::-1]).to_csv("data.csv", index=False)
    command("evaluate", "model", "data.csv", "--target", "y", "--out", "out")
    assert json.loads(Path("out/metrics.json").read_text())["is_training_table"]
    others = (X.assign(a=X["a"].to_numpy()[::-1]), y), (X, ~y), (pd.concat([X[1:], X[1:2]]), y)
    for table, labels in others:
        assert not costfa.evaluate(model, table, labels).metrics["is_training_table"]

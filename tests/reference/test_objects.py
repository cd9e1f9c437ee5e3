"""Each kind of model gets its values as it was fitted on them, and is never refitted or saved."""

import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import costfa
from approved import NEW, PRICES, approved, cases, keeping, kept, stepped
from clinic import Lab
from costfa.errors import DataError, SettingError, SourceError

NUMBERS = ["age", "tsh", "scan", "gene"]


def pipeline():
    steps = make_column_transformer((OneHotEncoder(), ["ward"]), (StandardScaler(), NUMBERS))
    return make_pipeline(steps, LogisticRegression())


def typed(X):
    """Its categories are not in the alphabet's order, so their codes must be kept."""
    return X.assign(ward=X["ward"].astype("category").cat.reorder_categories(["west", "east"]))


def model_of(library):
    if library == "sklearn":
        return pipeline()
    module = pytest.importorskip(library)
    if library == "lightgbm":
        return module.LGBMClassifier(n_estimators=20, verbose=-1, n_jobs=1)
    if library == "xgboost":
        return module.XGBClassifier(n_estimators=20, enable_categorical=True, n_jobs=1)
    quiet = {"verbose": False, "allow_writing_files": False, "thread_count": 1}
    return module.CatBoostClassifier(20, cat_features=["ward", "age"], **quiet)


@pytest.mark.parametrize("library", ["sklearn", "lightgbm", "xgboost", "catboost"])
def test_a_saved_model_gets_the_answers_that_the_library_gives(library, tmp_path):
    X, new = typed(cases(300, 0)), typed(NEW[:60])
    reference = model_of(library).fit(X, (approved(X) == "sick").astype(int))
    costfa.save(keeping(reference=reference, error_cost=1e4).fit(X), tmp_path / "m.costfa")
    model, expected = (
        costfa.load(tmp_path / "m.costfa", reference=reference),
        reference.predict(new),
    )
    assert model.classes_.tolist() == [0, 1]
    as_text = new.astype(str)
    for decided in (model.decide(new), model.decide(new[[]], source=Lab(as_text))):
        reached = decided.reason == "reference"
        assert reached.any()
        np.testing.assert_array_equal(decided.label[reached], expected[reached])
    for case, answer in zip(as_text[:8].to_dict("records"), expected, strict=False):
        assert model.step(on_file=case).label == answer


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_function_gets_a_frame_of_the_same_library_with_the_ignored_columns(make):
    X, seen = (
        make(cases(200, 0).assign(Note="a").rename(columns={"tsh": "TSH"}).to_dict("list")),
        [],
    )

    def reference(frame):
        seen.append(frame)
        return np.asarray(frame["TSH"]) + np.asarray(frame["gene"]) > 0

    model = keeping(reference=reference, schema={"ignore": ["Note"]}, error_cost=1e4).fit(X)
    assert model.predict(X).dtype == bool
    assert len(seen) == 2
    assert seen[0].equals(X)
    assert type(seen[1]) is type(X)


def test_a_model_that_was_fitted_on_an_array_gets_an_array():
    X = cases(300, 0)[NUMBERS].to_numpy()
    reference = LogisticRegression().fit(X, approved(cases(300, 0)))
    model = keeping([0, 1, 5, 9], reference=reference, error_cost=1e4).fit(X)
    assert np.mean(model.predict(X) == reference.predict(X)) > 0.98


def test_a_clone_shares_the_fitted_reference():
    X = cases(200, 0)
    reference = pipeline().fit(X, approved(X))
    before = reference[-1].coef_.copy()
    twin = clone(keeping(reference=reference, error_cost=500)).fit(X)
    assert twin.reference is reference
    np.testing.assert_array_equal(reference[-1].coef_, before)


def test_a_file_holds_no_object_and_so_asks_for_the_answer(tmp_path):
    costfa.save(kept(), tmp_path / "m.costfa")
    with zipfile.ZipFile(tmp_path / "m.costfa") as archive:
        assert b"approved" not in archive.read("manifest.json")
    loaded = costfa.load(tmp_path / "m.costfa")
    assert loaded.reference == "reference"
    with pytest.raises(DataError, match="lacks the column 'reference'"):
        loaded.decide(NEW)
    case = NEW.iloc[0].to_dict()
    assert stepped(loaded, {"reference": "well"}, on_file=case)[0].label == "well"


def test_training_buys_from_a_source_within_its_budget_and_loses_nothing():
    X, calls = cases(400, 0), []

    def once_down(frame):
        calls.append(len(frame))
        return approved(frame) if len(calls) > 1 else 1 / 0

    model, lab = keeping(reference=once_down, error_cost=500, train_budget=42 * 300), Lab(X)
    with pytest.warns(costfa.errors.CostfaWarning, match="300 of the 400"):  # noqa: PT031
        with pytest.raises(SourceError, match="ZeroDivisionError") as failure:
            model.fit(X[["age"]], source=lab)
        model.fit(X[["age"]], source=lab, resume=failure.value.purchases)
    assert calls == [300, 300]
    assert len(lab.sold) == len(set(lab.sold)) == 4 * 300
    assert model.training_bill_.total == 42 * 300
    assert np.mean(model.predict(NEW) == approved(NEW)) > 0.95


@pytest.mark.parametrize(
    ("settings", "error", "words"),
    [
        ({"reference": LogisticRegression()}, SourceError, "not fitted"),
        ({"reference": LogisticRegression}, SettingError, "Give a fitted classifier"),
        ({"reference": lambda X: X["tsh"]}, DataError, "scores, and not labels"),
        ({"reference": "aproved"}, DataError, "no column 'aproved'"),
        ({"reference": None}, (SettingError, DataError), "target y is None|needs a reference"),
        ({"method": "cfa"}, SettingError, "'cfa' does not support 'reference'"),
        ({"refer_cost": 5}, SettingError, "does not support 'refer_cost'"),
        ({"error_cost": 5}, SettingError, "Leave out one"),
        ({"schema": {"not_ordered": "all"}}, SettingError, "does not support not_ordered"),
        ({"prices": PRICES | {"reference": 1}}, SourceError, "list them under requires"),
        ({"train_budget": 100}, costfa.errors.BudgetError, "over train_budget"),
    ],
)
def test_what_cannot_work_is_refused_by_name(settings, error, words):
    with pytest.raises(error, match=words):
        keeping(min_agreement=0.9, **settings).fit(NEW)


def test_labels_are_refused_beside_a_reference_and_min_agreement_without_one():
    with pytest.raises(SettingError, match="leave out y"):
        keeping().fit(NEW, approved(NEW))
    with pytest.raises(SettingError, match="needs a reference"):
        keeping(reference=None, min_agreement=0.9).fit(NEW, approved(NEW))
    with pytest.raises(SettingError, match="compare does not support a reference"):
        costfa.compare(NEW, approved(NEW), prices=PRICES, reference=approved)


def test_a_fit_on_a_log_reads_the_logged_answers_and_keeps_the_object(tmp_path):
    past, calls = cases(600, 7), []
    fitted = pipeline().fit(past, approved(past))

    def counted(X):
        calls.append(len(X))
        return fitted.predict(X)

    first = keeping(reference=fitted, min_agreement=0.8).fit(past)
    first.decide(cases(900, 8), ids=range(900), audit=0.5, log=tmp_path / "log")
    log = costfa.read_log(tmp_path / "log")
    again = keeping(reference=counted, min_agreement=0.8).fit(log)
    assert not calls
    assert len(again.training_bill_.bought) == log.decisions["audited"].sum()
    decided = again.decide(NEW, ids=range(len(NEW)), audit=1)
    assert (decided.label == fitted.predict(NEW)).all()

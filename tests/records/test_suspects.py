"""Record numbers, names and numeric targets are refused, and their look-alikes are not."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import costfa
from costfa._estimators.preparation import set_up
from costfa._settings.settings import DEFAULTS
from costfa.errors import DataError
from visits import independent

N = 600
X, Y = independent(N)
BY_LABEL = np.argsort(Y, kind="stable")


def checked(X, y, **settings):
    return set_up(DEFAULTS | settings, X, y)


@pytest.mark.parametrize("widest_gap", [1, 9, 10**6])
@pytest.mark.parametrize("form", ["frame", "array", "falling", "shuffled", "priced"])
def test_a_record_number_that_follows_the_labels_is_refused(form, widest_gap):
    rng = np.random.default_rng(0)
    numbers = rng.integers(1, widest_gap + 1, N).cumsum() * (-1 if form == "falling" else 1)
    rows = rng.permutation(N) if form == "shuffled" else np.arange(N)
    table, y = X.iloc[BY_LABEL].assign(x4=numbers + 7).iloc[rows], Y[BY_LABEL][rows]
    given = table.to_numpy() if form == "array" else table
    prices = None if form in ("falling", "array") else [1, 1, 1, 1, 5 if form == "priced" else 0]
    with pytest.raises(DataError, match="'x4' looks like an id"):
        checked(given, y, prices=prices)
    assert "x4" in checked(given, y, prices=prices, schema={"numeric": ["x4"]}).gate.names


def test_so_is_one_in_a_file_and_one_that_follows_them_loosely(command):
    X.iloc[BY_LABEL].assign(ref=np.arange(N) * 3, y=Y[BY_LABEL]).to_csv("data.csv", index=False)
    ran = command("fit", "data.csv", "--target", "y", "--out", "model")
    assert ran.code != 0
    assert "'ref' looks like an id" in ran.err
    rows = np.argsort(Y + np.random.default_rng(0).normal(size=N))
    with pytest.raises(DataError, match="'ref' looks like an id"):
        checked(X.iloc[rows].assign(ref=np.arange(N) * 2), Y[rows])


@pytest.mark.parametrize("scale", [10, 10**6])
def test_a_table_that_is_sorted_by_a_telling_feature_fits(scale):
    table = X.assign(income=((X["a"] + Y) * scale).round(), y=Y).sort_values("income")
    assert "income" in checked(table.drop(columns="y"), table["y"]).gate.names


@pytest.mark.parametrize(
    "names",
    [
        [f"Ann {n % (N - 1)}" for n in range(N)],
        [f"Ann {n // 2}" for n in range(N)],
        [f"Ann {n}" if n % 3 == 0 else "unknown" for n in range(N)],
    ],
    ids=["one repeats", "all twice", "mostly unknown"],
)
@pytest.mark.parametrize("dtype", ["str", "category"])
def test_a_column_of_names_is_refused_though_some_repeat(names, dtype):
    with pytest.raises(DataError, match="'name' looks like an id"):
        checked(X.assign(name=pd.Series(names, dtype=dtype)), Y, prices=[1, 1, 1, 1, 0])


@pytest.mark.parametrize("name", ["name", "Surname", "patient_name", "contact email"])
def test_people_are_no_categories_however_often_they_repeat(name):
    people = [f"Ann {n % 100}" for n in range(N)]
    with pytest.raises(DataError, match="point to people"):
        checked(X.assign(**{name: people}), Y)
    assert "drug_name" in checked(X.assign(drug_name=people), Y).gate.names
    assert checked(X.assign(**{name: people}), Y, schema={"ignore": name}).context.groups is None


def test_a_clock_that_follows_the_labels_is_a_record_number():
    seconds = 1.7e9 + np.random.default_rng(0).exponential(100, N).cumsum()
    with pytest.raises(DataError, match="'logged' looks like an id"):
        checked(X.iloc[BY_LABEL].assign(logged=seconds), Y[BY_LABEL])


def test_a_category_with_many_rare_values_fits():
    country = [f"land {n}" for n in np.random.default_rng(0).zipf(1.5, N)]
    assert "origin" in checked(X.assign(origin=country), Y).gate.names


QUANTITIES = {
    "creatinine": np.exp(X["a"] / 3).round(2),
    "losses": np.exp(X["a"] + 5).round().astype(int),
    "age": (X["a"] * 12 + 55).round().astype(int),
    "score": (X["a"] * 5 + 10).round().clip(0, 24).astype(int),
}


@pytest.mark.parametrize("kind", QUANTITIES)
def test_a_target_that_is_a_number_is_refused_unless_declared(kind, command):
    y = QUANTITIES[kind]
    with pytest.raises(DataError, match="is a number"):
        checked(X, y)
    for declared in (y.astype(str), y.astype("category"), pl.Series(y).cast(str)):
        assert len(checked(X, declared).classes) == y.nunique()
    X.assign(y=y).to_csv("data.csv", index=False)
    fit = "fit", "data.csv", "--target", "y", "--method", "single-all", "--learner", "naive-bayes"
    assert "is a number" in command(*fit, "--out", "model").err
    assert command(*fit, "--out", "model", "--categorical", "y").code == 0
    assert len(costfa.load("model").classes_) == y.nunique()


@pytest.mark.parametrize(
    "y",
    [
        np.random.default_rng(0).integers(1, 27, N),
        np.random.default_rng(0).permutation(np.append(np.arange(150), np.arange(N - 150) % 120)),
        1000 + 7 * (np.arange(N) % 150),
        np.array([f"species {n % 150}" for n in range(N)]),
    ],
    ids=["letters", "numbered", "codes", "named"],
)
def test_many_real_classes_fit(y):
    assert len(checked(X, y).classes) == len(set(y))


@pytest.mark.parametrize("decimals", [0, 1, 2, 3])
@pytest.mark.parametrize("n", [60, 200, 1000])
def test_repeats_by_chance_are_not_copies(n, decimals):
    for seed in range(10):
        table, y = independent(n, seed)
        rounded = table[["a"]].round(decimals)
        for each in (rounded, np.exp(rounded), table[["a", "b"]].round(decimals)):
            assert checked(each, y).context.groups is None

"""Ids that repeat keep their rows together, and other columns do not."""

import numpy as np
import pandas as pd
import pytest

import costfa
from costfa._estimators.preparation import set_up
from costfa._settings.settings import DEFAULTS
from costfa.errors import CostfaWarning, DataError
from studying import serve
from visits import FEATURES, independent, visits

PATIENTS, VISITS = 200, 5
PATIENT = np.random.default_rng(0).permutation(np.repeat(np.arange(PATIENTS), VISITS))
N = len(PATIENT)
PRICES = dict.fromkeys(FEATURES, 1)
QUICK = {"method": "fixed-subset", "learner": "logistic", "orderer": FEATURES}


def groups_of(X, y, **given):
    ignored = [name for name in X.columns if name not in FEATURES]
    return set_up(DEFAULTS | {"schema": {"ignore": ignored}}, X, y, **given).context.groups


def are_the_same(groups, expected):
    return len(set(zip(groups, expected, strict=True))) == len(set(groups)) == len(set(expected))


@pytest.mark.parametrize("name", ["patient_id", "k7"])
@pytest.mark.parametrize(
    "ids",
    [PATIENT, 10_007.0 * PATIENT, [f"P{n}" for n in PATIENT], [f"{n:06}" for n in PATIENT]],
    ids=["counter", "floats", "text", "padded"],
)
@pytest.mark.parametrize("noise", [0.02, 1])
def test_an_ignored_id_keeps_its_rows_together(name, ids, noise):
    X, y = visits(PATIENT, noise)
    with pytest.warns(CostfaWarning, match=name):
        assert are_the_same(groups_of(X.assign(**{name: ids}), y), PATIENT)


@pytest.mark.parametrize("levels", [["who"], ["who", "turn"], [None]])
def test_so_does_an_id_in_the_index(levels):
    X, y = visits(PATIENT)
    keys = [PATIENT, np.arange(N) % 7][: len(levels)]
    X = X.set_index(keys).rename_axis(levels)
    with pytest.warns(CostfaWarning, match=levels[0] or "index"):
        assert are_the_same(groups_of(X, y), PATIENT)


def test_a_name_is_enough_and_a_blank_id_is_a_group_of_its_own():
    X, y = independent(N)
    ids = np.where(PATIENT < 150, PATIENT, np.nan)
    with pytest.warns(CostfaWarning, match="MRN"):
        groups = groups_of(X.assign(MRN=ids), y)
    assert are_the_same(groups, np.where(PATIENT < 150, PATIENT, 1000 + np.arange(N)))


def test_nested_ids_are_joined_and_one_that_only_crosses_is_left_out():
    X, y = visits(PATIENT)
    X = X.assign(doctor_id=np.arange(N) % 60, patient_id=PATIENT, family_id=PATIENT // 2)
    with pytest.warns(CostfaWarning, match="family_id"):
        assert are_the_same(groups_of(X, y), PATIENT // 2)


def test_crossing_ids_that_both_matter_are_refused_until_one_is_named():
    X, y = visits(PATIENT)
    rng = np.random.default_rng(3)
    device = rng.integers(100, size=N)
    X[["c", "d"]] = rng.normal(size=(100, 2))[device]
    X = X.assign(patient_id=PATIENT, device=[f"D{n}" for n in device])
    y = y | (device < 30)
    with pytest.raises(DataError, match="both look like ids"):
        groups_of(X, y)
    assert are_the_same(groups_of(X, y, groups="patient_id"), PATIENT)


@pytest.mark.parametrize("n", [150, 1500])
def test_what_is_not_an_id(n):
    X, y = independent(n)
    rng = np.random.default_rng(4)
    site, day = rng.integers(12, size=n), rng.integers(n // 5, size=n)
    X["a"] += site
    dates = pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D")
    X = X.assign(
        site_id=site,
        ward=[f"W{each}" for each in rng.integers(20, size=n) + 10 * y],
        age=(55 + 12 * X["b"]).round().astype(int),
        seen=dates,
        seen_text=dates.strftime("%Y-%m-%d"),
        seen_number=dates.strftime("%Y%m%d").astype(int),
        sodium=(140 + 4 * X["c"] + 30 * y).round(),
        lactate=X["d"].round(1).astype(str),
        code=[f"K{each}" for each in rng.integers(n // 4, size=n)],
        notes=[[each] for each in site],
    )
    X.index = np.arange(n) % (n // 2)  # as joining two frames leaves it
    assert groups_of(X, y) is None


@pytest.mark.parametrize("seed", [0, 1, 42])
def test_labels_that_a_common_seed_drew_make_no_id(seed):
    X, y = independent(600, seed)
    X["cards"] = np.random.default_rng(7).integers(40, size=len(X))
    assert groups_of(X, y) is None


def test_a_diagnosis_code_that_gives_the_label_away_is_no_id():
    X, y = independent(600)
    codes = np.random.default_rng(7).integers(30, size=len(X)) + 30 * y
    assert groups_of(X.assign(icd10_code=[f"I{code}" for code in codes]), y) is None


def test_a_size_is_no_id_though_its_rows_are_alike():
    X, y = visits(PATIENT)
    usual = X.groupby(PATIENT).transform("mean")
    X[["b", "c"]] = X[["b", "c"]] / 3 + usual[["a"]].to_numpy()
    assert groups_of(X.assign(size=np.exp(9 + 2 * usual["a"]).round()), y) is None
    unrelated = np.exp(np.random.default_rng(7).normal(12, 2, PATIENTS)).round()
    with pytest.warns(CostfaWarning, match="k7"):
        assert are_the_same(groups_of(X.assign(k7=unrelated[PATIENT]), y), PATIENT)


def test_ids_that_repeat_are_groups_where_no_source_needs_them():
    X, y = independent(N)
    with pytest.warns(CostfaWarning, match="'ids'"):
        assert are_the_same(groups_of(X, y, ids=PATIENT), PATIENT)


@pytest.mark.parametrize(
    ("name", "ids"), [("patient_id", PATIENT), ("k7", [f"P{n}" for n in PATIENT])]
)
def test_a_repeating_id_is_no_feature_and_one_declared_so_still_groups(name, ids):
    X, y = visits(PATIENT)
    X[name] = ids
    with pytest.raises(DataError, match=f"groups='{name}'"):
        set_up(DEFAULTS, X, y)
    with pytest.warns(CostfaWarning, match=name):
        setup = set_up(DEFAULTS | {"schema": {"categorical": [name]}}, X, y)
    assert are_the_same(setup.context.groups, PATIENT)


def test_visits_get_no_false_certificate_and_the_saved_model_says_why(tmp_path):
    X, y = visits(PATIENT)
    model = costfa.CostAwareClassifier(PRICES, min_accuracy=0.8, schema={"ignore": ["patient_id"]})
    with pytest.warns(CostfaWarning) as said:
        model.fit(X.assign(patient_id=PATIENT), y)
    costfa.save(model, tmp_path / "model")
    summary = costfa.load(tmp_path / "model").summary()
    assert (model.goal_met_, summary["certificate"]) == (False, None)
    assert summary["estimates"]["accuracy"]["value"] < 0.72
    assert summary["groups"] == ["patient_id"]
    assert summary["caveats"] == [str(said[0].message)]


def test_the_selector_and_compare_do_as_if_the_id_had_been_named():
    X, y = visits(PATIENT)
    X["who"], schema = PATIENT, {"ignore": ["who"]}
    selector = costfa.CostAwareSelector(PRICES, learner="logistic", orderer=FEATURES, schema=schema)
    named = selector.fit(X, y, groups="who").cv_accuracy_low_
    with pytest.warns(CostfaWarning, match="who"):
        assert selector.fit(X, y).cv_accuracy_low_.tolist() == named.tolist()

    def compared(**given):
        quick = {"learner": "logistic", "yardstick_learner": "logistic", "methods": ["single-all"]}
        found = costfa.compare(X, y, prices=PRICES, schema=schema, folds=2, **quick, **given)
        return list(found.results()["accuracy"])

    with pytest.warns(CostfaWarning, match="who"):
        assert compared() == compared(groups="who")


def test_a_study_keeps_the_groups_though_it_drops_their_column(tmp_path):
    X, y = visits(PATIENT[PATIENT < 40])
    X = X.assign(patient_id=PATIENT[PATIENT < 40]).rename(index=str)
    settings = {"prices": PRICES, "train_budget": 1000, "schema": {"ignore": ["patient_id"]}}
    with pytest.warns(CostfaWarning, match="patient_id"):
        study = costfa.Study.create(tmp_path, X[["patient_id"]], y, **settings, **QUICK)
    serve(study, X)
    summary = costfa.load(tmp_path / "model.costfa").summary()
    assert summary["groups"] == ["patient_id"]
    assert summary["estimates"]["accuracy"]["cases"] <= 40


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_the_command_line_finds_an_ignored_id(suffix, command):
    X, y = visits(PATIENT)
    getattr(X.assign(k7=PATIENT * 31, y=y), f"to_{suffix}")(f"data.{suffix}", index=False)
    quick = "--method", "fixed-subset", "--learner", "logistic", "--orderer", "cheapest-first"
    ran = command("fit", f"data.{suffix}", "--target", "y", "--ignore", "k7", *quick, "--out", "m")
    assert ran.code == 0
    assert costfa.load("m").summary()["estimates"]["accuracy"]["cases"] <= PATIENTS

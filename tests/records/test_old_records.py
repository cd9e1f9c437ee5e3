"""Tests that were never ordered, repeated visits, copied rows and weights."""

import math

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GroupKFold, TimeSeriesSplit

import costfa
from clinic import Lab
from costfa._stats.copies import copies
from costfa.errors import CostfaWarning, DataError, SettingError
from costfa.plugin import CascadeMethod, Proportion, stratified_folds
from repeats import some
from worlds import auto, heard, world

GAPS, PRICES = {"age": 0.5, "blood": 1.5, "scan": 2.0}, {"age": 0, "blood": 1, "scan": 5}
X, Y = world(1500, gaps=GAPS)
NEW, TRUTH = world(6000, seed=1, gaps=GAPS)
ALL = {"not_ordered": "all"}


def selective(if_well=0.4, columns=("blood", "scan")):
    rng, records = np.random.default_rng(7), X.copy()
    for name in columns:
        records.loc[rng.random(len(X)) > np.where(Y == "sick", 0.9, if_well), name] = np.nan
    return records


@pytest.mark.parametrize("method", some(["auto", "tree", "frugal", "adaptive", "fixed-subset"], 2))
def test_it_learns_what_a_test_says_and_states_what_new_cases_get(method):
    model = auto(PRICES, method=method, schema=ALL, error_cost=60).fit(selective(), Y)
    decided, stated = model.decide(NEW), model.summary()["estimates"]
    assert (accuracy := np.mean(decided.label == TRUTH)) > 0.85
    assert stated["accuracy"]["value"] == pytest.approx(accuracy, abs=0.03)
    assert stated["mean_price"] == pytest.approx(decided.cost.mean(), rel=0.15)
    assert stated["accuracy"]["cases"] < 0.8 * stated["cases"]
    assert "ordering depended only on" in model.describe()


@pytest.mark.parametrize("method", ["cfa", "csnb", "afa", "single-all", "avid"])
def test_the_other_methods_do_not_learn_who_was_tested(method):
    learner = {"learner": "logistic"} if method != "csnb" else {}
    model = auto(PRICES, method=method, schema=ALL, **learner)
    heard(model.fit, selective(), Y)
    assert np.mean(model.predict(NEW)[TRUTH == "well"] == "well") > 0.8


def test_blanks_that_foretell_the_label_are_warned_of_unless_declared():
    with pytest.warns(CostfaWarning, match=r"Whether 'scan' is blank.*not_ordered"):
        auto(PRICES, method="single-all").fit(selective(columns=["scan"]), Y)
    auto(PRICES, method="single-all", schema={"not_ordered": []}).fit(selective(), Y)
    auto(PRICES, method="single-all").fit(selective(if_well=0.9), Y)


def test_a_test_that_hardly_any_well_case_had_gives_no_estimate():
    model = auto(PRICES, method="fixed-subset", budget=6, schema=ALL)
    with pytest.warns(CostfaWarning, match=r"cannot show what 'scan' says.*cases of 'well'"):
        model.fit(selective(0.005, ["scan"]), Y)
    assert "scan" in model.summary()["may_buy"]
    assert model.summary()["estimates"] is None


def test_such_a_test_earns_no_certificate_that_it_alone_could_give():
    model = auto(PRICES, schema=ALL, min_accuracy=0.85)
    _, said = heard(model.fit, selective(0.005, ["scan"]), Y)
    assert (model.goal_met_, "cannot show" in said) == (False, True)


def test_an_easy_goal_is_certified_from_selective_records_and_holds(tmp_path):
    model = auto(PRICES, schema=ALL, min_accuracy=0.8).fit(selective(), Y)
    assert model.score(NEW, TRUTH) >= 0.8
    costfa.save(model, tmp_path / "m")
    assert costfa.load(tmp_path / "m").summary() == model.summary()


@pytest.mark.parametrize("budget", [0, 800, math.inf])
def test_with_a_source_the_blanks_are_bought_as_far_as_the_money_goes(budget):
    records, lab = selective(), Lab(X)
    model = auto(PRICES, schema=ALL, error_cost=60, train_budget=budget).fit(records, Y, source=lab)
    whole = sum(PRICES[name] * records[name].isna().sum() for name in records)
    assert 0.95 * min(budget, whole) <= model.training_bill_.total <= budget
    assert all(pd.isna(records.loc[case, name]) for case, name in lab.sold)
    assert model.score(NEW, TRUTH) > 0.85


def test_in_new_records_a_test_that_was_not_ordered_is_not_billed():
    model = auto(PRICES, schema=ALL, error_cost=60).fit(selective(), Y)
    with pytest.warns(CostfaWarning, match="would have bought 'blood'"):
        assert not model.decide(NEW[:50].assign(blood=np.nan)).bought[:, 1].any()


def test_training_bills_the_cheapest_panel_that_a_record_holds():
    lines = [("blood", 1, "small"), ("scan", 5, "image"), ("blood", 5.5, "both")]
    lines += [("scan", 5.5, "both"), ("age", 0, None)]
    prices = pd.DataFrame(lines, columns=["feature", "cost", "panel"])
    records = selective()[:300]
    model = auto(prices, method="single-all", schema=ALL).fit(records, Y[:300])
    blood, scan = records["blood"].notna(), records["scan"].notna()
    bills = np.select([blood & scan, blood, scan], [5.5, 1, 5])
    assert model.training_bill_.total == pytest.approx(bills.sum())


def test_a_column_that_no_case_had_is_refused():
    with pytest.raises(DataError, match="'scan' was ordered for no case"):
        auto(PRICES, schema=ALL).fit(X.assign(scan=np.nan), Y)


def test_the_flags_declare_blanks_groups_and_weights(command):
    more = {"patient": np.arange(len(X)) // 2, "w": 1.0 + (Y == "well")}
    selective().assign(y=Y, **more).to_csv("old.csv", index=False)
    pd.Series(PRICES, name="cost").to_csv("prices.csv", index_label="feature")
    flags = "--not-ordered blood,scan --groups patient --weights w --error-cost 60 --out m"
    assert (
        command("fit", "old.csv", "--target", "y", "--prices", "prices.csv", *flags.split()).code
        == 0
    )
    same = auto(PRICES, schema=ALL, error_cost=60)
    same.fit(selective(), Y, groups=more["patient"], sample_weight=more["w"])
    assert np.mean(costfa.load("m").predict(NEW) == same.predict(NEW)) > 0.99


def repeated(times, jitter=0.0):
    """Return weak signal in many columns, each row so many times."""
    gaps = {f"x{j}": 0.5 * (j < 2) for j in range(6)}
    rows, (table, y) = np.repeat(np.arange(240), times), world(240, gaps=gaps)
    noise = np.random.default_rng(0).normal(0, jitter, (len(rows), 6))
    return table.iloc[rows].reset_index(drop=True) + noise, y[rows], rows


@pytest.mark.parametrize("method", some(["auto", "adaptive", "frugal", "fixed-subset", "tree"], 2))
def test_visits_of_one_patient_do_not_vouch_for_each_other(method):
    table, y, patient = repeated(5, 0.01)
    model = auto(None, method=method, error_cost=1000).fit(table, y, groups=patient)
    accuracy = model.summary()["estimates"]["accuracy"]
    assert accuracy["low"] < 0.65  # the best that any policy can do is 0.64
    assert accuracy["cases"] <= 240


def test_copies_give_no_certificate_beyond_reach():
    model = auto(None, min_accuracy=0.7)
    _, said = heard(model.fit, *repeated(5)[:2])
    assert (model.goal_met_, "960 of the 1,200 cases are exact copies" in said) == (False, True)


def test_copies_that_come_from_a_source_give_no_certificate():
    table, y, _ = repeated(5)
    model = auto(dict.fromkeys(table, 1), min_accuracy=0.7, train_budget=math.inf)
    _, said = heard(model.fit, table[[]], y, source=Lab(table))
    assert (model.goal_met_, "exact copies" in said) == (False, True)


def test_rows_that_repeat_by_nature_are_certified():
    table = (X > 1).astype(int)
    assert auto(PRICES, min_accuracy=0.75).fit(table, Y).goal_met_


@pytest.mark.parametrize("seed", range(6))
def test_copies_are_told_from_natural_repeats(seed):
    rng = np.random.default_rng(seed)
    y = (rng.random(2000) < 0.1).astype(np.intp)
    cause = rng.random(2000) < 0.3
    symptoms = (rng.random((2000, 4 + 3 * seed)) < 0.05) ^ cause[:, None]
    assert copies(lambda: symptoms.T, y) is None
    table = np.column_stack([symptoms, rng.normal(size=(2000, 2))])
    rows = np.append(np.arange(2000), rng.choice(np.flatnonzero(y), 600))
    found = copies(lambda: table[rows].T, y[rows])
    assert (found == found[rows]).all()
    assert found.max() == 1999


def test_folds_keep_groups_whole_and_classes_spread():
    groups, labels = np.arange(90) // 3, (np.arange(90) < 18).astype(np.intp)
    folds = stratified_folds(labels, 3, 0, groups)
    assert (folds.reshape(30, 3) == folds[::3, None]).all()
    assert np.bincount(folds, labels).tolist() == [6, 6, 6]


def test_an_interval_counts_groups():
    right = np.arange(50) < 40
    assert Proportion.of(right.repeat(4), groups=np.arange(200) // 4).n_cases == pytest.approx(50)


@pytest.mark.parametrize("method", some(["auto", "frugal", "fixed-subset", "adaptive", "tree"], 3))
def test_weights_correct_a_case_control_sample(method):
    new, truth = world(6000, seed=1, gaps=GAPS, sick=0.1)
    model = auto(PRICES, method=method, error_cost=60)
    model.fit(X, Y, sample_weight=np.where(Y == "sick", 1, 9))
    decided, stated = model.decide(new), model.summary()["estimates"]
    assert decided.proba[:, 0].mean() == pytest.approx(0.1, abs=0.025)
    assert stated["accuracy"]["value"] == pytest.approx(np.mean(decided.label == truth), abs=0.025)


def test_a_case_of_weight_zero_takes_no_part_and_is_not_billed():
    kept = np.arange(300) % 3 > 0
    with_all = auto(PRICES, method="cfa").fit(X[:300], Y[:300], sample_weight=kept * 2.0)
    without = auto(PRICES, method="cfa").fit(X[:300][kept], Y[:300][kept])
    np.testing.assert_array_equal(with_all.predict_proba(NEW), without.predict_proba(NEW))
    assert with_all.training_bill_.bought.any(axis=1).tolist() == kept.tolist()


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"sample_weight": -np.ones(len(X))}, "row 0|case 0.*negative"),
        ({"sample_weight": [1, 2]}, "one value for each"),
        ({"groups": [None] * len(X)}, "has no group"),
        ({"groups": Y}, "2 groups"),
    ],
)
def test_bad_weights_and_groups_are_named(given, words):
    with pytest.raises(DataError, match=words):
        auto(PRICES).fit(X, Y, **given)


def test_compare_refuses_a_method_that_would_ignore_weights_before_any_fold():
    class Unweighted(CascadeMethod):
        uses_weights = False

    with pytest.raises(SettingError, match="does not support sample_weight"):
        costfa.compare(X, Y, PRICES, methods=[Unweighted()], sample_weight=1 + np.arange(len(Y)))


def test_a_method_that_would_ignore_weights_refuses_them():
    class Unweighted(CascadeMethod):
        uses_weights = False

    with pytest.raises(SettingError, match="does not support sample_weight"):
        auto(PRICES, method=Unweighted()).fit(X, Y, sample_weight=1.0 + (Y == "sick"))


def compared(table, y, **options):
    quick = {"methods": ["cfa"], "confidence": 0.8, "yardstick_learner": "naive-bayes"}
    return costfa.compare(table, y, PRICES, **quick | options).results().query("method == 'cfa'")


def test_compare_takes_any_splitter():
    rows = compared(X[:400], Y[:400], folds=TimeSeriesSplit(3))
    assert rows["n_train"].tolist() == [100, 200, 300]
    alone = auto(PRICES, method="cfa", confidence=0.8).fit(X[:300], Y[:300])
    assert rows["accuracy"].iloc[-1] == pytest.approx(alone.score(X[300:400], Y[300:400]))
    assert len(compared(X[:400], Y[:400], folds=GroupKFold(2), groups=np.arange(400) // 4)) == 2


def test_time_trains_on_the_past_whatever_the_order_of_the_rows():
    order = np.random.default_rng(0).permutation(400)
    days = pd.date_range("2020-01-01", periods=400).strftime("%Y-%m-%d")
    dated = compared(X[:400].assign(day=days).iloc[order], Y[order], folds=3, time="day")
    plain = compared(X[:400], Y[:400], folds=TimeSeriesSplit(3))
    assert dated["accuracy"].tolist() == plain["accuracy"].tolist()
    with pytest.raises(DataError, match=r"'03/04/2020'.*2024-03-31"):
        compared(X[:400].assign(day="03/04/2020"), Y[:400], folds=3, time="day")

"""Blanks that nobody declared, failed samples, and the bill for tests that were not ordered."""

import json
import math

import numpy as np
import pandas as pd
import pytest

import costfa
from clinic import Lab
from costfa._records.blanks import _at_random
from costfa.errors import CostfaWarning
from repeats import some
from worlds import auto, heard, world

GAPS = dict.fromkeys("abcd", 0.7)
PRICES = dict.fromkeys(GAPS, 1)
X, Y = world(1500, gaps=GAPS, sick=0.4)
NEW, TRUTH = world(6000, seed=1, gaps=GAPS, sick=0.4)
ALL, REAL = {"not_ordered": "all"}, {"not_ordered": []}


def selective(table, y, if_sick=0.9, if_well=0.3, seed=7):
    chance = np.where(y == "sick", if_sick, if_well)[:, None]
    return table.where(np.random.default_rng(seed).random(table.shape) < chance)


def total_cost(model, table, error_cost=40):
    decided = model.decide(table)
    return decided.cost.mean() + error_cost * np.mean(decided.label != TRUTH)


RECORDS, AS_BLANK = selective(X, Y), selective(NEW, TRUTH, seed=8)


@pytest.fixture(scope="module")
def undeclared():
    with pytest.warns(CostfaWarning, match=r"predicts the label.*ordered all.*ordered none"):
        return auto(PRICES, error_cost=40).fit(RECORDS, Y)


def assert_states_the_worse(model):
    stated, runs = model.summary()["estimates"], [model.decide(NEW), model.decide(AS_BLANK)]
    accuracy = min(np.mean(run.label == TRUTH) for run in runs)
    assert stated["accuracy"]["low"] <= accuracy <= stated["accuracy"]["high"]
    assert stated["mean_price"] == pytest.approx(max(run.cost.mean() for run in runs), rel=0.2)


def test_undeclared_records_give_a_model_for_the_day_when_it_orders(undeclared):
    declared = auto(PRICES, error_cost=40, schema=ALL).fit(RECORDS, Y)
    assert total_cost(undeclared, NEW) < 1.1 * total_cost(declared, NEW)
    assert_states_the_worse(undeclared)


def test_a_blank_in_a_new_case_is_billed_and_says_nothing(undeclared):
    decided = undeclared.decide(NEW[:1] * np.nan)
    assert decided.proba[0, 0] == pytest.approx(0.4, abs=0.1)
    assert decided.cost[0] == decided.bought.sum() > 0
    assert undeclared.step(dict.fromkeys(GAPS)).reason != "unavailable"


def test_a_saved_model_keeps_what_it_says_of_blanks(undeclared, tmp_path):
    costfa.save(undeclared, tmp_path / "m")
    loaded = costfa.load(tmp_path / "m")
    assert loaded.summary() == undeclared.summary()
    assert "worse of the two" in loaded.summary()["caveats"][0]


@pytest.mark.parametrize("method", some(["adaptive", "fixed-subset", "frugal", "tree"], 2))
def test_other_methods_state_the_worse_reading(method):
    learner = "logistic" if method == "fixed-subset" else None
    model = auto(PRICES, method=method, learner=learner, error_cost=40)
    heard(model.fit, RECORDS, Y)
    assert model.score(NEW, TRUTH) > 0.66
    assert_states_the_worse(model)


@pytest.mark.parametrize("method", ["cfa", "csnb", "single-all", "avid"])
def test_the_papers_methods_do_not_learn_who_was_tested(method):
    learner = {"learner": "logistic"} if method != "csnb" else {}
    model, _ = heard(auto(PRICES, method=method, **learner).fit, RECORDS, Y)
    assert np.mean(model.predict(NEW)[TRUTH == "well"] == "well") > 0.7


STRONG = {"a": 2.5, "b": 0.5}
STRONG_X, STRONG_Y = world(1500, gaps=STRONG)
STRONG_NEW, STRONG_TRUTH = world(6000, seed=1, gaps=STRONG)


def half_empty(table, seed=20):
    return table.assign(a=table["a"].mask(np.random.default_rng(seed).random(len(table)) < 0.6))


@pytest.fixture(scope="module")
def often_empty():
    return auto({"a": 1, "b": 1}, error_cost=40).fit(half_empty(STRONG_X), STRONG_Y)


@pytest.mark.parametrize("goal", [{"error_cost": 40}, {"error_cost": 500}, {"budget": 1.1}])
def test_results_that_are_often_empty_lower_the_estimate_under_any_goal(often_empty, goal):
    model = often_empty.with_goal(**goal)
    decided, stated = model.decide(half_empty(STRONG_NEW, 21)), model.summary()
    accuracy = stated["estimates"]["accuracy"]
    assert accuracy["low"] <= np.mean(decided.label == STRONG_TRUTH) <= accuracy["high"] < 0.8
    assert max(line["accuracy"]["value"] for line in stated["frontier"]) < 0.8
    assert decided.cost.mean() <= 1.05 * goal.get("budget", 2)


@pytest.mark.parametrize("method", ["auto", "adaptive"])
def test_a_certificate_must_hold_if_the_blanks_are_real(method):
    def fitted(least):
        model = auto({"a": 1, "b": 1}, method=method, min_accuracy=least)
        return heard(model.fit, half_empty(STRONG_X), STRONG_Y)[0]

    beyond, within = fitted(0.8), fitted(0.62)
    assert beyond.score(STRONG_NEW, STRONG_TRUTH) > 0.85
    assert (beyond.goal_met_, within.goal_met_) == (False, True)
    assert within.score(half_empty(STRONG_NEW, 21), STRONG_TRUTH) > 0.62


def test_selective_records_earn_no_certificate_beyond_what_tests_can_tell():
    model, _ = heard(auto(PRICES, min_accuracy=0.8).fit, RECORDS, Y)
    assert not model.goal_met_
    assert heard(model.score, NEW, TRUTH)[0] > 0.7  # The records' values differ from new cases'.


@pytest.mark.parametrize("schema", [None, ALL])
def test_a_log_certifies_nothing_of_cases_that_never_had_the_test(schema):
    def cases(n, seed):
        """The test was ordered only for the old, and says nothing of the young."""
        table, y = world(n, seed, gaps={"age": 0, "t": 3}, sick=0.4)
        unrelated = world(n, seed + 10, gaps={"t": 3}, sick=0.4)[0]["t"]
        return table.assign(t=table["t"].where(table["age"] > 0, unrelated)), y

    (table, y), model = cases(2400, 2), auto({"age": 0, "t": 1}, schema=schema, min_accuracy=0.73)
    heard(model.fit, table.assign(t=table["t"].where(table["age"] > 0)), y)
    assert not model.goal_met_


def test_real_blanks_are_learnt_from_if_that_is_declared():
    model = auto(PRICES, schema=REAL, method="single-all", learner="xgboost").fit(RECORDS, Y)
    assert model.score(AS_BLANK, TRUTH) > 0.87


def jointly(table, y):
    first = np.random.default_rng(20).random(len(y)) < 0.5
    return table.assign(a=table["a"].mask(first), b=table["b"].mask(first ^ (y == "sick")))


def given_another(table, y):
    return table.assign(a=table["a"].mask((table["d"] > 0.3) ^ (y == "sick")))


def by_a_policy(table, y):
    return table.assign(a=table["a"].mask(table["d"].abs() > 0.6))


def in_a_category(table, y):
    grade = pd.Series(np.where(table["a"] > 0.3, "high", "low"))
    return table.assign(a=grade.where(selective(table, y)["a"].notna()))


def as_a_panel(table, y):
    return table.where(selective(table, y)[["a"] * 4].notna().to_numpy())


@pytest.mark.parametrize("blank", [jointly, given_another, by_a_policy, in_a_category, as_a_panel])
def test_blanks_of_any_pattern_are_warned_of_and_not_learnt_from(blank):
    gaps = {"a": 0, "b": 0, "c": 0, "d": 0}
    (table, y), (new, truth) = world(900, gaps=gaps), world(3000, seed=1, gaps=gaps)
    model = auto(PRICES | {"d": 0}, method="single-all", learner="xgboost")
    with pytest.warns(CostfaWarning, match="not_ordered"):
        model.fit(blank(table, y).assign(d=table["d"]), y)
    assert model.score(blank(new, truth).assign(d=new["d"]), truth) < 0.62


def test_a_blank_that_only_says_which_test_matters_is_warned_of():
    table, _ = world(900, gaps={"a": 0, "b": 0, "c": 0, "d": 0})
    blank = np.random.default_rng(9).random(len(table)) < 0.3
    y = np.where(blank, table["b"], table["c"]) > np.random.default_rng(8).normal(size=len(table))
    model = auto(PRICES, method="single-all", learner="logistic", confidence=0.5)
    with pytest.warns(CostfaWarning, match=r"'a' is blank changes what other.*not_ordered"):
        model.fit(table.assign(a=table["a"].mask(blank)), y)


def test_blanks_in_a_free_column_are_learnt_from():
    model = auto(PRICES | {"a": 0}, method="single-all", learner="xgboost")
    model.fit(X.assign(a=RECORDS["a"]), Y)
    assert model.score(NEW.assign(a=AS_BLANK["a"]), TRUTH) > 0.8


@pytest.mark.parametrize("share", [0.005, 0.15])
def test_a_small_table_with_random_blanks_gets_estimates_and_no_warning(share):
    table = selective(X[:200], Y[:200], 1 - share, 1 - share)
    model = auto(PRICES, error_cost=40).fit(table, Y[:200])
    assert model.summary()["estimates"]["accuracy"]["value"] > 0.6
    assert model.training_bill_.total == 800
    assert model.score(table, Y[:200]) > 0.68


@pytest.mark.parametrize("n_values", [0, 6])
def test_a_column_that_is_nearly_all_blank_withholds_nothing(n_values):
    panel = {name: {"cost": 1, "group": "all", "discounted_cost": 0} for name in GAPS}
    table = X.assign(a=X["a"].where(X.index < n_values))
    model = auto(panel, min_accuracy=0.65).fit(table, Y)
    assert model.goal_met_
    assert model.summary()["estimates"]["accuracy"]["low"] > 0.65
    assert model.score(NEW, TRUTH) > 0.7


def test_blanks_are_put_back_evenly_and_by_whole_panels():
    sick = np.arange(3000) < 600
    dealt = _at_random(np.column_stack([sick, sick]), sick.astype(np.intp), 0)
    assert (dealt[:, 0] == dealt[:, 1]).all()
    assert dealt[sick].mean() == pytest.approx(dealt[~sick].mean(), abs=0.003)
    assert dealt.mean() == pytest.approx(0.1, abs=0.02)


def test_the_training_bill_counts_only_recorded_values():
    prices = {"a": 1, "b": 2} | {n: {"cost": 5, "group": "p", "discounted_cost": 0} for n in "cd"}
    bill = auto(prices, method="single-all", schema=ALL).fit(RECORDS, Y).training_bill_
    had = RECORDS.notna()
    assert bill.total == had["a"].sum() + 2 * had["b"].sum() + 5 * (had["c"] | had["d"]).sum()
    assert (bill.bought == had.to_numpy()).all()


def with_failures(table):
    return table.assign(a=table["a"].astype(object).mask(table.index % 10 == 0, "haemolysed"))


def test_a_failed_sample_is_empty_and_billed():
    table, schema = with_failures(RECORDS), ALL | {"missing": ["haemolysed"]}
    model = auto(PRICES, method="single-all", schema=schema).fit(table, Y)
    assert model.training_bill_.total == table.notna().to_numpy().sum()
    decided = model.decide(with_failures(NEW[:20]))
    assert decided.cost.tolist() == [4] * 20
    assert "unavailable" not in decided.reason
    assert costfa.evaluate(model, with_failures(NEW[:200]), TRUTH[:200]).metrics["lacking"] == 0


def test_a_failed_sample_in_a_file_is_empty_and_billed(command):
    table = with_failures(RECORDS)
    table.assign(y=Y).to_csv("old.csv", index=False)
    with_failures(NEW[:20]).to_csv("new.csv", index=False)
    pd.Series(PRICES, name="cost").to_csv("prices.csv", index_label="feature")
    fit = "fit old.csv --target y --prices prices.csv --method single-all --missing haemolysed"
    assert command(*fit.split(), "--not-ordered", "all", "--out", "m").code == 0
    assert costfa.load("m").training_bill_.total == table.notna().to_numpy().sum()
    assert command("predict", "m", "new.csv", "--out", "out.csv").code == 0
    assert pd.read_csv("out.csv")["cost"].tolist() == [4] * 20
    assert command(*fit.split(), "--not-ordered", "none", "--out", "real").code == 0
    assert json.loads(json.dumps(costfa.load("real").schema))["not_ordered"] == []


@pytest.mark.parametrize("schema", some([None, ALL], 1))
def test_compare_scores_what_a_test_says_and_bills_what_was_bought(schema):
    quick = {"methods": ["single-all"], "learner": "logistic", "yardstick_learner": "naive-bayes"}
    found, _ = heard(costfa.compare, RECORDS, Y, PRICES, folds=2, schema=schema, **quick)
    rows = found.results().query("method == 'single-all'")
    assert 0.62 < rows["accuracy"].mean() < 0.79  # the best that any policy can do is 0.77
    assert 2 * rows["train_cost"].mean() == (RECORDS.notna().to_numpy().sum() if schema else X.size)


def test_the_selector_states_the_worse_reading():
    selector = costfa.CostAwareSelector({"a": 1, "b": 1}, learner="logistic")
    selector.fit(half_empty(STRONG_X), STRONG_Y)
    assert selector.get_support()[0]
    assert 0.65 < selector.cv_accuracy_.max() < 0.77  # with every value it would be 0.9


@pytest.mark.parametrize("budget", [0, 300, math.inf])
def test_with_a_source_the_cases_on_file_do_not_stand_for_all(budget):
    model = auto(PRICES, error_cost=40, train_budget=budget)
    heard(model.fit, RECORDS, Y, source=Lab(X))
    accuracy = model.summary()["estimates"]["accuracy"]
    assert accuracy["low"] <= model.score(NEW, TRUTH) <= accuracy["high"]
    assert model.score(NEW, TRUTH) > 0.7


def test_imputed_values_are_not_taken_for_copied_cases():
    table, y = X[["a", "b"]][:400], Y[:400]
    model = auto({"a": 1, "b": 1}, error_cost=40, train_budget=40)
    model.fit(selective(table, y, if_well=0.2), y, source=Lab(table))
    assert model.summary()["estimates"] is not None


def test_a_study_buys_selective_blanks_at_random_and_imputes_the_rest(tmp_path):
    settings = {"prices": PRICES, "error_cost": 40, "train_budget": 60}
    study = costfa.Study.create(tmp_path / "s", RECORDS[:500], Y[:500], **settings)
    while lines := study.ask():
        study.tell([(each.id, each.feature, X.loc[int(each.id), each.feature]) for each in lines])
    model = costfa.load(tmp_path / "s" / "model.costfa")
    assert model.schema["not_ordered"] == list(GAPS)
    assert np.mean(model.predict(NEW)[TRUTH == "well"] == "well") > 0.65


def test_a_blank_that_a_source_returns_is_a_real_result():
    model = auto(PRICES, method="single-all", learner="xgboost", train_budget=math.inf)
    model.fit(X[[]], Y, source=Lab(RECORDS))
    assert model.score(AS_BLANK, TRUTH) > 0.87

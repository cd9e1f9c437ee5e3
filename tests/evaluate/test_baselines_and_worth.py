"""The baselines, each item's worth, and what a signature is for: against sums made here."""

import datetime
import hashlib
import json
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

import costfa
from costfa._evaluate import worth
from costfa.errors import CostfaWarning, DataError, SettingError
from worlds import GAPS, PRICES, auto, world

COSTS = {"sick": 200, "well": 50}
QUICK = {"method": "fixed-subset", "learner": "logistic", "orderer": ["blood", "scan"]}
WITH_NOISE = GAPS | {"noise": 0.0}
X, Y = world(1200, 1, WITH_NOISE, sick=0.3)
WEIGHTS = 1 + np.arange(1200) % 3
PRACTICE = np.where(X["blood"] > 0.5, "sick", "well")


def totals(price, labels, y=Y):
    return price + (labels != y) * np.where(y == "sick", 200, 50)


def total(decided, weights=None):
    return np.average(totals(decided.cost, decided.label), weights=weights)


@pytest.fixture(scope="module")
def model():
    prices = PRICES | {"noise": 30}
    return auto(prices, error_cost=COSTS).fit(*world(900, 0, WITH_NOISE, sick=0.3))


@pytest.fixture(scope="module")
def weighted(model):
    return costfa.evaluate(model, X, Y, sample_weight=WEIGHTS, cases_per_year=5000).metrics


@pytest.fixture(scope="module")
def from_records():
    """It buys the small panel for all, and never the scan."""
    panels = {"cost": 4, "group": "small", "discounted_cost": 0}
    prices = {"age": 0, "blood": panels, "noise": panels, "scan": 100}
    model = auto(prices, error_cost=COSTS, schema={"not_ordered": "all"}, **QUICK)
    return model.fit(*world(600, 0, WITH_NOISE, sick=0.3))


def test_buying_nothing_and_everything_are_the_model_without_and_with_the_values(model, weighted):
    nothing = model.decide(X, unavailable=["blood", "scan", "noise"])
    on_file = model.decide(X, source=lambda cases, features: X.loc[cases, features])
    assert list(weighted["baselines"]) == ["nothing", "everything"]
    share = WEIGHTS / WEIGHTS.mean()
    for key, price, labels in (("nothing", 0, nothing.label), ("everything", 41, on_file.label)):
        expected = {
            "mean_price": price,
            "accuracy": np.average(labels == Y, weights=WEIGHTS),
            "sensitivity": np.average(labels == Y, weights=WEIGHTS * (Y == "sick")),
            "missed": share @ ((Y == "sick") & (labels == "well")),
            "false_alarms": share @ ((Y == "well") & (labels == "sick")),
            "referred": 0,
            "total_cost": np.average(totals(price, labels), weights=WEIGHTS),
        }
        assert weighted["baselines"][key] == pytest.approx(expected)
        assert weighted["yearly"][key]["missed"] == pytest.approx(expected["missed"] * 5000 / 1200)
    assert weighted["yearly_saving"] == pytest.approx(5000 * (41 - weighted["mean_price"]))


def test_practice_is_billed_for_what_the_records_hold(from_records, command):
    has_scan = np.arange(1200) % 4 == 0
    records = X.assign(scan=X["scan"].where(has_scan))
    records.assign(y=Y, today=PRACTICE).to_csv("d.csv", index=False)
    costfa.save(from_records, "m")
    line = "evaluate m d.csv --target y --practice today --cases-per-year 2000 --out o"
    ran = command(*line.split())
    found = json.loads(Path("o/metrics.json").read_text())
    today = found["baselines"]["practice"]
    assert today["mean_price"] == pytest.approx(4 + 100 / 4)
    assert today["total_cost"] == pytest.approx(totals(4 + 100 * has_scan, PRACTICE).mean())
    assert found["baselines"]["everything"] == {"mean_price": 104}
    assert found["yearly_saving"] == pytest.approx(2000 * (29 - 4))
    assert "50,000.00 less a year" in " ".join(ran.out.split())
    assert costfa.evaluate(from_records, records, Y).metrics["baselines"]["practice"] == {
        "mean_price": pytest.approx(29)
    }
    assert "practice" not in costfa.evaluate(from_records, X, Y).metrics["baselines"]


def test_orders_that_the_records_lack_are_not_passed_off_as_a_saving(from_records):
    records = X.copy()
    records.loc[::2, ["blood", "noise"]] = np.nan
    with pytest.warns(CostfaWarning, match="lacks a value"):
        found = costfa.evaluate(from_records, records, Y, cases_per_year=1000)
    assert (found.metrics["mean_price"], found.metrics["mean_price_in_use"]) == pytest.approx(
        (2, 4)
    )
    assert "about 98,000.00 less" in " ".join(str(found).split())


def test_undeclared_blanks_give_the_smaller_saving():
    model = auto(error_cost=COSTS, **QUICK | {"orderer": ["blood"]}).fit(*world(300))
    records = X.assign(scan=X["scan"].where(X.index % 2 == 0))
    found = costfa.evaluate(model, records, Y, practice=PRACTICE).metrics
    assert found["baselines"]["practice"]["mean_price"] == pytest.approx(1 + 10 / 2)


def test_a_model_that_uses_no_further_values_claims_nothing_of_buying_everything(from_records):
    tree = auto(method={"name": "tree", "max_leaves": 2}, error_cost=COSTS).fit(*world(300))
    assert costfa.evaluate(tree, X, Y).metrics["baselines"]["everything"] == {"mean_price": 11}


def test_a_cell_that_the_policy_never_reads_may_be_unreadable(from_records):
    spoilt = X.assign(scan=X["scan"].astype(object).where(X.index > 0, "QNS!"))
    found = costfa.evaluate(from_records, spoilt, Y).metrics
    assert found["accuracy"] == from_records.score(X, Y)


@pytest.mark.parametrize(
    ("given", "error", "words"),
    [
        ({"practice": "today"}, DataError, r"case 7 has in practice \('today'\) the label 'maybe'"),
        ({"practice": "gaps"}, DataError, "case 7 has no decision of practice"),
        ({"practice": "todya"}, DataError, "no column 'todya'. Did you mean 'today'"),
        ({"practice": PRACTICE[:5]}, DataError, "practice should name a column"),
        *(
            ({"cases_per_year": count}, SettingError, "cases_per_year is")
            for count in (0, -5, np.nan, np.inf, "many", True)
        ),
    ],
)
def test_bad_input_is_named(from_records, given, error, words):
    odd = {"today": "maybe", "gaps": None}
    table = X.assign(**{k: np.where(X.index == 7, cell, PRACTICE) for k, cell in odd.items()})
    with pytest.raises(error, match=words):
        costfa.evaluate(from_records, table, Y, **given)


def test_an_items_worth_is_the_rise_in_total_cost_without_it(model, weighted):
    found, decided = weighted["worth"], model.decide(X)
    assert set(found) == {"blood", "scan", "noise"}
    for at, (name, price) in enumerate({"blood": 1, "scan": 10}.items(), start=1):
        own, without = found[name], model.decide(X, unavailable=[name])
        assert own["value"] == pytest.approx(total(without, WEIGHTS) - total(decided, WEIGHTS))
        share = np.average(decided.bought[:, at], weights=WEIGHTS)
        assert (own["ordered"], own["share_of_cases"]) == ("by plan", pytest.approx(share))
        assert own["share_of_spending"] == pytest.approx(share * price / weighted["mean_price"])
    noise = found["noise"]
    assert noise["low"] < noise["value"] == noise["share_of_cases"] == 0 < noise["high"]
    assert noise["ordered"] != "by plan"
    assert found["scan"]["low"] < found["scan"]["value"] < found["scan"]["high"]


def test_a_sample_of_many_cases_gives_about_the_same_worth(model, weighted, monkeypatch):
    monkeypatch.setattr(worth, "_MOST_DECISIONS", 0)
    monkeypatch.setattr(worth, "_FEWEST_CASES", 600)
    sampled = costfa.evaluate(model, X, Y, sample_weight=WEIGHTS).metrics["worth"]["scan"]
    whole = weighted["worth"]["scan"]
    assert sampled["low"] < whole["value"] < sampled["high"]
    assert sampled["high"] - sampled["low"] > whole["high"] - whole["low"]


def test_without_a_fallback_an_outage_is_not_called_worth(tmp_path):
    def twins(seed):
        X, y = world(600, seed)
        return X.assign(twin=X["scan"]), y

    tree = auto(PRICES | {"blood": 50, "twin": 11}, method="tree", error_cost=200).fit(*twins(0))
    found = costfa.evaluate(tree, *twins(1))
    scan = found.metrics["worth"]["scan"]
    assert found.metrics["worth_is_outage_cost"]
    assert scan["low"] < 1 < 20 < scan["value"]  # With its twin, a new fit would pay 1 more.
    assert found.metrics["worth"]["twin"]["ordered"] == "never"
    found.save(tmp_path)
    assert "item is worth" not in (tmp_path / "report.html").read_text("utf-8")


def test_without_error_costs_no_worth_is_put_in_money(model):
    capped = model.with_goal(budget=4)
    scan = costfa.evaluate(capped, X, Y).metrics["worth"]["scan"]
    change = np.mean(capped.decide(X, unavailable=["scan"]).label == Y) - capped.score(X, Y)
    assert (scan["value"], scan["accuracy_change"]) == (None, pytest.approx(change))


def test_the_calibration_slope_and_intercept_are_those_of_logistic_regressions(model, weighted):
    odds, sick = logit(model.predict_proba(X)[:, 0].clip(1e-6, 1 - 1e-6)), Y == "sick"
    fitted = LogisticRegression(C=1e9, tol=1e-10).fit(odds[:, None], sick, WEIGHTS)
    intercept = brentq(lambda shift: WEIGHTS @ (sick - expit(odds + shift)), -5, 5)
    assert weighted["calibration_slope"] == pytest.approx(fitted.coef_.item(), abs=1e-4)
    assert weighted["calibration_intercept"] == pytest.approx(intercept, abs=1e-4)


def test_the_cases_characteristics_are_those_of_the_table():
    train, labels = world(300)
    ward = np.resize(["east", "east", "west", None], 1200)
    model = auto(error_cost=COSTS, prices=PRICES | {"ward": 0}, **QUICK)
    model.fit(train.assign(ward=ward[:300]), labels)
    found = costfa.evaluate(model, X.assign(ward=ward)).metrics["features"]
    shares = {"east": pytest.approx(2 / 3), "west": pytest.approx(1 / 3)}
    assert found["ward"] == {"missing": 0.25, "categories": shares}
    quartiles = X["scan"].quantile([0.25, 0.5, 0.75]).tolist()
    assert found["scan"] == {"missing": 0, "quartiles": pytest.approx(quartiles, abs=0.02)}


def test_the_report_names_the_model_file_and_the_data(model, command):
    costfa.save(model, "icu.costfa")
    checksum = hashlib.sha256(Path("icu.costfa").read_bytes()).hexdigest()
    X[:100].assign(y=Y[:100]).to_csv("later.csv", index=False)
    day = datetime.datetime.now().astimezone().date()
    assert command("evaluate", "icu.costfa", "later.csv", "--target", "y", "--out", "a").code == 0
    page = Path("a/report.html").read_text("utf-8")
    for text in (checksum, "icu.costfa", "later.csv", version("costfa"), "auto (the method"):
        assert text in page
    assert str(day) in page or str(day + datetime.timedelta(1)) in page
    for each, is_that_file in ((model, True), (model.with_goal(error_cost=9), False)):
        costfa.evaluate(each, X[:100]).save("b")
        assert (checksum in Path("b/report.html").read_text("utf-8")) == is_that_file


def test_of_two_panels_that_overlap_only_the_one_in_use_is_by_plan():
    def line(panel, cost):
        return {"cost": cost, "panel": panel}

    both = line("both", 3)
    prices = {"age": 0, "blood": [line("small", 1), both], "scan": [line("large", 2.5), both]}
    model = auto(prices, method="cfa", confidence=0.99, orderer=["blood", "scan"]).fit(*world(300))
    found = costfa.evaluate(model, X).metrics["worth"]
    assert {name: each["ordered"] for name, each in found.items()} == {
        "small": "by plan",
        "large": "by plan",
        "both": "as a fallback",
    }
    assert sum(each["share_of_spending"] for each in found.values()) == pytest.approx(1)


def test_a_certified_model_claims_only_the_price_of_buying_everything():
    certified = auto(PRICES | {"noise": 30}, min_accuracy=0.75)
    certified.fit(*world(900, 0, WITH_NOISE, sick=0.3))
    assert certified.summary()["certificate"]
    assert costfa.evaluate(certified, X, Y).metrics["baselines"]["everything"] == {"mean_price": 41}

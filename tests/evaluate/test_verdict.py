"""The verdict, and what stands beside it, on cases whose fault is known."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import costfa
from costfa.errors import CostfaWarning
from repeats import usually
from worlds import PRICES, auto, world

QUICK = {"method": "fixed-subset", "learner": "logistic", "orderer": ["blood", "scan"]}
BLOOD = {"age": 0.3, "blood": 1.8, "scan": 0.0}


def statuses(found):
    return {each["name"]: each["status"] for each in found.metrics["promises"]}


def records(n, seed, sick=0.3):
    return world(n, seed, BLOOD, sick)


@pytest.fixture(scope="module")
def model():
    return auto(error_cost=30, **QUICK).fit(*records(1500, 0))


@pytest.fixture(scope="module")
def fraud():
    costs = {"sick": 2000, "well": 40}
    return auto(error_cost=costs, **QUICK).fit(*world(20_000, sick=0.005))


def test_a_sound_model_passes(model, fraud):
    assert costfa.evaluate(model, *records(1000, 1)).metrics["passed"] is True
    assert costfa.evaluate(fraud, *world(30_000, 1, sick=0.005)).metrics["passed"] is True


def test_fraud_that_starts_to_look_like_other_traffic_fails(fraud):
    X, y = world(20_000, 1, dict.fromkeys(PRICES, 0.0), sick=0.005)
    found = costfa.evaluate(fraud, X, y)
    assert statuses(found)["accuracy"] == "kept"
    assert found.metrics["passed"] is False
    failed = {name for name, status in statuses(found).items() if status == "not kept"}
    assert failed >= {"recall of 'sick'", "comparison with buying nothing"}


@pytest.mark.parametrize("goal", [{"error_cost": 30}, {"budget": 1}])
def test_a_policy_that_is_worse_than_buying_nothing_fails(goal):
    model = auto(**goal, **QUICK).fit(*records(500, 0))
    X, y = records(500, 1)
    found = costfa.evaluate(model, X.assign(blood=1.1 - X["blood"]), y)
    assert statuses(found)["comparison with buying nothing"] == "not kept"


def test_gains_that_are_too_rare_to_have_shown_do_not_fail_a_policy(fraud):
    X, y = world(300, 1, sick=0)
    y[0] = "sick"  # It looks well, so the policy pays for all and gains nothing.
    found = costfa.evaluate(fraud, X, y).metrics
    assert found["total_cost"] > found["baselines"]["nothing"]["total_cost"]
    assert found["passed"] is None


def test_sound_models_are_seldom_failed_and_sound_subgroups_seldom_flagged():
    alarms = []
    for fit in range(usually(8, sweep=40)):
        small = auto(error_cost=30, **QUICK).fit(*records(200, fit))
        for draw in range(3):
            X, y = records(3000, 1000 + 3 * fit + draw)
            found = costfa.evaluate(small, X.assign(site=X.index % 6), y, by="site").metrics
            flagged = any(each["flagged"] for each in found["by"]["site"].values())
            alarms.append(found["passed"] is False or flagged)
    assert np.mean(alarms) <= 0.1


@pytest.mark.parametrize("n", [1, 5])
def test_a_few_cases_are_too_few_to_tell(model, n, tmp_path):
    found = costfa.evaluate(model, *records(n, 1))
    assert found.metrics["passed"] is None
    assert set(statuses(found).values()) == {"too few to tell"}
    found.save(tmp_path)
    assert "nan" not in str(found).split()


def test_a_few_positives_among_many_cases_are_too_few_to_tell(fraud):
    found = costfa.evaluate(fraud, *world(1000, 1, sick=0.005))
    assert found.metrics["passed"] is None
    assert statuses(found)["recall of 'sick'"] == "too few to tell"


def test_weights_undo_a_case_control_sample(fraud):
    X, y = world(4000, 1, sick=0.1)
    weights = np.where(y == "sick", 0.005 / 0.1, 0.995 / 0.9)
    weighted = costfa.evaluate(fraud, X, y, sample_weight=weights).metrics
    assert (weighted["passed"], weighted["findings"]) == (True, [])
    unweighted = costfa.evaluate(fraud, X, y)
    assert statuses(unweighted)["total cost"] == "not kept"


def test_a_site_that_does_clearly_worse_is_said_beside_the_verdict_and_marked(model, tmp_path):
    X, y = records(1500, 1)
    site = np.where(np.arange(1500) < 50, "north", np.arange(1500) % 7)
    X.loc[:49, "blood"] = np.where(np.arange(50) % 2, 2.5, -1)
    found = costfa.evaluate(model, X.assign(site=site), y, by="site")
    flagged = [key for key, each in found.metrics["by"]["site"].items() if each["flagged"]]
    assert flagged == ["north"]
    sentence = found.metrics["findings"][0]
    assert "north" in sentence
    assert f"{found.metrics['by']['site']['north']['accuracy']:.1%}" in sentence
    assert sentence in " ".join(str(found).split())
    found.save(tmp_path)
    assert "north (clearly worse)" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize("share", [0.6, 0])
def test_a_changed_share_of_a_class_is_stated(model, share):
    X, y = records(1000, 1, sick=share)
    found = costfa.evaluate(model, X, y).metrics
    now, before = np.mean(y == "sick"), np.mean(records(1500, 0)[1] == "sick")
    own = found["classes"]["sick"]
    assert (own["share"], own["share_in_training"]) == pytest.approx((now, before))
    (sentence,) = found["findings"]
    assert f"{now:.1%}" in sentence
    assert f"{before:.1%}" in sentence
    assert share or found["passed"] is None


def test_it_says_which_columns_were_checked_for_drift(model):
    X, y = records(500, 1)
    found = costfa.evaluate(model, X.assign(scan=X["scan"] * 18), y)
    assert (found.metrics["drift"], found.metrics["drift_checked"]) == ({}, ["age", "blood"])
    assert "too few values to check 'scan'" in " ".join(str(found).split())


def test_drift_in_a_column_that_is_seldom_bought_counts_over_the_values_seen():
    X, y = world(1500, gaps={"age": 3.0, "blood": 3.0, "scan": 0})
    X["blood"] += 10
    cascade = auto(method="cfa", confidence=0.9, learner="logistic", orderer=["blood"]).fit(X, y)
    new = X.assign(blood=X["blood"] * 18)
    with pytest.warns(CostfaWarning, match="far from"):
        found = costfa.evaluate(cascade, new).metrics
    assert found["orders"]["blood"] < 0.3
    assert "100% of the values seen" in found["drift"]["blood"]


def test_a_code_for_no_value_in_a_twentieth_of_a_column_is_an_alarm(model):
    X, y = records(400, 1)
    X.loc[::20, "blood"] = -9999
    with pytest.warns(CostfaWarning, match="-9999"):
        assert list(costfa.evaluate(model, X, y).metrics["drift"]) == ["blood"]


@pytest.mark.parametrize("kind", [int, float, "category", str])
@pytest.mark.parametrize("n_sites", [15, 35])
def test_each_numeric_site_code_is_a_subgroup(model, kind, n_sites):
    X, y = records(210, 1)
    site = pd.Series(95 + X.index % n_sites).astype(kind)
    found = costfa.evaluate(model, X.assign(site=site), y, by="site").metrics["by"]["site"]
    assert list(found) == [str(95 + at) for at in range(n_sites)]


def test_the_command_takes_declared_codes_and_merges_spellings(model, command):
    X, y = records(300, 1)
    sex = np.resize(["F", "F", "f", "M", " M"], 300)
    X.assign(y=y, site=X.index % 30 + 0.5, sex=sex).to_csv("d.csv", index=False)
    costfa.save(model, "m")
    line = "evaluate m d.csv --target y --by site,sex --categorical site --out o"
    assert command(*line.split()).code == 0
    found = json.loads(Path("o/metrics.json").read_text())["by"]
    assert len(found["site"]) == 30
    assert {key: each["cases"] for key, each in found["sex"].items()} == {"F": 180, "M": 120}


def test_blanks_that_follow_a_trees_own_branch_leave_a_verdict():
    tree = auto(method="tree", error_cost=30).fit(*records(800, 0))
    X, y = records(800, 1)
    X.loc[:3, "blood"] = np.nan
    found = costfa.evaluate(tree, X, y).metrics
    assert found["orders"]["blood"] > 0.5
    assert (found["lacking"], found["passed"]) == (0, True)


@pytest.mark.filterwarnings("ignore::costfa.errors.CostfaWarning")
def test_values_that_could_turn_the_verdict_withhold_it(model):
    X, y = records(1000, 1)
    X.loc[:299, "blood"] = np.nan
    found = costfa.evaluate(model, X, y)
    assert found.metrics["passed"] is None
    assert statuses(found)["accuracy"] == "not tested, for lack of values"


def test_the_unread_part_of_a_panel_is_no_drift():
    panel = {"cost": 1, "group": "lab", "discounted_cost": 0}
    prices = {"age": 0, "blood": panel, "scan": panel}
    tree = auto(prices, method={"name": "tree", "max_leaves": 2}, error_cost=30)
    found = costfa.evaluate(tree.fit(*records(500, 0)), *records(500, 1)).metrics
    assert (found["orders"]["lab"], found["drift"]) == (1, {})


def test_a_limit_on_alerts_is_checked_with_or_without_labels():
    model = auto(max_alert_rate={"sick": 0.05}, budget=2, learner="logistic")
    model.fit(*world(4000, sick=0.05))
    X, y = world(6000, 1, sick=0.05)
    found = costfa.evaluate(model, X, y)
    assert found.metrics["passed"] is True
    assert "accuracy" not in statuses(found)
    for each in found.metrics["baselines"].values():
        alerts = (y == "sick").sum() - each["missed"] + each["false_alarms"]
        assert 0.045 * 6000 < alerts <= 0.05 * 6000
    flooded = costfa.evaluate(model, world(6000, 1, sick=0.12)[0])
    assert (statuses(flooded)["alert rate"], flooded.metrics["passed"]) == ("not kept", False)
    is_flagged = model.predict(X) == "sick"
    over = pd.concat([X[is_flagged][:60], X[~is_flagged][:940]])  # 6% is a fifth over the limit.
    assert statuses(costfa.evaluate(model, over))["alert rate"] == "short, but within chance"


def test_what_the_rules_force_is_not_held_against_the_policy():
    def with_rule(seed):
        X, y = records(600, seed)
        return X.assign(old=X.index % 2 == 0), y

    prices = PRICES | {"scan": {"cost": 50, "always": "old"}}
    model = auto(prices, error_cost=30, learner="logistic").fit(*with_rule(0))
    found = costfa.evaluate(model, *with_rule(1))
    assert found.metrics["baselines"]["nothing"]["mean_price"] == 25
    assert found.metrics["worth"]["scan"]["ordered"] == "by rule"
    assert statuses(found)["comparison with buying nothing"] == "kept"

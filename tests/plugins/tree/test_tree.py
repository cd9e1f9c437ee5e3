"""``tree``: its rules are what it does, and its cost is near the least."""

import csv
import json
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import costfa
from clinic import PRICES, patients
from costfa.errors import SettingError
from repeats import some, usually
from worlds import auto, world

BLOOD = {"cost": 3, "group": "blood", "discounted_cost": 0}
PANELS = {"age": BLOOD, "ward": 1, "tsh": BLOOD, "scan": {"cost": 6, "requires": "ward"}}


def tree(prices=PRICES, max_leaves=12, **settings):
    return auto(prices, method={"name": "tree", "max_leaves": max_leaves}, **settings)


def applies(rule, case):
    for name, value in case.items():
        if not (blank := rule.get(f"{name}: blank")):
            continue
        if pd.isna(value) or blank == "only":
            holds = pd.isna(value) and blank != "no"
        elif f"{name}: in" in rule:
            holds = value in json.loads(rule[f"{name}: in"])
        else:
            over, most = rule[f"{name}: over"] or "-inf", rule[f"{name}: at_most"] or "inf"
            holds = float(over) < value <= float(most)
        if not holds:
            return False
    return True


@pytest.mark.filterwarnings("ignore::costfa.errors.CostfaWarning")
@pytest.mark.parametrize("blanks", usually([0.15], sweep=[0, 0.15]))
@pytest.mark.parametrize("prices", some([PANELS, PRICES], 1))
def test_following_the_rules_file_gives_its_labels_prices_and_referrals(command, prices, blanks):
    classes = ("a", "b", "c")
    model = tree(prices, error_cost=80, refer_cost=22).fit(
        *patients(900, blanks=blanks, classes=classes)
    )
    costfa.save(model, "m")
    assert command("show", "m", "--rules", "rules.csv").code == 0
    with open("rules.csv", newline="") as file:  # noqa: PTH123
        rules = list(csv.DictReader(file))
    assert 3 < len(rules) <= 12
    new = patients(400, 1, blanks=0.15, classes=classes)[0]
    decided = model.decide(new)
    for at, case in enumerate(new.to_dict("records")):
        (rule,) = (each for each in rules if applies(each, case))
        found = rule["label"], float(rule["price"]), rule["referred"] == "True"
        assert found == (decided.label[at], decided.cost[at], decided.referred[at])


def test_it_buys_two_tests_that_pay_only_together():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 8))
    y = (X[:, 2] > 0) ^ (X[:, 5] > 0)
    decided = tree(None, 4, error_cost=20).fit(X[:1500], y[:1500]).decide(X[1500:])
    assert decided.bought.mean(axis=0).tolist() == [0, 0, 1, 0, 0, 1, 0, 0]
    assert np.mean(decided.label == y[1500:]) > 0.98


def test_a_threshold_is_the_short_number_between_the_classes():
    values = np.append(np.linspace(0, 4.93, 300), np.linspace(5.21, 20, 300))[:, None]
    rules = tree(None, error_cost=50).fit(values, values[:, 0] > 5).summary()["rules"]
    assert [rule["when"] for rule in rules] == ["x0 is at most 5, or blank", "x0 is over 5"]


def test_it_buys_nothing_that_is_not_worth_its_price():
    model = tree(error_cost=1).fit(*patients(300))
    assert model.decide(patients(100, 1)[0]).bill.total == 0


def test_it_says_what_it_gives_up_against_the_default_if_asked():
    X, y = world(800)
    model = auto(method={"name": "tree", "max_leaves": 2, "compare": True}, error_cost=300).fit(
        X, y
    )
    against, default = model.summary()["against_default"], auto(error_cost=300).fit(X, y)
    # A model keeps its cases shuffled, so the two sums are taken in different orders.
    stated = default.summary()["estimates"]["total_cost"]
    assert against["default"]["total_cost"] == pytest.approx(stated, rel=1e-14)
    assert against["total_cost"] > against["default"]["total_cost"]
    assert "more. Both figures are estimates" in model.describe()
    assert model.training_bill_.total == default.training_bill_.total


def test_a_goal_that_it_cannot_honour_is_refused():
    with pytest.raises(SettingError, match="does not support 'budget'"):
        tree(budget=3).fit(*patients())


def test_only_a_tree_has_rules(command):
    costfa.save(auto(PRICES, method="cfa").fit(*patients()), "m")
    ran = command("show", "m", "--rules", "r.csv", "--flowchart", "f.svg")
    assert (ran.code, "--method tree" in ran.err) == (2, True)


@pytest.mark.filterwarnings("ignore::costfa.errors.CostfaWarning")
@pytest.mark.parametrize("method", ["tree", "auto", "adaptive", "cfa", "fixed-subset", "goda"])
def test_the_flowchart_fits_a_page_and_keeps_text_as_text(command, method):
    X, y = patients(400, classes=("<script>a</script>", "=1+1\x07"))
    hostile = {name: f"</text><b>&{name}" for name in X}
    prices = {hostile[name]: price for name, price in PRICES.items()}
    costfa.save(auto(prices, method=method).fit(X.rename(columns=hostile), y), "m")
    assert command("show", "m", "--flowchart", "f.svg").code == 0
    svg = ElementTree.parse("f.svg").getroot()
    assert {re.sub("{.*}", "", each.tag) for each in svg.iter()} <= {
        "svg",
        "title",
        "rect",
        "text",
        "path",
    }
    assert "</text><b>&scan" in " ".join(svg.itertext())
    assert float(svg.get("width")[:-2]) <= 180
    assert float(svg.get("height")[:-2]) <= 250

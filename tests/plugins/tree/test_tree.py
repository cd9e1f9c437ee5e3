"""``tree``: its rules are what it does, and its cost is near the least."""

import csv
import json
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

import approved
import costfa
from clinic import PRICES, patients
from costfa.errors import SettingError
from repeats import seeds, some, usually
from worlds import auto, heard, world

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


def test_each_leaf_shows_its_cases_and_has_more_than_a_handful(command):
    X, y = patients(150)
    X.loc[:3, "tsh"], y[:4] = -50, "well"  # A leaf of these four would have no error.
    model = tree(dict.fromkeys(X, 0.01), error_cost=1000).fit(X, y)
    costfa.save(model, "m")
    assert command("show", "m", "--rules", "rules.csv", "--flowchart", "f.svg").code == 0
    rules = pd.read_csv("rules.csv", dtype=str, keep_default_na=False).to_dict("records")
    counts = [sum(applies(rule, case) for case in X.to_dict("records")) for rule in rules]
    assert len(counts) > 1
    assert min(counts) >= 10
    assert counts == [int(rule["cases"]) for rule in rules]
    assert counts == [rule["cases"] for rule in model.summary()["rules"]]
    for text in (model.describe(), " ".join(ElementTree.parse("f.svg").getroot().itertext())):
        assert all(f"{count} cases" in text for count in counts)


@pytest.mark.parametrize("seed", seeds(2))
def test_it_does_no_worse_than_buying_nothing_where_tests_are_noise(seed):
    gaps = dict.fromkeys("abcdefgh", 0)
    model = tree(None, error_cost=1000).fit(*world(150, seed, gaps, sick=0.35))
    X, y = world(20_000, 99, gaps, sick=0.35)
    decided = model.decide(X)
    total = decided.cost.mean() + 1000 * np.mean(decided.label != y)
    assert total < 1.03 * 1000 * np.mean(y == "sick")


def test_from_few_cases_it_errs_less_than_cart_with_as_many_leaves():
    gaps = dict.fromkeys("abc", 1) | dict.fromkeys("defgh", 0)
    (X, y), gains = world(20_000, 99, gaps), []
    for seed in seeds(3):
        training = world(200, seed, gaps)
        model = tree(None, error_cost=1000).fit(*training)
        cart = DecisionTreeClassifier(max_leaf_nodes=12, random_state=0).fit(*training)
        gains.append(model.score(X, y) - cart.score(X, y))
    assert np.mean(gains) > 0.01


def test_it_imitates_a_reference_without_asking_for_it_and_states_the_agreement(tmp_path):
    model = tree(approved.PRICES, reference=approved.approved).fit(approved.cases(400, 0))
    costfa.save(model, tmp_path / "m")
    decided = costfa.load(tmp_path / "m").decide(approved.NEW)  # with no object, and no column
    assert "reference" not in {*model.summary()["may_buy"], *decided.reason}
    stated = model.summary()["estimates"]["accuracy"]
    assert 0.8 < stated["low"] < np.mean(decided.label == approved.ANSWERS) < stated["high"]
    assert "agreement with the reference" in model.describe()


@pytest.mark.parametrize("max_leaves", [1, 4])
def test_its_stated_prices_include_what_is_forced(max_leaves):
    X, y = patients(100)
    prices = PRICES | {"tsh": {"cost": 2.5, "always": "yes"}}
    model = tree(prices, max_leaves, error_cost=100).fit(X, y)
    summary, paid = model.summary(), model.decide(X).cost
    assert summary["estimates"]["mean_price"] == pytest.approx(paid.mean())
    assert {rule["price"] for rule in summary["rules"]} == set(paid)


def test_imputed_values_do_not_count_towards_a_leaf():
    X, y = world(30, gaps={"scan": 5})
    X.loc[19:, "scan"] = np.nan
    model = tree(None, error_cost=100, schema={"not_ordered": "all"})
    assert len(heard(model.fit, X, y)[0].summary()["rules"]) == 1


def test_no_leaf_rests_on_cases_that_a_rule_stops_before_it():
    X, y = patients(200)
    X["pregnant"] = np.arange(200) < 60
    prices = PRICES | {"scan": {"cost": 1, "never": "pregnant"}}
    model = tree(prices, error_cost=100).fit(X, y)
    reached = model.decide(X).reason != "unavailable"
    assert sum(rule["cases"] for rule in model.summary()["rules"]) == reached.sum() < 200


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


def test_a_branch_names_no_value_that_cannot_reach_it():
    dose = np.random.default_rng(0).uniform(0, 3, 300)
    model = tree({"dose": 0}, error_cost=10).fit(
        pd.DataFrame({"dose": dose}), abs(dose - 1.5) < 0.5
    )
    summary = model.summary()
    leaves = [node["if"] for node in summary["tree"] if not node["children"]]
    assert len(leaves) >= 3
    assert leaves == [rule["when"] for rule in summary["rules"]]

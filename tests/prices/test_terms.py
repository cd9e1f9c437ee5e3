"""The columns always, never, cost_from, cost_if_empty and wait, by every way in."""

import json
from decimal import Decimal
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest

import costfa
from clinic import Lab
from costfa._prices.price_list import PriceList
from costfa.errors import BudgetError, DataError, SettingError
from studying import assert_decided_as, rows, serve

pytestmark = pytest.mark.filterwarnings("ignore::costfa.errors.CostfaWarning")

LIST = """feature,cost,panel,requires,cost_from,cost_if_empty,wait,always,never
age,0,,,,,,,
troponin,20,,,,,0.1,over_65,
ct,40,,creatinine,,,0.2,,pregnant
sodium,12,BMP,,,,0.05,,
creatinine,12,BMP,,,,,,
bureau,0.60,,,bureau_price,0,0.1,,
"""
COLUMNS = ["over_65", "pregnant", "bureau_price"]
QUICK = {"method": "single-all", "learner": "naive-bayes"}


def people(n, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=n)
    values = rng.normal(size=(n, 6)) + np.outer(y, [0.3, 0.8, 2.5, 0.4, 0.4, 0.8])
    names = ["age", "troponin", "ct", "sodium", "creatinine", "bureau"]
    X = pd.DataFrame(values.round(3), [f"p{row}" for row in range(n)], names)
    X["bureau"] = X["bureau"].mask(rng.random(n) < 0.3)
    X["over_65"], X["pregnant"] = rng.random(n) < 0.3, (rng.random(n) < 0.4).astype(int)
    X["bureau_price"] = np.where(rng.random(n) < 0.4, 36.5, 0.6)
    return X, y


def invoice(X, bought):
    """Price each case's features, given as a list of names."""
    bureau = X["bureau_price"].where(X["bureau"].notna(), 0)
    usual = {"troponin": 20, "ct": 40, "sodium": 12}
    return [
        round(sum(usual.get(name, 0) for name in names) + own * ("bureau" in names), 9)
        for own, names in zip(bureau, bought, strict=True)
    ]


def names_of(model, decided):
    return [model.feature_names_in_[row].tolist() for row in decided.bought]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("terms") / "prices.csv"
    path.write_text(LIST)
    return path


@pytest.fixture(scope="module")
def model(path):
    settings = {"error_cost": 1000, "max_wait": 0.35, "learner": "naive-bayes"}
    return costfa.CostAwareClassifier(path, **settings).fit(*people(600))


NEW = people(60, 1)[0]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ({"cost": 1, "wait": "soon"}, "wait of 'a'"),
        ({"cost": 1, "cost_if_empty": -1}, "cost_if_empty of 'a'"),
        ({"cost": 1, "always": 65}, "always of 'a'"),
        ({"cost": 1, "never": ["x", "y"]}, "never of 'a'"),
        ({"cost": 1, "cost_from": "2.5"}, "cost_from of 'a'"),
        ({"cost": 0, "cost_from": "fee"}, "usual price"),
        ({"cost": 2, "group": "g", "discounted_cost": 1, "cost_if_empty": 0}, "who pays the fee"),
        ({"cost": 1, "contraindicated": "pregnant"}, "rename it 'never'"),
    ],
)
def test_a_line_that_cannot_be_read_is_refused(line, cause):
    with pytest.raises(DataError, match=cause):
        PriceList({"a": line})


def test_a_stored_list_from_before_the_terms_keeps_its_meaning():
    line = {"cost": "3", "never": "yes", "wait": "5"}
    assert PriceList._restore({"a": line})["a"].terms == {}
    exported = PriceList({"a": line})._export()
    assert PriceList._restore(exported)["a"].terms == {"never": "yes", "wait": "5"}
    assert PriceList(exported) == PriceList({"a": line})


@pytest.mark.parametrize(
    ("column", "cell"),
    [("pregnant", None), ("pregnant", "maybe"), ("over_65", 2), ("bureau_price", -1)],
)
def test_a_column_that_is_missing_blank_or_unreadable_is_named(model, path, column, cell):
    X = NEW.astype({column: object})
    X.loc["p3", column] = cell
    lab, unfitted = Lab(NEW), costfa.CostAwareClassifier(path, train_budget=1e6)
    for table in (X, X.drop(columns=column)):
        on_file = table.filter(COLUMNS)
        with pytest.raises(DataError, match=column):
            model.decide(on_file, source=lab)
        with pytest.raises(DataError, match=column):
            model.step(on_file=on_file.loc["p3"].to_dict())
        with pytest.raises(DataError, match=column):
            unfitted.fit(on_file, np.arange(len(X)) % 2, source=lab)
    assert lab.calls == 0


def test_never_bars_a_panel_and_what_requires_it_but_not_the_panels_other_features():
    X, y = people(200)
    prices = {
        "sodium": [{"cost": 5, "panel": "BMP"}, {"cost": 4}],
        "creatinine": {"cost": 5, "panel": "BMP", "never": "pregnant", "always": "yes"},
        "ct": {"cost": 40, "requires": "creatinine"},
    }
    X = X[[*prices, "pregnant"]]
    model = costfa.CostAwareClassifier(prices, **QUICK).fit(X, y)
    expected = [[True, not pregnant, not pregnant] for pregnant in X["pregnant"]]
    assert model.training_bill_.bought.tolist() == expected
    assert model.training_bill_.total == np.where(X["pregnant"], 4, 45).sum()


@pytest.mark.parametrize("limit", [{"max_cost": 19}, {"max_wait": 0.09}])
def test_a_forced_item_that_cannot_fit_is_an_error_before_anything_is_bought(path, limit):
    X, y = people(80)
    lab, young = Lab(X), X.assign(over_65=False)
    with pytest.raises(DataError, match="troponin"):
        costfa.CostAwareClassifier(path, train_budget=1e6, **limit).fit(X[COLUMNS], y, source=lab)
    model = costfa.CostAwareClassifier(path, **QUICK, **limit).fit(young, y)
    with pytest.raises(DataError, match="troponin"):
        model.decide(X[COLUMNS], source=lab)
    old = {"over_65": True, "pregnant": False, "bureau_price": 1}
    with pytest.raises(DataError, match="troponin"):
        model.step(on_file=old)
    assert lab.calls == 0
    assert "troponin" not in model.step(on_file=old | {"troponin": 1}).features


def test_a_training_budget_must_cover_what_is_forced(path):
    X, y = people(80)
    with pytest.raises(BudgetError, match="always"):
        costfa.CostAwareClassifier(path, train_budget=30).fit(X[COLUMNS], y, source=(lab := Lab(X)))
    assert lab.calls == 0


def test_what_could_not_be_enforced_is_refused(path):
    X, y = people(80)
    with pytest.raises(DataError, match="troponin"):
        costfa.CostAwareClassifier(path, schema={"ignore": ["troponin"]}).fit(X, y)
    with pytest.raises(SettingError, match="no wait for 'ct'"):
        costfa.CostAwareClassifier({"ct": 1}, max_wait=5).fit(X[["ct"]], y)
    with pytest.raises(SettingError, match="min_accuracy"):
        costfa.CostAwareClassifier(path, method="adaptive", min_accuracy=0.7).fit(X, y)
    with pytest.raises(SettingError, match="always"):
        costfa.CostAwareSelector(path).fit(X, y)


class ByTheToken:
    on_file: ClassVar = {"tokens": 100}

    def price(self, context):
        return float(context.prices[context.feature].cost) * context.on_file["tokens"]


def test_a_cost_model_reads_a_cases_columns_and_must_say_if_it_applies_own_costs(path):
    X, y = people(80)
    table = X[["ct", "sodium"]].assign(tokens=np.arange(80) * 7 % 50)
    settings = {"cost_model": ByTheToken(), **QUICK}
    model = costfa.CostAwareClassifier({"ct": 2, "sodium": 1}, **settings).fit(table, y)
    assert model.decide(table).cost.tolist() == (3 * table["tokens"]).tolist()
    assert model.step(on_file={"tokens": 7}).price == 21
    with pytest.raises(SettingError, match="cost_from"):
        costfa.CostAwareClassifier(path, **settings).fit(X.assign(tokens=1), y)


def test_a_cases_price_goes_through_the_shared_fee_and_the_weights():
    X, y = people(80)
    blood = {"cost": 5, "group": "blood", "discounted_cost": 3, "days": 1}
    prices = {"ct": blood, "sodium": blood | {"cost_from": "bureau_price"}}
    cost_model = {"name": "weighted", "weights": {"cost": 2, "days": 10}}
    X = X[[*prices, "bureau_price"]]
    model = costfa.CostAwareClassifier(prices, cost_model=cost_model, **QUICK).fit(X, y)
    expected = 2 * (5 + (X["bureau_price"] - 2).clip(0)) + 20
    assert model.decide(X).cost.tolist() == expected.tolist()


def test_the_full_price_is_said_to_be_at_the_usual_prices(model):
    assert "a case at the usual prices." in model.describe()


def test_an_explanation_names_the_rules(model):
    on_file = {"age": 0, "over_65": "yes", "pregnant": "yes", "bureau_price": 1}
    explained = model.explain(on_file=on_file)
    assert (explained.result.items, explained.result.wait) == (["troponin"], 0.1)
    assert explained.steps[0].rule == "The rule 'always' forces troponin, since over_65 is true."
    assert "The rule 'never' bars ct, since pregnant is true." in explained.notes


def test_a_value_bought_against_a_rule_is_billed(model):
    on_file = {"age": 0, "over_65": 0, "pregnant": 1, "bureau_price": 1}
    result = model.step({"sodium": 0, "creatinine": 0, "ct": 5}, on_file=on_file)
    assert getattr(result, "so_far", result).cost == 52


def test_new_prices_keep_the_terms_and_may_change_waits_but_no_rule(model):
    plain = {"age": 0, "troponin": 21, "ct": 40, "sodium": 12, "creatinine": 12, "bureau": 0.6}
    other = model.with_prices(plain | {"troponin": {"cost": 21, "wait": 0.15}})
    need = other.step(on_file={"over_65": 1, "pregnant": 1, "bureau_price": 1})
    assert (need.items, need.price, need.wait) == (["troponin"], 21, 0.15)
    assert other.decide(NEW).wait.max() <= 0.35
    with pytest.raises(SettingError, match="always or never"):
        model.with_prices(plain | {"ct": {"cost": 40, "never": None}})
    with pytest.raises(SettingError, match="'always' forces 'troponin'"):
        model.with_prices(plain | {"troponin": {"cost": 21, "wait": 0.4}})


def test_a_new_cost_that_would_change_no_bill_is_refused(model):
    plain = {name: float(line.cost) for name, line in model._fitted().tariff.prices.items()}
    for prices in (plain | {"bureau": 2.5}, {name: 1.1 * cost for name, cost in plain.items()}):
        with pytest.raises(DataError, match="'bureau' would change no bill"):
            model.with_prices(prices)
    stated = model.with_prices(plain | {"bureau": {"cost": 0.7, "cost_from": "bureau_price"}})
    assert stated.prices["bureau"].cost == Decimal("0.7")


def test_the_command_line_bills_and_draws_by_the_terms(command, path, tmp_path):
    X, y = people(200)
    X.assign(sick=y).to_csv(tmp_path / "past.csv", index=False)
    NEW.to_csv(tmp_path / "new.csv", index=False)
    goal = "--error-cost", 1000, "--max-wait", 0.35, "--learner", "naive-bayes"
    assert (
        command("fit", "past.csv", "--target", "sick", "--prices", path, *goal, "--out", "m").code
        == 0
    )
    found = rows(command("predict", "m", "new.csv").out)
    bought = [row["bought"].split(";") for row in found]
    assert [float(row["cost"]) for row in found] == invoice(NEW, bought)
    assert 0 < max(float(row["wait"]) for row in found) <= 0.35
    assert all(
        "troponin" in names for names, old in zip(bought, NEW["over_65"], strict=True) if old
    )
    pregnant = int(NEW["pregnant"].argmax())
    assert "bars ct" in command("explain", "m", "new.csv", "--case", pregnant).out
    shown = json.loads(command("show", "m", "--json", "--flowchart", "chart.svg").out)
    assert shown["rule_columns"] == ["over_65", "pregnant"]
    assert "pregnant is true" in (tmp_path / "chart.svg").read_text()
    assert command("evaluate", "m", "past.csv", "--target", "sick", "--out", "report").code == 0


@pytest.mark.parametrize("rolling", [False, True])
def test_a_study_decides_and_bills_as_decide_does(model, tmp_path, rolling):
    on_file = NEW[["age", *COLUMNS]]
    study = costfa.Study.create(tmp_path / "study", on_file, model=model, rolling=rolling)
    serve(study, NEW)
    decided = model.decide(on_file, source=Lab(NEW))
    assert_decided_as(study, decided)
    assert decided.cost.tolist() == invoice(NEW, names_of(model, decided))
    assert (decided.bought[:, -1] & NEW["bureau"].isna()).any()


def test_a_training_study_keeps_the_rules_and_rebills_a_corrected_no_hit(path, tmp_path):
    X, y = people(40)
    settings = {"prices": path, "train_budget": 10_000, **QUICK}
    study = costfa.Study.create(tmp_path / "study", X[["age", *COLUMNS]], y, **settings)
    lines = [line for order in serve(study, X) for line in order]
    bought = [[line.feature for line in lines if line.id == case] for case in X.index]
    assert ["ct" in names for names in bought] == (X["pregnant"] == 0).tolist()
    spent = study.status().spent
    assert float(spent) == pytest.approx(sum(invoice(X, bought)))
    case = X.index[X["bureau"].isna()][0]
    study.correct([(case, "bureau", 0.5)])
    assert study.status().spent - spent == Decimal(str(X.at[case, "bureau_price"]))


def test_buying_everything_is_priced_by_case_where_the_records_lack_values():
    prices = {"ct": {"cost": 40, "never": "pregnant"}, "sodium": {"cost": 1, "cost_from": "fee"}}
    X, y = people(200)
    X = X[[*prices, "pregnant"]].assign(fee=X["bureau_price"])
    model = costfa.CostAwareClassifier(prices, **QUICK).fit(X[:100], y[:100])
    found = costfa.evaluate(model, X[100:].drop(columns="ct"), y[100:]).metrics
    expected = (40 * (1 - X["pregnant"]) + X["fee"])[100:].mean()
    assert found["baselines"]["everything"]["mean_price"] == pytest.approx(expected)

"""What the gate lets a method do, and how it deals with a source."""

import math
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import costfa
from clinic import Lab, cfa, patients
from costfa._estimators.preparation import set_up
from costfa.errors import BudgetError, DataError, PluginError, SettingError, SourceError

X, Y = patients(40)
BLOOD = {
    "age": 0,
    "ward": 1,
    "tsh": {"cost": 5, "group": "blood", "discounted_cost": 3},
    "scan": {"cost": 9, "group": "blood", "discounted_cost": 7},
}


def gate_for(table=X, source=None, ids=None, **settings):
    settings = cfa(BLOOD, **{"train_budget": math.inf, **settings}).get_params()
    return set_up(settings, table, Y, source, ids).gate


def test_a_value_cannot_be_seen_until_it_is_bought():
    gate = gate_for()
    gate.buy([3, 1, 3], [1, 2])
    expected = X.tsh.where(X.index.isin([1, 3]))
    np.testing.assert_array_equal(gate.values(gate.rows, [2])[:, 0], expected)
    assert gate.columns([1])[0].categories == tuple(sorted(set(X.ward[[1, 3]])))
    assert gate.bill().total == 12


@pytest.mark.parametrize(
    ("cost_model", "together", "apart"),
    [("per-feature", 14, 14), (None, 12, 12), ({"name": "grouped", "fee": "round"}, 12, 14)],
)
def test_a_groups_fee_is_paid_as_the_cost_model_says(cost_model, together, apart):
    gate = gate_for(cost_model=cost_model)
    gate.buy_together([([0], [2, 3]), ([1], [2])])
    gate.buy([1], [3])
    assert gate.bill().total == together + apart


def test_a_value_on_file_does_not_pay_its_groups_fee():
    gate = gate_for(X[["tsh"]], Lab(X))
    assert gate.price(np.array([0]), [gate.names.index("tsh"), gate.names.index("scan")]) == 9


def test_a_purchase_past_the_budget_is_refused_whole():
    lab = Lab(X)
    gate = gate_for(X[[]], lab, train_budget=14.99)
    with pytest.raises(BudgetError, match=r"15 was refused.* 14\.99"):
        gate.buy([0, 1, 2], [2])
    assert (lab.calls, gate.remaining) == (0, 14.99)


@pytest.mark.parametrize(
    "requests",
    [[(np.ones(40, bool), [1])], [([-1], [1])], [([40], [1])], [([0], [4])], [([0], [1])] * 2],
)
def test_a_request_that_makes_no_sense_buys_nothing(requests):
    gate = gate_for()
    with pytest.raises(PluginError):
        gate.buy_together(requests)
    assert not gate.bill().bought.any()


@pytest.mark.parametrize("member", ["values", "known", "for_sale", "price"])
def test_a_mask_is_not_taken_for_the_rows_0_and_1(member):
    gate = gate_for()
    gate.buy(gate.rows, [2])
    with pytest.raises(PluginError, match="not a mask"):
        getattr(gate, member)(Y == "sick", [2])


def test_a_feature_that_is_named_twice_is_quoted_once():
    gate = gate_for(max_cost=5)
    assert gate.price(np.array([0]), [2, 2]).tolist() == [5]
    assert gate.tariff.price([2, 2]) == 5
    assert gate.tariff.allows([[2, 2]])


def test_a_value_that_is_on_file_or_cannot_be_had_is_not_for_sale():
    settings = cfa(BLOOD, train_budget=math.inf).get_params()
    cancelled = costfa.Purchases(unavailable={"ward": np.array([1])})
    gate = set_up(settings, X[["age"]], Y, Lab(X), resume=cancelled).gate
    gate.buy([0], [1])
    assert gate.for_sale(np.arange(3), [0, 1]).tolist() == [[0, 0], [0, 0], [0, 1]]


@pytest.mark.parametrize("price", ["0.0000007", "0.1", "19.99", "123456789.01"])
def test_many_small_or_large_prices_add_up_exactly(price):
    n = 10_007
    table, budget = np.arange(n)[:, None] % 2, float(Decimal(price) * n)
    ours = cfa([float(price)], train_budget=budget).fit(table, np.arange(n) % 2)
    assert ours.training_bill_.total == budget
    assert ours.training_bill_.bought.all()


def test_the_largest_float_is_as_good_as_no_limit():
    most = sys.float_info.max
    assert gate_for(train_budget=most, max_cost=most).affordable(np.arange(40), [3]).size == 40


def test_an_answer_that_holds_other_cases_is_refused():
    table = X.set_axis([f"p{row}" for row in range(40)])
    gate = gate_for(table[[]], lambda cases, features: table[features][1 : len(cases) + 1])
    with pytest.raises(SourceError, match="index lacks 'p0'"):
        gate.buy([0, 1, 2], [2])


def test_flags_from_a_source_are_the_categories_that_they_were_in_the_table():
    table = pd.DataFrame({"flag": Y == "sick"})
    ours = cfa({"flag": 1}, schema={"categorical": "flag"}).fit(table, Y)
    decisions = ours.decide(table[[]], source=lambda cases, _: table.to_numpy()[cases])
    assert decisions.label.tolist() == Y.tolist()


def test_a_slice_of_a_frame_buys_its_own_cases_values():
    part = X.iloc[[30, 7, 12]]
    decisions = cfa(method="single-all").fit(X, Y).decide(part[[]], source=(lab := Lab(X)))
    assert {case for case, _ in lab.sold} == {30, 7, 12}
    assert decisions.ids.tolist() == decisions.to_frame().index.tolist() == [30, 7, 12]
    assert decisions.label.tolist() == Y[[30, 7, 12]].tolist()


@pytest.mark.parametrize(
    "answer",
    [
        lambda frame: frame[::-1],
        lambda frame: frame.reset_index(drop=True),
        lambda frame: frame[frame.columns[::-1]].assign(more=1),
    ],
    ids=["rows reordered", "no ids", "columns reordered"],
)
def test_an_answer_is_matched_by_id_and_name(answer):
    table = X.set_axis(np.random.default_rng(0).permutation(40))
    gate = gate_for(table[[]], Lab(table, {1: answer}))
    gate.buy(gate.rows, [2, 3])
    np.testing.assert_array_equal(gate.values(gate.rows, [2, 3]), X[["tsh", "scan"]])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"table": pd.concat([X[:20], X[:20]]), "source": Lab(X)}, "must be unique"),
        ({"ids": [None, *range(39)], "source": Lab(X)}, "row 0 has no id"),
        ({"source": X}, "must be a function"),
        ({"source": Lab(X), "train_budget": None}, "needs a train_budget"),
    ],
)
def test_a_source_needs_unique_ids_and_a_budget(arguments, message):
    with pytest.raises((DataError, SettingError), match=message):
        gate_for(**arguments)


@pytest.fixture
def purchases():
    with pytest.raises(SourceError) as caught:
        cfa(train_budget=1e6).fit(X[["age"]], Y, source=Lab(X, {2: TimeoutError()}))
    assert len(caught.value.purchases) > 0
    return caught.value.purchases


def test_a_resume_that_fails_before_buying_hands_the_purchases_back(purchases):
    with pytest.raises(SettingError, match="confidence") as caught:
        cfa(train_budget=1e6, confidence=90).fit(X[["age"]], Y, source=Lab(X), resume=purchases)
    assert caught.value.purchases is purchases
    with pytest.raises(SettingError, match="which is not in X") as caught:
        cfa().fit(X, Y).decide(X[:2], source=Lab(X), resume=purchases)
    assert caught.value.purchases is purchases


def test_resume_needs_its_source(purchases):
    with pytest.raises(SettingError, match="Pass that source too"):
        cfa().fit(X, Y, resume=purchases)


@pytest.mark.parametrize("schema", [None, {"missing": ["QNS"]}], ids=["asked again", "declared"])
def test_a_value_that_cannot_be_read_is_billed_once(schema):
    lab = Lab(X, {1: lambda answer: answer.assign(tsh=["QNS", *answer.tsh[1:]])})
    ours = cfa(method="single-all", train_budget=40 * 13.5)
    with pytest.raises(SourceError, match="case 0: 'tsh'") as caught:
        ours.fit(X[[]], Y, source=lab)
    ours.set_params(schema=schema).fit(X[[]], Y, source=lab, resume=caught.value.purchases)
    assert lab.sold == ([] if schema else [(0, "tsh")])
    assert ours.training_bill_.total == 40 * 13.5


@pytest.mark.parametrize(
    ("prices", "message"),
    [
        ({"a": {"amount": 1}}, "has no 'cost'"),
        ({"a": True}, "cost of 'a' is True"),
        ({"a": {"cost": 2, "discounted_cost": 1}}, "no group"),
        ({"a": {"cost": 2, "group": "g", "discounted_cost": 3}}, "above its cost"),
        ({"a": {"cost": 2, "delayed": "soon"}}, "true or false"),
        (BLOOD | {"b": {"cost": 2, "group": "blood"}}, "is 2 for 'tsh' but 0 for 'b'"),
    ],
)
def test_an_unsound_price_list_is_refused(prices, message):
    with pytest.raises(DataError, match=message):
        costfa.PriceList(prices)


@pytest.mark.parametrize(
    "prices",
    [
        [0, 1, 5, 9],
        pd.Series({"scan": 9, "tsh": 5, "ward": 1, "age": 0}),
        pd.DataFrame({"feature": ["scan", "tsh", "ward", "age"], "cost": [9, 5, 1, 0]}),
    ],
)
def test_prices_may_be_a_list_a_series_or_a_frame(prices):
    bill = cfa(prices, method="single-all").fit(X, Y).training_bill_
    assert bill.by_feature == {"age": 0, "ward": 40, "tsh": 200, "scan": 360}


def test_a_resumed_run_on_another_course_buys_what_the_money_that_is_left_covers():
    lab, prices = Lab(X), {"age": 0, "tsh": 1, "scan": 10}
    first = cfa(prices, train_budget=100, confidence=1.0)
    with pytest.warns(costfa.errors.CostfaWarning):
        first.fit(X[["age"]], Y, source=lab)
    second = cfa(prices | {"ward": 0.9}, train_budget=105, confidence=1.0)
    with pytest.warns(costfa.errors.CostfaWarning):
        second.fit(X[["age"]], Y, source=lab, resume=first.training_bill_.purchases)
    owed = sum(second.prices[name] for _, name in lab.sold)
    assert first.training_bill_.total < second.training_bill_.total == pytest.approx(owed)
    assert owed <= 105
    assert len(set(lab.sold)) == len(lab.sold)


@pytest.mark.filterwarnings("ignore:The goal is not met")
def test_deciding_calls_the_source_once_a_stage_for_each_pattern_on_file():
    model = cfa({"age": 0, "ward": 0, "tsh": 1, "scan": 2}, confidence=1.0).fit(X, Y)
    new = patients(3000, seed=1)[0]
    on_file = new.mask(np.random.default_rng(0).random(new.shape) < 0.5)
    model.decide(on_file, source=(lab := Lab(new)))
    asked = [features for _, features in lab.filled]
    assert sorted(asked[:3]) == [["age"], ["age", "ward"], ["ward"]]
    assert asked[3:] == [["tsh"], ["scan"]]


def test_cases_priced_together_pay_by_what_each_has_bought():
    gate = gate_for()
    gate.buy([0, 1], [2])
    gate.buy([2], [1])
    assert gate.price(np.array([0, 1]), [3]).tolist() == [7, 7]
    assert gate.price(np.array([1, 2, 3]), [3]).tolist() == [7, 9, 9]
    gate.buy([1, 2, 3], [2])
    gate.buy([0, 1, 2, 3, 4], [3])
    assert gate.bill().by_feature == {"age": 0, "ward": 1, "tsh": 4 * 5, "scan": 4 * 7 + 9}

"""With ``ordered`` the bill is for what was really ordered, and ``stop`` decides at once."""

from functools import cache
from itertools import combinations

import numpy as np
import pytest

import costfa
from costfa.errors import DataError
from worlds import auto, world

pytestmark = pytest.mark.filterwarnings("ignore::costfa.errors.CostfaWarning")

GAPS = {"age": 0.4, "na": 0.9, "cr": 0.8, "alt": 1, "chol": 0.7, "fbs": 0.9, "tsh": 0.7, "t4": 1.8}
BMP, CMP = {"cost": 3, "panel": "BMP", "wait": 10}, {"cost": 4, "panel": "CMP", "wait": 20}
PRICES = {
    "age": 0,
    "na": [BMP, CMP],
    "cr": [BMP, CMP],
    "alt": [{"cost": 2.5, "wait": 5}, CMP],
    "chol": {"cost": 3, "group": "draw", "discounted_cost": 1, "wait": 5},
    "fbs": {"cost": 2.5, "group": "draw", "discounted_cost": 0.5, "wait": 5},
    "tsh": {"cost": 2, "wait": 30},
    "t4": {"cost": 5, "requires": "tsh", "wait": 30},
}
OWN = {"BMP": 3, "CMP": 4, "alt": 2.5, "chol": 1, "fbs": 0.5, "tsh": 2, "t4": 5}
PANELS = {"BMP": ["na", "cr"], "CMP": ["na", "cr", "alt"]}
CASES = world(8, 1, GAPS)[0]


@cache
def fitted(method="auto", **limits):
    goal = {"error_cost": 150} if method == "auto" else {}
    model = auto(PRICES, method=method, learner="naive-bayes", **goal, **limits)
    return model.fit(*world(300, 0, GAPS))


def invoice(items):
    fee = 2 if {"chol", "fbs"}.intersection(items) else 0
    return fee + sum(OWN[item] for item in items)


def results(row, items):
    return {name: row[name] for item in items for name in PANELS.get(item, [item])}


def finish(model, row, ordered=()):
    """Buy what is asked, after some items that were ordered already."""
    ordered = list(ordered)
    bought, on_file = results(row, ordered), {"age": row["age"]}
    while isinstance(answer := model.step(bought, on_file=on_file, ordered=ordered), costfa.Need):
        assert answer.so_far.cost + answer.price == invoice(ordered + answer.items)
        ordered += answer.items
        bought |= dict(row[answer.features])
    return answer, ordered


@pytest.mark.parametrize("method", ["auto", "cfa"])
def test_a_caller_that_orders_what_it_is_asked_gets_what_decide_gives(method):
    model = fitted(method)
    batch = model.decide(CASES)
    for at, row in CASES.iterrows():
        answer, _ = finish(model, row)
        assert (answer.cost, answer.wait) == (batch.cost[at], batch.wait[at])
        assert (answer.label, answer.reason) == (batch.label[at], batch.reason[at])
        assert answer.proba == pytest.approx(batch.proba[at])


def test_the_bill_is_that_of_any_items_that_were_ordered():
    for first in combinations(OWN, 2):
        answer, ordered = finish(fitted(), CASES.iloc[0], first)
        assert len(set(ordered)) == len(ordered)
        assert answer.cost == invoice(ordered)


def test_a_correction_does_not_change_the_bill():
    ordered = ["BMP", "alt", "tsh"]
    for age in (-3, 0, 3):
        request = {"on_file": {"age": age}, "ordered": ordered, "stop": True}
        why = fitted().explain(results(CASES.iloc[0], ordered), **request)
        assert why.result.cost == 7.5


def test_an_order_in_flight_is_billed_and_is_not_asked_for_again():
    model = fitted("single-all")
    need = model.step(on_file={"age": 0}, ordered=["BMP", "tsh"])
    assert need.so_far.cost == 5
    assert {"na", "cr", "tsh"} < set(need.features)
    assert (set(need.items), need.price) == ({"alt", "chol", "fbs"}, 6)
    rest = {"ordered": ["CMP", "chol", "fbs", "tsh"], "on_file": {"age": 0}}
    waiting = model.step(**rest)
    assert (waiting.items, waiting.price, "t4" in waiting.features) == ([], 0, False)
    assert model.explain(**rest).result.to_dict() == waiting.to_dict()


def test_an_order_that_failed_is_billed_and_is_replaced():
    need = fitted("single-all").step(on_file={"age": 0}, ordered=["CMP"], unavailable=["CMP"])
    assert need.so_far.cost == 4
    assert {"BMP", "alt"} < set(need.items)


def test_an_item_is_billed_though_its_values_turned_up_on_file():
    answer = fitted().step(on_file={"age": 0, "tsh": 1}, ordered=["tsh"], stop=True)
    assert answer.cost == 2


@pytest.mark.parametrize("limit", [{"max_cost": 8}, {"max_rounds": 2}])
def test_hard_limits_count_what_was_ordered(limit):
    model = fitted(**limit)
    assert isinstance(model.step(on_file={"age": 0}, ordered=[]), costfa.Need)
    answer = model.step(on_file={"age": 0}, ordered=["BMP", "CMP"], unavailable=["BMP", "CMP"])
    assert (answer.reason, answer.cost) == ("cost_cap", 7)


def test_items_in_an_inner_list_share_a_round():
    def wait(ordered):
        return fitted().step(on_file={"age": 0}, ordered=ordered, stop=True).wait

    assert wait([["BMP", "tsh"], "alt"]) == 35
    assert wait(["BMP", "tsh", "alt"]) == 45


def test_an_empty_result_and_a_price_by_case_are_billed_as_listed():
    X, y = world(200, 0, {"age": 0.4, "bureau": 2})
    prices = {"age": 0, "bureau": {"cost": 2, "cost_from": "fee", "cost_if_empty": 0.5}}
    model = auto(prices, learner="naive-bayes", error_cost=50).fit(X.assign(fee=2), y)
    request = {"on_file": {"age": 0, "fee": 700}, "ordered": ["bureau"], "stop": True}
    costs = [model.step(got, **request).cost for got in ({"bureau": 1}, {"bureau": None}, {})]
    assert costs == [700, 0.5, 700]


def test_a_reference_that_costfa_calls_itself_is_on_the_bill():
    def approved(X):
        return np.where(X["noise"] > 0, "alert", "fine")

    X = world(200, 0, {"noise": 0, "tsh": 0})[0]
    prices = {"noise": 1, "tsh": 2, "reference": {"cost": 4, "requires": "noise+tsh"}}
    model = auto(prices, reference=approved, min_agreement=0.999, learner="naive-bayes").fit(X)
    answer = model.step({"noise": 1, "tsh": 0}, ordered=["noise", "tsh"])
    assert (answer.label, answer.reason, answer.cost) == ("alert", "reference", 7)


def test_a_panel_is_told_from_a_single_feature_of_its_name_by_its_results():
    panel = {"cost": 3, "panel": "tsh"}
    model = auto({"tsh": [{"cost": 1}, panel], "t4": panel}, method="single-all")
    model.fit(*world(60, 0, {"tsh": 1, "t4": 1}))
    assert model.step({"tsh": 1}, ordered=["tsh"], stop=True).cost == 1
    assert model.step({"tsh": 1, "t4": 1}, ordered=["tsh"]).cost == 3


@pytest.mark.parametrize("method", ["auto", "cfa"])
def test_stop_decides_from_what_is_in_hand(method):
    model, n_stopped = fitted(method), 0
    for _, row in CASES.iterrows():
        bought, on_file = {}, {"age": row["age"]}
        while isinstance(answer := model.step(bought, on_file=on_file), costfa.Need):
            stopped = model.step(bought, on_file=on_file, stop=True)
            assert (stopped.reason, stopped.cost) == ("deadline", answer.so_far.cost)
            rest = set(GAPS).difference(bought, on_file)
            assert (
                stopped.proba == model.step(bought, on_file=on_file, unavailable=rest).proba
            ).all()
            why = model.explain(bought, on_file=on_file, stop=True)
            assert why.steps[-1].known == {**on_file, **bought}
            assert list(why.steps[-1].risk.values()) == stopped.proba.tolist()
            assert sum(step.price for step in why.steps if step.buys) <= stopped.cost
            bought |= dict(row[answer.features])
            n_stopped += 1
        assert model.step(bought, on_file=on_file, stop=True).to_dict() == answer.to_dict()
    assert n_stopped


def test_stop_uses_the_values_on_file_while_a_forced_item_is_lacking():
    prices = {"age": 0, "tsh": {"cost": 2, "always": "yes"}}
    model = auto(prices, learner="naive-bayes", error_cost=50)
    model.fit(*world(300, 0, {"age": 2, "tsh": 1}))
    risks = [model.step(on_file={"age": age}, stop=True).proba for age in (-1, 3)]
    assert np.abs(risks[0] - risks[1]).max() > 0.5


@pytest.mark.parametrize(
    ("request_", "words"),
    [
        ({"ordered": ["BPM"]}, "not an item"),
        ({"ordered": ["na"]}, "'BMP'"),
        ({"ordered": ["BMP"], "bought": {"alt": 1}}, "no item in ordered delivers it"),
        ({"ordered": 3}, "a list"),
        ({"stop": "no"}, "True or False"),
    ],
)
def test_bad_input_is_refused_by_its_cause(request_, words):
    with pytest.raises(DataError, match=words):
        fitted().step(**request_)

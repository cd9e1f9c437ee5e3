"""Bills under overlapping panels, a shared fee and a prerequisite, also for unasked values."""

from functools import cache

import pytest

import costfa
from clinic import Lab
from worlds import auto, world

pytestmark = pytest.mark.filterwarnings("ignore::costfa.errors.CostfaWarning")

GAPS = {"age": 0.4, "na": 0.9, "cr": 0.8, "alt": 1, "chol": 0.7, "fbs": 0.9, "tsh": 0.7, "t4": 1.8}
BMP, CMP = {"cost": 3, "panel": "BMP"}, {"cost": 4, "panel": "CMP"}
PRICES = {
    "age": 0,
    "na": [BMP, CMP],
    "cr": [BMP, CMP],
    "alt": [{"cost": 2.5}, CMP],
    "chol": {"cost": 3, "group": "draw", "discounted_cost": 1},
    "fbs": {"cost": 2.5, "group": "draw", "discounted_cost": 0.5},
    "tsh": 2,
    "t4": {"cost": 5, "requires": "tsh"},
}
OWN = {"BMP": 3, "CMP": 4, "alt": 2.5, "chol": 1, "fbs": 0.5, "tsh": 2, "t4": 5}
FEE = 2


@cache
def fitted(method="auto", names=tuple(GAPS)):
    X, y = world(300, 0, GAPS)
    goal = {"error_cost": 150} if method == "auto" else {}
    prices = {name: PRICES[name] for name in names}
    return auto(prices, method=method, learner="naive-bayes", **goal).fit(X[list(names)], y)


@pytest.mark.parametrize("down", [[], ["BMP"], ["tsh"], ["draw"]])
def test_step_explain_and_decide_bill_the_vendor_s_invoice(down):
    model, truth = fitted(), world(8, 1, GAPS)[0]
    batch = model.decide(truth[["age"]], source=Lab(truth), unavailable=down)
    for at, row in truth.iterrows():
        request = {"bought": {}, "on_file": {"age": row["age"]}, "unavailable": down}
        items = []
        while isinstance(answer := model.step(**request), costfa.Need):
            items += answer.items
            request["bought"].update(row[answer.features])
        invoice = sum(OWN[item] for item in items)
        if {"chol", "fbs"}.intersection(items):
            invoice += FEE
        assert answer.cost == batch.cost[at] == invoice
        assert sum(step.price for step in model.explain(**request).steps if step.buys) == invoice


def test_a_bought_value_is_billed_though_its_prerequisite_is_down():
    answer = fitted().step({"t4": 1}, on_file={"age": 0}, unavailable=["tsh"])
    assert getattr(answer, "so_far", answer).cost == OWN["t4"]


@pytest.mark.parametrize(
    ("bought", "down", "item", "price"),
    [
        (["na", "cr"], ["BMP"], "alt", 2.5),
        (["na"], [], "CMP", 4),
        (["na", "alt"], ["BMP"], "CMP", 0),
    ],
)
def test_a_need_costs_the_price_of_its_item_unless_that_is_on_the_bill(bought, down, item, price):
    model = fitted("single-all", ("na", "cr", "alt"))
    need = model.step(dict.fromkeys(bought, 1), unavailable=down)
    assert (need.items, need.price) == ([item], price)

"""``explain`` gives the figures that the policy used."""

import json

import numpy as np
import pytest

import costfa
from worlds import PRICES, auto, world

X, Y = world(1200)
NEW = world(40, seed=1)[0]
GOALS = {"cfa": {"confidence": 0.9}, "fixed-subset": {"budget": 11}}


@pytest.fixture(scope="module", params=["auto", "adaptive", "tree", "csnb", "cfa", "fixed-subset"])
def model(request):
    return auto(method=request.param, **GOALS.get(request.param, {"error_cost": 80})).fit(X, Y)


def test_each_step_has_the_risk_and_the_price_that_step_gave(model):
    decided = model.decide(NEW)
    for row, case in enumerate(NEW.to_dict("records")):
        bought, needs = {}, []
        while isinstance(said := model.step(bought), costfa.Need):
            needs.append(said)
            bought |= {name: case[name] for name in said.features}
        why = model.explain(bought)
        orders = [step for step in why.steps if step.buys]
        assert [(s.items, s.price) for s in orders] == [(n.items, n.price) for n in needs]
        for step, need in list(zip(orders, needs, strict=True))[1:]:
            assert list(step.risk.values()) == pytest.approx(need.so_far.proba)
        assert list(why.steps[-1].risk.values()) == pytest.approx(decided.proba[row])
        assert why.steps[-1].known == bought
        assert json.loads(json.dumps(why.to_dict()))["decision"]["cost"] == decided.cost[row]


def test_it_buys_just_where_the_saving_passes_the_price(model):
    weighed = []
    for case, bought in zip(NEW.to_dict("records"), model.decide(NEW).bought, strict=True):
        steps = model.explain({name: case[name] for name in NEW.columns[bought]}).steps
        weighed += [step for step in steps if step.saving is not None and step.price]
    assert bool(weighed) == (model.method not in GOALS)
    assert np.all([step.buys == (step.saving > step.price) for step in weighed])


def test_a_rule_gives_the_price_that_it_weighed_if_the_case_has_a_discount():
    prices = {
        "age": 0,
        "scan": {"cost": 10, "group": "visit", "discounted_cost": 1},
        "noise": {"cost": 30, "group": "visit", "discounted_cost": 21},
    }
    cases, labels = world(300, gaps={"age": 1, "scan": 3, "noise": 0})
    model = auto(prices, method={"name": "auto", "recover": False}, error_cost=80)
    model.fit(cases, labels)
    usual = model.explain(on_file={"age": 0.5}).steps[0]
    discounted = model.explain({"noise": 0}, on_file={"age": 0.5}).steps[0]
    assert (usual.price, discounted.price) == (10, 1)
    assert discounted.rule == f"{usual.rule} That rule weighs the order at its usual price, 10.00."


def test_a_case_part_of_the_way_is_told_what_comes_next(model):
    why = model.explain(on_file={"age": 0.3})
    assert str(why).count(f"Next: order {', '.join(why.result.items)}") == 1


def test_the_command_takes_a_case_of_a_file(command):
    costfa.save(model := auto(PRICES, error_cost=80).fit(X, Y), "m")
    NEW.assign(id=[f"00{row}" for row in NEW.index]).to_csv("new.csv", index=False)
    bought = NEW.loc[7, model.decide(NEW).bought[7]].to_dict()
    assert (
        command("explain", "m", "new.csv", "--id", "id", "--case", "007").out
        == f"{model.explain(bought)}\n"
    )
    ran = command("explain", "m", "new.csv", "--id", "id", "--case", "7x")
    assert (ran.code, "has no case '7x'" in ran.err) == (2, True)


@pytest.mark.parametrize("recover", [True, False])
def test_in_an_outage_no_item_is_credited_with_the_saving_of_a_larger_order(recover):
    rng = np.random.default_rng(0)
    pair = rng.normal(size=(1500, 2))
    method = {"name": "auto", "recover": recover}
    fitted = costfa.CostAwareClassifier({"x0": 1, "x1": 1}, method=method, error_cost=100)
    fitted.fit(pair, pair.prod(axis=1) > 0)
    (whole,) = fitted.explain({}).steps
    assert (whole.items, whole.saving > 40) == (["x0", "x1"], True)
    steps = fitted.explain({}, unavailable=["x0"]).steps
    assert max(step.saving or 0 for step in steps) < 5, "one of the two is useless alone"

"""Where one value says which other matters, ``auto`` lets it choose what is bought next."""

import io
from functools import partial

import numpy as np
import pandas as pd
import pytest

import costfa
import worlds
from clinic import Lab
from costfa._estimators.summary import rulebook
from costfa.errors import ModelFileError
from costfa.plugin import Loss, OrderItems, ValueIn
from costfa_plugins.auto.graph.fork import Fork
from costfa_plugins.auto.graph.reachability import reachable_sides
from costfa_plugins.auto.graph.stages import Graph
from costfa_plugins.auto.stopping.cutoffs import Cutoffs
from model_files import add_array, opened, write
from repeats import usually
from worlds import estimates, world

PRICES = {"sign": 1, "blood": 10, "urine": 10, "scan": 10}
TESTS = ["blood", "urine", "scan"]
STAGES = {"name": "auto", "recover": False}
auto = partial(worlds.auto, schema={"not_ordered": []})  # A blank sign is a real result here.


def switched(n, seed, text):
    """Return cases, their labels, and which test tells for each. A blank sign means the scan."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, 3)), columns=TESTS)
    which = rng.integers(3, size=n)
    sign = np.array(["cough", "thirst", ""])[which] if text else 100 * (which + rng.random(n))
    X.insert(0, "sign", pd.Series(sign).where(which < 2))
    sick = 6 * X[TESTS].to_numpy()[np.arange(n), which] + rng.logistic(size=n) > 0
    return X, np.where(sick, "sick", "well"), which


@pytest.fixture(scope="module", params=[False, True], ids=["number", "category"])
def fitted(request):
    model = auto(PRICES, method=STAGES, error_cost=100).fit(*switched(1600, 0, request.param)[:2])
    return model, *switched(1500, 1, request.param)


def test_a_case_buys_the_one_test_that_tells_for_it(fitted):
    model, new, truth, which = fitted
    decisions = model.decide(new)
    assert (decisions.bought[:, 1:] == np.eye(3)[which]).all(axis=1).mean() > 0.9
    assert (decisions.label == truth).mean() > 0.88  # at most 0.91 can be had
    assert estimates(model)[0] == pytest.approx(decisions.cost.mean(), rel=0.05)


def holds(condition, sign):
    if pd.isna(sign):
        return condition.blank
    if isinstance(sign, str):
        return sign in condition.categories
    return any(over < sign <= at_most for over, at_most in condition.ranges)


def forks(node):
    return [each for rule in node.rules for each in rule.conditions if isinstance(each, ValueIn)]


def test_the_conditions_give_each_case_its_first_test(fitted):
    model, new, _, _ = fitted
    (node,) = (each for each in rulebook(model._fitted()).nodes if each.knowing == ("sign",))
    choices = [(*rule.conditions, *rule.action.features) for rule in node.rules]
    assert sorted(test for _, test in choices) == sorted(TESTS)

    for sign in new["sign"][:200]:
        need = model.step({"sign": None if pd.isna(sign) else sign})
        assert need.features == [test for when, test in choices if holds(when, sign)]


def test_a_side_that_an_earlier_fork_rules_out_is_not_described(fitted):
    model, signs = fitted[0], fitted[1]["sign"]
    after_one_test = [node for node in rulebook(model._fitted()).nodes if len(node.knowing) == 2]
    assert len(after_one_test) == 3
    first = [model.step({"sign": None if pd.isna(sign) else sign}).features for sign in signs]
    for node in after_one_test:
        come = [
            sign for sign, needs in zip(signs, first, strict=True) if needs == [node.knowing[1]]
        ]
        for condition in forks(node):
            assert 0 < sum(holds(condition, sign) for sign in come) < len(come)


@pytest.mark.parametrize("goal", [{"error_cost": 30}, {"error_cost": 3000}, {"confidence": 0.9}])
def test_every_stage_that_a_case_ends_at_is_described_and_led_to(fitted, goal):
    model, new = fitted[0].with_goal(**goal), fitted[1]
    nodes = rulebook(model._fitted()).nodes
    actions = [rule.action for node in nodes for rule in node.rules]
    assert {each.node for each in actions if isinstance(each, OrderItems)} == {
        *range(1, len(nodes))
    }
    ends = {tuple(model.feature_names_in_[row]) for row in model.decide(new).bought}
    assert ends <= {node.knowing for node in nodes}


def test_a_side_stays_open_if_any_way_leads_to_it():
    def fork(cut):
        return Fork(0, np.array([cut]), (), np.array([0, 1, 0]))

    stages = tuple(map(frozenset, [{0}, {0, 1}, {0, 2}, {0, 1, 2}, {0, 1, 3}]))
    forks = dict(zip(stages, map(fork, [5.0, 7.0, 7.0, 5.0]), strict=False))
    graph = Graph(stages, ({1: 1, 2: 1}, {3: 1, 4: 1}, {3: 1}, {}, {}), forks)
    ways = np.array([[1, 2], [3, 4], [-1, 3], [-1, -1], [-1, -1]]).repeat(2, axis=1)
    targets = np.stack([ways, np.full_like(ways, -1)], axis=2)
    rules = Cutoffs(Loss(1 - np.eye(2)), np.zeros((5, 4, 1)), targets, 1.0)
    assert reachable_sides(graph, rules.leads) == {0: [0, 1], 1: [0], 2: [0, 1], 3: [0, 1]}


@pytest.mark.parametrize("other", usually(TESTS[:1], sweep=TESTS))
def test_a_blank_or_a_new_category_has_one_way_at_a_fork(other):
    X, y, which = switched(900, 0, text=True)
    X["sign"] = pd.Series(np.array(TESTS)[which]).where(which != TESTS.index(other))
    nodes = rulebook(auto(PRICES, method=STAGES, error_cost=100).fit(X, y)._fitted()).nodes
    (node,) = (each for each in nodes if each.knowing == ("sign",))
    assert len({each for each in forks(node) if each.blank}) == 1


def test_a_rule_that_only_stops_is_described_along_the_one_way_that_it_takes():
    X, y, _ = switched(800, 0, text=False)
    stages = auto(PRICES, stop_rule="confidence", confidence=0.9).fit(X, y).summary()["stages"]
    assert len(stages) > 2
    onward = [move["stage"] for stage in stages for move in stage["moves"]]
    assert onward == [stage["number"] for stage in stages[1:]]


def test_steps_a_source_and_a_saved_copy_all_take_the_same_ways(fitted, tmp_path):
    model, new, _, _ = fitted
    new, decisions = new[:60], model.decide(new[:60])
    costfa.save(model, tmp_path / "m.costfa")
    again = costfa.load(tmp_path / "m.costfa").with_goal(error_cost=100)
    np.testing.assert_array_equal(again.decide(new[[]], source=Lab(new)).bought, decisions.bought)
    for case, cost in zip(new.to_dict("records"), decisions.cost, strict=True):
        had = {}
        while isinstance(said := model.step(had), costfa.Need):
            had |= {name: None if pd.isna(case[name]) else case[name] for name in said.features}
        assert said.cost == cost


def policy_state(node):
    """Return the part of a manifest that holds the forks."""
    if "forks" in node:
        return node
    inner = (policy_state(each) for each in node.values() if isinstance(each, dict))
    return next(filter(None, inner), None)


@pytest.mark.parametrize(
    ("holder", "change"),
    [
        (lambda state: state["forks"][0], lambda sides: sides[1:]),
        (lambda state: state["forks"][0], lambda sides: sides + 1),
        (lambda state: state["forks"][0], np.zeros_like),
        (lambda state: state["judged"], lambda sides: np.full_like(sides, 4)),
        (lambda state: state["judged"], np.zeros_like),
        (lambda state: state["judged"]["in_sample"], lambda sides: np.full_like(sides, 4)),
    ],
)
def test_a_file_whose_sides_do_not_match_its_forks_is_refused(fitted, holder, change, tmp_path):
    costfa.save(fitted[0], path := tmp_path / "m.costfa")
    manifest, members = opened(path)
    part = holder(policy_state(manifest))
    sides = np.load(io.BytesIO(members[part["sides"]["$array"]]))
    part["sides"] = add_array(members, change(sides))
    write(path, manifest, members)
    with pytest.raises(ModelFileError, match="is damaged"):
        costfa.load(path)


def test_a_certificate_is_for_the_ways_that_the_fork_gives():
    X, y, _ = switched(3000, 0, text=True)
    model = auto(PRICES, method=STAGES, min_accuracy=0.85).fit(X, y)
    new, truth, _ = switched(3000, 1, text=True)
    decisions = model.decide(new)
    assert model.goal_met_
    assert (decisions.label == truth).mean() > 0.85
    assert decisions.cost.mean() < 13  # two tests would cost 21


def test_there_is_no_fork_where_every_test_tells_the_same_of_everyone():
    model = auto(method=STAGES, error_cost=100).fit(*world(2000))
    assert not any(map(forks, rulebook(model._fitted()).nodes))


@pytest.mark.parametrize("kind", [bool, int, str])
def test_a_true_or_false_feature_is_worded_as_such(kind, tmp_path):
    X, y, which = switched(1500, 0, text=False)
    X = X.assign(sign=(which == 1).astype(kind))[which < 2]
    costfa.save(
        auto(PRICES, method=STAGES, error_cost=100).fit(X, y[which < 2]), tmp_path / "m.costfa"
    )
    words = costfa.load(tmp_path / "m.costfa").describe()
    assert "Where sign is true (1)" in words
    assert "Where sign is false (0)" in words

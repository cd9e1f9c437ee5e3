"""A policy's rulebook is what ``decide`` does, and the text and the chart show all of it."""

import math
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

import attrs
import numpy as np
import pandas as pd
import pytest

import costfa
from clinic import PRICES, patients
from costfa._estimators.summary import rulebook
from costfa._report.protocol import flowchart
from costfa.errors import SettingError
from costfa.plugin import InWords, LabelIn, OrderItems, Refer, Threshold, ValueIn
from costfa_plugins.adaptive.policy import AdaptivePolicy
from worlds import auto, world

pytestmark = pytest.mark.filterwarnings("ignore::costfa.errors.CostfaWarning")

STAGES = {"name": "auto", "recover": False}
BLOOD = {"cost": 3, "group": "blood", "discounted_cost": 0}
PANELS = {"age": BLOOD, "ward": 1, "tsh": BLOOD, "scan": {"cost": 6, "requires": "ward"}}
PAID = PRICES | {"age": 0.5}
THREE = ("a", "b", "c")
UNEVEN = {"a": {"b": 20, "c": 150}, "b": {"a": 60, "c": 60}, "c": {"a": 90, "b": 30}}
UNEQUAL = {"sick": 200, "well": 50}


def clinic(n, seed, classes=("sick", "well")):
    X, y = patients(n, seed, blanks=0.1, classes=classes)
    if seed:
        X.loc[::15, "ward"] = "south"
    return X, y


def three(n, seed):
    return clinic(n, seed, THREE)


def by_number(n, seed):
    """Return cases whose ward, or its being blank, says which of two tests is informative."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, 3)), columns=["age", "tsh", "scan"])
    X["ward"] = pd.Series(rng.integers(4, size=n)).replace(3, np.nan)
    signal = X["tsh"].where(X["ward"] == 1, X["scan"])
    return X, np.where(5 * signal + rng.logistic(size=n) > 0, "sick", "well")


def by_category(n, seed):
    X, y = by_number(n, seed)
    wards = {0: "east", 1: "north", 2: "south" if seed else "west"}
    return X.assign(ward=X["ward"].map(wards)), y


def with_amount(n, seed):
    """Return cases whose amounts differ in training. New ones have the typical amount."""
    X, y = clinic(n, seed)
    return X.assign(amount=128.0 if seed else np.resize([64.0, 192.0], n)), y


FORKED = {"prices": PRICES | {"tsh": 8, "scan": 8}, "schema": {"not_ordered": []}}
MODELS = {
    "unequal costs": (clinic, {"error_cost": UNEQUAL}),
    "referral": (clinic, {"error_cost": UNEQUAL, "refer_cost": 12}),
    "all referred": (clinic, {"prices": PAID, "error_cost": 100, "refer_cost": 1}),
    "three classes": (three, {"prices": PANELS, "error_cost": UNEVEN, "refer_cost": 14}),
    "confidence": (three, {"confidence": 0.85}),
    "stop rule": (clinic, {"confidence": 0.85, "stop_rule": "confidence"}),
    "brier": (clinic, {"objective": "probability", "budget": 6}),
    "certified": (clinic, {"min_accuracy": 0.95, "refer_cost": 2}),
    "costly referral": (clinic, {"error_cost": UNEQUAL, "refer_cost": 60}),
    "cost column": (
        with_amount,
        {"prices": PRICES | {"amount": 0}, "error_cost": "amount", "refer_cost": 15},
    ),
    "number fork": (by_number, {**FORKED, "error_cost": UNEQUAL, "refer_cost": 25}),
    "category fork": (by_category, {**FORKED, "error_cost": 100}),
    "cascade": (three, {"method": "cfa", "prices": PANELS, "confidence": 0.8}),
    "subset": (clinic, {"method": "fixed-subset", "error_cost": UNEQUAL}),
    "tree": (three, {"method": "tree", "prices": PANELS, "error_cost": UNEVEN, "refer_cost": 14}),
}


@cache
def fitted(name):
    data, settings = MODELS[name]
    return auto(**{"prices": PRICES, "method": STAGES, **settings}).fit(*data(900, 0))


def probabilities(model, knowing, case):
    """Ask the model of some features alone, so that the policy's routing plays no part."""
    trained = model._fitted()
    policy = trained.policy.result
    if hasattr(policy, "stages"):
        models = [stage.model for stage in policy.stages]
    else:
        models = policy.models.values() if isinstance(policy.models, dict) else policy.models
    (own,) = (m for m in models if {trained.names[j] for j in m.features} == set(knowing))
    values = []
    for column in (trained.columns[j] for j in own.features):
        value = case[column.name]
        if column.categories is not None:
            value = column.categories.index(value) if value in column.categories else math.nan
        values.append(value)
    return own.predict_proba(np.array([values], float))[0]


def holds(condition, case, label, measures):
    match condition:
        case ValueIn(feature, _, _, blank) if pd.isna(case[feature]) or case[feature] == "south":
            return blank
        case ValueIn(feature, ranges, None):
            return any(over < case[feature] <= at_most for over, at_most in ranges)
        case ValueIn(feature, _, categories):
            return case[feature] in categories
        case LabelIn(labels):
            return label in labels
        case Threshold(measure, side, limit):
            figure = measures[measure]
            return {"below": figure < limit, "at least": figure >= limit, "over": figure > limit}[
                side
            ]
    raise AssertionError(f"A program cannot test {condition!r}.")


def follow(model, book, case):
    """Return a case's items, bill, label and referral, by the rulebook alone."""
    action, items, bill, classes = book.start, [], 0, list(model.classes_)
    while isinstance(action, OrderItems):
        items += [item for each in action.rounds for item in each]
        bill += action.price
        node, label, measures = book.nodes[action.node], None, {}
        if book.kind != "tree":
            proba = probabilities(model, node.knowing, case)
            costs = proba @ np.array(book.label_costs or 1 - np.eye(len(classes)))
            label = classes[costs.argmin()]
            measures = {
                "confidence": proba[costs.argmin()],
                "expected_cost": costs.min(),
                "expected_brier": proba[0] * proba[1],
            }
        applying = (
            r for r in node.rules if all(holds(c, case, label, measures) for c in r.conditions)
        )
        action = next(applying).action
    return items, bill, action.label or label, isinstance(action, Refer)


@pytest.mark.parametrize("name", MODELS)
def test_following_the_rulebook_gives_the_purchases_and_labels_of_decide(name):
    model, new = fitted(name), MODELS[name][0](200, 1)[0]
    book, decided = rulebook(model._fitted()), model.decide(new)
    brings = {item["name"]: item["features"] for item in model.summary()["items"]}
    for at, case in enumerate(new.to_dict("records")):
        items, bill, label, referred = follow(model, book, case)
        bought = {feature for item in items for feature in brings[item]}
        assert bought == set(model.feature_names_in_[decided.bought[at]])
        assert bill == pytest.approx(decided.cost[at])
        assert (label, referred) == (decided.label[at], decided.referred[at])
    refers = any(isinstance(rule.action, Refer) for node in book.nodes for rule in node.rules)
    assert decided.referred.any() == refers == (MODELS[name][1].get("refer_cost", 60) < 60)


LIMITED = {
    "auto": {"method": STAGES, "error_cost": 400, "learner": "naive-bayes"},
    "cfa": {"method": "cfa", "confidence": 0.95},
    "fixed-subset": {"method": "fixed-subset", "error_cost": 400, "learner": "naive-bayes"},
    "tree": {"method": "tree", "error_cost": 400},
    "single-all": {"method": "single-all"},
    "afa": {"method": "afa", "confidence": 0.95},
}


@pytest.mark.parametrize("name", ["auto", "cfa", "fixed-subset"])
def test_the_rules_keep_to_a_hard_limit_under_new_prices(name):
    model = auto(max_cost=12, **LIMITED[name]).fit(*world(300))
    new = world(60, 1)[0]
    assert model.decide(new).cost.max() == 11
    model = model.with_prices({"age": 0, "blood": 3, "scan": 10})
    book, decided = rulebook(model._fitted()), model.decide(new)
    for at, case in enumerate(new.to_dict("records")):
        _, bill, label, _ = follow(model, book, case)
        assert (bill, label) == (decided.cost[at], decided.label[at])


@pytest.mark.parametrize("name", ["tree", "single-all", "afa"])
def test_new_prices_are_refused_if_fixed_orders_would_pass_a_hard_limit(name):
    model = auto(max_cost=12, **LIMITED[name]).fit(*world(300))
    at_the_limit = model.with_prices({"age": 0, "blood": 0, "scan": 12})
    assert at_the_limit.decide(world(60, 1)[0]).cost.max() == 12
    with pytest.raises(SettingError, match="would pass max_cost"):
        model.with_prices({"age": 0, "blood": 0, "scan": 13})


def test_the_models_above_have_every_kind_of_condition():
    books = [rulebook(fitted(name)._fitted()) for name in MODELS]
    staged = [node for book in books if book.kind != "tree" for node in book.nodes]
    conditions = [each for node in staged for rule in node.rules for each in rule.conditions]
    tests = {(each.measure, each.side) for each in conditions if isinstance(each, Threshold)}
    assert len(tests) == 4
    assert all(each.limit > 0 for each in conditions if isinstance(each, Threshold))
    assert {c.categories is None for c in conditions if isinstance(c, ValueIn)} == {True, False}
    assert any(isinstance(each, LabelIn) for each in conditions)


def drawn(model):
    """Return the chart's text above the boxes, and then each box's."""
    svg, texts = flowchart(model.summary(), {"": rulebook(model._fitted())}), []
    for element in ElementTree.fromstring(svg):
        if element.tag.endswith("rect"):
            texts.append("")
        elif element.tag.endswith("text"):
            texts[-1] += f"{element.text} "
    return texts


def assert_in_order(phrases, text):
    rest = "".join(text.lower().split())
    for phrase in phrases:
        _, found, rest = rest.partition("".join(phrase.lower().split()))
        assert found, f"{phrase!r} is missing from {text!r}"


def phrases_of(node):
    """Yield what a stage must say, in order. Neighbouring rules state a shared scope once."""
    last_scope = None
    for rule in node.rules:
        scope = [each for each in rule.conditions if isinstance(each, ValueIn | LabelIn)]
        yield from (
            str(each) for each in rule.conditions if each not in scope or scope != last_scope
        )
        last_scope = scope
        if isinstance(rule.action, OrderItems):
            yield from (item for each in rule.action.rounds for item in each)
            yield f"{rule.action.price:,.2f} and go to stage {rule.action.node + 1}"
        else:
            yield "refer the case" if isinstance(rule.action, Refer) else "give the answer"


def phrases_of_tree(book):
    """Return what each node must say: how a case comes to it, and what happens there."""
    phrases = [[item for each in book.start.rounds for item in each]]
    phrases += [[] for _ in book.nodes[1:]]
    for at, node in enumerate(book.nodes):
        for rule in node.rules:
            action = rule.action
            if isinstance(action, OrderItems):
                items = [item for each in action.rounds for item in each if action.price]
                phrases[action.node] = [str(rule.conditions[0]), *items, *action.features]
            else:
                phrases[at] += ["refer" if isinstance(action, Refer) else "answer", action.label]
    return phrases


def assert_shows_every_rule(model):
    book = rulebook(model._fitted())
    by_node = (
        phrases_of_tree(book) if book.kind == "tree" else [list(phrases_of(n)) for n in book.nodes]
    )
    for phrases, box in zip(by_node, drawn(model)[1:], strict=True):
        assert_in_order(phrases, box)
    assert_in_order([phrase for phrases in by_node for phrase in phrases], model.describe())


@pytest.mark.parametrize("name", MODELS)
def test_the_text_and_the_chart_show_every_rule(name):
    assert_shows_every_rule(fitted(name))


def test_a_split_of_many_long_categories_is_drawn_whole():
    rng = np.random.default_rng(0)
    site = rng.integers(24, size=1500)
    X = pd.DataFrame({"site": [f"the regional hospital number {each}" for each in site]})
    X["noise"] = rng.normal(size=len(X))
    model = auto({"site": 1, "noise": 9}, method="tree", error_cost=50).fit(X, site % 2)
    assert len(rulebook(model._fitted()).nodes) == 3
    assert_shows_every_rule(model)
    assert sum("a new category" in box for box in drawn(model)[1:]) == 1


@pytest.mark.parametrize(
    ("condition", "words"),
    [
        (Threshold("confidence", "below", 0.912346), "confidence is below 0.91235"),
        (Threshold("confidence", "at least", 0.999999), "confidence is at least 0.999999"),
        (Threshold("expected_cost", "over", 12.5), "the expected cost of an error is over 12.50"),
        (
            ValueIn("x", ((-math.inf, 1), (2, 3.5)), blank=True),
            "x is at most 1, or over 2 and at most 3.5, or blank",
        ),
        (ValueIn("x", ((-math.inf, math.inf),)), "x is not blank"),
        (ValueIn("x", (), ("a", "b"), blank=True), "x is a or b, or blank or a new category"),
    ],
)
def test_a_condition_prints_with_its_figures(condition, words):
    assert str(condition) == words


def test_the_chart_gives_the_label_threshold():
    assert "sick if its probability is at least 0.2, and" in drawn(fitted("unequal costs"))[0]


@pytest.mark.parametrize("method", ["adaptive", "csnb"])
def test_a_policy_without_stages_is_drawn_with_its_thresholds(method):
    model = auto(method=method, confidence=0.9).fit(*world(200))
    assert "confidence is below 0.9 " in drawn(model)[1]
    assert (
        "sick if its probability is at least 0.2," in drawn(model.with_goal(error_cost=UNEQUAL))[0]
    )


@pytest.mark.parametrize("method", ["auto", "adaptive"])
def test_the_chart_of_a_model_that_refers_nearly_everyone_says_so(method):
    gaps = {"age": 0.6, "blood": 0.3, "scan": 3}
    model = auto(method=method, error_cost=100, refer_cost=8).fit(*world(600, 0, gaps))
    first = rulebook(model._fitted()).nodes[0]
    assert first.referred > 0.9
    assert first.referred == pytest.approx(
        model.decide(world(600, 1, gaps)[0]).referred.mean(), abs=0.05
    )
    assert_in_order(["refer the case", f"{first.referred:.1%} are referred"], drawn(model)[1])


def test_a_plan_that_the_adaptive_engine_replaced_shows_no_stage():
    model = costfa.load(Path(__file__).parents[1] / "fixtures/models/method.auto.referral.costfa")
    trained = model._fitted()
    policy = trained.policy.result
    policy = attrs.evolve(policy, replacement=AdaptivePolicy.of(policy.engine, trained.goal))
    model._trained = attrs.evolve(trained, policy=attrs.evolve(trained.policy, result=policy))
    assert model.summary()["stages"] == []
    assert "stage 2" not in "".join([model.describe(), *drawn(model)]).lower()
    assert len(drawn(model)[1:]) == 1


@pytest.mark.parametrize("name", ["brier", "referral", "three classes", "cascade"])
def test_explain_quotes_the_thresholds_that_describe_does(name):
    model, quoted = fitted(name), 0
    book, new = rulebook(model._fitted()), MODELS[name][0](20, 1)[0].dropna()
    for case, bought in zip(new.to_dict("records"), model.decide(new).bought, strict=True):
        steps = model.explain({each: case[each] for each in new.columns[bought]}).steps
        for step in (step for step in steps if step.rule):
            costs = np.array(list(step.risk.values())) @ np.array(book.label_costs or 1 - np.eye(3))
            label = model.classes_[costs.argmin()]
            node = max(
                (n for n in book.nodes if {*n.knowing} <= {*step.known}),
                key=lambda n: len(n.knowing),
            )
            for *scope, test in (rule.conditions for rule in node.rules if rule.conditions):
                if isinstance(test, Threshold) and all(label in s.labels for s in scope):
                    assert str(test) in step.rule
                    quoted += 1
    assert quoted


class Margin:
    """A stop rule from another package, whose condition is only words."""

    def fit(self, context):
        return self

    def stops(self, context):
        return np.ptp(context.proba, axis=1) > 0.7

    def describe(self):
        return "its margin passes 0.7"


@pytest.mark.parametrize("settings", [{"method": "cfa"}, {"method": STAGES, "error_cost": UNEQUAL}])
def test_another_package_s_stop_rule_is_shown_in_its_own_words(settings):
    model = auto(stop_rule=Margin(), **settings).fit(*world(300))
    book = rulebook(model._fitted())
    assert book.nodes[0].rules[0].conditions == (InWords("its margin passes 0.7"),)
    assert_shows_every_rule(model)
    assert ("at least 0.2, and otherwise well" in model.describe()) == ("error_cost" in settings)


class LastEdge(Margin):
    """A stop rule that also routes and labels by its own code."""

    def fit(self, context):
        self.edges = context.evidence.onward
        return self

    def onward(self, context):
        return np.where(self.stops(context), -1, list(self.edges[context.stage])[-1])

    def label(self, proba):
        return (proba[:, 1] > 0.9).astype(int)


def test_a_stop_rule_that_routes_and_labels_is_not_given_rules_that_it_does_not_follow():
    model = auto(**FORKED, method=STAGES, stop_rule=LastEdge(), error_cost=100)
    book = rulebook(model.fit(*by_number(600, 0))._fitted())
    assert isinstance(book.label_costs, InWords)
    assert any(len(node.moves) > 1 for node in book.nodes)
    bought = model.decide(by_number(200, 1)[0]).bought
    assert {tuple(model.feature_names_in_[row]) for row in bought} <= {
        n.knowing for n in book.nodes
    }
    assert_shows_every_rule(model)

"""The default plans for each kind of case, and what it says of itself is true of new ones."""

import numpy as np
import pandas as pd
import pytest

import costfa
from costfa._estimators.summary import rulebooks
from costfa._report import protocol
from costfa.errors import CostfaWarning, DataError, SettingError

NAMES = ["a", "b", "scan"]
PLAIN = {"a": {"cost": 1, "wait": 1}, "b": {"cost": 3, "wait": 1}, "scan": {"cost": 4, "wait": 1}}
TERMS = PLAIN | {
    "b": PLAIN["b"] | {"always": "old", "cost_if_empty": 0},
    "scan": PLAIN["scan"] | {"never": "pregnant", "cost_from": "fee"},
}
ERROR_COST = 100


def cases(n, seed):
    """The scan tells most. It is barred for 40%, and not worth its price for some others."""
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=n)
    X = pd.DataFrame(rng.normal(size=(n, 3)) + np.outer(y, [0.9, 1.6, 3.0]), columns=NAMES)
    X["b"] = X["b"].mask(rng.random(n) < 0.25)
    fee = np.where(rng.random(n) < 0.3, 240, 4)
    return X.assign(pregnant=rng.random(n) < 0.4, old=rng.random(n) < 0.3, fee=fee), y


PAST, (NEW, TRUTH) = cases(2000, 0), cases(20_000, 1)


def fit(prices=TERMS, X=PAST[0], **settings):
    return costfa.CostAwareClassifier(prices, learner="logistic", **settings).fit(X, PAST[1])


def totals(decided):
    return decided.cost + ERROR_COST * (decided.label != TRUTH)


@pytest.fixture(scope="module")
def model():
    return fit(error_cost=ERROR_COST)


def test_each_kind_does_as_well_as_a_fit_of_its_own(model):
    decided, young = model.decide(NEW), ~NEW["old"]
    without_scan = NEW["pregnant"] | (NEW["fee"] > 4)
    assert not decided.bought[without_scan, 2].any()
    assert "unavailable" not in set(decided.reason)
    for rows, names in ((young & without_scan, NAMES[:2]), (young & ~without_scan, NAMES)):
        prices = {
            name: TERMS["b"] | {"always": None} if name == "b" else PLAIN[name] for name in names
        }
        own = fit(prices, PAST[0][names], error_cost=ERROR_COST).decide(NEW)
        assert totals(decided)[rows].mean() < 1.05 * totals(own)[rows].mean()


def test_a_forced_result_is_used(model):
    on_file = {"old": True, "pregnant": True, "fee": 4}
    assert [model.step({"b": b}, on_file=on_file).label for b in (-3, 4)] == [0, 1]


def test_the_estimates_are_those_of_all_the_kinds(model):
    stated, decided = model.summary()["estimates"], model.decide(NEW)
    assert stated["mean_price"] == pytest.approx(decided.cost.mean(), rel=0.03)
    assert stated["mean_wait"] == pytest.approx(decided.wait.mean(), rel=0.03)
    assert stated["accuracy"]["low"] < np.mean(decided.label == TRUTH) < stated["accuracy"]["high"]


def test_each_kinds_rules_start_with_what_it_orders(model):
    books = rulebooks(model._fitted())
    assert len(books) == len(model._fitted().training_kinds) == 8
    for (old, pregnant, fee), book in zip(
        model._fitted().training_kinds, books.values(), strict=True
    ):
        need = model.step(on_file={"old": old, "pregnant": pregnant, "fee": fee})
        first = book.start if old else book.nodes[0].rules[0].action
        assert (list(first.rounds[0]), first.price) == (need.items, need.price)
        assert not pregnant or all("scan" not in node.knowing for node in book.nodes)


def test_a_budget_is_for_all_the_kinds_and_counts_what_is_forced(model):
    price = model.with_goal(budget=3).decide(NEW).cost.mean()
    assert 2.5 < price < 3.1
    with pytest.warns(CostfaWarning, match="always"):
        assert not model.with_goal(budget=0.5).goal_met_


def test_an_alert_rate_is_for_all_the_kinds(model):
    limited = model.with_goal(max_alert_rate={1: 0.2}, error_cost=ERROR_COST)
    assert 0.15 < limited.predict(NEW).mean() < 0.22


def test_a_certificate_counts_the_barred_cases_and_survives_saving(tmp_path):
    model = fit(min_accuracy=0.8)
    costfa.save(model, tmp_path / "model")
    loaded = costfa.load(tmp_path / "model")
    assert loaded.summary()["certificate"] == model.summary()["certificate"] is not None
    assert np.mean(loaded.predict(NEW) == TRUTH) >= 0.8
    with pytest.warns(CostfaWarning, match="certificate was dropped"):
        assert not model.with_prices({"a": 1.1, "b": 3, "scan": 4}).goal_met_
    with pytest.warns(CostfaWarning, match="could not be certified"):
        assert not fit(min_accuracy=0.91).goal_met_  # Only the cases with a scan reach that.


def test_under_a_deadline_items_are_ordered_together():
    table, settings = PAST[0][NAMES], {"error_cost": 1000, "schema": {"not_ordered": []}}
    free, hurried = (fit(PLAIN, table, max_wait=limit, **settings) for limit in (None, 1))
    assert free.decide(NEW).wait.max() > 1
    decided = hurried.decide(NEW)
    assert decided.wait.max() == 1
    assert decided.bought.all()
    assert hurried.summary()["estimates"]["mean_wait"] == 1


def with_useless_b(n, seed, share_old):
    X, y = cases(n, seed)
    rng = np.random.default_rng([seed, 1])
    return X[NAMES].assign(b=rng.normal(size=n), old=rng.random(n) < share_old), y


def forcing_b(condition, share_old=0.3, **settings):
    """Fit where a useless test is forced, and return the model with some new cases that have it."""
    prices = PLAIN | {"b": PLAIN["b"] | {"always": condition}}
    X, y = with_useless_b(1500, 0, share_old)
    model = costfa.CostAwareClassifier(prices, **{"learner": "logistic"} | settings)
    return model.fit(X if condition == "old" else X[NAMES], y), *with_useless_b(4000, 1, 1)


def test_a_rare_kind_goes_on_after_its_forced_item():
    model, new, truth = forcing_b("old", 0.03, error_cost=1000)
    assert model.score(new, truth) > 0.92


@pytest.mark.parametrize("condition", ["old", "yes"])
@pytest.mark.parametrize("limit", [{"max_rounds": 1}, {"max_wait": 1}])
@pytest.mark.parametrize("goal", [{"error_cost": 1000}, {"budget": 9}, {"min_accuracy": 0.88}])
def test_a_forced_item_shares_its_round_if_there_is_time_for_no_other(
    condition, limit, goal, tmp_path
):
    model, new, truth = forcing_b(condition, **limit, **goal)
    costfa.save(model, tmp_path / "model")
    decided = costfa.load(tmp_path / "model").decide(new)
    assert model.goal_met_
    assert decided.bought[:, 1:].all()
    assert decided.wait.max() == 1
    assert np.mean(decided.label == truth) > 0.9
    need = model.step(on_file={"old": True} if condition == "old" else None)
    assert {"b", "scan"} <= set(need.features)
    assert need.price == decided.cost[0]
    assert f"Every case gets {', '.join(need.items)} for {need.price:.2f}." in model.describe()
    if condition == "yes":
        stated = model.summary()["estimates"]
        assert (stated["mean_price"], stated["mean_wait"]) == pytest.approx((need.price, 1))


def test_nothing_joins_a_forced_item_unless_it_pays():
    model, new, _ = forcing_b("yes", max_rounds=1, error_cost=1000)
    assert "ordered in the same round" in str(model.explain())
    assert model.with_goal(error_cost=1).decide(new).cost.max() == 3
    new_prices = {name: line["cost"] for name, line in PLAIN.items()} | {"scan": 900}
    assert not model.with_prices(new_prices).decide(new).bought[:, 2].any()
    assert model.decide(new, unavailable=["scan"]).bought[:, 1].all()


def test_a_rule_for_others_takes_no_order_from_a_hurried_case():
    model, new, _ = forcing_b("old", max_rounds=1, error_cost=1000)
    bought = model.decide(new.assign(old=False)).bought
    assert bought.mean(axis=0).tolist() == [1, 0, 1]


def test_a_trees_chart_says_where_a_forced_item_leaves_no_time():
    model, new, _ = forcing_b("old", method="tree", learner=None, max_wait=1, error_cost=1000)
    assert not model.decide(new).bought[:, 2].any()
    chart = protocol.flowchart(model.summary(), rulebooks(model._fitted())).decode()
    assert "waits add up to more than 1." in chart
    assert "Where old is true, 'scan' cannot be had within the hard limits." in chart
    assert "Where old is false" not in chart
    with pytest.raises(SettingError, match=r"depends on its 'old'.*--flowchart"):
        protocol.rules_csv(model.summary())


def test_a_rule_that_names_no_column_is_blamed_before_the_column_that_it_meant():
    with pytest.raises(DataError, match="column 'old;pregnant', which X lacks"):
        fit(PLAIN | {"b": PLAIN["b"] | {"always": "old;pregnant"}}, PAST[0].drop(columns="fee"))

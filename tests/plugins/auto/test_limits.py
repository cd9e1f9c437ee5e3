"""Under a hard limit, the default still finds the one strong test, or else its substitute."""

import numpy as np
import pandas as pd
import pytest

import costfa

EFFECTS = {"age": 0.3, "forced": 0.5, "cheap": 1.2, "fair": 1.0, "strong": 3.5, "substitute": 2.8}
PRICES = {"age": 0, "forced": 5, "cheap": 2, "fair": 2, "strong": 30, "substitute": 40}
ONE_ROUND = {"max_rounds": 1}
ALWAYS = {"forced": {"always": "yes"}}


def cases(n, seed):
    rng = np.random.default_rng(seed)
    y = rng.random(n) < 0.4
    values = rng.normal(size=(n, len(EFFECTS))) + np.outer(y, list(EFFECTS.values()))
    flag = rng.random(n) < 0.3
    others = {"flag": flag, "fee": np.where(flag, 80, 30), "amount": np.where(flag, 1500, 10)}
    return pd.DataFrame(values, columns=list(EFFECTS)).assign(**others), y


NEW, TRUTH = cases(3000, 100)


def fit(terms=None, seed=0, error_cost=1000, **limits):
    lines = {name: {"cost": cost, **(terms or {}).get(name, {})} for name, cost in PRICES.items()}
    named = {error_cost, *(value for line in lines.values() for value in line.values())}
    X, y = cases(1500, seed)
    model = costfa.CostAwareClassifier(lines, learner="logistic", error_cost=error_cost, **limits)
    return model.fit(X[[name for name in X if name in lines or name in named]], y)


def share(decided, name, among=slice(None)):
    return decided.bought[among, list(PRICES).index(name)].mean()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("limits", [{"max_cost": 33, "max_rounds": 1}, {"max_cost": 31}])
def test_cheap_tests_do_not_crowd_out_the_strong_one(limits, seed):
    assert fit(seed=seed, **limits).score(NEW, TRUTH) > 0.94


@pytest.mark.parametrize("terms", [{}, ALWAYS], ids=["plain", "always"])
@pytest.mark.parametrize("limits", [ONE_ROUND, {"max_cost": 46}])
def test_an_outage_brings_the_substitute(terms, limits):
    decided = fit(terms, **limits).decide(NEW, unavailable=["strong"])
    assert np.mean(decided.label == TRUTH) > 0.9


@pytest.mark.parametrize("terms", [{}, ALWAYS], ids=["plain", "always"])
def test_a_test_that_is_barred_for_some_is_still_bought_for_the_others(terms):
    decided = fit(terms | {"strong": {"never": "flag"}}, error_cost=300, **ONE_ROUND).decide(NEW)
    assert share(decided, "strong", ~NEW["flag"]) > 0.95
    assert share(decided, "substitute", ~NEW["flag"]) < 0.05
    assert share(decided, "substitute", NEW["flag"]) > 0.8


def test_a_case_whose_own_price_passes_the_limit_gets_the_substitute():
    decided = fit({"strong": {"cost_from": "fee"}}, max_cost=60, **ONE_ROUND).decide(NEW)
    assert share(decided, "substitute", NEW["flag"]) > 0.95


def test_what_joins_a_forced_item_follows_each_cases_stakes():
    model = fit(ALWAYS, error_cost="amount", **ONE_ROUND)
    decided = model.decide(NEW)
    assert share(decided, "strong", NEW["flag"]) == 1
    assert share(decided, "strong", ~NEW["flag"]) == 0
    stated = model.summary()["estimates"]["mean_price"]
    assert stated == pytest.approx(decided.cost.mean(), rel=0.1)

"""What the default must never lose to: simple policies, and its own plan."""

import numpy as np
import pandas as pd
import pytest

import costfa
from clinic import Lab, assert_same_decisions
from repeats import seeds
from worlds import auto, world


def total(decisions, truth, error_cost):
    return decisions.cost.mean() + error_cost * np.mean(decisions.label != truth)


def motif(n, seed):
    """Four of twenty letters matter, and only together. The rest are noise."""
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=n)
    letters = rng.integers(4, size=(n, 20))
    letters[:, :4][(y[:, None] == 1) & (rng.random((n, 4)) < 0.92)] = 0
    return pd.DataFrame(np.array(list("ACGT"))[letters]).add_prefix("p"), y


def graded(n, seed):
    return world(n, seed, {f"f{j}": gap for j, gap in enumerate(np.linspace(1.5, 0, 8))})


@pytest.mark.parametrize("seed", seeds(1))
@pytest.mark.parametrize("cases", [motif, graded])
def test_values_in_hand_cost_no_more_than_the_plan_with_those_values_unpaid(cases, seed):
    model = auto(None, error_cost=40, random_state=seed).fit(*cases(1200, seed))
    new, truth = cases(8000, seed + 100)
    planned = model.decide(new)
    for share in (0.1, 0.3, 1):
        on_file = np.random.default_rng(seed).random(new.shape) < share
        unpaid = (planned.bought & ~on_file).sum(axis=1).mean()
        floor = unpaid + 40 * np.mean(planned.label != truth)
        decided = model.decide(new.where(on_file), source=Lab(new))
        assert total(decided, truth, 40) < 1.02 * floor  # The sample's own error is about 2%.


def panels(large):
    def line(name, cost):
        return {"cost": cost, "group": name, "discounted_cost": 0}

    return {
        f"f{j}": [line("first" if j < 3 else "second", 10), line("both", large)] for j in range(6)
    }


@pytest.mark.parametrize("seed", seeds(2))
def test_no_policy_has_a_mean_price_above_that_of_everything_at_once(seed):
    gaps = {f"f{j}": 0.9 for j in range(6)}
    X, y = world(700, seed, gaps)
    new = world(2000, seed + 100, gaps)[0]
    fitted = auto(panels(11), error_cost=3000, random_state=seed).fit(X, y)
    repriced = auto(panels(19), error_cost=100, random_state=seed).fit(X, y).with_prices(panels(11))
    goals = [{"error_cost": cost} for cost in (60, 200, 3000)] + [{}, {"confidence": 0.7}]
    for model in (fitted, repriced):
        for goal in goals:
            assert model.with_goal(**goal).decide(new).cost.mean() <= 11


@pytest.mark.parametrize("seed", seeds(3))
def test_nothing_is_bought_where_nothing_is_informative(seed):
    gaps = dict.fromkeys("abcdefghij", 0)
    model = auto(None, error_cost=100, random_state=seed).fit(*world(150, seed, gaps))
    assert model.decide(world(200, seed + 100, gaps)[0]).cost.max() == 0


GAPS = {"age": 0.6, "a": 1.4, "b": 1.2, "c": 1.1, "d": 1.0, "e": 0.9}
PRICES = {"age": 0, "a": 2, "b": 2, "c": 3, "d": 3, "e": 4}
NEW, TRUTH = world(10_000, 1, GAPS)


@pytest.fixture(scope="module")
def model():
    return auto(PRICES, error_cost=100).fit(*world(1200, gaps=GAPS))


@pytest.mark.parametrize("down", ["age", "a", "b", "c"])
def test_an_outage_of_any_feature_costs_about_as_much_as_a_refit_without_it(model, down):
    rest = {name: price for name, price in PRICES.items() if name != down}
    X, y = world(1200, gaps=GAPS)
    refit = auto(rest, error_cost=100).fit(X[list(rest)], y).decide(NEW)
    decided = model.decide(NEW.drop(columns=down), unavailable=[down])
    assert total(decided, TRUTH, 100) < 1.1 * total(refit, TRUTH, 100)


def test_a_case_that_never_needs_the_feature_that_is_down_is_decided_as_usual(model):
    usual = model.decide(NEW)
    unaffected = ~usual.bought[:, 3]
    assert 0 < unaffected.mean() < 1
    decided = model.decide(NEW, unavailable=["c"])
    np.testing.assert_array_equal(decided.proba[unaffected], usual.proba[unaffected])


def test_two_threads_give_the_same_model_and_so_does_its_file(model, tmp_path):
    threaded = auto(PRICES, error_cost=100, n_jobs=2).fit(*world(1200, gaps=GAPS))
    costfa.save(threaded, tmp_path / "m.costfa")
    part = NEW[:500].where(np.random.default_rng(0).random((500, 6)) < 0.3)
    decided = [
        each.decide(part, source=Lab(NEW), unavailable=["a"])
        for each in (model, costfa.load(tmp_path / "m.costfa"))
    ]
    assert_same_decisions(*decided)


def test_the_default_buys_by_case_where_one_value_says_which_others_matter():
    def cases(n, seed):
        rng = np.random.default_rng(seed)
        y, block = rng.integers(2, size=n), rng.integers(3, size=n)
        values = rng.normal(size=(n, 3, 4))
        values[np.arange(n), block] += 1.4 * y[:, None]
        return np.column_stack([block, values.reshape(n, 12)]), y

    new, truth = cases(3000, 1)
    decided = auto(None, error_cost=60).fit(*cases(2000, 0)).decide(new)
    bought = decided.bought[:, 1:].reshape(-1, 3, 4).sum(axis=2)
    assert bought[np.arange(3000), new[:, 0].astype(int)].sum() > 0.9 * bought.sum()
    assert np.mean(decided.label == truth) > 0.88  # at most 0.92 can be had


def test_a_free_value_is_followed_up_where_the_plan_would_buy_nothing():
    gaps, prices = {"screen": 2.4, "check": 2, "other": 1}, {"screen": 6, "check": 8, "other": 9}
    model = auto(prices, error_cost=100).fit(*world(2000, gaps=gaps, sick=0.05))
    new, truth = world(6000, 1, gaps, sick=0.05)
    assert model.decide(new).cost.max() == 0
    decided = model.decide(new[["screen", "other"]], source=Lab(new))
    assert 0 < decided.bought[:, 1].mean() < 0.3
    assert total(decided, truth, 100) < 0.75 * total(model.decide(new), truth, 100)

"""A request is met by the cheapest items."""

import numpy as np
import pytest
from scipy.optimize import LinearConstraint, milp

from costfa import PriceList
from costfa._estimators.preparation import make_tariff
from vendor import draw_wares, least_price


def panel(name, cost, **more):
    return {"cost": cost, "group": name, "discounted_cost": 0, **more}


@pytest.mark.parametrize("seed", range(40))
def test_the_price_is_the_least_of_all_sets_of_items(seed):
    rng = np.random.default_rng(seed)
    prices, wares = draw_wares(rng, 7)
    tariff, names = make_tariff(PriceList(prices), {}), np.array(list(prices))
    for _ in range(6):
        wanted, have = (np.flatnonzero(rng.random(7) < share).tolist() for share in (0.4, 0.2))
        units, *_ = tariff.quote_one(frozenset(), tuple(wanted), frozenset(have))
        assert tariff.exact(units) == least_price(wares, names[wanted], names[have])


def test_items_that_could_only_wait_for_each_other_are_not_chosen():
    prices = {
        "a": [panel("A", 1, requires="b"), {"cost": 10}],
        "b": [panel("B", 1, requires="a"), {"cost": 20}],
    }
    tariff = make_tariff(PriceList(prices), {})
    assert [[item.name for item in each] for each in tariff.rounds([0, 1])] == [["a"], ["B"]]
    assert tariff.full_price == 11


def test_a_free_item_is_ordered_only_if_it_is_needed():
    prices = {"a": [panel("A", 0), panel("B", 0), panel("C", 0)], "b": [panel("B", 0), {"cost": 0}]}
    (items,) = make_tariff(PriceList(prices), {}).rounds([0, 1])
    assert [item.name for item in items] in (["B"], ["A", "b"], ["C", "b"])


def test_500_features_in_100_overlapping_panels_are_covered_at_the_least_price():
    rng = np.random.default_rng(0)
    holds = rng.random((500, 100)) < 0.02
    holds[np.arange(500), rng.integers(100, size=500)] = True
    costs = rng.integers(5, 50, 100)
    prices = {
        f"f{j}": [panel(f"P{at}", int(costs[at])) for at in np.flatnonzero(row)]
        for j, row in enumerate(holds)
    }
    tariff = make_tariff(PriceList(prices), {})
    for wanted in (np.arange(500), np.arange(0, 500, 7)):
        covering = LinearConstraint(holds[wanted], lb=1)
        least = milp(costs, constraints=covering, integrality=np.ones(100), bounds=(0, 1)).fun
        assert tariff.price(wanted) == pytest.approx(least)
        assert tariff.delivered(wanted) >= set(wanted.tolist())

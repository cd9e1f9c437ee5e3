"""New prices keep the panels, fee groups and prerequisites that they do not mention."""

import numpy as np
import pandas as pd
import pytest

import costfa
from costfa.errors import DataError

pytestmark = pytest.mark.filterwarnings("ignore:The price of .* has changed so much")

BMP = {"cost": 12, "panel": "BMP"}
PRICES = {
    "na": BMP,
    "k": BMP,
    "chol": {"cost": 7, "group": "draw", "discounted_cost": 5},
    "fbs": {"cost": 6, "group": "draw", "discounted_cost": 4},
    "tsh": 17,
    "t4": {"cost": 9, "requires": "tsh"},
    "scan": {"cost": 30, "requires": "BMP"},
}
COSTS = {"na": 12, "k": 12, "chol": 7, "fbs": 6, "tsh": 17, "t4": 9, "scan": 30}
FULL = 12 + (2 + 5 + 4) + 17 + 9 + 30
Y = np.arange(200) % 2
X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 7)) + Y[:, None], columns=list(COSTS))


def fitted(prices=PRICES, **settings):
    return costfa.CostAwareClassifier(prices, method="single-all", **settings).fit(X, Y)


@pytest.fixture(scope="module")
def model():
    return fitted()


def bill(model):
    return model.decide(X[:1]).cost[0]


def test_unchanged_numbers_change_no_bill():
    model = costfa.CostAwareClassifier(PRICES, error_cost=300, random_state=0).fit(X, Y)
    for numbers in (model.summary()["prices"], COSTS, list(COSTS.values()), pd.Series(COSTS)):
        new = model.with_prices(numbers)
        assert new.summary()["full_price"] == FULL
        assert new.decide(X).cost.tolist() == model.decide(X).cost.tolist()


@pytest.mark.parametrize(
    ("change", "full"),
    [
        ({"na": 14, "k": 14}, FULL + 2),
        ({"chol": 10}, FULL + 3),
        ({"t4": 11, "scan": 40}, FULL + 2 + 10),
        ({"chol": 0}, FULL - 5),
        ({"na": 0}, FULL),
        ({"na": 0, "k": 0}, FULL - 12),
        ({name: cost / 10 for name, cost in COSTS.items()}, FULL / 10),
    ],
)
def test_a_plain_number_is_a_features_new_cost(model, change, full):
    new = model.with_prices(COSTS | change)
    assert bill(new) == pytest.approx(full)
    costs = COSTS | change
    assert new.summary()["prices"]["t4"] == pytest.approx(costs["t4"] + costs["tsh"])


def test_the_summarys_prices_can_be_edited(model):
    stated = model.summary()["prices"]
    assert bill(model.with_prices(stated | {"tsh": 20})) == FULL + 3
    assert bill(model.with_prices({name: 2 * cost for name, cost in stated.items()})) == 2 * FULL
    with pytest.raises(DataError, match="may or may not include"):
        model.with_prices(stated | {"t4": 30})


@pytest.mark.parametrize(
    ("change", "said"), [({"na": 14}, "they are one panel"), ({"chol": 1}, "below the fee")]
)
def test_a_number_with_two_readings_is_refused(model, change, said):
    with pytest.raises(DataError, match=said):
        model.with_prices(COSTS | change)


def test_a_blank_column_ends_a_panel_or_a_prerequisite(model):
    alone = {"cost": 12, "panel": None}
    with pytest.raises(DataError, match="'scan' requires 'BMP'"):
        model.with_prices(COSTS | {"na": alone, "k": alone})
    new = model.with_prices(COSTS | {"na": alone, "k": alone, "scan": {"cost": 30, "requires": ""}})
    assert (bill(new), new.summary()["prices"]["scan"]) == (FULL + 12, 30)


def test_a_feature_in_two_panels_keeps_both():
    large = {"cost": 20, "panel": "CMP"}
    model = fitted(COSTS | {"na": [BMP, large], "k": [BMP, large], "tsh": large})
    stated = model.summary()["prices"]
    assert bill(model.with_prices(stated | {"na": 14, "k": 14, "tsh": 22})) == 22 + 7 + 6 + 9 + 30
    with pytest.raises(DataError, match="sold in several ways"):
        model.with_prices(stated | {"na": 25, "k": 25})


def test_a_weighted_column_stays():
    prices = {name: {"cost": cost, "wait": 1} for name, cost in COSTS.items()}
    model = fitted(prices, cost_model={"name": "weighted", "weights": {"wait": 3}})
    full = sum(COSTS.values()) + 3 * len(COSTS)
    assert bill(model.with_prices(model.summary()["prices"])) == full
    assert bill(model.with_prices(COSTS | {"tsh": 18})) == full + 1


def test_reprice_with_a_file_of_two_columns(model, command):
    costfa.save(model, "old")
    pd.Series(COSTS | {"tsh": 20}, name="cost").to_csv("p.csv", index_label="feature")
    command("reprice", "old", "--prices", "p.csv", "--out", "new")
    assert bill(costfa.load("new")) == FULL + 3

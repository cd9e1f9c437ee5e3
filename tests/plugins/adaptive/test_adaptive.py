"""``adaptive``, and what it shares with the default off the plan."""

import logging

import numpy as np
import pandas as pd
import pytest

import costfa
from clinic import Lab, assert_same_decisions
from costfa.errors import DataError
from worlds import auto, world

GAPS = {"age": 0.3, "main": 2.5, "spare": 2.2, "extra": 1.5, "noise": 0}
PRICES = {"age": 0, "main": 2, "spare": 4, "extra": 30, "noise": 1}
X, Y = world(1500, gaps=GAPS)
NEW, TRUTH = world(20_000, seed=1, gaps=GAPS)


def total(decisions):
    return decisions.cost.mean() + 60 * np.mean(decisions.label != TRUTH)


@pytest.fixture(scope="module", params=["auto", "adaptive"])
def model(request):
    return auto(PRICES, method=request.param, error_cost=60).fit(X, Y)


def test_with_its_main_feature_down_it_does_about_as_well_as_a_refit(model):
    rest = {name: price for name, price in PRICES.items() if name != "main"}
    refit = auto(rest, error_cost=60).fit(X[list(rest)], Y).decide(NEW)
    decided = model.decide(NEW.drop(columns="main"), unavailable=["main"])
    assert not decided.bought[:, 1].any()
    assert total(decided) < 1.15 * total(refit)


def test_a_purchase_that_comes_back_blank_is_made_up_for(model):
    with pytest.warns(costfa.errors.CostfaWarning, match="'main'"):
        decided = model.decide(NEW.assign(main=np.nan))
    assert np.mean(decided.label == TRUTH) > 0.83


def test_a_value_on_file_that_it_would_not_buy_saves_money(model):
    usual = model.decide(NEW)
    filed = model.decide(NEW[["age", "extra"]], source=Lab(NEW))
    assert usual.bought[:, 3].mean() < 0.05
    assert total(filed) < 0.93 * total(usual)


@pytest.mark.parametrize("down", [[], ["main"]])
def test_steps_end_as_decide_does_off_the_plan(model, down):
    new = NEW[:40]
    filed = new.where(np.random.default_rng(0).random(new.shape) < 0.3)
    decided = model.decide(filed, source=Lab(new), unavailable=down)
    for row, on_file in enumerate(filed.to_dict("records")):
        bought = {}
        while isinstance(
            said := model.step(bought, on_file=on_file, unavailable=down), costfa.Need
        ):
            bought |= {name: new[name][row] for name in said.features}
        assert (said.label, said.cost) == (decided.label[row], decided.cost[row])


def test_it_decides_the_same_after_the_model_file(model, tmp_path):
    costfa.save(model, tmp_path / "m")
    loaded = costfa.load(tmp_path / "m")
    assert_same_decisions(*(m.decide(NEW, unavailable=["main"]) for m in (model, loaded)))


def test_an_unknown_name_among_those_down_is_refused(model):
    with pytest.raises(DataError, match=r"no feature or panel 'mian'.*'main'"):
        model.decide(NEW, unavailable=["mian"])


def test_a_panel_that_is_down_is_not_ordered(command):
    lab = {"cost": 3, "group": "lab", "discounted_cost": 0}
    costfa.save(auto(PRICES | {"main": lab, "noise": lab}, error_cost=60).fit(X, Y), "m")
    NEW[:4000].drop(columns=["main", "noise"]).to_csv("new.csv", index=False)
    assert command("predict", "m", "new.csv", "--unavailable", "lab", "--out", "o.csv").code == 0
    decided = pd.read_csv("o.csv")
    assert not decided["bought"].str.contains("main|noise").any()
    assert np.mean(decided["label"] == TRUTH[:4000]) > 0.84


def test_without_recovery_a_case_stops_at_an_outage():
    model = auto(PRICES, method={"name": "auto", "recover": False}, error_cost=60).fit(X, Y)
    assert (model.decide(NEW, unavailable=["main"]).reason == "unavailable").mean() > 0.9


def test_a_certificate_holds_and_says_what_it_covers(caplog):
    with caplog.at_level(logging.INFO, "costfa"):
        model = auto(PRICES, method="adaptive", min_accuracy=0.88).fit(X, Y)
    assert model.score(NEW, TRUTH) >= 0.88
    assert "outage" in model.summary()["certificate"]["statement"]
    assert "adaptive model: step" in caplog.text


def test_it_chooses_by_case_where_one_value_says_which_others_matter():
    def cases(n, seed):
        rng = np.random.default_rng(seed)
        y, block, values = (
            rng.integers(8, size=n),
            rng.integers(3, size=n),
            rng.normal(0.5, 0.3, (n, 30)),
        )
        for bit in range(3):
            values[np.arange(n), 10 * block + y + bit] = rng.normal((y >> bit) & 1, 0.1)
        return np.column_stack([block, values]), y

    (old, labels), (new, truth) = cases(4000, 0), cases(2000, 1)
    decided = auto(None, method="adaptive", error_cost=30).fit(old, labels).decide(new)
    assert decided.bought[:, 0].mean() > 0.95
    assert decided.cost.mean() < 7
    assert np.mean(decided.label == truth) > 0.85

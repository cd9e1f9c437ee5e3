"""A fitted model never reports one setting and uses another without a warning."""

import pickle

import numpy as np
import pytest

import costfa
from clinic import PRICES, cfa, patients
from costfa.errors import CostfaWarning

X, Y = patients(60)
DEARER = {name: 2 * price for name, price in PRICES.items()}
USES = {
    "decide": lambda model, path: model.decide(X),
    "predict": lambda model, path: model.predict(X),
    "step": lambda model, path: model.step(),
    "describe": lambda model, path: model.describe(),
    "with_goal": lambda model, path: model.with_goal(confidence=0.8),
    "save": lambda model, path: costfa.save(model, path),
}


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize("change", [{"prices": DEARER}, {"max_cost": 1}, {"learner": "j48"}])
def test_a_changed_setting_is_warned_of_once_a_call(change, use, tmp_path):
    model = cfa().fit(X, Y).set_params(**change)
    with pytest.warns(CostfaWarning, match=f"'{next(iter(change))}' changed after") as caught:
        USES[use](model, tmp_path / "m")
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("prices", "key"), [(dict(PRICES), "scan"), (np.array([0, 1, 2.5, 10]), 3)]
)
def test_so_is_one_that_is_edited_in_place(prices, key):
    model = cfa(prices).fit(X, Y)
    prices[key] = 99
    with pytest.warns(CostfaWarning, match="'prices' changed after"):
        assert model.decide(X).cost.max() <= sum(PRICES.values())


def test_so_is_a_selectors():
    selector = costfa.CostAwareSelector(PRICES, orderer="cheapest-first", learner="naive-bayes")
    with pytest.warns(CostfaWarning, match="'budget' changed after"):
        selector.fit(X, Y).set_params(budget=1).transform(X)


def test_equal_settings_a_new_goal_and_a_new_fit_are_not():
    model = cfa(np.array([0, 1, 2.5, 10]), schema={"missing": [float("nan"), "-"]}).fit(X, Y)
    bill = model.decide(X).bill.total
    assert pickle.loads(pickle.dumps(model)).set_params(n_jobs=2).decide(X).bill.total == bill
    assert model.set_params(confidence=0.8).with_goal(confidence=0.9).decide(X).bill.total == bill
    assert (
        model.set_params(prices=DEARER, confidence=0.9).fit(X, Y).decide(X).bill.total == 2 * bill
    )


def test_single_all_has_no_goal_unless_it_is_given_one(tmp_path):
    model = cfa({"age": 1}, method="single-all").fit(X[["age"]], Y)
    costfa.save(model, tmp_path / "m")
    assert model.goal_met_
    assert costfa.load(tmp_path / "m").goal_met_
    assert cfa({"age": 1}, method="single-all", max_cost=0).fit(X[["age"]], Y).goal_met_
    with pytest.warns(CostfaWarning, match="never reach a confidence of 0.9"):
        assert not model.set_params(confidence=0.9).fit(X[["age"]], Y).goal_met_

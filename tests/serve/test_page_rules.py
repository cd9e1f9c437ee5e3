"""The page with rules, prices by case, a reference, a deadline and an audit."""

from functools import cache

import pytest
from playwright.sync_api import expect

from clinic import cfa, patients
from desk import NEW, at_desk, clinic_model
from repeats import some
from worlds import auto

pytestmark = pytest.mark.parametrize("width", some([360, 1280], 1))


@cache
def with_rules():
    X, y = patients(120)
    prices = {
        "age": 0,
        "tsh": {"cost": 2, "always": "over_65", "cost_from": "fee"},
        "scan": {"cost": 6, "never": "pregnant"},
    }
    X = X[list(prices)].assign(over_65=X["age"] > 65, pregnant=X["age"] < 40, fee=2)
    return cfa(prices, confidence=0.99).fit(X, y)


def test_a_cases_rules_and_price_are_required_and_are_kept_to(page, width, tmp_path):
    with at_desk(page, width, tmp_path, with_rules()) as desk:
        desk.begin("a", age=70, fee=-7)
        assert page.locator(".field .message").count() == 3
        desk.begin("a", over_65="yes", pregnant="yes", fee=7)
        assert "Price 7.00" in desk.text("#next")
        desk.finish({"tsh": 0.5})
        assert desk.shown()[1] == 7
        assert page.locator(".order legend").all_inner_texts() == ["tsh"]


@cache
def with_reference():
    X = patients(300)[0][["age", "tsh"]]
    X = X.assign(approved=(X["tsh"] > 0.5).map({True: "alert", False: "fine"}))
    model = auto({"age": 0, "tsh": 1}, reference="approved", error_cost=500, learner="naive-bayes")
    return model.fit(X)


def test_a_references_answer_is_asked_for_and_is_not_shown_as_certain(page, width, tmp_path):
    with at_desk(page, width, tmp_path, with_reference()) as desk:
        desk.begin("a", age=50)
        desk.finish({"tsh": 0.5, "approved": "alert"})
        assert desk.shown() == ("Decision: alert", 1)
        assert "reference model's own answer" in desk.text("#decision")
        expect(page.locator("#risk")).to_be_hidden()


def test_a_case_can_be_decided_without_waiting(page, width, tmp_path):
    with at_desk(page, width, tmp_path, with_rules()) as desk:
        desk.begin("a", age=70, over_65="yes", pregnant="no", fee=7)
        desk.press("Decide now")
        desk.press("Yes: keep it on the bill")
        assert "Decided without waiting" in desk.text("#decision.caution")
        (line,) = desk.service.logged()
        assert (line["decision"]["reason"], line["decision"]["cost"]) == ("deadline", 7)


def test_an_audits_order_is_shown_as_one(page, width, tmp_path):
    model = clinic_model()
    case = NEW[model.decide(NEW).cost < 8.5].iloc[0]
    with at_desk(page, width, tmp_path, model, audit=1.0) as desk:
        desk.begin("a", age=case["age"])
        assert "audit" not in desk.text("#entries")
        desk.finish(case)
        titles = page.locator(".order legend").all_inner_texts()
        assert [title.endswith("for the audit") for title in titles] == [False, True]
        assert desk.shown()[1] == 8.5
        assert "audit" in desk.text("#decision")

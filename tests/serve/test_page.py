"""The page takes a case to a decision, in Chromium: its orders, its messages and its verdict."""

from functools import cache

import pytest
from playwright.sync_api import expect

from clinic import cfa, patients
from desk import NEW, WIDTHS, at_desk, clinic_model
from worlds import auto, world

pytestmark = WIDTHS


@pytest.fixture
def desk(page, width, tmp_path):
    with at_desk(page, width, tmp_path, clinic_model()) as opened:
        yield opened


def case_with(cost, label, **more):
    decided = clinic_model().decide(NEW, **more)
    return NEW[(decided.cost == cost) & (decided.label == label) & ~decided.referred].iloc[0]


def colour(desk):
    return desk.page.locator("#decision").evaluate("box => getComputedStyle(box).backgroundColor")


def test_a_decision_names_its_case_is_sent_once_and_can_be_corrected(desk):
    case = case_with(8.5, "well")
    desk.begin("<i>bed 4", age=case["age"])
    desk.finish(case)
    assert desk.shown() == ("Decision: well", 8.5)
    assert "Case <i>bed 4" in desk.text("#decision")
    expect(desk.page.locator("#decision")).to_be_focused()
    expect(desk.page.locator("#why")).to_contain_text("It asks for scan, at 6.00")
    red, green, blue = map(int, colour(desk)[4:-1].split(","))
    assert green <= max(red, blue)

    desk.press()
    desk.enter("result", {"scan": "<b>1.o"})
    expect(desk.page.locator("#decision")).to_be_hidden()
    desk.enter("result", {"scan": case["scan"]})
    desk.press()
    assert len(desk.service.logged()) == 1

    desk.enter("result", {"scan": -0.2})
    desk.press()
    assert desk.shown() == ("Decision: sick", 8.5)
    assert [line["id"] for line in desk.service.logged()] == ["<i>bed 4"] * 2


def test_a_referral_and_an_outage_are_said(desk):
    doubtful = NEW[clinic_model().decide(NEW).referred].iloc[0]
    desk.begin("", age=doubtful["age"])
    desk.finish(doubtful)
    assert desk.shown()[0] == "Refer this case to a person"
    assert desk.service.logged()[0]["id"] in desk.text("#decision")

    desk.press("Next case")
    case = case_with(6, "sick", unavailable=["blood"])
    desk.begin("b", age=case["age"])
    desk.finish(case, down=["blood"])
    assert desk.shown() == ("Decision: sick", 6)
    assert "Unavailable: blood" in desk.text("#decision.caution")


def test_a_value_added_on_file_after_it_was_asked_for_is_used(desk):
    desk.begin("a", age=50)
    (item,) = desk.page.locator(".order legend").all_inner_texts()
    desk.page.get_by_text("Results that you already have").click()
    on_file = {"age": 50, "ward": "east", "tsh": -1, "scan": -0.2}
    desk.enter("file", on_file)
    desk.press()
    assert item in desk.text(".order .message")
    desk.press("No: remove it")
    assert desk.shown() == (f"Decision: {clinic_model().step(on_file=on_file).label}", 0)


@cache
def long_form():
    """Return a model with the labels 0 and 1, many free values, and some new cases."""
    X, y = world(320, 0, {f"v{n}": 0.3 for n in range(14)} | {"lab": 1.5})
    X["v1"] = X["v1"].mask(X["v1"] > 0.5)
    X.loc[0, "v2"] = 900  # an entry error, which stretches training's range
    prices = dict.fromkeys(X, 0) | {"lab": 1}
    model = auto(prices, learner="naive-bayes", method="single-all")
    return model.fit(X[:300], (y[:300] == "sick").astype(int)), X[300:].round(2)


def test_a_free_value_that_is_left_out_is_a_blank_as_in_predict(page, width, tmp_path):
    model, new = long_form()
    case = new[:1].assign(v1=float("nan"))
    with at_desk(page, width, tmp_path, model) as desk:
        desk.begin("a", **case.iloc[0].drop(["v1", "lab"]))
        assert page.locator(".order legend").all_inner_texts() == ["lab"]
        desk.finish(case.iloc[0])
        assert desk.shown() == (f"Decision: class {model.predict(case)[0]}", 1)
        assert "Left blank: v1" in desk.text("#decision")
        assert sorted(page.locator("#risk th").all_inner_texts()) == ["class 0", "class 1"]
        (line,) = desk.service.logged()
        assert line["decision"]["proba"] == pytest.approx(model.predict_proba(case)[0])


def test_a_slip_and_a_far_value_get_a_message_at_their_field(page, width, tmp_path):
    with at_desk(page, width, tmp_path, long_form()[0]) as desk:
        desk.begin("a", v0="<b>1.o")
        message = page.locator(".field", has=desk.field("file:v0")).get_by_role("alert")
        expect(message).to_be_in_viewport(ratio=1)
        expect(desk.field("file:v0")).to_be_focused()
        assert "<b>1.o" in message.inner_text()
        assert "schema" not in desk.text("main")

        assert "Usually -" in desk.text("[id='hint-file%3Av2']")
        desk.enter("file", {"v0": 650, "v2": 800})
        desk.press()
        assert page.locator(".field .message").count() == 2
        desk.enter("file", {"v2": 1})
        desk.press("650 is right")
        desk.enter("result", {"lab": 70})
        desk.press()
        assert not desk.service.logged()
        desk.enter("result", {"lab": 0.7})
        desk.press()
        assert "Far outside the usual range: v0 650" in desk.text("#decision.caution")


def test_a_decision_on_nothing_says_so(page, width, tmp_path):
    X, y = patients(120)
    model = cfa({"tsh": 1, "scan": 3}, confidence=0.9).fit(X[["tsh", "scan"]], y)
    with at_desk(page, width, tmp_path, model) as desk:
        desk.begin("a")
        desk.finish({}, down=["tsh", "scan"])
        assert desk.shown() == ("Decided on nothing", 0)
        expect(page.locator("#decision")).to_have_class("caution")


@cache
def panels():
    """Return a model that asks the young for nothing, where CMP holds BMP and LFT."""
    X, y = world(400, 0, {"age": 2.5, "na": 1, "alt": 1, "hct": 1})
    bmp, lft = {"cost": 12, "panel": "BMP"}, {"cost": 11, "panel": "LFT"}
    cmp, cbc = {"cost": 15, "panel": "CMP"}, {"cost": 11, "panel": "CBC"}
    prices = {"age": 0, "na": [bmp, cmp], "alt": [lft, cmp], "hct": cbc}
    return cfa(prices, confidence=0.995, learner="naive-bayes").fit(X, y)


def test_a_correction_keeps_what_was_ordered_and_an_order_in_flight(page, width, tmp_path):
    prices = {"BMP": 12, "LFT": 11, "CMP": 15, "CBC": 11}
    with at_desk(page, width, tmp_path, panels()) as desk:
        desk.begin("a", age=1.2)
        for _ in range(2):
            field = page.locator(".order").last.locator("[id^=result]")
            field.fill("0.5")
            desk.press()
        ordered = page.locator(".order legend").all_inner_texts()
        assert len(ordered) == 3
        desk.enter("file", {"age": -2})
        desk.press()
        desk.press("Yes: keep it on the bill")
        assert desk.shown()[1] == sum(map(prices.get, ordered)) == 34
        assert desk.listed() == {"a": f"Decided. Waiting for {ordered[-1]}"}

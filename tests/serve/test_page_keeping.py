"""The page keeps open cases in the browser, erases the others, and outlives its service."""

import pytest
from playwright.sync_api import expect

from clinic import cfa, patients
from desk import NEW, WIDTHS, Desk, at_desk, clinic_model

pytestmark = WIDTHS


@pytest.fixture
def desk(browser, width, tmp_path):
    faults = []
    with browser.new_context() as context:
        context.on("weberror", faults.append)
        context.clock.install()
        with at_desk(context.new_page(), width, tmp_path, clinic_model()) as opened:
            yield opened
    assert not faults


def order(desk):
    """Mark the order that the page asks for as made, and return its name."""
    desk.page.get_by_label("Ordered", exact=True).check()
    return desk.text(".order legend")


def test_a_waiting_case_outlives_a_reload_another_case_and_its_tab(desk):
    case = NEW.iloc[0]
    desk.begin("bed 1", age=case["age"])
    item = order(desk)
    desk.page.reload()
    expect(desk.page.locator("#next h2")).to_have_text(f"Waiting for {item}")
    desk.press("New case")
    desk.begin("bed 1", age=61.25)
    expect(desk.field("id")).to_have_attribute("aria-invalid", "true")
    desk.begin("bed 2")

    tab = Desk(desk.page.context.new_page(), desk.service)
    tab.load()
    assert tab.listed() == {"bed 1": f"Waiting for {item}", "bed 2": f"To order: {item}"}
    tab.press("bed 1")
    desk.press("bed 1")
    tab.finish(case)
    assert tab.shown()[1] == clinic_model().decide(NEW[:1]).cost[0] > 0
    expect(desk.page.locator("#notice")).to_contain_text("another tab")

    tab.page.reload()
    expect(tab.field("id")).to_have_value("")
    assert list(tab.listed()) == ["bed 2"]
    assert "61.25" in tab.stored()
    assert "bed 1" not in tab.stored()


def test_an_open_case_expires_after_the_time_that_the_page_states(desk):
    desk.begin("bed 1", age=61.25)
    assert "24 hours" in desk.text("#keeping")
    desk.page.clock.fast_forward("23:55:00")
    assert list(desk.listed()) == ["bed 1"]
    desk.page.clock.fast_forward("00:07:00")
    expect(desk.field("file:age")).to_have_value("")
    assert desk.listed() == {}
    assert "61.25" not in desk.stored()


def test_a_service_that_fails_and_comes_back_with_another_model_loses_no_case(desk):
    desk.begin("bed 1", age=50)
    item = order(desk)
    desk.page.route("**/explain", lambda route: route.abort(), times=1)
    desk.press()
    expect(desk.page.locator("#problem")).to_be_in_viewport()

    X, y = patients(120)
    desk.service.serve(cfa({"mri": 9}).fit(X[["scan"]].set_axis(["mri"], axis=1), y), "b" * 64)
    desk.press()
    expect(desk.page.locator("#notice")).to_be_in_viewport()
    assert "b" * 12 in desk.text("#about")
    assert f"no price for {item}" in desk.text("#entries")
    assert "does not use age" in desk.text("#entries")
    desk.press()
    desk.enter("result", {"mri": 1.1})
    desk.press()
    assert desk.shown() == ("Decision: well", 9)
    assert "b" * 12 in desk.text("#decision")

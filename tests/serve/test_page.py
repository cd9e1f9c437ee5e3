"""The page, in Chromium, against the real server."""

import pytest
from playwright.sync_api import expect

from clinic import cfa, patients
from serving import fitted, serving

NEW = patients(300, 1)[0].round(3)


@pytest.fixture(scope="module")
def model():
    return fitted()


@pytest.fixture(scope="module")
def server(model, tmp_path_factory):
    with serving(model, tmp_path_factory.mktemp("page")) as running:
        yield running


@pytest.fixture
def desk(page, server):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(f"http://127.0.0.1:{server.port}/")
    return page


def submit(desk):
    with desk.expect_response("**/explain"):
        desk.keyboard.press("Enter")
    desk.locator("#why:visible, #problem:visible").wait_for()


def work_through(desk, case, down=()):
    """Enter a case, and the result of each order, with Enter to go on."""
    desk.get_by_label("age", exact=True).fill(str(case["age"]))
    submit(desk)
    while not desk.locator("#decision").is_visible():
        order = desk.locator("#orders fieldset").last
        if (item := order.locator("legend").inner_text().split()[1].rstrip(":")) in down:
            order.get_by_label(f"{item} is unavailable").check()
        for name in () if item in down else order.locator(".field > label[for]").all_inner_texts():
            order.get_by_label(name, exact=True).focus()
            desk.keyboard.type(str(case[name]))
        submit(desk)


def shown(desk):
    return desk.locator("#verdict").inner_text(), float(desk.locator("#bill").inner_text())


def test_a_case_goes_to_a_label_with_its_risk_bill_and_explanation(desk, model):
    decided = model.decide(NEW)
    row = int((~decided.referred & (decided.cost == 8.5)).argmax())
    work_through(desk, NEW.iloc[row])
    assert shown(desk) == (f"Decision: {decided.label[row]}", 8.5)
    expect(desk.locator("#explanation")).to_contain_text("It orders scan, which costs 6.00")
    expect(desk.locator("#risk")).to_contain_text(f"{decided.label[row]} ")
    expect(desk.locator("#decision")).to_be_focused()
    assert desk.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_value_far_outside_trainings_range_is_shown(desk):
    desk.get_by_label("age", exact=True).fill("650")
    submit(desk)
    expect(desk.locator("#warnings")).to_be_visible()
    expect(desk.locator("#warnings")).to_contain_text("'age' is 650")


def test_a_doubtful_case_is_referred(desk, model):
    work_through(desk, NEW[model.decide(NEW).referred].iloc[0])
    assert shown(desk)[0].startswith("Refer this case")


def test_a_case_goes_on_through_an_outage(desk, model):
    decided = model.decide(NEW, unavailable=["blood"])
    row = int((~decided.referred & (decided.cost == 6)).argmax())
    work_through(desk, NEW.iloc[row], down=["blood"])
    assert shown(desk) == (f"Decision: {decided.label[row]}", 6)


def test_a_slip_is_corrected_without_starting_again(desk, model):
    decided = model.decide(NEW)
    case = NEW[(decided.label == "well") & (decided.cost == 8.5) & ~decided.referred].iloc[0]
    work_through(desk, case)
    scan = desk.locator("#orders").get_by_label("scan", exact=True)
    scan.fill("<b>1.o")
    expect(desk.locator("#decision")).to_be_hidden()
    submit(desk)
    expect(desk.get_by_role("alert")).to_contain_text("this value is '<b>1.o'")
    expect(scan).to_be_focused()
    scan.fill("-0.2")
    submit(desk)
    assert shown(desk) == ("Decision: sick", 8.5)


def test_a_rules_column_is_asked_for_first_and_is_never_taken_as_no(page, tmp_path):
    X, y = patients(120)
    prices = {"age": 0, "tsh": {"cost": 2, "always": "over_65"}}
    model = cfa(prices, confidence=0.6).fit(X[["age", "tsh"]].assign(over_65=X["age"] > 65), y)
    with serving(model, tmp_path) as server:
        page.goto(f"http://127.0.0.1:{server.port}/")
        expect(page.locator("#free label").first).to_have_text("over_65")
        page.get_by_label("age", exact=True).fill("70")
        page.keyboard.press("Enter")
        expect(page.locator("#problem")).to_contain_text("over_65")
        assert server.post({"on_file": {"age": 70}})[0] == 422
        page.get_by_label("over_65").select_option("yes")
        page.get_by_label("age", exact=True).focus()
        submit(page)
        expect(page.locator("#orders legend")).to_contain_text("Order tsh")

"""The report and the flowchart in Chromium: at a desk, on a phone and in print."""

import re

import pytest

import costfa
from clinic import PRICES, patients
from repeats import usually
from worlds import auto

HOSTILE = '<img src=x onerror="document.title=1">$a^$'
OVERFLOWING = """() => [...document.querySelectorAll("text")]
    .filter((each) => each.getBBox().x + each.getBBox().width > 720).length"""
CHARTS = [("auto", 2), ("tree", 10), *usually([], sweep=[("auto", 10)])]
pytestmark = pytest.mark.filterwarnings("ignore::costfa.errors.CostfaWarning")


@pytest.mark.parametrize(("method", "k"), CHARTS)
def test_the_report_and_the_flowchart_open_and_fit(page, command, tmp_path, method, k):
    classes = (HOSTILE, *(f"class {at}" for at in range(1, k)))
    model = auto(PRICES, method=method, error_cost=90).fit(*patients(700, classes=classes))
    X, y = patients(400, 1, classes=classes)
    costfa.evaluate(model, X.assign(**{HOSTILE: y}), y, by=[HOSTILE]).save(tmp_path)
    costfa.save(model, "m")
    assert command("show", "m", "--flowchart", "f.svg").code == 0
    for width in (1280, 360):
        page.set_viewport_size({"width": width, "height": 800})
        page.goto((tmp_path / "report.html").as_uri())
        assert page.locator("h1 + p").inner_text().startswith(("On these 400", "It cannot be told"))
        assert page.get_by_role("heading", name=f"By {HOSTILE}").is_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert (
            page.evaluate("[...document.images].map((each) => each.naturalWidth > 0)") == [True] * 2
        )
    assert page.pdf().startswith(b"%PDF")
    page.goto((tmp_path / "f.svg").as_uri())
    assert page.locator("text").count() > 5
    assert page.evaluate(OVERFLOWING) == 0
    assert len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) == 1


def test_a_flowchart_without_stages_gives_a_panel_one_price(page, command, tmp_path):
    panel = {"cost": 11, "group": "blood", "discounted_cost": 0}
    model = auto(PRICES | {"tsh": panel, "scan": panel}, method="adaptive", error_cost=200)
    costfa.save(model.fit(*patients(200)), "m")
    assert command("show", "m", "--flowchart", "f.svg").code == 0
    page.goto((tmp_path / "f.svg").as_uri())
    drawn = " ".join(page.locator("text").all_text_contents())
    assert "tsh (in blood for 11.00)" in drawn
    assert "scan (in blood for 11.00)" in drawn

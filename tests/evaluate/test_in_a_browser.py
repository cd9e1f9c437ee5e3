"""The report and the flowchart in Chromium: at a desk, on a phone and in print."""

import base64
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import costfa
from clinic import PRICES, patients
from comparing import QUICK
from repeats import usually
from worlds import auto

HOSTILE = '<img src=x onerror="document.title=1">$a^$'
OVERFLOWING = """() => [...document.querySelectorAll("text")]
    .filter((each) => each.getBBox().x + each.getBBox().width > 720).length"""
CHARTS = [("auto", 2), ("tree", 10), *usually([], sweep=[("auto", 10)])]
A4, PHONE = 672, 360
"""In pixels: the first is the paper less its margins."""
CUT_OFF = """() => [...document.querySelectorAll("body *")].filter((each) => {
    const box = each.getBoundingClientRect();
    const is_clipped = each.clientWidth && each.scrollWidth > each.clientWidth + 1;
    return box.width && (box.left < 0 || box.right > innerWidth + 0.5 || is_clipped);
}).map((each) => each.outerHTML.slice(0, 80))"""
SMALLEST_TEXT = """() => Math.min(...[...document.querySelectorAll("td, th, p, pre")].flatMap(
    (it) => [null, "::before"].map((part) => parseFloat(getComputedStyle(it, part).fontSize))))"""
SHOWN_IMAGES = """() => [...document.images].filter((each) => each.clientWidth).map(
    (each) => [each.src, each.clientWidth])"""
OUTSIDE_PLOT = """() => [...document.querySelectorAll("text")].filter((each) => {
    const [own, all] = [each, document.documentElement].map((it) => it.getBoundingClientRect());
    return Math.min(own.left, own.top, all.right - own.right, all.bottom - own.bottom) < -1;
}).map((each) => each.textContent)"""
CLASSES = [f"acute exacerbation of chronic obstructive disease, type {at}" for at in range(10)]
FEATURES = [f"laboratory_serum_concentration_{at:02}_on_admission_mmol" for at in range(12)]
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


def long_cases(n, seed):
    rng = np.random.default_rng(seed)
    truth = np.arange(n) % 10
    values = rng.normal(size=(n, 12)) + 3 * (truth[:, None] == np.arange(12))
    return pd.DataFrame(values, columns=FEATURES), np.array(CLASSES)[truth]


@pytest.fixture(scope="module")
def long_reports(tmp_path_factory):
    """Both reports, with ten classes, twelve features, long names and large sums of money."""
    folder, prices = tmp_path_factory.mktemp("long"), dict.fromkeys(FEATURES, 1250)
    quick = {"learner": "naive-bayes", "orderer": FEATURES, "error_cost": 250_000}
    model = auto(prices, method="fixed-subset", **quick).fit(*long_cases(300, 0))
    X, y = long_cases(12_000, 1)
    given = {"by": "ward", "practice": np.roll(y, 1), "cases_per_year": 250_000}
    costfa.evaluate(model, X.assign(ward=y), y, **given).save(folder / "evaluate")
    costfa.compare(
        *long_cases(150, 0), prices, methods=["csnb"], error_cost=250_000, **QUICK | {"folds": 2}
    ).save(folder / "compare")
    return folder


@pytest.mark.parametrize("report", ["evaluate", "compare"])
@pytest.mark.parametrize(("media", "width"), [("print", A4), ("screen", PHONE)])
def test_long_names_are_all_there_and_legible(page, long_reports, report, media, width):
    page.emulate_media(media=media)
    page.set_viewport_size({"width": width, "height": 800})
    page.goto((long_reports / report / "report.html").as_uri())
    assert page.evaluate(CUT_OFF) == []
    assert page.evaluate(SMALLEST_TEXT) >= 11
    text = page.inner_text("body")
    assert all(name in text for name in (*CLASSES, *FEATURES))
    if report == "evaluate":
        counts = page.locator("#confusion td + td").all_inner_texts()
        assert (len(counts), sum(int(each.replace(",", "")) for each in counts)) == (100, 12_000)
    if media == "print":
        assert len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) > 1
    drawn = ""
    for source, shown in page.evaluate(SHOWN_IMAGES):
        svg = base64.b64decode(source.partition(",")[2])
        scale = shown / float(ElementTree.fromstring(svg).get("viewBox").split()[2])
        page.goto(source)
        sizes = "[...document.querySelectorAll('text')].map((t) => getComputedStyle(t).fontSize)"
        assert scale * min(float(size[:-2]) for size in page.evaluate(sizes)) >= 9
        assert page.evaluate(OUTSIDE_PLOT) == []
        drawn += "".join(page.locator("text").all_text_contents())
    assert report == "evaluate" or all(name in drawn for name in FEATURES)


@pytest.mark.parametrize(("width", "height"), [(1280, 720), (PHONE, 800)])
def test_the_first_screen_holds_the_verdict_and_the_comparison(page, long_reports, width, height):
    page.set_viewport_size({"width": width, "height": height})
    page.goto((long_reports / "evaluate" / "report.html").as_uri())
    verdict, comparison = (
        page.locator(each).bounding_box() for each in ("#verdict", "#comparison")
    )
    assert 0 < verdict["y"] < comparison["y"] < height - comparison["height"]


def test_the_flowchart_of_a_tree_loses_no_category(page, command, tmp_path):
    wards = [f"ward {at:02} of the general hospital" for at in range(24)]
    at = np.arange(1200) % 24
    X, y = patients(1200)
    X["ward"] = np.array(wards)[at]
    y = np.where(at % 2, y, "well")
    model = auto(PRICES, method="tree", error_cost=90).fit(X, y)
    costfa.save(model, "m")
    assert command("show", "m", "--flowchart", "f.svg").code == 0
    page.goto((tmp_path / "f.svg").as_uri())
    drawn = " ".join(page.locator("text").all_text_contents())
    assert page.evaluate(OVERFLOWING) == 0
    rules = model.summary()["rules"]
    named = {ward for rule in rules for ward in rule["conditions"].get("ward", {}).get("in", [])}
    assert named == set(wards)
    assert all(name in drawn for name in [*wards, *(i for rule in rules for i in rule["order"])])
    unseen, blank = (model.decide(X[:50].assign(ward=each)) for each in ("a new ward", None))
    assert "unavailable" not in unseen.reason
    assert unseen.label.tolist() == blank.label.tolist()
    assert "or a new category" in drawn

"""The files and plots of a comparison."""

import base64
import csv
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import costfa
from comparing import PRICES, QUICK, cases, compared
from costfa.errors import SettingError
from costfa.plugin import stratified_folds

COLUMNS = ["<script>alert(1)</script>", r"$\frac{$ 血糖", "_x\x07", '"><img src=x>']
METHODS = ["=1+1", "+ve", "-1", "@home", "\t=2"]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.links += [value for key, value in attrs if key in ("src", "href")]

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def odd(tmp_path_factory):
    X, y = cases()
    y = np.where(y == "sick", "=cmd()", "<b>well</b>")
    prices = dict(zip(COLUMNS, PRICES.values(), strict=True))
    methods = dict.fromkeys(METHODS, "cfa")
    found = costfa.compare(
        X.set_axis(COLUMNS, axis=1), y, prices, methods=methods, confidence=0.9, **QUICK
    )
    found.save(folder := tmp_path_factory.mktemp("odd") / "new")
    return found, folder


@pytest.fixture(scope="module")
def usual():
    return compared()


@pytest.fixture(scope="module")
def held_out():
    """The decisions of ``cfa`` at 0.95 on every fold, worked out apart from ``compare``."""
    X, y = cases()
    folds, frames = stratified_folds(np.unique(y, return_inverse=True)[1], 3, 0), []
    for test in folds == np.arange(3)[:, None]:
        model = costfa.CostAwareClassifier(PRICES, method="cfa", confidence=0.95)
        frames.append(model.fit(X[~test], y[~test]).decide(X[test]).to_frame())
    return pd.concat(frames).sort_index().assign(right=lambda frame: frame["label"] == y)


def test_the_report_starts_with_the_finding_and_fetches_nothing(odd):
    found, folder = odd
    page = Page(folder / "report.html")
    assert page.text.index(found.finding[:60]) < page.text.index("Accuracy against cost")
    assert len(page.links) == 2 * 6  # each plot, and its form for a phone
    assert all(link.startswith("data:image/svg+xml;base64,") for link in page.links)
    assert f"numpy {np.__version__}" in page.text
    assert "folds=3" in page.text


def test_names_and_labels_stay_text_in_the_page_and_its_plots(odd):
    page = Page(odd[1] / "report.html")
    assert not page.tags & {"script", "b"}
    assert all(name in page.text for name in [*COLUMNS, "<b>well</b>"])
    plots = [ElementTree.fromstring(base64.b64decode(link.split(",")[1])) for link in page.links]
    drawn = "".join(text for plot in plots for text in plot.itertext())
    assert COLUMNS[0] in drawn
    assert COLUMNS[1] in drawn


def test_no_cell_of_the_csv_starts_as_a_formula_does(odd):
    with (odd[1] / "results.csv").open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    assert {"method", "setting", "fold", "accuracy", "train_cost", "test_cost"} < set(header)
    assert [row[0] for row in rows[:12:3]] == [f"'{name}" for name in METHODS[:4]]
    cells = [cell.lstrip() for row in (header, *rows) for cell in row]
    assert not [cell for cell in cells if cell.startswith(("=", "+", "-", "@"))]


def test_the_frontier_plot_has_each_settings_means(usual):
    lines = {line.get_label(): line for line in usual.plot().axes[0].lines}
    expected = usual.summary().query("method == 'cfa'")[["cost_per_case", "accuracy"]]
    np.testing.assert_allclose(lines["cfa"].get_xydata(), expected)


def test_the_flow_is_that_of_the_held_out_decisions(usual, held_out):
    (axes,) = usual.plot("flow", settings=["cfa at confidence=0.95"]).axes
    bars = {each.get_label(): [bar.get_height() for bar in each] for each in axes.containers}
    depth, sure = held_out["bought"].str.count(";"), held_out["reason"] == "confident"
    assert bars["buys more"] == pytest.approx([(depth >= n).mean() for n in range(4)])
    assert bars["stops: confident"] == pytest.approx(
        [(sure & (depth == n)).mean() for n in range(4)]
    )


def test_the_features_and_confidences_are_those_of_the_held_out_decisions(usual, held_out):
    _, spent = usual.plot("features", settings="cfa at confidence=0.95").axes
    expected = [price * held_out["bought"].str.contains(n).mean() for n, price in PRICES.items()]
    assert [bar.get_width() for bar in spent.containers[0]] == pytest.approx(expected)
    (axes,) = usual.plot("calibration", settings="cfa at confidence=0.95").axes
    surest = held_out.query("confidence >= 0.9")[["confidence", "right"]].mean()
    assert axes.lines[-1].get_xydata()[-1] == pytest.approx(surest.to_numpy())


def test_an_unknown_plot_is_named(usual):
    with pytest.raises(SettingError, match="Did you mean 'frontier'"):
        usual.plot("fronteir")


def test_there_is_a_report_even_if_nothing_costs_anything(tmp_path):
    found = compared(
        prices=dict.fromkeys(PRICES, 0),
        methods=["fixed-subset"],
        confidence=None,
        budget=0,
        learner="naive-bayes",
    )
    found.save(tmp_path)
    assert "A yardstick wins" in Page(tmp_path / "report.html").text

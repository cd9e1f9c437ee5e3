"""The tutorial's plugin, really installed, and used as a stranger would."""

import ast
import io
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import costfa
from costfa.errors import ModelFileError

DOCS = Path(__file__).parents[1] / "docs"
EXAMPLE = DOCS / "examples" / "costfa-margin"
FIT = ("costfa", "fit", "data.csv", "--target", "y")


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A folder with some cases, and the plugin installed under site/."""
    home = tmp_path_factory.mktemp("plugin")
    shutil.copytree(EXAMPLE, home / "source")
    flags = "--no-deps", "--no-build-isolation", "--no-index", "--no-cache-dir"
    run(home, "pip", "install", *flags, "--target", "site", "./source")
    shutil.move(home / "source" / "tests", home / "tests")
    shutil.rmtree(home / "source")
    y = np.arange(200) % 2
    values = np.random.default_rng(0).normal(size=(200, 2)) + y[:, None] * [2, 4]
    pd.DataFrame(values, columns=["a", "b"]).assign(y=y).to_csv(home / "data.csv", index=False)
    (home / "prices.csv").write_text("feature,cost\na,1\nb,10\n")
    return home


def run(home, *command):
    path = os.pathsep.join(filter(None, [str(home / "site"), os.environ.get("PYTHONPATH")]))
    done = subprocess.run(
        [sys.executable, "-m", *command],
        cwd=home,
        env=os.environ | {"PYTHONPATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_it_passes_its_contract_checks_in_one_pytest_line_each(home):
    out = run(home, "pytest", "-v", "-W", "error", "tests")
    assert "test_margin[marks_each_case] PASSED" in out
    assert "test_centroid[survives_the_model_file] PASSED" in out


def test_it_works_by_name_from_a_config_file(home, monkeypatch):
    (home / "recipe.toml").write_text(
        'prices = "prices.csv"\nmethod = "cfa"\nlearner = "centroid"\n'
        'selector = { name = "margin", width = 0.5 }\n'
    )
    monkeypatch.syspath_prepend(home / "site")
    X = pd.read_csv(home / "data.csv")
    y = X.pop("y")
    bill = costfa.from_config(home / "recipe.toml").fit(X, y).training_bill_
    means = X["a"].groupby(y).mean()
    spread = (X["a"] - y.map(means)).std(ddof=0) + X["a"].std(ddof=0) / 10
    log_odds = ((X["a"] - means[0]) ** 2 - (X["a"] - means[1]) ** 2) / (2 * spread**2)
    close = np.abs(np.tanh(log_odds / 2)) < 0.5
    assert 0 < close.sum() < 200
    assert bill.bought[:, 1].tolist() == close.tolist()


def test_it_works_from_the_command_line_and_through_a_saved_model(home):
    assert re.search(r"selector +margin +costfa-margin", run(home, "costfa", "plugins"))
    parts = "--method", "cfa", "--learner", "centroid", "--selector", "margin"
    run(home, *FIT, "--prices", "prices.csv", *parts, "--out", "m.costfa")
    decided = pd.read_csv(io.StringIO(run(home, "costfa", "predict", "m.costfa", "data.csv")))
    assert np.mean(decided["label"] == np.arange(200) % 2) > 0.9
    assert set(decided["cost"]) == {1, 11}
    with pytest.raises(ModelFileError, match="Install or upgrade the package 'costfa-margin'"):
        costfa.load(home / "m.costfa")


def test_the_tutorial_shows_the_packages_own_code():
    page = (DOCS / "plugins.md").read_text()
    for path in [*(EXAMPLE / "costfa_margin").glob("*.py"), *(EXAMPLE / "tests").glob("*.py")]:
        source = path.read_text()
        for node in ast.parse(source).body:
            if isinstance(node, ast.ClassDef | ast.FunctionDef | ast.Assign):
                assert ast.get_source_segment(source, node) in page

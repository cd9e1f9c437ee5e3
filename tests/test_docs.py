"""The manual's examples run, and its links lead somewhere.

A page's ```python blocks run in order in one namespace, and then its ```sh blocks as one script.
Each page starts in a folder that holds the data, the config and the model of `costfa demo`.
"""

import re
import shutil
import sys
import types

import numpy as np
import pandas as pd
import pytest

import costfa
from costfa._cli.demo_files import TARGET, write_demo_files
from manual import ROOT, blocks
from repeats import usually
from shell import relay_script, run_script


def prose(page):
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text("utf-8"))


def links(page):
    """Yield the file and the anchor of each link within the project."""
    for target in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page)):
        path, _, anchor = target.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.+)$", prose(page))
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


MANUAL = [
    page
    for page in (
        ROOT / "README.md",
        *sorted(ROOT.glob("C*.md")),
        *sorted(ROOT.glob("docs/**/*.md")),
    )
    if not page.is_relative_to(ROOT / "docs" / "examples")
]
PAGES = [page for page in MANUAL if any(blocks(page, "(?:python|sh)"))]


def test_every_link_leads_somewhere():
    broken = [
        f"{page.name}: {path.name}#{anchor}"
        for page in MANUAL
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert not broken


def test_every_page_is_in_a_table_of_pages():
    tables = ROOT / "README.md", ROOT / "docs" / "benchmarks" / "README.md"
    assert set(MANUAL[1:]) <= {path for table in tables for path, _ in links(table)}


def test_there_are_pages_to_run():
    assert ROOT / "docs" / "configuration.md" in PAGES


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """The demo's files, and made-up records under the names that records.md reads."""
    folder = tmp_path_factory.mktemp("demo")
    write_demo_files(folder)
    cases = costfa.read_table(folder / "data.csv")
    model = costfa.from_config(folder / "config.toml").fit(cases.drop("id", TARGET), cases[TARGET])
    costfa.save(model, folder / "model.costfa")
    rng = np.random.default_rng(0)
    died = rng.random(900) < 0.3
    tests = ["lactate", "cholesterol", "troponin_i", "troponin_t"]
    stays = pd.DataFrame(rng.normal(size=(900, 4)) + died[:, None], columns=tests)
    stays = stays.where(rng.random((900, 4)) < 0.5 + 0.4 * died[:, None])
    stays = stays.assign(icu_type=rng.integers(4, size=900), target=died * 1)
    stays[:600].to_csv(folder / "past.csv", index=False)
    stays[600:].to_csv(folder / "later.csv", index=False)
    prices = pd.DataFrame({"feature": [*tests, "icu_type"], "cost": [15, 6, 18, 18, 0]})
    prices.to_csv(folder / "panel_costs.csv", index=False)
    return folder


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_the_examples_run(page, files, command, tmp_path, monkeypatch):
    module = types.ModuleType("example")  # a real module, so that its classes can be pickled
    monkeypatch.setitem(sys.modules, module.__name__, module)
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "page"))
    for block in blocks(page, "python"):
        exec(compile(block, str(page), "exec"), vars(module))
    if page.name == "studies.md":  # study/test_manual.py runs its commands, and checks the results
        return
    script = "".join(blocks(page, "sh"))
    in_own_processes = usually(False, sweep=True)
    if in_own_processes:
        run_script(script)
    else:
        relay_script(script, command)

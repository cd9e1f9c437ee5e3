"""Fixtures that tests in several folders share."""

import itertools
import os
import shutil
import sys
import textwrap
from typing import NamedTuple

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from costfa._cli.app import main

_NUMBERS = itertools.count()
BROWSER = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)


@pytest.fixture(params=["pandas", "polars", "arrow", "numpy"])
def in_library(request):
    """Repeat a test for each kind of table. It turns a pandas frame into that kind."""

    def lists(frame):
        return {name: [None if pd.isna(v) else v for v in frame[name].tolist()] for name in frame}

    return {
        "pandas": lambda frame: frame,
        "polars": lambda frame: pl.DataFrame(lists(frame)),
        "arrow": lambda frame: pa.table(lists(frame)),
        "numpy": lambda frame: frame.to_numpy(),
    }[request.param]


class Ran(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def command(capsys, monkeypatch, tmp_path):
    """Run ``costfa`` with some arguments, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            main([str(each) for each in arguments])
        return Ran(ended.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture
def install_plugin(monkeypatch, tmp_path):
    """Lay out a distribution as pip would, and return a function that uninstalls it."""

    def install(name, code):
        number = next(_NUMBERS)
        module, site = f"a_plugin_{number}", tmp_path / f"site_{number}"
        (info := site / f"{name.replace('-', '_')}-1.0.dist-info").mkdir(parents=True)
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[costfa]\nplugin = {module}\n")
        header = "from costfa.plugin import Part, hookimpl\n"
        (site / f"{module}.py").write_text(header + textwrap.dedent(code))
        monkeypatch.syspath_prepend(site)
        return lambda: sys.path.remove(str(site))

    return install


# Not for the whole session: while Playwright runs, asyncio.run does not work.
@pytest.fixture(scope="module")
def browser():
    if BROWSER is None:
        if os.environ.get("COSTFA_REQUIRE_BROWSER"):
            pytest.fail("COSTFA_REQUIRE_BROWSER is set, and there is no Chromium on PATH.")
        pytest.skip("needs Chromium or Chrome on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=BROWSER)


@pytest.fixture
def page(browser):
    """Open a page in Chromium. It must raise no error, and ask for nothing from elsewhere."""
    faults = []
    with browser.new_page() as opened:
        opened.on("pageerror", faults.append)
        own = ("http://127.0.0.1:", "file:", "data:")
        opened.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
        yield opened
    assert not faults


def pytest_terminal_summary(terminalreporter):
    if BROWSER is None:
        terminalreporter.write_line(
            "No Chromium or Chrome is on PATH, so browser tests are skipped."
        )

"""Each page's ```python blocks run in order, in one namespace, in an empty folder.

Every link between the pages leads somewhere.
"""

import re
import sys
import textwrap
import types
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BLOCK = re.compile(r"^( *)```python\b.*\n((?:.*\n)*?)\1```", re.MULTILINE)


def blocks(page):
    """Yield each block, padded so that a traceback gives its line in the page."""
    text = page.read_text("utf-8")
    for found in BLOCK.finditer(text):
        yield "\n" * text.count("\n", 0, found.start(2)) + textwrap.dedent(found[2])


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
    for page in (ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/**/*.md")))
    if not page.is_relative_to(ROOT / "docs" / "examples")
]
PAGES = [page for page in MANUAL if any(blocks(page))]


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


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_the_examples_run(page, tmp_path, monkeypatch):
    module = types.ModuleType("example")  # a real module, so that its classes can be pickled
    monkeypatch.setitem(sys.modules, module.__name__, module)
    monkeypatch.chdir(tmp_path)
    for block in blocks(page):
        exec(compile(block, str(page), "exec"), vars(module))

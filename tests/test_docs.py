"""Each page's ```python blocks run in order, in one namespace, in an empty folder."""

import re
import sys
import textwrap
import types
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"^( *)```python\b.*\n((?:.*\n)*?)\1```", re.MULTILINE)


def blocks(page):
    """Yield each block, padded so that a traceback gives its line in the page."""
    text = page.read_text("utf-8")
    for found in BLOCK.finditer(text):
        yield "\n" * text.count("\n", 0, found.start(2)) + textwrap.dedent(found[2])


PAGES = [
    page
    for page in (ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md")))
    if not page.is_relative_to(ROOT / "docs" / "examples") and any(blocks(page))
]


def test_there_are_pages_to_run():
    assert ROOT / "docs" / "configuration.md" in PAGES


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_the_examples_run(page, tmp_path, monkeypatch):
    module = types.ModuleType("example")  # a real module, so that its classes can be pickled
    monkeypatch.setitem(sys.modules, module.__name__, module)
    monkeypatch.chdir(tmp_path)
    for block in blocks(page):
        exec(compile(block, str(page), "exec"), vars(module))

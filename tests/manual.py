"""The code blocks of the manual's pages."""

import re
import textwrap
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def blocks(page, language):
    """Yield each block, padded so that a traceback gives its line in the page."""
    text = page.read_text("utf-8")
    for found in re.finditer(rf"(?m)^( *)```{language}\n((?:.*\n)*?)\1```", text):
        yield "\n" * text.count("\n", 0, found.start(2)) + textwrap.dedent(found[2])

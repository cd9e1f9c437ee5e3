"""The public names, parameters, parts, commands and flags are those in surface.txt."""

import re
from pathlib import Path

import pytest

import costfa
from surface import surface

TESTS = Path(__file__).parent
PINNED = set((TESTS / "surface.txt").read_text("utf-8").splitlines())


def test_nothing_public_is_taken_back():
    assert sorted(PINNED - surface()) == []


def test_nothing_becomes_public_by_accident():
    assert sorted(surface() - PINNED) == [], "Make these private, or add them to surface.txt."


@pytest.mark.parametrize(
    ("module", "page"),
    [
        (costfa, "api.md"),
        (costfa.errors, "api.md"),
        (costfa.plugin, "plugins.md"),
        (costfa.protocols, "plugins.md"),
        (costfa.testing, "plugins.md"),
    ],
    ids=lambda each: getattr(each, "__name__", each),
)
def test_every_public_name_is_in_the_manual(module, page):
    text = (TESTS.parent / "docs" / page).read_text("utf-8")
    code = " ".join(re.findall(r"```.*?```|`[^`]+`", text, re.DOTALL))
    assert set(module.__all__) - set(re.findall(r"\w+", code)) == set()


def test_every_command_is_in_the_manual():
    text = (TESTS.parent / "docs" / "api.md").read_text("utf-8")
    listed = set(re.findall(r"[\w-]+", " ".join(re.findall(r"(?m)^\| `costfa ([^`]+)`", text))))
    commands = {line.split()[-1] for line in PINNED if re.fullmatch(r"\$ costfa( \w+)+", line)}
    assert commands
    assert commands <= listed

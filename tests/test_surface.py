"""Every public name and command is in the manual."""

import re
from pathlib import Path

import pytest
import typer

import costfa
from costfa._cli.app import app

TESTS = Path(__file__).parent


def command_names(group):
    for name, command in getattr(group, "commands", {}).items():
        yield name
        yield from command_names(command)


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
    commands = set(command_names(typer.main.get_command(app)))
    assert {"fit", "ingest"} <= commands
    assert commands <= listed

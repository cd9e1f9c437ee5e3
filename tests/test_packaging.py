import re
import tomllib
from pathlib import Path

ROOT = Path(__file__).parent.parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]


def test_the_small_install_has_the_same_requirements_but_for_xgboost():
    lines = (ROOT / "requirements-small.txt").read_text("utf-8").splitlines()
    wanted = PROJECT["dependencies"] + PROJECT["optional-dependencies"]["serve"]
    assert [line for line in lines if not line.startswith("#")] == [
        each.replace("xgboost", "xgboost-cpu") for each in wanted
    ]


def test_the_changelog_s_latest_release_is_this_version():
    text = (ROOT / "CHANGELOG.md").read_text("utf-8")
    assert re.search(r"(?m)^## (?!Unreleased$)(.+)$", text)[1] == PROJECT["version"]

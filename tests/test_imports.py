"""Imports run down the layers with no circle, and the shipped plugins use only public names."""

import graphlib
import shutil
import subprocess
import sys
from pathlib import Path

import grimp
import pytest

ROOT = Path(__file__).resolve().parent.parent
UNDER_TYPE_CHECKING = "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    import {}\n"


def linted(folder):
    """Check the contracts on the packages in a folder, or else on the installed ones."""
    run = "from importlinter.cli import lint_imports; raise SystemExit(lint_imports(no_cache=True))"
    return subprocess.run([sys.executable, "-c", run], cwd=folder, capture_output=True, text=True)


def test_the_import_contracts_hold():
    done = linted(ROOT)
    assert done.returncode == 0, done.stdout + done.stderr


def test_no_modules_import_each_other():
    # The contract compares siblings, so it misses a circle through a package's __init__.py.
    graph = grimp.build_graph("costfa", "costfa_plugins", cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    assert set(graphlib.TopologicalSorter(imports).static_order()) == graph.modules


@pytest.mark.parametrize(
    ("files", "contract"),
    [
        (
            {"costfa/_new/__init__.py": "", "costfa_plugins/new.py": "import costfa._new"},
            "Shipped plugins import only public names",
        ),
        (
            {
                "costfa_plugins/tree/one.py": "import costfa_plugins.tree.other",
                "costfa_plugins/tree/other.py": UNDER_TYPE_CHECKING.format(
                    "costfa_plugins.tree.one"
                ),
            },
            "No import circle",
        ),
    ],
    ids=["a new private package", "a circle under TYPE_CHECKING"],
)
def test_the_contracts_catch(files, contract, tmp_path):
    for package in (ROOT / "src" / "costfa", ROOT / "plugins" / "costfa_plugins"):
        shutil.copytree(package, tmp_path / package.name)
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    assert f"{contract} BROKEN" in linted(tmp_path).stdout

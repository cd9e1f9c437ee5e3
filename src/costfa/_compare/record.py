"""The settings and versions that are needed to repeat a comparison."""

import platform
from collections.abc import Mapping, Sequence
from importlib.metadata import PackageNotFoundError, version
from pathlib import PurePath
from typing import Any

from costfa._compare.contenders import SHARED, Contender
from costfa._compare.problem import Problem
from costfa._compose.registry import registry

_LIBRARIES = ("costfa", "numpy", "scipy", "scikit-learn", "xgboost")


def run_record(
    problem: Problem, contenders: Sequence[Contender], options: Mapping[str, Any]
) -> dict[str, str]:
    """Return lines in words, by their headings. ``options`` are those of the comparison itself."""
    table, settings = problem.cases.table, problem.settings
    file = f"{PurePath(table.origin).name}: " if table.origin else ""
    shared = {key: settings.get(key) for key in ("random_state", "schema", "cost_model")}
    record = {
        "Data": f"{file}{len(table):,} cases, {len(problem.tariff.prices):,} features, "
        f"checksum {problem.checksum()}",
        "Options": _arguments({**options, **shared}),
    }
    for contender in contenders:
        own = {k: v for k, v in contender.settings.items() if k not in (*SHARED, "n_jobs")}
        if own["random_state"] == settings["random_state"]:
            del own["random_state"]
        goals = ", ".join(filter(None, contender.goals))
        record[f"Method: {contender.name}"] = _arguments(own) + (f"; at {goals}" if goals else "")
    plugins = (entry.distribution for entry in registry().entries)
    installed = map(_with_version, dict.fromkeys([*_LIBRARIES, *plugins]))
    return record | {"Versions": ", ".join([f"Python {platform.python_version()}", *installed])}


def _arguments(given: Mapping[str, Any]) -> str:
    return ", ".join(f"{key}={value!r}" for key, value in given.items() if value is not None)


def _with_version(name: str) -> str:
    try:
        return f"{name} {version(name)}"
    except PackageNotFoundError:
        return f"{name} (version unknown)"

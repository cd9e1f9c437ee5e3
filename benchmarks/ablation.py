"""What each of the default's heuristics is worth: total cost and time without it, over with it.

python benchmarks/ablation.py DATA_FOLDER [--parts branches,forks] [--sets pima] [--jobs 2]

Each is turned off by one of its constants. The script also counts the constants of a new fit.
"""

import importlib
import time
import warnings
from contextlib import ExitStack
from typing import Any
from unittest import mock

import attrs
import numpy as np
import runs
import scoring
import yardstick

OFF = {
    "branches": {"auto.tuning.MOST_BRANCHES": 0},
    "forks": {"auto.tuning.DEEPEST_FORK": -1},
    "runners-up": {"subsets.tuning.STEPS_TRIED_TWICE": 0},
    "optimism": {"subsets.tuning.OPTIMISM": 0},
    "score tests": {"subsets.tuning.MOST_JOINTLY_TESTED": 0},
    "pairs": {"subsets.tuning.MOST_INTERACTIONS": 0},
    "copies": {"subsets.tuning.COLLINEAR": 1},
    "kernel trial": {"learners.auto.tuning.SLIGHT_GAIN": -1},
}
TUNING = ("auto.tuning", "auto.sampling.tuning", "subsets.tuning", "learners.auto.tuning")


def measure(folder: str, name: str, seed: int, part: str | None) -> dict[str, Any]:
    """Return the logarithms of the total cost and of the fit's CPU time."""
    totals, seconds = [], 0.0
    with ExitStack() as stack, warnings.catch_warnings(action="ignore"):
        for constant, value in OFF.get(part, {}).items():
            stack.enter_context(mock.patch(f"costfa_plugins.{constant}", value))
        next(yardstick.splits(folder, "pima", seed)).fit()  # so that no import is timed
        for split in yardstick.splits(folder, name, seed):
            start = time.process_time()
            model = split.fit(method={"name": "auto", "recover": False})
            seconds += time.process_time() - start
            totals.append(split.totals(model))
    total = scoring.geometric_mean(np.mean(totals, axis=0))
    return {"without": part or "", "data": name, "total": np.log(total), "time": np.log(seconds)}


def count_constants() -> int:
    """Count the names in the tuning modules, and the saved constants."""
    count = 0
    for name in TUNING:
        module = importlib.import_module(f"costfa_plugins.{name}")
        for key, value in vars(module).items():
            if key.isupper():
                count += 1
            elif attrs.has(value) and value.__module__ == module.__name__:
                count += len(attrs.fields(value))
    return count


def main() -> None:
    given = runs.options(__doc__, list(OFF))
    print(f"A new fit has {count_constants()} tuning constants.")
    calls = [
        (given.folder, name, int(seed), part)
        for part in (None, *given.parts.split(","))
        for name in (given.sets or yardstick.SETS).split(",")
        for seed in given.seeds.split(",")
    ]
    logs = runs.table(measure, calls, given.jobs).groupby(["without", "data"], sort=False).mean()
    ratios = logs.drop(index="") - logs.loc[""]
    by_set = ratios["total"].unstack(sort=False)
    print(np.exp(by_set.join(ratios.groupby("without").mean())).round(3).to_string())


if __name__ == "__main__":
    main()

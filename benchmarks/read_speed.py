"""Time ``costfa.read_table`` on clean CSV files of 40 columns that it makes itself.

    python benchmarks/read_speed.py [--rows 100000] [--repeats 3] [--baseline FOLDER]

It gives processor time beside that of ``pandas.read_csv``, and checks that both read the same
values. ``--baseline`` is a folder with another version of costfa, as ``pip install --target``
makes it. That version is then timed too, and the script exits with 1 if this one takes more than
3 times as long on any file.

    python benchmarks/read_speed.py --long [--rows 100000] [--repeats 3]

That times a long table of so many rows and one of ten times as many, and checks both against
pandas' pivot. It exits with 1 if the larger takes more than 15 times as long.
"""

import argparse
import csv
import os
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from costfa import read_table

TARGET = 3.0
LONG_TARGET = 15.0
WIDTH = 40
WORDS = np.array(["normal", "abnormal", "present", "not present", "borderline", "yes", "no"])
# Each version is timed in a process of its own, after a first read that does the imports.
TIMER = """
import sys, time
from costfa import read_table
read_table(sys.argv[1])
start = time.process_time()
read_table(sys.argv[2])
print(time.process_time() - start)
"""


def numbers(rng: np.random.Generator, rows: int, width: int = WIDTH) -> pd.DataFrame:
    values = rng.normal(size=(rows, width)) * 10.0 ** (np.arange(width) % 4)
    return pd.DataFrame(values).add_prefix("x")


def whole(rng: np.random.Generator, rows: int) -> pd.DataFrame:
    return pd.DataFrame(rng.integers(0, 200, size=(rows, WIDTH))).add_prefix("x")


def mixed(rng: np.random.Generator, rows: int) -> pd.DataFrame:
    """An id, 19 measurements of which a tenth are blank, 10 counts and 10 categories."""
    frame = numbers(rng, rows, 19).round(2).mask(rng.random((rows, 19)) < 0.1)
    frame.insert(0, "id", [f"P-{n:06}" for n in rng.permutation(rows)])
    for n in range(10):
        frame[f"count{n}"] = rng.poisson(20, rows)
        frame[f"finding{n}"] = rng.choice(WORDS, rows)
    return frame


FILES: dict[str, tuple[Callable[..., pd.DataFrame], dict[str, object]]] = {
    "rounded": (lambda rng, rows: numbers(rng, rows).round(4), {}),
    "full-precision": (numbers, {}),
    "whole": (whole, {}),
    "mixed": (mixed, {}),
    "quoted": (mixed, {"quoting": csv.QUOTE_NONNUMERIC}),
    "decimal-commas": (mixed, {"sep": ";", "decimal": ","}),
}


def costfa_seconds(short: Path, path: Path, folder: str | None) -> float:
    environment = os.environ | ({"PYTHONPATH": folder} if folder else {})
    command = [sys.executable, "-c", TIMER, str(short), str(path)]
    return float(subprocess.check_output(command, env=environment))


def pandas_seconds(path: Path, options: dict[str, object]) -> float:
    """Time pandas, and check costfa's values against its own."""
    start = time.process_time()
    frame = pd.read_csv(path, **{key: options[key] for key in options.keys() - {"quoting"}})
    seconds, table = time.process_time() - start, read_table(path)
    assert table.names == tuple(frame.columns)
    for column in table.names:
        if column in table.categorical:
            assert table[column].tolist() == frame[column].tolist(), column
        else:
            np.testing.assert_allclose(table[column], frame[column], rtol=1e-11)
    return seconds


def results(rng: np.random.Generator, rows: int) -> pd.DataFrame:
    """One row a result, in no order. A case has about 20, of 40 tests, and some are repeats."""
    tests = rng.integers(WIDTH, size=rows)
    seconds = pd.to_timedelta(rng.permutation(rows), "s")
    columns = {
        "id": np.char.add("P-", rng.integers(rows // 20, size=rows).astype(str)),
        "test": np.char.add("x", tests.astype(str)),
        "value": (rng.normal(size=rows) * 10.0 ** (tests % 4)).round(3),
        "unit": np.array(["mg/dL", "mmol/L", "U/L", "%"])[tests % 4],
        "time": pd.Timestamp("2024-01-01") + seconds,
    }
    return pd.DataFrame(columns)


def long_seconds(path: Path, rows: int, repeats: int) -> float:
    frame = results(np.random.default_rng(0), rows)
    frame.to_csv(path, index=False)
    times = []
    for _ in range(repeats):
        start = time.process_time()
        table = read_table(path, long=("test", "value"), time="time", keep="first")
        times.append(time.process_time() - start)
    firsts = frame.sort_values("time").drop_duplicates(["id", "test"])
    wide = firsts.pivot(index="id", columns="test", values="value").loc[table["id"]]
    assert table.shape == (frame["id"].nunique(), WIDTH + 1)
    for test in wide:
        np.testing.assert_allclose(table[test], wide[test], rtol=1e-11)
    print(f"| {rows:,} | {path.stat().st_size / 1e6:.0f} | {min(times):.2f} |", flush=True)
    return min(times)


def long_growth(rows: int, repeats: int) -> int:
    print("| rows | MB | costfa, s |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        small, large = (
            long_seconds(Path(folder, "long.csv"), n, repeats) for n in (rows, 10 * rows)
        )
    print(f"\nTen times the rows take {large / small:.1f} times as long.")
    return int(large / small > LONG_TARGET)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--files", default=",".join(FILES))
    parser.add_argument("--baseline")
    parser.add_argument("--long", action="store_true")
    given = parser.parse_args()
    print(
        f"Python {platform.python_version()}, pyarrow {pa.__version__}, pandas {pd.__version__}\n"
    )
    if given.long:
        return long_growth(given.rows, given.repeats)
    print("| file | MB | costfa, s | pandas, s | baseline, s | ratio to baseline |")
    print("|---|---|---|---|---|---|")
    versions, worst = [None, given.baseline] if given.baseline else [None], 0.0
    with tempfile.TemporaryDirectory() as folder:
        short, path = Path(folder, "short.csv"), Path(folder, "cases.csv")
        for name in given.files.split(","):
            make, options = FILES[name]
            frame = make(np.random.default_rng(0), given.rows)
            frame[:10].to_csv(short, index=False, **options)
            frame.to_csv(path, index=False, **options)
            turns = [
                [costfa_seconds(short, path, v) for v in versions] for _ in range(given.repeats)
            ]
            ours, *baseline = np.min(turns, axis=0)
            figures = [ours, pandas_seconds(path, options)]
            if baseline:
                figures += [baseline[0], ours / baseline[0]]
                worst = max(worst, figures[-1])
            cells = " | ".join(f"{figure:.2f}" for figure in figures)
            print(f"| {name} | {path.stat().st_size / 1e6:.0f} | {cells} |", flush=True)
    return int(worst > TARGET)


if __name__ == "__main__":
    sys.exit(main())

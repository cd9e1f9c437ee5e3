"""Time ``costfa.read_table`` against ``pandas.read_csv`` on clean CSV files that it makes itself.

    python benchmarks/read_speed.py [--megabytes 100] [--repeats 3] [--files rounded,mixed]

It also checks that both read the same values, and measures the peak memory of streaming a file
and of streaming a third of it. It exits with 1 if a ratio of elapsed times is above 3.
"""

import argparse
import csv
import platform
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from costfa._data.files import Request, read_chunks, read_table

TARGET = 3.0
ROWS = 5000
WORDS = np.array(["normal", "abnormal", "present", "not present", "borderline", "yes", "no"])


def numbers(rng: np.random.Generator, width: int, decimals: int | None) -> pd.DataFrame:
    values = rng.normal(size=(ROWS * 50 // max(width, 50), width)) * 10.0 ** (np.arange(width) % 4)
    return pd.DataFrame(values if decimals is None else values.round(decimals)).add_prefix("x")


def whole(rng: np.random.Generator) -> pd.DataFrame:
    return pd.DataFrame(rng.integers(0, 200, size=(ROWS, 50))).add_prefix("x")


def mixed(rng: np.random.Generator) -> pd.DataFrame:
    """An id, 20 measurements of which a tenth are blank, 10 counts and 10 categories."""
    frame = numbers(rng, 20, 2).mask(rng.random((ROWS, 20)) < 0.1)
    frame.insert(0, "id", [f"P000-{n:06}" for n in rng.permutation(ROWS)])
    for n in range(10):
        frame[f"count{n}"] = rng.poisson(20, ROWS)
        frame[f"finding{n}"] = rng.choice(WORDS, ROWS)
    return frame


FILES: dict[str, tuple[Callable[[np.random.Generator], pd.DataFrame], dict[str, object]]] = {
    "rounded": (lambda rng: numbers(rng, 50, 4), {}),
    "full-precision": (lambda rng: numbers(rng, 50, None), {}),
    "exponents": (lambda rng: numbers(rng, 50, None), {"float_format": "%.6e"}),
    "whole": (whole, {}),
    "wide": (lambda rng: numbers(rng, 500, 4), {}),
    "mixed": (mixed, {}),
    "quoted": (mixed, {"quoting": csv.QUOTE_NONNUMERIC}),
    "decimal-commas": (mixed, {"sep": ";", "decimal": ","}),
}


def write(path: Path, name: str, megabytes: float) -> None:
    make, options = FILES[name]
    header, _, body = make(np.random.default_rng(0)).to_csv(index=False, **options).partition("\n")
    with path.open("w", newline="") as file:
        file.write(header + "\n")
        for copy in range(round(megabytes * 1e6 / len(body))):
            file.write(body.replace("P000-", f"P{copy:03}-"))  # every id stays unique


def clocks() -> np.ndarray:
    return np.array([time.perf_counter(), time.process_time()])


def race(path: Path, name: str, repeats: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the best elapsed and processor times of costfa and pandas, which take turns."""
    told = {key: value for key, value in FILES[name][1].items() if key in ("sep", "decimal")}
    ours, theirs = [], []
    for _ in range(repeats):
        table = frame = None  # so that freeing them is not timed
        start = clocks()
        table = read_table(path)
        middle = clocks()
        frame = pd.read_csv(path, **told)
        ours.append(middle - start)
        theirs.append(clocks() - middle)
    assert table.names == tuple(frame.columns)
    for column in table.names:
        if column in table.categorical:
            assert table[column].tolist() == frame[column].tolist(), column
        else:
            np.testing.assert_allclose(table[column], frame[column], rtol=1e-11)
    return np.min(ours, axis=0), np.min(theirs, axis=0)


def streaming_peak(path: Path) -> float:
    """Return the most megabytes held at once while streaming a file."""
    tracemalloc.start()
    for _ in read_chunks(path, Request(), size=10_000):
        pass
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--megabytes", type=float, default=100)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--files", default=",".join(FILES))
    given = parser.parse_args()
    print(f"Python {platform.python_version()}, NumPy {np.__version__}, pandas {pd.__version__}\n")
    print(
        "| file | MB | costfa, s | pandas, s | ratio | processor ratio |\n|---|---|---|---|---|---|"
    )
    worst = 0.0
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "cases.csv")
        for name in given.files.split(","):
            write(path, name, given.megabytes)
            ours, theirs = race(path, name, given.repeats)
            worst = max(worst, ours[0] / theirs[0])
            figures = " | ".join(f"{x:.2f}" for x in (ours[0], theirs[0], *(ours / theirs)))
            print(f"| {name} | {path.stat().st_size / 1e6:.0f} | {figures} |", flush=True)
        whole_peak = streaming_peak(path)
        write(path, name, given.megabytes / 3)
        print(
            f"\nStreaming the last file peaks at {whole_peak:.0f} MB, and a third of it at "
            f"{streaming_peak(path):.0f} MB."
        )
    return int(worst > TARGET)


if __name__ == "__main__":
    sys.exit(main())

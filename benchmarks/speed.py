"""Measure speed and memory as ratios to a peer in the same run, on data that is made here.

    OMP_NUM_THREADS=1 python benchmarks/speed.py [step decide fit-cfa fit-auto growth wide predict]

With no name it takes every measurement. It exits with 1 if a ratio is above its aim.
"""

import argparse
import multiprocessing
import platform
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import numpy as np
import pandas as pd
import scoring

import costfa
from costfa._cli.app import app
from costfa.plugin import Model

WIDTH = 50
TELLING = 12
MANY = 1_000_000


class Result(NamedTuple):
    what: str
    ours: float
    peer: float
    unit: str
    aim: float


def cases(n: int, width: int = WIDTH, classes: int = 2, seed: int = 0) -> tuple[Any, Any]:
    """Return normal features, and labels from a noisy and partly curved function of twelve."""
    world, rng = np.random.default_rng(0), np.random.default_rng([1, seed])
    telling = world.permutation(width)[:TELLING]
    weights = world.normal(size=(TELLING, classes)) * 0.85 ** np.arange(TELLING)[:, None]
    X = rng.standard_normal((n, width))
    signal = X[:, telling]
    signal[:, 1::3] = np.abs(signal[:, 1::3]) * 1.5 - 1.2
    return X, (3 * signal @ weights + rng.gumbel(size=(n, classes))).argmax(axis=1)


def prices(width: int = WIDTH) -> dict[str, float]:
    """Return two free features, and prices from 1 to 50 for the rest."""
    costs = np.exp(np.random.default_rng(2).uniform(0, np.log(50), width)).round(2)
    return {f"x{j}": cost if j > 1 else 0 for j, cost in enumerate(costs.tolist())}


def model(method: str, width: int = WIDTH) -> costfa.CostAwareClassifier:
    return costfa.CostAwareClassifier(prices(width), method=method, random_state=0)


def seconds(work: Callable[[], object], clock: Callable[[], float] = time.perf_counter) -> float:
    start = clock()
    work()
    return clock() - start


def step() -> Iterator[Result]:
    """Time the first and the last step of 40 cases, taking turns with the peer."""
    from xgboost import XGBClassifier

    for n, classes in ((300, 2), (300, 6), (20_000, 2), (5000, 6)):
        X, y = cases(n, classes=classes)
        fitted, peer = model("auto").fit(X, y), XGBClassifier(n_jobs=1).fit(X, y)
        new = cases(40, classes=classes, seed=1)[0]
        for held in ((), range(0, WIDTH, 3)):
            times: dict[str, list[Any]] = {"first": [], "last": []}
            for row in new:
                calls = list(_steps(fitted, row, held))
                for which, call in (("first", calls[0]), ("last", calls[-1])):
                    pair = call, partial(peer.predict_proba, row[None])
                    times[which].append(
                        [min(seconds(f, time.process_time) for _ in range(7)) for f in pair]
                    )
            for which, pairs in times.items():
                what = f"{which} step, {n:,} cases, {classes} classes" + ", on file" * bool(held)
                yield Result(what, *np.mean(pairs, axis=0) * 1e6, "µs", 3)


def _steps(fitted: Any, row: Any, held: Any) -> Iterator[Callable[[], object]]:
    values = dict(zip(prices(), row.tolist(), strict=True))
    on_file, bought = {f"x{j}": values[f"x{j}"] for j in held}, {}
    while True:
        yield (call := partial(fitted.step, bought, on_file=on_file))
        if not isinstance(need := call(), costfa.Need):
            return
        bought = bought | {name: values[name] for name in need.features}


def decide() -> Iterator[Result]:
    """Compare all of ``decide`` with the part that is spent in the stage models."""
    X = cases(MANY, seed=1)[0]
    inputs = {"NumPy": X, "pandas": pd.DataFrame(X, columns=list(prices()))}
    inside: list[float] = []
    predict_proba = Model.predict_proba

    def timed(stage: Model, values: Any) -> Any:
        start = time.perf_counter()
        proba = predict_proba(stage, values)
        inside.append(time.perf_counter() - start)
        return proba

    for method in ("auto", "cfa"):
        fitted = model(method).fit(*cases(20_000))
        for library, table in inputs.items():
            runs = []
            with mock.patch.object(Model, "predict_proba", timed):
                for _ in range(3):
                    inside.clear()
                    runs.append((seconds(partial(fitted.decide, table)), sum(inside)))
            yield Result(f"decide, {method}, {library}", *min(runs), "s", 1.25)


def fit(method: str) -> Iterator[Result]:
    """Compare a fit on a million cases with one on a tenth of them, and with the table's size."""
    small, large = (in_a_new_process(_fit, method, n) for n in (MANY // 10, MANY))
    yield Result(f"fit, {method}, ten times the cases", large[0], small[0], "s", 12)
    yield Result(f"fit, {method}, peak memory", large[1], MANY * WIDTH * 8 / 1e6, "MB", 4)


def _fit(method: str, n: int) -> tuple[float, float]:
    model(method).fit(*cases(200))  # so that no import is timed
    return seconds(partial(model(method).fit, *cases(n))), peak_megabytes()


def growth() -> Iterator[Result]:
    """Compare the default's fit on 30,000 cases with one on a tenth of them."""
    small, large = (in_a_new_process(_fit, "auto", n) for n in (3000, 30_000))
    yield Result("fit, auto, 30,000 cases over 3,000", large[0], small[0], "s", 10)
    yield Result("the same, peak memory", large[1], small[1], "MB", 10)


def wide() -> Iterator[Result]:
    """Compare ``auto`` at 16 error costs with LightGBM's sweep, on 500 features."""
    X, y = cases(5010, width=500)
    listed = costfa.PriceList(prices(500))
    given = pd.DataFrame(X, columns=list(listed)), y, listed, np.arange(5000), np.arange(5000, 5010)
    ours = scoring.our_sweep(*given, method="auto", random_state=0)[1]
    yield Result("fit, auto, 500 features", ours, scoring.peer_sweep(*given, few=False)[1], "s", 2)


def predict() -> Iterator[Result]:
    """Compare the peak memory of ``costfa predict`` on a file with that on a quarter of it."""
    frame = pd.DataFrame(cases(10_000, seed=1)[0].round(3), columns=list(prices()))
    header, *lines = frame.to_csv(index=False).splitlines()
    peaks = []
    with tempfile.TemporaryDirectory() as folder:
        saved, data, out = (Path(folder, name) for name in ("m.costfa", "new.csv", "out.csv"))
        costfa.save(model("auto").fit(*cases(2000)), saved)
        for n in (MANY, MANY // 4):
            with data.open("w") as file:
                file.write(f"id,{header}\n")
                file.writelines(f"P{at},{lines[at % len(lines)]}\n" for at in range(n))
            peaks.append(in_a_new_process(_command, saved, data, "--id", "id", "--out", out))
    yield Result("costfa predict, peak memory, four times the cases", *peaks, "MB", 1.1)


def _command(*arguments: object) -> float:
    app(["predict", *map(str, arguments)], standalone_mode=False)
    return peak_megabytes()


def in_a_new_process(work: Callable[..., Any], *arguments: object) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _quiet) as pool:
        return pool.submit(work, *arguments).result()


def peak_megabytes() -> float:
    """Return the process's peak resident memory on Linux. ``ru_maxrss`` counts its parent's."""
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def _quiet() -> None:
    warnings.simplefilter("ignore", costfa.errors.CostfaWarning)


MEASUREMENTS: dict[str, Callable[[], Iterator[Result]]] = {
    "step": step,
    "decide": decide,
    "fit-cfa": partial(fit, "cfa"),
    "fit-auto": partial(fit, "auto"),
    "growth": growth,
    "wide": wide,
    "predict": predict,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", help=", ".join(MEASUREMENTS))
    options = parser.parse_args()
    names = options.names or list(MEASUREMENTS)
    if unknown := set(names) - set(MEASUREMENTS):
        parser.error(f"{', '.join(sorted(unknown))}: choose from {', '.join(MEASUREMENTS)}")
    _quiet()
    print(f"Python {platform.python_version()}, NumPy {np.__version__}, pandas {pd.__version__}\n")
    print("| measurement | costfa | peer | ratio | aim |\n|---|---|---|---|---|")
    missed = False
    for name in names:
        for what, ours, peer, unit, aim in MEASUREMENTS[name]():
            missed |= ours > aim * peer
            figures = " | ".join(f"{x:.{2 if unit == 's' else 0}f} {unit}" for x in (ours, peer))
            print(f"| {what} | {figures} | {ours / peer:.2f} | {aim:g} |", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())

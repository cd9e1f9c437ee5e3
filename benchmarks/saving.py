"""Run the default method and LightGBM's cost-efficient boosting side by side, on one thread each.

python benchmarks/saving.py DATA_FOLDER [--sets pima,heart] [--seeds 0,1,2] [--release FOLDER]
"""

import argparse
from typing import Any

import numpy as np
import pandas as pd
import release
import scoring
from datasets import load
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

SETS = ("pima", "heart", "thyroid", "spambase", "adult", "mushroom", "pendigits", "phoneme")


def sweep(folder: str, name: str, seed: int, peer: bool = False) -> tuple[Any, float]:
    """Return one side's (mean price, accuracy) at each setting, and its CPU seconds."""
    import lightgbm  # noqa: F401 (neither side's imports are timed)
    import xgboost  # noqa: F401

    X, y, prices = load(folder, name)
    few = len(y) < scoring.FEW_CASES
    with threadpool_limits(1):
        runs = [
            scoring.peer_sweep(X, y, prices, *split, few, native=True)
            if peer
            else scoring.our_sweep(X, y, prices, *split)
            for split in scoring.splits(y, seed)
        ]
    return np.mean([points for points, _ in runs], axis=0), sum(seconds for _, seconds in runs)


def measure(folder: str, name: str, seed: int, earlier: str | None) -> list[dict[str, Any]]:
    """Return each side's figures against LightGBM."""
    X, y, prices = load(folder, name)
    peer, peer_time = sweep(folder, name, seed, peer=True)
    sides = {"costfa": sweep(folder, name, seed)}
    if earlier:
        sides["release"] = release.under(earlier, sweep, folder, name, seed)
    tests = [y[test] for _, test in scoring.splits(y, seed)]
    majority = np.mean([np.unique(each, return_counts=True)[1].max() / len(each) for each in tests])
    full = scoring.full_price(prices, X.columns)
    return [
        {
            "side": side,
            "data": name,
            "seed": seed,
            "saving": scoring.saving(scoring.prices_at_levels(points, peer, majority, full)),
            "total cost": scoring.total_cost(points, full) / scoring.total_cost(peer, full),
            "best accuracy": points[:, 1].max(),
            "LightGBM's": peer[:, 1].max(),
            "time ratio": seconds / peer_time,
        }
        for side, (points, seconds) in sides.items()
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--sets", default=",".join(SETS))
    parser.add_argument("--seeds", default="0,1,2", help="of the splits")
    parser.add_argument("--release", help="a folder with another installation to run too")
    parser.add_argument("--jobs", type=int, default=1, help="runs at once")
    options = parser.parse_args()
    runs = Parallel(options.jobs, return_as="generator")(
        delayed(measure)(options.folder, name, int(seed), options.release)
        for seed in options.seeds.split(",")
        for name in options.sets.split(",")
    )
    lines = []
    for line in (line for run in runs for line in run):
        print(*(f"{v:.3f}" if isinstance(v, float) else v for v in line.values()), flush=True)
        lines.append(line)
    logs = np.log(pd.DataFrame(lines).set_index(["side", "data", "seed"]))
    for keys in (["side", "data"], ["side", "seed"], ["side"]):
        print("", np.exp(logs.groupby(keys, sort=False).mean()).round(3).to_string(), sep="\n")
    if options.release:
        gaps = logs.loc["costfa"] - logs.loc["release"]
        ratios = pd.DataFrame(
            {"over the release": np.exp(gaps.mean()), "standard error": gaps.sem()}
        )
        print("", ratios.round(3).to_string(), sep="\n")


if __name__ == "__main__":
    main()

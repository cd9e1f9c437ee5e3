"""Run `auto` and LightGBM's cost-efficient boosting side by side, on one thread each.

python benchmarks/saving.py DATA_FOLDER [--sets pima,heart]
"""

import argparse

import numpy as np
import scoring
from datasets import load
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

SCORED = ("pima", "heart", "thyroid", "spambase", "adult", "mushroom", "pendigits")
REPORTED = ("letter", "physionet")


def measure(folder: str, name: str, native: bool, seed: int) -> tuple[float, float, str]:
    """Return a data set's saving, its ratio of times, and its line of the table."""
    import lightgbm  # noqa: F401 (neither side's imports are timed)
    import xgboost  # noqa: F401

    X, y, prices = load(folder, name)
    few, splits = len(y) < scoring.FEW_CASES, scoring.splits(y, seed)
    with threadpool_limits(1):
        peer_runs = [scoring.peer_sweep(X, y, prices, *split, few, native) for split in splits]
        our_runs = [scoring.our_sweep(X, y, prices, *split) for split in splits]
    peer, ours = (np.mean([run[0] for run in runs], axis=0) for runs in (peer_runs, our_runs))
    peer_time, our_time = (sum(run[1] for run in runs) for runs in (peer_runs, our_runs))
    shares = [np.unique(y[test], return_counts=True)[1].max() / len(test) for _, test in splits]
    full = scoring.full_price(prices, X.columns)
    levels = scoring.prices_at_levels(ours, peer, float(np.mean(shares)), full)
    saving, ratio = scoring.saving(levels), our_time / peer_time
    cells = [f"{accuracy:.3f}: {theirs:.2f} / {our:.2f}" for accuracy, theirs, our in levels]
    cells += [f"{peer[:, 1].max():.3f} / {ours[:, 1].max():.3f}"]
    cells += [f"{peer_time:.1f} / {our_time:.1f}", f"{ratio:.2f}"]
    return saving, ratio, f"| {name} | {saving:.2f} | {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--sets", default=",".join(SCORED + REPORTED))
    parser.add_argument("--jobs", type=int, default=1, help="data sets to run at once")
    parser.add_argument("--seed", type=int, default=0, help="of the splits")
    parser.add_argument(
        "--native-categories", action="store_true", help="let LightGBM split on sets of categories"
    )
    options = parser.parse_args()
    names = options.sets.split(",")
    print("Pairs are LightGBM / costfa. A level is its accuracy, then each side's mean price.\n")
    print("| data | saving | 80% | 90% | 95% | best accuracy | CPU seconds | time ratio |")
    print("|---" * 8 + "|")
    runs = Parallel(options.jobs, return_as="generator")(
        delayed(measure)(options.folder, name, options.native_categories, options.seed)
        for name in names
    )
    scored = []
    for name, (saving, ratio, line) in zip(names, runs, strict=True):
        print(line, flush=True)
        scored += [(saving, ratio)] if name in SCORED else []
    if scored:
        savings, ratios = np.transpose(scored)
        print(
            f"\nOver {len(scored)} scored sets: saving {scoring.geometric_mean(savings):.2f} "
            f"(least {savings.min():.2f}), time ratio {scoring.geometric_mean(ratios):.2f}."
        )


if __name__ == "__main__":
    main()

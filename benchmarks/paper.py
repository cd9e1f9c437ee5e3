"""Repeat the CFA paper's study, and set each claim of its section 4 beside our figure.

python benchmarks/paper.py DATA_FOLDER [--out DIR] [--n-jobs 2]
"""

import argparse
import os
import time
import warnings
from pathlib import Path

from datasets import load
from joblib.externals.loky import get_reusable_executor
from paper_claims import THRESHOLDS, Study, claims

import costfa
from costfa.errors import CostfaWarning

STUDIED = ("protein", "pima", "liver")
METHODS = {
    **{name: name for name in ("cfa", "efa", "rfa", "disc-cfa", "csnb")},
    **{name: name for name in ("cascade-all", "single-all")},
    "afa": {"name": "afa", "impute": True},
    "afa-gaps": {"name": "afa", "impute": False},
    "cfa-j48": costfa.CostAwareClassifier(method="cfa", learner="j48"),
    "cfa-svm": costfa.CostAwareClassifier(method="cfa", learner="svm"),
}


def run(folder, name, methods, thresholds, n_jobs):
    X, y, prices = load(folder, name)
    if name == "protein":
        prices = {column: int(at > 0) for at, column in enumerate(X.columns)}
    return costfa.compare(
        X,
        y,
        prices,
        methods=methods,
        confidence=thresholds,
        cost_model="per-feature",
        yardstick_learner="naive-bayes",
        n_jobs=n_jobs,
    )


def print_table(header, rows):
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(row) + " |")
    print()


def print_claims(comparisons):
    header = ["The paper's claim", "Our figure", "Holds"]
    usual, with_gaps = (
        claims(*(Study(comparisons[name], afa) for name in STUDIED)) for afa in ("afa", "afa-gaps")
    )
    changed = []
    for section, rows in usual.items():
        print(f"### {section}\n")
        print_table(header, rows)
        changed += [[section, *row] for row in with_gaps[section] if row not in rows]
    print("### With AFA's gaps left to the learner\n")
    print_table(["Section", *header], changed)


def print_figures(comparisons):
    studies = {name: Study(comparison) for name, comparison in comparisons.items()}
    print("### Accuracy, and total cost as a share of buying everything\n")
    shown = THRESHOLDS[::2]
    for name in STUDIED:
        study = studies[name]
        full = study.total("single-all")[0]
        rows = []
        for method in METHODS:
            pairs = zip(study.accuracy(method, shown), study.total(method, shown), strict=True)
            rows.append([f"`{method}`", *(f"{a:.3f}, {cost / full:.0%}" for a, cost in pairs)])
        print_table([name, *map(str, shown)], rows)

    print("### Accuracy at the mean price per new case\n")
    points = [("cfa", [0.7]), ("cfa", [0.9]), ("single-all", [0.9])]
    rows = []
    for name in ("pima", "liver", "heart"):
        study = studies[name]
        pairs = [(study.accuracy(*at)[0], study.of("cost_per_case", *at)[0]) for at in points]
        rows.append([name, *(f"{accuracy:.3f} at {cost:.1f}" for accuracy, cost in pairs)])
    print_table(["data", "`cfa`, 0.7", "`cfa`, 0.9", "`single-all`"], rows)

    ours, full = (studies["protein"].of("train_cost", m, [0.6])[0] for m in ("cfa", "single-all"))
    print(f"On protein at 0.6, cfa's training bill is {ours:.0f} of {full:.0f}: {ours / full:.3f}.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="the folder that holds protein, pima, liver and heart")
    parser.add_argument("--out", type=Path, help="a folder for each data set's report")
    parser.add_argument("--n-jobs", type=int, default=2)
    options = parser.parse_args()
    warnings.simplefilter("error", CostfaWarning)  # a failed fold would spoil the figures

    start, comparisons = time.perf_counter(), {}
    plan = dict.fromkeys(STUDIED, (METHODS, THRESHOLDS))
    for name, what in (plan | {"heart": (["cfa", "single-all"], [0.7, 0.9])}).items():
        comparisons[name] = run(options.folder, name, *what, options.n_jobs)
        if options.out:
            comparisons[name].save(options.out / name)
    print_claims(comparisons)
    print_figures(comparisons)
    get_reusable_executor(
        reuse=True
    ).shutdown()  # a worker's CPU time counts only once it has ended
    wall, cpu = time.perf_counter() - start, sum(os.times()[:4])
    print(f"\n{wall:.0f} s on the clock, {cpu:.0f} s of CPU, with n_jobs={options.n_jobs}.")


if __name__ == "__main__":
    main()

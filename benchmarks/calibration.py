"""How far real accuracy is from the confidence that CFA states, by learner and calibrator.

python benchmarks/calibration.py DATA_FOLDER
"""

import argparse
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from datasets import load
from sklearn.model_selection import StratifiedKFold, StratifiedShuffleSplit

import costfa
from costfa.errors import CostfaWarning

NAMES = ["pima", "liver", "heart", "hepatitis", "thyroid", "nhanes1_mortality"]
LEARNERS = {
    "auto": "auto",
    "naive-bayes": "naive-bayes",
    "discrete-naive-bayes": "discrete-naive-bayes",
    "j48": "j48",
    "svm, rbf": "svm",
    "svm, linear": {"name": "svm", "kernel": "linear"},
    "logistic": "logistic",
    "xgboost": "xgboost",
}
OUT_OF_FOLD = {"name": "cfa", "out_of_fold": True}
SETTINGS = {
    "literal": {"method": "cfa"},
    "none": {"method": OUT_OF_FOLD},
    "platt": {"method": OUT_OF_FOLD, "calibrator": "platt"},
    "isotonic": {"method": OUT_OF_FOLD, "calibrator": "isotonic"},
}
MOST_TRAINING_CASES = 2000


def splits(y):
    if len(y) <= MOST_TRAINING_CASES:
        return StratifiedKFold(5, shuffle=True, random_state=0).split(y, y)
    return StratifiedShuffleSplit(1, train_size=MOST_TRAINING_CASES, random_state=0).split(y, y)


def held_out(X, y, **parameters):
    """Return a row for each held-out case."""
    folds = []
    for train, test in splits(y):
        classifier = costfa.CostAwareClassifier(**parameters).fit(X.iloc[train], y[train])
        decided = classifier.decide(X.iloc[test])
        columns = {
            "stated": decided.confidence,
            "right": decided.label == y[test],
            "confident": decided.reason == "confident",
            "cost": decided.cost,
        }
        folds.append(pd.DataFrame(columns))
    return pd.concat(folds, ignore_index=True)


def scores(cases):
    excess = cases.stated - cases.right
    tenths = np.minimum(cases.stated * 10, 9).astype(int)
    return {
        "stated": cases.stated.mean(),
        "accuracy": cases.right.mean(),
        "calibration error": excess.groupby(tenths).sum().abs().sum() / len(cases),
        "stopped": cases.confident.mean(),
        "stopped and right": (cases.confident & cases.right).mean(),
        "price": cases.cost.mean(),
    }


def measure(folder, names, confidence):
    rows = []
    for name in names:
        X, y, prices = load(folder, name)
        start = time.process_time()
        everything = costfa.CostAwareClassifier(prices=prices, method="single-all").fit(X, y)
        full_price = everything.training_bill_.total / len(y)
        for learner, part in LEARNERS.items():
            for setting, options in SETTINGS.items():
                cases = held_out(
                    X, y, prices=prices, learner=part, confidence=confidence, **options
                )
                cases["cost"] /= full_price
                rows.append({"learner": learner, "setting": setting, "data": name, **scores(cases)})
        print(f"{name}: {time.process_time() - start:.0f} s", file=sys.stderr)
    return pd.DataFrame(rows)


def show(table, number):
    print("|", " | ".join([*table.index.names, *table.columns]), "|")
    print("|---" * table.index.nlevels + "|--:" * len(table.columns) + "|")
    for keys, row in table.iterrows():
        print("|", " | ".join([*keys, *(format(value, number) for value in row)]), "|")
    print()


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path, help="holds a folder for each data set")
    parser.add_argument("--data", nargs="+", default=NAMES, metavar="NAME")
    parser.add_argument("--confidence", type=float, default=0.9)
    args = parser.parse_args()
    # On thyroid the prior alone meets the threshold, and each fit would say so.
    warnings.simplefilter("ignore", CostfaWarning)
    results = measure(args.folder, args.data, args.confidence)
    results = results.set_index(["learner", "setting", "data"])

    means = results.groupby(["learner", "setting"], sort=False).mean()
    means.insert(4, "right when stopped", means.pop("stopped and right") / means.stopped)
    show(means, ".3f")
    excess = 100 * (results.stated - results.accuracy)
    show(excess.unstack("data").loc[means.index, args.data], "+.1f")


if __name__ == "__main__":
    main()

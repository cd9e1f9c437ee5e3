"""FCS-RF against the cost-blind forest, and its training time against scikit-learn's forest.

python benchmarks/fcs_rf.py DATA_FOLDER {subsets,speed} [NAME ...]
"""

import argparse
import time
import warnings

import numpy as np
import pandas as pd
from datasets import load
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import StratifiedKFold, StratifiedShuffleSplit

import costfa
from costfa.errors import CostfaWarning
from costfa.plugin import Column, LearnContext
from costfa_plugins.orderers._forest import grow
from costfa_plugins.orderers.fcs_rf import _TREES_A_BATCH, FCSRF, draw_weights

NAMES = ["heart", "thyroid", "spambase"]
STRENGTHS = (0, 0.5, 1)
BUDGETS = (0.05, 0.25, 0.5, 0.75)
PRICE_SEEDS = (0, 1, 2)
LEARNER = {"name": "xgboost", "n_estimators": 30, "learning_rate": 0.3}


def price_lists(X, prices):
    """Return the real prices, or else lists drawn log-uniformly from 1 to 100."""
    if len({line.cost for line in prices.values()}) > 1:
        return [prices]
    drawn = (10 ** np.random.default_rng(seed).uniform(0, 2, X.shape[1]) for seed in PRICE_SEEDS)
    return [costfa.PriceList(dict(zip(X.columns, each.round(2), strict=True))) for each in drawn]


def splits(y):
    if len(y) < 2000:
        return StratifiedKFold(5, shuffle=True, random_state=0).split(y, y)
    return StratifiedShuffleSplit(1, train_size=0.6, random_state=0).split(y, y)


def held_out(X, y, train, test, prices, names):
    """Return a new case's price, and the accuracy of boosted trees on some features."""
    classifier = costfa.CostAwareClassifier(
        {name: prices[name] for name in names}, method="single-all", learner=LEARNER, confidence=0
    ).fit(X.iloc[train][names], y[train])
    decided = classifier.decide(X.iloc[test])
    return {"cost": decided.cost.mean(), "accuracy": np.mean(decided.label == y[test])}


def trials(X, y, prices):
    for train, test in splits(y):
        everything = held_out(X, y, train, test, prices, list(X.columns))
        for strength in STRENGTHS:
            forest = {"name": "fcs-rf", "strength": strength}
            ranked = costfa.CostAwareSelector(prices, orderer=forest, learner=LEARNER)
            ranked.fit(X.iloc[train], y[train])
            order = list(X.columns[ranked.ranking_.argsort()])
            chosen = {"no goal": ranked}
            for share in BUDGETS:
                # Under a budget the learner has no say in the subset, so a quick one will do.
                chosen[f"budget {share:.0%}"] = costfa.CostAwareSelector(
                    prices, orderer=order, budget=share * everything["cost"], learner="naive-bayes"
                ).fit(X.iloc[train], y[train])
            for goal, selector in chosen.items():
                names = list(selector.get_feature_names_out())
                scores = held_out(X, y, train, test, prices, names)
                yield {"goal": goal, "strength": strength, **scores}
            yield {"goal": "all features", "strength": strength, **everything}


def subsets(name, X, y, prices):
    rows = pd.DataFrame([row for each in price_lists(X, prices) for row in trials(X, y, each)])
    means = rows.groupby(["goal", "strength"], sort=False).mean()
    for goal in rows["goal"].unique():
        cells = (f"{row.accuracy:.3f} at {row.cost:.1f}" for row in means.loc[goal].itertuples())
        print(f"| {name} | {goal} | {' | '.join(cells)} |", flush=True)


def seconds(work):
    start = time.process_time()
    work()
    return time.process_time() - start


def speed(name, X, y, prices):
    columns = []
    for feature in X.columns:
        categories = None
        if not pd.api.types.is_numeric_dtype(X[feature]):
            codes, found = pd.factorize(X[feature], sort=True)
            X[feature], categories = np.where(codes < 0, np.nan, codes), tuple(found)
        columns.append(Column(feature, categories))
    classes, labels = np.unique(y, return_inverse=True)
    values, n_trees = X.to_numpy(float), FCSRF().n_trees
    list_prices = np.array([float(price_lists(X, prices)[0][c].cost) for c in X.columns])

    def cases(seed=0):
        return LearnContext(
            values=values, labels=labels, columns=tuple(columns), classes=tuple(classes), seed=seed
        )

    def train(weights):
        for batch in range(n_trees // _TREES_A_BATCH):
            for _ in grow(cases(batch), weights, _TREES_A_BATCH):
                pass

    blind, priced = draw_weights(list_prices, 0), draw_weights(list_prices, 1)
    works = [
        lambda: RandomForestClassifier(n_trees, random_state=0).fit(values, labels),
        lambda: train(blind),
        lambda: train(priced),
        lambda: FCSRF()._measure(cases(), priced),
    ]
    peer, *ours = np.min([[seconds(work) for work in works] for _ in range(2)], axis=0)
    ratios = " | ".join(f"{each / peer:.2f}" for each in ours)
    print(f"| {name} | {peer:.2f} s | {ratios} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("table", choices=["subsets", "speed"])
    parser.add_argument("names", nargs="*", default=NAMES)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", CostfaWarning)
    if arguments.table == "subsets":
        measure, header = subsets, ["goal", *(f"strength {each}" for each in STRENGTHS)]
    else:
        measure, header = speed, ["scikit-learn", "strength 0", "strength 1", "with importances"]
    print(f"| data | {' | '.join(header)} |\n{'|---' * (len(header) + 1)}|")
    for name in arguments.names:
        measure(name, *load(arguments.data, name))


if __name__ == "__main__":
    main()

"""Cascades of paid language models, from 300 training cases.

python benchmarks/paid_models.py DATA [--parts labels,published,bargain] [--seeds 0,1,2]
"""

from itertools import permutations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import runs
import scoring
from datasets import load

import costfa

SETS = ("llm_mmlu", "llm_mmlu_pro")
TRAINING_CASES = 300


class Calls:
    """A table of models' answers. Each model's second column is taken as its confidence."""

    def __init__(self, folder: str, name: str, parsed: str | None = None) -> None:
        """``parsed`` names a column: the cases whose answer there is no class are left out."""
        frame, y, self.prices = load(folder, name)
        kept = np.ones(len(y), bool) if parsed is None else np.isin(frame[parsed], y)
        frame, self.y = frame[kept], y[kept]
        self.frame, self.X = frame, frame[list(self.prices)]
        self.columns: dict[str, list[str]] = {}
        for column, line in self.prices.items():
            if line.group:
                self.columns.setdefault(line.group, []).append(column)
        self.price = {model: float(self.prices[c[0]].cost) for model, c in self.columns.items()}
        self.answer = {model: self.X[c[0]].to_numpy() for model, c in self.columns.items()}
        # A long reply is a sign of doubt, as a low log-probability is.
        self.confidence = {
            model: self.X[c[1]].to_numpy() * (1 if "logprob" in c[1] else -1)
            for model, c in self.columns.items()
        }

    def split(self, seed: int) -> tuple[Any, Any]:
        """Return random training cases, and all the others."""
        rows = np.random.default_rng(seed).permutation(len(self.y))
        return rows[:TRAINING_CASES], rows[TRAINING_CASES:]

    def by_hand(self, train: Any) -> tuple[Any, Any]:
        """Return each case's price and error under every single model and cascade of two."""
        prices = [np.full(len(self.y), price) for price in self.price.values()]
        wrong = [answer != self.y for answer in self.answer.values()]
        for first, second in permutations(self.price, 2):
            for cut in np.quantile(self.confidence[first][train], np.arange(0.05, 1, 0.05)):
                goes_on = self.confidence[first] < cut
                prices.append(self.price[first] + goes_on * self.price[second])
                wrong.append(np.where(goes_on, self.answer[second], self.answer[first]) != self.y)
        return np.array(prices), np.array(wrong)


def with_labels(folder: str, name: str, seed: int, **settings: Any) -> dict[str, float]:
    """Return the total cost over that of the yardstick which is best on the training cases."""
    calls = Calls(folder, name)
    train, test = calls.split(seed)
    prices, wrong = calls.by_hand(train)
    full = sum(calls.price.values())
    fitted = costfa.CostAwareClassifier(
        calls.prices, error_cost=full, random_state=seed, **settings
    )
    fitted.fit(calls.X.iloc[train], calls.y[train])
    ratios = {}
    for times in scoring.ERROR_COSTS:
        totals = prices + times * full * wrong
        yardstick = totals[totals[:, train].mean(axis=1).argmin(), test].mean()
        decided = fitted.with_goal(error_cost=times * full).decide(calls.X.iloc[test])
        total = decided.cost.mean() + times * full * np.mean(decided.label != calls.y[test])
        ratios[f"mistake at {times}"] = total / yardstick
    return ratios | {"geometric mean": scoring.geometric_mean(list(ratios.values()))}


def published(folder: str) -> None:
    """Print the accuracy within some budgets, on the authors' split and their five models."""
    calls = Calls(folder, "llm_mmlu")
    theirs = pd.read_csv(Path(folder) / "llm_mmlu" / "published.csv")
    theirs = theirs[theirs["method"] == "continuous_optimization"]
    is_train = (calls.frame["split"] == "train").to_numpy()
    llamas = [c for c in calls.X if not calls.prices[c].cost or c.startswith("llama")]
    lines = []
    for models, columns in (("five Llamas", llamas), ("all nine", list(calls.X))):
        X, prices = calls.X[columns], {column: calls.prices[column] for column in columns}
        fitted = costfa.CostAwareClassifier(prices, budget=50).fit(X[is_train], calls.y[is_train])
        for budget in (50, 100, 200, 400, 600):
            decided = fitted.with_goal(budget=budget).decide(X[~is_train])
            price = decided.cost.mean()
            lines.append(
                {
                    "models": models,
                    "budget": budget,
                    "price": price,
                    "accuracy": np.mean(decided.label == calls.y[~is_train]),
                    "best published at that price": theirs["accuracy"][
                        theirs["cost"] <= price
                    ].max(),
                }
            )
    print(pd.DataFrame(lines).round(3).to_string(index=False), end="\n\n")


def without_labels(folder: str, name: str, seed: int) -> list[dict[str, Any]]:
    """Keep the most expensive model's answers, by costfa and by BARGAIN.

    Both are billed for the whole table, so costfa pays for every model on its training cases.
    BARGAIN's cheap model is the one that is best for it in hindsight.
    """
    calls = Calls(folder, name)
    reference = max(calls.price, key=calls.price.__getitem__)
    calls = Calls(folder, name, parsed=calls.columns[reference][0])
    train, test = calls.split(seed)
    truth, lines = calls.answer[reference], []
    for target in (0.9, 0.95):
        fitted = costfa.CostAwareClassifier(
            calls.prices,
            reference=calls.columns[reference][0],
            min_accuracy=target,
            random_state=seed,
        ).fit(calls.X.iloc[train])
        decided = fitted.decide(calls.X.iloc[test])
        paid = decided.bill.total + len(train) * sum(calls.price.values())
        others = [model for model in calls.price if model != reference]
        price, agreement = min(_bargain(calls, each, reference, target, seed) for each in others)
        lines.append(
            {
                "target": target,
                "costfa, new cases": decided.cost.mean() / calls.price[reference],
                "costfa, with training": paid / len(truth) / calls.price[reference],
                "costfa's agreement": np.mean(decided.label == truth[test]),
                "BARGAIN": price / calls.price[reference],
                "BARGAIN's agreement": agreement,
            }
        )
    return lines


def _bargain(calls: Calls, cheap: str, reference: str, target: float, seed: int) -> Any:
    from BARGAIN import BARGAIN_A, Oracle, Proxy

    truth = calls.answer[reference]

    class Cheap(Proxy):
        def proxy_func(self, row: int) -> Any:
            return calls.answer[cheap][row], calls.confidence[cheap][row]

    class Expensive(Oracle):
        def oracle_func(self, row: int, guess: str) -> Any:
            return truth[row] == guess, truth[row]

    quiet = {"verbose": False, "max_workers": 1}
    method = BARGAIN_A(Cheap(**quiet), Expensive(**quiet), target, 0.05, verbose=False, seed=seed)
    answers, asked = method.process(list(range(len(truth))), return_oracle_usage=True)
    price = calls.price[cheap] + np.mean(asked) * calls.price[reference]
    return price, np.mean(np.array(answers) == truth)


def main() -> None:
    """Run the parts."""
    given = runs.options(__doc__, ["labels", "published", "bargain"])
    parts = given.parts.split(",")
    if "labels" in parts:
        runs.by_set(with_labels, given, SETS)
    if "published" in parts:
        published(given.folder)
    if "bargain" in parts:
        calls = [(given.folder, "llm_mmlu", int(seed)) for seed in given.seeds.split(",")]
        found = runs.table(without_labels, calls, given.jobs)
        print(found.groupby("target").mean().round(3).to_string())


if __name__ == "__main__":
    main()

"""Total cost by the vendor's invoice, on price lists with panels, overlaps and prerequisites.

python benchmarks/vendors.py DATA_FOLDER [--sets sat12] [--seeds 0,1,2]
"""

import argparse
import warnings
from functools import cache
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scoring
from sklearn.model_selection import train_test_split

import costfa

SETS = {"api_rafdb": "costs.csv", "sat12": "costs.csv", "physionet": "panel_costs.csv"}
MOST_TRAINING_CASES = 6000


class Vendor:
    """Charges each call for the cheapest items that hold what it asks for.

    An item whose prerequisite the case has not had is sold together with that prerequisite.
    """

    def __init__(self, lines: pd.DataFrame, table: pd.DataFrame) -> None:
        self.table, self.invoice, self.calls = table, np.zeros(len(table)), np.zeros(len(table))
        self._had: list[frozenset[str]] = [frozenset()] * len(table)
        by_item = lines.groupby(lines["group"].fillna(lines["feature"]))
        self._holds = {item: set(own["feature"]) for item, own in by_item}
        self._price = by_item["cost"].first().to_dict()
        self._requires = (
            by_item["requires"].first().dropna().to_dict() if "requires" in lines else {}
        )
        self.order = cache(self._order)

    def __call__(self, cases: Any, features: list[str]) -> pd.DataFrame:
        for case in cases:
            self._had[case], price = self.order(frozenset(features), self._had[case])
            self.invoice[case] += price
        self.calls[cases] += 1
        return self.table.loc[cases, features]

    def _order(self, asked: frozenset[str], had: frozenset[str]) -> tuple[frozenset[str], float]:
        sellers = [{item for item, holds in self._holds.items() if each in holds} for each in asked]
        forced = set().union(*(each for each in sellers if len(each) == 1))
        others = sorted(set().union(*sellers) - forced)
        choices = (
            forced.union(some) for n in range(len(others) + 1) for some in combinations(others, n)
        )
        items = min((c for c in choices if all(c & each for each in sellers)), key=self._total)
        items |= {self._requires[item] for item in items if item in self._requires} - had
        return had | items, self._total(items)

    def _total(self, items: set[str]) -> float:
        return sum(self._price[item] for item in items)


def problem(folder: str, name: str, seed: int) -> tuple[Any, ...]:
    """Return a set's table, labels, price lines, full price and split."""
    X = pd.read_csv(next((Path(folder) / name).glob("data.csv*")))
    y, lines = X.pop("target").to_numpy(), pd.read_csv(Path(folder) / name / SETS[name])
    train, test = train_test_split(np.arange(len(y)), test_size=0.4, stratify=y, random_state=seed)
    full = Vendor(lines, X[:0]).order(frozenset(X), frozenset())[1]
    return X, y, lines, full, train[:MOST_TRAINING_CASES], test


def one_line_each(lines: pd.DataFrame) -> pd.DataFrame:
    """Keep each feature's cheapest line, since LightGBM takes no overlaps."""
    return lines.sort_values("cost", kind="stable").drop_duplicates("feature")


def ours(folder: str, name: str, seed: int) -> Any:
    """Return the invoice, accuracy, stated bill and calls a case, at each of some error costs."""
    X, y, lines, full, train, test = problem(folder, name, seed)
    new, points = X.iloc[test].reset_index(drop=True), []
    with warnings.catch_warnings(action="ignore", category=costfa.errors.CostfaWarning):
        # The vendor's answers have the same blanks as the training cases, so they are real results.
        model = costfa.CostAwareClassifier(lines, schema={"not_ordered": []}, random_state=seed)
        model.fit(X.iloc[train], y[train])
        for cost in np.array(scoring.ERROR_COSTS) * full:
            vendor = Vendor(lines, new)
            decided = model.with_goal(error_cost=cost).decide(new[[]], source=vendor)
            accuracy = np.mean(decided.label == y[test])
            points.append([vendor.invoice.mean(), accuracy, decided.bill.mean, vendor.calls.mean()])
    return np.array(points)


def lightgbm(folder: str, name: str, seed: int) -> Any:
    """Return the same for its sweep. A case is charged as if it ordered all it reads at once."""
    X, y, lines, _, train, test = problem(folder, name, seed)
    listed = one_line_each(lines).set_index("feature")
    prices = costfa.PriceList(listed.drop(columns="requires", errors="ignore").to_dict("index"))
    vendor = Vendor(lines, X[:0])

    def invoice(bought: Any) -> Any:
        kinds, kind = np.unique(bought, axis=0, return_inverse=True)
        asked = (frozenset(X.columns[each]) for each in kinds)
        return np.array([vendor.order(each, frozenset())[1] for each in asked])[kind]

    few = len(y) < scoring.FEW_CASES
    return scoring.peer_sweep(X, y, prices, train, test, few, native=True, invoice=invoice)[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--sets", default=",".join(SETS))
    parser.add_argument("--seeds", default=",".join(map(str, range(6))))
    options = parser.parse_args()
    for name in options.sets.split(","):
        runs: dict[str, list[Any]] = {}
        for seed in map(int, options.seeds.split(",")):
            given = options.folder, name, seed
            runs.setdefault("costfa", []).append(ours(*given))
            runs.setdefault("LightGBM", []).append(lightgbm(*given))
        costs = np.array(scoring.ERROR_COSTS) * problem(*given)[3]
        for side, each in runs.items():
            points = np.mean(each, axis=0)
            totals = points[:, :1] + (1 - points[:, 1:2]) * costs
            # LightGBM's setting is chosen on the test cases; costfa is told the error cost.
            totals = totals.min(axis=0) if side == "LightGBM" else totals.diagonal()
            cells = [name, side, *(f"{t:.1f}" for t in (*totals, scoring.geometric_mean(totals)))]
            if side != "LightGBM":
                cells += [f"{points[1, at]:.2f}" for at in (0, 2, 3)]
            print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()

"""Random contracts with rules, waits and prices by case, and a vendor that invoices by them."""

from collections import defaultdict
from decimal import Decimal

import numpy as np
import pandas as pd

ITEMS = {"f0": ["f0"], "P": ["f1", "f2"], "f3": ["f3"], "f4": ["f4"], "f5": ["f5"]}
FEATURES = [name for features in ITEMS.values() for name in features]
COLUMNS = ["old", "pregnant", "fee"]


class Contract:
    """Each of the five columns falls on a random item, and the last item requires another."""

    def __init__(self, seed, n=100):
        rng = np.random.default_rng(seed)
        self.lines = {"f0": {"cost": Decimal(0)}}
        for item in list(ITEMS)[1:]:
            cost, wait = (Decimal(int(each)) / 10 for each in rng.integers(1, [30, 4]))
            self.lines[item] = {"cost": cost, "wait": wait}
        self.needed = str(rng.choice(["P", "f3"]))
        self.lines["f5"]["requires"] = self.needed
        priced, emptied = rng.choice(list(ITEMS)[1:], 2).tolist()
        self.forced, self.barred = str(rng.choice(["P", "f3", "f4"])), str(rng.choice(["P", "f3"]))
        self.lines[priced]["cost_from"] = "fee"
        self.lines[emptied]["cost_if_empty"] = Decimal(int(rng.integers(2))) / 20

        self.y = rng.permutation(np.arange(n) % 2)
        values = rng.normal(size=(n, 6)) + np.outer(self.y, [0.3, 0.8, 0.8, 1.0, 1.2, 1.5])
        table = pd.DataFrame(values, [f"c{row:03}" for row in range(n)], FEATURES)
        for name in ITEMS[emptied]:
            table.loc[rng.random(n) < 0.4, name] = np.nan
        self.table = table.assign(
            old=rng.random(n) < 0.3,
            pregnant=np.where(rng.random(n) < 0.4, "yes", "no"),
            fee=rng.integers(50, 300, n) / 100,
        )
        self.cells = self.table.to_dict("index")
        self.on_file = self.table[COLUMNS].assign(f4=table["f4"].where(rng.random(n) < 0.2))

    @property
    def prices(self):
        prices = {}
        for item, features in ITEMS.items():
            for name in features:
                prices[name] = self.lines[item] | ({"panel": item} if item != name else {})
        prices[ITEMS[self.forced][0]] |= {"always": "old"}
        prices[ITEMS[self.barred][-1]] |= {"never": "pregnant"}
        return prices

    def barred_for(self, case):
        if self.cells[case]["pregnant"] == "no":
            return set()
        return {self.barred, "f5"} if self.needed == self.barred else {self.barred}

    def forced_for(self, case):
        return {self.forced} - self.barred_for(case) if self.cells[case]["old"] else set()

    def values(self, case, features):
        return [self.cells[case][name] for name in features]

    def price(self, case, item):
        line = self.lines[item]
        if "cost_if_empty" in line and np.isnan(self.values(case, ITEMS[item])).all():
            return line["cost_if_empty"]
        return Decimal(str(self.cells[case]["fee"])) if "cost_from" in line else line["cost"]

    def invoice(self, case, features):
        return sum((self.price(case, item) for item in items_of(features)), Decimal(0))


def items_of(features):
    return {item for item, own in ITEMS.items() if set(own) & set(features)}


class Supplier:
    """A source that keeps each case's calls. It fails once, if it is told when."""

    def __init__(self, contract, fails_at=None):
        self.contract, self.fails_at = contract, fails_at
        self.calls, self.n_calls = defaultdict(list), 0

    def __call__(self, cases, features):
        self.n_calls += 1
        if self.n_calls == self.fails_at:
            raise ConnectionError("closed")
        for case in cases.tolist():
            self.calls[case].append(features)
        return np.array([self.contract.values(case, features) for case in cases.tolist()])

    def sold(self, case):
        return [name for features in self.calls[case] for name in features]

    def invoice(self, case):
        return self.contract.invoice(case, self.sold(case))

    def wait(self, case):
        lines = self.contract.lines
        rounds = (items_of(features) for features in self.calls[case])
        return sum(max(lines[item].get("wait", 0) for item in items) for items in rounds)

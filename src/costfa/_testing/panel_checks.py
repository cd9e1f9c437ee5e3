"""A method's check against a vendor with panels, an overlap and a prerequisite."""

import math

import numpy as np

from costfa._base.arrays import Floats
from costfa._testing.rig import NAMES, Rig, SpySource, replaced, require, same

_ITEMS = {
    "basic": (("lab", "assay"), 3.3),
    "imaging": (("assay", "noise", "scan"), 9.5),
    "noise": (("noise",), 0.2),
    "kind": (("kind",), 0.1),
    "age": (("age",), 0.0),
}
"""Each item's features and price. ``imaging`` requires ``kind``."""


def bills_whole_items_as_a_vendor_does(rig: Rig) -> None:
    """Rules 2 to 4, for items."""
    prices: dict[str, list[dict[str, object]]] = {name: [] for name in NAMES}
    for item, (features, cost) in _ITEMS.items():
        line: dict[str, object] = {"cost": cost, "requires": "kind" if item == "imaging" else None}
        for name in features:
            prices[name].append(
                line if item in NAMES else line | {"group": item, "discounted_cost": 0}
            )
    (table, labels), new = rig.training, rig.new
    for budget, cap in ((math.inf, None), (700, 10)):
        classifier = rig.classifier(
            prices=prices, cost_model=None, train_budget=budget, max_cost=cap
        )
        blank, vendor = (
            replaced(table, np.ones(table.shape, bool), by_blanks=True),
            SpySource(table),
        )
        total = classifier.fit(blank, labels, source=vendor).training_bill_.total
        require(same(total, _invoices(vendor).sum()), "The training bill is not the invoice.")
        require(total <= budget, f"It spent {total} of a train_budget of {budget}.")
        blank, vendor = replaced(new, np.ones(new.shape, bool), by_blanks=True), SpySource(new)
        paid = classifier.decide(blank, source=vendor).cost
        require(same(paid, _invoices(vendor)), "A case's cost is not its invoice.")
        require(paid.max() <= (cap or math.inf), f"A case cost {paid.max()}, over {cap}.")


def _invoices(vendor: SpySource) -> Floats:
    """Return each case's invoice. Every call must be for whole items, in turn and once each."""
    had = {item: np.zeros(len(vendor.asked), bool) for item in _ITEMS}
    for cases, columns in vendor.calls:
        asked, covered = {NAMES[j] for j in columns}, set[str]()
        for item, (features, _) in _ITEMS.items():
            if asked.issuperset(features) and not covered.issuperset(features):
                require(not had[item][cases].any(), f"{item!r} was ordered twice for a case.")
                require(
                    item != "imaging" or had["kind"][cases].all(),
                    "An item was ordered before its prerequisite.",
                )
                had[item][cases] = True
                covered.update(features)
        require(asked == covered, f"{sorted(asked)} was ordered, which is only part of a panel.")
    return np.asarray(sum(had[item] * cost for item, (_, cost) in _ITEMS.items()))

"""A small made-up table of patients, and a laboratory that sells its values."""

import numpy as np
import pandas as pd

import costfa

PRICES = {"age": 0, "ward": 1, "tsh": 2.5, "scan": 10}


def patients(n=120, seed=0, *, blanks=0.0, classes=("sick", "well")):
    """Return features, of which the dearer tell more, and labels."""
    rng = np.random.default_rng(seed)
    truth = rng.permutation(np.arange(n) % len(classes))
    X = pd.DataFrame(
        {
            "age": 50 + 5 * truth + rng.normal(0, 10, n),
            "ward": np.array(["east", "north", "west"])[(truth + (rng.random(n) < 0.4)) % 3],
            "tsh": truth + rng.normal(0, 0.8, n),
            "scan": truth + rng.normal(0, 0.3, n),
        }
    )
    return X.mask(rng.random(X.shape) < blanks), np.array(classes)[truth]


def cfa(prices=PRICES, **settings):
    """Return an unfitted classifier, whose method is ``cfa`` unless another is named."""
    return costfa.CostAwareClassifier(prices, **{"method": "cfa", **settings})


class Lab:
    """A source that keeps books. ``faults`` maps a call's number to what it does instead."""

    def __init__(self, table, faults=()):
        self.table, self.faults = table, dict(faults)
        self.calls = 0
        self.filled = []

    def __call__(self, cases, features):
        self.calls += 1
        answer = self.answer(cases, features)
        if (fault := self.faults.get(self.calls)) is not None:
            if isinstance(fault, BaseException):
                raise fault
            return fault(answer)
        self.filled.append((cases.tolist(), features))
        return answer

    def answer(self, cases, features):
        return self.table.loc[cases, features]

    @property
    def sold(self):
        """Every (case, feature) delivered, repeats included."""
        return [(case, name) for cases, names in self.filled for case in cases for name in names]


def assert_same_decisions(first, second):
    for field in ("label", "proba", "confidence", "cost", "reason", "bought"):
        np.testing.assert_array_equal(getattr(first, field), getattr(second, field), err_msg=field)

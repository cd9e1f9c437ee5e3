"""Decided cases, and their metrics with intervals."""

import math
from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from costfa._base.arrays import Floats, Indices, Mask
from costfa._stats.estimates import Proportion
from costfa._stats.intervals import Estimate, from_influence, mean_of, share_of, wilson
from costfa._stats.metrics import auroc, brier_scores, class_metrics


@attrs.frozen(kw_only=True, eq=False)
class Scored:
    """A line for each case. ``truth`` is None without labels, and ``errors`` without costs."""

    truth: Indices | None
    labels: Indices
    proba: Floats
    referred: Mask
    price: Floats
    rounds: Floats
    errors: Floats | None
    groups: Indices | None

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, among: Mask) -> "Scored":
        """Return some of the cases."""
        fields = attrs.asdict(self, recurse=False)
        return attrs.evolve(self, **{k: v[among] for k, v in fields.items() if v is not None})

    @property
    def n_independent(self) -> int:
        """The number of groups, or of cases if there are none."""
        return len(self if self.groups is None else np.unique(self.groups))

    def confusion(self) -> Indices:
        """Count the cases that are not referred, by true class and by label."""
        assert self.truth is not None
        k, cells = self.proba.shape[1], self.truth * self.proba.shape[1] + self.labels
        return np.bincount(cells[~self.referred], minlength=k * k).reshape(k, k)

    def spending(self) -> dict[str, Estimate]:
        """Return the metrics that need no labels."""
        return {
            "mean_price": mean_of(self.price, self.groups),
            "mean_rounds": mean_of(self.rounds, self.groups),
            "referred": share_of(self.referred, np.ones(len(self), bool), self.groups),
        }

    def overall(self) -> dict[str, Estimate]:
        """Return every metric of the whole. Those of labels leave out the referred cases."""
        if (truth := self.truth) is None:
            return self.spending()
        right, groups, everyone = self.labels == truth, self.groups, np.ones(len(self), bool)
        found = {
            "accuracy": share_of(right, ~self.referred, groups),
            "accuracy_with_referred": share_of(right | self.referred, everyone, groups),
            "balanced_accuracy": self._balanced(truth),
            "auroc": self._auroc(truth),
            "brier": mean_of(brier_scores(self.proba, truth), groups),
            **self.spending(),
        }
        if self.errors is not None:
            found["total_cost"] = mean_of(self.price + self.errors, groups)
        return found

    def by_class(self, label: int) -> dict[str, Estimate]:
        """Return one class's sensitivity, specificity and predictive values."""
        true, given = self.truth == label, self.labels == label
        among = {"sensitivity": true, "specificity": ~true, "ppv": given, "npv": ~given}
        return {
            name: attrs.evolve(
                share_of(true == given, among[name] & ~self.referred, self.groups),
                mean=float(values[label]),
            )
            for name, values in class_metrics(self.confusion()).items()
        }

    def _balanced(self, truth: Indices) -> Estimate:
        present = np.unique(truth[~self.referred])
        if not len(present):
            return Estimate(math.nan)
        counted = (((truth == c) & ~self.referred) * 1.0 for c in present)
        recalls = [Proportion.of(self.labels == truth, each, self.groups) for each in counted]
        n_cases = len(recalls) ** 2 / sum(1 / each.n_cases for each in recalls)
        mean = float(np.mean([each.value for each in recalls]))
        return wilson(mean, min(n_cases, self.n_independent))

    def _auroc(self, truth: Indices) -> Estimate:
        area, influence = auroc(self.proba, truth, np.ones(len(truth)))
        if math.isnan(area):
            return Estimate(area)
        # DeLong's interval has no width at an area of 1, however few the cases.
        fewest = min(self.take(truth == c).n_independent for c in np.unique(truth))
        floor = wilson(area, 4 * fewest)
        return from_influence(area, influence, self.groups).covering(floor).within(0, 1)


def as_data(found: Mapping[str, Estimate]) -> dict[str, Any]:
    """Return metrics as numbers, with their ``intervals``. What is not defined is None."""

    def number(value: float) -> float | None:
        return None if math.isnan(value) else float(value)

    intervals = {name: [number(each.low), number(each.high)] for name, each in found.items()}
    return {name: number(each.mean) for name, each in found.items()} | {"intervals": intervals}

"""All that an evaluation found, and that as the data of ``metrics.json``."""

import math
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, TypeVar

import attrs

from costfa._base.arrays import Indices
from costfa._evaluate import verdict
from costfa._evaluate.baselines import Baseline, a_year
from costfa._evaluate.challenge import Challenge
from costfa._evaluate.lacking import Lacking
from costfa._evaluate.logged import LogSample
from costfa._evaluate.promises import Promise
from costfa._evaluate.reference import SideBySide, as_agreement, side_by_side
from costfa._evaluate.shifts import ValueDrift
from costfa._evaluate.subgroups import SMALL, Subgroup
from costfa._evaluate.worth import Worth
from costfa._runtime.fitted_model import FittedModel
from costfa._stats.estimates import Estimate
from costfa._stats.metrics import RATES, measure
from costfa._stats.outcomes import Outcomes
from costfa._stats.recalibration import slope_and_intercept

T = TypeVar("T")

_CLASS_RATES = {
    "sensitivity": "recall",
    "specificity": "specificity",
    "ppv": "precision",
    "npv": "npv",
}
"""The rate behind each of a class's keys in ``metrics.json``."""


@attrs.frozen(kw_only=True, eq=False, slots=False)
class Review:
    """The results of each part of an evaluation. ``positive`` is the class that matters most.

    With a reference, its answers are the outcomes' classes, and any ``true_labels`` stand apart.
    On a ``log``, or without some answers, each interval also covers those of the ``bounds``.
    """

    trained: FittedModel
    outcomes: Outcomes
    true_labels: Indices | None
    positive: int
    is_weighted: bool
    is_training_table: bool
    promises: list[Promise]
    baselines: dict[str, Baseline]
    cases_per_year: float | None
    worth: dict[str, Worth]
    orders: dict[str, float]
    subgroups: dict[str, dict[str, Subgroup]]
    changed_classes: list[str]
    drift: ValueDrift
    lacking: Lacking
    features: dict[str, dict[str, Any]]
    warnings: list[str]
    log: LogSample | None
    bounds: list[Outcomes]
    challenge: Challenge | None

    @property
    def positive_class(self) -> str:
        return self.trained.class_names[self.positive]

    @property
    def has_reference(self) -> bool:
        return self.trained.reference is not None

    def _named(self, figures: dict[str, T]) -> dict[str, T]:
        return as_agreement(figures) if self.has_reference else figures

    def _covering(self, figures: Callable[[Outcomes], dict[str, Estimate]]) -> dict[str, Estimate]:
        found = figures(self.outcomes)
        for others in map(figures, self.bounds):
            found = {key: each.covering(others[key]) for key, each in found.items()}
        return found

    def _class_rates(self, label: int) -> dict[str, Estimate]:
        return self._covering(lambda outcomes: _rates(outcomes, label))

    @cached_property
    def overall(self) -> dict[str, Estimate]:
        return self._named(self._covering(measure))

    @cached_property
    def with_labels(self) -> dict[str | None, SideBySide]:
        """The accuracy, under None, and each class's recall, beside the reference's."""
        if self.true_labels is None:
            return {}
        rates = [(None, None), *((name, at) for at, name in enumerate(self.trained.class_names))]
        return {name: side_by_side(self.outcomes, self.true_labels, at) for name, at in rates}

    @cached_property
    def calibration(self) -> dict[str, Estimate]:
        if not self.outcomes.is_labelled or self.has_reference:
            return {}
        slope, intercept = slope_and_intercept(self.outcomes, self.positive)
        return {"calibration_slope": slope, "calibration_intercept": intercept}

    @cached_property
    def by_class(self) -> dict[str, dict[str, Estimate]]:
        if not self.outcomes.is_labelled:
            return {}
        names = self.trained.class_names
        rates = {name: self._class_rates(label) for label, name in enumerate(names)}
        if self.has_reference:
            return {name: {"agreement": own["sensitivity"]} for name, own in rates.items()}
        return rates

    @cached_property
    def by_subgroup(self) -> dict[str, dict[str, dict[str, Estimate]]]:
        return {
            column: {
                key: self._named(measure(part.outcomes) | _rates(part.outcomes, self.positive))
                for key, part in parts.items()
            }
            for column, parts in self.subgroups.items()
        }

    @cached_property
    def compared(self) -> dict[str, dict[str, float]]:
        """The figures of the policy, and then of each baseline."""
        ways = {"policy": Baseline.of(self.outcomes)}
        if self.lacking.price_in_use is not None:
            ways["policy_in_use"] = Baseline(self.lacking.price_in_use)
        ways |= self.baselines
        return {key: self._named(each.figures(self.positive)) for key, each in ways.items()}

    @cached_property
    def yearly(self) -> dict[str, dict[str, float]] | None:
        if self.cases_per_year is None:
            return None
        sizes = len(self.outcomes), self.cases_per_year
        return {key: a_year(figures, *sizes) for key, figures in self.compared.items()}

    @property
    def replaces(self) -> str:
        """The baseline that savings are counted from."""
        return next(
            key for key in ("in_service", "practice", "everything") if key in self.baselines
        )

    @property
    def shortfalls(self) -> list[str]:
        parts = (part for parts in self.subgroups.values() for part in parts.values())
        return [sentence for part in parts for sentence in part.shortfalls]

    def headline(self) -> str:
        """Return the verdict, and point to what stands beside it."""
        if self.is_training_table and self.log is not None:
            return verdict.ON_TRAINING_LOG
        if self.is_training_table:
            return verdict.on_training_table(self.outcomes)
        sentences = [verdict.headline(self.promises, self.outcomes, self.trained, self.positive)]
        if self.log is not None and self.log.awaits_outcomes:
            sentences.append("The model in service has no outcomes yet.")
        if self.challenge is not None:
            sentences.append(self.challenge.sentences())
        if self.shortfalls:
            sentences.append("Some cases do clearly worse than the others.")
        if self.changed_classes:
            sentences.append("The classes' shares have changed.")
        if self.drift.findings:
            sentences.append("Some values have drifted.")
            if self.has_reference and not self.outcomes.is_labelled:
                sentences.append("So nothing shows that it still agrees with the reference.")
        return " ".join(sentences)

    def metrics(self) -> dict[str, Any]:
        """Return what ``metrics.json`` holds."""
        outcomes, yearly = self.outcomes, self.yearly
        confusion, saving = None, None
        if outcomes.is_labelled:
            confusion = outcomes.confusion().astype(float if self.is_weighted else int).tolist()
        if yearly is not None:
            saving = yearly[self.replaces]["spending"] - yearly["policy"]["spending"]
        return {
            "passed": verdict.has_passed(self.promises),
            "verdict": self.headline(),
            "is_training_table": self.is_training_table,
            "promises": [attrs.asdict(each) for each in self.promises],
            "findings": [*self.shortfalls, *self.changed_classes],
            "cases": len(outcomes),
            "independent_cases": outcomes.n_independent,
            **_as_data(
                self.overall | self._named(self._class_rates(self.positive)) | self.calibration
            ),
            "missed": self.compared["policy"].get("missed"),
            "false_alarms": self.compared["policy"].get("false_alarms"),
            "accuracy_counts_referred": False,
            "positive_class": self.positive_class,
            "classes": {name: self._class_data(name) for name in self.by_class},
            "confusion": confusion,
            "with_labels": self._with_labels_data(),
            "baselines": {key: self.compared[key] for key in self.baselines},
            "log": self.log and self.log.counts,
            "challenge": self.challenge and self.challenge.data(),
            "yearly": yearly,
            "yearly_saving": saving,
            "orders": self.orders,
            "worth": {name: _worth_data(each) for name, each in self.worth.items()},
            "worth_is_outage_cost": not self.trained.policy.result.has_fallback,
            "lacking": int(self.lacking.cases.sum()),
            "mean_price_in_use": self.lacking.price_in_use,
            "drift": self.drift.findings,
            "drift_checked": self.drift.checked,
            "by": {
                column: {key: self._subgroup_data(column, key) for key in parts}
                for column, parts in self.subgroups.items()
            },
            "features": self.features,
            "warnings": self.warnings,
        }

    def _with_labels_data(self) -> dict[str, Any] | None:
        found = {name: each.data() for name, each in self.with_labels.items()}
        return {"accuracy": found.pop(None), "recall": found} if found else None

    def _class_data(self, name: str) -> dict[str, Any]:
        label = self.trained.class_names.index(name)
        shares = {
            "share": self.outcomes.share(self.outcomes.truth == label).value,
            "share_in_training": float(self.trained.prior[label]),
        }
        return shares | _as_data(self.by_class[name])

    def _subgroup_data(self, column: str, key: str) -> dict[str, Any]:
        part = self.subgroups[column][key]
        return {
            "cases": len(part.outcomes),
            "small": part.outcomes.n_independent < SMALL,
            "flagged": bool(part.shortfalls),
            **_as_data(self.by_subgroup[column][key]),
        }


def _rates(outcomes: Outcomes, label: int) -> dict[str, Estimate]:
    if not outcomes.is_labelled:
        return {}
    return {key: RATES[rate].estimate(outcomes, label) for key, rate in _CLASS_RATES.items()}


def _as_data(found: Mapping[str, Estimate]) -> dict[str, Any]:
    """Return metrics as numbers, with their ``intervals``. What is not defined is None."""
    values, intervals = {}, {}
    for name, each in found.items():
        has_interval = each.is_defined and not math.isnan(each.low)
        values[name] = each.mean if each.is_defined else None
        intervals[name] = [each.low, each.high] if has_interval else [None, None]
    return values | {"intervals": intervals}


def _worth_data(worth: Worth) -> dict[str, Any]:
    fields = attrs.asdict(worth, recurse=False)
    del fields["rise"]
    return worth.rise.data() | {
        key: None if isinstance(value, float) and math.isnan(value) else value
        for key, value in fields.items()
    }

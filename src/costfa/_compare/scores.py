"""Each setting's results over the folds, and all that a comparison has found."""

import re
from collections.abc import Mapping
from functools import cached_property
from itertools import groupby
from typing import Any

import attrs
import numpy as np

from costfa._base.arrays import Floats, Indices
from costfa._buying.tariff import Tariff
from costfa._compare.contenders import EVERYTHING, Contender
from costfa._compare.fold_result import FoldResult
from costfa._stats.intervals import Estimate, bonett_price, corrected_t_test, estimate_share
from costfa._stats.metrics import ACCURACIES, class_metrics, shares

COSTS = ("cost_per_case", "train_cost", "test_cost", "total_cost", "rounds_per_case")
ERRORS, WITH_ERRORS = "error_cost_per_case", "cost_with_errors"
_BY_CLASS = ("specificity", "ppv", "npv")
ROUNDING = 1e-9
"""Means over folds that differ by less than this are equal."""


@attrs.frozen(eq=False)
class Design:
    """What the folds hold, and how their labels are scored.

    Attributes
    ----------
    error_cost : ndarray or None
        The mean cost matrix, if errors are priced.
    train_to_test : float or None
        The ratio of training cases to test cases, if the splits are not stratified folds.
    information : float
        What a tested case counts for, given groups, weights and how often it is tested.
    """

    classes: tuple[str, ...]
    class_sizes: Indices
    n_folds: int
    repeats: int
    error_cost: Floats | None = None
    train_to_test: float | None = None
    information: float = 1.0

    @property
    def effective_folds(self) -> float:
        return self.n_folds if self.train_to_test is None else 1 + self.train_to_test

    @property
    def further(self) -> tuple[str, ...]:
        """The metrics that are only reported."""
        by_class = (f"{metric}_{name}" for metric in _BY_CLASS for name in self.classes)
        return ("auroc", "brier", "referred", *by_class)

    @property
    def recalls(self) -> tuple[str, ...]:
        return tuple(f"recall_{name}" for name in self.classes)

    @property
    def metrics(self) -> tuple[str, ...]:
        errors = () if self.error_cost is None else (ERRORS, WITH_ERRORS)
        return (*ACCURACIES, *COSTS, *self.recalls, *errors, *self.further)

    def measure(self, fold: FoldResult) -> list[float]:
        """Return a fold's :attr:`metrics`."""
        accuracy, balanced, *recalls = (
            p.value for p in shares(fold.confusion, self.classes).values()
        )
        train, test, n_cases = fold.train_cost, fold.test_cost, fold.confusion.sum()
        metrics = [accuracy, balanced, test / n_cases, train, test, train + test]
        metrics += [fold.mean_rounds, *recalls]
        if self.error_cost is not None:
            metrics += [fold.errors / n_cases, (test + fold.errors) / n_cases]
        by_class = class_metrics(fold.confusion)
        metrics += [fold.auroc, fold.brier, fold.referred]
        return metrics + [value for metric in _BY_CLASS for value in by_class[metric].tolist()]


@attrs.frozen(eq=False, slots=False)
class Score:
    """One setting of one contender: for each fold in turn, its result or why it failed."""

    contender: Contender
    setting: str
    folds: tuple[FoldResult | str, ...]
    design: Design

    @property
    def method(self) -> str:
        return self.contender.name

    @property
    def name(self) -> str:
        return f"{self.method} at {self.setting}" if self.setting else self.method

    @property
    def goal(self) -> Mapping[str, Any]:
        return self.contender.goals[self.setting]

    @cached_property
    def finished(self) -> dict[int, FoldResult]:
        """The results of the folds that did not fail, by position."""
        return {at: each for at, each in enumerate(self.folds) if not isinstance(each, str)}

    @cached_property
    def values(self) -> dict[str, Floats]:
        """Each metric by fold, with NaN where the fold failed or lacks the class."""
        table = np.full((len(self.folds), len(self.design.metrics)), np.nan)
        for at, fold in self.finished.items():
            table[at] = self.design.measure(fold)
        return dict(zip(self.design.metrics, table.T, strict=True))

    def mean(self, metric: str) -> float:
        """Return a metric's mean over the folds that have it."""
        known = self.values[metric][~np.isnan(self.values[metric])]
        return float(known.mean()) if len(known) else np.nan

    def total(self, field: str) -> Floats:
        """Add up one of the results' arrays over the folds."""
        return np.asarray(sum(getattr(each, field) for each in self.finished.values()), float)

    def per_case(self, field: str) -> Floats:
        """Return one of the results' arrays as a mean over all the held-out cases."""
        return np.asarray(self.total(field) / self.total("confusion").sum())

    def n_cases(self, metric: str = "accuracy") -> float:
        """Return the effective number of distinct cases behind an accuracy or a recall."""
        if not self.finished:
            return 0
        pooled = shares(self.total("confusion"), self.design.classes, self.design.information)
        return pooled.get(metric, pooled["accuracy"]).n_cases / self.design.repeats

    def estimate(self, metric: str) -> Estimate:
        """Return a metric's mean and interval."""
        if metric in (*ACCURACIES, *self.design.recalls):
            return estimate_share(
                self.values[metric], self.design.effective_folds, self.n_cases(metric)
            )
        most = 1 if metric in self.design.further and metric != "brier" else np.inf
        return self._test(metric, self.values, self).within(0, most)

    def less(self, other: "Score", metric: str) -> Estimate:
        """Test the difference from another setting, fold by fold."""
        changes = {key: values - other.values[key] for key, values in self.values.items()}
        if other is self:
            return corrected_t_test(changes[metric], self.design.effective_folds)
        return self._test(metric, changes, other)

    def _test(self, metric: str, values: Mapping[str, Floats], other: "Score") -> Estimate:
        """Test a mean. If labels enter into it, also allow for the number of cases."""
        found = corrected_t_test(values[metric], self.design.effective_folds)
        if metric in (*COSTS, "brier"):
            return found
        if self.design.error_cost is None or metric not in (ERRORS, WITH_ERRORS):
            n_cases = min(self.n_cases(metric), other.n_cases(metric))
            return bonett_price(found, n_cases).within(-1, 1)
        price = found.mean - corrected_t_test(values[ERRORS], self.design.effective_folds).mean
        n_cases = min(self.n_cases(), other.n_cases())
        return bonett_price(found, n_cases, float(self.design.error_cost.max()), price)


@attrs.frozen(eq=False, slots=False)
class Scoreboard:
    """The scores, and what is needed to explain and repeat them."""

    scores: tuple[Score, ...]
    design: Design
    tariff: Tariff
    notes: tuple[str, ...]
    run: Mapping[str, str]
    """The settings and versions, in words."""

    @property
    def everything(self) -> Score:
        return next(score for score in self.scores if score.method == EVERYTHING)

    @property
    def scored(self) -> list[Score]:
        """The settings that finished at least one fold."""
        return [score for score in self.scores if score.finished]

    def by_method(self) -> dict[str, list[Score]]:
        """Return :attr:`scored`, method by method."""
        return {key: list(run) for key, run in groupby(self.scored, lambda score: score.method)}

    @cached_property
    def frontier(self) -> list[Score]:
        """The Pareto frontier: by rising cost, the settings more accurate than all cheaper ones."""
        kept: list[Score] = []
        for score in sorted(self.scored, key=_cheapest_then_most_accurate):
            if not kept or score.mean("accuracy") > kept[-1].mean("accuracy") + ROUNDING:
                kept.append(score)
        return kept

    def failures(self) -> list[str]:
        """Name each setting's failed folds, cause by cause."""
        lines = []
        for score in self.scores:
            for cause in dict.fromkeys(each for each in score.folds if isinstance(each, str)):
                folds = [str(n) for n, each in enumerate(score.folds, start=1) if each == cause]
                where = f"fold{'s' * (len(folds) > 1)} {', '.join(folds)}"
                lines.append(f"{score.name} failed on {where}. {cause}")
        return lines

    def warnings(self) -> list[str]:
        """Give each method's warnings, taking those that differ only in their numbers as one."""
        kinds: dict[tuple[str, str], dict[str, str]] = {}
        for score in self.scored:
            for fold in () if score.contender.is_yardstick else score.finished.values():
                for said in fold.warnings:
                    kind = score.method, re.sub(r"\d[\d.,]*", "", said)
                    kinds.setdefault(kind, {}).setdefault(score.name, said)
        lines = []
        for settings in kinds.values():
            (name, said), *others = settings.items()
            more = f" (and likewise at {len(others)} more of its settings)" if others else ""
            lines.append(f"{name} warned on at least one fold{more}: {said}")
        return lines


def _cheapest_then_most_accurate(score: Score) -> tuple[float, float, bool]:
    return score.mean("cost_per_case"), -score.mean("accuracy"), not score.contender.is_yardstick

"""Each setting's results over the folds, and all that a comparison has found."""

import re
from collections.abc import Mapping
from functools import cached_property
from itertools import groupby
from typing import Any

import attrs
import numpy as np

from costfa._base.arrays import Floats, Indices, Mask
from costfa._buying.tariff import Tariff
from costfa._compare.contenders import EVERYTHING, Contender
from costfa._compare.fold_result import ERRORS, WITH_ERRORS, FoldResult
from costfa._compare.sought import SoughtClass
from costfa._stats.estimates import Estimate
from costfa._stats.intervals import bonett_price, corrected_t_test, estimate_share
from costfa._stats.metrics import balanced_cases

ACCURACIES = ("accuracy", "balanced_accuracy")
COSTS = ("cost_per_case", "train_cost", "test_cost", "total_cost", "rounds_per_case")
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
    distinct : float
        The share of the tested cases that count, since a case or a group may be tested again.
    refers : bool
        Whether any setting may refer cases.
    sought : SoughtClass or None
        The class that the goal names.
    """

    classes: tuple[str, ...]
    class_sizes: Indices
    n_folds: int
    repeats: int
    error_cost: Floats | None = None
    train_to_test: float | None = None
    distinct: float = 1.0
    refers: bool = False
    sought: SoughtClass | None = None

    @property
    def shares(self) -> dict[str, str]:
        """The metrics that tables show for each setting, with their titles."""
        if self.sought is None:
            return {"accuracy": "Accuracy", "balanced_accuracy": "Balanced accuracy"}
        titles = {"recall": "Recall", "ppv": "Precision", "alert_rate": "Flagged"}
        return {f"{rate}_{self.sought.name}": title for rate, title in titles.items()}

    @property
    def aim(self) -> str:
        """The one of :attr:`shares` that the frontier and the plots go by."""
        first, second, *_ = self.shares
        return second if self.sought and self.sought.aim == "precision" else first

    @property
    def aim_title(self) -> str:
        title = self.shares[self.aim]
        return title if self.sought is None else f"{title} of {self.sought.name!r}"

    @property
    def effective_folds(self) -> float:
        return self.n_folds if self.train_to_test is None else 1 + self.train_to_test

    @property
    def further(self) -> tuple[str, ...]:
        """The metrics that are only reported."""
        rates = ("specificity", "ppv", "npv")
        by_class = (f"{rate}_{name}" for rate in rates for name in self.classes)
        with_referred = ("accuracy_with_referred",) if self.refers else ()
        flagged = () if self.sought is None else (f"alert_rate_{self.sought.name}",)
        return ("auroc", "brier", "referred", *by_class, *with_referred, *flagged)

    @property
    def recalls(self) -> tuple[str, ...]:
        return tuple(f"recall_{name}" for name in self.classes)

    @property
    def metrics(self) -> tuple[str, ...]:
        errors = () if self.error_cost is None else (ERRORS, WITH_ERRORS)
        return (*ACCURACIES, *COSTS, *self.recalls, *errors, *self.further)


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
        """Each metric by fold, with NaN where the fold failed or had no case to count."""
        table = {metric: np.full(len(self.folds), np.nan) for metric in self.design.metrics}
        for at, fold in self.finished.items():
            for metric, column in table.items():
                column[at] = fold.metrics[metric].mean
        return table

    def mean(self, metric: str, folds: Mask | slice = slice(None)) -> float:
        """Return a metric's mean over the folds that have it, or over some of those."""
        values = self.values[metric][folds]
        known = values[~np.isnan(values)]
        return float(known.mean()) if len(known) else np.nan

    @property
    def has_accuracy(self) -> bool:
        """Whether it labelled any case. It may have failed, or referred them all."""
        return not np.isnan(self.mean("accuracy"))

    @property
    def merit(self) -> float:
        """The mean of the design's aim, such as the accuracy."""
        return self.mean(self.design.aim)

    @property
    def n_tested(self) -> int:
        return sum(fold.n_test for fold in self.finished.values())

    def per_case(self, field: str) -> Floats:
        """Return one of the results' arrays as a mean over all the held-out cases."""
        total = sum(getattr(fold, field) for fold in self.finished.values())
        return np.asarray(total / self.n_tested)

    def n_cases(self, metric: str = "accuracy") -> float:
        """Return the effective number of distinct cases behind a metric."""
        by_fold = [fold.metrics[metric].n_cases for fold in self.finished.values()]
        total = float(np.nansum(by_fold)) * self.design.distinct
        if metric == "balanced_accuracy":  # A fold that lacks a rare class counts too many.
            return min(total, balanced_cases([self.n_cases(each) for each in self.design.recalls]))
        return total

    def estimate(self, metric: str) -> Estimate:
        """Return a metric's mean and interval."""
        if metric in (*COSTS, "brier", ERRORS, WITH_ERRORS):
            return self._test(metric, self.values, self).within(0, np.inf)
        n_folds = self.design.effective_folds
        return estimate_share(self.values[metric], n_folds, self.n_cases(metric))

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
        n_cases = min(self.n_cases(metric), other.n_cases(metric))
        if self.design.error_cost is None or metric not in (ERRORS, WITH_ERRORS):
            return bonett_price(found, n_cases).within(-1, 1)
        price = found.mean - corrected_t_test(values[ERRORS], self.design.effective_folds).mean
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

    @property
    def measured(self) -> list[Score]:
        """The settings for which the design's aim is known."""
        return [score for score in self.scores if not np.isnan(score.merit)]

    def by_method(self) -> dict[str, list[Score]]:
        """Return :attr:`scored`, method by method."""
        return {key: list(run) for key, run in groupby(self.scored, lambda score: score.method)}

    @cached_property
    def frontier(self) -> list[Score]:
        """The Pareto frontier: by rising cost, the settings that beat all cheaper ones."""
        kept: list[Score] = []
        for score in sorted(self.measured, key=_cheapest_then_best):
            if not kept or score.merit > kept[-1].merit + ROUNDING:
                kept.append(score)
        return kept

    def failures(self) -> list[str]:
        """Name each setting's failed folds, cause by cause."""
        lines = []
        for score in self.scores:
            for cause in dict.fromkeys(each for each in score.folds if isinstance(each, str)):
                folds = [str(n) for n, each in enumerate(score.folds, start=1) if each == cause]
                word = "folds" if len(folds) > 1 else "fold"
                lines.append(f"{score.name} failed on {word} {', '.join(folds)}. {cause}")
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
            more = f" (and also at {len(others)} more of its settings)" if others else ""
            lines.append(f"{name} warned on at least one fold{more}: {said}")
        return lines


def _cheapest_then_best(score: Score) -> tuple[float, float, bool]:
    return score.mean("cost_per_case"), -score.merit, not score.contender.is_yardstick

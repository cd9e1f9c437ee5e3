"""Each setting's outcomes over the folds, and all that a comparison has found."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import attrs
import numpy as np

from costfa._compare.contenders import EVERYTHING, Contender
from costfa._compare.problem import Fold, Problem
from costfa._compare.statistics import Estimate, estimate, estimate_share
from costfa._compare.trial import Outcome, Trial
from costfa._data.arrays import Floats, Indices
from costfa._data.prices import PriceList

SHARES = ("accuracy", "balanced_accuracy")
COSTS = ("cost_per_case", "train_cost", "test_cost", "total_cost")


@attrs.frozen(eq=False)
class Design:
    """What the folds hold."""

    classes: tuple[str, ...]
    class_sizes: Indices
    n_folds: int
    repeats: int

    @property
    def n_cases(self) -> int:
        return int(self.class_sizes.sum())

    @property
    def recalls(self) -> tuple[str, ...]:
        return tuple(f"recall_{name}" for name in self.classes)

    @property
    def metrics(self) -> tuple[str, ...]:
        return (*SHARES, *COSTS, *self.recalls)


@attrs.frozen(eq=False, slots=False)
class Score:
    """One setting of one contender: for each fold in turn, its outcome or why it failed."""

    contender: Contender
    setting: str
    folds: tuple[Outcome | str, ...]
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

    @property
    def outcomes(self) -> list[Outcome]:
        return [each for each in self.folds if isinstance(each, Outcome)]

    @cached_property
    def values(self) -> dict[str, Floats]:
        """Each metric by fold, with NaN where the fold failed or lacks the class."""
        table = np.full((len(self.folds), len(self.design.metrics)), np.nan)
        for row, outcome in zip(table, self.folds, strict=True):
            if isinstance(outcome, Outcome):
                row[:] = _metrics(outcome)
        return dict(zip(self.design.metrics, table.T, strict=True))

    def mean(self, metric: str) -> float:
        """Return a metric's mean over the folds that have it."""
        known = self.values[metric][~np.isnan(self.values[metric])]
        return float(known.mean()) if len(known) else np.nan

    def estimate(self, metric: str) -> Estimate:
        """Return a metric's mean and interval."""
        design, values = self.design, self.values[metric]
        if metric in COSTS:
            return estimate(values, design.n_folds).within(0, np.inf)
        sizes = dict(zip(design.recalls, design.class_sizes.tolist(), strict=True))
        sizes["accuracy"] = design.n_cases
        sizes["balanced_accuracy"] = len(design.classes) ** 2 / (1 / design.class_sizes).sum()
        return estimate_share(values, design.n_folds, sizes[metric])

    def less(self, other: "Score", metric: str) -> Estimate:
        """Test the difference from another setting, fold by fold."""
        return estimate(self.values[metric] - other.values[metric], self.design.n_folds)

    def total(self, field: str) -> Floats:
        """Add up one of the outcomes' arrays over the folds."""
        return np.asarray(np.sum([getattr(each, field) for each in self.outcomes], axis=0), float)


@attrs.frozen(kw_only=True, eq=False)
class Results:
    """The scores, and what is needed to explain and repeat them."""

    scores: tuple[Score, ...]
    design: Design
    prices: PriceList
    list_prices: Floats
    full_price: float
    notes: tuple[str, ...]
    run: Mapping[str, str]
    """The settings and versions, in words."""

    @property
    def everything(self) -> Score:
        return next(score for score in self.scores if score.method == EVERYTHING)

    @property
    def scored(self) -> list[Score]:
        """The settings that finished at least one fold."""
        return [score for score in self.scores if score.outcomes]

    def by_method(self) -> dict[str, list[Score]]:
        """Return :attr:`scored`, method by method."""
        methods: dict[str, list[Score]] = {}
        for score in self.scored:
            methods.setdefault(score.method, []).append(score)
        return methods

    def frontier(self) -> list[Score]:
        """Return, by rising cost, the settings that are more accurate than all cheaper ones."""
        kept: list[Score] = []
        for score in sorted(self.scored, key=_cheap_and_right):
            if not kept or score.mean("accuracy") > kept[-1].mean("accuracy") + 1e-12:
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
            for outcome in () if score.contender.is_yardstick else score.outcomes:
                for said in outcome.warnings:
                    kind = score.method, re.sub(r"\d[\d.,]*", "", said)
                    kinds.setdefault(kind, {}).setdefault(score.name, said)
        lines = []
        for settings in kinds.values():
            (name, said), others = next(iter(settings.items())), len(settings) - 1
            more = f" (and likewise at {others} more of its settings)" if others else ""
            lines.append(f"{name} warned on at least one fold{more}: {said}")
        return lines


def scores_of(
    contenders: Sequence[Contender],
    folds: Sequence[Fold],
    problem: Problem,
    trials: Mapping[tuple[str, int], Trial],
) -> tuple[Score, ...]:
    """Sort the trials' outcomes by setting."""
    repeats = folds[-1].repeat
    design = Design(
        problem.class_names, np.bincount(problem.labels), len(folds) // repeats, repeats
    )
    return tuple(
        Score(
            contender,
            setting,
            tuple(trials[contender.name, fold.number].outcomes[setting] for fold in folds),
            design,
        )
        for contender in contenders
        for setting in contender.goals
    )


def _cheap_and_right(score: Score) -> tuple[float, float, bool]:
    return score.mean("cost_per_case"), -score.mean("accuracy"), not score.contender.is_yardstick


def _metrics(outcome: Outcome) -> list[float]:
    sizes, right = outcome.confusion.sum(axis=1), outcome.confusion.diagonal()
    recalls = np.where(sizes, right / np.maximum(sizes, 1), np.nan)
    train, test = outcome.train_cost, outcome.test_cost
    shares = float(right.sum() / sizes.sum()), float(np.nanmean(recalls))
    return [*shares, test / sizes.sum(), train, test, train + test, *recalls]

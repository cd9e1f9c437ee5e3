"""One contender on one fold: fitting it, and counting up its decisions."""

import threading
import warnings
from collections.abc import Mapping
from typing import Any, TypeAlias

import attrs
import numpy as np
from threadpoolctl import threadpool_limits

from costfa._base.arrays import Cells, Floats, Indices
from costfa._buying.masks import patterns
from costfa._compare.contenders import Contender
from costfa._compare.splits import Split
from costfa._contracts.cases import REASONS
from costfa._data.table import Table
from costfa._estimators.classifier import CostAwareClassifier
from costfa._goals.error_costs import ErrorCosts
from costfa._records.sampling import are_enough
from costfa._stats.metrics import auroc, brier_scores, group_sums, reliability

_MOST_FEATURE_SETS = 100
"""Keeping more of a fold's sets gives the rare ones exact counts, and takes more memory."""

# Warning filters belong to the whole process, so threads must take turns to record them.
_ONE_AT_A_TIME = threading.Lock()


@attrs.frozen(kw_only=True, eq=False)
class FoldResult:
    """How one setting did on one fold's held-out cases, as counts and sums."""

    n_train: int
    train_cost: float
    test_cost: float
    mean_rounds: float
    goal_met: bool
    confusion: Floats
    """By weight, with a mean weight of 1. A referred case counts as right."""
    bought: Indices
    """For each feature, the cases that bought it."""
    spent: Floats
    flow: Indices
    """Cases by their number of paid features (rows) and their reason to stop (columns)."""
    feature_sets: Mapping[tuple[int, ...], Floats]
    """For the commonest sets of paid features: the cases, those that are right, and their bill."""
    reliability: Floats
    errors: float = np.nan
    """What the mistakes and the referrals cost in all."""
    referred: float = 0.0
    auroc: float = np.nan
    brier: float = np.nan
    warnings: tuple[str, ...] = ()


Job: TypeAlias = tuple[Contender, int, Split]
"""A contender, a fold's position, and the fold's cases."""


@attrs.frozen(eq=False)
class Labelled:
    """The cases, with what scores them. ``amounts`` are of the columns that ``costs`` names."""

    table: Table
    classes: Cells
    labels: Indices
    groups: Indices | None
    weights: Floats | None
    costs: ErrorCosts | None
    refer_cost: float | None
    amounts: Floats

    def take(self, rows: Indices) -> "Labelled":
        """Return some of the cases."""
        return attrs.evolve(
            self,
            table=self.table.take(rows),
            labels=self.labels[rows],
            groups=None if self.groups is None else self.groups[rows],
            weights=None if self.weights is None else self.weights[rows],
            amounts=self.amounts[rows],
        )


JobResults: TypeAlias = dict[tuple[str, str, int], FoldResult | str]
"""By contender, setting and fold: the result, or why there is none."""


def run_fold(contender: Contender, fold: int, split: Split, cases: Labelled) -> JobResults:
    """Fit each of a contender's settings on the other cases, and decide the fold's."""
    old, new = cases.take(split.train), cases.take(split.test)
    X, y = old.table, old.classes[old.labels]
    groups = old.groups if are_enough(old.groups) else None
    results: JobResults = {}
    model = None
    # One thread, since the order of a parallel sum could make results depend on n_jobs.
    with _ONE_AT_A_TIME, threadpool_limits(1):
        for setting, goal in contender.goals.items():
            key = contender.name, setting, fold
            with warnings.catch_warnings(record=True, action="always") as caught:
                try:
                    if model is not None and contender.fit_once:
                        fitted = model.with_goal(**goal)
                    else:
                        fitted = model = CostAwareClassifier(**contender.settings, **goal)
                        model.fit(X, y, sample_weight=old.weights, groups=groups)
                    result = _decide(fitted, new, contender.is_labelled_by_costs(setting))
                    said = dict.fromkeys(str(each.message) for each in caught or ())
                    results[key] = attrs.evolve(result, warnings=tuple(said))
                except Exception as error:  # noqa: BLE001 (any plugin's code runs here)
                    results[key] = f"{type(error).__name__}: {error}"
    return results


def _decide(model: Any, new: Labelled, by_costs: bool) -> FoldResult:
    """Count up a model's decisions, or ``by_costs`` the Bayes decisions on its probabilities."""
    decisions, k, truth = model.decide(new.table), len(new.classes), new.labels
    proba = np.zeros((len(truth), k))  # the training cases may lack a class
    proba[:, np.searchsorted(new.classes, model.classes_)] = decisions.proba
    labels, referred = np.searchsorted(new.classes, decisions.label), decisions.referred
    if new.costs and by_costs:
        labels, referred = new.costs.decide(proba, new.amounts, new.refer_cost)
    weights = np.ones(len(truth)) if new.weights is None else new.weights / new.weights.mean()
    errors = np.full(len(truth), np.nan)
    if new.costs:
        errors = new.costs.paid(truth, labels, referred, new.amounts, new.refer_cost)
    final = np.where(referred, truth, labels)
    right, cells = final == truth, truth * k + final
    paid = decisions.bought & (model._fitted().tariff.list_prices > 0)
    depth = paid.sum(axis=1)
    flow = [np.bincount(depth[decisions.reason == r], minlength=paid.shape[1] + 1) for r in REASONS]
    first, pattern = patterns(paid)
    sums = group_sums(pattern, len(first), right, decisions.cost)
    commonest = np.argsort(-sums[0], kind="stable")[:_MOST_FEATURE_SETS]
    return FoldResult(
        n_train=len(model.training_bill_.bought),
        train_cost=model.training_bill_.total,
        test_cost=decisions.bill.total if new.weights is None else float(weights @ decisions.cost),
        mean_rounds=float(np.average(decisions.rounds, weights=weights)),
        goal_met=model.goal_met_,
        confusion=np.asarray(np.bincount(cells, weights, k * k).reshape(k, k), np.float64),
        bought=decisions.bought.sum(axis=0),
        spent=np.array(list(decisions.bill.by_feature.values())),
        flow=np.array(flow).T,
        feature_sets={tuple(np.flatnonzero(paid[first[at]])): sums[:, at] for at in commonest},
        reliability=reliability(proba[np.arange(len(truth)), labels], labels == truth),
        errors=float(weights @ errors),
        referred=float(np.average(referred, weights=weights)),
        auroc=auroc(proba, truth, weights)[0],
        brier=float(np.average(brier_scores(proba, truth), weights=weights)),
    )

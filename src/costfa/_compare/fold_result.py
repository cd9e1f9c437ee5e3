"""One contender on one fold: fitting it, and measuring its outcomes."""

import threading
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import attrs
import numpy as np
from threadpoolctl import threadpool_limits

from costfa._base.arrays import Floats, Mask
from costfa._buying.masks import patterns
from costfa._compare.contenders import Contender
from costfa._compare.held_out import badness, readings
from costfa._compare.splits import Split
from costfa._contracts.cases import REASONS
from costfa._data.cells import as_text
from costfa._estimators.classifier import CostAwareClassifier
from costfa._estimators.labelled import LabelledCases
from costfa._records.grouping import Groups
from costfa._records.sampling import are_enough
from costfa._stats.estimates import Estimate
from costfa._stats.flagging import flagging
from costfa._stats.metrics import RATES, measure
from costfa._stats.outcomes import Outcomes
from costfa._stats.tallies import Tally, calibration

ERRORS, WITH_ERRORS = "error_cost_per_case", "cost_with_errors"
_COLUMNS = {
    "mean_price": "cost_per_case",
    "mean_rounds": "rounds_per_case",
    "total_cost": WITH_ERRORS,
    "precision": "ppv",
}
"""The metrics that ``results.csv`` calls by another name."""

_MOST_FEATURE_SETS = 100
"""Keeping more of a fold's sets gives the rare ones exact counts, and takes more memory."""

# Warning filters belong to the whole process, so threads must take turns to record them.
_ONE_AT_A_TIME = threading.Lock()


@attrs.frozen(kw_only=True, eq=False)
class FoldResult:
    """One setting's figures on one fold. It keeps nothing by case, so that it stays small.

    The sums are weighted, with a mean weight of 1.
    """

    metrics: Mapping[str, Estimate]
    """By the columns of ``results.csv``."""
    n_train: int
    n_test: int
    goal_met: bool
    bought: Floats
    """For each feature, the cases that bought it."""
    spent: Floats
    flow: Floats
    """Cases by their number of paid features (rows) and their reason to stop (columns)."""
    feature_sets: Mapping[tuple[int, ...], Tally]
    """The price and accuracy of the commonest sets of paid features."""
    calibration: Sequence[Tally]
    warnings: tuple[str, ...] = ()


Job: TypeAlias = tuple[Contender, int, Split]
"""A contender, a fold's position, and the fold's cases."""

JobResults: TypeAlias = dict[tuple[str, str, int], FoldResult | str]
"""By contender, setting and fold: the result, or why there is none."""


def run_fold(contender: Contender, fold: int, split: Split, cases: LabelledCases) -> JobResults:
    """Fit each of a contender's settings on the other cases, and decide the fold's."""
    old, new = cases.take(split.train), None
    X, y = old.table, old.classes[old.truth]
    groups = Groups()
    if old.groups is not None and are_enough(old.groups):
        groups = Groups.of(old.groups, [], were_found=False)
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
                    new = new or readings(cases, split.test, fitted._fitted().tariff, fold)
                    result = _decide(fitted, new, contender, setting)
                    said = dict.fromkeys(str(each.message) for each in caught or ())
                    results[key] = attrs.evolve(result, warnings=tuple(said))
                except Exception as error:  # noqa: BLE001 (any plugin's code runs here)
                    results[key] = f"{type(error).__name__}: {error}"
    return results


def fold_metrics(
    outcomes: Outcomes, classes: Sequence[str], train_cost: float, test_cost: float
) -> dict[str, Estimate]:
    """Return a fold's metrics and bills, by the columns of ``results.csv``."""
    found = {_COLUMNS.get(name, name): each for name, each in measure(outcomes).items()}
    for rate in ("recall", "specificity", "precision", "npv", "alert_rate"):
        for label, name in enumerate(classes):
            found[f"{_COLUMNS.get(rate, rate)}_{name}"] = RATES[rate].estimate(outcomes, label)
    if outcomes.error_costs is not None:
        found[ERRORS] = outcomes.mean(outcomes.error_costs)
    bills = {"train_cost": train_cost, "test_cost": test_cost, "total_cost": train_cost + test_cost}
    return found | {name: Estimate(bill) for name, bill in bills.items()}


def _decide(
    model: Any, versions: Sequence[LabelledCases], contender: Contender, setting: str
) -> FoldResult:
    """Score a model on the version of the held-out cases on which it does worse."""
    new, runs = versions[0], []
    sought, by_costs = contender.sought, contender.is_labelled_by_costs(setting)
    for each in versions:
        decided = model.decide(each.table)
        outcomes = each.outcomes(decided, model.classes_, by_costs=by_costs)
        if sought is not None and sought.goal not in contender.goals[setting]:
            actions = flagging(outcomes, sought.goal, sought.label, sought.level)
            outcomes = each.relabelled(outcomes, actions)
        runs.append((decided, outcomes))
    decisions, outcomes = max(runs, key=lambda run: badness(run[1], sought))
    weights, bill, training = outcomes.weights, decisions.bill, model.training_bill_
    test_cost = bill.total if new.weights is None else float(weights @ outcomes.price)
    paid = outcomes.bought & (model._fitted().tariff.list_prices > 0)
    depth = paid.sum(axis=1)
    n_depths = paid.shape[1] + 1
    flow = [np.bincount(depth, weights * (decisions.reason == each), n_depths) for each in REASONS]
    bought = np.array([weights @ column for column in outcomes.bought.T])
    # A bill has each feature's total alone, so its buyers are taken to pay the mean.
    mean_paid = np.array(list(bill.by_feature.values())) / outcomes.bought.sum(axis=0).clip(1)
    return FoldResult(
        metrics=fold_metrics(outcomes, list(map(as_text, new.classes)), training.total, test_cost),
        n_train=len(training.bought),
        n_test=len(outcomes),
        goal_met=model.goal_met_,
        bought=bought,
        spent=bought * mean_paid,
        flow=np.array(flow, np.float64).T,
        feature_sets=_feature_sets(outcomes, paid),
        calibration=calibration(outcomes),
    )


def _feature_sets(outcomes: Outcomes, paid: Mask) -> dict[tuple[int, ...], Tally]:
    first, pattern = patterns(paid)
    commonest = np.argsort(-np.bincount(pattern, outcomes.weights), kind="stable")
    right, decided = outcomes.right, ~outcomes.referred
    found = {}
    for at in commonest[:_MOST_FEATURE_SETS]:
        features = tuple(np.flatnonzero(paid[first[at]]).tolist())
        found[features] = Tally.of(outcomes, pattern == at, outcomes.price, right, decided)
    return found

"""Measuring how a policy fares under each reading of its training table's unclear blanks.

The final policy has seen every case, so a second one is trained without a fold, and decides that
fold's cases as they were in training, complete, and with their own blanks. A certified policy has
held cases out already.
"""

import copy
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from costfa._base.arrays import Indices
from costfa._base.blame import Blame
from costfa._base.state import Chosen
from costfa._buying.gatekeeper import Gatekeeper
from costfa._compose.parts import chosen_parts, honoured_by
from costfa._compose.registry import KINDS
from costfa._contracts.learning import BaseLearner
from costfa._contracts.policy import TrainContext
from costfa._contracts.recorded import Recorded
from costfa._estimators.labelled import LabelledCases
from costfa._estimators.preparation import Setup
from costfa._estimators.shared_goal import with_shared_goal
from costfa._estimators.training import train_policy
from costfa._goals.goals import Goal
from costfa._records.blanks import Filled, blanked
from costfa._runtime.batch import decide
from costfa._runtime.fitted_model import FittedModel
from costfa._runtime.input_warnings import InputWarnings
from costfa._runtime.kinds import TrainingTerms
from costfa._settings.settings import DEFAULTS, GOALS
from costfa._stats.correction import Correction
from costfa._stats.estimates import Proportion
from costfa._stats.outcomes import Outcomes
from costfa.errors import CostfaWarning, SettingError

_MOST_CASES = 10_000
"""To train the second policy on, and to try it on. More are more exact, and take longer."""
_HIGH_ERROR_COST = 1000
"""In full prices. At this cost a policy buys nearly all that helps."""
_OVER_BUDGET = (
    "Under one reading of the training table's blanks, new cases may cost more than the budget. "
    "Say what they are with the schema's not_ordered."
)


def corrected(trained: FittedModel, setup: Setup) -> FittedModel:
    """Return the model with the correction to its estimates, if its blanks call for one."""
    filled, recorded = setup.filled, setup.context.recorded
    if filled is None or recorded is None or recorded.readings is None or recorded.folds is None:
        return trained
    method = setup.context.parts.get("method", None)
    states_estimates = trained.policy.result.outcomes(trained.context()) is not None
    if not (states_estimates or trained.goal.budget is not None) or not trained.tariff.full_price:
        return trained
    with warnings.catch_warnings(action="ignore", category=CostfaWarning):
        model, held = _with_own_parts(trained), recorded.readings.held_out
        if held is None:
            fitted, held = _split(recorded, setup.context.seed)
            if not len(held):
                return trained
            policy = train_policy(_part(setup, filled, fitted, model.settings))
            model = attrs.evolve(
                model, policy=policy, terms=TrainingTerms.of(setup.gate).take(fitted)
            )
        models = [model]
        if "error_cost" in honoured_by(method):
            models += _buying_freely(_with_own_parts(model))
        runs = [list(_outcomes(each, setup, filled, held)) for each in models]
    correction = Correction.of(runs, trained.tariff.full_price)
    return within_budget(attrs.evolve(trained, correction=correction))


def within_budget(trained: FittedModel) -> FittedModel:
    """Return a model that keeps to its ``budget`` and ``max_alert_rate`` under both readings."""
    context, lower = trained.context(), _lowered_limits(trained)
    if not lower:
        return trained
    context = attrs.evolve(context, goal=attrs.evolve(context.goal, **lower))
    if trained.has_kinds:
        return with_shared_goal(trained, context.goal)
    try:
        with Blame(trained.policy):
            policy = trained.policy.result.with_goal(context)
    except SettingError:
        return attrs.evolve(trained, lapse=_OVER_BUDGET)
    return attrs.evolve(trained, policy=attrs.evolve(trained.policy, result=policy))


def _lowered_limits(trained: FittedModel) -> dict[str, Any]:
    """Return those of the goal's limits that the worse reading would pass, lowered to fit."""
    correction, goal, full_price = trained.correction, trained.goal, trained.tariff.full_price
    lowered: dict[str, Any] = {}
    if correction is None:
        return lowered
    if goal.budget is not None:
        budget = correction.price_for(goal.budget, full_price)
        if budget < goal.budget:
            lowered["budget"] = budget
    for label, limit in (goal.max_alert_rate or {}).items():
        outcomes = trained.policy.result.outcomes(trained.context())
        price = full_price if outcomes is None else outcomes.mean(outcomes.price).mean
        ratio = correction.alert_ratio(label, price, full_price)
        if ratio > 1:
            lowered["max_alert_rate"] = {label: limit / ratio}
    return lowered


def worse_accuracy(
    context: TrainContext,
    learner: Chosen[BaseLearner],
    rows: Indices,
    features: Sequence[int],
    goal: Goal,
) -> Proportion | None:
    """Cross-validate some features under both readings, if there are two, and return the worse."""
    recorded = context.recorded
    if recorded is None or recorded.readings is None or recorded.folds is None:
        return None
    folds = recorded.folds[rows]
    if not np.ptp(folds) or not recorded.readings.empty[:, list(features)].any():
        return None
    right, inner = np.zeros((2, len(rows)), bool), attrs.evolve(context, folds=None)
    for fold in np.unique(folds):
        model, held = inner.fit(learner, rows[folds != fold], features), rows[folds == fold]
        labels = goal.label(model.predict_proba(recorded.readings.values(held, features)))
        right[:, folds == fold] = labels.reshape(2, -1) == context.labels[held]
    shares = [
        Proportion.of(each, context.weights_of(rows), context.groups_of(rows)) for each in right
    ]
    return min(shares, key=lambda share: share.value)


def _with_own_parts(model: FittedModel) -> FittedModel:
    """Copy the parts that the user gave, since one that keeps state belongs to the first policy."""
    parts = {kind: copy.deepcopy(model.settings[kind]) for kind in KINDS}
    return attrs.evolve(model, settings={**model.settings, **parts})


def _split(recorded: Recorded, seed: int) -> tuple[Indices, Indices]:
    """Return cases to train on, with one of every class, and others of the last fold."""
    assert recorded.folds is not None
    shuffled = np.random.default_rng([seed, 15]).permutation(len(recorded.labels))
    is_last = recorded.folds[shuffled] == recorded.folds.max()
    rest, last = shuffled[~is_last], shuffled[is_last]
    in_turn = np.append(rest, last)
    one_of_each = in_turn[np.unique(recorded.labels[in_turn], return_index=True)[1]]
    fitted = np.union1d(rest[:_MOST_CASES], one_of_each)
    return fitted, np.setdiff1d(last[:_MOST_CASES], fitted)


def _part(setup: Setup, filled: Filled, rows: Indices, settings: Mapping[str, Any]) -> TrainContext:
    """Return the context of a run on some of the cases, which is on no bill."""
    context, groups = setup.context, setup.context.groups_of(rows)
    table, coders = filled.training.take(rows), copy.deepcopy(filled.gaps.coders)
    recorded, budget = filled.recorded.take(rows), settings["train_budget"]
    terms = setup.gate.terms.take(rows)
    gate = Gatekeeper(table, coders, setup.gate.exact, terms, budget=budget, seed=context.seed)
    gate.buy_forced()
    return attrs.evolve(
        context,
        gate=gate,
        labels=context.labels[rows],
        weights=None if context.weights is None else context.weights[rows],
        groups=None if groups is None else np.unique(groups, return_inverse=True)[1],
        folds=recorded.folds,
        recorded=recorded,
        parts=chosen_parts(settings),
    )


def _buying_freely(model: FittedModel) -> list[FittedModel]:
    """Return the model under a high error cost, if it can take a new goal."""
    goal = {name: DEFAULTS[name] for name in GOALS}
    goal["error_cost"] = _HIGH_ERROR_COST * model.tariff.full_price
    other = attrs.evolve(model, settings={**model.settings, **goal}, shared=None)
    try:
        policy = model.policy.result.with_goal(other.context())
    except SettingError:
        return []
    return [attrs.evolve(other, policy=attrs.evolve(model.policy, result=policy))]


def _outcomes(
    model: FittedModel, setup: Setup, filled: Filled, rows: Indices
) -> Iterator[Outcomes]:
    """Decide some cases as in training, complete, and with their own unclear blanks."""
    context, complete = setup.context, filled.complete.take(rows)
    empty = blanked(complete, model.names, filled.gaps.unclear[rows])
    for table in (filled.training.take(rows), complete, empty):
        cases = LabelledCases(
            table=table,
            schema=model.schema,
            classes=model.classes,
            truth=context.labels[rows],
            weights=context.weights_of(rows),
            groups=context.groups_of(rows),
        )
        yield cases.outcomes(decide(model, table, gaps=InputWarnings(model)), model.classes)

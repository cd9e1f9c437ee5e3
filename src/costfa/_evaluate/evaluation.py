"""``costfa.evaluate``: it runs each part of a review in turn."""

from collections.abc import Iterable
from typing import Any

import attrs
import numpy as np

from costfa._base.messages import warn
from costfa._certify.constraints import constraints_of
from costfa._data.table import column_name
from costfa._estimators.classifier import CostAwareClassifier
from costfa._estimators.summary import rulebook
from costfa._evaluate import baselines, served
from costfa._evaluate.challenge import Challenge, in_service
from costfa._evaluate.characteristics import characteristics
from costfa._evaluate.inputs import is_training_table, read_inputs, yearly_cases
from costfa._evaluate.joined import JoinedLabels, fair_sample
from costfa._evaluate.lacking import find_lacking
from costfa._evaluate.limits import limits_in_log, limits_in_run
from costfa._evaluate.logged import draw_sample
from costfa._evaluate.promises import TRAINING, Promises
from costfa._evaluate.provenance import provenance
from costfa._evaluate.result import Evaluation
from costfa._evaluate.review import Review
from costfa._evaluate.shifts import ValueDrift, changed_classes
from costfa._evaluate.stated import Stated
from costfa._evaluate.subgroups import split, subgroups
from costfa._evaluate.trial import Trial
from costfa._evaluate.unanswered import Unanswered
from costfa._evaluate.worth import worth_of_items
from costfa._records.log import Log
from costfa._runtime.fitted_model import FittedModel
from costfa._runtime.input_warnings import InputWarnings
from costfa.errors import SettingError


def evaluate(
    clf: CostAwareClassifier,
    X: Any,
    y: Any = None,
    *,
    by: str | Iterable[str] = (),
    groups: Any = None,
    sample_weight: Any = None,
    practice: Any = None,
    cases_per_year: float | None = None,
) -> Evaluation:
    """Run a fitted model on new cases, and check what it promised. Nothing is refitted.

    Parameters
    ----------
    clf : CostAwareClassifier
    X : frame or array
        The cases' values, each billed if the policy reads it. Or what :func:`read_log` returns:
        a blank y is then an outcome that has not come, and any model but the log's own is judged
        through the audits, and beside that one.
    y : array, optional
        Without it, only spending and drift are reported. A model with a reference needs none, and
        is judged by its agreement: X then has a column of the answers, or the object is called on
        every case. With y, both are also scored on it, side by side.
    by : str or list of str
        Columns of X, features or not, by which to break the figures down.
    groups : str or array, optional
        A column, or one value a case. Intervals and the drift check then count groups. The default
        is the column that the model was fitted with, or else any id that repeats.
    sample_weight : str or array, optional
        Likewise: how many new cases each one stands for. A case of weight 0 is left out. The
        default is the column that the model was fitted with, if X has it.
    practice : str or array, optional
        Likewise: the class that each case was taken for, without the model.
    cases_per_year : float, optional
        To give the comparison in a year's money and cases too.

    Returns
    -------
    Evaluation

    Notes
    -----
    In ``by``, a numeric column with over 20 values is cut into ranges, except that up to 40 whole
    numbers that are not a feature count as codes. A subgroup under 30 cases is marked as small.

    If the model was fitted with groups and X shows none, the cases are assumed to come in groups of
    the same size.

    The training table is recognised in any order of rows and columns. A part of it, a table with
    further cases, and a table of which ``train_budget`` left every feature incomplete are not.
    """
    if not isinstance(clf, CostAwareClassifier):
        raise SettingError(
            f"evaluate takes a fitted CostAwareClassifier, not a {type(clf).__name__}. Open a "
            "model file with costfa.load."
        )
    cases_per_year = yearly_cases(cases_per_year)
    trained, stated = clf._fitted(), Stated(clf.summary())
    book, positive = rulebook(trained), _positive(trained)
    sample, notes = None, list[str]()
    if isinstance(X, Log):
        if practice is not None:
            raise SettingError("A log shows what was decided, so leave practice out.")
        if trained.reference is not None:  # Only the answers that it really gave can count.
            trained = attrs.evolve(trained, reference=attrs.evolve(trained.reference, model=None))
        sample = draw_sample(trained, clf._names_in_logs(), X, y, groups, sample_weight)
        X, y, groups, sample_weight = sample.log, sample.y, sample.groups, sample.weights
        notes = sample.notes
    elif isinstance(y, JoinedLabels):
        fair = fair_sample(trained, X, y.labels, groups, sample_weight, practice)
        X, y, groups, sample_weight = fair.table, fair.y, fair.groups, fair.weights
        practice, notes = fair.practice, fair.notes
    given = read_inputs(
        trained, X, y, groups=groups, sample_weight=sample_weight, practice=practice
    )
    unanswered = Unanswered.find(trained, given.cases, sample)
    if unanswered and unanswered.shows_agreement:
        given, sample = unanswered.answered(given)
        notes = [*notes, unanswered.note()]
    elif unanswered:
        given, unanswered = given.unlabelled(), None
    table = given.cases.table
    columns = [column_name(name) for name in ([by] if isinstance(by, str) else by or ())]
    splits = {name: split(name, table, trained) for name in columns}

    trial, noted = Trial.of(trained, given.cases), InputWarnings(trained)
    replayed = trial.with_columns(sample.filled if sample else {}).decide(warnings=noted)
    own = sample if sample and sample.is_in_service else None
    decisions = served.as_served(replayed, own.log, trained) if own else replayed
    outcomes = trial.outcomes(decisions)
    trial = trial.without_unreadable()
    is_tree = book is not None and book.kind == "tree"
    asks_reference = trained.reference is not None and outcomes.is_labelled
    follows_blanks = is_tree or asks_reference
    lacking = sample.lacking if sample else find_lacking(trial, follows_blanks=follows_blanks)
    noted.unordered.clear()  # The warning about lacking values says more.
    warnings = lacking.warning(outcomes, has_reference=trained.goal.has_reference)
    warnings += noted.sentences(table.origin or "The data")
    warnings += notes
    if warnings:
        warn(" ".join(warnings))

    without_buying = baselines.buying_nothing(trial)
    spending = None
    if own and len(own.served) > len(own.log) and not own.is_weighted:
        spending = served.spending(own.served, outcomes)
    judge = Promises(trained, stated, without_buying, spending)
    promises = judge.judged(outcomes, lacking.extremes(trial, outcomes))
    if unanswered:
        promises = unanswered.judged(promises, judge)
    if own:
        promises += limits_in_log(trained, own.served)
    else:
        promises += limits_in_run(trained, unanswered.decisions if unanswered else decisions)
    was_trained_on = sample.is_training_log if sample else is_training_table(trained, given.cases)
    if was_trained_on:
        promises = [attrs.evolve(each, status=TRAINING) for each in promises]
    is_certified = bool(stated.summary["certificate"])
    compared = {
        "nothing": baselines.Baseline.of(without_buying),
        "everything": baselines.buying_everything(trial, outcomes, is_certified=is_certified),
    }
    bounds = sample.bounds(trial, outcomes) if sample else []
    challenge = None
    if sample is None:
        if today := baselines.practice(trial, given.practice):
            compared["practice"] = today
    elif not sample.is_in_service:
        compared["in_service"] = today = in_service(trial, sample, outcomes)
        if today.outcomes is not None and outcomes.is_labelled and not was_trained_on:
            challenge = Challenge.of(trial, sample, today.outcomes, outcomes, bounds)
            challenge = unanswered.challenged(challenge) if unanswered else challenge
    if unanswered:
        bounds = [*bounds, *unanswered.extremes()]
    orders = {item: outcomes.share(cases).value for item, cases in decisions._orders.items()}
    drift = ValueDrift.of(trained, replayed, noted)
    complete = sample.audits(trial) if sample else None
    review = Review(
        trained=trained,
        outcomes=outcomes,
        true_labels=given.labels,
        positive=positive,
        is_weighted=given.cases.weights is not None,
        is_training_table=was_trained_on,
        promises=promises,
        baselines=compared,
        cases_per_year=cases_per_year,
        worth=worth_of_items(trial, replayed, orders, stated, positive, complete),
        log=sample,
        bounds=bounds,
        challenge=challenge,
        orders=dict(sorted(orders.items(), key=lambda each: -each[1])),
        subgroups=subgroups(splits, outcomes, positive, trained),
        changed_classes=changed_classes(trained, outcomes, stated.n_cases),
        drift=drift,
        lacking=lacking,
        features=characteristics(trial),
        warnings=[*warnings, *drift.warnings, *given.notes],
    )
    signed_for = provenance(trial, clf._file, stated.summary["training"]["cases"])
    return Evaluation(review, signed_for, clf.describe())


def _positive(trained: FittedModel) -> int:
    """Return the class that matters most: one that the goal names or prices highest, or rarest."""
    goal, k = trained.goal, len(trained.classes)
    named = [each.label for each in constraints_of(goal) if each.label is not None]
    named += list(goal.max_alert_rate or ())
    named_in_goal = np.isin(range(k), named)
    stakes = np.zeros(k) if goal.error_cost is None else goal.error_cost.max(axis=1)
    return int(np.lexsort((np.arange(k), -trained.prior, stakes, named_in_goal))[-1])

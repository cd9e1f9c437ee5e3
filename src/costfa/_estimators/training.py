"""Running a method behind the gate, and making a fitted model of its policy."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

import attrs
import numpy as np

from costfa._base.arrays import Mask
from costfa._base.blame import Blame
from costfa._base.state import Fitted
from costfa._buying.gatekeeper import Gatekeeper
from costfa._buying.records import handing_back
from costfa._contracts.policy import Policy, TrainContext
from costfa._estimators.dry_run import dry_run
from costfa._estimators.kind_outcomes import own_outcomes
from costfa._estimators.preparation import Setup, reference_answers, set_up
from costfa._estimators.settings import snapshot
from costfa._estimators.shared_goal import with_shared_goal
from costfa._goals.amounts import rounded
from costfa._goals.error_costs import cost_columns
from costfa._records.digest import Digest, secret_shuffle
from costfa._records.not_ordered import filled_gate
from costfa._runtime.drift import Histogram, histograms
from costfa._runtime.fitted_model import FittedModel
from costfa._runtime.kinds import TrainingTerms
from costfa._runtime.ranges import ranges
from costfa._stats.outcomes import Outcomes
from costfa.errors import BudgetError

T = TypeVar("T")

_MOST_KINDS_FOR_DRIFT = 8
"""Are solved in ``fit``, to learn who buys each feature. With more, drift is checked without."""
_USUAL_SHARE = 0.005
"""Of cases with a new category. Lower takes more misspellings and blanks for usual values."""


def run_training(
    learn: Callable[[TrainContext], T],
    finish: Callable[[Setup, T], None],
    settings: Mapping[str, Any],
    X: Any,
    y: Any,
    source: object,
    ids: object,
    resume: Any,
    check: Callable[[Setup], None] = lambda setup: None,
    **by_case: Any,
) -> None:
    """Open the gate, ``check``, ``learn`` and ``finish``. Whatever fails carries the purchases."""
    with handing_back(resume):
        answers = reference_answers(settings, X, y, source, ids, resume, **by_case)
    if answers is not None and answers.purchases is not None:
        resume = answers.purchases
    for retracing in (True, False):
        with handing_back(resume):
            setup = set_up(
                settings, X, y, source, ids, resume, retracing=retracing, answers=answers, **by_case
            )
        try:
            with setup.gate.keeping_purchases():
                check(setup)
                # A study, whose source is no function, had its dry run before its first order.
                if setup.gate.live and retracing and (callable(source) or not resume):
                    dry_run(
                        settings, setup.context, setup.classes, setup.schema, _context_of, learn
                    )
                setup.gate.buy_forced()
                context = filled_gate(setup.context, setup.gate, setup.schema)
                learnt = learn(context)
                if not context.goal.certified and context.has_hidden_copies():
                    sampling = attrs.evolve(setup.sampling, has_hidden_copies=True)
                    setup = attrs.evolve(setup, sampling=sampling)
                finish(attrs.evolve(setup, context=context), learnt)
            return
        except BudgetError:
            # A resumed run that diverged from the first finds some of the budget already spent.
            # It has bought nothing yet, so it starts again with the true remainder.
            if not setup.gate.retracing:
                raise


def _context_of(settings: Mapping[str, Any], X: Any, y: Any) -> TrainContext:
    return set_up(settings, X, y).context


def train_policy(context: TrainContext) -> Fitted[Policy]:
    """Run the method."""
    method = context.parts.get("method", None)
    with Blame(method) as blame:
        policy = method.part.train(context)
    if not isinstance(policy, Policy):
        raise blame.error(f"returned a {type(policy).__name__}. Return a costfa.plugin.Policy.")
    return method.made(policy)


def as_trained(settings: Mapping[str, Any], setup: Setup, policy: Fitted[Policy]) -> FittedModel:
    """Put a policy together with what the run has learnt of the features."""
    context, gate = setup.context, setup.gate
    unclear = np.zeros(len(gate.names), bool)
    if setup.filled is not None:
        unclear = np.asarray(setup.filled.gaps.unclear.any(axis=0))
    answers_column = setup.reference and setup.reference.name
    trained = FittedModel(
        settings=snapshot(settings),
        columns=gate.columns(range(len(gate.names))),
        given_columns=tuple(name for name in setup.table.names if name != answers_column),
        reference=setup.reference,
        schema=setup.schema,
        tariff=gate.exact,
        terms=TrainingTerms.of(gate),
        classes=setup.classes,
        prior=context.prior,
        may_be_empty=gate.came_empty | unclear | _has_open_categories(gate),
        policy=policy,
        sampling=setup.sampling,
        recorded=context.recorded and context.recorded.kept(),
        unclear=tuple(np.flatnonzero(unclear).tolist()),
        amounts=dict(
            zip(cost_columns(settings.get("error_cost")), rounded(setup.amounts).T, strict=True)
        ),
    )
    with Blame(policy):
        if gate.exact.terms.need_kinds:
            hold_out = context._put_off[-1] if context._put_off else None
            trained = with_shared_goal(trained, hold_out=hold_out)
            is_quick = len(trained.training_kinds) <= _MOST_KINDS_FOR_DRIFT
            outcomes = own_outcomes(trained) if is_quick else None
        else:
            outcomes = policy.result.outcomes(trained.context())
    table = None if gate.live else setup.table
    trained = attrs.evolve(
        trained,
        histograms=tuple(_histograms(setup, outcomes)),
        ranges=ranges(context.gate),
        digest=Digest.of(gate, context.labels, table, trained.coders),
    )
    return trained.shuffled(secret_shuffle(gate, context.labels, setup.amounts))


def _has_open_categories(gate: Gatekeeper) -> Mask:
    """Mark the features for which new categories are usual, so that one stops no case.

    Their share is about that of the categories which training met once (Good 1953). The
    estimates include such cases, since those categories were new when they were held out.
    """
    marked = np.zeros(len(gate.names), bool)
    for j, column in enumerate(gate.columns(range(len(marked)))):
        if column.categories is not None:
            values = gate.values(gate.rows, [j])[:, 0]
            counts = np.unique(values[~np.isnan(values)], return_counts=True)[1]
            met_once = np.count_nonzero(counts == 1)
            marked[j] = met_once > max(1, _USUAL_SHARE * counts.sum())
    return marked


def _histograms(setup: Setup, outcomes: Outcomes | None) -> Iterator[Histogram | None]:
    """Sum up the training values, so that neither reading of a blank raises an alarm."""
    labels = setup.context.labels
    for j, histogram in enumerate(histograms(setup.context, outcomes)):
        if histogram is None or setup.filled is None or not setup.filled.gaps.unclear[:, j].any():
            yield histogram
        elif histogram.usual[-1] == 1:  # The model saw no value of it.
            yield None
        else:
            blank = setup.filled.gaps.unclear[:, j]
            by_class = np.bincount(labels, blank) / np.bincount(labels)
            yield histogram.with_blanks(float(blank.mean()), float(by_class.max()))

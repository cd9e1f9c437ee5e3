"""Checking all that can be checked, and then running a method behind the gate."""

import secrets
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

import attrs
import joblib
import numpy as np

from costfa._base.arrays import Cells, Floats, Indices, Mask
from costfa._base.blame import Blame
from costfa._base.messages import warn
from costfa._base.state import Fitted
from costfa._buying.case_terms import read_case_terms
from costfa._buying.exact_tariff import ExactTariff
from costfa._buying.gatekeeper import Gatekeeper, barred_cells
from costfa._buying.records import Bill, handing_back
from costfa._buying.sources import as_source
from costfa._compose.parts import check_honoured, chosen_parts, resolve, resolve_cost_model
from costfa._contracts.policy import Policy, TrainContext
from costfa._data.answers import AnswerCoder
from costfa._data.cells import as_text
from costfa._data.codebook import Coder, open_coders
from costfa._data.labels import as_array, case_ids, encode_labels
from costfa._data.schema import Schema
from costfa._data.suspects import check_record_numbers
from costfa._data.table import Table, as_table
from costfa._estimators.answers import Answers, training_answers, warn_of_selective_blanks
from costfa._estimators.dry_run import dry_run
from costfa._estimators.kind_outcomes import own_outcomes
from costfa._estimators.learner_check import check_learner
from costfa._estimators.settings import snapshot
from costfa._estimators.shared_goal import with_shared_goal
from costfa._goals.amounts import read_amounts, rounded, typical
from costfa._goals.combining import conflict, given_goals
from costfa._goals.error_costs import cost_columns
from costfa._goals.goals import parse_goal
from costfa._prices.price_list import PriceList
from costfa._records.blank_words import blank_words, refuse_on_file, with_missing
from costfa._records.blanks import Filled, Gaps, check_blanks, filled, may_be_unordered
from costfa._records.digest import Digest, secret_shuffle
from costfa._records.grouping import Groups, Sampling
from costfa._records.log import Log
from costfa._records.not_ordered import filled_gate, with_unordered
from costfa._records.repeated_ids import id_groups
from costfa._records.sampling import (
    case_weights,
    found_groups,
    given_groups,
    ignoring,
    with_copies,
)
from costfa._runtime.drift import Histogram, histograms
from costfa._runtime.features import priced_features
from costfa._runtime.fitted_model import FittedModel
from costfa._runtime.kinds import TrainingTerms
from costfa._runtime.ranges import ranges
from costfa._runtime.reference import Reference
from costfa._settings.settings import Settings
from costfa._stats.outcomes import Outcomes
from costfa.errors import BudgetError, DataError, SettingError

T = TypeVar("T")

_MOST_KINDS_FOR_DRIFT = 8
"""Are solved in ``fit``, to learn who buys each feature. With more, drift is checked without."""


@attrs.frozen(eq=False)
class Setup:
    """A training run that is ready for its first purchase.

    Attributes
    ----------
    table : Table
        As it was given, with its blanks.
    filled : Filled or None
        The same with its gaps imputed, if it has any and there is no source.
    amounts : ndarray of shape (cases, columns)
        The values of the columns that ``error_cost`` names.
    kept : ndarray or None
        Marks the given cases whose weight is not 0. The rest take no part.
    reference : Reference or None
    """

    context: TrainContext
    gate: Gatekeeper
    classes: Cells
    table: Table
    schema: Schema
    amounts: Floats
    kept: Mask | None
    filled: Filled | None
    sampling: Sampling
    reference: Reference | None = None

    def bill(self) -> Bill:
        """Return the bill, with a line for every case that was given."""
        bill = self.gate.bill()
        if self.kept is None:
            return bill
        bought = np.zeros((len(self.kept), bill.bought.shape[1]), bool)
        bought[self.kept] = bill.bought
        return attrs.evolve(bill, bought=bought)


def reference_answers(
    settings: Mapping[str, Any],
    X: Any,
    y: Any,
    source: object,
    ids: object,
    resume: object = None,
    *,
    sample_weight: object = None,
    groups: object = None,
) -> Answers | None:
    """Get the reference's answers, if there is one. That may cost money, so it is done once."""
    if settings.get("reference") is None:
        return None
    if y is not None:
        raise SettingError(
            "With a reference, its answers are the labels, so leave out y (--target). To set true "
            "labels beside them, pass those to evaluate."
        )
    supplier = as_source(source)
    _check_train_budget(settings, live=supplier is not None)
    check_honoured(resolve("method", settings["method"]), settings)
    chosen_parts(settings)
    if reason := conflict(given_goals(settings)):
        raise SettingError(reason)
    return training_answers(
        settings,
        X,
        ignoring(Schema.parse(settings["schema"]), sample_weight, groups),
        partial(make_tariff, settings=settings),
        source=supplier,
        ids=ids,
        resume=resume,
        seed=_seed(settings["random_state"]),
    )


def _check_train_budget(settings: Mapping[str, Any], *, live: bool) -> None:
    if Settings.checked(settings).train_budget is None and live:
        raise SettingError(
            "Training with a source spends real money, so it needs a train_budget. "
            "Pass math.inf for no limit."
        )


def set_up(
    settings: Mapping[str, Any],
    X: Any,
    y: Any,
    source: object = None,
    ids: object = None,
    resume: object = None,
    *,
    sample_weight: object = None,
    groups: object = None,
    retracing: bool = True,
    answers: Answers | None = None,
) -> Setup:
    """Check an estimator's parameters against the data, and open the gate.

    ``groups`` is a :class:`Groups` if the cases have been through here before, as those of a study
    or a fold have. They are then not searched again for ids, nor their labels taken for numbers.
    With a reference, ``answers`` stand for X and y.
    """
    checked = Settings.checked(settings)
    supplier = as_source(source)
    live = supplier is not None
    _check_train_budget(settings, live=live)
    schema = ignoring(Schema.parse(settings.get("schema")), sample_weight, groups)
    table, free = as_table(X, ids), cost_columns(settings.get("error_cost"))
    if not len(table):
        raise DataError("X has 0 cases, and training needs at least 2.")
    reference = None if answers is None else answers.reference
    if answers is None:
        given, cost_model = settings["prices"], resolve_cost_model(settings)
        table, prices = priced_features(table, given, schema, cost_model, live=live, free=free)
        names = list(prices)
    else:
        table, prices, names = answers.table, answers.prices, list(answers.prices)[:-1]
        are_blanks_declared = schema.not_ordered is not None
        schema = attrs.evolve(schema, not_ordered=())  # The reference answered on the blanks.
    tariff = make_tariff(prices, settings)
    if answers is None and not isinstance(table, Log):
        schema = with_unordered(schema, table, tariff)
    words = blank_words(table, schema, [names[j] for j in may_be_unordered(schema, tariff)])
    if not live:
        schema = with_missing(schema, words)
    is_screened = isinstance(groups, Groups)
    if answers is None:
        classes, labels = encode_labels(y, table, are_classes=is_screened)
    else:
        classes, labels = answers.labels()
    weights, coders = case_weights(sample_weight, table), open_coders(names, table, schema)
    if answers is not None and answers.answered is not None:
        weights = np.where(answers.answered, 1.0 if weights is None else weights, 0.0)
    if not is_screened:
        check_record_numbers(table, coders, schema, labels)
    weights_column = sample_weight if isinstance(sample_weight, str) else None
    ties = given_groups(groups, table, prices)
    if live:
        case_ids(ids, table)  # A source needs unique ids, so these give no groups.
    if groups is None:
        no_ids = [*free, *tariff.terms.columns, *filter(None, [weights_column])]
        ties = _found_groups(table, coders, schema, labels, no_ids, None if live else ids)
    grouped, sampling = ties.numbers, attrs.evolve(ties.sampling, weights=weights_column)
    if live and not is_screened:
        refuse_on_file(table, words, labels, grouped)
    kept = None
    if weights is not None and not weights.all():
        kept = weights > 0
        ids = case_ids(ids, table)[kept] if live else None
        table, weights = table.take(np.flatnonzero(kept)), weights[kept]
        classes, labels = encode_labels(classes[labels[kept]], table, are_classes=True)
        coders = open_coders(names, table, schema)
        grouped = None if grouped is None else np.unique(grouped[kept], return_inverse=True)[1]
    class_names, amounts = tuple(map(as_text, classes)), read_amounts(table, free, schema)
    goal = parse_goal(settings, class_names, typical(amounts))
    terms = read_case_terms(table, tariff, schema)
    seed = _seed(settings.get("random_state"))
    found = None
    if not live:
        grouped, once = with_copies(table, coders, labels, grouped)
        if once is not None and goal.certified:
            weights = once * (1 if weights is None else weights)
        if gaps := Gaps.find(table, schema, tariff, barred_cells(tariff, terms)):
            found = filled(gaps, labels, grouped, seed)
            check_blanks(found, schema, class_names)
        if answers is not None and not are_blanks_declared:
            paid = [coder for j, coder in enumerate(coders) if tariff.list_prices[j]]
            warn_of_selective_blanks(table, paid, labels, grouped, seed)
    if reference is not None:
        coders.append(AnswerCoder(reference.name, class_names))
    recorded = found.recorded if found else None
    gate = Gatekeeper(
        found.training if found else table,
        found.gaps.coders if found else coders,
        tariff,
        terms,
        source=supplier,
        ids=ids,
        resume=resume,
        budget=checked.train_budget,
        seed=seed,
        retracing=retracing,
        unordered=found.gaps.unordered if found and found.gaps.unordered.any() else None,
    )
    gate.check_forced()
    n_groups = len(table) if grouped is None else int(grouped.max()) + 1
    context = TrainContext(
        gate=gate,
        labels=labels,
        classes=class_names,
        seed=seed,
        n_jobs=_threads(checked.n_jobs),
        weights=None if weights is None or not np.ptp(weights) else weights / weights.mean(),
        groups=grouped if n_groups < len(table) else None,
        recorded=recorded,
        folds=recorded.folds if recorded else None,
        reference=None if reference is None else reference.feature,
        goal=goal,
        parts=chosen_parts(settings),
        put_off=[] if tariff.terms.need_kinds else None,
    )
    check_learner(context, table, settings["prices"])
    if reference is not None and reference.model is not None and not live:
        gate.buy(gate.rows, [reference.feature])  # The object has read those values.
    return Setup(context, gate, classes, table, schema, amounts, kept, found, sampling, reference)


def _found_groups(
    table: Table,
    coders: Sequence[Coder],
    schema: Schema,
    labels: Indices,
    skip: Collection[str],
    ids: Any,
) -> Groups:
    """Group the cases by any ids that repeat, and say so. With a source, ``ids`` cannot repeat."""
    found = Groups()
    if ids is not None and np.shape(ids) == (len(table),):
        numbers = id_groups("ids", as_array(ids))
        if numbers.max() + 1 < len(table):
            found = Groups.of(numbers, [str(getattr(ids, "name", None) or "ids")], were_found=True)
    if found.numbers is None:
        found = found_groups(table, coders, schema, labels, skip)
    if found.numbers is not None:
        warn(found.sampling.finding())
    return found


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


def make_tariff(prices: PriceList, settings: Mapping[str, Any]) -> ExactTariff:
    """Return the tariff that an estimator's parameters give."""
    checked = Settings.checked(settings)
    limits = checked.max_cost, checked.max_rounds, checked.max_wait
    return ExactTariff(prices, resolve_cost_model(settings), *limits)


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
        may_be_empty=gate.came_empty | unclear,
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


def _seed(random_state: Any) -> int:
    if random_state is None:
        return secrets.randbelow(2**31)
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    return int(random_state) % 2**31


def _threads(n_jobs: int | None) -> int:
    if n_jobs is None:
        return 1
    return int(n_jobs if n_jobs > 0 else max(1, joblib.cpu_count() + 1 + n_jobs))

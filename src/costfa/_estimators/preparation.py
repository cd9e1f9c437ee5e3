"""Checking all that can be checked before a training run buys anything, and opening its gate."""

import secrets
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import Any

import attrs
import joblib
import numpy as np

from costfa._base.arrays import Cells, Floats, Indices, Mask
from costfa._base.messages import warn
from costfa._buying.case_terms import read_case_terms
from costfa._buying.exact_tariff import ExactTariff
from costfa._buying.gatekeeper import Gatekeeper, barred_cells
from costfa._buying.records import Bill
from costfa._buying.sources import as_source
from costfa._compose.parts import check_honoured, chosen_parts, resolve, resolve_cost_model
from costfa._contracts.policy import TrainContext
from costfa._data.answers import AnswerCoder
from costfa._data.categories import warn_of_variants
from costfa._data.cells import as_text
from costfa._data.codebook import Coder, open_coders
from costfa._data.labels import as_array, case_ids, encode_labels, is_categorical
from costfa._data.schema import Schema
from costfa._data.suspects import check_record_numbers
from costfa._data.table import Table, as_table
from costfa._estimators.answers import Answers, training_answers, warn_of_selective_blanks
from costfa._estimators.learner_check import check_learner
from costfa._goals.amounts import read_amounts, typical
from costfa._goals.combining import conflict, given_goals
from costfa._goals.error_costs import cost_columns
from costfa._goals.goals import parse_goal
from costfa._prices.price_list import PriceList
from costfa._records.blank_words import blank_words, refuse_on_file, with_missing
from costfa._records.blanks import Filled, Gaps, check_blanks, filled, may_be_unordered
from costfa._records.grouping import Groups, Sampling
from costfa._records.log import Log
from costfa._records.not_ordered import with_unordered
from costfa._records.repeated_ids import id_groups
from costfa._records.sampling import (
    case_weights,
    found_groups,
    given_groups,
    ignoring,
    with_copies,
)
from costfa._runtime.features import priced_features
from costfa._runtime.first_orders import plans_first_orders
from costfa._runtime.reference import Reference
from costfa._settings.settings import Settings
from costfa.errors import DataError, SettingError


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
    is_from_file = table.checked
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
        # A file's reader has merged the spellings, unless they were declared to differ.
        if retracing and not (is_screened or is_from_file or is_categorical(y)):
            warn_of_variants(classes)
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
        shares_round=plans_first_orders(settings, tariff),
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


def make_tariff(prices: PriceList, settings: Mapping[str, Any]) -> ExactTariff:
    """Return the tariff that an estimator's parameters give."""
    checked = Settings.checked(settings)
    limits = checked.max_cost, checked.max_rounds, checked.max_wait
    return ExactTariff(prices, resolve_cost_model(settings), *limits)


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

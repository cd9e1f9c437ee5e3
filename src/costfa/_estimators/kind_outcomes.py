"""What a model does to its held-out training cases, each on its own terms and stakes."""

import attrs
import numpy as np

from costfa._base.arrays import Floats, Indices, Mask
from costfa._buying.account import Account
from costfa._buying.exact_tariff import ExactTariff
from costfa._buying.masks import by_pattern
from costfa._buying.tariff import Tariff
from costfa._buying.terms import Kind
from costfa._data.table import Table
from costfa._runtime.fitted_model import FittedModel
from costfa._stats.outcomes import Outcomes


def own_outcomes(trained: FittedModel, usual: Outcomes | None = None) -> Outcomes | None:
    """Take each case's outcome from its own policy, with its own bill. None if that is unknown.

    ``usual`` are the outcomes of the model's one policy, if the caller has them.
    """
    terms = trained.tariff.terms
    if not (trained.cost_columns or terms.columns):
        kind = terms.usual_kind
        usual = usual or trained.policy_for((), kind).outcomes(trained.context(kind=kind))
        return usual and _billed(trained, usual, kind)
    if terms.columns and not trained.has_kinds:
        return None
    if not trained.amounts.keys() >= set(trained.cost_columns):
        return None
    columns = [trained.amounts[name] for name in trained.cost_columns]
    amounts = np.column_stack(columns) if columns else np.empty((len(trained.terms.values), 0))
    cases = trained.terms.cases(trained.tariff) if terms.columns else None
    parts = []
    for point, kind, rows in trained.parts(amounts, cases):
        context = trained.context(point or None, kind)
        found = trained.policy_for(point, kind).outcomes(context)
        if found is None or found.rows is None:
            return None
        is_own = np.isin(found.rows, rows)
        if not trained.has_kinds:  # Kinds may have different cases, whose weights are on one scale.
            found = attrs.evolve(found, weights=found.weights / found.weights.sum())
        own = _billed(trained, found.take(is_own), kind, point)
        parts.append(attrs.evolve(own, error_costs=own.costs(context.goal)) if point else own)
    return Outcomes.joined(parts)


def full_prices(trained: FittedModel, table: Table, *, highest: bool = False) -> Floats:
    """Return what each case would pay for all that its rules allow, with no value on file.

    Results are empty as often as in training, unless the ``highest`` price is asked for.
    """
    terms, every = trained.terms_in(table), range(len(trained.names))
    prices = np.empty(len(table))
    for kind, rows in terms.kinds.items():
        exact, planned = trained.tariff.for_kind(kind), trained.tariff_for(kind)
        quotes = Account(exact, terms).quote_rounds(rows, exact.plan(every, set()), set())
        prices[rows] = sum(exact.money(quote.units.sum(axis=1)) for quote in quotes)
        if not highest and exact.if_empty:
            prices[rows] *= (planned.forced_price + planned.full_price) / (exact.full_price or 1)
    return prices


def _billed(
    trained: FittedModel, outcomes: Outcomes, kind: Kind, point: tuple[float, ...] = ()
) -> Outcomes:
    """Add what is forced, and replace the prices that were planned with by the cases' own."""
    planned, exact = trained.tariff_for(kind, point), trained.exact_for(kind, point)
    if planned.forced:
        forced = sorted(exact.forced)
        outcomes = attrs.evolve(
            outcomes,
            price=outcomes.price + planned.forced_price,
            rounds=outcomes.rounds + exact.round_trips(forced),
            wait=None if outcomes.wait is None else outcomes.wait + exact.wait(forced),
            bought=outcomes.bought | np.isin(np.arange(len(exact.prices)), list(planned.forced)),
        )
    if outcomes.rows is None or not len(outcomes) or not (exact.terms.usual or exact.if_empty):
        return outcomes
    price = outcomes.price.copy()
    for cases in by_pattern(outcomes.bought):
        features = np.flatnonzero(outcomes.bought[cases[0]]).tolist()
        own = _own_bills(trained, planned, exact, outcomes.rows[cases], features)
        price[cases] += own - planned.forced_price - planned.price(features)
    return attrs.evolve(outcomes, price=price.clip(0))


def _own_bills(
    trained: FittedModel, planned: Tariff, exact: ExactTariff, rows: Indices, features: list[int]
) -> Floats:
    """Return what some training cases would pay for the forced features, and then for others."""
    history = trained.terms.take(rows)
    account, every = Account(exact, history.cases(exact, len(rows))), np.arange(len(rows))

    def blanks(feature: int) -> Mask:
        return np.asarray(history.blanks[feature] == 1)

    rounds = exact.plan(sorted(exact.forced), set()) + exact.plan(features, planned.forced)
    for quote in account.quote_rounds(every, rounds, set()):
        account.charge(account.settled(quote, blanks))
    return exact.money(account.spent)

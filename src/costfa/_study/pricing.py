"""The exact price of each ordered value, also after another of its item or group is cancelled."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from decimal import Decimal
from functools import cache, partial

import numpy as np

from costfa._buying.account import Account
from costfa._buying.case_terms import read_case_terms
from costfa._buying.exact_tariff import ExactTariff
from costfa._buying.sources import Order
from costfa._buying.terms import CaseTerms
from costfa._prices.items import Item
from costfa._study.inputs import Inputs
from costfa._study.ledger import Line
from costfa._study.reading import Reading
from costfa._study.study_state import StudyState, exact, total
from costfa.errors import BudgetError

History = tuple[tuple[str, str, int, bool], ...]
"""One case's ordered values: the feature, the item, the order, and whether it still stands."""


def order_lines(inputs: Inputs, orders: Sequence[Order]) -> list[Line]:
    """Return a round as lines: case by case, and within a case in the order of pricing."""
    tariff = inputs.tariff
    written = cache(lambda units: exact(tariff.exact(units)))
    # Where all is sold singly, the gate names the features. A panel of one still has its own name.
    names = list(tariff.prices)
    single = {names[item.features[0]]: item.name for item in tariff.items if tariff.is_plain}
    lines = [
        Line("ordered", case, feature, price=written(units), item=single.get(feature, item))
        for order in orders
        for case, row in zip(order.ids.tolist(), tariff.units(order.prices).tolist(), strict=True)
        for feature, item, units in zip(order.features, order.items, row, strict=True)
    ]
    return sorted(lines, key=lambda line: inputs.rows[line.id])


def repriced(inputs: Inputs, book: StudyState, cases: Collection[str]) -> list[Line]:
    """Price some cases' values as if the cancelled ones had never been ordered.

    So a panel's price or a group's fee moves to its next value, and is saved only if none is left.
    An item whose results have all come back empty takes any ``cost_if_empty``.
    Each value keeps the item that it was ordered in, though another may now be cheaper.
    """
    tariff = inputs.tariff
    quote = cache(partial(_quote, tariff))
    terms = read_case_terms(inputs.table, tariff, book.schema).exact
    reading = Reading(inputs, book.schema, book.items)
    histories, blanks, pending = defaultdict(list), defaultdict(set), defaultdict(set)
    for (case, feature), value in book.items.items():
        if case in cases:
            histories[case].append((feature, value.item, value.order, value.state != "cancelled"))
            if value.state == "pending":
                pending[case].add(feature)
            elif tariff.if_empty and reading[feature].read(value.value) is None:
                blanks[case].add(feature)
    lines = []
    for case, history in histories.items():
        own = tuple(terms[inputs.rows[case]].tolist())
        prices = quote(tuple(history), own, frozenset(blanks[case]), frozenset(pending[case]))
        for feature, price in prices.items():
            if price != book.items[case, feature].price:
                lines.append(Line("repriced", case, feature, price=exact(price)))
    return lines


def check_limits(inputs: Inputs, book: StudyState, cases: Collection[str], cause: str) -> None:
    """Refuse a change that has taken the bill, or one of these cases, past a hard limit."""
    if book.owed > book.budget:
        raise BudgetError(
            f"{cause} would take the bill to {exact(book.owed)}, past the budget of "
            f"{exact(book.budget)}. Nothing was changed. Raise the budget first "
            "(`costfa study budget`)."
        )
    if inputs.trains or (cap := inputs.settings["max_cost"]) is None:
        return
    live = defaultdict(list)
    for (case, _), item in book.items.items():
        if case in cases and item.state != "cancelled":
            live[case].append(item)
    for case, items in live.items():
        if total(items) > Decimal(str(cap)):
            raise BudgetError(
                f"{cause} would take case {case!r} to {exact(total(items))}, past the model's "
                f"max_cost of {cap:g}. Nothing was changed. Leave that case out."
            )


def _quote(
    tariff: ExactTariff,
    history: History,
    terms: tuple[float, ...],
    blanks: frozenset[str],
    pending: frozenset[str],
) -> dict[str, Decimal]:
    names, row, values = list(tariff.prices), np.zeros(1, np.intp), np.array([terms])
    account = Account(tariff, CaseTerms(values, values))
    prices: dict[str, Decimal] = {}
    for items in _rounds(tariff, history):
        quote = account.quote(row, list(items), np.ones((1, len(items)), bool), items)
        settled = account.settled(quote, lambda j: np.array([names[j] in blanks]))
        account.charge(quote)
        units = settled.units[0].copy()
        for at, item in enumerate(items.values()):
            if any(names[k] in pending for k in items if items[k] is item):
                units[at] = quote.units[0, at]  # The budget must cover it however it turns out.
        amounts = map(tariff.exact, units.tolist())
        prices.update(zip((names[j] for j in items), amounts, strict=True))
    return prices


def _rounds(tariff: ExactTariff, history: History) -> list[dict[int, Item]]:
    """Return the values that still stand, with their items, in the rounds that ordered those."""
    position = {name: j for j, name in enumerate(tariff.prices)}
    together = defaultdict(set)
    for feature, name, order, _ in history:
        together[name, order].add(position[feature])
    items, round_of = dict[int, Item](), dict[Item, int]()
    for feature, name, order, stands in history:
        if stands:
            # A panel may bear the name of a feature that is also sold alone.
            named = [i for i in tariff.items if i.name == name and position[feature] in i.features]
            item = min(named, key=lambda i: (not together[name, order] <= {*i.features}, i.price))
            items[position[feature]] = item
            round_of[item] = max(order, round_of.get(item, 0))
    return [
        {j: item for j, item in items.items() if round_of[item] == order}
        for order in sorted(set(round_of.values()))
    ]

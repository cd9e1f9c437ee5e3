"""The orders of the model in service, at a challenger's prices."""

import attrs
import numpy as np

from costfa._base.arrays import Floats, Indices, Mask
from costfa._base.messages import listing, money
from costfa._buying.exact_tariff import ExactTariff
from costfa._buying.terms import equal_rows
from costfa._evaluate.served import policy_bills
from costfa._prices.items import Item
from costfa._records.log import BOUGHT, ON_FILE, Log, Rounds
from costfa._runtime.fitted_model import FittedModel
from costfa._runtime.ordered import item_named

_OTHER_PRICES = 0.01
"""The change in the mean bill from which lines without orders are taken to be at other prices."""


@attrs.frozen
class _Basket:
    """One case's orders, if its line states them, and its values by feature."""

    rounds: Rounds | None
    bought: frozenset[int]
    on_file: frozenset[int]
    blank: frozenset[int]

    def price(self, tariff: ExactTariff) -> float:
        """Bill the orders, and the cheapest items for values that none of them delivers.

        No rule applies, since the orders were made. It is NaN if an order cannot be priced.
        """
        names = {item.name for item in tariff.items}
        rounds: list[list[Item]] = [
            [item_named(tariff, name, self.bought) for name in together if name in names]
            for together in self.rounds or ()
        ]
        delivered = {j for items in rounds for item in items for j in item.features}
        rest = sorted(self.bought - delivered)
        if not rest and not names.issuperset(n for each in self.rounds or () for n in each):
            return np.nan
        for adds in tariff.plan(rest, self.on_file | delivered):
            rounds.append(list(dict.fromkeys(adds.values())))
        used = tariff.invoice(filter(None, rounds), self.bought | self.on_file, self.blank)
        return used[0] / tariff.scale


def rebilled(trained: FittedModel, log: Log, weights: Floats) -> tuple[Floats, list[str]]:
    """Return each case's bill without its audit, by a model's price list, and what to say of it."""
    logged, notes = policy_bills(log), []
    bills = _invoices(trained, log)
    others = [name for name in log.states if name not in trained.names]
    is_unpriced = np.isnan(bills) | log.marked(others, BOUGHT).any(axis=1)
    if is_unpriced.any():
        named = [name for name in others if log.marked([name], BOUGHT).any()]
        notes.append(
            f"This model's price list lacks {listing(named) or 'an item'}, so "
            f"{is_unpriced.sum():,} cases of the model in service keep their logged bills."
        )
    bills = np.where(is_unpriced | np.isclose(bills, logged, rtol=1e-9), logged, bills)
    is_guessed = np.array([own is None for own in log.details["policy_rounds"].tolist()])
    if _are_logged_prices(trained.tariff, bills[is_guessed], logged[is_guessed]):
        bills[is_guessed] = logged[is_guessed]
    if not np.array_equal(bills, logged):
        now, then = (money(float(np.average(each, weights=weights))) for each in (bills, logged))
        notes.append(
            f"The orders of the model in service are billed by this model's price list, at {now} a "
            f"case. The log has {then}."
        )
    return bills, notes


def _are_logged_prices(tariff: ExactTariff, cheapest: Floats, logged: Floats) -> bool:
    """Say whether lines without orders had these prices, given the cheapest bills for their values.

    Where panels overlap, a case may have paid more than that, by ordering them one after another.
    """
    if abs(cheapest.sum() - logged.sum()) <= _OTHER_PRICES * logged.sum():
        return True
    is_confirmed = ((cheapest == logged) & (logged > 0)).any()
    return bool(tariff.cover.has_overlaps and is_confirmed and (cheapest <= logged).all())


def _invoices(trained: FittedModel, log: Log) -> Floats:
    """Price each distinct basket once."""
    tariff, names = trained.tariff, trained.names
    bought, on_file = log.marked(names, BOUGHT), log.marked(names, ON_FILE)
    blank = np.zeros_like(bought)
    for j in {j for item in tariff.if_empty for j in item.features}:
        blank[:, j] = bought[:, j] & trained.coders[j].fresh().blanks(log[names[j]])
    rounds, terms = log.details["policy_rounds"].tolist(), trained.terms_in(log).exact
    numbers = {own: number for number, own in enumerate(dict.fromkeys(rounds))}
    marks = np.packbits(np.hstack([bought, on_file, blank]), axis=1)
    keys = np.column_stack([[numbers[own] for own in rounds], marks, terms])
    bills = np.empty(len(log))
    for rows in equal_rows(keys).values():
        basket = _Basket(rounds[rows[0]], *(_first(own, rows) for own in (bought, on_file, blank)))
        bills[rows] = basket.price(tariff.at_prices(terms[rows[0]]))
    return bills


def _first(marks: Mask, rows: Indices) -> frozenset[int]:
    return frozenset(np.flatnonzero(marks[rows[0]]).tolist())

"""The one run of a policy. ``decide``, ``step``, ``explain``, studies and the service call it."""

from collections.abc import Iterator, Sequence

import numpy as np

from costfa._base.arrays import Floats, Indices
from costfa._base.blame import Blame
from costfa._base.messages import listing
from costfa._buying.sources import Order, RoundNeededError
from costfa._buying.terms import CaseTerms
from costfa._contracts.cases import REASONS, Cases
from costfa._runtime.answered_cases import AnsweredCases
from costfa._runtime.fitted_model import FittedModel
from costfa._runtime.kinds import rule_sentences
from costfa._runtime.reference import prerequisites
from costfa._runtime.some_cases import SomeCases
from costfa._runtime.up_to_reference import UpToReference, take_answers


def run_policy(model: FittedModel, cases: AnsweredCases, amounts: Floats, terms: CaseTerms) -> None:
    """Order what each case's rules force, and take it through the policy for its own terms.

    Parameters
    ----------
    model, cases
    amounts : ndarray of shape (cases, columns)
        The values of the columns that ``error_cost`` names.
    terms : CaseTerms
    """
    if model.tariff.terms.rules["always"]:
        _order_forced(model, cases, amounts, terms)
    if model.reference is None:
        follow(model, cases, amounts, terms)
        return
    reference = model.reference.feature
    before = UpToReference(cases, reference)
    if len(before.rows):
        follow(model, before, amounts[before.positions], terms.take(before.positions))
        if reference in model.policy.result.features:
            before.finish(prerequisites(model.tariff, reference))
    take_answers(cases, reference)


def _order_forced(
    model: FittedModel, cases: AnsweredCases, amounts: Floats, terms: CaseTerms
) -> None:
    requests = []
    for point, kind, rows in model.parts(amounts, terms):
        forced = model.tariff.for_kind(kind).forced
        choices = model.added_first(kind, point)
        if not model.policy.result.has_fallback:  # It could use no other than it planned for.
            choices = choices[:1]
        for added, own in _first_choices(cases, rows, forced, choices):
            requests.append((own, sorted(forced | added)))
            if cases.explaining and forced:
                rules = rule_sentences(model.tariff, kind, "always")
                if added:
                    names = listing(model.names[j] for j in sorted(added))
                    rules.append(f"To be in time, {names} is ordered in the same round.")
                cases.note(sorted(forced | added), None, " ".join(rules))
    cases.buy_forced([(rows, features) for rows, features in requests if features])


def _first_choices(
    cases: Cases, rows: Indices, forced: frozenset[int], choices: Sequence[frozenset[int]]
) -> Iterator[tuple[frozenset[int], Indices]]:
    """Give each case the first addition that can be had, and that leaves room for the forced."""
    for added in [*choices, frozenset[int]()]:
        takes = np.ones(len(rows), bool)
        if features := sorted(added):
            takes &= (cases.known(rows, features) | cases.for_sale(rows, features)).all(axis=1)
            takes &= cases.fits(rows, sorted(forced | added))
        if takes.any():
            yield added, rows[takes]
        if not len(rows := rows[~takes]):
            return


def follow(model: FittedModel, cases: Cases, amounts: Floats, terms: CaseTerms) -> None:
    """Take each case through the policy for its own terms."""
    parts = list(model.parts(amounts, terms if model.has_kinds else None))
    orders: list[Order] = []
    for point, kind, rows in parts:
        part = cases if len(parts) == 1 else SomeCases(cases, rows)
        try:
            with Blame(model.policy):
                model.policy_for(point, kind).decide(part)
        except RoundNeededError as need:
            # A study gets the orders of all the parts on one sheet.
            orders += need.orders
    if orders:
        raise RoundNeededError(orders)


def settle(model: FittedModel, cases: AnsweredCases, amounts: Floats) -> Indices:
    """Return the cases' labels, and close those that are referred."""
    labels, goal = cases.labels(), model.goal
    if model.cost_columns and model.error_costs:
        labels, referred = model.error_costs.decide(cases.proba, amounts, goal.refer_cost)
        cases.close(cases.rows[referred], "referred")
    elif goal.refer_cost is not None:
        with Blame(model.policy):
            referred = model.usual_policy.refers(cases.proba, goal)
        cases.close(cases.rows[referred], "referred")
    if model.reference is not None:
        labels = np.where(cases.reason == REASONS.index("reference"), cases.label, labels)
    return labels

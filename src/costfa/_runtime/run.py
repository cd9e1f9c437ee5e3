"""The one run of a policy. ``decide``, ``step``, ``explain``, studies and the service call it."""

import numpy as np

from costfa._base.arrays import Floats, Indices
from costfa._base.blame import Blame
from costfa._buying.sources import Order, RoundNeededError
from costfa._contracts.cases import REASONS, Cases
from costfa._goals.amounts import alike
from costfa._runtime.answered_cases import AnsweredCases
from costfa._runtime.fitted_model import FittedModel
from costfa._runtime.reference import prerequisites
from costfa._runtime.some_cases import SomeCases
from costfa._runtime.up_to_reference import UpToReference, take_answers


def run_policy(model: FittedModel, cases: AnsweredCases, amounts: Floats) -> None:
    """Take each case through the policy for its own error costs.

    Parameters
    ----------
    model, cases
    amounts : ndarray of shape (cases, columns)
        The values of the columns that ``error_cost`` names.
    """
    if model.reference is None:
        _follow(model, cases, amounts)
        return
    reference = model.reference.feature
    before = UpToReference(cases, reference)
    if len(before.rows):
        _follow(model, before, amounts[before.positions])
        if reference in model.policy.result.features:
            before.finish(prerequisites(model.tariff, reference))
    take_answers(cases, reference)


def _follow(model: FittedModel, cases: Cases, amounts: Floats) -> None:
    parts = alike(amounts) if model.cost_columns else {(): cases.rows}
    orders: list[Order] = []
    for point, rows in parts.items():
        part = cases if len(parts) == 1 else SomeCases(cases, rows)
        try:
            with Blame(model.policy):
                model.policy_for(point).decide(part)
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
            referred = model.policy.result.refers(cases.proba, goal)
        cases.close(cases.rows[referred], "referred")
    if model.reference is not None:
        labels = np.where(cases.reason == REASONS.index("reference"), cases.label, labels)
    return labels

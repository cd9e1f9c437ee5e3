"""Meeting a goal that is about all the cases together, where each kind has a policy of its own.

A budget, an alert rate or a certified rate is one constraint over the mix of kinds. Its Lagrange
multiplier is an error cost, and the optimum solves every kind for the same one.
"""

from collections.abc import Mapping
from functools import partial
from typing import Any

import attrs
import numpy as np

from costfa._base.arrays import Floats, Indices, Mask
from costfa._base.blame import Blame
from costfa._base.messages import listing, money
from costfa._buying.exact_tariff import ExactTariff
from costfa._buying.gatekeeper import Gatekeeper
from costfa._certify.fixed_sequence_testing import HoldOut
from costfa._certify.policy_family import PolicyFamily
from costfa._compose.parts import plans_by_kind, resolve
from costfa._data.codebook import Coder
from costfa._data.schema import Schema
from costfa._data.table import Table
from costfa._estimators.kind_outcomes import own_outcomes
from costfa._goals.combining import given_goals
from costfa._goals.goals import Goal
from costfa._goals.loss import REFERRED, Loss
from costfa._runtime.first_orders import FirstOrder, ranked
from costfa._runtime.fitted_model import FittedModel
from costfa._runtime.kinds import SharedGoal
from costfa._runtime.many_cases import ManyCases
from costfa._runtime.run import run_policy, settle
from costfa._settings.settings import CERTIFIED
from costfa._stats.frontier import OperatingPoint
from costfa.errors import SettingError

_OVER_ALL_CASES = ("budget", "max_alert_rate", *CERTIFIED)
_BISECTIONS = 11
"""Of the error cost, for a budget. More come closer to it, and each solves every kind again."""
_LEAST_COST = 1e-9
"""In full prices: an error cost at which nothing is worth buying."""
_FOR_THE_MIX = (
    "It is for all cases together, under the price list's rules and with today's mix of kinds of "
    "case. One kind alone may do worse. It does not cover a case that meets an outage, or a blank "
    "where training saw none."
)


def check_shared_goal(settings: Mapping[str, Any], tariff: ExactTariff) -> None:
    """Refuse a goal that the method could not meet under terms that differ by case."""
    goals = [name for name in given_goals(settings) if name in _OVER_ALL_CASES]
    if not (goals and tariff.terms.need_kinds):
        return
    method = resolve("method", settings["method"])
    refusal = f"does not support {listing(goals)} under rules or prices that differ by case"
    if not plans_by_kind(method) and goals != ["budget"]:  # A budget is reported as not met.
        raise SettingError(f"The method {method.name!r} {refusal}. Use the method 'auto'.")
    if settings["stop_rule"] is not None:
        raise SettingError(f"A stop_rule of your own {refusal}. Leave it out.")


def with_shared_goal(
    trained: FittedModel, goal: Goal | None = None, hold_out: HoldOut | None = None
) -> FittedModel:
    """Return a model whose kinds together meet a goal. Only a ``hold_out`` can certify it."""
    trained = attrs.evolve(trained, shared=None)
    goal = goal or trained.goal
    is_shared = any(name in _OVER_ALL_CASES for name in given_goals(trained.settings))
    is_open = goal.error_cost is None and goal.confidence is None
    if not trained.has_kinds or not (is_shared or is_open) or trained.settings["stop_rule"]:
        return trained
    with Blame(trained.policy):
        family = _KindsFamily(trained)
        if hold_out is None:
            return attrs.evolve(trained, shared=family.meet(goal).policy)
        hold_out = attrs.evolve(hold_out, context=attrs.evolve(hold_out.context, put_off=None))
        verdict = family.certify(hold_out, partial(_tried, trained, hold_out))
    certificate = verdict.certificate
    if certificate is not None:
        certificate = certificate | {"statement": f"{certificate['statement']}\n{_FOR_THE_MIX}"}
    shared = SharedGoal(verdict.policy.error_cost, certificate, verdict.shortfall)
    return attrs.evolve(trained, shared=shared)


class _KindsFamily(PolicyFamily[SharedGoal]):
    """Every kind's policy for one error cost, judged on the training cases of that kind."""

    def __init__(self, trained: FittedModel) -> None:
        self._trained, self.n_classes = trained, len(trained.classes)
        self._parts: list[tuple[list[FirstOrder], Mask]] = []
        # A kind's stages are the same for every goal, so the quickest one will do.
        trained = attrs.evolve(trained, shared=SharedGoal(1 - np.eye(self.n_classes)))
        truth, weights = [], []
        for kind, rows in trained.training_kinds.items():
            context = trained.context(kind=kind)
            policy = trained.policy_for((), kind)
            outcomes = policy.outcomes(context)
            assert outcomes is not None
            assert outcomes.rows is not None
            own = np.isin(outcomes.rows, rows) | (not trained.tariff.terms.columns)
            self._parts.append((trained.first_orders(kind), own))
            truth.append(outcomes.truth[own])
            weights.append(outcomes.weights[own])
        self.truth, self.weights = np.concatenate(truth), np.concatenate(weights)
        self._shares = np.array([each.sum() for each in weights]) / self.weights.sum()
        self.weights = self.weights / self.weights.sum()

    def error_costs(self, count: int) -> Floats:
        ends = np.array([each.family.error_costs(2) for own, _ in self._parts for each in own])
        return np.geomspace(ends.min(), ends.max(), count)

    def solve(self, loss: Loss, error_costs: Floats) -> list[OperatingPoint[SharedGoal]]:
        solved = [
            [best for best, *_ in ranked(orders, loss, error_costs)] for orders, _ in self._parts
        ]
        joined = []
        for cost, *chosen in zip(error_costs.tolist(), *solved, strict=True):
            parts = [(p, own) for (_, p), (_, own) in zip(chosen, self._parts, strict=True)]
            labels = np.concatenate([point.labels[own] for point, own in parts])
            losses = np.concatenate([point.losses[own] for point, own in parts])
            price = self._shares @ [order.price + point.price for order, point in chosen]
            mean_loss = self._shares @ [point.loss for _, point in chosen]
            shared = SharedGoal(loss.costs * max(cost, self._least_cost))
            joined.append(OperatingPoint(shared, float(price), labels, float(mean_loss), losses))
        return joined

    @property
    def _least_cost(self) -> float:
        return _LEAST_COST * (self._trained.tariff.full_price or 1)

    def _within_budget(self, loss: Loss, budget: float) -> OperatingPoint[SharedGoal]:
        """Find the highest error cost at which the training cases' own bills keep to a budget."""

        def mean_price(cost: float) -> float:
            model = attrs.evolve(self._trained, shared=SharedGoal(loss.costs * cost))
            outcomes = own_outcomes(model)
            assert outcomes is not None
            return float(np.average(outcomes.price, weights=outcomes.weights))

        least, most = self.error_costs(2)
        best, least = self._least_cost, least / 2
        for _ in range(_BISECTIONS):
            middle = float(np.sqrt(least * most))
            if mean_price(middle) <= budget:
                best = least = middle
            else:
                most = middle
        (point,) = self.solve(loss, np.array([best]))
        if mean_price(best) <= budget:
            return point
        shortfall = f"What 'always' forces costs a mean of {money(mean_price(best))}, over budget."
        return attrs.evolve(point, policy=attrs.evolve(point.policy, shortfall=shortfall))


def _tried(trained: FittedModel, hold_out: HoldOut, shared: SharedGoal) -> tuple[Indices, Mask]:
    """Decide the held-out cases as new ones would be. Return their actions, and what they buy."""
    model = attrs.evolve(trained, shared=attrs.evolve(shared, certificate={}))
    values = hold_out.values(range(len(model.names)))
    rows = np.resize(hold_out.rows, len(values))  # There may be a line for each reading of blanks.
    if model.reference is not None:
        values[:, model.reference.feature] = hold_out.context.labels[rows]
    table = Table(dict(zip(model.names, values.T, strict=True)), len(values))
    coders = [Coder(name, Schema(), False) for name in model.names]  # The values are codes already.
    training_gate = hold_out.context.gate
    assert isinstance(training_gate, Gatekeeper)
    gate = Gatekeeper(table, coders, model.tariff, training_gate.terms.take(rows))
    cases, amounts = ManyCases(gate, model.prior, model.may_be_empty), np.empty((len(rows), 0))
    run_policy(model, cases, amounts, gate.terms)
    labels = settle(model, cases, amounts)
    return np.where(cases.referred(), REFERRED, labels), gate.bill().bought

"""Comparing the engines on the cases that neither's models were fitted on."""

import attrs
import numpy as np

from costfa.plugin import Floats, Goal, Indices, Tariff, group_totals
from costfa_plugins.adaptive.engine import Engine
from costfa_plugins.adaptive.stopping import Rule
from costfa_plugins.auto.policy import StagedPolicy
from costfa_plugins.auto.recovery.tuning import RecoveryTuning
from costfa_plugins.auto.stopping.cutoffs import Cutoffs


@attrs.frozen(eq=False)
class Comparison:
    """What follows from the two engines' total costs under one goal.

    Attributes
    ----------
    recovery : Rule
        For the cases that leave the plan. It prices an error as the plan does.
    worth : ndarray of shape (features,)
        What each of the network's features saves a case by being on file.
    handicap : float
        What a case is expected to lose by leaving the plan for no reason.
    winner : Rule or None
        The adaptive rule for the goal, if it is clearly better than the plan.
    """

    recovery: Rule
    worth: Floats
    handicap: float
    winner: Rule | None

    @classmethod
    def of(
        cls,
        plan: StagedPolicy,
        engine: Engine,
        held: Indices,
        goal: Goal,
        tariff: Tariff,
        tuning: RecoveryTuning,
    ) -> "Comparison":
        """Compare case by case. ``held`` places the engine's cases among the plan's."""
        cutoffs: Cutoffs = plan.stopper.result
        loss, error_cost, weights = cutoffs.loss, cutoffs.error_cost, engine.weights
        tuned = engine.family.solve(loss, np.array([error_cost]))[0].policy
        # A threshold that was tuned with everything on offer says little of an outage.
        recovery = engine.off_plan_family.solve(loss, np.array([error_cost]))[0].policy
        recovery = attrs.evolve(recovery, strategy=tuned.strategy, confidence=goal.confidence)
        rule = tuned if goal.budget is None else engine.family.rule_for(goal)
        own = engine.outcomes(rule, plan.n_features)
        planned = plan.simulated(plan.evidence(tariff))
        extra = loss.observed(own.proba, own.actions, own.truth)
        extra = extra - loss.observed(planned.proba[held], planned.labels[held], own.truth)
        total = error_cost * extra + own.price - planned.price[held]
        behind = total if goal.budget is None else extra
        mean = behind @ weights
        error = np.linalg.norm(group_totals((behind - mean) * weights, engine.groups))
        # A continuity correction of one mistake (Edwards 1948), or three lucky cases would win.
        mistake = (error_cost if goal.budget is None else 1) * (weights @ weights)
        wins = mean + mistake + tuning.z_to_replace * error < 0
        wins &= goal.max_alert_rate is None  # The limit was met for the plan's own labels.
        wins &= goal.confidence is None and len(held) >= tuning.fewest_to_replace
        use = np.maximum(weights @ own.bought[:, engine.offers.features], tuning.least_use)
        worth = use * np.maximum(
            tariff.list_prices[engine.offers.features], engine.offers.least_price
        )
        return cls(recovery, worth, max(float(total @ weights), 0), rule if wins else None)

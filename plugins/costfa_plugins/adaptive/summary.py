"""An adaptive policy as data and in words: its rules, its estimates and its frontier."""

import attrs
import numpy as np

from costfa.plugin import (
    REFERRED,
    Answer,
    Condition,
    InWords,
    NodeRule,
    OrderBest,
    Outcomes,
    PolicyContext,
    Refer,
    Rulebook,
    RuleNode,
    Threshold,
)
from costfa_plugins import _reports
from costfa_plugins._reports import Data
from costfa_plugins.adaptive.engine import Engine
from costfa_plugins.adaptive.stopping import Rule

_N_STEPS = 2
"""The held-out cases choose only the strategy and the threshold."""


def rulebook(engine: Engine, rule: Rule, context: PolicyContext) -> Rulebook:
    """Return the one node that a case returns to after each order."""
    outcomes = engine.outcomes(rule, len(context.names))
    decision = _reports.decision_rule(rule.loss, rule.error_cost)
    going: tuple[Condition, ...] = (InWords("an order is expected to save more than it costs"),)
    if rule.confidence is not None:
        going = Threshold("confidence", "below", rule.confidence), InWords("an order may help")
    rules = [NodeRule(going, OrderBest())]
    if decision["refers_over"] is not None:
        too_costly = Threshold("expected_cost", "over", decision["refers_over"])
        rules.append(NodeRule((too_costly,), Refer()))
    start = context.order(engine.offers.features[engine.offers.free].tolist())
    node = RuleNode(
        knowing=start.features,
        rules=(*rules, NodeRule((), Answer())),
        referred=float(outcomes.weights @ (outcomes.actions == REFERRED)),
    )
    shares = [f"{name} {share:.0%}" for name, share in _shares(outcomes, context).items()]
    note = f"The share of cases that get each feature: {', '.join(shares) or 'none is bought'}."
    costs = decision["label_costs"]
    return Rulebook(
        kind="adaptive",
        start=start,
        nodes=(node,),
        label_costs=costs,
        on_failure="If a value cannot be had, the case chooses among the other items.",
        notes=(note,),
    )


def summary(engine: Engine, rule: Rule, context: PolicyContext) -> Data:
    """Return the estimates, what is bought, and the frontier."""

    def scored(rule: Rule) -> tuple[Outcomes, int, int, int]:
        # Made-up cases add an error of their own to that of the cases that they are modelled on.
        information = 0.5 if engine.simulated else 1.0
        outcomes = engine.outcomes(rule, len(context.names))
        return attrs.evolve(outcomes, information=information), 0, 0, _N_STEPS

    outcomes, *choices = scored(rule)
    estimates = context.estimates(outcomes, *choices)
    frontier = _reports.frontier(engine.family, scored, context, rule.loss) if estimates else []
    return {
        "estimates": estimates and estimates | {"simulated": engine.simulated},
        **_reports.decision_rule(rule.loss, rule.error_cost),
        "buys": _shares(outcomes, context),
        "frontier": frontier,
    }


def describe(summary: Data, context: PolicyContext) -> str:
    """Return the certificate, the estimates and the frontier in words."""
    source = "{:,} training cases that the model was not fitted on. They chose when it stops"
    if (summary["estimates"] or {}).get("simulated"):
        source = "{:,} made-up cases, modelled on held-out ones. They chose when it stops"
    return _reports.describe(summary, context, source)


def _shares(outcomes: Outcomes, context: PolicyContext) -> dict[str, float]:
    """Return the share of cases that get each feature, the commonest first."""
    shares = outcomes.weights @ outcomes.bought
    used = [j for j in np.argsort(-shares, kind="stable").tolist() if shares[j]]
    return {context.names[j]: min(float(shares[j]), 1) for j in used}

"""Fitting both engines on the same bought cases."""

from collections.abc import Sequence

import attrs

from costfa.plugin import HoldOut, Policy, PolicyContext, TrainContext
from costfa_plugins.adaptive.training import fit_engine, held_out, policy_for
from costfa_plugins.auto.recovery import tuning
from costfa_plugins.auto.recovery.policy import RecoveringPolicy
from costfa_plugins.auto.stopping.rule import Learned
from costfa_plugins.auto.training import SearchesChains, Trainer
from costfa_plugins.subsets.subset_cv import Sample, SubsetCV


def train(
    context: TrainContext, trainer: Trainer, cv: SubsetCV, paid: Sequence[int], hold_out: HoldOut
) -> Policy:
    """Return the plan with the adaptive engine behind it.

    The plan stands alone under a stop rule other than ``learned``, which knows only its stages.
    """
    gate, goal, parts = context.gate, context.goal, context.parts
    plan = trainer.policy(cv, paid, hold_out)
    is_learned = isinstance(parts.get("stop_rule", "learned").part, Learned)
    planned, offered = frozenset().union(*plan.graph.stages), sorted(trainer.free.union(paid))
    orderer = parts.get("orderer", "value-for-money")
    searches = isinstance(orderer.part, SearchesChains)
    if not searches and orderer.name != "list":  # What an orderer leaves out is never bought.
        offered = sorted(planned)
    features = frozenset(j for j in offered if gate.known(cv.rows, [j]).all())
    if not is_learned or not features or len(cv.rows) < tuning.FEWEST_CASES:
        return plan
    sample = Sample(features, cv.rows, cv.weights)
    held = held_out(context, sample)
    engine = fit_engine(context, sample, held, cv.learner, sorted(planned))
    may_replace = searches and not (parts.given("learner") or parts.given("calibrator"))
    rest = engine, held, goal, gate.tariff, may_replace, tuning.RecoveryTuning()
    policy = RecoveringPolicy.of(plan, *rest)
    if not goal.certified:
        return policy
    # The engine is chosen without the cases that certify, so that they test only one sequence.
    untested = plan.with_goal(
        PolicyContext(
            names=gate.names, classes=context.classes, tariff=gate.tariff, goal=goal, parts=parts
        )
    )
    chosen = RecoveringPolicy.of(untested, *rest).replacement
    return attrs.evolve(policy, replacement=chosen and policy_for(context, engine, hold_out))

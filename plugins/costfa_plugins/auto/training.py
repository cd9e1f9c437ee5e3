"""From bought cases to a policy: the steps that ``auto`` and ``frugal`` share."""

from collections.abc import Sequence
from functools import cache
from typing import Any, Protocol, runtime_checkable

import attrs
import numpy as np

from costfa.errors import SettingError
from costfa.plugin import (
    Chosen,
    Evidence,
    Fitted,
    Floats,
    Goal,
    HoldOut,
    Indices,
    Loss,
    Mask,
    OperatingPoint,
    PolicyFamily,
    StopContext,
    TrainContext,
    fitted_stop,
    order_context,
    ordered,
    warn_if_prior_suffices,
)
from costfa.protocols import CrossFitting, HasFamily
from costfa_plugins._reports import CONDITIONS, EVERY_GOAL, with_conditions
from costfa_plugins.auto import reference, tuning
from costfa_plugins.auto.graph.bundling import with_bundles
from costfa_plugins.auto.graph.stages import Graph
from costfa_plugins.auto.growing import pruned, reach, with_branches
from costfa_plugins.auto.kinds import kind_chains
from costfa_plugins.auto.off_plan.backups import backups
from costfa_plugins.auto.off_plan.correction import fit_correction
from costfa_plugins.auto.off_plan.fallback import Fallback, best_first
from costfa_plugins.auto.out_of_fold import OutOfFold
from costfa_plugins.auto.policy import StagedPolicy
from costfa_plugins.auto.simulation import simulate
from costfa_plugins.auto.stopping.rule import Learned
from costfa_plugins.subsets.forward_selection import ChainSearch, batch_size
from costfa_plugins.subsets.subset_cv import Features, Sample, SubsetCV

HONOURS = EVERY_GOAL | {"learner", "orderer", "calibrator", "stop_rule", "reference", "kinds"}


@runtime_checkable
class SearchesChains(Protocol):
    """An orderer that finds several chains of feature sets, where any other gives one order."""

    def search(self, cv: SubsetCV, free: Features, paid: Sequence[int], /) -> ChainSearch: ...


class Trainer:
    """The parts of one training run. Making it checks them, before anything is bought."""

    def __init__(self, context: TrainContext, *, recover: bool) -> None:
        self._context, self._choice, parts = context, order_context(context), context.parts
        self._learner = parts.get("learner", "auto")
        self._orderer = parts.get("orderer", "value-for-money")
        self._rule = parts.get("stop_rule", "learned")
        # Any other stop rule knows only its own stages.
        self._recovers = recover and isinstance(self._rule.part, Learned)
        self._reference = context.reference
        self._calibrator: Chosen[Any] | None = parts.given("calibrator")
        if not isinstance(self._learner.part, CrossFitting):
            self._calibrator = parts.get("calibrator", "platt")
        self.free, self.paid = frozenset(self._choice.free), list(self._choice.features)
        if self._orderer.name == "list":
            listed = ordered(self._orderer, self._choice)
            self.paid = [j for adds in context.gate.tariff.steps(listed, self.free) for j in adds]
        prior, n = context.prior, len(context.labels)
        if not isinstance(self._rule.part, HasFamily):  # A goal that it cannot take shows up now.
            if context.goal.refer_cost is not None or context.goal.objective != "label":
                raise SettingError(
                    f"The stop rule {self._rule.name!r} does not support refer_cost or objective. "
                    "Leave stop_rule out."
                )
            proba, graph = {self.free: np.tile(prior, (n, 1))}, Graph((self.free,), ({},))
            evidence = graph.evidence(
                proba, {}, {}, context.labels, np.ones(n) / n, context.gate.tariff
            )
            fitted_stop(self._rule, self._stop_context(evidence))
        if context.goal.confidence is not None:
            warn_if_prior_suffices(prior, context.classes, context.goal.confidence)

    def cv(self, samples: Sequence[Sample]) -> SubsetCV:
        """Return the cross-validation on some bought cases."""
        return SubsetCV(self._context, samples, self._learner, self._calibrator)

    def chains(self, cv: SubsetCV, paid: Sequence[int]) -> list[list[Features]]:
        """Return growing sets of features, from the free ones, in the orderer's orders."""
        if isinstance(self._orderer.part, SearchesChains):
            return self._orderer.part.search(cv, self.free, paid).chains()
        choice = attrs.evolve(self._choice, rows=cv.rows, features=tuple(paid))
        chain, had, tariff = [self.free], self.free, self._context.gate.tariff
        for feature in ordered(self._orderer, choice) if paid else []:
            if tariff.allows([sorted(had | {feature})]):
                had = cv.delivered(had, [feature])
                size = 1 if len(chain) <= tuning.MOST_SINGLE_STEPS else batch_size(len(had))
                chain += [had] if len(had - chain[-1]) >= size else []
        return [chain if had == chain[-1] else [*chain, had]]

    def policy(self, cv: SubsetCV, paid: Sequence[int], hold_out: HoldOut) -> StagedPolicy:
        """Find the stages, fit their models, and fit the stop rule for the goal."""
        goal, tariff, search = self._context.goal, self._context.gate.tariff, None
        if isinstance(self._orderer.part, SearchesChains):
            search = self._orderer.part.search(cv, self.free, paid)
            graph = with_branches(search)
        else:
            graph = Graph.of(with_bundles(self.chains(cv, paid)[0], cv), tariff)
        optimism = search.optimism if search else lambda _: 1.0
        graph = graph.with_shortcut(tariff)
        if self._reference is not None:
            graph = reference.short_of_reference(graph, tariff, self._reference)
        graph, shares = pruned(graph, reach(graph, cv, optimism).mean(axis=0), tariff)
        spares = backups(search, graph, shares) if search and self._recovers else ()
        graphs = [graph, *(each.graph for each in spares)]
        sets = list(dict.fromkeys(stage for each in graphs for stage in each.stages))
        for_kinds = kind_chains(cv, search, graph.usual_chain())
        sets = list(dict.fromkeys([*sets, *(stage for each in for_kinds for stage in each)]))
        models = cv.models(sets)
        out_of_fold = OutOfFold.of(cv, graph, models)
        out_of_fold = attrs.evolve(out_of_fold, optimism={each: optimism(each) for each in sets})
        fallback = None
        if self._recovers:
            correction = fit_correction(cv, best_first(out_of_fold.scores), graph.stages, shares)
            fallback = Fallback(spares, correction, out_of_fold.prior, tariff.full_price)
        guess = None
        if self._reference is not None:  # A case that leaves the plan goes to the reference.
            guess, fallback = fallback, None
            graph = reference.with_reference(graph, tariff, self._reference)
            models, out_of_fold = reference.with_answers(graph, models, out_of_fold)
        evidence = out_of_fold.evidence(graph, tariff)
        policy = StagedPolicy(
            graph=graph,
            models=models,
            out_of_fold=out_of_fold,
            stopper=self._stopper(evidence),
            error_cost=goal.error_cost,
            n_features=len(tariff.prices),
            passed_over=graph.passed_over(tariff),
            any_order=graph.is_path_independent(tariff),
            fallback=fallback,
            kind_chains=for_kinds,
            reference=self._reference,
            guess=guess,
            memoryless=graph.is_memoryless(tariff),
        )
        if goal.certified:
            return self._certified(policy, evidence, hold_out)
        return policy.checked(evidence, goal)

    def _stopper(self, evidence: Evidence) -> Fitted[Any]:
        context = self._stop_context(evidence)
        if self._reference is not None and context.goal.certified:
            # The tests will replace it, so the quickest goal will do.
            context = attrs.evolve(context, goal=Goal(error_cost=1 - np.eye(len(context.classes))))
        return fitted_stop(self._rule, context)

    def _certified(
        self, policy: StagedPolicy, evidence: Evidence, hold_out: HoldOut
    ) -> StagedPolicy:
        sides = {
            features: fork.side(hold_out.values([fork.feature])[:, 0])
            for features, fork in policy.graph.forks.items()
        }

        @cache
        def proba_at(stage: int) -> Floats:
            if self._reference in policy.graph.stages[stage]:
                answers = self._context.labels[hold_out.rows]
                return reference.certain(answers, len(self._context.classes))
            model = policy.models[policy.graph.stages[stage]]
            return model.predict_proba(hold_out.values(model.features))

        def using(stopper: object) -> StagedPolicy:
            return attrs.evolve(policy, stopper=self._rule.made(stopper))

        def labels_of(stopper: object) -> tuple[Indices, Mask]:
            other = using(stopper)
            run = simulate(other.graph, other.onward, other.action, proba_at, sides)
            return run.labels, policy.bought(run.stage)

        family: PolicyFamily[Any]
        if self._reference is not None:
            family = reference.ReferenceFamily(evidence, policy.graph, self._reference)
        elif isinstance(self._rule.part, HasFamily):
            family = self._rule.part.family(self._stop_context(evidence))
        else:
            family = _OneStopper(policy, evidence)
        verdict = family.certify(hold_out, labels_of)
        conditions = CONDITIONS if self._reference is None else reference.CONDITIONS
        certificate, unmet = with_conditions(verdict.certificate, conditions), verdict.shortfall
        policy = attrs.evolve(using(verdict.policy), certificate=certificate, unmet=unmet)
        if self._reference is None:
            return policy
        held = reference.on_hold_out(policy, hold_out, self._reference)
        return attrs.evolve(policy, out_of_fold=held)

    def _stop_context(self, evidence: Evidence) -> StopContext:
        return StopContext(
            goal=self._context.goal, classes=self._context.classes, evidence=evidence
        )


class _OneStopper(PolicyFamily[Any]):
    """The family of a stop rule that offers only the stopper that it fitted."""

    def __init__(self, policy: StagedPolicy, evidence: Evidence) -> None:
        self.truth, self.weights = evidence.labels, evidence.weights
        self.n_classes = evidence.proba[0].shape[1]
        labels = policy.simulated(evidence).labels
        self._point = OperatingPoint(policy.stopper.result, 0.0, labels, 0.0, np.zeros(len(labels)))

    def error_costs(self, count: int) -> Floats:
        return np.zeros(1)

    def solve(self, loss: Loss, error_costs: Floats) -> list[OperatingPoint[Any]]:
        return [self._point]

"""The policy of ``auto`` and ``frugal``: stages that branch."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import attrs
import numpy as np

from costfa.plugin import (
    REFERRED,
    Cases,
    Evidence,
    Floats,
    Goal,
    Indices,
    Mask,
    Outcomes,
    Policy,
    PolicyContext,
    PolicyFamily,
    Rulebook,
    Saved,
    Shuffle,
    State,
    StopContext,
    Tariff,
    fitted_stop,
    money,
    warn_if_prior_suffices,
)
from costfa_plugins import _reports
from costfa_plugins.auto import reference, storage
from costfa_plugins.auto.entries import NOWHERE
from costfa_plugins.auto.fallback_walk import FallbackWalk
from costfa_plugins.auto.graph.stages import Graph
from costfa_plugins.auto.kinds import Chain, first_orders, graph_for
from costfa_plugins.auto.off_plan.fallback import Fallback
from costfa_plugins.auto.plan import Plan
from costfa_plugins.auto.rulebook import PlanRules, off_plan_words
from costfa_plugins.auto.stopping.cutoffs import Cutoffs
from costfa_plugins.auto.stopping.rule import Learned
from costfa_plugins.auto.walk import Walk
from costfa_plugins.subsets.subset_cv import Features


@attrs.frozen(kw_only=True, eq=False, slots=False)
class StagedPolicy(Plan, Policy):
    """A plan as a policy: it decides, takes new goals and prices, and describes itself.

    Attributes
    ----------
    any_order : bool
        Whether a stage costs the same by every path to it.
    certificate : dict or None
        A certified policy keeps to its path whatever is on file.
    reference : int or None
        The feature that holds a reference's answer.
    guess : Fallback or None
        With a reference, it takes the place of ``fallback``, and only in an outage.
    kind_chains : tuple
        Further chains of stages, for the kinds of case that have other rules or prices.
    """

    any_order: bool
    certificate: dict[str, Any] | None = None
    unmet: str | None = None
    kind_chains: tuple[Chain, ...] = ()
    reference: int | None = None
    guess: Fallback | None = None

    @cached_property
    def features(self) -> Sequence[int]:
        return sorted(self.planned)

    @cached_property
    def fallback_features(self) -> Sequence[int]:
        if self.fallback is None and self.guess is None:
            return ()
        read = (stage for stage in self.models if self.reference not in stage)
        return sorted(Features().union(*read) - self.planned)

    @cached_property
    def _guessing_plan(self) -> Plan:
        assert self.guess is not None
        assert self.reference is not None
        return reference.guessing_plan(self, self.guess, self.reference)

    @property
    def has_fallback(self) -> bool:
        return self.fallback is not None

    @property
    def shortfall(self) -> str | None:
        return self.unmet

    def decide(self, cases: Cases, /) -> None:
        self._skip_ahead(cases)
        walk = FallbackWalk(self, self.fallback, cases) if self.fallback else Walk(self, cases)
        walk.run(cases.rows, uses_extra=self.certificate is None)
        if self.guess is not None and self.reference is not None and walk.failed:
            rows = np.sort(np.concatenate([rows for _, rows in walk.failed]))
            rows = rows[~cases.for_sale(rows, [self.reference])[:, 0]]
            if len(rows):
                FallbackWalk(self._guessing_plan, self.guess, cases).run(rows, uses_extra=True)
                cases.close(rows, "unavailable")

    def _skip_ahead(self, cases: Cases) -> None:
        """In ``step``, take the bought values at once if that cannot change the bill."""
        may_skip = self.memoryless and self.any_order and self.certificate is None
        prepaid = cases.prepaid() if may_skip else None
        if not prepaid:
            return
        features = self.entries.features
        in_hand = cases.known(cases.rows, features) | [j in prepaid for j in features]
        stage = self.entries.largest(in_hand)[0]
        if stage != NOWHERE and prepaid <= self.graph.stages[stage]:
            cases.buy(cases.rows, sorted(prepaid))

    def refers(self, proba: Floats, goal: Goal, /) -> Mask:
        return np.asarray(self.action(proba) == REFERRED)

    def bought(self, stages: Indices) -> Mask:
        """Mark the features of cases that end at some stages."""
        every = np.arange(self.n_features)
        return np.array([np.isin(every, sorted(each)) for each in self.graph.stages])[stages]

    def evidence(self, tariff: Tariff) -> Evidence:
        """Return the out-of-fold answers as a stop rule takes them."""
        return self.out_of_fold.evidence(self.graph, tariff)

    def with_goal(self, context: PolicyContext, /) -> "StagedPolicy":
        goal, classes, evidence = context.goal, context.classes, self.evidence(context.tariff)
        if goal.confidence is not None:
            warn_if_prior_suffices(self.out_of_fold.prior, classes, goal.confidence)
        rule, previous = context.parts.get("stop_rule", self.stopper.name), self.stopper.result
        stop = StopContext(goal=goal, classes=classes, evidence=evidence, previous=previous)
        policy = attrs.evolve(
            self, stopper=fitted_stop(rule, stop), error_cost=goal.error_cost, certificate=None
        )
        return policy.checked(evidence, goal)

    def with_prices(self, context: PolicyContext, /) -> "StagedPolicy":
        tariff, same_orders = context.tariff, context.goal.certified
        graph = self.graph.repriced(tariff) if same_orders else self._rejoined(tariff)
        models, out_of_fold = self.models, self.out_of_fold
        if self.reference is not None:
            models, out_of_fold = reference.with_answers(graph, models, out_of_fold)
        policy = attrs.evolve(self, models=models, out_of_fold=out_of_fold)
        policy = policy._on(graph, tariff, same_orders=same_orders)
        return policy if same_orders else policy.with_goal(context)

    def for_kind(
        self, context: PolicyContext, certificate: dict[str, Any] | None, /
    ) -> "StagedPolicy":
        tariff, fallback = context.tariff, self.fallback
        held = self.out_of_fold.among(context.cases)
        backups = fallback.backups if fallback else ()
        graph = graph_for(tariff, self._graphs, self.kind_chains, held.scores)
        if graph is None:  # The barred values are then handled as in an outage.
            return attrs.evolve(self.with_goal(context), certificate=certificate)
        forks = {
            stage: fork
            for stage, fork in self.graph.forks.items()
            if len(np.unique(held.sides[stage])) == fork.n_sides
        }
        if fallback is not None:
            needed = tuple(each for each in backups if tariff.barred.isdisjoint(each.without))
            fallback = attrs.evolve(fallback, backups=needed)
        policy = attrs.evolve(self, out_of_fold=held, fallback=fallback)
        policy = policy._on(graph.with_forks(forks), tariff, same_orders=False)
        return attrs.evolve(policy.with_goal(context), certificate=certificate)

    @property
    def _graphs(self) -> list[Graph]:
        """The plan's graph, and then the backups'."""
        backups = self.fallback.backups if self.fallback else ()
        return [self.graph, *(each.graph for each in backups)]

    def first_orders(self, context: PolicyContext, /) -> Sequence[Features]:
        return first_orders(context.tariff, self._graphs, self.kind_chains)

    def family(self, context: PolicyContext, /) -> PolicyFamily[Cutoffs]:
        goal, evidence = context.goal, self.evidence(context.tariff)
        previous = self.stopper.result
        stop = StopContext(goal=goal, classes=context.classes, evidence=evidence, previous=previous)
        return Learned().family(stop)

    def _on(self, graph: Graph, tariff: Tariff, *, same_orders: bool) -> "StagedPolicy":
        """Return the policy on other stages or prices, with its stop rule not yet solved again."""
        return attrs.evolve(
            self,
            fallback=self.fallback and self.fallback.repriced(tariff, same_orders),
            guess=self.guess and self.guess.repriced(tariff, same_orders),
            graph=graph,
            passed_over=graph.passed_over(tariff),
            any_order=graph.is_path_independent(tariff),
            memoryless=self.memoryless and graph.is_memoryless(tariff),
        )

    def _rejoined(self, tariff: Tariff) -> Graph:
        """Join the stages under other prices. A backup's may now be the cheaper way."""
        if self.reference is not None:
            before = reference.without_reference(self.graph, self.reference).rejoined(tariff)
            return reference.with_reference(before, tariff, self.reference)
        backups = self.fallback.backups if self.fallback else ()
        graph = self.graph.rejoined(tariff, [each.graph for each in backups])
        rule = self.stopper.result
        has_floors = isinstance(rule, Cutoffs) and rule.tuning.has_floors
        return graph.with_shortcut(tariff) if has_floors else graph

    def outcomes(self, context: PolicyContext, /) -> Outcomes:
        return self._outcomes(self.evidence(context.tariff), context.tariff)

    def _outcomes(self, evidence: Evidence, tariff: Tariff) -> Outcomes:
        run = self.simulated(evidence)
        stages, held = self.graph.stages, self.out_of_fold

        def along_paths(measure: Callable[[list[int], Features], float]) -> Floats:
            total = np.full(len(run.stage), float(measure(sorted(stages[0]), Features())))
            for (at, to), rows in run.moves.items():
                if len(rows):
                    total[rows] += measure(sorted(stages[to]), stages[at])
            return total

        return Outcomes(
            rows=held.rows,
            truth=held.labels,
            weights=held.weights * held.share,
            groups=held.groups,
            proba=run.proba,
            actions=run.labels,
            price=run.price,
            rounds=along_paths(tariff.round_trips),
            wait=along_paths(tariff.wait) if tariff.has_waits else None,
            bought=self.bought(run.stage),
        )

    def shuffled(self, shuffle: Shuffle, /) -> "StagedPolicy":
        return attrs.evolve(self, out_of_fold=self.out_of_fold.shuffled(shuffle))

    @property
    def _choices(self) -> tuple[int, int, int]:
        """The paid features on offer, those that it may buy, and its stages."""
        n_free = len(self.graph.stages[0])
        return self.n_features - n_free, len(self.features) - n_free, len(self.reachable)

    def checked(self, evidence: Evidence, goal: Goal) -> "StagedPolicy":
        """Return the policy, with the reason why it misses a confidence or a budget if it does."""
        unmet = None
        if goal.confidence is not None:
            sure = self.simulated(evidence).proba.max(axis=1) >= goal.confidence
            unmet = _reports.unmet_confidence(float(evidence.weights @ ~sure), goal.confidence)
        if goal.budget is not None:
            price = float(evidence.weights @ self.simulated(evidence).price)
            if price > goal.budget * (1 + 1e-9):
                unmet = f"The stop rule spends a mean of {money(price)}, over the budget."
        return attrs.evolve(self, unmet=unmet)

    def rulebook(self, context: PolicyContext, /) -> Rulebook:
        own = attrs.evolve(self, out_of_fold=self.out_of_fold.among(context.cases))
        evidence = own.evidence(context.tariff)
        rules = PlanRules(self.graph, self.models, self.stopper, context)
        book = rules.rulebook(own.simulated(evidence), evidence.weights, self.error_cost)
        if self.reference is not None:
            return attrs.evolve(book, on_failure=reference.ON_FAILURE)
        if self.fallback is None:
            return book
        words = off_plan_words(self.fallback, context, certified=self.certificate is not None)
        return attrs.evolve(book, on_failure=words)

    def summary(self, context: PolicyContext, /) -> dict[str, Any]:
        rule, frontier = self.stopper.result, []
        evidence = self.evidence(context.tariff)

        def scored(cutoffs: Cutoffs) -> tuple[Outcomes, int, int, int]:
            other = attrs.evolve(self, stopper=attrs.evolve(self.stopper, result=cutoffs))
            return other._outcomes(evidence, context.tariff), *other._choices

        estimates = context.estimates(self._outcomes(evidence, context.tariff), *self._choices)
        if estimates:
            loss = rule.loss if isinstance(rule, Cutoffs) else None
            frontier = _reports.frontier(self.family(context), scored, context, loss)
        decision = _reports.decision_rule()
        if isinstance(rule, Cutoffs):
            decision = _reports.decision_rule(rule.loss, rule.error_cost)
        found: dict[str, Any] = {
            "certificate": self.certificate,
            "estimates": estimates,
            "frontier": frontier,
        }
        if self.fallback is not None:
            others = list(context.named(self.fallback_features))
            found["recovery"] = {"replaces_stages": False, "may_also_buy": others}
        return found | decision

    def describe(self, context: PolicyContext, /) -> str:
        source = "cross-validation on {:,} training cases that also chose the policy"
        if self.reference is not None:
            source = "{:,} training cases that were held out from its models"
        return _reports.describe(self.summary(context), context, source)

    def export(self) -> State:
        return storage.export(attrs.asdict(self, recurse=False))

    @classmethod
    def restore(cls, saved: Saved) -> "StagedPolicy":
        """Rebuild the policy from a model file."""
        return cls(**storage.restore(saved))

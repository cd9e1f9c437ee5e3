"""From bought cases to a policy: the part that ``auto`` and ``frugal`` share."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from costfa.plugin import (
    Chosen,
    Indices,
    OrderContext,
    StopContext,
    Tariff,
    TrainContext,
    fitted_stop,
    ordered,
    warn_if_prior_suffices,
)
from costfa_plugins._bench import Bench, Features, Sample
from costfa_plugins.learned.constraints import Ladder
from costfa_plugins.learned.rule import Learned
from costfa_plugins.learners.auto import AutoLearner
from costfa_plugins.methods.auto import report
from costfa_plugins.methods.auto.certificate import certified
from costfa_plugins.methods.auto.graph import Graph
from costfa_plugins.methods.auto.growth import pruned, with_branches
from costfa_plugins.methods.auto.judged import Judged
from costfa_plugins.methods.auto.policy import Branching
from costfa_plugins.orderers.value_for_money.orderer import ValueForMoney
from costfa_plugins.orderers.value_for_money.search import Search, batch_size

HONOURS = frozenset(
    {"confidence", "error_cost", "budget", "min_accuracy", "min_recall"}
    | {"learner", "orderer", "calibrator", "stop_rule"}
)
_MOST_SINGLE_STEPS = 30


class Assembly:
    """The parts of one training run. Making it checks them, before anything is bought."""

    def __init__(self, context: TrainContext, choice: OrderContext) -> None:
        self.context, self.free = context, frozenset(choice.free)
        self._choice = choice
        parts = context.parts
        self._learner = parts.get("learner", "auto")
        self._orderer = parts.get("orderer", "value-for-money")
        self._rule = parts.get("stop_rule", "learned")
        # The learner `auto` calibrates itself. Any other's probabilities need it to be of use.
        self._calibrator: Chosen[Any] | None = parts.given("calibrator")
        if not isinstance(self._learner.part, AutoLearner):
            self._calibrator = parts.get("calibrator", "platt")
        self._listed = ordered(self._orderer, choice) if self._orderer.name == "list" else None
        self.paid = list(choice.features) if self._listed is None else self._listed
        if not isinstance(self._rule.part, Learned):
            self._try_stop_rule()
        if context.goal.confidence is not None:
            prior = np.bincount(context.labels) / len(context.labels)
            warn_if_prior_suffices(prior, context.classes, context.goal.confidence)

    def bench(self, samples: Sequence[Sample]) -> Bench:
        """Return a bench for some bought cases."""
        return Bench(self.context, samples, self._learner, self._calibrator)

    def chains(self, bench: Bench, paid: Sequence[int]) -> list[list[Features]]:
        """Return growing sets of features, from the free ones, in the orderer's orders."""
        if isinstance(self._orderer.part, ValueForMoney):
            return Search(bench, self.free, paid).chains()
        choice = attrs.evolve(self._choice, rows=bench.rows, features=tuple(paid))
        order = ordered(self._orderer, choice) if paid else []
        chain, had, tariff = [self.free], self.free, self.context.gate.tariff
        for feature in order:
            if tariff.allows([sorted(had | {feature})]):
                had |= {feature}
                size = 1 if len(chain) <= _MOST_SINGLE_STEPS else batch_size(len(had))
                chain += [had] if len(had - chain[-1]) >= size else []
        return [chain if had == chain[-1] else [*chain, had]]

    def policy(self, bench: Bench, paid: Sequence[int], held_out: Indices) -> Branching:
        """Find the stages, fit their models, and choose the rules for the goal."""
        context = self.context
        goal, tariff = context.goal, context.gate.tariff
        graph = pruned(self._graph(bench, paid), bench)
        models = {features: bench.model(features) for features in dict.fromkeys(graph.stages)}
        judged = Judged.of(bench, graph, models)
        evidence = judged.evidence(graph, tariff)
        ladder = None
        if goal.certified and isinstance(self._rule.part, Learned):
            ladder = Ladder(evidence, goal)
            stopper = self._rule.made(ladder.fallback.rules)
        else:
            stop = StopContext(goal=goal, classes=context.classes, evidence=evidence)
            stopper = fitted_stop(self._rule, stop)
        policy = Branching(
            graph=graph,
            models=models,
            judged=judged,
            stopper=stopper,
            error_cost=goal.error_cost,
            n_features=len(context.gate.names),
            passed_over=_passed_over(graph, tariff),
            any_order=_any_order(graph, tariff),
        )
        if goal.certified:
            return certified(policy, context, held_out, ladder)
        return attrs.evolve(policy, unmet=report.shortfall(policy, evidence, goal))

    def _graph(self, bench: Bench, paid: Sequence[int]) -> Graph:
        if not isinstance(self._orderer.part, ValueForMoney):
            return Graph.of(self.chains(bench, paid), self.context.gate.tariff)
        search = Search(bench, self.free, paid)
        return with_branches(search.chains(), search)

    def _try_stop_rule(self) -> None:
        """Fit the stop rule on the prior alone, so that a goal it cannot take shows up now."""
        context = self.context
        weights = np.full(len(context.labels), 1 / len(context.labels))
        prior = np.tile(np.bincount(context.labels) / len(weights), (len(weights), 1))
        graph = Graph((frozenset(),), ({},))
        evidence = graph.evidence(
            {frozenset(): prior}, {}, context.labels, weights, context.gate.tariff
        )
        stop = StopContext(goal=context.goal, classes=context.classes, evidence=evidence)
        fitted_stop(self._rule, stop)


def _passed_over(graph: Graph, tariff: Tariff) -> tuple[float, ...]:
    """Return, for each last stage, the least price of a feature that breaks a hard limit."""
    ways: dict[int, list[list[int]]] = {0: [sorted(graph.stages[0])]}
    prices = []
    for at, (had, onward) in enumerate(zip(graph.stages, graph.onward, strict=True)):
        for later in onward:
            ways.setdefault(later, [*ways[at], sorted(graph.stages[later] - had)])
        others = () if onward else set(range(len(tariff.prices))) - had
        beyond = [j for j in others if not tariff.allows([*ways[at], [j]])]
        prices.append(min((tariff.price([j], after=had) for j in beyond), default=np.inf))
    return tuple(prices)


def _any_order(graph: Graph, tariff: Tariff) -> bool:
    """Say whether the features that a case has bought tell its stage and its bill."""
    totals = [tariff.price(sorted(features)) for features in graph.stages]
    return tariff.max_rounds is None and all(
        abs(totals[at] + price - totals[later]) <= 1e-14 * totals[later]
        for at, onward in enumerate(graph.onward)
        for later, price in onward.items()
    )

"""The cascade: stages that each buy more, and may stop."""

import math
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any, Protocol, runtime_checkable

import attrs
import numpy as np

from costfa._base.arrays import Floats, Indices
from costfa._base.messages import warn
from costfa._base.state import Fitted, Saved, State
from costfa._contracts.cases import Cases
from costfa._contracts.model import Model
from costfa._contracts.policy import Policy, PolicyContext
from costfa._contracts.rules import Answer, NodeRule, Rulebook, RuleNode, stop_condition
from costfa._contracts.stopping import (
    StageContext,
    StopContext,
    Stopper,
    fitted_stop,
    stop_reason,
    stopped,
)
from costfa.errors import SettingError

_BLOCK_CELLS = 1 << 19
"""Values predicted at a time. More means fewer calls, but falls out of the processor's cache."""
_LEAST_BLOCK = 4096
"""Cases predicted at a time however wide the table, so that calls stay few."""


@runtime_checkable
class _NamesStopRule(Protocol):
    @property
    def stop_rule(self) -> object: ...


@attrs.frozen(eq=False)
class Stage:
    """The features that a stage adds, its model, and how its training cases fared."""

    adds: tuple[int, ...]
    model: Model
    n_cases: int
    stop_rate: float | None


class Vote:
    """The mean of the stages' probabilities so far, weighted by their confidence."""

    def __init__(self, n_cases: int, n_classes: int) -> None:
        self._sums = np.zeros((n_cases, n_classes))

    def add(self, rows: Indices, proba: Floats) -> Floats:
        """Count a stage's vote, and return the result."""
        sums = self._sums[rows] = self._sums[rows] + proba * proba.max(axis=1, keepdims=True)
        return np.asarray(sums / sums.sum(axis=1, keepdims=True))


@attrs.frozen(kw_only=True, eq=False)
class Cascade(Policy):
    """Algorithm 2 of desJardins, MacGlashan and Wagstaff (2010): classifying by a cascade."""

    stages: tuple[Stage, ...]
    stopper: Fitted[Stopper]
    confidence: float
    trained_for: float
    vote: bool = False
    capped: bool = False
    notes: tuple[str, ...] = ()
    has_goal: bool = True
    """False if the confidence is only a default, and decides no purchase."""

    @property
    def features(self) -> Sequence[int]:
        return self.stages[-1].model.features

    def decide(self, cases: Cases, /) -> None:
        rows = cases.rows
        vote = Vote(len(rows), len(self.stages[0].model.prior)) if self.vote else None
        reason = stop_reason(self.stopper)
        for number, stage in enumerate(self.stages):
            rows = cases.buy(rows, stage.adds)
            if not len(rows):
                return
            proba = _predicted(stage.model, cases, rows)
            if vote is not None:
                proba = vote.add(rows, proba)
            cases.answer(rows, proba)
            stops = stopped(self.stopper, StageContext(stage=number, proba=proba))
            if cases.explaining and number + 1 < len(self.stages):
                rule = f"A case stops when {stop_condition(self.stopper, number)}."
                cases.note(self.stages[number + 1].adds, None, rule)
            cases.close(rows.compress(stops), reason)
            rows = rows.compress(~stops)
        cases.close(rows, "cost_cap" if self.capped else "no_more_features")

    @property
    def shortfall(self) -> str | None:
        unsure = _never_stopped(self._stop_rates)
        if self.confidence > self.trained_for:
            return (
                f"This model was trained for a confidence of {self.trained_for:g}, and its stages "
                f"may not reach {self.confidence:g}. Fit again to train for that."
            )
        if unsure is not None and unsure > 0.5:
            return (
                f"About {unsure:.0%} of the training cases never reach a confidence of "
                f"{self.confidence:g}. Lower it, or offer more informative features."
            )
        return None

    @property
    def _stop_rates(self) -> list[float]:
        """The share that stopped at each stage; none under another goal than training's."""
        rates = [stage.stop_rate for stage in self.stages if stage.stop_rate is not None]
        return rates if self.has_goal and self.confidence == self.trained_for else []

    def with_goal(self, context: PolicyContext, /) -> Policy:
        if (confidence := context.goal.confidence) is None:
            raise SettingError("This model's goal is a confidence. Pass with_goal a confidence.")
        # The stopper keeps its rule's name, but not the options that the method gave it.
        method = (given := context.parts.given("method")) and given.part
        own = method.stop_rule if isinstance(method, _NamesStopRule) else self.stopper.name
        rule = context.parts.get("stop_rule", own)
        stopper = fitted_stop(rule, StopContext(goal=context.goal, classes=context.classes))
        if confidence != self.confidence and len(self.stages) > 1:
            warn_if_prior_suffices(self.stages[0].model.prior, context.classes, confidence)
        return attrs.evolve(self, stopper=stopper, confidence=confidence, has_goal=True)

    def with_prices(self, context: PolicyContext, /) -> Policy:
        return self  # Prices chose its order, but play no part in its stopping.

    def rulebook(self, context: PolicyContext, /) -> Rulebook:
        stages = self._within_limits(context)
        nodes, rates, reach = [], self._stop_rates[: len(stages)], 1.0
        for at, (stage, rate) in enumerate(zip_longest(stages, rates)):
            rules, moves = [NodeRule((), Answer())], {}
            if at + 1 < len(stages):
                order = context.order(self.stages[at + 1].adds, stage.model.features, at + 1)
                rules = [
                    NodeRule((stop_condition(self.stopper, at),), Answer()),
                    NodeRule((), order),
                ]
                moves = {} if rate is None else {at + 1: reach * (1 - rate)}
            node = RuleNode(
                knowing=context.named(stage.model.features),
                rules=tuple(rules),
                reach=None if rate is None else reach,
                stop=None if rate is None else reach * rate,
                moves=moves,
                training_cases=stage.n_cases,
                model=stage.model.describe(),
            )
            nodes.append(node)
            reach *= 1 - (rate or 0)
        notes = list(self.notes)
        if len(stages) < len(self.stages):
            notes.append("At these prices, its later stages would pass a hard limit.")
        if self.vote:
            notes.append("The stages that a case has reached vote, weighted by their confidence.")
        if rates:
            notes.append(
                f"Another {reach:.1%} are still unsure at the last stage, and get its answer. The "
                "shares come from the cases that each stage was trained on; new cases may differ."
            )
        start = context.order(self.stages[0].adds)
        return Rulebook(kind="cascade", start=start, nodes=tuple(nodes), notes=tuple(notes))

    def _within_limits(self, context: PolicyContext) -> tuple[Stage, ...]:
        """Return the stages that a case with nothing on file can reach at these prices."""
        stages = self.stages
        while len(stages) > 1 and not context.tariff.allows(stage.adds for stage in stages):
            stages = stages[:-1]
        return stages

    def summary(self, context: PolicyContext, /) -> dict[str, Any]:
        unsure = _never_stopped(self._stop_rates[: len(self._within_limits(context))])
        return {"unsure": unsure, "vote": self.vote, "notes": list(self.notes)}

    def export(self) -> State:
        stages = [
            attrs.asdict(stage, recurse=False) | {"model": stage.model.export()}
            for stage in self.stages
        ]
        return attrs.asdict(self, recurse=False) | {"stages": stages}

    @classmethod
    def restore(cls, saved: Saved) -> "Cascade":
        """Rebuild a cascade from its exported state."""
        stages = tuple(
            Stage(
                tuple(stage.indices("adds", [None], below=saved.n_features).tolist()),
                Model.restore(stage.nested("model")),
                stage.get("n_cases", int),
                stage.optional("stop_rate", float),
            )
            for stage in saved.each("stages")
        )
        saved.require(bool(stages), "the cascade has no stage")
        had: tuple[int, ...] = ()
        for stage in stages:
            had += stage.adds
            saved.require(stage.model.features == had, "a stage reads other features than it buys")
        saved.require(len(set(had)) == len(had), "a feature is bought twice")
        stopper = saved.get("stopper", Fitted)
        saved.require(stopper.kind == "stop_rule", "the cascade has no stop rule")
        return cls(
            stages=stages,
            stopper=stopper,
            confidence=saved.get("confidence", float),
            trained_for=saved.get("trained_for", float),
            vote=saved.get("vote", bool),
            capped=saved.get("capped", bool),
            notes=tuple(map(str, saved.get("notes", list))),
            has_goal=saved.get("has_goal", bool),
        )


def _never_stopped(rates: Sequence[float]) -> float | None:
    return math.prod(1 - rate for rate in rates) if rates else None


def _predicted(model: Model, cases: Cases, rows: Indices) -> Floats:
    """Predict a block of cases at a time, whose values stay in the processor's cache."""
    size = max(_BLOCK_CELLS // (len(model.features) + 1), _LEAST_BLOCK)
    blocks = (rows[at : at + size] for at in range(0, len(rows), size))
    return np.concatenate([model.predict_proba(cases.values(b, model.features)) for b in blocks])


def warn_if_prior_suffices(prior: Floats, classes: Sequence[str], confidence: float) -> None:
    """Warn that a threshold is met by guessing the commonest class.

    Parameters
    ----------
    prior : ndarray of shape (classes,)
        Each class's share of the cases.
    classes : sequence of str
    confidence : float
    """
    if prior.max() >= confidence:
        commonest = classes[int(prior.argmax())]
        warn(
            f"The prior alone meets the confidence of {confidence:g}: {prior.max():.0%} of the "
            f"cases are {commonest!r}, so many will stop at once and rarer classes "
            "will be missed. Raise confidence, or give method 'auto' a min_recall or an error_cost."
        )

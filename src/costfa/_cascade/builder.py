"""Training a cascade from named parts."""

import logging
from collections.abc import Sequence
from typing import ClassVar, Literal

import attrs
import numpy as np

from costfa._base.arrays import Floats, Indices
from costfa._base.messages import listing, warn
from costfa._base.state import Saved
from costfa._cascade.cascade import Cascade, Stage, Vote, warn_if_prior_suffices
from costfa._contracts.model import Model
from costfa._contracts.ordering import OrderContext, order_context, ordered
from costfa._contracts.policy import Policy, TrainContext
from costfa._contracts.selecting import SelectContext, selected
from costfa._contracts.stopping import HasThreshold, StageContext, StopContext, fitted_stop, stopped
from costfa.errors import PluginError

_log = logging.getLogger("costfa")


@attrs.frozen(kw_only=True)
class CascadeMethod:
    """Confidence-based feature acquisition (desJardins, MacGlashan and Wagstaff 2010).

    This is their Algorithm 1. A subclass names other parts, or overrides :meth:`plan`.
    The class attributes ``learner``, ``selector``, ``orderer`` and ``stop_rule`` are the parts
    used where the user names none, and ``default_confidence`` is the default goal.

    Parameters
    ----------
    combine : {"last", "vote"}
        Whether the last stage reached answers alone, or all vote, weighted by confidence.
    out_of_fold : bool
        Whether training cases are selected on out-of-fold rather than in-sample probabilities.
    min_cases : int
        A stage with fewer cases than this is not bought.
    """

    honours: ClassVar[frozenset[str]] = frozenset(
        {"confidence", "learner", "selector", "orderer", "calibrator", "stop_rule"}
    )
    uses_weights: ClassVar[bool] = True
    learner: ClassVar[object] = "naive-bayes"
    selector: ClassVar[object] = "confidence"
    orderer: ClassVar[object] = "cheapest-first"
    stop_rule: ClassVar[object] = "confidence"
    default_confidence: ClassVar[float] = 0.9

    combine: Literal["last", "vote"] = "last"
    out_of_fold: bool = False
    min_cases: int = attrs.field(default=3, validator=attrs.validators.ge(2))

    def train(self, context: TrainContext, /) -> Policy:
        """Train the cascade."""
        return self._train(context)

    def stage_sizes(self, context: TrainContext) -> list[int]:
        """Train the cascade, and return only how many cases each stage took."""
        return [stage.n_cases for stage in self._train(context).stages]

    def _train(self, context: TrainContext) -> Cascade:
        builder = _CascadeBuilder(self, context)
        batches = builder.plan()
        rows = self.first_cases(context, batches)
        for batch in batches:
            rows = builder.cases_for(rows, batch)
            if not len(rows):
                break
            context.gate.buy(rows, batch)
            try:
                proba = builder.add_stage(rows, batch)
            except PluginError as error:
                builder.end_or_raise(error, rows, batch)
                break
            rows = builder.select(rows, proba)
        can_stop_early = len(batches) > 1 or "stop_rule" in self.honours
        return builder.cascade(has_goal=can_stop_early or context.goal.confidence is not None)

    def plan(self, context: TrainContext, choice: OrderContext) -> list[list[int]]:
        """Return the features that each stage adds: the free ones, then one item at a time.

        Parameters
        ----------
        context : TrainContext
        choice : OrderContext
            What the orderer is given: the free features, and those to order.

        Returns
        -------
        list of list of int
        """
        tariff = context.gate.tariff
        batches = [list(choice.free)] if choice.free else []
        for feature in self.order(context, choice):
            if tariff.allows([*batches, [feature]]):
                batches += tariff.steps([feature], after=(j for batch in batches for j in batch))
        return batches

    def order(self, context: TrainContext, choice: OrderContext) -> list[int]:
        """Return the orderer's features, first to last."""
        return ordered(context.parts.get("orderer", self.orderer), choice)

    def first_cases(self, context: TrainContext, batches: Sequence[Sequence[int]]) -> Indices:
        """Return the cases that the first stage is trained on."""
        return context.gate.rows

    def check_threshold(self, context: TrainContext, confidence: float) -> None:
        """Warn, before anything is bought, of a threshold that stops cases on the prior alone."""
        warn_if_prior_suffices(context.prior, context.classes, confidence)

    @staticmethod
    def restore(saved: Saved) -> Policy:
        """Rebuild the policy from a model file."""
        return Cascade.restore(saved)


class _CascadeBuilder:
    """One training run: its parts, and the stages so far."""

    def __init__(self, method: CascadeMethod, context: TrainContext) -> None:
        asked = context.goal.confidence
        self._confidence = method.default_confidence if asked is None else asked
        self._method, self._context = method, context
        self._learner = context.parts.get("learner", method.learner)
        self._selector = context.parts.get("selector", method.selector)
        self._calibrator = context.parts.given("calibrator")
        goal = attrs.evolve(context.goal, confidence=self._confidence)
        rule = context.parts.get("stop_rule", method.stop_rule)
        self._stopper = fitted_stop(rule, StopContext(goal=goal, classes=context.classes))
        self._vote = Vote(len(context.labels), len(context.classes))
        self._going = np.ones(len(context.labels), bool)
        self._stages: list[Stage] = []
        self._notes: list[str] = []
        self._lone_classes: set[int] = set()
        self._beyond_limits: set[int] = set()
        self._ended_early = False
        method.check_threshold(context, self._confidence)

    def plan(self) -> list[list[int]]:
        gate = self._context.gate
        batches = self._method.plan(self._context, order_context(self._context))
        left_out = set(range(len(gate.names))).difference(*batches)
        self._beyond_limits = {j for j in left_out if not gate.tariff.allows([*batches, [j]])}
        if self._beyond_limits:
            names = listing(gate.names[j] for j in sorted(self._beyond_limits))
            self._notes.append(f"Left out, to keep within the hard limits: {names}.")
        return batches

    def cases_for(self, rows: Indices, batch: Sequence[int]) -> Indices:
        """Return the cases that the budget covers, or none if they cannot be fitted."""
        gate = self._context.gate
        if self._why_unfit(rows) is None:
            rows = gate.affordable(rows, batch)
        why = self._why_unfit(rows)
        if why is None:
            return rows
        self._end(batch, why)
        return rows[:0]

    def add_stage(self, rows: Indices, batch: Sequence[int]) -> Floats:
        features = [*(self._stages[-1].model.features if self._stages else ()), *batch]
        _log.info("Stage %d: fitting %d cases", len(self._stages) + 1, len(rows))
        model, proba = self._fit(rows, features)
        if self._method.combine == "vote":
            proba = self._vote.add(rows, proba)
        stops = stopped(self._stopper, StageContext(stage=len(self._stages), proba=proba))
        going = self._going[rows]
        rate = float(stops[going].mean() if going.any() else stops.mean())
        self._going[rows[stops]] = False
        self._stages.append(Stage(tuple(batch), model, len(rows), rate))
        return proba

    def end_or_raise(self, error: PluginError, rows: Indices, batch: Sequence[int]) -> None:
        """End at the last stage if a part refused the next one's cases, as SMOTE does too few."""
        if not self._stages or not isinstance(error.__cause__, ValueError | ArithmeticError):
            raise error
        self._end(
            batch,
            f"its stage of {len(rows)} cases was bought, but cannot be fitted, so the cascade ends "
            f"at stage {len(self._stages)}. {str(error).rstrip('.')}. Raise min_cases, so that "
            "such a small stage is not bought",
        )
        warn(self._notes[-1])

    def select(self, rows: Indices, proba: Floats) -> Indices:
        stage = len(self._stages) - 1
        # A stage must be trained on the kind of case that will reach it.
        rule = self._stopper.result
        context = SelectContext(
            proba=proba,
            labels=self._context.labels[rows],
            threshold=rule.threshold(stage) if isinstance(rule, HasThreshold) else self._confidence,
            stage=stage,
            seed=self._context.seed,
        )
        return rows[selected(self._selector, context)]

    def cascade(self, *, has_goal: bool) -> Cascade:
        if not self._stages:
            rows = self._context.gate.rows
            self.add_stage(rows, ())
        return Cascade(
            stages=tuple(self._stages),
            stopper=self._stopper,
            confidence=self._confidence,
            trained_for=self._confidence,
            vote=self._method.combine == "vote",
            capped=bool(self._beyond_limits) and not self._ended_early,
            notes=tuple(self._notes),
            has_goal=has_goal,
        )

    def _end(self, batch: Sequence[int], why: str) -> None:
        names = listing(self._context.gate.names[j] for j in batch)
        self._notes.append(f"Training ended before {names}: {why}.")
        self._ended_early = True

    def _why_unfit(self, rows: Indices) -> str | None:
        if not len(rows):
            return "no training case was left for it"
        if len(rows) < self._method.min_cases:
            return f"only {len(rows)} cases were left, too few to fit (min_cases)"
        if np.ptp(self._context.labels[rows]) == 0:
            return f"the {len(rows)} cases left hold a single class"
        return None

    def _fit(self, rows: Indices, features: Sequence[int]) -> tuple[Model, Floats]:
        context = self._context
        values = context.gate.values(rows, features)
        model = context.fit(self._learner, rows, features, values)
        if self._calibrator is None and not self._method.out_of_fold:
            return model, model.predict_proba(values)
        held_out = context.out_of_fold(self._learner, rows, features)
        if self._calibrator is not None:
            model = context.calibrated(model, self._calibrator, rows, held_out)
            self._note_lone_classes(rows)
        if self._method.out_of_fold:
            return model, model.calibrate(held_out)
        return model, model.predict_proba(values)

    def _note_lone_classes(self, rows: Indices) -> None:
        counts = np.bincount(self._context.labels[rows])
        lone = [c for c in np.flatnonzero(counts == 1).tolist() if c not in self._lone_classes]
        if lone:
            self._lone_classes.update(lone)
            self._notes.append(
                f"Stage {len(self._stages) + 1} has a single case of "
                f"{listing(self._context.classes[c] for c in lone)}, which cannot be held out: "
                "calibration, here and in any such later stage, falls back on that case's "
                "in-sample probabilities."
            )
            if not self._stages:
                warn(self._notes[-1])

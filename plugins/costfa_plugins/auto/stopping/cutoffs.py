"""A fitted stopping rule: cut-offs on a case's expected loss, and where each interval leads."""

from typing import Literal

import attrs
import numpy as np

from costfa.plugin import Floats, Indices, Loss, Mask, Saved, StageContext, State
from costfa_plugins.auto.tuning import StoppingTuning

STOP = -1


@attrs.frozen(eq=False)
class Cutoffs:
    """For each stage, side and label, zones of expected loss. The lowest stops; the others go on.

    Attributes
    ----------
    loss : Loss
    limits : ndarray of shape (stages, sides * classes, zones)
        The labels of the first side, then of any others. Limits fall, and a case is in the first
        zone whose limit its expected loss passes.
    targets : ndarray of shape (stages, sides * classes, zones + 1)
        Where each zone leads.
    error_cost : float
        What the costliest error was taken to cost.
    confidence : float or None
        If set, a case stops when it has this confidence, and no sooner.
    tuning : StoppingTuning
        What it was solved with, and what any new goal will be.
    ceilings : ndarray of shape (stages, sides * classes), or None
        A case whose expected loss passes its ceiling is referred at once.
    """

    loss: Loss
    limits: Floats
    targets: Indices
    error_cost: float
    confidence: float | None = None
    tuning: StoppingTuning = attrs.Factory(StoppingTuning)
    ceilings: Floats | None = None

    @property
    def costs(self) -> Floats:
        """The errors' relative costs."""
        return self.loss.costs

    @property
    def reason(self) -> Literal["not_worth_more", "confident"]:
        return "not_worth_more" if self.confidence is None else "confident"

    @property
    def n_sides(self) -> int:
        """The most sides that a stage may have."""
        return int(self.limits.shape[1] // len(self.costs))

    def label(self, proba: Floats) -> Indices:
        """Return the labels of least expected cost."""
        return self.loss.label(proba)[0]

    def stops(self, context: StageContext, /) -> Mask:
        if self.confidence is not None:
            return np.asarray(context.proba.max(axis=1) >= self.confidence)
        return np.asarray(self.onward(context) == STOP)

    def onward(self, context: StageContext, /) -> Indices:
        """Return each case's next stage, or -1."""
        targets = self.route(context.stage, *self.loss.label(context.proba), context.side)
        return targets if self.confidence is None else np.where(self.stops(context), STOP, targets)

    def route(self, stage: int, label: Indices, loss: Floats, side: Indices | None) -> Indices:
        """Return where each case's zone leads."""
        if side is not None:
            label = label + len(self.costs) * side
        limits = self.limits[stage].T.take(label, axis=1)
        zone = np.add.reduce(loss <= limits, axis=0, dtype=np.int16)
        targets = np.asarray(self.targets[stage].take(label * (len(limits) + 1) + zone))
        if self.ceilings is not None:
            targets[loss > self.ceilings[stage, label]] = STOP
        return targets

    def always_stops(self, stage: int, proba: Floats, side: Indices | None) -> Mask:
        """Mark the cases whose label and side have no cut-off, so that any loss would stop them."""
        line = self.label(proba) + len(self.costs) * (0 if side is None else side)
        return np.asarray(self.limits[stage, line].min(axis=1) == np.inf)

    def leads(self, stage: int, side: int | None = None) -> set[int]:
        """Return the stages to which some case may be sent from this one, or from one side."""
        k = len(self.costs)
        lines = slice(None) if side is None else slice(side * k, (side + 1) * k)
        limits = self.limits[stage, lines]
        open_zones = limits < np.column_stack([np.full(len(limits), np.inf), limits[:, :-1]])
        return set(self.targets[stage, lines, :-1][open_zones].tolist()) - {STOP}

    def expected_cost(self, proba: Floats) -> Floats:
        """Return what each case's error is expected to cost, in money."""
        return self.loss.act(proba)[1] * self.error_cost

    def export(self) -> State:
        state = attrs.asdict(self, recurse=False) | {"tuning": self.tuning.export()}
        del state["loss"]
        return {**self.loss.export(), **state}

    @classmethod
    def restore(cls, saved: Saved) -> "Cutoffs":
        """Rebuild the cut-offs from a model file."""
        k = saved.n_classes
        limits = saved.floats("limits", [None, None, None])
        stages, lines, zones = limits.shape
        saved.require(lines >= k and lines % k == 0, "the cut-offs do not match the classes")
        targets = saved.indices("targets", [stages, lines, zones + 1], below=stages, least=STOP)
        return cls(
            Loss.restore(saved),
            limits,
            targets,
            saved.get("error_cost", float),
            saved.optional("confidence", float),
            StoppingTuning.restore(saved.nested("tuning")),
            saved.floats("ceilings", [stages, lines]) if saved.has("ceilings") else None,
        )

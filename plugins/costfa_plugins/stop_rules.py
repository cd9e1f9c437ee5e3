"""Stopping on confidence."""

from collections.abc import Sequence

import attrs
import numpy as np

from costfa.errors import SettingError
from costfa.plugin import Mask, Saved, StageContext, State, StopContext, Threshold


@attrs.frozen
class Thresholds:
    """A threshold for each stage; the last serves every later one."""

    thresholds: tuple[float, ...]

    def threshold(self, stage: int) -> float:
        return self.thresholds[min(stage, len(self.thresholds) - 1)]

    def stops(self, context: StageContext, /) -> Mask:
        return np.asarray((context.proba >= self.threshold(context.stage)).any(axis=1))

    def stop_condition(self, stage: int) -> Threshold:
        return Threshold("confidence", "at least", self.threshold(stage))

    def export(self) -> State:
        return {"thresholds": np.array(self.thresholds)}


@attrs.frozen
class Confident:
    """Stop on reaching the goal's confidence.

    Parameters
    ----------
    per_stage : list of float, optional
        Thresholds for the first stages, in place of the goal's.
    """

    per_stage: Sequence[float] = attrs.field(
        default=(),
        validator=attrs.validators.deep_iterable([attrs.validators.ge(0), attrs.validators.le(1)]),
    )

    def fit(self, context: StopContext, /) -> Thresholds:
        if context.goal.confidence is None:
            raise SettingError("The stop rule 'confidence' needs a confidence. Give one.")
        return Thresholds((*map(float, self.per_stage), context.goal.confidence))

    @staticmethod
    def restore(saved: Saved) -> Thresholds:
        thresholds = saved.floats("thresholds", [None])
        saved.require(len(thresholds) > 0, "the stop rule has no threshold")
        saved.require(0 <= thresholds.min() <= thresholds.max() <= 1, "a threshold is out of range")
        return Thresholds(tuple(thresholds.tolist()))

"""One case that records what its policy weighs and orders, for ``explain``."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from costfa._base.arrays import Floats, Indices
from costfa._runtime.explanation import Step
from costfa._runtime.one_case import InHand, OneCase


class Visit(NamedTuple):
    """One answer: the known values by position, the probabilities, and what followed."""

    known: dict[int, float]
    proba: Floats
    step: Step


class FollowedCase(OneCase):
    """It behaves as any other case does, and keeps a ``trail`` of visits."""

    explaining = True

    def __init__(self, in_hand: InHand, prior: Floats, *, may_skip: bool = True) -> None:
        super().__init__(in_hand, prior, may_skip=may_skip)
        self.trail: list[Visit] = []
        self._start_step()

    def answer(self, rows: Indices, proba: Floats, label: Indices | None = None) -> None:
        super().answer(rows, proba, label)
        if len(rows):
            self.trail.pop()  # Nothing was bought since that step began.
            self._start_step()

    def note(self, features: Sequence[int], saving: float | None, rule: str = "") -> None:
        step = self.trail[-1].step
        step.items, step.price = self._order(features)
        step.saving = saving if saving is None or math.isfinite(saving) else None
        step.rule = rule

    def buy_together(self, requests: Sequence[tuple[Indices, Sequence[int]]]) -> list[Indices]:
        features = [j for rows, wanted in requests if len(rows) for j in wanted]
        items, price = self._order(features)
        if not items:
            return super().buy_together(requests)
        step, n_known = self.trail[-1].step, len(self._known)
        step.items, step.price = items, price
        step.buys = True  # It stays so if the run ends here, for lack of these values.
        going = super().buy_together(requests)
        step.buys = len(self._known) > n_known
        if step.buys:
            self._start_step()  # It stands if no answer follows, as after a blank.
        return going

    def cut_short(self, proba: Floats) -> None:
        """End the trail at a deadline, with the answer from all that is in hand."""
        last = self.trail.pop()
        rule = f"It asks for {', '.join(last.step.items)}, but cannot wait for all of it."
        self.trail.append(last._replace(step=Step({}, {}, rule=rule)))
        self.trail.append(Visit(dict(self._known), proba, Step({}, {})))

    def _start_step(self) -> None:
        self.trail.append(Visit(dict(self._known), self.proba[0].copy(), Step({}, {})))

    def _order(self, features: Sequence[int]) -> tuple[list[str], float]:
        names = [item.name for adds in self._plan(features) for item in adds.values()]
        return list(dict.fromkeys(names)), self._quote(features)[0] / self._tariff.scale

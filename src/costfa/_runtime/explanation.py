"""Following one case through its policy, to say why each thing was bought."""

import math
from collections.abc import Sequence
from typing import Any

import attrs

from costfa._base.arrays import Floats, Indices
from costfa._base.messages import money
from costfa._contracts.cases import Reason
from costfa._goals.goals import Goal
from costfa._runtime.decisions import Decision, Need
from costfa._runtime.one_case import OneCase

_STOPS = {
    "confident": "it has reached the confidence that was asked for",
    "not_worth_more": "nothing more is worth its price",
    "no_more_features": "the policy has nothing more to buy",
    "cost_cap": "more would pass a hard limit",
    "unavailable": "what it needs cannot be had",
    "referred": "a referral costs less than the expected error, or than buying more",
}


@attrs.define
class Step:
    """One point at which a policy weighed a purchase.

    Attributes
    ----------
    known : dict
        The values that the case had, by feature. None is a blank.
    risk : dict
        Each class's probability, given those.
    items : list of str
        The next purchase, or if the case stopped, the best that it passed over.
    price, saving : float or None
        That purchase's price, and the money that the policy expected it to save, if it reckons so.
    rule : str
        The rule that decided, with its figures.
    buys : bool
    """

    known: dict[str, Any]
    risk: dict[str, float]
    items: list[str] = attrs.Factory(list)
    price: float | None = None
    saving: float | None = None
    rule: str = ""
    buys: bool = False


@attrs.frozen(eq=False, repr=False)
class Explanation:
    """Why a case bought what it did. It prints as text.

    Attributes
    ----------
    steps : list of record
        Each has ``known``, ``risk``, ``items``, ``price``, ``saving``, ``rule`` and ``buys``.
    result : Need or Decision
        What ``step`` gives.
    notes : list of str
    """

    steps: list[Step]
    result: Need | Decision
    notes: list[str]

    def to_dict(self) -> dict[str, Any]:
        """Return it as data that JSON can hold."""
        key = "need" if isinstance(self.result, Need) else "decision"
        steps = [attrs.asdict(step) for step in self.steps]
        return {"steps": steps, key: self.result.to_dict(), "notes": self.notes, "text": str(self)}

    def __repr__(self) -> str:
        lines, had = [], set[str]()
        for number, step in enumerate(self.steps, start=1):
            new = [f"{name} = {_written(v)}" for name, v in step.known.items() if name not in had]
            known = f"{'Now also known' if had else 'Known'}: {', '.join(new) or 'nothing'}."
            likeliest = sorted(step.risk.items(), key=lambda each: -each[1])[:5]
            lines.append(f"{number}. {known if new or not had else 'Nothing more is known.'}")
            lines.append(f"   Risk: {', '.join(f'{name} {p:.1%}' for name, p in likeliest)}.")
            lines += [f"   {each}" for each in (step.rule, _weighing(step)) if each]
            had.update(step.known)
        result = self.result
        if isinstance(result, Need):
            lines.append(f"Next: order {', '.join(result.items)}, for {money(result.price)}.")
        else:
            stop = "It is referred" if result.referred else "It stops"
            lines.append(
                f"{stop}, since {_STOPS[result.reason]}. The label is {result.label}, with a "
                f"probability of {result.confidence:.1%}. The bill is {money(result.cost)}."
            )
        return "\n".join([*lines, *self.notes])


def _written(value: object) -> str:
    return "blank" if value is None else f"{value:.10g}" if isinstance(value, float) else str(value)


def _weighing(step: Step) -> str:
    if not step.items:
        return ""
    items, price = ", ".join(step.items), money(step.price or 0)
    saving = "" if step.saving is None else f", and is expected to save {money(step.saving)}"
    if step.buys:
        return f"It orders {items}, which costs {price}{saving}."
    return f"It does not order {items}, which costs {price}{saving}."


def notes_on(goal: Goal, steps: Sequence[Step]) -> list[str]:
    """Say what the savings mean, where the goal does not price errors itself."""
    if all(step.saving is None for step in steps) or (
        goal.error_cost is not None and not (goal.certified or goal.budget is not None)
    ):
        return []
    return ["Savings price a mistake at the rate that meets this model's goal."]


class FollowedCase(OneCase):
    """A case that records each answer, and what was weighed and ordered after it.

    Attributes
    ----------
    trail : list
        For each answer: the known values by position, the probabilities, and the rest of its step.
    """

    explaining = True

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.trail: list[tuple[dict[int, float], Floats, Step]] = []
        self.answer(self.rows, self.proba)

    def prepaid(self) -> None:
        return None  # so that no stage is skipped

    def answer(self, rows: Indices, proba: Floats, label: Indices | None = None) -> None:
        super().answer(rows, proba, label)
        if len(rows):
            if self.trail and not self.trail[-1][2].buys:
                self.trail.pop()
            self.trail.append((dict(self._known), self.proba[0].copy(), Step({}, {})))

    def note(self, features: Sequence[int], saving: float | None, rule: str = "") -> None:
        step = self.trail[-1][2]
        step.items, step.price = self._order(features)
        step.saving = saving if saving is None or math.isfinite(saving) else None
        step.rule = rule

    def _buy(self, features: Sequence[int]) -> Reason | None:
        step, before, order = self.trail[-1][2], len(self._known), self._order(features)
        if order[0] and step.buys:  # A second order, with no answer in between.
            self.trail.append((dict(self._known), self.proba[0].copy(), step := Step({}, {})))
        if order[0]:
            (step.items, step.price), step.buys = order, True
        reason = super()._buy(features)
        if order[0] and len(self._known) == before:
            step.buys = False
        return reason

    def _order(self, features: Sequence[int]) -> tuple[list[str], float]:
        rounds = self._tariff.plan(features, self._known.keys(), self._down)
        items = dict.fromkeys(item.name for adds in rounds for item in adds.values())
        return list(items), self._quote(features)[0] / self._tariff.scale

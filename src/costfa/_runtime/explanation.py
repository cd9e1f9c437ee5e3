"""Why one case bought what it did, as data and in words."""

from collections.abc import Sequence
from typing import Any

import attrs

from costfa._base.messages import listing, money
from costfa._goals.goals import Goal
from costfa._runtime.decisions import Decision, Need

_STOPS = {
    "confident": "it has reached the confidence that was asked for",
    "not_worth_more": "nothing more is worth its price",
    "no_more_features": "the policy has nothing more to buy",
    "cost_cap": "more would pass a hard limit",
    "unavailable": "what it needs cannot be had",
    "referred": "a referral costs less than the expected error, or than buying more",
    "reference": "it has the reference's answer",
    "deadline": "there is no time to wait for more",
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
        The next purchase, or if the case stopped, the best that it did not make.
    price, saving : float or None
        That purchase's price, and the money that the policy expected it to save, if it can tell.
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
        lines: list[str] = []
        had: set[str] = set()
        for number, step in enumerate(self.steps, start=1):
            new = [f"{name} = {_written(v)}" for name, v in step.known.items() if name not in had]
            if not had:
                lines.append(f"{number}. Known: {', '.join(new) or 'nothing'}.")
            elif new:
                lines.append(f"{number}. Now also known: {', '.join(new)}.")
            else:
                lines.append(f"{number}. Nothing more is known.")
            likeliest = sorted(step.risk.items(), key=lambda each: -each[1])[:5]
            lines.append(f"   Risk: {', '.join(f'{name} {p:.1%}' for name, p in likeliest)}.")
            lines += [f"   {each}" for each in (step.rule, _weighing(step)) if each]
            had.update(step.known)
        result = self.result
        if isinstance(result, Need) and not result.items:
            lines.append(f"Next: wait for {', '.join(result.features)}, already ordered.")
        elif isinstance(result, Need):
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


def notes_on(goal: Goal, steps: Sequence[Step], unasked: Sequence[str]) -> list[str]:
    """Say what else a reader needs, given the bought features that the policy did not ask for."""
    notes = []
    if unasked:
        notes.append(
            f"The policy did not order {listing(unasked)}. What was bought is billed, and is "
            "treated as if it were on file."
        )
    is_constrained = goal.certified or goal.budget is not None or goal.max_alert_rate is not None
    prices_errors = goal.error_cost is not None and not is_constrained
    if not prices_errors and any(step.saving is not None for step in steps):
        notes.append("Savings price a mistake at the rate that meets this model's goal.")
    return notes

"""What the policy saves and what it gives up, in sentences."""

import math
from collections.abc import Mapping

from costfa._base.messages import money
from costfa._evaluate.review import Review

_BASELINES = {
    "in_service": "the model in service",
    "practice": "today's practice",
    "everything": "buying everything",
}


def saving(review: Review) -> list[str]:
    """Compare the policy with what it replaces: for a year if its cases are given, or for these."""
    ways, key, unit = review.compared, "mean_price", "a case"
    cases = f"in these {len(review.outcomes):,} cases"
    if review.yearly is not None:
        ways, key, unit, cases = review.yearly, "spending", "a year", "a year"
    policy, other = ways["policy"], ways[review.replaces]
    spends = _more_or_less(policy[key], other[key])
    baseline = _BASELINES[review.replaces]
    if review.has_reference and review.replaces == "everything":
        baseline = "asking the reference every time"
    sentences = [f"Against {baseline}, the policy spends {spends} {unit}."]
    if "policy_in_use" in ways:
        spends = _more_or_less(ways["policy_in_use"][key], other[key])
        sentences.append(f"With the orders that the records lack, it would be about {spends}.")
    if "missed" in other:
        sentences.append(f"It {_mistakes(policy, other, review.positive_class)} {cases}.")
    elif "missed" in policy:
        sentences.append("The change in mistakes is not known.")
        if review.replaces == "practice":
            sentences.append("For that, name the column of its decisions in practice (--practice).")
    if "missed" in policy:
        mistakes = _mistakes(policy, ways["nothing"], review.positive_class)
        sentences.append(f"Against buying nothing, it {mistakes} {cases}.")
    if review.log is not None:
        sentences.append(review.log.summary())
    return [*sentences, *(note for each in review.baselines.values() for note in each.notes)]


def _more_or_less(own: float, other: float) -> str:
    if math.isclose(own, other):
        return "the same amount"
    return f"{money(abs(own - other))} {'more' if own > other else 'less'}"


def _mistakes(own: Mapping[str, float], other: Mapping[str, float], class_name: str) -> str:
    missed, alarms = (_more_or_fewer(own[key] - other[key]) for key in ("missed", "false_alarms"))
    noun = "false alarm" if alarms.startswith("1 ") else "false alarms"
    return f"misses {missed} of the class {class_name!r}, and gives {alarms} {noun}"


def _more_or_fewer(change: float) -> str:
    count = round(change)
    return f"{abs(count):,} {'more' if count > 0 else 'fewer'}" if count else "no more"

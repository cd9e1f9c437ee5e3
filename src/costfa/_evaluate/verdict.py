"""The verdict: whether the model passed, and that in a few sentences."""

from collections.abc import Sequence

from costfa._base.messages import money
from costfa._evaluate.checks import BROKEN, KEPT, NO_CASES, TOO_FEW, UNCLEAR
from costfa._evaluate.limits import LIMITS
from costfa._evaluate.promises import ALERT_RATE, LACKING, NOTHING, PRICE, UNANSWERED, Promise
from costfa._runtime.fitted_model import FittedModel
from costfa._stats.metrics import METRICS, RATES
from costfa._stats.outcomes import Outcomes

ON_TRAINING_LOG = (
    "The model was fitted on this period of the log, so there is no verdict, and the figures may "
    "be optimistic. Evaluate it on later cases."
)
_MOST_NAMED = 3
_DOUBTS = {
    LACKING: "The data lacks values that it would have bought.",
    UNANSWERED: "The reference's missing answers could change the result for the {}.",
    NO_CASES: "No case tests the {}.",
    TOO_FEW: "For the {}, the cases are too few to tell.",
    UNCLEAR: "It fell short, but within chance, on the {}.",
}


def has_passed(promises: Sequence[Promise]) -> bool | None:
    """Say whether every promise was kept, or return None where the cases cannot tell."""
    statuses = {each.status for each in promises}
    if BROKEN in statuses:
        return False
    return True if statuses == {KEPT} and _promises_answers(promises) else None


def _promises_answers(promises: Sequence[Promise]) -> bool:
    return any(each.name not in (PRICE, ALERT_RATE, NOTHING, *LIMITS) for each in promises)


def headline(
    promises: Sequence[Promise], outcomes: Outcomes, trained: FittedModel, positive: int
) -> str:
    """Return the verdict, and then what the model did."""
    return f"{_opening(promises, outcomes, trained)} {_results(outcomes, trained, positive)}"


def on_training_table(outcomes: Outcomes) -> str:
    """Return what stands in place of a verdict."""
    return (
        f"These {len(outcomes):,} cases are the model's own training table, so there is no "
        "verdict, and the figures are optimistic. Evaluate it on cases that it has not seen."
    )


def _opening(promises: Sequence[Promise], outcomes: Outcomes, trained: FittedModel) -> str:
    cases = f"these {len(outcomes):,} cases" if len(outcomes) > 1 else "this one case"
    passed = has_passed(promises)
    if passed:
        return f"On {cases}, the model kept what it promised."
    if passed is False:
        return f"On {cases}, the model did not keep what it promised. {_failures(promises)}"
    if not outcomes.is_labelled:
        lacking = "labels"
        if trained.reference is not None:
            lacking = "the reference's answers for cases that stopped early"
        return f"Without {lacking}, only spending and drift can be checked on {cases}."
    if not _promises_answers(promises):
        return f"The model promised no figure that {cases} could test."
    sentences = [f"It cannot be told from {cases} whether the model keeps all that it promised."]
    for status, doubt in _DOUBTS.items():
        names = [each.name for each in promises if each.status == status]
        if names:
            sentences.append(doubt.format(_in_words(names)))
    return " ".join(sentences)


def _failures(promises: Sequence[Promise]) -> str:
    names = [each.name for each in promises if each.status == BROKEN]
    sentences = []
    if NOTHING in names:
        names.remove(NOTHING)
        sentences.append("It did clearly worse than buying nothing.")
    if names:
        sentences.append(f"It failed on the {_in_words(names)}.")
    return " ".join(sentences)


def _in_words(names: list[str]) -> str:
    if len(names) > _MOST_NAMED:
        return f"{', the '.join(names[: _MOST_NAMED - 1])} and {len(names) - _MOST_NAMED + 1} more"
    return " and the ".join(filter(None, [", the ".join(names[:-1]), names[-1]]))


def _results(outcomes: Outcomes, trained: FittedModel, positive: int) -> str:
    spent = f"It spent {money(METRICS['mean_price'].estimate(outcomes).mean)} a case"
    if outcomes.referred.any():
        spent += f", and referred {METRICS['referred'].estimate(outcomes).mean:.1%}"
    if not outcomes.is_labelled or outcomes.referred.all():
        return f"{spent}."
    among = "those that it did not refer" if outcomes.referred.any() else "them"
    share, name = RATES["accuracy"].estimate(outcomes).mean, trained.class_names[positive]
    recall = RATES["recall"].estimate(outcomes, positive)
    right = f"It was right on {share:.1%} of {among}"
    found = f", and found {recall.mean:.1%} of the class {name!r}"
    if trained.reference is not None:
        right = f"Its agreement with the reference was {share:.1%}"
        found = f", and {recall.mean:.1%} where that answers {name!r}"
    if recall.is_defined:
        right += found
    return f"{right}. {spent}."

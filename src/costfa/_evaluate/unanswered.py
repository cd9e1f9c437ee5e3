"""Judging agreement where some cases lack the reference's answer."""

from collections.abc import Iterator

import attrs
import numpy as np

from costfa._base.arrays import Floats, Indices, Mask
from costfa._estimators.labelled import LabelledCases
from costfa._evaluate.challenge import (
    ALIKE,
    BETTER,
    TRADE,
    UNKNOWABLE,
    WORSE,
    Challenge,
    in_service,
)
from costfa._evaluate.inputs import Inputs
from costfa._evaluate.lacking import Lacking, find_lacking
from costfa._evaluate.logged import LogSample
from costfa._evaluate.promises import UNANSWERED, Promise, Promises
from costfa._evaluate.served import as_served, policy_actions
from costfa._evaluate.trial import Trial
from costfa._runtime.decisions import Decisions
from costfa._runtime.fitted_model import FittedModel
from costfa._stats.outcomes import UNKNOWN, Outcomes

_MOST_NAMED = 3


@attrs.frozen(eq=False)
class Unanswered:
    """A run on all the cases, of which only some can be scored.

    The figures are those of the answered cases. A verdict must hold whatever the other answers are.

    Attributes
    ----------
    trial : Trial
        Its truth is ``UNKNOWN`` where there is no answer.
    sample : LogSample or None
    decisions : Decisions
    reached : ndarray
        Marks the cases for which the policy asked the reference.
    """

    trial: Trial
    sample: LogSample | None
    decisions: Decisions
    reached: Mask

    @classmethod
    def find(
        cls, trained: FittedModel, cases: LabelledCases, sample: LogSample | None
    ) -> "Unanswered | None":
        """Run the model, if some cases have the reference's answer and others do not."""
        is_blank = cases.truth == UNKNOWN
        if trained.reference is None or is_blank.all() or not is_blank.any():
            return None
        trial = Trial.of(trained, cases)
        decisions = trial.with_columns(sample.filled if sample else {}).decide()
        reached = decisions.bought[:, trained.reference.feature]
        if sample and sample.is_in_service:
            decisions = as_served(decisions, sample.log, trained)
        return cls(trial, sample, decisions, reached)

    @property
    def is_blank(self) -> Mask:
        return np.asarray(self.trial.cases.truth == UNKNOWN)

    @property
    def shows_agreement(self) -> bool:
        """Whether a case that stopped early has an answer. The others always agree."""
        return bool(self.reached.all() or (~self.reached & ~self.is_blank).any())

    def answered(self, given: Inputs) -> tuple[Inputs, LogSample | None]:
        """Return the answered cases, weighted to stand for all."""
        rows, weights = np.flatnonzero(~self.is_blank), self._weights()
        for alike in (self.reached, ~self.reached):  # Answers are likelier where it was asked.
            if (answered := alike & ~self.is_blank).any():
                weights[answered] *= weights[alike].sum() / weights[answered].sum()
        cases = attrs.evolve(given.cases, weights=weights, costs=self.trial.trained.error_costs)
        labels = None if given.labels is None else given.labels[rows]
        given = attrs.evolve(given, cases=cases.take(rows), labels=labels)
        return given, self.sample and self.sample.take(rows)

    def note(self) -> str:
        """Count and name the cases without an answer, and say what they may hide."""
        rows, table = np.flatnonzero(self.is_blank), self.trial.cases.table
        places = "; ".join(map(table.place, rows[:_MOST_NAMED].tolist()))
        more = f"; and {len(rows) - _MOST_NAMED:,} more" if len(rows) > _MOST_NAMED else ""
        best = self._scored(self._own_answers())[1]
        least, most = best.share(best.right & ~self.is_blank), best.share(best.right)
        return (
            f"The reference's answer is blank for {len(rows):,} of the {len(table):,} cases "
            f"({places}{more}). The figures are for the others, weighted to stand for all. Over "
            f"all cases, the agreement is between {least.value:.1%} and {most.value:.1%}. A "
            "promise is judged only if no missing answer could change the result."
        )

    def extremes(self) -> list[Outcomes]:
        """Return all the cases' outcomes with the best answers, and the worst for each class."""
        return [self._scored(answers)[1] for answers in self._extreme_answers()]

    def judged(self, promises: list[Promise], judge: Promises) -> list[Promise]:
        """Give each promise the status that it has over all the cases, whatever their answers."""
        statuses: dict[str, set[str]] = {each.name: set() for each in promises}
        lacking = self._lacking()
        for trial, outcomes in map(self._scored, self._extreme_answers()):
            for each in judge.judged(outcomes, lacking.extremes(trial, outcomes)):
                statuses[each.name].add(each.status)
        found = []
        for each in promises:
            status, *others = statuses[each.name]
            found.append(attrs.evolve(each, status=UNANSWERED if others else status))
        return found

    def challenged(self, challenge: Challenge) -> Challenge:
        """Withdraw a verdict between two models that the missing answers could change."""
        sample = self.sample
        assert sample is not None
        if challenge.verdict not in (BETTER, WORSE, ALIKE, TRADE):
            return challenge
        served = policy_actions(sample.log, self.trial.trained).clip(min=0)
        for trial, outcomes in map(self._scored, [served, *self._extreme_answers()]):
            before = in_service(trial, sample, outcomes).outcomes
            assert before is not None
            other = Challenge.of(trial, sample, before, outcomes, sample.bounds(trial, outcomes))
            if other.verdict != challenge.verdict:
                return attrs.evolve(challenge, verdict=UNKNOWABLE)
        return challenge

    def _weights(self) -> Floats:
        given = self.trial.cases.weights
        return np.ones(len(self.reached)) if given is None else given.astype(float)

    def _lacking(self) -> Lacking:
        if self.sample is not None:
            return self.sample.lacking
        return find_lacking(self.trial.without_unreadable(), follows_blanks=True)

    def _own_answers(self) -> Indices:
        return np.searchsorted(self.trial.trained.classes, self.decisions.label)

    def _extreme_answers(self) -> Iterator[Indices]:
        own, n_classes = self._own_answers(), len(self.trial.trained.classes)
        yield own
        for label in range(n_classes):
            yield np.where(own == label, (label + 1) % n_classes, label)

    def _scored(self, answers: Indices) -> tuple[Trial, Outcomes]:
        """Score all the cases, with some answers in place of the blank ones."""
        cases = self.trial.cases
        truth = np.where(self.is_blank, answers, cases.truth)
        cases = attrs.evolve(cases, truth=truth, costs=self.trial.trained.error_costs)
        trial = attrs.evolve(self.trial, cases=cases)
        return trial, trial.outcomes(self.decisions)

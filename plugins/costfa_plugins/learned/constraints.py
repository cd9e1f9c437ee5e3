"""Rules for ``min_accuracy`` and ``min_recall``, from the safest to the boldest."""

from collections.abc import Iterator

import attrs
import numpy as np

from costfa.plugin import Evidence, Floats, Goal, Indices, Mask
from costfa_plugins.learned.choice import as_good_as_best
from costfa_plugins.learned.solver import Outcome, Solver, relative, sweep

_EMPHASES = (2, 4, 8, 20, 50, 150, 500)
_FOR_SAFETY = 0.02
"""The accuracy that the first rules to be tested may give up for a surer recall."""
_FEWEST = 15
"""Fewer cases of a class cannot show that stopping early is safe, so all that helps is bought."""
_RUNGS = np.arange(5, -0.01, -0.25)
"""By how many standard errors of the test a rung's estimates clear the constraints."""


@attrs.frozen
class Constraint:
    """The least share of right labels: among all cases, or among those of one class."""

    label: int | None
    least: float

    def among(self, labels: Indices) -> Mask:
        """Mark the cases that it speaks of."""
        return np.ones(len(labels), bool) if self.label is None else labels == self.label

    def estimate(self, evidence: Evidence, given: Indices) -> float:
        """Return the share in the evidence."""
        weights = evidence.weights * self.among(evidence.labels)
        return float(weights @ (given == evidence.labels) / (weights.sum() or 1))

    def name(self, classes: tuple[str, ...]) -> str:
        """Name the measure."""
        return "accuracy" if self.label is None else f"recall of {classes[self.label]!r}"


def constraints_of(goal: Goal) -> list[Constraint]:
    """Return a goal's constraints."""
    recalls = [Constraint(label, least) for label, least in (goal.min_recall or {}).items()]
    return recalls if goal.min_accuracy is None else [Constraint(None, goal.min_accuracy), *recalls]


def is_no_answer(goal: Goal, evidence: Evidence, given: Indices) -> bool:
    """Say whether a recall is reached only by giving its label about as blindly as a coin."""
    for label, least in (goal.min_recall or {}).items():
        others = evidence.weights * (evidence.labels != label)
        if least > 0 and others @ (given == label) >= max(least, 0.5) * others.sum():
            return True
    return False


class Ladder:
    """The frontier for every weighting of the constrained classes, judged on the evidence.

    Attributes
    ----------
    fallback : Outcome
        The best rules to keep if none can be certified.
    within_reach : bool
        Whether the evidence suggests that some rules meet the constraints.
    """

    def __init__(self, evidence: Evidence, goal: Goal) -> None:
        self._evidence, self._goal = evidence, goal
        self._constraints = constraints_of(goal)
        self._costs, self._dearest = relative(goal.error_cost, evidence.proba[0].shape[1])
        self._outcomes: list[Outcome] = []
        sizes = [int(c.among(evidence.labels).sum()) for c in self._constraints]
        scales = sweep(evidence, 32 if goal.min_recall is None else 16)
        if any(
            c.label is not None and n < _FEWEST
            for c, n in zip(self._constraints, sizes, strict=True)
        ):
            scales = scales[-1:]
        for costs in self._weightings():
            solver = Solver(evidence, costs)
            self._outcomes += map(solver.outcome, solver.solve(scales))
        if goal.min_recall is not None:
            telling = [outcome for outcome in self._outcomes if np.ptp(outcome.labels)]
            answers = [each for each in telling if not is_no_answer(goal, evidence, each.labels)]
            self._outcomes = answers or telling or self._outcomes
        self._estimates = np.array(
            [[c.estimate(evidence, o.labels) for c in self._constraints] for o in self._outcomes]
        )
        slack = self._slack(sizes)
        self.within_reach = bool(slack.max() >= 0)
        if self.within_reach:
            # Spare accuracy costs only money, but spare recall costs the other classes theirs.
            spare = min(1, slack.max() / 2)
            if goal.min_recall is None:
                enough = np.inf if goal.error_cost is None else _RUNGS[0]
                spare = max(spare, min(enough, slack.max() - 0.5))
            self.fallback = self._preferred(slack >= spare)
        else:
            near = [o for o, s in zip(self._outcomes, slack, strict=True) if s >= slack.max() - 0.5]
            self.fallback = as_good_as_best(near, evidence, self._costs)

    def rungs(self, test_sizes: list[int]) -> list[Outcome]:
        """Return the rules to test in turn, given how many cases will test each constraint."""
        slack = self._slack(test_sizes)
        rungs: list[Outcome] = []
        for need in np.unique(np.minimum(_RUNGS, slack.max()))[::-1]:
            if (outcome := self._preferred(slack >= need)) not in rungs:
                rungs.append(outcome)
        wary = self._wariest(slack >= min(_RUNGS[0], slack.max()), rungs[0])
        return rungs if wary is rungs[0] else [wary, *rungs]

    def _wariest(self, allowed: Mask, first: Outcome) -> Outcome:
        """Return rules that give the constrained labels more freely than the first rung does.

        That rung was chosen for just meeting its estimate, and if it fails nothing is certified.
        """
        evidence, named = self._evidence, list(self._goal.min_recall or ())
        if self._goal.min_accuracy is not None or len(named) == len(self._costs):
            return first

        def wrong(outcome: Outcome) -> float:
            return float(evidence.weights @ (outcome.labels != evidence.labels))

        most = wrong(first) + _FOR_SAFETY
        near = [o for o, ok in zip(self._outcomes, allowed, strict=True) if ok and wrong(o) <= most]
        return max([first, *near], key=lambda o: evidence.weights @ np.isin(o.labels, named))

    def _slack(self, sizes: list[int]) -> Floats:
        least = np.array([constraint.least for constraint in self._constraints])
        error = np.sqrt(np.maximum(least * (1 - least), 1e-6) / np.maximum(sizes, 1))
        return np.asarray(((self._estimates - least + 1e-12) / error).min(axis=1))

    def _preferred(self, allowed: Mask) -> Outcome:
        outcomes = [outcome for outcome, ok in zip(self._outcomes, allowed, strict=True) if ok]
        evidence = self._evidence
        # Each was solved with its own weighting, so judge them all by the user's.
        errors = [self._costs[evidence.labels, o.labels] @ evidence.weights for o in outcomes]
        if self._goal.error_cost is not None:
            totals = [o.price + self._dearest * e for o, e in zip(outcomes, errors, strict=True)]
            return outcomes[int(np.argmin(totals))]
        if self._goal.min_accuracy is not None:
            return min(zip(outcomes, errors, strict=True), key=lambda p: (p[0].price, p[1]))[0]
        judged = [attrs.evolve(o, loss=float(e)) for o, e in zip(outcomes, errors, strict=True)]
        return outcomes[judged.index(as_good_as_best(judged, evidence, self._costs))]

    def _weightings(self) -> Iterator[Floats]:
        k = len(self._costs)
        plain = 1 - np.eye(k)
        yield self._costs
        if not np.array_equal(self._costs, plain):
            yield plain
        named = list(self._goal.min_recall or ())
        shares = np.bincount(self._evidence.labels, self._evidence.weights, k)
        favours = [np.isin(np.arange(k), named) * 1.0] if 0 < len(named) < k else []
        if 1 < len(named) <= 3:
            favours += [np.eye(k)[label] for label in named]
        for favour in favours:
            for emphasis in _EMPHASES:
                yield relative(plain * (emphasis**favour)[:, None], k)[0]
        if len(named) > 1:
            rarity = np.where(np.isin(np.arange(k), named), 1 / np.maximum(shares, 1e-6), 1)
            for power in (0.5, 1):
                yield relative(plain * (rarity**power)[:, None], k)[0]

"""The certificate: fixed-sequence testing on cases that took no part in training.

This is Learn then Test (Angelopoulos et al. 2021). Policies are tested in an order that the
training cases fixed, and testing ends at the first that fails. Each test is a binomial one at the
level ``risk``, so the chance that any policy which breaks a constraint passes is at most ``risk``.
A policy must pass every constraint's test, which needs no further correction. With weights, groups
or imputed values the test takes an effective number of cases, and the bound is approximate.
"""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import repeat
from typing import Any, Generic, TypeAlias

import attrs
import numpy as np

from costfa._base.arrays import Floats, Indices, Mask
from costfa._base.messages import listing, warn
from costfa._certify.agreement import AgreementPath
from costfa._certify.candidates import Candidates
from costfa._certify.constraints import Constraint, constraints_of, is_uninformative
from costfa._contracts.policy import TrainContext
from costfa._contracts.recorded import Readings, Recorded
from costfa._goals.goals import Goal
from costfa._goals.loss import REFERRED
from costfa._stats.estimates import Proportion
from costfa._stats.frontier import OperatingPoint, P

Given: TypeAlias = Indices | tuple[Indices, Mask]
"""Some cases' actions, perhaps with a mask of the features that each bought."""

_MOST_HELD_OUT = 20_000
"""More would add little power to the tests, and would be taken from training."""
_MOST_UNSUPPORTED = 0.01
"""Cases that no record stands for count as wrong, so a policy with more is not worth testing."""
_MOST_REFERRED = 0.9
"""Past this share, referral is named as the reason that too few cases were tested."""
_AMPLE = 4
"""Times the fewest cases that could pass a test: the number to advise where chance failed one."""
_NO_SAVING = "No saving can be certified, and every case goes to the reference."
_BOTH_READINGS = (
    " The goal must hold under both readings of the blanks, so saying what they are may help: "
    "see the schema's not_ordered."
)
_COPIES = (
    "It could not be certified, since many of the bought cases are exact copies of others. Remove "
    "the copies, or pass groups that put each with its original."
)


@attrs.frozen(eq=False)
class Verdict(Generic[P]):
    """A policy with its certificate, or with the reason that it has none.

    Attributes
    ----------
    policy : object
    certificate : dict or None
        Plain data: the ``statement`` in words, and the ``tests`` that were passed.
    shortfall : str or None
    """

    policy: P
    certificate: dict[str, Any] | None = None
    shortfall: str | None = None


@attrs.frozen(eq=False)
class HoldOut:
    """The training cases that are kept aside to test a certified goal. A group is kept whole.

    Attributes
    ----------
    rows : ndarray
        Empty if the goal needs no certificate, or if there are too few cases for one.
    """

    _context: TrainContext
    rows: Indices
    _shortage: str = "More cases are needed to hold out: add some, or raise any train_budget."

    @classmethod
    def draw(cls, context: TrainContext, rows: Indices | None = None) -> "HoldOut":
        """Draw a third of some cases, or half if that is too few. Call it before any purchase."""
        rows = context.gate.rows if rows is None else rows
        if not context.goal.certified:
            return cls(context, rows[:0])
        seed = [context.seed, 2]
        drawn = cls(context, context.draw(rows, min(len(rows) // 3, _MOST_HELD_OUT), seed))
        if drawn._untestable(margin=2):
            drawn = cls(context, context.draw(rows, len(rows) // 2, seed))
        short = drawn._untestable()
        if short:
            return drawn._given_up(drawn._too_few(short[0], rows))
        return drawn

    @property
    def goal(self) -> Goal:
        """The goal to test."""
        return self._context.goal

    @property
    def context(self) -> TrainContext:
        """The training run that it was drawn from."""
        return self._context

    def values(self, features: Sequence[int]) -> Floats:
        """Return the values to try a policy on, a line for each of ``rows``.

        If blanks have two readings, those lines are complete, and the same cases follow with their
        blanks. A policy must pass on both.
        """
        if self._readings is None:
            return self._context.gate.values(self.rows, features)
        return self._readings.values(self.rows, features)

    @property
    def _readings(self) -> Readings | None:
        recorded = self._context.recorded
        return None if recorded is None else recorded.readings

    @cached_property
    def _selective(self) -> Recorded | None:
        """The record, if imputed cases alone cannot be trusted to stand for complete ones."""
        recorded, gate = self._context.recorded, self._context.gate
        if recorded is None or not recorded.is_selective:
            return None
        if recorded.readings is not None:
            return recorded.with_untested(recorded.readings.complete)
        return recorded.with_untested(gate.values(gate.rows, range(len(gate.names))))

    def at_most(self, size: float) -> "HoldOut":
        """Return as many of the cases as ``train_budget`` can spare, of the classes that count."""
        context, rows = self._context, self.rows
        if not len(rows):
            return self
        constraints = constraints_of(self.goal)
        if context.groups is None and all(each.measure.among_by_truth for each in constraints):
            counted = [each.among(context.labels[rows]) for each in constraints]
            rows = rows[np.any(counted, 0)]
        size = int(min(size, len(rows)))
        kept = HoldOut(context, context.draw(rows, size, [context.seed + 1, 2]))
        for each in kept._untestable():
            return kept._given_up(
                f"More cases are needed: {kept._proof(each)}, and train_budget can spare only "
                f"{kept._count(each)}. Raise train_budget."
            )
        return kept

    def test(
        self, candidates: Candidates[P] | AgreementPath[P], labels_of: Callable[[P], Given]
    ) -> Verdict[P]:
        """Return the last candidate to pass, or else the fallback with why none is certified."""
        goal, kept, family = self.goal, candidates.fallback.policy, candidates.family
        if self._context._put_off is not None:
            self._context._put_off.append(self)
            return Verdict(kept)
        if isinstance(candidates, AgreementPath):
            return self._test_agreement(candidates, labels_of)
        constraints = constraints_of(goal)
        if not len(self.rows):
            return Verdict(kept, shortfall=self._why_not(candidates, None))
        if self._context.has_hidden_copies():
            return Verdict(kept, shortfall=_COPIES)
        sizes = np.array(list(map(self._size, constraints)))
        if self._readings is not None:
            self._readings.held_out = self.rows
        if self._selective is not None:
            shares = [self._information(labels_of(point.policy)) for point in candidates.points]
            sizes = np.outer(shares, sizes)
        passed = self._last_to_pass(candidates.in_order(sizes), labels_of)
        if passed and not is_uninformative(goal, family.truth, passed[0].labels, family.weights):
            return Verdict(passed[0].policy, self._certificate(passed[1]))
        return Verdict(kept, shortfall=self._why_not(candidates, labels_of(kept)))

    def _last_to_pass(
        self, points: Sequence[OperatingPoint[P]], labels_of: Callable[[P], Given]
    ) -> tuple[OperatingPoint[P], list[tuple[Constraint, Proportion]]] | None:
        constraints, passed = constraints_of(self.goal), None
        for point in points:
            tests = list(zip(constraints, self._shares(labels_of(point.policy)), strict=True))
            if not all(each.passes(found, self.goal.risk) for each, found in tests):
                break
            passed = point, tests
        return passed

    def _test_agreement(
        self, path: AgreementPath[P], labels_of: Callable[[P], Given]
    ) -> Verdict[P]:
        """Return the cheapest policy to pass, or else the one that always asks the reference."""
        reason = self._shortage
        if len(self.rows):
            reason = _COPIES
            if not self._context.has_hidden_copies():
                if passed := self._last_to_pass(path.points, labels_of):
                    return Verdict(passed[0].policy, self._certificate(passed[1]))
                reason = self._why_no_saving(path)
            warn(f"{_NO_SAVING} {reason}")
        statement = f"{_NO_SAVING} So each answer is the reference's. {reason}"
        return Verdict(path.asking.policy, {"statement": statement, "tests": []})

    def _why_no_saving(self, path: AgreementPath[P]) -> str:
        if path.fallback is path.asking:
            return "The features that cost less than the reference do not predict its answer."
        tightest = min(constraints_of(self.goal), key=lambda c: self._size(c) * (1 - c.least))
        # So many cases allow several disagreements, and then one by chance ends no test.
        factor = max(2, _AMPLE * tightest.cases_needed(self.goal.risk) / self._size(tightest))
        return (
            f"Even the safest saving disagreed too often on {len(self.rows):,} held-out cases. "
            f"With about {math.ceil(factor * len(self._context.labels)):,} cases in all, or with a "
            "lower goal, that is less likely."
        )

    def _shares(self, given: Given) -> list[Proportion]:
        """Measure each constraint. On imputed records, take the lowest of the estimates."""
        context, rows, truth = self._context, self.rows, self._context.labels[self.rows]
        actions, bought = self._parts(given)
        weights, groups = context.weights_of(rows), context.groups_of(rows)
        shares = []
        for each in constraints_of(self.goal):
            succeeds = each.succeeds(truth, actions)
            counted = weights * each.among(truth, actions)
            found = Proportion.of(succeeds, counted, groups)
            if self._selective is not None:
                inverse, unsupported = self._selective.weights(rows, bought)
                real = Proportion.of(succeeds & ~unsupported, counted * inverse, groups)
                lower = float(np.fmin(found.value, real.value))
                n_cases = min(found.n_cases, real.n_cases)
                if self._selective.draw is not None and real.n_cases:
                    # The audited cases are those on which two policies differ, so they may hold
                    # most of the errors. Every case is therefore counted at their weight.
                    n_cases = min(n_cases, float(counted @ inverse / (counted * inverse).max()))
                found = Proportion(lower, n_cases)
            if self._readings is not None:
                own = self._with_blanks(given, self._readings)
                counted = weights * each.among(truth, own)
                other = Proportion.of(each.succeeds(truth, own), counted, groups)
                found = max(found, other, key=lambda share: share.p_value_over(each.least))
            shares.append(found)
        return shares

    def _with_blanks(self, given: Given, readings: Readings) -> Indices:
        """Return the actions for the cases with their own blanks.

        If the method has not tried them, a case that meets a blank counts as wrong.
        """
        actions = given[0] if isinstance(given, tuple) else given
        if len(actions) > len(self.rows):
            return actions[len(self.rows) :]
        meets_blank = (self._parts(given)[1] & readings.empty[self.rows]).any(axis=1)
        wrong = (self._context.labels[self.rows] + 1) % len(self._context.classes)
        return np.where(meets_blank, wrong, actions)

    def _information(self, given: Given) -> float:
        """Return the share of the cases that old records leave to test a policy.

        It follows from what the policy buys, and not from whether its labels are right.
        """
        assert self._selective is not None
        weights, unsupported = self._selective.weights(self.rows, self._parts(given)[1])
        kish = float(weights.mean() ** 2 / (weights**2).mean())
        return kish if unsupported.mean() <= _MOST_UNSUPPORTED else 0.0

    def _parts(self, given: Given) -> tuple[Indices, Mask]:
        """Return the actions, and what was bought: everything, unless that is said."""
        n_cases = len(self.rows)
        if isinstance(given, tuple):
            return given[0][:n_cases], given[1][:n_cases]
        return given[:n_cases], np.ones((n_cases, len(self._context.gate.names)), bool)

    def _size(self, constraint: Constraint) -> float:
        """Return the effective number of cases that would count if every label were right."""
        context, rows = self._context, self.rows
        among = constraint.among(context.labels[rows])
        weights = context.weights_of(rows) * among
        return Proportion.of(among, weights, context.groups_of(rows)).n_cases

    def _untestable(self, margin: int = 1) -> list[Constraint]:
        return [
            each
            for each in constraints_of(self.goal)
            if self._size(each) + 1e-9 < margin * each.cases_needed(self.goal.risk)
        ]

    def _certificate(self, passed: list[tuple[Constraint, Proportion]]) -> dict[str, Any]:
        context, sure = self._context, 1 - self.goal.risk
        tests = [
            {
                "measure": each.name(context.classes),
                "least": each.least,
                "right": round(found.value * found.n_cases) if found.n_cases else 0,
                "cases": round(found.n_cases),
            }
            for each, found in passed
        ]
        line = "  {measure} is at least {least:g} (held out: {right} of {cases} "
        line += "agree)" if self.goal.has_reference else "right)"
        lines = [f"Certified with probability {sure:g}, for new cases like the held-out ones:"]
        lines += map(line.format_map, tests)
        if self.goal.refer_cost is not None:
            lines.append("These count only the cases that are not referred.")
        if self._readings is not None:
            lines.append("It holds whether a blank was a test not ordered, or an empty result.")
        if any(each is not None for each in (context.weights, context.groups, self._selective)):
            lines.append(
                "The counts are of independent cases: fewer than the rows, to allow for groups, "
                "weights and tests that were not ordered."
            )
        return {"statement": "\n".join(lines), "tests": tests}

    def _given_up(self, shortage: str) -> "HoldOut":
        """Warn that too few cases can be held out, and hold out none."""
        reference, tariff = self._context.reference, self._context.gate.tariff
        can_ask = reference is not None and tariff.allows([[reference]])
        if len(self.goal.min_agreement or ()) > 1:
            shortage += " Or name only some answers, as in min_agreement={answer: 0.99}."
        warn(f"{_NO_SAVING if can_ask else 'The goal cannot be certified.'} {shortage}")
        return HoldOut(self._context, self.rows[:0], shortage)

    def _count(self, constraint: Constraint) -> int:
        return math.floor(self._size(constraint) + 1e-9)

    def _proof(self, constraint: Constraint) -> str:
        name, needed = (
            constraint.name(self._context.classes),
            constraint.cases_needed(self.goal.risk),
        )
        which = "" if constraint.label is None else " of that class"
        return (
            f"proving that {name} is at least {constraint.least:g} takes {needed} held-out "
            f"cases{which} with no error"
        )

    def _too_few(self, constraint: Constraint, rows: Indices) -> str:
        """Say why these cases, drawn from ``rows``, cannot test a constraint."""
        context, needed = self._context, constraint.cases_needed(self.goal.risk)
        if math.isinf(needed):
            name = constraint.name(context.classes)
            return f"No number of cases can prove that {name} is 1. Ask for less, such as 0.99."
        held, in_all = self._count(constraint), HoldOut(context, rows)._count(constraint)
        wanted = needed
        if constraint.label is not None or context.weights is not None:
            wanted += math.sqrt(2 * needed)  # Two standard errors, since the draw is random.
        wanted = max(math.ceil(wanted * len(rows) / max(len(self.rows), len(rows) / 3)), in_all + 1)
        which = ""
        if len(rows) < len(context.labels):
            which += " in the random draw that train_budget covers"
        if context.weights is not None or context.groups is not None:
            which += ", counting a group as one and allowing for weights"
        return (
            f"More cases are needed: {self._proof(constraint)}, and so about {wanted} such cases "
            f"in all. There are {in_all}{which}, and the random part that is held out has {held}."
        )

    def _why_not(self, candidates: Candidates[P], given: Given | None) -> str:
        context, family, constraints = self._context, candidates.family, constraints_of(self.goal)
        judged = family.truth, candidates.fallback.labels, family.weights
        reached = estimates = [each.estimate(*judged) for each in constraints]
        tested, thin = [], []
        if given is not None:
            tested = self._shares(given)
            reached = [t.value if t.n_cases else e for t, e in zip(tested, estimates, strict=True)]
            if self._selective is not None and min(reached) < 1:
                bought = self._parts(given)[1]
                unsupported = self._selective.weights(self.rows, bought)[1]
                gaps = bought[unsupported].any(axis=0) & ~self._selective.mask.all(axis=0)
                thin = [context.gate.names[j] for j in np.flatnonzero(gaps)]
        found = ", ".join(
            f"{each.name(context.classes)} {share:.3f} (asked: {each.least:g})"
            for each, share in zip(constraints, reached, strict=True)
        )
        where = "on held-out cases" if tested else "in cross-validation"
        if is_uninformative(self.goal, *judged):
            cause = "But it gives that label to nearly everyone: better features are needed."
        elif any(np.maximum(reached, estimates) < [each.least for each in constraints]):
            cause = "Better features are needed, looser hard limits, or a lower goal."
        elif np.mean(candidates.fallback.labels == REFERRED) > _MOST_REFERRED:
            cause = "It refers nearly every case, which costs less than buying: check refer_cost."
        elif thin:
            cause = (
                f"Too few records hold {listing(thin)} together, among the kinds of case that "
                "would buy that: add records that do."
            )
        elif not tested:
            cause = self._shortage
        elif all(map(Constraint.passes, constraints, tested, repeat(self.goal.risk))):
            cause = (
                "Testing must end at the first policy that fails, and one before it failed. "
                "With more cases that is less likely."
            )
        else:
            fewest = min(each.n_cases for each in tested)
            cause = f"That is too close to tell from {fewest:.0f} cases: more cases are needed."
        if self._readings is not None and tested:
            cause += _BOTH_READINGS
        if context.reference is not None:
            cause = f"The hard limits keep cases from the reference. {cause}"
        opening = "It could not be certified. The best policy is kept"
        return f"{opening}; {where} it reaches {found}. {cause}"

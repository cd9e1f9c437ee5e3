"""What a stop rule is given, and checks on what it returns."""

from collections.abc import Mapping
from typing import Protocol, runtime_checkable

import attrs

from costfa._base.arrays import Floats, Indices, Mask
from costfa._base.blame import Blame
from costfa._base.state import Chosen, Fitted
from costfa._contracts.cases import Reason
from costfa._contracts.selecting import as_mask
from costfa._goals.goals import Goal


@attrs.frozen(kw_only=True, eq=False)
class Evidence:
    """How every stage judges the same cases, none of which its model was fitted on.

    Stage 0 comes first, and a stage leads only to later ones.

    Attributes
    ----------
    proba : tuple of ndarray of shape (cases, classes)
        For each stage.
    onward : tuple of dict of int to float
        For each stage, those that it can lead to, with the price of getting there. A case goes to
        the first of them unless the stop rule names another.
    labels : ndarray of shape (cases,)
    weights : ndarray of shape (cases,)
        The share of all cases that each stands for. They sum to 1.
    entry_price : float
        The price of stage 0.
    full_price : float
        The price of every feature.
    in_sample : Evidence or None
        Some of the cases as the final models judge them. Their accuracy is optimistic, but shows
        which side of a cut-off the final models put cases on, and so checks a price.
    sides : dict of int to ndarray of shape (cases,)
        Each case's side, from 0, at the stages that fork: those where one value that the cases
        have tells what is best bought next.
    groups : ndarray of shape (cases,) or None
    optimism : dict of int to float
        For the stages whose features were chosen on these cases, the factor by which the loss on
        new cases is expected to be higher.
    outside_last : tuple of int
        The stages that have a feature which the last one lacks, as under a hard limit.
    """

    proba: tuple[Floats, ...]
    onward: tuple[Mapping[int, float], ...]
    labels: Indices
    weights: Floats
    entry_price: float
    full_price: float
    in_sample: "Evidence | None" = None
    sides: Mapping[int, Indices] = attrs.Factory(dict)
    groups: Indices | None = None
    optimism: Mapping[int, float] = attrs.Factory(dict)
    outside_last: tuple[int, ...] = ()


@attrs.frozen(kw_only=True, eq=False)
class StopContext:
    """What a stop rule is fitted on.

    Attributes
    ----------
    goal : Goal
    classes : tuple of str
    evidence : Evidence or None
        None in the paper's cascades, whose later stages see only some of the cases.
    previous : Stopper or None
        What the rule had fitted, when a model takes a new goal.
    """

    goal: Goal
    classes: tuple[str, ...]
    evidence: Evidence | None = None
    previous: "Stopper | None" = None


@attrs.frozen(kw_only=True, eq=False)
class StageContext:
    """Cases at one stage.

    Attributes
    ----------
    stage : int
        Counted from 0.
    proba : ndarray of shape (cases, classes)
    side : ndarray of shape (cases,) or None
        Each case's side, if the stage forks. See :class:`Evidence`.
    """

    stage: int
    proba: Floats
    side: Indices | None = None


class Stopper(Protocol):
    """What a stop rule fits. It may also have any of the abilities below."""

    def stops(self, context: StageContext, /) -> Mask:
        """Return a bool for each case."""
        ...


@runtime_checkable
class StopRule(Protocol):
    """Says which new cases stop at a stage."""

    def fit(self, context: StopContext, /) -> Stopper:
        """Return the rule for a goal. It is called again for each new goal."""
        ...


@runtime_checkable
class HasReason(Protocol):
    """A stopper whose stopped cases report a reason other than ``"confident"``."""

    @property
    def reason(self) -> Reason: ...


@runtime_checkable
class HasThreshold(Protocol):
    """A stopper that tells a cascade's selector the confidence at which cases stop."""

    def threshold(self, stage: int, /) -> float: ...


@runtime_checkable
class Routing(Protocol):
    """A stopper that gives each case's next stage, or -1 to stop, where stages branch."""

    def onward(self, context: StageContext, /) -> Indices: ...


@runtime_checkable
class HasSuccessors(Protocol):
    """A stopper that names the stages to which it can send a case from a given one."""

    def leads(self, stage: int, /) -> set[int]: ...


@runtime_checkable
class Labelling(Protocol):
    """A stopper that gives each case's label, where stages branch."""

    def label(self, proba: Floats, /) -> Indices: ...


@runtime_checkable
class HasExpectedCost(Protocol):
    """A stopper that prices each case's error, to tell ``cost_cap`` from ``not_worth_more``."""

    def expected_cost(self, proba: Floats, /) -> Floats: ...


def stop_reason(stopper: Fitted[Stopper]) -> Reason:
    """Return what the cases that a stopper stops report."""
    return stopper.result.reason if isinstance(stopper.result, HasReason) else "confident"


def fitted_stop(rule: Chosen[StopRule], context: StopContext) -> Fitted[Stopper]:
    """Fit a stop rule.

    Returns
    -------
    Fitted
        The :class:`Stopper`, ready for :func:`stopped` and for a policy's ``export()``.
    """
    with Blame(rule):
        return rule.made(rule.part.fit(context))


def stopped(stopper: Fitted[Stopper], context: StageContext) -> Mask:
    """Run a fitted stop rule.

    Returns
    -------
    ndarray of shape (cases,)
        True for the cases that stop.

    Raises
    ------
    PluginError
        If the part fails, or its answer breaks its contract.
    """
    with Blame(stopper) as blame:
        return as_mask(stopper.result.stops(context), len(context.proba), blame)

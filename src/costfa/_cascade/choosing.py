"""What orderers, selectors and stop rules are given, and checks on what they return."""

import numbers
from collections.abc import Mapping, Sequence
from typing import Protocol, runtime_checkable

import attrs
import numpy as np

from costfa._cascade.fitting import Training
from costfa._cascade.goals import Goal
from costfa._data.arrays import Floats, Indices, Mask
from costfa._data.blame import Blame
from costfa._data.messages import nearest
from costfa._data.state import Chosen, Fitted
from costfa.errors import SettingError


@attrs.frozen(kw_only=True, eq=False)
class OrderContext(Training):
    """The training cases, for an orderer. Values come through the gate, and are billed.

    Attributes
    ----------
    rows : ndarray
        The cases that it may buy and look at.
    features : tuple of int
        The features to order. The others are free, or can never be afforded.
    free : tuple of int
        The features that every case has before any of those.
    """

    rows: Indices
    features: tuple[int, ...]
    free: tuple[int, ...] = ()


@runtime_checkable
class FeatureOrderer(Protocol):
    """Says in what order to buy."""

    def order(self, context: OrderContext, /) -> Sequence[int] | Indices:
        """Return features, first to last. Those left out are never bought."""
        ...


@attrs.frozen(kw_only=True, eq=False)
class SelectContext:
    """A stage's training cases, as it judges them.

    Attributes
    ----------
    proba : ndarray of shape (cases, classes)
    labels : ndarray of shape (cases,)
        The true classes, as columns of ``proba``.
    threshold : float
        The confidence that the user asked for.
    stage : int
        Counted from 0.
    seed : int
        The only source of randomness allowed.
    """

    proba: Floats
    labels: Indices
    threshold: float
    stage: int = 0
    seed: int = 0


@runtime_checkable
class SubsetSelector(Protocol):
    """Says which training cases get the next feature."""

    def select(self, context: SelectContext, /) -> Mask:
        """Return a bool for each case."""
        ...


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
        Some of the cases as the final models judge them. It flatters their accuracy, but shows
        which side of a cut-off the final models put cases on, and so checks a price.
    """

    proba: tuple[Floats, ...]
    onward: tuple[Mapping[int, float], ...]
    labels: Indices
    weights: Floats
    entry_price: float
    full_price: float
    in_sample: "Evidence | None" = None


@attrs.frozen(kw_only=True, eq=False)
class StopContext:
    """What a stop rule is fitted on.

    Attributes
    ----------
    goal : Goal
    classes : tuple of str
    evidence : Evidence or None
        None in the paper's cascades, whose later stages see only some of the cases.
    """

    goal: Goal
    classes: tuple[str, ...]
    evidence: Evidence | None = None


@attrs.frozen(kw_only=True, eq=False)
class StageContext:
    """Cases at one stage.

    Attributes
    ----------
    stage : int
        Counted from 0.
    proba : ndarray of shape (cases, classes)
    """

    stage: int
    proba: Floats


class Stopper(Protocol):
    """What a stop rule fits.

    Beside :meth:`stops`, it may have any of these:

    - ``reason``: what its stopped cases report, if not ``"confident"``.
    - ``describe() -> str``, to finish the sentence "A case stops when".
    - ``export() -> State``, to be saved.
    - ``threshold(stage) -> float``: the confidence that a cascade's selector is given there.
    - ``onward(context)``: where stages branch, each case's next stage, or -1 to stop.
    - ``label(proba)``: where stages branch, each case's label.
    - ``leads(stage) -> set[int]``: the stages to which it can send a case from there.
    - ``expected_cost(proba)``: what each case's error is expected to cost, in money. It tells a
      case that a hard limit stopped from one for which more was not worth its price.
    """

    def stops(self, context: StageContext, /) -> Mask:
        """Return a bool for each case."""
        ...


@runtime_checkable
class StopRule(Protocol):
    """Says which new cases stop at a stage."""

    def fit(self, context: StopContext, /) -> Stopper:
        """Return the rule for a goal. It is called again for each new goal."""
        ...


@attrs.frozen
class ListedOrder:
    """The user's own order, by name."""

    names: tuple[str, ...]

    def order(self, context: OrderContext, /) -> list[int]:
        known = context.gate.names
        for at, name in enumerate(self.names):
            if name not in known:
                raise SettingError(
                    f"orderer names {name!r}, which is not a feature. {nearest(name, known)}"
                )
            if name in self.names[:at]:
                raise SettingError(f"orderer names {name!r} twice. Keep one.")
        return [known.index(name) for name in self.names]


def order_context(training: Training, rows: Indices | None = None) -> OrderContext:
    """Return an orderer's context, with the features that one new case could afford."""
    tariff = training.gate.tariff
    free = [j for j in np.flatnonzero(tariff.list_prices == 0).tolist() if tariff.allows([[j]])]
    paid = [j for j in np.flatnonzero(tariff.list_prices).tolist() if tariff.allows([[*free, j]])]
    return OrderContext(
        **{name: getattr(training, name) for name in attrs.fields_dict(Training)},
        rows=training.gate.rows if rows is None else rows,
        features=tuple(paid),
        free=tuple(free),
    )


def ordered(orderer: Chosen[FeatureOrderer], context: OrderContext) -> list[int]:
    """Run an orderer, and keep those of its features that it was asked about."""
    with Blame(orderer) as blame:
        order = list(orderer.part.order(context))
    size = len(context.gate.names)
    sound = all(isinstance(j, numbers.Integral) and 0 <= int(j) < size for j in order)
    if not sound or len(set(order)) < len(order):
        raise blame.error(f"returned {order}. Return positions of features, each at most once.")
    asked = set(context.features)
    return [int(j) for j in order if j in asked]


def selected(selector: Chosen[SubsetSelector], context: SelectContext) -> Mask:
    """Run a selector."""
    with Blame(selector) as blame:
        return _as_mask(selector.part.select(context), len(context.proba), blame)


def stopped(stopper: Fitted[Stopper], context: StageContext) -> Mask:
    """Run a fitted stop rule."""
    with Blame(stopper) as blame:
        return _as_mask(stopper.result.stops(context), len(context.proba), blame)


def fitted_stop(rule: Chosen[StopRule], context: StopContext) -> Fitted[Stopper]:
    """Fit a stop rule."""
    with Blame(rule):
        return rule.made(rule.part.fit(context))


def _as_mask(returned: object, n_cases: int, blame: Blame) -> Mask:
    mask = np.asarray(returned)
    if mask.dtype != bool or mask.shape != (n_cases,):
        raise blame.error(
            f"returned {mask.dtype} values of shape {mask.shape}. "
            f"Return one bool for each of the {n_cases} cases."
        )
    return mask

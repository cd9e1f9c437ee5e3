"""What an orderer is given, and checks on what it returns."""

import numbers
from collections.abc import Mapping, Sequence
from typing import Protocol, runtime_checkable

import attrs
import numpy as np

from costfa._base.arrays import Indices
from costfa._base.blame import Blame
from costfa._base.messages import nearest
from costfa._base.state import Chosen
from costfa._contracts.fitting import Training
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


@runtime_checkable
class HasImportances(Protocol):
    """An orderer that scores the features. Feature selection calls this in place of ``order``."""

    def importances(self, context: OrderContext, /) -> Mapping[int, float]:
        """Return each feature's importance, best first, and the free features' too."""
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
    """Return an orderer's context, with the features that one new case could afford.

    Parameters
    ----------
    training : Training
    rows : ndarray, optional
        The cases that the orderer may buy for. The default is all of them.

    Returns
    -------
    OrderContext
    """
    tariff = training.gate.tariff
    free = [j for j in np.flatnonzero(tariff.list_prices == 0).tolist() if tariff.allows([[j]])]
    paid = [j for j in np.flatnonzero(tariff.list_prices).tolist() if tariff.allows([[*free, j]])]
    if training.reference is not None:  # It is no feature to learn from, nor is what comes with it.
        free = [j for j in free if training.reference not in tariff.delivered([j])]
        paid = [j for j in paid if training.reference not in tariff.delivered([j])]
    return OrderContext(
        **{name: getattr(training, name) for name in attrs.fields_dict(Training)},
        rows=training.gate.rows if rows is None else rows,
        features=tuple(paid),
        free=tuple(free),
    )


def ordered(orderer: Chosen[FeatureOrderer], context: OrderContext) -> list[int]:
    """Run an orderer, and keep those of its features that it was asked about.

    Returns
    -------
    list of int
        Features, first to last.

    Raises
    ------
    PluginError
        If the part fails, or its answer breaks its contract.
    """
    with Blame(orderer) as blame:
        order = list(orderer.part.order(context))
    size = len(context.gate.names)
    sound = all(isinstance(j, numbers.Integral) and 0 <= int(j) < size for j in order)
    if not sound or len(set(order)) < len(order):
        raise blame.error(f"returned {order}. Return positions of features, each at most once.")
    asked = set(context.features)
    return [int(j) for j in order if j in asked]

"""Active Feature Acquisition, after Melville and others (2004), as the CFA paper ran it."""

import textwrap
from collections.abc import Sequence
from typing import ClassVar

import attrs
import numpy as np

from costfa.plugin import (
    Cases,
    Floats,
    Indices,
    Mask,
    Model,
    Policy,
    PolicyContext,
    Saved,
    State,
    TrainContext,
    money,
    order_context,
)
from costfa_plugins._checks import COUNT, FLAG
from costfa_plugins.methods._threshold import checked_threshold, out_of_reach
from costfa_plugins.methods.cascades import SingleAll


@attrs.frozen(kw_only=True, eq=False)
class _Imputing:
    """A model, and what stands in for each of its features where a value is not known."""

    model: Model
    fill: Floats

    def predict_proba(self, values: Floats) -> Floats:
        return self.model.predict_proba(np.where(np.isnan(values), self.fill, values))


@attrs.frozen(kw_only=True, eq=False)
class _BuyEverything(Policy):
    imputing: _Imputing
    confidence: float
    median_confidence: float
    n_completed: int
    capped: bool

    @property
    def features(self) -> Sequence[int]:
        return self.imputing.model.features

    def decide(self, cases: Cases, /) -> None:
        self._answer(cases)  # for a caller who cannot wait for the purchase
        rows = cases.buy(cases.rows, self.features)
        sure = self._answer(cases)[rows].max(axis=1) >= self.confidence
        cases.close(rows[sure], "confident")
        cases.close(rows[~sure], "cost_cap" if self.capped else "no_more_features")

    def _answer(self, cases: Cases) -> Floats:
        proba = self.imputing.predict_proba(cases.values(cases.rows, self.features))
        cases.answer(cases.rows, proba)
        return proba

    @property
    def shortfall(self) -> str | None:
        return out_of_reach(self.median_confidence, self.confidence)

    def describe(self, context: PolicyContext, /) -> str:
        names = ", ".join(context.names[j] for j in self.features) or "nothing"
        lines = [
            f"Every case gets {names} for {money(context.tariff.price(self.features))}.",
            f"Training completed {self.n_completed} cases whose confidence was below "
            f"{self.confidence:g}, and fitted one model on all the cases.",
        ]
        if self.capped:
            lines.append("The other features are passed over, to keep within the hard limits.")
        if account := self.imputing.model.describe():
            lines.append(textwrap.indent(account, "  "))
        return "\n".join(lines)

    def export(self) -> State:
        state = attrs.asdict(self, recurse=False, filter=attrs.filters.exclude("imputing"))
        return state | {"model": self.imputing.model.export(), "fill": self.imputing.fill}


@attrs.frozen(kw_only=True)
class AFA:
    """One model on imputed data. Training completes the unsure cases, and new ones buy everything.

    Parameters
    ----------
    batch_size : int
        How many cases are completed before the model is fitted again.
    impute : bool
        Whether gaps are filled with the mean or the commonest value, or left to the learner.
    """

    honours: ClassVar[frozenset[str]] = frozenset({"confidence", "learner"})

    batch_size: int = attrs.field(default=10, validator=COUNT)
    impute: bool = attrs.field(default=True, validator=FLAG)

    def train(self, context: TrainContext, /) -> Policy:
        gate, threshold = context.gate, checked_threshold(context)
        choice = order_context(context)
        features = [j for batch in SingleAll().plan(context, choice) for j in batch]
        first = list(choice.free) or sorted(features, key=lambda j: gate.tariff.list_prices[j])[:1]
        luck = np.random.default_rng(context.seed).permutation(len(gate.rows))

        batch = gate.affordable(gate.rows, first)
        gate.buy(batch, first)
        short = len(batch) < len(gate.rows)
        incomplete = np.asarray(~gate.known(gate.rows, features).all(axis=1))
        while True:
            imputing, proba = _fit(context, features, self.impute)
            unsure = incomplete & (proba.max(axis=1) < threshold)
            if short or not unsure.any():
                break
            wanted = _neediest(proba, context.labels, unsure, luck)[: self.batch_size]
            batch = gate.affordable(np.sort(wanted), features)
            gate.buy(batch, features)
            incomplete[batch] = False
            short = len(batch) < len(wanted)
        return _BuyEverything(
            imputing=imputing,
            confidence=threshold,
            median_confidence=float(np.median(proba.max(axis=1))),
            n_completed=int((~incomplete).sum()),
            capped=len(features) < len(gate.names),
        )

    @staticmethod
    def restore(saved: Saved) -> Policy:
        model = Model.restore(saved.nested("model"))
        fill = saved.floats("fill", [len(model.features)])
        saved.require(not np.isinf(fill).any(), "'fill' is out of range")
        return _BuyEverything(
            imputing=_Imputing(model=model, fill=fill),
            confidence=saved.get("confidence", float),
            median_confidence=saved.get("median_confidence", float),
            n_completed=saved.get("n_completed", int),
            capped=saved.get("capped", bool),
        )


def _fit(context: TrainContext, features: Sequence[int], impute: bool) -> tuple[_Imputing, Floats]:
    """Fit on all the cases, imputing from the values that are known."""
    gate = context.gate
    values = gate.values(gate.rows, features)
    fill = np.full(len(features), np.nan)
    for at, column in enumerate(gate.columns(features) if impute else ()):
        known = values[~np.isnan(values[:, at]), at]
        if len(known) and column.categories is not None:
            fill[at] = np.bincount(known.astype(np.intp)).argmax()
        elif len(known):
            # Clipped, since rounding must not give a constant column a second value.
            fill[at] = np.clip((known / len(known)).sum(), known.min(), known.max())
    values = np.where(np.isnan(values), fill, values)
    model = context.fit(context.parts.get("learner", "naive-bayes"), gate.rows, features, values)
    return _Imputing(model=model, fill=fill), model.predict_proba(values)


def _neediest(proba: Floats, labels: Indices, among: Mask, luck: Indices) -> Indices:
    """Order cases: the misclassified at random, and then the rest by rising margin."""
    best_two = np.sort(proba, axis=1)[:, -2:]
    margin = np.where(proba.argmax(axis=1) == labels, best_two[:, 1] - best_two[:, 0], -1.0)
    order = np.lexsort((luck, margin))
    return np.asarray(order[among[order]])

"""One model on imputed data, for the methods that buy every feature of a new case."""

from collections.abc import Sequence
from typing import Any, Literal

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
    Rulebook,
    Saved,
    State,
    TrainContext,
)
from costfa_plugins.papers._threshold import out_of_reach


@attrs.frozen(kw_only=True, eq=False)
class BuyEverything(Policy):
    """Buys all of one model's features, and imputes ``fill`` where a value is not known."""

    model: Model
    fill: Floats
    confidence: float | None
    median_confidence: float
    n_completed: int
    capped: bool

    @property
    def features(self) -> Sequence[int]:
        return self.model.features

    def decide(self, cases: Cases, /) -> None:
        self._answer(cases)  # for a caller who cannot wait for the purchase
        rows = cases.buy(cases.rows, self.features)
        sure = self._answer(cases)[rows].max(axis=1) >= (
            np.inf if self.confidence is None else self.confidence
        )
        cases.close(rows[sure], "confident")
        cases.close(rows[~sure], "cost_cap" if self.capped else "no_more_features")

    def _answer(self, cases: Cases) -> Floats:
        values = cases.values(cases.rows, self.features)
        proba = self.model.predict_proba(np.where(np.isnan(values), self.fill, values))
        cases.answer(cases.rows, proba)
        return proba

    @property
    def shortfall(self) -> str | None:
        return out_of_reach(self.median_confidence, self.confidence)

    def with_prices(self, context: PolicyContext, /) -> Policy:
        return self

    def rulebook(self, context: PolicyContext, /) -> Rulebook:
        note = "The other features are left out, to keep within the hard limits."
        start, model = context.order(self.features), self.model.describe()
        return Rulebook.fixed(
            start,
            model,
            on_failure="If a value cannot be had, the model answers without it.",
            notes=(note,) if self.capped else (),
        )

    def summary(self, context: PolicyContext, /) -> dict[str, Any]:
        names = [context.names[j] for j in self.features]
        price = context.tariff.price(self.features)
        return {"buys": names, "price": price, "completed_cases": self.n_completed}

    def describe(self, context: PolicyContext, /) -> str:
        completed = f"Training completed {self.n_completed} cases"
        if self.confidence is None:
            return f"{completed}."
        return (
            f"{completed} whose confidence was below {self.confidence:g}, and fitted one model on "
            "all the cases."
        )

    def export(self) -> State:
        return attrs.asdict(self, recurse=False) | {"model": self.model.export()}

    @classmethod
    def restore(cls, saved: Saved) -> "BuyEverything":
        """Rebuild the policy from a model file."""
        model = Model.restore(saved.nested("model"))
        fill = saved.floats("fill", [len(model.features)])
        saved.require(not np.isinf(fill).any(), "'fill' is out of range")
        return cls(
            model=model,
            fill=fill,
            confidence=saved.optional("confidence", float),
            median_confidence=saved.get("median_confidence", float),
            n_completed=saved.get("n_completed", int),
            capped=saved.get("capped", bool),
        )


def _drawn(values: Floats, known: Mask, seed: int) -> Floats:
    """Replace each value that is not known by a random one of its feature's that is."""
    rng, drawn = np.random.default_rng(seed), values.copy()
    for column, has in zip(drawn.T, known.T, strict=True):
        if has.any():
            column[~has] = rng.choice(column[has], np.count_nonzero(~has))
    return drawn


def imputed_fit(
    context: TrainContext, rows: Indices, features: Sequence[int], impute: bool | Literal["draw"]
) -> tuple[Model, Floats, Floats]:
    """Fit on imputed values. Return the model, the fill for new cases, and its probabilities."""
    gate = context.gate
    values = gate.values(rows, features)
    fill = np.full(len(features), np.nan)
    if impute == "draw":
        values = _drawn(values, gate.known(rows, features), context.seed)
    for at, column in enumerate(gate.columns(features) if impute is True else ()):
        known = values[~np.isnan(values[:, at]), at]
        if len(known) and column.categories is not None:
            fill[at] = np.bincount(known.astype(np.intp)).argmax()
        elif len(known):
            # Clipped, since rounding must not give a constant column a second value.
            fill[at] = np.clip((known / len(known)).sum(), known.min(), known.max())
    values = np.where(np.isnan(values), fill, values)
    model = context.fit(context.parts.get("learner", "naive-bayes"), rows, features, values)
    return model, fill, model.predict_proba(values)

"""Active Feature Acquisition, after Melville and others (2004), as the CFA paper ran it."""

from typing import ClassVar, Literal

import attrs
import numpy as np

from costfa.plugin import (
    Floats,
    Indices,
    Mask,
    Policy,
    Saved,
    TrainContext,
    order_context,
)
from costfa_plugins._checks import COUNT
from costfa_plugins.papers._buy_everything import BuyEverything, imputed_fit
from costfa_plugins.papers._threshold import checked_threshold
from costfa_plugins.papers.cascades import SingleAll


@attrs.frozen(kw_only=True)
class AFA:
    """One model on imputed data. Training completes the unsure cases, and new ones buy everything.

    1. Every case gets the free features, or else the cheapest one.
    2. One model is fitted on all cases, with unknown values imputed.
    3. A batch of the incomplete cases below the threshold is completed: first the misclassified
       ones, at random, and then those with the smallest margin.
    4. Steps 2 and 3 repeat until no incomplete case is below the threshold.

    The threshold acts in training, so there is no ``with_goal``. Raise ``batch_size`` on large
    tables.

    Parameters
    ----------
    batch_size : int
        How many cases are completed before the model is fitted again.
    impute : "draw" or bool
        A value that was not bought is drawn from the bought ones. True fills every gap with the
        mean or the commonest value, as the paper does, and False leaves gaps to the learner. With
        either, a learner can tell which cases were completed, which depends on their labels.
    """

    honours: ClassVar[frozenset[str]] = frozenset({"confidence", "learner"})
    uses_weights: ClassVar[bool] = True

    batch_size: int = attrs.field(default=10, validator=COUNT)
    impute: bool | Literal["draw"] = attrs.field(
        default="draw", validator=attrs.validators.in_(("draw", True, False))
    )

    def train(self, context: TrainContext, /) -> Policy:
        gate, threshold = context.gate, checked_threshold(context)
        choice = order_context(context)
        features = [j for batch in SingleAll().plan(context, choice) for j in batch]
        first = list(choice.free) or sorted(features, key=lambda j: gate.tariff.list_prices[j])[:1]
        tie_break = np.random.default_rng(context.seed).permutation(len(gate.rows))

        batch = gate.affordable(gate.rows, first)
        gate.buy(batch, first)
        short = len(batch) < len(gate.rows)
        incomplete = np.asarray(~gate.known(gate.rows, features).all(axis=1))
        while True:
            model, fill, proba = imputed_fit(context, gate.rows, features, self.impute)
            unsure = incomplete & (proba.max(axis=1) < threshold)
            if short or not unsure.any():
                break
            wanted = _error_sampling(proba, context.labels, unsure, tie_break)[: self.batch_size]
            batch = gate.affordable(np.sort(wanted), features)
            gate.buy(batch, features)
            incomplete[batch] = False
            short = len(batch) < len(wanted)
        return BuyEverything(
            model=model,
            fill=fill,
            confidence=threshold,
            median_confidence=float(np.median(proba.max(axis=1))),
            n_completed=int((~incomplete).sum()),
            capped=len(features) < len(gate.names),
        )

    @staticmethod
    def restore(saved: Saved) -> Policy:
        return BuyEverything.restore(saved)


def _error_sampling(proba: Floats, labels: Indices, among: Mask, tie_break: Indices) -> Indices:
    """Error sampling: the misclassified at random, then the rest by rising ``p_best - p_next``."""
    best_two = np.sort(proba, axis=1)[:, -2:]
    margin = np.where(proba.argmax(axis=1) == labels, best_two[:, 1] - best_two[:, 0], -1.0)
    order = np.lexsort((tie_break, margin))
    return np.asarray(order[among[order]])

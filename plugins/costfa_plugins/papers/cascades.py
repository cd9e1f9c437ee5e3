"""The CFA paper's cascades, literal, weaknesses included."""

import warnings
from collections.abc import Sequence
from typing import Literal

import attrs
import numpy as np

from costfa.errors import CostfaWarning, SettingError
from costfa.plugin import CascadeMethod, Indices, OrderContext, Policy, TrainContext

_OWN_SELECTOR = CascadeMethod.honours - {"selector"}


@attrs.frozen(kw_only=True)
class CFA(CascadeMethod):
    """Confidence-based Feature Acquisition: Algorithms 1 and 2.

    Its options, which the other cascades share:

    - ``combine``: ``"last"``, or ``"vote"`` for the mean of the stages reached, weighted by their
      confidence.
    - ``out_of_fold``: whether to select training cases on five-fold held-out probabilities.
    - ``min_cases``: a stage with fewer cases is not bought.
    """


@attrs.frozen(kw_only=True)
class EFA(CascadeMethod):
    """CFA, passing on the misclassified cases."""

    honours = _OWN_SELECTOR
    selector = "error"


@attrs.frozen(kw_only=True)
class DiscCFA(CascadeMethod):
    """CFA with naive Bayes on features that are binned by MDL."""

    honours = CascadeMethod.honours - {"learner"}
    learner = "discrete-naive-bayes"


@attrs.frozen(kw_only=True)
class RFA(CascadeMethod):
    """CFA's number and sizes of stages, on random cases.

    If a draw holds one class, its last case is swapped for one of another class.

    Parameters
    ----------
    sizes : list of int, optional
        The number of cases in each stage after the first. By default they come from a rehearsal
        of CFA, which is not on the bill and needs a complete table.
    """

    honours = _OWN_SELECTOR
    sizes: Sequence[int] | None = None

    @property
    def selector(self) -> object:  # type: ignore[override]
        return {"name": "random", "sizes": self.sizes}

    def train(self, context: TrainContext, /) -> Policy:
        if self.sizes is not None:
            return super().train(context)
        if context.gate.live:
            raise SettingError(
                "The method 'rfa' takes its stages' sizes from a rehearsal of 'cfa', which a live "
                "source cannot give. Pass them, as in method={'name': 'rfa', 'sizes': [200, 80]}."
            )
        cfa = CFA(combine=self.combine, out_of_fold=self.out_of_fold, min_cases=self.min_cases)
        with warnings.catch_warnings(action="ignore", category=CostfaWarning):
            sizes = cfa.stage_sizes(attrs.evolve(context, gate=context.gate.rehearsal()))
        return attrs.evolve(self, sizes=sizes[1:]).train(context)


@attrs.frozen(kw_only=True)
class CascadeAll(CascadeMethod):
    """A cascade whose every stage trains on every case."""

    honours = _OWN_SELECTOR
    selector = "all"

    def first_cases(self, context: TrainContext, batches: Sequence[Sequence[int]]) -> Indices:
        gate = context.gate
        features = [feature for batch in batches for feature in batch]
        rows = gate.affordable(gate.rows, features)
        if len(rows) >= self.min_cases and np.ptp(context.labels[rows]) > 0:
            gate.buy(rows, features)  # the whole plan is known, so one round will do
        return rows


@attrs.frozen(kw_only=True)
class SingleAll(CascadeAll):
    """One model, with everything bought."""

    honours = frozenset({"confidence", "learner", "calibrator"})
    combine: Literal["last"] = attrs.field(default="last", init=False)  # one stage has no vote

    def plan(self, context: TrainContext, choice: OrderContext) -> list[list[int]]:
        features = list(choice.free)
        for feature in self.order(context, choice):
            if context.gate.tariff.allows([sorted([*features, feature])]):
                features.append(feature)
        return [sorted(features)] if features else []

    def check_threshold(self, context: TrainContext, confidence: float) -> None:
        """Say nothing, since no case stops early."""

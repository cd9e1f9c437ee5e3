"""A selector, and a learner that can be saved."""

import attrs
import numpy as np

from costfa.plugin import Floats, LearnContext, Mask, Saved, SelectContext, State


@attrs.frozen
class Margin:
    """The cases whose two likeliest classes are less than ``width`` apart."""

    width: float = 0.8

    def select(self, context: SelectContext) -> Mask:
        ranked = np.sort(context.proba, axis=1)
        return ranked[:, -1] - ranked[:, -2] < self.width


@attrs.frozen(eq=False)
class Centres:
    """Each class's mean of each feature, and each feature's spread about those means."""

    means: Floats
    spread: Floats

    def predict_proba(self, values: Floats) -> Floats:
        gaps = (values[:, None, :] - self.means) / self.spread
        scores = -np.nansum(gaps**2, axis=2) / 2  # A missing value has no say.
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)

    def export(self) -> State:
        return {"means": self.means, "spread": self.spread}


@attrs.frozen
class Centroid:
    """The nearest class mean. It ignores categorical features."""

    def fit(self, context: LearnContext) -> Centres:
        values = np.ma.masked_invalid(context.values)
        values[:, [column.categories is not None for column in context.columns]] = np.ma.masked
        classes = range(context.n_classes)
        means = np.ma.stack([values[context.labels == c].mean(axis=0) for c in classes])
        spread = (values - means[context.labels]).std(axis=0) + values.std(axis=0) / 10
        usable = spread.filled(0) > 0
        usable &= ~np.ma.getmaskarray(means).any(axis=0)
        return Centres(means.filled(np.nan), np.where(usable, spread.filled(0), np.nan))

    @staticmethod
    def restore(saved: Saved) -> Centres:
        spread = saved.floats("spread", [None])
        return Centres(saved.floats("means", [None, len(spread)]), spread)

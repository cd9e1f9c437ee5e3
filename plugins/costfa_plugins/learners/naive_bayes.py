"""Naive Bayes for mixed types: ``P(c | x) ~ P(c) * prod(P(x[j] | c))`` over the known values."""

from collections.abc import Callable
from typing import ClassVar

import attrs
import numpy as np

from costfa.plugin import Floats, Indices, LearnContext, Saved, State
from costfa_plugins import migrations
from costfa_plugins._checks import MODERATE, finite, require_width
from costfa_plugins._numerics import TINY, between, case_weights, in_blocks, softmax
from costfa_plugins.learners._gaps import GapMap

_SAMPLE = 2000  # values from which a column's resolution is estimated; more take longer
_LARGEST_SQUARE = 1e200  # keeps the sum over features finite


@attrs.frozen(eq=False)
class _Gaussian:
    """A numeric feature: one normal density a class."""

    mean: Floats
    deviation: Floats
    gap_map: GapMap | None

    def add_evidence(self, values: Floats, scores: Floats) -> None:
        if self.gap_map:
            values = self.gap_map.apply(values)
        with np.errstate(over="ignore"):
            energy = values - self.mean[:, None]
            energy /= self.deviation[:, None]
            energy *= energy
        np.minimum(energy, _LARGEST_SQUARE, out=energy)
        energy *= 0.5
        energy += np.log(self.deviation)[:, None]
        energy[:, np.flatnonzero(np.isnan(values))] = 0
        scores -= energy


@attrs.frozen(eq=False)
class Counts:
    """A categorical feature, or a numeric one cut into bins.

    Attributes
    ----------
    log_likelihood : ndarray of shape (classes, bins)
        The logarithm of each bin's Laplace-smoothed probability in each class.
    cuts : ndarray of shape (bins - 1,) or None
        Ascending; a value equal to a cut is in the bin below it. None for categories.
    """

    log_likelihood: Floats
    cuts: Floats | None

    @classmethod
    def fit(
        cls, values: Floats, labels: Indices, weights: Floats, k: int, bins: int | Floats
    ) -> "Counts":
        """Count known values in ``k`` classes, given a number of categories or some cuts."""
        size, cuts = (bins, None) if isinstance(bins, int) else (len(bins) + 1, bins)
        counts = np.bincount(labels * size + _bins(values, size, cuts), weights, k * size)
        smoothed = counts.reshape(k, size) + 1.0
        return cls(np.log(smoothed / smoothed.sum(axis=1, keepdims=True)), cuts)

    def bins(self, values: Floats) -> Indices:
        """Return each value's column in the table; for a missing one, the number of columns."""
        return _bins(values, self.log_likelihood.shape[1], self.cuts)

    def add_evidence(self, values: Floats, scores: Floats) -> None:
        """Add the log-likelihood of the known values to ``scores``, classes by cases."""
        table = np.concatenate([self.log_likelihood, np.zeros((len(scores), 1))], axis=1)
        scores += table.take(self.bins(values), axis=1, mode="clip")


Term = _Gaussian | Counts | None


@attrs.frozen(eq=False)
class NaiveBayesPredictor:
    """A prior, and a term for each feature: None where it holds no evidence."""

    log_prior: Floats
    terms: tuple[Term, ...]

    @classmethod
    def fit(
        cls, context: LearnContext, numeric: Callable[[Floats, Indices, Floats, int], Term]
    ) -> "NaiveBayesPredictor":
        """Count the categories, and model each number by ``numeric``, called as Counts.fit is."""
        terms: list[Term] = []
        k, all_weights = context.n_classes, case_weights(context)
        for values, column in zip(context.values.T, context.columns, strict=True):
            present = ~np.isnan(values)
            values, labels, weights = values[present], context.labels[present], all_weights[present]
            if not len(values) or values.min() == values.max():
                terms.append(None)
            elif column.categories is not None:
                terms.append(Counts.fit(values, labels, weights, k, len(column.categories)))
            else:
                terms.append(numeric(values, labels, weights, k))
        prior = np.bincount(context.labels, all_weights, k) / len(context.labels)
        return cls(np.log(prior), tuple(terms))

    def predict_proba(self, values: Floats, /) -> Floats:
        require_width(values, len(self.terms))
        return in_blocks(self._predict, values, len(self.terms) + 4 * len(self.log_prior))

    def _predict(self, values: Floats) -> Floats:
        scores = np.repeat(self.log_prior[:, None], len(values), axis=1)
        for column, term in zip(np.ascontiguousarray(values.T), self.terms, strict=True):
            if term is not None:
                term.add_evidence(column, scores)
        return softmax(scores)

    def likelihood(self, at: int, /) -> Floats | None:
        """Return P(bin | class) for the feature in a column, or None if it has no bins."""
        return np.exp(term.log_likelihood) if isinstance(term := self.terms[at], Counts) else None

    def export(self) -> State:
        terms = [{} if term is None else attrs.asdict(term) for term in self.terms]
        return {"log_prior": self.log_prior, "terms": terms}


@attrs.frozen
class NaiveBayes:
    """Gaussian for numbers; Laplace-smoothed counts for categories and two-valued flags.

    Missing values and constant columns are skipped, and correlated features count twice. Unlike in
    Weka, the class prior is not smoothed. To avoid false certainty, a class's spread is never less
    than the step between the column's values, nor than if it had one more case of the usual spread.
    """

    state_version: ClassVar[int] = 2
    state_migrations: ClassVar = migrations.NAIVE_BAYES
    uses_weights: ClassVar[bool] = True

    def fit(self, context: LearnContext, /) -> NaiveBayesPredictor:
        return NaiveBayesPredictor.fit(context, _flag_or_gaussian)

    @staticmethod
    def restore(saved: Saved) -> NaiveBayesPredictor:
        log_prior = finite(saved, "log_prior", [None], most=MODERATE)
        saved.require(len(log_prior) >= 2, "there are fewer than two classes")
        terms = (_restore_term(term, len(log_prior)) for term in saved.each("terms"))
        return NaiveBayesPredictor(log_prior, tuple(terms))


def _restore_term(saved: Saved, k: int) -> Term:
    if not saved.state:
        return None
    if "mean" in saved.state:
        return _Gaussian(
            finite(saved, "mean", [k]),
            finite(saved, "deviation", [k], positive=True),
            GapMap.restore(saved.nested("gap_map")) if saved.has("gap_map") else None,
        )
    table = finite(saved, "log_likelihood", [k, None], most=MODERATE)
    saved.require(table.shape[1] > 0, "'log_likelihood' is empty")
    if not saved.has("cuts"):
        return Counts(table, None)
    cuts = finite(saved, "cuts", [table.shape[1] - 1])
    saved.require(bool((cuts[:-1] < cuts[1:]).all()), "'cuts' is out of order")
    return Counts(table, cuts)


def _bins(values: Floats, size: int, cuts: Floats | None) -> Indices:
    if cuts is None:
        return np.fmin(values, size).astype(np.intp)
    # NaN sorts after infinity, so it gets a bin of its own.
    return np.searchsorted(np.append(cuts, np.inf), values)


def _flag_or_gaussian(values: Floats, labels: Indices, weights: Floats, k: int) -> Term:
    low, high = values.min(), values.max()
    if ((values == low) | (values == high)).all():
        # A normal density on a flag that is constant in one class would claim certainty.
        return Counts.fit(values, labels, weights, k, np.array([between(low, high)]))
    return _gaussian(values, labels, weights, k)


def _gaussian(values: Floats, labels: Indices, weights: Floats, k: int) -> _Gaussian:
    if gap_map := GapMap.fit(values):
        values = gap_map.apply(values)
    scale = np.abs(values).max()  # keeps squares finite, whatever the column's unit
    values = values / scale
    counts = np.bincount(labels, weights, k)
    divisor, overall = np.where(counts, counts, 1), np.average(values, weights=weights)
    mean = np.where(counts, np.bincount(labels, weights * values, k) / divisor, overall)
    squares = np.bincount(labels, weights * (values - mean[labels]) ** 2, k)
    variance = np.where(counts, squares / divisor, weights @ (values - overall) ** 2 / counts.sum())
    # Two floors against false certainty. A class is no narrower than the step between the
    # column's values, nor than if it had one more case with the spread that is usual in a class.
    distinct = np.unique(values[:: len(values) // _SAMPLE + 1])
    step = np.median(np.diff(distinct)) if len(distinct) > 1 else np.ptp(values)
    floor = np.maximum(step**2 / (2 * np.pi), squares.sum() / counts.sum() / (counts + 1))
    deviation = np.sqrt(np.maximum(variance, floor)) * scale
    return _Gaussian(mean * scale, np.maximum(deviation, TINY), gap_map)

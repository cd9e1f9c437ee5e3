"""Naive Bayes for mixed types, which skips missing values."""

import attrs
import numpy as np

from costfa.plugin import Floats, Indices, LearnContext, Saved, State

_SAMPLE = 2000
_FARTHEST = 1e100


@attrs.frozen(eq=False)
class _Gaussian:
    """A numeric feature: one bell curve a class."""

    mean: Floats
    deviation: Floats

    def add_evidence(self, values: Floats, scores: Floats) -> None:
        for score, mean, deviation in zip(scores, self.mean, self.deviation, strict=True):
            distance = np.clip((values - mean) / deviation, -_FARTHEST, _FARTHEST)
            score -= np.nan_to_num(0.5 * distance**2 + np.log(deviation), copy=False)


@attrs.frozen(eq=False)
class _Counts:
    """A categorical feature, or a numeric one cut into bins: a table of classes by values."""

    log_likelihood: Floats
    cuts: Floats | None

    def add_evidence(self, values: Floats, scores: Floats) -> None:
        present = ~np.isnan(values)
        bins = _bins(np.where(present, values, 0), self.cuts)
        scores += self.log_likelihood[:, bins] * present


@attrs.frozen(eq=False)
class NaiveBayesPredictor:
    """A prior, and the evidence of each feature that has any."""

    log_prior: Floats
    terms: tuple[_Gaussian | _Counts | None, ...]

    def predict_proba(self, values: Floats, /) -> Floats:
        scores = np.repeat(self.log_prior[:, None], len(values), axis=1)
        for column, term in zip(values.T, self.terms, strict=True):
            if term is not None:
                term.add_evidence(column, scores)
        odds = np.exp(scores - scores.max(axis=0))
        return np.asarray((odds / odds.sum(axis=0)).T)

    def export(self) -> State:
        terms = [{} if term is None else attrs.asdict(term, recurse=False) for term in self.terms]
        return {"log_prior": self.log_prior, "terms": terms}


@attrs.frozen
class NaiveBayes:
    """Gaussian for numbers; Laplace-smoothed counts for categories and two-valued flags."""

    def fit(self, context: LearnContext, /) -> NaiveBayesPredictor:
        terms: list[_Gaussian | _Counts | None] = []
        k = context.n_classes
        for values, column in zip(context.values.T, context.columns, strict=True):
            present = ~np.isnan(values)
            values, labels = values[present], context.labels[present]
            if not len(values) or (low := values.min()) == (high := values.max()):
                terms.append(None)
            elif column.categories is not None:
                terms.append(_count(values, labels, k, len(column.categories), None))
            elif ((values == low) | (values == high)).all():
                # A bell curve on a flag that is constant in one class would claim certainty.
                terms.append(_count(values, labels, k, 2, np.array([low / 2 + high / 2])))
            else:
                terms.append(_gaussian(values, labels, k))
        prior = np.bincount(context.labels, minlength=k) / len(context.labels)
        return NaiveBayesPredictor(np.log(prior), tuple(terms))

    @staticmethod
    def restore(saved: Saved) -> NaiveBayesPredictor:
        log_prior = saved.floats("log_prior", [None])
        k = len(log_prior)
        terms: list[_Gaussian | _Counts | None] = []
        for term in saved.each("terms"):
            if "mean" in term.state:
                terms.append(_Gaussian(term.floats("mean", [k]), term.floats("deviation", [k])))
            elif term.state:
                table = term.floats("log_likelihood", [k, None])
                binned = term.state.get("cuts") is not None
                cuts = term.floats("cuts", [table.shape[1] - 1]) if binned else None
                terms.append(_Counts(table, cuts))
            else:
                terms.append(None)
        return NaiveBayesPredictor(log_prior, tuple(terms))


def _bins(values: Floats, cuts: Floats | None) -> Indices:
    return values.astype(np.intp) if cuts is None else np.searchsorted(cuts, values)


def _count(values: Floats, labels: Indices, k: int, size: int, cuts: Floats | None) -> _Counts:
    counts = np.bincount(labels * size + _bins(values, cuts), minlength=k * size)
    smoothed = counts.reshape(k, size) + 1.0
    return _Counts(np.log(smoothed / smoothed.sum(axis=1, keepdims=True)), cuts)


def _gaussian(values: Floats, labels: Indices, k: int) -> _Gaussian:
    scale = np.abs(values).max()  # keeps squares finite, whatever the column's unit
    values = values / scale
    counts = np.bincount(labels, minlength=k)
    divisor = np.maximum(counts, 1)
    mean = np.where(counts, np.bincount(labels, values, k) / divisor, values.mean())
    squares = np.bincount(labels, (values - mean[labels]) ** 2, k)
    variance = np.where(counts, squares / divisor, values.var())
    # Two floors against false certainty. A class is no narrower than the step between the
    # column's values, nor than if it had one more case with the spread that is usual in a class.
    distinct = np.unique(values[:: len(values) // _SAMPLE + 1])
    step = np.median(np.diff(distinct)) if len(distinct) > 1 else np.ptp(values)
    floor = np.maximum(step**2 / (2 * np.pi), squares.sum() / len(values) / (counts + 1))
    return _Gaussian(mean * scale, np.sqrt(np.maximum(variance, floor)) * scale)

"""Judging a policy on records in which some tests were never ordered.

A case counts only if its record holds all that the policy buys for it, with an inverse probability
weight: 1 over the share of its class whose records hold those values. This is semi-offline policy
evaluation (von Kleist et al., arXiv 2312.03619), with propensities that depend on the class alone.
A log's propensities are known, and take their place.
"""

import math
from collections.abc import Sequence

import attrs
import numpy as np

from costfa._base.arrays import Floats, Indices, Mask
from costfa._buying.masks import patterns
from costfa._stats.audits import AuditDraw

_LEAST_PROPENSITY = 0.02
"""Rarer records are too few to stand for their cases. Lower allows larger, noisier weights."""
_LEAST_SHARE, _FEWEST_CASES = 0.05, 15
"""A class with a test for less than this share, or for fewer and not half, cannot show what the
test says. Lower limits trust more records, which are ever less like the rest of their class."""
_EXPECTED_IN_LEAF, _MOST_SEARCHED = 15, 5000
"""A kind of case counts as never tested only if so many tests would be expected among its cases,
of so many in all. Fewer expected find smaller kinds, and also kinds that lack a test by chance."""


@attrs.define(eq=False)
class Readings:
    """The two ways in which new cases may come, if training could not tell what a blank means.

    Attributes
    ----------
    complete : ndarray of shape (cases, features)
        The encoded values, with the blanks imputed: they were tests that nobody ordered.
    empty : ndarray of shape (cases, features)
        Marks those blanks: they were results that came back empty.
    finding : str or None
        How the blanks depend on the label or on other values, if they clearly do.
    held_out : ndarray or None
        The cases that a certificate was tested on, once it has been.
    """

    complete: Floats
    empty: Mask
    finding: str | None
    held_out: Indices | None = None

    def values(self, rows: Indices, features: Sequence[int]) -> Floats:
        """Return some cases' complete values, and below them the same with their blanks."""
        cells = np.ix_(rows, np.array(features, np.intp))
        complete = self.complete[cells]
        return np.vstack([complete, np.where(self.empty[cells], np.nan, complete)])


@attrs.frozen(eq=False)
class Recorded:
    """Which training values are real, and not imputed.

    Attributes
    ----------
    mask : ndarray of shape (cases, features)
    labels : ndarray of shape (cases,)
    folds : ndarray of shape (cases,) or None
        Those that were imputed apart. It is None if too few values were imputed to matter.
    readings : Readings or None
        If some blanks are not known to be tests that nobody ordered.
    untested : ndarray of shape (cases, features) or None
        Marks the tests that cases of this kind next to never had, once that has been looked for.
    draw : AuditDraw or None
        If the cases are a log's, whose chances are known.
    by_audit : ndarray of shape (cases, features) or None
        Then marks the real values that only an audit bought.
    """

    mask: Mask
    labels: Indices
    folds: Indices | None = None
    readings: Readings | None = None
    untested: Mask | None = None
    draw: AuditDraw | None = None
    by_audit: Mask | None = None

    @property
    def is_selective(self) -> bool:
        """Whether the cases that have a value may differ from those that lack it."""
        readings = self.readings
        if readings is None or readings.finding is not None:
            return True
        return bool((~self.mask & ~readings.empty).any())

    def take(self, rows: Indices) -> "Recorded":
        """Return the record of some cases, without the readings."""
        folds = None if self.folds is None else self.folds[rows]
        by_audit = None if self.by_audit is None else self.by_audit[rows]
        draw = self.draw and self.draw.take(rows)
        return Recorded(self.mask[rows], self.labels[rows], folds, draw=draw, by_audit=by_audit)

    def kept(self) -> "Recorded":
        """Return what a trained model keeps."""
        return Recorded(self.mask, self.labels, draw=self.draw, by_audit=self.by_audit)

    def counts(self) -> tuple[Indices, Indices]:
        """Return each class's size, and its recorded values as classes by features."""
        sizes = np.bincount(self.labels)
        return sizes, np.array([self.mask[self.labels == c].sum(axis=0) for c in range(len(sizes))])

    def scarce(self) -> Mask:
        """Mark, as classes by features, where there are too few values to learn from."""
        sizes, counts = self.counts()
        shares = counts / sizes[:, None]
        return np.asarray((shares < _LEAST_SHARE) | ((counts < _FEWEST_CASES) & (shares < 0.5)))

    def with_untested(self, values: Floats) -> "Recorded":
        """Find the kinds of case that never had a test, as under a rule for ordering it.

        What it would say of them can only be guessed (the positivity assumption fails).
        """
        from sklearn.tree import DecisionTreeClassifier

        if self.draw is not None:
            return self
        ranks = np.column_stack([np.unique(each, return_inverse=True)[1] for each in values.T])
        some = np.random.default_rng(0).permutation(len(values))[:_MOST_SEARCHED]
        untested, (first, kinds) = np.zeros_like(self.mask), patterns(self.mask.T)
        for kind, j in enumerate(first.tolist()):
            had, others = self.mask[some, j], ranks[:, kinds != kind]
            leaf = math.ceil(_EXPECTED_IN_LEAF / max(float(had.mean()), _LEAST_SHARE))
            if others.size and had.any() and (~had).sum() >= leaf:
                tree = DecisionTreeClassifier(max_depth=4, min_samples_leaf=leaf, random_state=0)
                shares = tree.fit(others[some], had).predict_proba(others)[:, 1]
                untested[:, kinds == kind] = (shares < _LEAST_PROPENSITY)[:, None]
        return attrs.evolve(self, untested=untested & ~self.mask)

    def weights(self, rows: Indices, bought: Mask) -> tuple[Floats, Mask]:
        """Return some cases' weights, and mark those for which no record can stand."""
        if self.draw is not None and self.by_audit is not None:
            is_lacking = (bought & ~self.mask[rows]).any(axis=1)
            needs_audit = np.asarray(is_lacking | (bought & self.by_audit[rows]).any(axis=1))
            weights, unsupported = self.draw.take(rows).weights(needs_audit, self.labels[rows])
            return weights, unsupported | is_lacking & (weights > 0)
        gaps = np.flatnonzero(~self.mask.all(axis=0))
        lacking, bought, labels = ~self.mask[:, gaps], bought[:, gaps], self.labels[rows]
        (kinds, kind), (sets, own) = patterns(lacking), patterns(bought)
        counts = np.zeros((len(kinds), self.labels.max() + 1))
        np.add.at(counts, (kind, self.labels), 1)
        blanks = lacking[kinds]
        shares = np.array(
            [counts[~blanks[:, each].any(axis=1)].sum(axis=0) for each in bought[sets]]
        )
        propensity = (shares / counts.sum(axis=0))[own, labels]
        scarce = (bought & self.scarce()[:, gaps].any(axis=0)).any(axis=1)
        unsupported = (propensity < _LEAST_PROPENSITY) | scarce
        if self.untested is not None:
            unsupported |= (bought & self.untested[rows][:, gaps]).any(axis=1)
        whole = ~(lacking[rows] & bought).any(axis=1)
        weights = np.where(unsupported, 1, whole / np.maximum(propensity, _LEAST_PROPENSITY))
        # Each class keeps its known size (post-stratification).
        totals = np.bincount(labels, weights)[labels]
        scaled = weights * np.bincount(labels)[labels] / np.maximum(totals, 1)
        return np.where(totals > 0, scaled, 1), unsupported | (totals == 0)

"""Correcting a stage's log-odds for the other values that a case has in hand.

The correction is a linear term plus boosted trees. Both are fitted on copies of the training cases
with random values masked, starting from the out-of-fold log-odds of the best set that a copy
completes. Each set then takes the share of the correction that clearly helps its held-out copies,
which may be none. So on average, values in hand do no harm.
"""

from collections.abc import Sequence

import attrs
import numpy as np

from costfa.plugin import Floats, Indices, LearnContext, Mask, Saved, State, group_totals
from costfa_plugins._checks import MODERATE, finite
from costfa_plugins._numerics import cross_entropy, minimise, one_hot, product, softmax
from costfa_plugins.auto import tuning
from costfa_plugins.auto.entries import Entries
from costfa_plugins.auto.off_plan.masked_trees import MaskedTrees, fit_masked_trees
from costfa_plugins.learners._encoding import Encoding
from costfa_plugins.subsets.subset_cv import Features, Sample, SubsetCV, subsample

_STREAM = 11  # keeps these random draws apart from the search's
_FARTHEST = 3  # standard deviations that the linear term follows. Saved models rely on it


@attrs.frozen(eq=False)
class Correction:
    """What to add to a set's log-probabilities.

    Attributes
    ----------
    encoding : Encoding
    slopes : ndarray of shape (encoded columns, classes)
    trees : MaskedTrees or None
    shares : ndarray of shape (sets + 1,)
        How much of it each set takes, and last a case that completes none.
    """

    encoding: Encoding
    slopes: Floats
    trees: MaskedTrees | None
    shares: Floats

    def margins(self, values: Floats, further: Mask, start: Floats) -> Floats:
        """Return the whole correction, given the values in hand and those beyond each set."""
        margins = product(_design(self.encoding, values, further), self.slopes)
        return margins if self.trees is None else margins + self.trees.margins(values, start)

    def export(self) -> State:
        """Return the state that :meth:`restore` reads."""
        parts = {"encoding": self.encoding.export(), "trees": self.trees and self.trees.export()}
        return attrs.asdict(self, recurse=False) | parts

    @classmethod
    def restore(cls, saved: Saved, n_sets: int, width: int) -> "Correction":
        """Rebuild the correction from a model file."""
        encoding = Encoding.restore(saved.nested("encoding"))
        matches = encoding.n_features == width and not len(encoding.gaps)
        saved.require(matches, "the correction does not match the stages")
        return cls(
            encoding,
            finite(saved, "slopes", [encoding.width, saved.n_classes], most=MODERATE),
            MaskedTrees.restore(saved.nested("trees"), width) if saved.has("trees") else None,
            finite(saved, "shares", [n_sets + 1], most=1),
        )


def fit_correction(
    cv: SubsetCV, sets: Entries, visited: Sequence[Features], reach: Floats
) -> Correction | None:
    """Return the correction, or None if it helps no set. Cases visit some stages in some shares."""
    training = cv.training
    everyone = Sample(frozenset(), cv.rows, cv.weights)
    sample = subsample(everyone, training.labels, tuning.MASKED_ROWS, training.seed)
    copies = min(tuning.MASKED_ROWS // len(sample.rows), tuning.MOST_COPIES)
    rows, weights = np.tile(sample.rows, copies), np.tile(sample.weights, copies)
    in_hand = _masks(sets.features, visited, reach, len(rows), training.seed)
    bases = sets.largest(in_hand)
    further = in_hand & ~sets.needs[bases]
    kept = further.any(axis=1)
    rows, weights, bases = rows[kept], weights[kept], bases[kept]
    in_hand, further = in_hand[kept], further[kept]
    size = int(tuning.MASKED_HOLD_OUT * len(sample.rows))
    held = np.isin(rows, training.draw(sample.rows, size, [training.seed, _STREAM]))
    if held.all() or not held.any():
        return None

    start = np.empty((len(rows), len(training.classes)))
    for base in np.unique(bases):
        places = np.searchsorted(cv.rows, rows[bases == base])
        start[bases == base] = log_proba(cv.proba(sets.stages[base] if base >= 0 else ())[places])
    values = np.where(in_hand, training.gate.values(rows, sets.features), np.nan)
    weights = weights / weights.mean()
    context = LearnContext(
        values=values,
        labels=training.labels[rows],
        columns=training.gate.columns(sets.features),
        classes=training.classes,
        seed=training.seed,
        weights=weights,
    )
    targets = one_hot(context.labels, context.n_classes)
    encoding = attrs.evolve(Encoding.fit(context), gaps=np.zeros(0, np.intp))
    design = _design(encoding, values, further)
    slopes = _ridge(design[~held], start[~held], targets[:, ~held], weights[~held] / copies)
    trees = fit_masked_trees(context, start, start + design @ slopes, held)
    whole = Correction(encoding, slopes, trees, np.ones(len(sets.needs)))

    margins = whole.margins(values[held], further[held], start[held])
    groups = training.groups_of(rows[held])
    tried = start[held], margins, targets.T[held], weights[held]
    shares = _shares(*tried, bases[held], len(sets.needs), rows[held] if groups is None else groups)
    return attrs.evolve(whole, shares=shares) if shares.any() else None


def log_proba(proba: Floats) -> Floats:
    """Return logarithms. A class that a stage's cases lacked stays far below the others."""
    return np.log(np.maximum(proba, 1e-18))


def _masks(
    features: list[int], visited: Sequence[Features], reach: Floats, n: int, seed: int
) -> Mask:
    """Give each copy a stage's features, less one that is down or with others on file."""
    rng = np.random.default_rng([seed, _STREAM, 1])
    stages = np.array([np.isin(features, sorted(each)) for each in visited], bool)
    chances = np.sqrt(reach)  # Late stages are seldom visited, but give the last answer.
    own = stages[rng.choice(len(stages), n, p=chances / chances.sum())]
    on_file = rng.random(own.shape) < rng.random((n, 1)) ** 2
    draws = own * rng.random(own.shape)
    down = draws == draws.max(axis=1, keepdims=True, initial=0)
    has_outage = rng.random((n, 1)) < tuning.OUTAGE_SHARE
    return np.asarray(np.where(has_outage, own & ~down, own | on_file))


def _design(encoding: Encoding, values: Floats, further: Mask) -> Floats:
    """Return the further values as centred columns, so that an unknown one adds nothing."""
    table = encoding.apply(np.where(further, values, np.nan))
    table[:, len(encoding.numeric) :] -= encoding.shares
    return table.clip(-_FARTHEST, _FARTHEST)


def _ridge(design: Floats, start: Floats, targets: Floats, weights: Floats) -> Floats:
    """Return the slopes of a penalised logistic regression with the offsets ``start``."""
    shape, n = (design.shape[1], len(targets)), weights.sum()

    def loss(flat: Floats) -> tuple[float, Floats]:
        slopes = flat.reshape(shape)
        total, errors = cross_entropy((start + design @ slopes).T, targets, weights)
        shrink = tuning.MASKED_RIDGE * slopes
        return (total + (shrink * slopes).sum() / 2) / n, ((errors @ design).T + shrink).ravel() / n

    zero = np.zeros(shape)
    return minimise(loss, zero.ravel(), 1 / n).reshape(shape) if zero.size else zero


def _shares(
    start: Floats,
    margins: Floats,
    targets: Floats,
    weights: Floats,
    bases: Indices,
    n_sets: int,
    groups: Indices,
) -> Floats:
    """Return the share of the margins that gains most for each set, less half its error."""
    tried = np.linspace(0, 1, 5)
    likelihoods = [(softmax((start + each * margins).T) * targets).sum(axis=1) for each in tried]
    gains = np.log(np.maximum(likelihoods, 1e-18))
    gains = (gains - gains[0]) * weights
    # One set has too few copies, so it is judged with those of the sets that are about as sure.
    counts = np.bincount(bases % n_sets, minlength=n_sets)
    totals = np.bincount(bases % n_sets, -(np.exp(start) * start).sum(axis=1), n_sets)
    entropy = totals / np.maximum(counts, 1)
    size, shares = max(len(bases) // 4, tuning.COPIES_TO_JUDGE), np.zeros(n_sets)
    for base in range(n_sets):
        near = np.argsort(np.abs(entropy[bases] - entropy[base]), kind="stable")[:size]
        own = gains[:, near]
        errors = [np.linalg.norm(group_totals(each - each.mean(), groups[near])) for each in own]
        shares[base] = tried[(own.sum(axis=1) - np.array(errors) / 2).argmax()]
    return shares

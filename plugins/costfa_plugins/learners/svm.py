"""Support vector machines, one against one, with Platt scaling and pairwise coupling."""

import itertools
import math
from typing import ClassVar, Literal

import attrs
import numpy as np

from costfa.plugin import Floats, Indices, LearnContext, Saved, State
from costfa_plugins import migrations
from costfa_plugins._checks import MODERATE, POSITIVE, finite
from costfa_plugins._numerics import (
    case_weights,
    in_blocks,
    inner_folds,
    normalised,
    product,
    rbf_gamma,
    rbf_kernel,
    softmax,
)
from costfa_plugins._platt import fit_sigmoid
from costfa_plugins.learners._encoding import Encoding

_FOLDS = 3  # for each pair's sigmoid; more are less biased, and take longer
_PROBABILITY_RANGE = (1e-7, 1 - 1e-7)  # keeps the coupling's system regular
_NO_SPREAD = 1e-9  # margins that vary less are rounding error
_LARGEST_GAMMA = 1e9
"""Beyond this, the kernel would magnify the rounding errors in a distance."""


@attrs.frozen(eq=False)
class _Machine:
    """A weighted sum of some columns of the basis, which is larger for a pair's second class."""

    terms: Indices
    weights: Floats
    intercept: float

    def margins(self, basis: Floats) -> Floats:
        return product(basis.take(self.terms, axis=1), self.weights[:, None])[:, 0] + self.intercept


@attrs.frozen(eq=False)
class SVMPredictor:
    """Machines whose margins are log-odds, for the pairs (0, 1), (0, 2), ... (1, 2), ...

    Their basis is the kernel with each of ``vectors``. A linear model has no vectors, and its
    basis is the encoded features.
    """

    encoding: Encoding
    vectors: Floats | None
    gamma: float
    machines: tuple[_Machine, ...]

    def predict_proba(self, values: Floats, /) -> Floats:
        n_vectors = 0 if self.vectors is None else len(self.vectors)
        return in_blocks(
            self._predict, values, self.encoding.width + n_vectors + len(self.machines)
        )

    def _predict(self, values: Floats) -> Floats:
        basis = self.encoding.apply(values)
        if self.vectors is not None:
            basis = rbf_kernel(basis, self.vectors, self.gamma)
        return couple(np.stack([machine.margins(basis) for machine in self.machines]))

    def export(self) -> State:
        return {
            **self.encoding.export(),
            "vectors": self.vectors,
            "gamma": self.gamma,
            "machines": [attrs.asdict(machine) for machine in self.machines],
        }


@attrs.frozen
class SVM:
    """A support vector machine on standardised features.

    Features are encoded as for ``logistic``. Each pair of classes has a machine, with a sigmoid
    fitted to held-out margins. The pairs are joined by the second method of Wu, Lin and Weng, which
    understates confidence with many classes. The linear kernel uses the squared hinge loss. An RBF
    model's time grows at least with the square of the number of cases.

    Parameters
    ----------
    kernel : {"rbf", "linear"}, default "rbf"
        An RBF model keeps its support vectors, which are training cases.
    C : float, default 1
        The price of a case on the wrong side of the margin.
    gamma : float, optional
        The RBF kernel is ``exp(-gamma * distance ** 2)``. By default, 1 over the summed variance
        of the encoded columns.
    """

    state_version: ClassVar[int] = 2
    state_migrations: ClassVar = migrations.ENCODED
    uses_weights: ClassVar[bool] = True

    kernel: Literal["rbf", "linear"] = attrs.field(
        default="rbf", validator=attrs.validators.in_(("rbf", "linear"))
    )
    C: float = attrs.field(default=1.0, validator=POSITIVE)
    gamma: float | None = attrs.field(
        default=None,
        validator=attrs.validators.optional([POSITIVE, attrs.validators.le(_LARGEST_GAMMA)]),
    )

    def __attrs_post_init__(self) -> None:
        if self.kernel == "linear" and self.gamma is not None:
            raise ValueError("'gamma' belongs to the rbf kernel. Leave it out with a linear one.")

    def fit(self, context: LearnContext, /) -> SVMPredictor:
        encoding = Encoding.fit(context)
        table = encoding.apply(context.values)
        weights = case_weights(context)
        gamma = float(self.gamma or rbf_gamma(table, weights))
        machines = []
        for first, second in itertools.combinations(range(context.n_classes), 2):
            cases = np.flatnonzero((context.labels == first) | (context.labels == second))
            sides = (context.labels[cases] == second).astype(np.intp)
            given = None if context.folds is None else context.folds[cases]
            folds = inner_folds(given, sides, min(_FOLDS, np.bincount(sides).min()), context.seed)
            machine = self._calibrated(table[cases], sides, weights[cases], gamma, folds)
            if self.kernel == "rbf":
                machine = attrs.evolve(machine, terms=cases[machine.terms])
            machines.append(machine)
        if self.kernel == "linear":
            return SVMPredictor(encoding, None, gamma, tuple(machines))
        support = np.unique(np.concatenate([machine.terms for machine in machines]))
        shared = (attrs.evolve(m, terms=np.searchsorted(support, m.terms)) for m in machines)
        return SVMPredictor(encoding, table[support], gamma, tuple(shared))

    @staticmethod
    def restore(saved: Saved) -> SVMPredictor:
        encoding = Encoding.restore(saved)
        vectors = None
        if saved.has("vectors"):
            vectors = finite(saved, "vectors", [None, encoding.width], most=MODERATE)
        gamma = saved.get("gamma", float)
        saved.require(0 < gamma <= _LARGEST_GAMMA, "'gamma' is out of range")
        machines = []
        for machine in saved.each("machines"):
            basis = encoding.width if vectors is None else len(vectors)
            terms = machine.indices("terms", [None], basis)
            weights = finite(machine, "weights", terms.shape, most=MODERATE)
            intercept = machine.get("intercept", float)
            saved.require(abs(intercept) < MODERATE, "'intercept' is out of range")
            machines.append(_Machine(terms, weights, intercept))
        pairs = math.comb(_n_classes(len(machines)), 2)
        saved.require(0 < pairs == len(machines), "the machines do not match the pairs of classes")
        return SVMPredictor(encoding, vectors, gamma, tuple(machines))

    def _calibrated(
        self, table: Floats, sides: Indices, weights: Floats, gamma: float, folds: Indices
    ) -> _Machine:
        """Fit one pair, and turn its margins into log-odds by a sigmoid on held-out margins."""
        machine = self._machine(table, sides, weights, gamma)
        margins = np.empty(len(sides))
        for fold in np.unique(folds):
            held = folds == fold
            if len(np.unique(sides[~held])) == 2:
                rest = self._machine(table[~held], sides[~held], weights[~held], gamma)
                margins[held] = self._margins(rest, table[~held], table[held], gamma)
            else:  # A whole class cannot be held out. Platt's targets still temper the sigmoid.
                margins[held] = self._margins(machine, table, table[held], gamma)
        spread = float(margins.std())
        factor = 1 / spread if spread > _NO_SPREAD else 0.0
        scores = np.stack([np.zeros(len(sides)), factor * margins])
        slope, intercepts = fit_sigmoid(scores, sides, weights)
        intercept = float(slope * factor * machine.intercept + intercepts[1] - intercepts[0])
        return _Machine(machine.terms, slope * factor * machine.weights, intercept)

    def _machine(self, table: Floats, sides: Indices, weights: Floats, gamma: float) -> _Machine:
        from sklearn.svm import SVC, LinearSVC

        if (table == table[0]).all():
            return _Machine(np.empty(0, np.intp), np.empty(0), 0.0)
        if self.kernel == "linear":
            # The scaling all but frees the intercept from the penalty.
            model = LinearSVC(
                C=self.C, dual=False, intercept_scaling=10, max_iter=10**6, random_state=0
            ).fit(table, sides, weights)
            terms, coefficients = np.arange(table.shape[1]), model.coef_[0]
        else:
            model = SVC(C=self.C, gamma=gamma, random_state=0).fit(table, sides, weights)
            terms, coefficients = model.support_.astype(np.intp), model.dual_coef_[0]
        return _Machine(terms, coefficients, float(model.intercept_[0]))

    def _margins(self, machine: _Machine, seen: Floats, new: Floats, gamma: float) -> Floats:
        if self.kernel == "linear":
            return machine.margins(new)
        vectors = seen[machine.terms]
        sums = in_blocks(
            lambda x: rbf_kernel(x, vectors, gamma) @ machine.weights, new, len(vectors)
        )
        return sums + machine.intercept


def couple(log_odds: Floats) -> Floats:
    """Return class probabilities, given each pair's log-odds for its second class, pairs by cases.

    Pairwise coupling (Wu, Lin and Weng, 2004, second method): with ``r[i, j]`` the chance that i
    beats j, minimise ``sum((r[j, i] * p[i] - r[i, j] * p[j]) ** 2)`` subject to ``sum(p) = 1``.
    """
    k, n = _n_classes(len(log_odds)), log_odds.shape[1]
    if k == 2:
        return softmax(np.concatenate([np.zeros((1, n)), log_odds]))
    second_wins = np.clip((1 + np.tanh(log_odds.T / 2)) / 2, *_PROBABILITY_RANGE)
    first, second = np.triu_indices(k, 1)
    wins = np.zeros((n, k, k))
    wins[:, first, second], wins[:, second, first] = 1 - second_wins, second_wins
    disagreement = -wins * wins.transpose(0, 2, 1)
    disagreement[:, range(k), range(k)] = sum(wins[:, rival] ** 2 for rival in range(k))
    # The probabilities add up to 1, so adding 1 throughout leaves the best ones where they are. It
    # makes the system regular even when the pairs agree exactly.
    odds = np.linalg.solve(disagreement + 1, np.ones((n, k, 1)))[:, :, 0]
    return normalised(np.maximum(odds.T, 0))


def _n_classes(n_pairs: int) -> int:
    return math.isqrt(2 * n_pairs) + 1

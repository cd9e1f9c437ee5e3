"""The stack's logistic and kernel regressions, and the encoded table that they share."""

import attrs
import numpy as np

from costfa.plugin import Floats, Indices, Mask, Saved, State
from costfa_plugins._checks import MODERATE, finite
from costfa_plugins._numerics import product
from costfa_plugins.learners._encoding import Encoding
from costfa_plugins.learners.auto import tuning
from costfa_plugins.learners.auto.arcsinh import ArcsinhTransform
from costfa_plugins.learners.auto.discriminant import fit_discriminant
from costfa_plugins.learners.auto.nystroem import KernelPredictor, KernelRidge
from costfa_plugins.learners.auto.task import Task
from costfa_plugins.learners.logistic import fit_logistic


@attrs.frozen(eq=False)
class RegressionsPredictor:
    """Log-odds that are linear in the encoded features, plus a kernel regression's."""

    encoding: Encoding
    warp: ArcsinhTransform
    linear: Floats
    kernel: KernelPredictor | None

    def margins(self, values: Floats) -> Floats:
        """Return log-odds, cases by classes."""
        table = self.warp.apply(self.encoding.apply(values))
        margins: Floats = product(table, self.linear[:-1]) + self.linear[-1]
        return margins if self.kernel is None else margins + self.kernel.margins(table)

    def export(self) -> State:
        """Return the state that :meth:`restore` reads."""
        return attrs.asdict(self) | {"encoding": self.encoding.export()}

    @classmethod
    def restore(cls, saved: Saved, n_classes: int) -> "RegressionsPredictor":
        """Rebuild a predictor from a model file."""
        encoding, kernel = Encoding.restore(saved.nested("encoding")), None
        if saved.has("kernel"):
            kernel = KernelPredictor.restore(saved.nested("kernel"), encoding.width, n_classes)
        warp = ArcsinhTransform.restore(saved.nested("warp"), encoding.width)
        linear = finite(saved, "linear", [encoding.width + 1, n_classes], most=MODERATE)
        return cls(encoding, warp, linear, kernel)


class Regressions:
    """Fits both regressions to a task. Out-of-fold margins are classes by cases."""

    def __init__(self, task: Task) -> None:
        self._task, self._encoding = task, Encoding.fit(task.context)
        self.width = self._encoding.width
        table = self._encoding.apply(task.context.values)
        self._warp = ArcsinhTransform.fit(table[:, : len(self._encoding.numeric)])
        self._table = self._warp.apply(table)

    def cross_fit_linear(self, folds: Indices) -> Floats:
        """Return the logistic regression's out-of-fold margins."""
        margins = np.zeros_like(self._task.targets)
        for held in (folds == fold for fold in np.unique(folds) if self.width):
            linear = self._linear(~held)
            margins[:, held] = (self._table[held] @ linear[:-1] + linear[-1]).T
        return margins

    def cross_fit_kernel(self, folds: Indices) -> tuple[float, Floats]:
        """Return the kernel regression's ridge, and its held-out margins."""
        if not self.width or len(self._table) < tuning.MIN_CLUSTER:
            return 0.0, np.zeros_like(self._task.targets)
        return KernelRidge(self._task, self._table).cross_fit(folds)

    def fit(self, linear_share: float, kernel_share: float, ridge: float) -> RegressionsPredictor:
        """Fit both on every case, scaled by their shares of the stack."""
        task, table = self._task, self._table
        linear = np.zeros((self.width + 1, task.context.n_classes))
        if linear_share:
            linear = linear_share * self._linear(np.ones(len(table), bool))
        kernel = KernelRidge(task, table).fit(ridge, kernel_share) if kernel_share else None
        return RegressionsPredictor(self._encoding, self._warp, linear, kernel)

    def _linear(self, cases: Mask) -> Floats:
        """Return the coefficients, with the intercepts less the log prior as the last row.

        From few cases, they are the mean of the logistic regression's and the discriminant's.
        """
        targets, weights = self._task.targets[:, cases], self._task.weights[cases]
        tolerance = tuning.GRADIENT_TOLERANCE / len(weights)
        slopes, intercepts = fit_logistic(self._table[cases], targets, weights, 1, tolerance)
        linear = np.vstack([slopes, intercepts - self._task.log_prior])
        if self.width < len(self._table) < tuning.FEW_CASES:
            linear = (linear + fit_discriminant(self._table[cases], targets, weights)) / 2
        return linear

"""The blend's smooth members, and the table of plain numbers that they share."""

import attrs
import numpy as np

from costfa.plugin import Floats, Saved, State
from costfa_plugins._checks import MODERATE, finite
from costfa_plugins._numerics import product
from costfa_plugins.learners._encoding import Encoding
from costfa_plugins.learners.auto.kernel import LEAST_IN_A_CENTRE, Kernel, KernelPredictor
from costfa_plugins.learners.auto.linear import MOST_WEIGHTS, Linear
from costfa_plugins.learners.auto.task import Task
from costfa_plugins.learners.auto.warp import Warp


@attrs.frozen(eq=False)
class SmoothPredictor:
    """Log-odds that are linear in the encoded features, plus a kernel regression's."""

    encoding: Encoding
    warp: Warp
    linear: Floats
    kernel: KernelPredictor | None

    def margins(self, values: Floats) -> Floats:
        """Return log-odds, cases by classes."""
        table = self.warp.apply(self.encoding.apply(values))
        margins = product(table, self.linear[:-1]) + self.linear[-1]
        if self.kernel is not None:
            margins += self.kernel.margins(table)
        return np.asarray(margins)

    def export(self) -> State:
        """Return the state that :meth:`restore` reads."""
        return {
            "encoding": self.encoding.export(),
            "warp": self.warp.export(),
            "linear": self.linear,
            "kernel": self.kernel and self.kernel.export(),
        }

    @classmethod
    def restore(cls, saved: Saved, n_classes: int) -> "SmoothPredictor":
        """Rebuild a predictor from a model file."""
        encoding, kernel = Encoding.restore(saved.nested("encoding")), None
        if saved.state.get("kernel") is not None:
            kernel = KernelPredictor.restore(saved.nested("kernel"), encoding.width, n_classes)
        return cls(
            encoding,
            Warp.restore(saved.nested("warp"), encoding.width),
            finite(saved, "linear", [encoding.width + 1, n_classes], most=MODERATE),
            kernel,
        )


class Smooth:
    """Fits the smooth members to a task."""

    def __init__(self, task: Task) -> None:
        self._task = task
        self._encoding = Encoding.fit(task.context)
        self.width = self._encoding.width
        table = self._encoding.apply(task.context.values)
        self._warp = Warp.fit(table[:, : len(self._encoding.numeric)])
        self._table = self._warp.apply(table)

    def cross_fit_linear(self) -> Floats | None:
        """Return the logistic regression's scores for cases left out, unless it is too large."""
        if not 0 < self.width * (self._task.context.n_classes - 1) <= MOST_WEIGHTS:
            return None
        return Linear(self._task, self._table).cross_fit()

    def cross_fit_kernel(self) -> tuple[float, Floats | None]:
        """Return the kernel regression's best ridge, and its scores for cases left out."""
        if not self.width or len(self._table) < LEAST_IN_A_CENTRE:
            return 0, None
        return Kernel(self._task, self._table).cross_fit()

    def fit(self, linear_share: float, kernel_share: float, ridge: float) -> SmoothPredictor:
        """Fit both members on every case, scaled by their shares of the blend."""
        task, table = self._task, self._table
        linear = np.zeros((self.width + 1, task.context.n_classes))
        if linear_share:
            linear = linear_share * Linear(task, table).weights
        kernel = Kernel(task, table).fit(ridge, kernel_share) if kernel_share else None
        return SmoothPredictor(self._encoding, self._warp, linear, kernel)

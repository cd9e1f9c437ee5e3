"""The C4.5 decision tree (Quinlan, 1993), with the defaults of Weka's J48."""

from typing import ClassVar

import attrs

from costfa.plugin import LearnContext, Saved
from costfa_plugins import migrations
from costfa_plugins._checks import COUNT, FLAG, POSITIVE
from costfa_plugins.learners.j48._growing import grow
from costfa_plugins.learners.j48._pruning import Pruner, collapse
from costfa_plugins.learners.j48._tree import J48Predictor

__all__ = ["J48", "J48Predictor"]


@attrs.frozen
class J48:
    """A C4.5 tree: gain ratio, a branch a category, fractional cases and pessimistic pruning.

    The options are Weka's ``-C``, ``-M``, ``-U``, ``-S`` and ``-A``. A missing value takes every
    branch. In ``describe()``, the leaf ``well (40/1)`` has 40 training cases, of which one is
    wrong. A pure leaf has a confidence of 1, so use ``laplace`` or a calibrator in a cascade.

    Parameters
    ----------
    confidence_factor : float, default 0.25
        Above 0 and at most 0.5. The smaller, the more is pruned.
    min_cases : int, default 2
        A split needs two branches with at least this many cases.
    prune : bool, default True
    subtree_raising : bool, default True
        Let pruning put a node's largest branch in its place.
    laplace : bool, default False
        Add one case of each class to every leaf, so that none is certain.
    """

    uses_weights: ClassVar[bool] = True
    state_version: ClassVar[int] = 2
    state_migrations: ClassVar = migrations.J48

    confidence_factor: float = attrs.field(
        default=0.25, validator=[POSITIVE, attrs.validators.le(0.5)]
    )
    min_cases: int = attrs.field(default=2, validator=COUNT)
    prune: bool = attrs.field(default=True, validator=FLAG)
    subtree_raising: bool = attrs.field(default=True, validator=FLAG)
    laplace: bool = attrs.field(default=False, validator=FLAG)

    def fit(self, context: LearnContext, /) -> J48Predictor:
        root = grow(context, self.min_cases)
        collapse(root)
        if self.prune:
            Pruner(context, self.confidence_factor, self.subtree_raising).prune(root)
        return J48Predictor.from_root(root, context, self.laplace)

    @staticmethod
    def restore(saved: Saved) -> J48Predictor:
        return J48Predictor.restore(saved)

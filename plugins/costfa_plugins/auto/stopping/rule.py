"""The stop rule ``learned``."""

from typing import ClassVar

import attrs

from costfa.errors import SettingError
from costfa.plugin import Loss, Saved, StopContext
from costfa_plugins import migrations
from costfa_plugins.auto.stopping.cutoffs import Cutoffs
from costfa_plugins.auto.stopping.family import CutoffFamily
from costfa_plugins.auto.tuning import StoppingTuning


@attrs.frozen
class Learned:
    """Stop where buying more is not worth its price, by the out-of-fold evidence."""

    state_version: ClassVar[int] = 3
    state_migrations: ClassVar = migrations.LEARNED

    def fit(self, context: StopContext, /) -> Cutoffs:
        family, goal = self.family(context), context.goal
        if goal.confidence is None:
            return family.meet(goal).policy
        return family.for_confidence(Loss.of(goal, len(context.classes))[0], goal.confidence)

    def family(self, context: StopContext, /) -> CutoffFamily:
        if context.evidence is None:
            raise SettingError(
                "The stop rule 'learned' needs every stage's out-of-fold answers for the same "
                "cases, which this method does not have. Use the method 'auto' or 'frugal'."
            )
        previous = context.previous
        tuning = previous.tuning if isinstance(previous, Cutoffs) else StoppingTuning()
        return CutoffFamily(context.evidence, tuning)

    @staticmethod
    def restore(saved: Saved) -> Cutoffs:
        return Cutoffs.restore(saved)

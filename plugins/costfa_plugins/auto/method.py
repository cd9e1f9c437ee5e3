"""The method ``auto``: training values are at hand, and new cases are to cost least."""

from typing import ClassVar

import attrs

from costfa.plugin import Policy, Saved, TrainContext
from costfa_plugins import migrations
from costfa_plugins._checks import FLAG
from costfa_plugins.auto.recovery.policy import restore
from costfa_plugins.auto.training import HONOURS, Trainer
from costfa_plugins.subsets.complete import buy_complete


@attrs.frozen(kw_only=True)
class Auto:
    """Buys every value of the training cases, and finds the cheapest policy for the goal.

    Parameters
    ----------
    max_cases : int
        Of more cases than this, only a random part is bought and fitted, sparing rare classes.
    recover : bool
        Whether to fit backup plans and masked trees too. Without them, a case uses only its
        stage's values, and stops where an order fails.
    """

    honours: ClassVar[frozenset[str]] = HONOURS
    trains_for_every_goal: ClassVar[bool] = True
    uses_weights: ClassVar[bool] = True
    state_version: ClassVar[int] = 3
    state_migrations: ClassVar = migrations.STAGED

    max_cases: int = attrs.field(default=100_000, validator=attrs.validators.ge(100))
    recover: bool = attrs.field(default=True, validator=FLAG)

    def train(self, context: TrainContext, /) -> Policy:
        trainer = Trainer(context, recover=self.recover)
        sample, paid, hold_out = buy_complete(context, trainer.free, trainer.paid, self.max_cases)
        return trainer.policy(trainer.cv([sample]), paid, hold_out)

    @staticmethod
    def restore(saved: Saved) -> Policy:
        return restore(saved)

"""The method ``frugal``: training values cost money too."""

import math
from typing import ClassVar

import attrs

from costfa.plugin import Policy, Saved, TrainContext
from costfa_plugins import migrations
from costfa_plugins._checks import FLAG
from costfa_plugins.auto.recovery.policy import restore
from costfa_plugins.auto.sampling.multiphase import MultiphaseSampling
from costfa_plugins.auto.training import HONOURS, Trainer


@attrs.frozen(kw_only=True)
class Frugal:
    """Trains within ``train_budget``, in at most five rounds of purchases.

    Parameters
    ----------
    future_cases : float, optional
        How many new cases the model will serve. Training stops once more data would cost more
        than it saves on them. The default is no limit.
    recover : bool
        As for ``auto``.
    """

    honours: ClassVar[frozenset[str]] = HONOURS
    uses_weights: ClassVar[bool] = True
    state_version: ClassVar[int] = 3
    state_migrations: ClassVar = migrations.STAGED

    future_cases: float | None = attrs.field(
        default=None, validator=attrs.validators.optional(attrs.validators.ge(0))
    )
    recover: bool = attrs.field(default=True, validator=FLAG)

    def train(self, context: TrainContext, /) -> Policy:
        future = math.inf if self.future_cases is None else self.future_cases
        trainer = Trainer(context, recover=self.recover)
        return trainer.policy(*MultiphaseSampling(context, trainer, future).buy())

    @staticmethod
    def restore(saved: Saved) -> Policy:
        return restore(saved)

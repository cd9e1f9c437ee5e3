"""The method ``adaptive``: one predictor for any set of known values."""

from typing import ClassVar

import attrs

from costfa.plugin import Policy, Saved, TrainContext, order_context, warn_if_prior_suffices
from costfa_plugins import migrations
from costfa_plugins._reports import EVERY_GOAL
from costfa_plugins.adaptive.policy import AdaptivePolicy
from costfa_plugins.adaptive.training import fit_engine, held_out, policy_for
from costfa_plugins.subsets.complete import buy_complete


@attrs.frozen(kw_only=True)
class Adaptive:
    """Buys every value of the training cases, and learns what to order next from whatever is known.

    Parameters
    ----------
    max_cases : int
        Of more cases than this, only a random part is bought and fitted, sparing rare classes.
    """

    honours: ClassVar[frozenset[str]] = EVERY_GOAL | {"learner"}
    uses_weights: ClassVar[bool] = True
    state_version: ClassVar[int] = 2
    state_migrations: ClassVar = migrations.ADAPTIVE
    trains_for_every_goal: ClassVar[bool] = True

    max_cases: int = attrs.field(default=22_000, validator=attrs.validators.ge(100))

    def train(self, context: TrainContext, /) -> Policy:
        learner, choice = context.parts.get("learner", "auto"), order_context(context)
        if (confidence := context.goal.confidence) is not None:
            warn_if_prior_suffices(context.prior, context.classes, confidence)
        free, paid = frozenset(choice.free), list(choice.features)
        sample, _, hold_out = buy_complete(context, free, paid, self.max_cases)
        engine = fit_engine(context, sample, held_out(context, sample), learner)
        return policy_for(context, engine, hold_out)

    @staticmethod
    def restore(saved: Saved) -> Policy:
        return AdaptivePolicy.restore(saved)

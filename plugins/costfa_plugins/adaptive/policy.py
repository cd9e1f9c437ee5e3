"""The policy of ``adaptive``: the next purchase is chosen for each case, from whatever is known."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from costfa.plugin import (
    REFERRED,
    Cases,
    Floats,
    Goal,
    Mask,
    Outcomes,
    Policy,
    PolicyContext,
    Rulebook,
    Saved,
    Shuffle,
    State,
    warn_if_prior_suffices,
)
from costfa_plugins._reports import export_certificate, restore_certificate, unmet_confidence
from costfa_plugins.adaptive.engine import Engine
from costfa_plugins.adaptive.paths import at_steps
from costfa_plugins.adaptive.stopping import Rule
from costfa_plugins.adaptive.summary import describe, rulebook, summary


@attrs.frozen(kw_only=True, eq=False)
class AdaptivePolicy(Policy):
    """An engine, with the stopping rule for a goal.

    Attributes
    ----------
    certificate : dict or None
        A certified policy keeps to its path whatever is on file.
    """

    engine: Engine
    rule: Rule
    certificate: dict[str, Any] | None = None
    unmet: str | None = None

    @classmethod
    def of(cls, engine: Engine, goal: Goal) -> "AdaptivePolicy":
        """Return the policy for a goal. It certifies nothing."""
        rule, unmet = engine.family.rule_for(goal), None
        if goal.confidence is not None:
            paths = engine.paths[rule.strategy]
            sure = at_steps(paths.proba.max(axis=2), paths.run(rule)[0]) >= goal.confidence
            unmet = unmet_confidence(float(engine.weights @ ~sure), goal.confidence)
        return cls(engine=engine, rule=rule, unmet=unmet)

    @property
    def features(self) -> Sequence[int]:
        return list(self.engine.offers.features.tolist())

    @property
    def has_fallback(self) -> bool:
        return True

    @property
    def shortfall(self) -> str | None:
        return self.unmet

    def decide(self, cases: Cases, /) -> None:
        on_file = None if self.certificate else cases.known(cases.rows, self.features)
        self.engine.run(self.rule, cases, cases.rows, on_file)

    def with_goal(self, context: PolicyContext, /) -> "AdaptivePolicy":
        engine, goal = self.engine, context.goal
        if goal.confidence is not None:
            prior = engine.weights @ np.eye(len(context.classes))[engine.truth]
            warn_if_prior_suffices(prior, context.classes, goal.confidence)
        return self.of(engine, goal)

    def with_prices(self, context: PolicyContext, /) -> "AdaptivePolicy":
        if context.goal.certified:
            return attrs.evolve(self, engine=self.engine.rebilled(context.tariff))
        return self.of(self.engine.replanned(context.tariff), context.goal)

    def refers(self, proba: Floats, goal: Goal, /) -> Mask:
        return np.asarray(self.rule.loss.act(proba)[0] == REFERRED)

    def outcomes(self, context: PolicyContext, /) -> Outcomes:
        return self.engine.outcomes(self.rule, len(context.names))

    def shuffled(self, shuffle: Shuffle, /) -> "AdaptivePolicy":
        return attrs.evolve(self, engine=self.engine.shuffled(shuffle))

    def rulebook(self, context: PolicyContext, /) -> Rulebook:
        return rulebook(self.engine, self.rule, context)

    def summary(self, context: PolicyContext, /) -> dict[str, Any]:
        return {"certificate": self.certificate, **summary(self.engine, self.rule, context)}

    def describe(self, context: PolicyContext, /) -> str:
        return describe(self.summary(context), context)

    def export(self) -> State:
        own = {"engine": self.engine.export(), "rule": self.rule.export(), "unmet": self.unmet}
        return own | export_certificate(self.certificate)

    @classmethod
    def restore(cls, saved: Saved, engine: Engine | None = None) -> "AdaptivePolicy":
        """Rebuild the policy from a model file, which may hold its engine elsewhere."""
        engine = engine or Engine.restore(saved.nested("engine"))
        return cls(
            engine=engine,
            rule=Rule.restore(saved.nested("rule"), len(engine.strategies)),
            certificate=restore_certificate(saved),
            unmet=saved.optional("unmet", str),
        )

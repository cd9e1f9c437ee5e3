"""Cost-Sensitive Naive Bayes, after Chai and others (2004), as the CFA paper ran it."""

from collections.abc import Sequence
from typing import Any, ClassVar, Protocol, runtime_checkable

import attrs
import numpy as np

from costfa.errors import SettingError
from costfa.plugin import (
    Answer,
    Cases,
    Floats,
    Indices,
    InWords,
    Mask,
    Model,
    NodeRule,
    OrderBest,
    Policy,
    PolicyContext,
    Rulebook,
    RuleNode,
    Saved,
    State,
    Tariff,
    Threshold,
    TrainContext,
    money,
    order_context,
)
from costfa_plugins._checks import MODERATE, POSITIVE, finite
from costfa_plugins._numerics import class_total, in_blocks, product
from costfa_plugins.papers._threshold import checked_threshold, out_of_reach

_ROUNDING = 1e-12
"""A smaller relative drop in expected cost is a rounding error, and is not worth buying."""


@runtime_checkable
class _HasLikelihoods(Protocol):
    def likelihood(self, at: int, /) -> Floats | None: ...


@attrs.frozen(kw_only=True, eq=False)
class _MyopicPolicy(Policy):
    """Each case buys, one at a time, the feature whose value of information most exceeds its price.

    Attributes
    ----------
    free : tuple of int
        The features that every case gets first.
    mistakes : ndarray of shape (classes, classes)
        The error costs by which features are ranked.
    confidence : float or None
        The threshold. Without one, a case stops when no feature pays.
    ranking_cost : float
        The cost of a mistake under a threshold.
    usual_prices : ndarray
        For each of the model's features, its list price, or 0 if a discount can make it free.
    """

    model: Model
    free: tuple[int, ...]
    mistakes: Floats
    confidence: float | None
    ranking_cost: float
    usual_prices: Floats
    median_confidence: float
    capped: bool

    @property
    def features(self) -> Sequence[int]:
        return self.model.features

    def decide(self, cases: Cases, /) -> None:
        self._answer(cases, cases.rows)
        rows = cases.buy(cases.rows, self.free)
        while len(rows):
            proba = self._answer(cases, rows)
            if self.confidence is not None:
                sure = proba.max(axis=1) >= self.confidence
                cases.close(rows[sure], "confident")
                rows, proba = rows[~sure], proba[~sure]
            rows, choices = self._choose(cases, rows, proba)
            requests = [(rows[choices == at], [self.features[at]]) for at in np.unique(choices)]
            rows = np.sort(np.concatenate(cases.buy_together(requests))) if requests else rows

    def _answer(self, cases: Cases, rows: Indices) -> Floats:
        proba = self.model.predict_proba(cases.values(rows, self.features))
        by_cost = self.confidence is None
        cases.answer(rows, proba, product(proba, self.mistakes).argmin(axis=1) if by_cost else None)
        return proba

    def _choose(self, cases: Cases, rows: Indices, proba: Floats) -> tuple[Indices, Indices]:
        """Close the cases that buy no more, and return the rest with each one's next column."""
        lacking = ~cases.known(rows, self.features)
        best, choices = np.full(len(rows), -np.inf), np.full(len(rows), -1)
        over_limit = np.zeros(len(rows), bool)
        for at in np.flatnonzero(lacking.any(axis=0)).tolist():
            among, feature = np.flatnonzero(lacking[:, at]), [self.features[at]]
            price = cases.price(rows[among], feature)
            # A value that cannot be had is quoted at 0, so its usual price stands in.
            worth = self._value_of_information(proba[among], at) - np.where(
                price, price, self.usual_prices[at]
            )
            wanted: Mask = (worth > 0) | (self.confidence is not None)
            fits = cases.fits(rows[among], feature)
            over_limit[among] |= wanted & ~fits
            better = wanted & fits & (worth > best[among])
            best[among[better]], choices[among[better]] = worth[better], at
        if cases.explaining and len(rows) and (at := int(choices[0])) >= 0:
            cases.note([self.features[at]], float(self._value_of_information(proba, at)[0]))
        done, left = choices < 0, lacking.any(axis=1)
        cases.close(rows[done & left], "not_worth_more")
        cases.close(rows[done & ~left], "cost_cap" if self.capped else "no_more_features")
        cases.close(rows[done & over_limit], "cost_cap")
        return rows[~done], choices[~done]

    def _value_of_information(self, proba: Floats, at: int) -> Floats:
        """Return the myopic value of information of the model's feature x (Chai et al. 2004).

        It is ``R(p) - sum(P(x) * R(p | x))``, where R is the least expected error cost of a label.
        """
        predictor = self.model.predictor and self.model.predictor.result
        likelihood = predictor.likelihood(at) if isinstance(predictor, _HasLikelihoods) else None
        if likelihood is None:
            return np.zeros(len(proba))
        present = self.model.prior > 0
        mistakes = self.mistakes[present]
        weights = (likelihood[:, :, None] * mistakes[:, None, :]).reshape(len(mistakes), -1)

        def gain(block: Floats) -> Floats:
            now = product(block, mistakes).min(axis=1)
            by_bin = product(block, weights).reshape(len(block), -1, len(present)).min(axis=2)
            drop = now - class_total(by_bin.T)
            return np.where(drop > _ROUNDING * now, drop, 0.0)

        return in_blocks(gain, proba[:, present], weights.shape[1])

    @property
    def shortfall(self) -> str | None:
        return out_of_reach(self.median_confidence, self.confidence)

    def with_goal(self, context: PolicyContext, /) -> Policy:
        goal = context.goal
        if goal.confidence is None and goal.error_cost is None:
            raise SettingError("Pass with_goal a confidence or an error_cost.")
        mistakes = _mistakes(goal.error_cost, self.ranking_cost, len(context.classes))
        return attrs.evolve(self, mistakes=mistakes, confidence=goal.confidence)

    def with_prices(self, context: PolicyContext, /) -> Policy:
        return attrs.evolve(self, usual_prices=_usual_prices(context.tariff, self.features))

    def summary(self, context: PolicyContext, /) -> dict[str, Any]:
        paid = [context.names[j] for j in self.features if j not in self.free]
        return {"free": [context.names[j] for j in self.free], "may_buy": paid}

    def rulebook(self, context: PolicyContext, /) -> Rulebook:
        note = "It orders one feature at a time, by its expected drop in error cost less its price."
        rules = [NodeRule((InWords("a feature pays for itself"),), OrderBest())]
        if self.confidence is not None:
            note += f" For that, a mistake is taken to cost {money(self.ranking_cost)}."
            unsure = Threshold("confidence", "below", self.confidence)
            rules = [NodeRule((unsure, InWords("a feature is left to buy")), OrderBest())]
        start = context.order(self.free)
        return Rulebook(
            kind="adaptive",
            start=start,
            nodes=(RuleNode(knowing=start.features, rules=(*rules, NodeRule((), Answer()))),),
            label_costs=self.mistakes.tolist() if self.confidence is None else None,
            notes=(note,),
        )

    def export(self) -> State:
        return attrs.asdict(self, recurse=False) | {"model": self.model.export()}


@attrs.frozen(kw_only=True)
class CSNB:
    """Discrete naive Bayes on complete training data. Each new case picks its own features.

    The next feature is the one with the largest expected drop in error cost, less its price. Under
    ``error_cost``, a case stops when no drop exceeds the price. It looks only one purchase ahead,
    so it never buys a feature that cannot change the label alone. Under ``confidence``, a case buys
    until it reaches the threshold.

    Parameters
    ----------
    ranking_cost : float, optional
        What a mistake is taken to cost in ranking features, when the goal is a confidence.
        The default is the price of all the features.
    """

    honours: ClassVar[frozenset[str]] = frozenset({"confidence", "error_cost"})
    uses_weights: ClassVar[bool] = True
    trains_for_every_goal: ClassVar[bool] = True

    ranking_cost: float | None = attrs.field(
        default=None, validator=attrs.validators.optional(POSITIVE)
    )

    def train(self, context: TrainContext, /) -> Policy:
        gate, error_cost = context.gate, context.goal.error_cost
        threshold = checked_threshold(context) if error_cost is None else None
        learner = context.parts.find("learner", "discrete-naive-bayes")
        choice = order_context(context)
        features = sorted([*choice.free, *choice.features])
        rows = gate.affordable(gate.rows, features)
        if len(np.unique(context.labels[rows])) < 2:  # nothing could be learnt from them
            rows, features = gate.rows, list(choice.free)
        gate.buy(rows, features)
        model = context.fit(learner, rows, features)
        proba = model.predict_proba(gate.values(rows, features))
        ranking_cost = float(self.ranking_cost or gate.tariff.full_price or 1)
        return _MyopicPolicy(
            model=model,
            free=choice.free,
            mistakes=_mistakes(error_cost, ranking_cost, len(context.classes)),
            confidence=threshold,
            ranking_cost=ranking_cost,
            usual_prices=_usual_prices(gate.tariff, features),
            median_confidence=float(np.median(proba.max(axis=1))),
            capped=len(choice.free) + len(choice.features) < len(gate.names),
        )

    @staticmethod
    def restore(saved: Saved) -> Policy:
        model, k = Model.restore(saved.nested("model")), saved.n_classes
        free = tuple(saved.indices("free", [None], below=saved.n_features).tolist())
        saved.require(set(free) <= set(model.features), "'free' is out of range")
        return _MyopicPolicy(
            model=model,
            free=free,
            mistakes=finite(saved, "mistakes", [k, k]),
            confidence=saved.optional("confidence", float),
            ranking_cost=saved.get("ranking_cost", float),
            usual_prices=finite(saved, "usual_prices", [len(model.features)], most=MODERATE),
            median_confidence=saved.get("median_confidence", float),
            capped=saved.get("capped", bool),
        )


def _mistakes(error_cost: Floats | None, otherwise: float, n_classes: int) -> Floats:
    return otherwise * (1 - np.eye(n_classes)) if error_cost is None else error_cost


def _usual_prices(tariff: Tariff, features: Sequence[int]) -> Floats:
    last = [tariff.price([j], after=set(features) - {j}) for j in features]
    return np.where(last, tariff.list_prices[list(features)], 0.0)

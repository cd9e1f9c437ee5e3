"""A trained model."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import attrs
import numpy as np

from costfa._base.arrays import Cells, Floats, Mask
from costfa._base.blame import Blame
from costfa._base.messages import nearest
from costfa._base.state import Fitted
from costfa._buying.exact_tariff import ExactTariff
from costfa._compose.parts import chosen_parts
from costfa._contracts.policy import Policy, PolicyContext
from costfa._contracts.recorded import Recorded
from costfa._contracts.shuffle import Shuffle
from costfa._data.answers import AnswerCoder
from costfa._data.cells import as_text
from costfa._data.codebook import UNSEEN, Coder, Column
from costfa._data.schema import Schema
from costfa._data.table import column_name
from costfa._goals.amounts import typical
from costfa._goals.error_costs import ErrorCosts, cost_columns
from costfa._goals.goals import Goal, parse_goal
from costfa._records.digest import Digest
from costfa._records.grouping import HIDDEN_COPIES, Sampling
from costfa._runtime.drift import Histogram
from costfa._runtime.ranges import Range
from costfa._runtime.reference import Reference
from costfa._stats.correction import Correction
from costfa.errors import DataError

_MOST_POLICIES = 1024
"""Kept for cases' own error costs. More save solving again, and take memory."""


@attrs.frozen(kw_only=True, eq=False, slots=False)
class FittedModel:
    """All that training produced, and the estimator's parameters as they were then.

    Attributes
    ----------
    unseen_is_blank : bool
        False for a model saved by 0.1, which must decide as it did.
    weighs_rare_classes : bool
        False for a model saved by 0.2 or before, which must take an empty goal as it did.
    is_in_row_order : bool
        True for a model saved by 0.2 or before, whose held-out cases were not shuffled.
    recorded : Recorded or None
        Which training values were real, if any were imputed.
    unclear : tuple of int
        The features whose training blanks had two readings.
    correction : Correction or None
        From the policy's estimates to those of the worse reading.
    amounts : mapping of str to ndarray
        The training cases' rounded values of the columns that ``error_cost`` named.
    histograms : tuple or None
        Each feature's training values, for drift. A model saved by 0.1 has none.
    ranges : mapping of int to Range
        Where each numeric feature's training values lie. A model saved by 0.2 or before has none.
    digest : Digest or None
        Of the training table. A model saved by 0.2 or before has none.
    first_prices : ndarray or None
        The list prices at training, if they have since been replaced.
    lapse : str or None
        Why the goal is no longer met under new prices.
    reference : Reference or None
    """

    settings: Mapping[str, Any]
    columns: tuple[Column, ...]
    given_columns: tuple[str, ...]
    schema: Schema
    tariff: ExactTariff
    classes: Cells
    prior: Floats
    may_be_empty: Mask
    policy: Fitted[Policy]
    unseen_is_blank: bool = True
    weighs_rare_classes: bool = True
    is_in_row_order: bool = False
    recorded: Recorded | None = None
    unclear: tuple[int, ...] = ()
    correction: Correction | None = None
    amounts: Mapping[str, Floats] = attrs.Factory(dict)
    histograms: tuple[Histogram | None, ...] | None = None
    ranges: Mapping[int, Range] = attrs.Factory(dict)
    sampling: Sampling = attrs.Factory(Sampling)
    digest: Digest | None = None
    first_prices: Floats | None = None
    lapse: str | None = None
    reference: Reference | None = None

    def shuffled(self, shuffle: Shuffle) -> "FittedModel":
        """Take all that the model keeps of each training case out of row order."""
        with Blame(self.policy):
            policy = self.policy.result.shuffled(shuffle)
            if policy is self.policy.result:
                outcomes = policy.outcomes(self.context())
                if outcomes is not None and outcomes.rows is not None:
                    return self  # A plugin's policy still knows its cases by their old rows.
        order = shuffle.order(len(shuffle.positions))
        return attrs.evolve(
            self,
            is_in_row_order=False,
            policy=attrs.evolve(self.policy, result=policy),
            recorded=self.recorded and self.recorded.take(order),
            amounts={name: each[order] for name, each in self.amounts.items()},
        )

    @property
    def shortfall(self) -> str | None:
        """Why the goal is not met, if it is not."""
        if self.sampling.has_hidden_copies:
            return HIDDEN_COPIES
        return self.lapse or self.policy.result.shortfall

    @cached_property
    def class_names(self) -> tuple[str, ...]:
        return tuple(map(as_text, self.classes))

    @cached_property
    def goal(self) -> Goal:
        """The goal, with a typical case's error costs."""
        return self.context().goal

    @cached_property
    def cost_columns(self) -> list[str]:
        return cost_columns(self.settings["error_cost"])

    @cached_property
    def error_costs(self) -> ErrorCosts | None:
        given = self.settings["error_cost"]
        return None if given is None else ErrorCosts.parse(given, self.class_names)

    @property
    def readable(self) -> list[str]:
        """Every column that it may read from a table of new cases."""
        if self.cost_columns:
            return list(dict.fromkeys([*self.names, *self.cost_columns]))
        return [*self.needed, *self.fallbacks]

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @property
    def needed(self) -> list[str]:
        """The features that the policy may ask for."""
        return [self.names[j] for j in self.policy.result.features]

    @property
    def fallbacks(self) -> list[str]:
        """The further ones that it may ask for when a purchase fails."""
        return [self.names[j] for j in self.policy.result.fallback_features]

    @property
    def computed(self) -> list[str]:
        """The feature that a reference's object supplies, if there is one."""
        if self.reference is None or self.reference.model is None:
            return []
        return [self.reference.name]

    @cached_property
    def coders(self) -> list[Coder]:
        unseen_code = math.nan if self.unseen_is_blank else UNSEEN
        coders = [Coder.closed_on(column, self.schema, unseen_code) for column in self.columns]
        if self.reference is not None:
            coders[self.reference.feature] = AnswerCoder(self.reference.name, self.class_names)
        return coders

    @cached_property
    def positions(self) -> dict[str, int]:
        return {name: j for j, name in enumerate(self.names)}

    def reading(self, schema: object) -> "FittedModel":
        """Return the same model, with other missing-value codes and readings of text."""
        return attrs.evolve(self, schema=Schema.parse(schema))

    def typed_schema(self) -> Schema:
        """Return the schema with every feature's type declared, for reading new cases."""
        return attrs.evolve(
            self.schema,
            categorical=tuple(c.name for c in self.columns if c.categories is not None),
            numeric=tuple(c.name for c in self.columns if c.categories is None),
        )

    def context(self, amounts: tuple[float, ...] | None = None) -> PolicyContext:
        """Return what the policy is told, for cases with some amounts or for typical ones."""
        if amounts is None:
            usual = [self.amounts.get(name, [self.tariff.full_price]) for name in self.cost_columns]
            amounts = typical(np.array([[np.mean(each) for each in usual]]))
        goal = parse_goal(self.settings, self.class_names, amounts)
        if not self.weighs_rare_classes:
            goal = attrs.evolve(goal, weighs_rare_classes=False)
        return PolicyContext(
            names=self.names,
            classes=self.class_names,
            tariff=self.tariff,
            goal=goal,
            parts=chosen_parts(self.settings),
        )

    def policy_for(self, amounts: tuple[float, ...]) -> Policy:
        """Return the policy for the cases at one point of the grid of amounts."""
        if not amounts:
            return self.policy.result
        if (policy := self._policies.get(amounts)) is None:
            with Blame(self.policy):
                policy = self.policy.result.with_goal(self.context(amounts))
            if len(self._policies) >= _MOST_POLICIES:
                self._policies.clear()
            self._policies[amounts] = policy
        return policy

    @cached_property
    def _policies(self) -> dict[tuple[float, ...], Policy]:
        return {}

    def position(self, name: object) -> int:
        """Return a feature's position."""
        if (position := self.positions.get(column_name(name))) is None:
            raise DataError(f"The model has no feature {name!r}. {nearest(name, self.names)}")
        return position

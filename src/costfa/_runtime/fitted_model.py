"""A trained model."""

import math
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import attrs
import numpy as np

from costfa._base.arrays import Cells, Floats, Indices, Mask
from costfa._base.blame import Blame
from costfa._base.messages import nearest
from costfa._base.state import Fitted
from costfa._buying.case_terms import read_case_terms
from costfa._buying.exact_tariff import ExactTariff
from costfa._buying.planning_tariff import PlanningTariff, planning_tariff
from costfa._buying.tariff import Tariff
from costfa._buying.terms import CaseTerms, Kind
from costfa._compose.parts import chosen_parts, plans_by_kind, resolve
from costfa._contracts.policy import Policy, PolicyContext
from costfa._contracts.recorded import Recorded
from costfa._contracts.shuffle import Shuffle
from costfa._data.answers import AnswerCoder
from costfa._data.cells import as_text
from costfa._data.codebook import UNSEEN, Coder, Column
from costfa._data.schema import Schema
from costfa._data.table import Table, column_name
from costfa._goals.amounts import alike, typical
from costfa._goals.error_costs import ErrorCosts, cost_columns
from costfa._goals.goals import Goal, parse_goal
from costfa._goals.loss import Loss
from costfa._records.digest import Digest
from costfa._records.grouping import HIDDEN_COPIES, Sampling
from costfa._records.log_training import Period
from costfa._runtime.drift import Histogram
from costfa._runtime.first_orders import FirstOrder, candidates, plans_first_orders, ranked
from costfa._runtime.kinds import SharedGoal, TrainingTerms, able_to_buy
from costfa._runtime.ranges import Range
from costfa._runtime.reference import Reference
from costfa._stats.correction import Correction
from costfa.errors import DataError

_USUAL_BUDGET = (
    "This method keeps to a budget only at the usual prices, and without what 'always' forces. The "
    "method 'auto' allows for both."
)
_MOST_POLICIES = 1024
"""Kept for cases' own error costs and terms. More save solving again, and take memory."""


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
    terms : TrainingTerms
    shared : SharedGoal or None
        What each kind of case is solved for, if the goal is about all the kinds together.
    period : Period or None
        Of the log that it was fitted on.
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
    terms: TrainingTerms = attrs.Factory(TrainingTerms)
    shared: SharedGoal | None = None
    period: Period | None = None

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
            terms=self.terms.take(order),
        )

    @property
    def shortfall(self) -> str | None:
        """Why the goal is not met, if it is not."""
        if self.sampling.has_hidden_copies:
            return HIDDEN_COPIES
        if self.tariff.terms.need_kinds and not self.has_kinds and self.goal.budget is not None:
            return _USUAL_BUDGET
        return self.lapse or (self.shared or self.usual_policy).shortfall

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
    def on_file_columns(self) -> list[str]:
        """The columns that every case must have on file: for its rules, prices and error costs."""
        return list(dict.fromkeys([*self.tariff.terms.columns, *self.cost_columns]))

    @cached_property
    def has_kinds(self) -> bool:
        """Whether each kind of case gets a policy of its own."""
        if not self.tariff.terms.need_kinds:
            return False
        return plans_by_kind(resolve("method", self.settings["method"]))

    @cached_property
    def training_kinds(self) -> dict[Kind, Indices]:
        """The training cases of each kind, the commonest first. With one kind, none are listed."""
        if not self.tariff.terms.columns:
            return {(): np.arange(0)}
        kinds = self._training_terms.kinds
        return dict(sorted(kinds.items(), key=lambda each: -len(each[1])))

    @cached_property
    def commonest_kind(self) -> Kind:
        """The kind whose policy stands for the model's. Without :attr:`has_kinds`, the usual."""
        return next(iter(self.training_kinds)) if self.has_kinds else self.tariff.terms.usual_kind

    @property
    def usual_policy(self) -> Policy:
        """The policy for the commonest kind, with typical error costs."""
        return self.policy_for((), self.commonest_kind)

    @cached_property
    def error_costs(self) -> ErrorCosts | None:
        given = self.settings["error_cost"]
        return None if given is None else ErrorCosts.parse(given, self.class_names)

    @property
    def readable(self) -> list[str]:
        """Every column that it may read from a table of new cases."""
        if self.on_file_columns or self.tariff.terms.need_kinds:
            return list(dict.fromkeys([*self.names, *self.on_file_columns]))
        # Whether an item came back empty depends on all of its values, read by the policy or not.
        priced = [self.names[j] for item in self.tariff.if_empty for j in item.features]
        return list(dict.fromkeys([*self.needed, *self.fallbacks, *priced]))

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @property
    def needed(self) -> list[str]:
        """The features that may be ordered for cases like the training ones."""
        if not self.tariff.terms.need_kinds:
            return [self.names[j] for j in self.policy.result.features]
        features = {j for kind in self.training_kinds for j in self.may_buy((), kind)}
        return [self.names[j] for j in sorted(features)]

    def may_buy(self, amounts: tuple[float, ...], kind: Kind) -> list[int]:
        """Return the features that may be ordered for one of the :meth:`parts`."""
        tariff = self.exact_for(kind, amounts)
        features = [*sorted(tariff.forced), *self.policy_for(amounts, kind).features]
        return [j for j in dict.fromkeys(features) if j not in tariff.barred]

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

    def terms_in(self, table: Table) -> CaseTerms:
        """Read new cases' rules and prices."""
        return read_case_terms(table, self.tariff, self.schema, self.terms.grid)

    def exact_for(self, kind: Kind, amounts: tuple[float, ...] = ()) -> ExactTariff:
        """Return a kind's tariff, in which all of its first order is forced."""
        tariff, added = self.tariff.for_kind(kind), self.added_first(kind, amounts)[0]
        return tariff.also_forcing(added) if added else tariff

    def tariff_for(self, kind: Kind, amounts: tuple[float, ...] = ()) -> Tariff:
        """Return the tariff that a kind of case plans with."""
        if self.added_first(kind, amounts)[0]:
            return PlanningTariff(self.exact_for(kind, amounts), self.terms.blanks)
        return planning_tariff(self.tariff, kind, self.terms.blanks)

    def added_first(self, kind: Kind, amounts: tuple[float, ...]) -> list[frozenset[int]]:
        """Return what a kind could order together with its forced items, the best first."""
        if not (self._plans_first_orders and self.tariff.for_kind(kind).forced):
            return [frozenset()]
        if (key := (amounts, kind)) not in self._added_first:
            if len(self._added_first) >= _MOST_POLICIES:
                self._added_first.clear()
            goal = self._solved_for(self.context(amounts or None).goal)
            loss, cost = Loss.of(goal, len(self.classes))
            with Blame(self.policy):
                (orders,) = ranked(self.first_orders(kind), loss, np.array([cost]))
            self._added_first[key] = [order.added for order, _ in orders]
        return self._added_first[key]

    def first_orders(self, kind: Kind) -> list[FirstOrder]:
        """Return the first orders that a kind could have. The first has only the forced items."""
        exact, blanks = self.tariff.for_kind(kind), self.terms.blanks
        context = self._context(None, kind, planning_tariff(self.tariff, kind, blanks))
        may_add = self._plans_first_orders and bool(exact.forced)
        return candidates(self.policy.result, context, exact, blanks, may_add=may_add)

    def context(
        self, amounts: tuple[float, ...] | None = None, kind: Kind | None = None
    ) -> PolicyContext:
        """Return what the policy is told, for some amounts and a kind; or as in training."""
        if kind is not None:
            return self._context(amounts, kind, self.tariff_for(kind, amounts or ()))
        kind, shares = self.tariff.terms.usual_kind, self._plans_first_orders
        tariff = planning_tariff(self.tariff, kind, self.terms.blanks, shares_round=shares)
        return self._context(amounts, kind, tariff)

    def _context(
        self, amounts: tuple[float, ...] | None, kind: Kind, tariff: Tariff
    ) -> PolicyContext:
        able = None
        if self.tariff.terms.flags:
            able = able_to_buy(self.tariff, self._training_terms, kind)
        if amounts is None:
            usual = [self.amounts.get(name, [self.tariff.full_price]) for name in self.cost_columns]
            amounts = typical(np.array([[np.mean(each) for each in usual]]))
        goal = parse_goal(self.settings, self.class_names, amounts)
        if not self.weighs_rare_classes:
            goal = attrs.evolve(goal, weighs_rare_classes=False)
        return PolicyContext(
            names=self.names,
            classes=self.class_names,
            tariff=tariff,
            cases=able,
            goal=goal,
            parts=chosen_parts(self.settings),
        )

    def parts(
        self, amounts: Floats, terms: CaseTerms | None
    ) -> Iterator[tuple[tuple[float, ...], Kind, Indices]]:
        """Yield the cases that share a policy, with their point of the grid of amounts and kind."""
        kinds: dict[Kind, Indices] = {(): np.arange(len(amounts))}
        if terms is not None and self.tariff.terms.columns:
            kinds = terms.kinds
        for kind, rows in kinds.items():
            if not self.cost_columns:
                yield (), kind, rows
                continue
            for point, some in alike(amounts[rows]).items():
                yield point, kind, rows[some]

    def policy_for(self, amounts: tuple[float, ...], kind: Kind = ()) -> Policy:
        """Return the policy for the cases of one kind, at one point of the grid of amounts."""
        if not (amounts or self.has_kinds):
            return self.policy.result
        key = amounts, kind if self.has_kinds else ()
        if key not in self._policies:
            if len(self._policies) >= _MOST_POLICIES:
                self._policies.clear()
            with Blame(self.policy):
                self._policies[key] = self._solved(amounts, kind)
        return self._policies[key]

    def _solved(self, amounts: tuple[float, ...], kind: Kind) -> Policy:
        if not self.has_kinds:
            return self.policy.result.with_goal(self.context(amounts))
        context = self.context(amounts or None, kind)
        context = attrs.evolve(context, goal=self._solved_for(context.goal))
        certificate = None if self.shared is None else self.shared.certificate
        return self.policy.result.for_kind(context, certificate)

    def _solved_for(self, goal: Goal) -> Goal:
        return goal if self.shared is None else goal.at_costs(self.shared.error_cost)

    @cached_property
    def _plans_first_orders(self) -> bool:
        return plans_first_orders(self.settings, self.tariff)

    @cached_property
    def _added_first(self) -> dict[tuple[tuple[float, ...], Kind], list[frozenset[int]]]:
        return {}

    @cached_property
    def _policies(self) -> dict[tuple[tuple[float, ...], Kind], Policy]:
        return {}

    @cached_property
    def _training_terms(self) -> CaseTerms:
        return self.terms.cases(self.tariff)

    def position(self, name: object) -> int:
        """Return a feature's position."""
        if (position := self.positions.get(column_name(name))) is None:
            raise DataError(f"The model has no feature {name!r}. {nearest(name, self.names)}")
        return position

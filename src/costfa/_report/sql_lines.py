"""A tree's rulebook as the lines of SQL's CASE: the first line whose conditions hold applies.

A case's rules change what it pays and where it stops. So the rulebook is taken for every
combination of them, and a line names only those rules that make a difference to it.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any, Literal, NamedTuple, TypeAlias

import attrs
import numpy as np

from costfa._base.blame import Blame
from costfa._base.messages import listing
from costfa._buying.exact_tariff import ExactTariff
from costfa._buying.planning_tariff import PlanningTariff
from costfa._compose.parts import resolve_cost_model
from costfa._contracts.rules import ValueIn
from costfa._estimators.rule_data import arrivals
from costfa._prices.items import Item
from costfa._records.not_ordered import declared
from costfa._runtime.fitted_model import FittedModel
from costfa.errors import SettingError

_MOST_FACTS = 10
"""Each one doubles the combinations, and may double the length of the SQL."""


@attrs.frozen
class Fact:
    """Whether a rule's column is true, or whether a feature has no value yet."""

    kind: Literal["rule", "pending"]
    column: str
    holds: bool = True


Test: TypeAlias = ValueIn | Fact


class Line(NamedTuple):
    conditions: tuple[Test, ...]
    value: Any


class OwnPrice(NamedTuple):
    """An item's price, where a column gives it or an empty result has another."""

    usual: float
    column: str | None
    if_empty: float | None
    features: tuple[str, ...]


class Price(NamedTuple):
    fixed: float
    own: tuple[OwnPrice, ...]


class Lines(NamedTuple):
    """The values are an ``Answer`` or ``Refer``, a :class:`Price` twice, and an item's name.

    ``refused`` are the cases whose forced items pass a hard limit, as ``predict`` refuses those.
    """

    answer: list[Line]
    forced_price: list[Line]
    path_price: list[Line]
    next_order: list[Line]
    refused: list[Line]


def lines_of(trained: FittedModel) -> Lines:
    """Return what a tree does to any case, or refuse what SQL would get wrong."""
    tariff = trained.tariff
    rules = [Fact("rule", column) for column in tariff.terms.flags]
    forced = [j for features in tariff.terms.rules["always"].values() for j in features]
    unsure = _unordered(trained) & _with_prerequisites(tariff, forced)
    facts = [*rules, *(Fact("pending", trained.names[j]) for j in sorted(unsure))]
    _check(trained, facts)
    courses = [
        _Course(trained, [fact for fact, holds in zip(facts, each, strict=True) if holds]).steps()
        for each in product((False, True), repeat=len(facts))
    ]

    def joined(field: str, facts: Sequence[Fact], courses: Sequence[list[Lines]]) -> list[Line]:
        by_step = ([getattr(each, field) for each in step] for step in zip(*courses, strict=True))
        return [line for variants in by_step for line in _merged(facts, variants)]

    found = Lines(*(joined(field, facts, courses) for field in Lines._fields))
    # A forced item with no value is on no bill, and is still to be ordered.
    return found._replace(next_order=joined("next_order", rules, courses[:: 2 ** len(unsure)]))


def _merged(facts: Sequence[Fact], variants: Sequence[list[Line]]) -> list[Line]:
    """Join the lines of every combination of some facts, the first of which changes slowest."""
    if not facts:
        return variants[0]
    halves = {False: variants[: len(variants) // 2], True: variants[len(variants) // 2 :]}
    if halves[False] == halves[True]:
        return _merged(facts[1:], halves[False])
    return [
        Line((attrs.evolve(facts[0], holds=holds), *line.conditions), line.value)
        for holds, half in halves.items()
        for line in _merged(facts[1:], half)
    ]


class _Course:
    """What a tree does to the cases for which just some facts hold."""

    def __init__(self, trained: FittedModel, facts: Sequence[Fact]) -> None:
        self._trained, terms = trained, trained.tariff.terms
        flags = [float(Fact("rule", column) in facts) for column in terms.flags]
        kind = (*flags, *terms.usual.values())
        tariff = trained.tariff.for_kind(kind).at_prices(np.array(kind))
        down = {trained.positions[fact.column] for fact in facts if fact.kind == "pending"}
        tariff.forced = tariff.forced & tariff.cover.obtainable(set(), down)
        self._tariff, self._planned = tariff, PlanningTariff(tariff, {})
        self._items = {item.name: item for item in tariff.items}
        self._unordered = _unordered(trained)

    def steps(self) -> list[Lines]:
        """Return the lines of the forced items, and then those of each node."""
        trained, forced = self._trained, sorted(self._tariff.forced)
        with Blame(trained.policy):
            context = attrs.evolve(trained.context(), tariff=self._planned)
            book = trained.policy.result.rulebook(context)
        assert book is not None
        first = [item for items in self._tariff.rounds(forced) for item in items]
        steps = [Lines([], [], [], [], []) for _ in range(len(book.nodes) + 1)]
        steps[0].forced_price.append(Line((), self._price(self._tariff.price(forced), first)))
        steps[0].next_order.extend(line for j in forced for line in self._waiting(j, first, ()))
        if not self._tariff.allows([forced]):
            steps[0].refused.append(Line((), None))
        for step, node, way in zip(steps[1:], book.nodes, arrivals(book), strict=True):
            asked = [[trained.positions[name] for name in order.features] for order in way.orders]
            if not self._planned.allows(asked[:-1]):
                continue
            items = [[self._items[n] for names in o.rounds for n in names] for o in way.orders]
            before = [item for own in items[:-1] for item in own]
            stops: list[tuple[Test, ...]] = [way.tests]
            if node.moves and self._planned.allows(asked):
                (feature,), ordered = asked[-1], [*first, *before, *items[-1]]
                is_new = [feature] not in asked[:-1]
                waiting = list(self._waiting(feature, ordered, way.tests)) if is_new else []
                step.next_order.extend(waiting)
                stops = [(*way.tests, fact) for fact in self._lacking(waiting)]
            price = self._price(sum(order.price for order in way.orders[:-1]), before)
            step.answer.extend(Line(conditions, node.guess) for conditions in stops)
            step.path_price.extend(Line(conditions, price) for conditions in stops)
        return steps

    def _waiting(self, j: int, ordered: Sequence[Item], given: tuple[Test, ...]) -> Iterator[Line]:
        """Yield what to order if a feature has no value yet: a prerequisite, or else its item."""
        item = next(item for item in ordered if j in item.features)
        given = (*given, Fact("pending", self._trained.names[j]))
        for required in sorted(item.requires):
            yield from self._waiting(required, ordered, given)
        yield Line(given, item.name)

    def _lacking(self, waiting: Sequence[Line]) -> list[Test]:
        """Return those of the lines' blanks that stop a case, since they were never ordered."""
        stopping = [Fact("pending", self._trained.names[j]) for j in sorted(self._unordered)]
        return [fact for fact in stopping if any(line.conditions[-1] == fact for line in waiting)]

    def _price(self, highest: float, items: Sequence[Item]) -> Price:
        """Part the highest usual price of some items into what is fixed and what is not."""
        tariff, own = self._tariff, []
        for item in items:
            names = tuple(self._trained.names[j] for j in item.features)
            column = tariff.prices[names[0]].terms.get("cost_from")
            if_empty = tariff.if_empty.get(item)
            if column is not None or if_empty is not None:
                own.append(OwnPrice(item.price, column, if_empty, names))
                highest -= max(item.price, if_empty or 0)
        return Price(round(highest * tariff.scale) / tariff.scale, tuple(own))


def _unordered(trained: FittedModel) -> set[int]:
    """Return the features whose blank ``predict`` takes as a value that cannot be had."""
    readable = trained.readable
    return {j for j in declared(trained.schema, trained.tariff) if trained.names[j] in readable}


def _with_prerequisites(tariff: ExactTariff, features: Sequence[int]) -> set[int]:
    found = list(features)
    for j in found:
        for item in tariff.items:
            if j in item.features:
                found += item.requires.difference(found)
    return set(found)


def _check(trained: FittedModel, facts: Sequence[Fact]) -> None:
    tariff, cost_model = trained.tariff, resolve_cost_model(trained.settings).name
    by_case, lines = bool(tariff.terms.usual), tariff.prices.values()
    prerequisites = {(j, item.requires) for item in tariff.items for j in item.features}
    beyond_sql: Mapping[str, object] = {
        f"prices by case or cost_if_empty under the cost model {cost_model!r}": (
            (by_case or tariff.if_empty) and cost_model not in ("grouped", "per-feature")
        ),
        "cost_from for an item that shares a group's fee": any(
            "cost_from" in line.terms and line.group and line.discounted_cost for line in lines
        ),
        "cost_from with panels that overlap": by_case and tariff.cover.has_overlaps,
        "cost_from with max_cost": by_case and tariff.max_cost is not None,
        "cost_if_empty with max_cost and rules that differ by case": (
            tariff.if_empty and tariff.max_cost is not None and facts
        ),
        "not_ordered with overlapping panels that have different prerequisites": (
            _unordered(trained) and len(prerequisites) > len(trained.names)
        ),
        f"rules that depend on over {_MOST_FACTS} columns ({listing(f.column for f in facts)})": (
            len(facts) > _MOST_FACTS
        ),
    }
    for what, applies in beyond_sql.items():
        if applies:
            raise SettingError(
                f"The SQL cannot express {what}. Fit the tree without that, or decide with "
                "costfa predict or costfa serve."
            )

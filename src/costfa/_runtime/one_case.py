"""One case whose values the caller buys: the policy runs until it lacks something."""

import math
from collections.abc import Mapping, Sequence
from typing import Self

import attrs
import numpy as np

from costfa._base.arrays import Floats, Indices, Mask
from costfa._buying.exact_tariff import UNUSED, ExactTariff, Usage, added
from costfa._prices.items import Item, Round
from costfa._runtime.answered_cases import AnsweredCases
from costfa._runtime.ordered import Ordered


class Lacking(BaseException):
    """Ends the run at the first purchase that the caller has yet to make."""

    def __init__(self, lacking: Round, usage: Usage) -> None:
        self.lacking, self.usage = lacking, usage


@attrs.frozen(eq=False)
class InHand:
    """One case's encoded values by feature, and the terms on which it can get more.

    Attributes
    ----------
    tariff : ExactTariff
        Under the case's own rules and prices.
    down : frozenset of int
        The features that cannot be had, or are barred.
    unexpectedly_blank : frozenset of int
        Those that were bought and are blank, and never were in training.
    blank : frozenset of int or None
        Those that were bought and are blank, if that can change a price.
    unbarred : ExactTariff or None
        The tariff without the rules, if the caller has bought something that they bar.
    ordered : Ordered or None
        What the bill is for, if the caller has said so.
    """

    tariff: ExactTariff
    bought: Mapping[int, float]
    on_file: Mapping[int, float]
    down: frozenset[int]
    unexpectedly_blank: frozenset[int]
    blank: frozenset[int] | None = None
    unbarred: ExactTariff | None = None
    ordered: Ordered | None = None


class OneCase(AnsweredCases):
    """A batch of one, on plain Python values for low latency.

    A bought value becomes known when the policy asks for it, as it does in a batch.

    Attributes
    ----------
    used : Usage
        The price and the time of the orders so far.
    billed : list of list of str
        Those orders' items, by round.
    """

    def __init__(self, in_hand: InHand, prior: Floats, *, may_skip: bool = True) -> None:
        super().__init__(1, prior)
        self.used = UNUSED
        self.billed: list[list[str]] = []
        self._in_hand, self._prior, self._may_skip = in_hand, prior, may_skip
        self._tariff, self._down = in_hand.tariff, in_hand.down
        self._on_file = frozenset(in_hand.on_file)
        self._known = dict(in_hand.on_file)
        self._paid_for: frozenset[int] = frozenset()
        self._has_paid_ahead = False
        self._rounds: list[list[str]] = []
        self._awaited: dict[int, Item] = {}

    @property
    def items(self) -> list[str]:
        """All the items on the bill."""
        return [name for names in self.billed for name in names]

    def values(self, rows: Indices, features: Sequence[int]) -> Floats:
        return np.array([[self._known.get(j, math.nan) for j in features]])[: len(rows)]

    def known(self, rows: Indices, features: Sequence[int]) -> Mask:
        return np.array([[j in self._known for j in features]], bool)[: len(rows)]

    def for_sale(self, rows: Indices, features: Sequence[int]) -> Mask:
        if not self._down:
            return ~self.known(rows, features)
        have = self._known.keys()
        for_sale = self._tariff.cover.obtainable(have, self._down) - have
        return np.array([[j in for_sale for j in features]], bool)[: len(rows)]

    def price(self, rows: Indices, features: Sequence[int]) -> Floats:
        return self._tariff.money(np.full(len(rows), self._quote(features)[0]))

    def fits(self, rows: Indices, features: Sequence[int]) -> Mask:
        if not self._tariff.is_limited:
            return np.ones(len(rows), bool)
        return np.full(len(rows), self._tariff.fits(self.used, self._quote(features)))

    def prepaid(self) -> frozenset[int] | None:
        # Where an order brings more than was asked for, the features do not determine the bill.
        if not self._may_skip or not self._tariff.is_plain or self._in_hand.unexpectedly_blank:
            return None
        if self._tariff.has_waits or self._tariff.terms.has_rules:  # Nor do they the rounds.
            return None
        return frozenset(self._in_hand.bought)

    def unasked(self) -> list[int]:
        """Return the bought features that the policy has not asked for."""
        return [j for j in self._in_hand.bought if j not in self._known]

    def is_billed_as_ordered(self) -> bool:
        """Say whether this run's orders are those that the caller made, if it has named them."""
        ordered = self._in_hand.ordered
        if ordered is None:
            return True
        if {item.name for item in ordered.items} != set(self.items):
            return False
        return self.used == self._invoice(ordered)

    def with_all_known(self) -> Self:
        """Return the case for a new run, in which every value in hand is known from the start.

        Its bill is for what the caller ordered. If that is not known, it is for the orders of this
        run, and for the cheapest items that hold the rest.
        """
        case = self._copy()
        if self._in_hand.ordered is None:
            case._charge_for(self.unasked(), set(self._known))
        else:
            case._charge_only(self._in_hand.ordered)
        case._known.update(self._in_hand.bought)
        return case

    def out_of_time(self) -> Self:
        """Return the case for a new run with the same values and bill, which can get no more."""
        case = self._copy()
        case._known = dict(self._known)
        case._down = frozenset(range(len(self._tariff.prices))).difference(self._known)
        return case

    def _copy(self) -> Self:
        case = type(self)(self._in_hand, self._prior, may_skip=False)
        case.used, case.billed, case._paid_for = self.used, self.billed.copy(), self._paid_for
        case._rounds = self._rounds.copy()
        return case

    def _charge_for(self, unasked: list[int], known: set[int]) -> None:
        tariff, down = self._tariff, self._down
        if self._in_hand.unbarred is not None:
            self._tariff, self._down = self._in_hand.unbarred, down - tariff.barred
        for adds in self._tariff.plan(unasked, known, self._down):
            self._charge(adds)
        # These cannot be ordered now, since a prerequisite is down, but they were bought.
        blocked = [j for j in unasked if j not in self._paid_for]
        for adds in self._tariff.plan(blocked, self._paid_for | self._on_file | self._down):
            self._charge(adds, waived=self._down)
        self._tariff, self._down = tariff, down
        self._has_paid_ahead = not self._paid_for <= self._on_file.union(self._in_hand.bought)

    def _charge_only(self, ordered: Ordered) -> None:
        self.used = self._invoice(ordered)
        self.billed = [[item.name for item in items] for items in ordered.rounds(self._rounds)]
        not_awaited = self._on_file.union(self._in_hand.bought, self._down)
        for item in ordered.items:
            if item in self._tariff.items:  # Otherwise it is down or barred.
                self._awaited |= {j: item for j in item.features if j not in not_awaited}
        self._paid_for = frozenset(self._in_hand.bought).union(self._awaited)

    def _invoice(self, ordered: Ordered) -> Usage:
        results = self._on_file.union(self._in_hand.bought)
        blank = self._in_hand.blank or frozenset()
        return self._tariff.invoice(ordered.rounds(self._rounds), results, blank)

    def _can_get(self, rows: Indices, features: Sequence[int]) -> Mask:
        if not self._down:
            return np.ones(len(rows), bool)
        return np.asarray((self.known(rows, features) | self.for_sale(rows, features)).all(axis=1))

    def _purchase(self, requests: Sequence[tuple[Indices, Sequence[int]]]) -> None:
        bought = self._in_hand.bought
        for rows, features in requests:
            for adds in self._plan(features) if len(rows) else ():
                lacking = {j: item for j, item in adds.items() if j not in bought}
                if lacking:
                    raise Lacking(lacking, self._quote(tuple(lacking)))
                self._charge(adds)
                self._known.update({j: bought[j] for j in adds})

    def _unexpectedly_blank(self) -> frozenset[int]:
        return self._in_hand.unexpectedly_blank

    def _plan(self, features: Sequence[int]) -> list[Round]:
        if not self._awaited:
            return self._tariff.plan(features, self._known.keys(), self._down)
        # What is on its way is not ordered again. It joins the first round.
        rounds = self._tariff.plan(features, self._known.keys() | self._awaited.keys(), self._down)
        wanted = set(features).union(*(item.requires for adds in rounds for item in adds.values()))
        coming = {self._awaited[j] for j in wanted if j in self._awaited}
        first = {j: item for j, item in self._awaited.items() if item in coming}
        if rounds:
            first |= {j: i for j, i in rounds[0].items() if i.requires.issubset(self._known)}
            rounds[0] = {j: item for j, item in rounds[0].items() if j not in first}
        return [adds for adds in (first, *rounds) if adds]

    def _quote(
        self,
        features: Sequence[int],
        waived: frozenset[int] = frozenset(),
        blank: frozenset[int] | None = None,
    ) -> Usage:
        """Return what an order uses up, as if the ``waived`` prerequisites were on file."""
        paid_for = self._paid_for
        if self._has_paid_ahead:
            # A value that is billed but not in hand is free only from the item on the bill.
            for adds in self._plan(features):
                paid_for -= {j for j, item in adds.items() if item.name not in self.items}
        on_file, down = self._on_file, self._down
        if waived:
            on_file, down = on_file | waived, down - waived
        return self._tariff.quote_one(paid_for, tuple(features), on_file, down, blank)

    def _charge(self, adds: Round, waived: frozenset[int] = frozenset()) -> None:
        self.used = added(self.used, self._quote(tuple(adds), waived, self._in_hand.blank))
        self._paid_for = self._paid_for.union(adds)
        self._rounds.append(list(dict.fromkeys(item.name for item in adds.values())))
        self.billed.append(self._rounds[-1])

"""One case whose values the caller buys: the policy runs until it lacks something."""

import math
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from costfa._base.arrays import Floats, Indices, Mask
from costfa._buying.exact_tariff import ExactTariff
from costfa._contracts.cases import Reason
from costfa._prices.items import Round
from costfa._runtime.answered_cases import AnsweredCases


class Lacking(BaseException):
    """Ends the run at the first purchase that the caller has yet to make."""

    def __init__(self, lacking: Round, units: int) -> None:
        self.lacking, self.units = lacking, units


class OneCase(AnsweredCases):
    """Behaves as a batch of one, but on plain Python values, for low latency."""

    def __init__(
        self,
        tariff: ExactTariff,
        prior: Floats,
        may_be_empty: Mask,
        bought: Mapping[int, float],
        on_file: Mapping[int, float],
        unavailable: Collection[int],
    ) -> None:
        super().__init__(1, prior)
        self._tariff, self._may_be_empty = tariff, may_be_empty
        self._bought, self._on_file = bought, frozenset(on_file)
        self._down = frozenset(unavailable) - self._on_file
        self._known = dict(on_file)
        self._had: frozenset[int] = frozenset()
        self._units = self._waits = 0
        self._items: list[str] = []

    def values(self, rows: Indices, features: Sequence[int]) -> Floats:
        return np.array([[self._known.get(j, math.nan) for j in features]])[: len(rows)]

    def known(self, rows: Indices, features: Sequence[int]) -> Mask:
        return np.array([[j in self._known for j in features]], bool)[: len(rows)]

    def for_sale(self, rows: Indices, features: Sequence[int]) -> Mask:
        if not self._down:
            return ~self.known(rows, features)
        lacking = self._tariff.cover.obtainable(have := self._known.keys(), self._down) - have
        return np.array([[j in lacking for j in features]], bool)[: len(rows)]

    def price(self, rows: Indices, features: Sequence[int]) -> Floats:
        return self._tariff.money(np.full(len(rows), self._quote(features)[0]))

    def fits(self, rows: Indices, features: Sequence[int]) -> Mask:
        return np.full(len(rows), self._fits(features))

    def buy_together(self, requests: Sequence[tuple[Indices, Sequence[int]]]) -> list[Indices]:
        going = []
        for rows, features in requests:
            if len(rows) and (reason := self._buy(features)) is not None:
                self.close(rows, reason)
                rows = rows[:0]
            going.append(rows)
        return going

    def prepaid(self) -> frozenset[int] | None:
        unsound = any(math.isnan(v) and not self._may_be_empty[j] for j, v in self._bought.items())
        # Where an order brings more than was asked for, the features do not tell the path.
        return None if unsound or not self._tariff.is_plain else frozenset(self._bought)

    def spent(self) -> int:
        """Return the units paid for all that the caller bought, whether asked for or not."""
        return self._units + self._quote(self._unasked())[0]

    def items(self) -> list[str]:
        """Return the items that the caller bought, whether asked for or not."""
        rounds = self._tariff.plan(self._unasked(), self._known.keys(), self._down)
        return list(dict.fromkeys([*self._items, *(i.name for r in rounds for i in r.values())]))

    def _buy(self, features: Sequence[int]) -> Reason | None:
        rounds = self._tariff.plan(features, self._known.keys(), self._down)
        if set(features).difference(self._known, *rounds):
            return "unavailable"
        if not self._fits(features):
            return "cost_cap"
        for adds in rounds:
            if lacking := {j: item for j, item in adds.items() if j not in self._bought}:
                total = self._units + self._quote((*self._unasked(), *lacking))[0]
                if not self._tariff.within(total, 0):
                    return "cost_cap"
                raise Lacking(lacking, total - self.spent())
            units, waits = self._quote(tuple(adds))
            self._units, self._waits = self._units + units, self._waits + waits
            self._had = self._had.union(adds)
            self._items += [item.name for item in adds.values()]
            self._known |= {j: self._bought[j] for j in adds}
        for j in features:
            if math.isnan(self._known[j]) and not self._may_be_empty[j]:
                self._note_blanks(self.rows, j)
                return "unavailable"
        return None

    def _quote(self, features: Sequence[int]) -> tuple[int, int]:
        return self._tariff.quote_one(self._had, tuple(features), self._on_file, self._down)

    def _unasked(self) -> tuple[int, ...]:
        return tuple(j for j in self._bought if j not in self._had)

    def _fits(self, features: Sequence[int]) -> bool:
        units, waits = self._quote(features)
        return bool(self._tariff.within(self._units + units, self._waits + waits))

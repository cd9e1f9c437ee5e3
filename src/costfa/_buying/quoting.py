"""From a request for features to the priced rounds that meet it, for each case as it stands."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import attrs
import numpy as np

from costfa._base.arrays import Indices, Mask
from costfa._buying.account import Account, Quote
from costfa._buying.exact_tariff import ExactTariff, Units
from costfa._buying.known import Known, as_rows
from costfa._buying.masks import by_pattern
from costfa._buying.terms import CaseTerms
from costfa._prices.items import Round


class _Standing(NamedTuple):
    """Cases that stand alike: what they have, the part of it that they bought, and what is down."""

    cases: Indices
    have: set[int]
    bought: set[int]
    down: set[int]
    tariff: ExactTariff


@attrs.frozen(eq=False)
class Quoter:
    """Prices requests against an account.

    Attributes
    ----------
    asked : Account
        What this run has asked for. A resumed run has another account, of what was really paid.
    down : ndarray of shape (cases, features) or None
        The values that cannot be had.
    """

    tariff: ExactTariff
    known: Known
    asked: Account
    down: Mask | None
    terms: CaseTerms

    def for_sale(self, rows: Indices, features: Sequence[int]) -> Mask:
        """Mark the values that are not known, and that can be had with their prerequisites."""
        lacking = ~self.known.mask(rows := as_rows(rows), features)
        if self.down is not None:
            lacking &= ~self.down[rows[:, None], list(features)]
            if not self.tariff.is_plain and self.down.any():
                for cases, have, _, down, tariff in self._standings(self.asked, rows, features):
                    lacking[cases] &= np.isin(features, [*tariff.cover.obtainable(have, down)])
        return lacking

    def quotes(
        self, account: Account, rows: Indices, features: Sequence[int]
    ) -> Iterator[tuple[Indices | slice, list[Quote]]]:
        """Yield successive rounds, with the positions in ``rows`` of the cases that take them."""
        if self.tariff.is_plain:
            yield slice(None), [account.quote(rows, features, self.for_sale(rows, features))]
            return
        # Cases that differ in what they have may still order the same, and so share a call.
        alike: dict[object, tuple[list[Indices], _Standing, list[Round]]] = {}
        for standing in self._standings(self.asked, rows, features):
            rounds = standing.tariff.plan(features, standing.have, standing.down)
            ordered = {j for adds in rounds for item in adds.values() for j in item.features}
            key = (
                tuple(tuple(adds.items()) for adds in rounds),
                frozenset(ordered & standing.bought),
            )
            alike.setdefault(key, ([], standing, rounds))[0].append(standing.cases)
        for parts, (_, have, bought, down, _), rounds in alike.values():
            own = rows[cases := np.sort(np.concatenate(parts))]
            if account is self.asked:
                yield cases, account.quote_rounds(own, rounds, have - bought | down)
            elif delivered := [j for adds in rounds for j in adds]:
                # A resumed run pays only for what it lacks, whichever items the first run ordered.
                yield (
                    cases,
                    [account.quote(own, delivered, account.bought[own[:, None], delivered])],
                )
                for some, held, paid, out, tariff in self._standings(account, own, delivered):
                    rest = tariff.plan(delivered, held, out)
                    yield cases[some], account.quote_rounds(own[some], rest, held - paid | out)

    def totals(self, account: Account, rows: Indices, features: Sequence[int]) -> Units:
        """Return each case's ``Usage`` for a request, as three rows. Unlimited times are 0."""
        totals = np.zeros((3, len(rows)), np.int64)
        for cases, quotes in self.quotes(account, as_rows(rows), features):
            for quote in quotes:
                totals[0, cases] += quote.units.sum(axis=1)
                if self.tariff.is_timed:
                    totals[1:, cases] += account.times_of(quote)
        return totals

    def _standings(
        self, account: Account, rows: Indices, features: Sequence[int]
    ) -> Iterator[_Standing]:
        related = np.array(self.tariff.cover.related(features), np.intp)
        bought = account.bought[rows[:, None], related]
        have = self.known.mask(rows, related.tolist()) | bought
        down = (
            np.zeros_like(have) if self.down is None else self.down[rows[:, None], related] & ~have
        )
        standings = np.hstack([have, bought, down])
        for tariff, cases in self._alike(rows, standings):
            has, paid, out = (set(related[m[cases[0]]].tolist()) for m in (have, bought, down))
            yield _Standing(cases, has, paid, out, tariff)

    def _alike(self, rows: Indices, standings: Mask) -> Iterator[tuple[ExactTariff, Indices]]:
        """Yield the positions of the cases that meet a request by the same items."""
        tariff = self.tariff
        if not len(rows):
            return
        # Unless a feature is sold in several ways, a case's terms choose no item for it.
        if not (tariff.terms.columns and tariff.cover.has_overlaps):
            own = tariff if tariff.terms.columns else tariff.for_kind(())
            yield from ((own, cases) for cases in by_pattern(standings))
            return
        for kind, some in self.terms.take(rows).kinds.items():
            yield from ((tariff.for_kind(kind), some[at]) for at in by_pattern(standings[some]))

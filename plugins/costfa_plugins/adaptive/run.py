"""Taking new cases through their purchases, from whatever they know."""

from typing import Literal

import numpy as np

from costfa.plugin import Cases, Floats, Indices, Mask
from costfa_plugins.adaptive.acquisition import Progress, Strategy
from costfa_plugins.adaptive.encoding import Encoder
from costfa_plugins.adaptive.network import Network
from costfa_plugins.adaptive.offers import Offers
from costfa_plugins.adaptive.stopping import Rule, Stakes

_BLOCK = 4096


class AdaptiveRun:
    """One run of a policy on some cases. Masks have a line for each of ``rows``.

    With ``on_file`` None, a value on file is used only once the policy would have bought it.
    """

    def __init__(
        self,
        network: Network,
        encoder: Encoder,
        offers: Offers,
        strategy: Strategy,
        rule: Rule,
        cases: Cases,
        rows: Indices,
        on_file: Mask | None,
    ) -> None:
        self._network, self._encoder, self._offers, self._rule = network, encoder, offers, rule
        self._cases, self._rows, self._features = cases, rows, offers.features.tolist()
        known = cases.known(rows, self._features)
        self._can_have = known | cases.for_sale(rows, self._features)
        self._uses_all = on_file is not None
        if on_file is None:
            on_file, known = np.zeros((2, *known.shape), bool)
        self._progress = Progress(offers, strategy, known, on_file)
        self._refused = np.zeros((len(rows), len(offers)), bool)

    def run(self, answered: Mask | None = None) -> None:
        """Buy, answer and close.

        A case that is ``answered`` keeps that answer until it learns more.
        """
        known, going = self._progress.known, np.arange(len(self._rows))
        keeps_answer = np.zeros(len(going), bool) if answered is None else answered
        at_start = known.sum(axis=1)
        self._buy(going, np.tile(self._offers.free, (len(going), 1)))
        while len(going):
            has_learnt = known[going].sum(axis=1) > at_start[going]
            going = self._round(going, has_learnt | ~keeps_answer[going])
        blank = np.isnan(self._cases.values(self._rows, self._features)) & self._progress.known
        self._cases.close(
            self._rows[(blank & self._encoder.never_blank).any(axis=1)], "unavailable"
        )

    def _round(self, at: Indices, stale: Mask) -> Indices:
        offers, progress, rule, rows = self._offers, self._progress, self._rule, self._rows[at]
        proba, values = self._predict(at)
        stakes = Stakes.of(proba, rule.loss)
        self._cases.answer(rows[stale], proba[stale], stakes.label[stale])
        lacking = offers.count(~progress.known[at])
        # What is left of a panel, when a part of it is down, is taken to be worth its share.
        share = offers.count(~progress.known[at] & self._can_have[at]) / np.maximum(lacking, 1)
        order = progress.next_order(at, values * share, (share > 0) & ~self._refused[at])
        going = rule.goes_on(
            proba, stakes, order.value, np.maximum(order.price, offers.least_price)
        )

        if self._cases.explaining and order.chosen.any():
            features = offers.features[offers.delivered(order.chosen)[0] & self._can_have[0]]
            self._cases.note(features.tolist(), *rule.weighing(stakes, order.value))

        self._cases.close(
            rows[~going], "not_worth_more" if rule.confidence is None else "confident"
        )
        prices = np.maximum(progress.prices[at], offers.least_price)
        unsure = proba.max(axis=1) < (rule.confidence or np.inf)
        self._cases.close(rows[~going & unsure & ~lacking.any(axis=1)], "no_more_features")
        bars: tuple[tuple[Literal["cost_cap", "unavailable"], Mask], ...] = (
            ("cost_cap", ~order.chosen.any(axis=1, keepdims=True) & (share > 0)),
            ("unavailable", (lacking > 0) & (share < 1)),
        )
        for reason, barred in bars:
            if barred.any():
                best = at_best(values * barred, prices)
                self._cases.close(rows[~going & rule.goes_on(proba, stakes, *best)], reason)

        came = self._buy(at[going], offers.delivered(order.chosen[going]))
        placed = going.copy()
        placed[going] = came
        progress.record(at, order, placed)
        # The gate refused an order that passes a hard limit, so its costliest offer is given up.
        if (refused := going & ~placed).any():
            costliest = np.where(order.chosen, prices, 0)[refused].argmax(axis=1)
            self._refused[at[refused], costliest] = True
        return at[going]

    def _predict(self, at: Indices) -> tuple[Floats, Floats]:
        answers = []
        for start in range(0, len(at), _BLOCK):
            block = at[start : start + _BLOCK]
            codes = self._encoder.encode(self._cases.values(self._rows[block], self._features))
            inputs = self._encoder.inputs(codes, self._progress.known[block])
            answers.append(self._network.predict(inputs))
        proba, values = map(np.concatenate, zip(*answers, strict=True))
        return proba, values

    def _buy(self, at: Indices, wanted: Mask) -> Mask:
        """Order what can be had of some features, and mark the cases that got it."""
        cases, rows, known = self._cases, self._rows[at], self._progress.known
        wanted = wanted & self._can_have[at] & ~known[at]
        if (asked := wanted & ~cases.known(rows, self._features)).any():
            packed = np.ascontiguousarray(np.packbits(asked, axis=1))
            keys = packed.view(f"V{packed.shape[1]}")[:, 0]
            _, examples, kinds = np.unique(keys, return_index=True, return_inverse=True)
            groups = np.split(rows[kinds.argsort(kind="stable")], np.bincount(kinds).cumsum()[:-1])
            lists = [self._offers.features[asked[example]].tolist() for example in examples]
            cases.buy_together([pair for pair in zip(groups, lists, strict=True) if pair[1]])
        has = cases.known(rows, self._features)
        known[at] |= has if self._uses_all else has & wanted
        return np.asarray((has >= wanted).all(axis=1))


def at_best(values: Floats, prices: Floats) -> tuple[Floats, Floats]:
    """Return the value and the price of each case's best offer for the money."""
    best = np.arange(len(values)), (values / prices).argmax(axis=1)
    return values[best], prices[best]

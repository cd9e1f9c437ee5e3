"""Cases taken to the end of their purchases, so that any stopping rule can be tried on them."""

from itertools import pairwise
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from costfa.plugin import Floats, Indices, Loss, Mask, Saved, State, Tariff
from costfa_plugins._checks import MODERATE, finite
from costfa_plugins.adaptive.acquisition import Progress, Strategy
from costfa_plugins.adaptive.encoding import Codes, Encoder
from costfa_plugins.adaptive.network import Network
from costfa_plugins.adaptive.offers import Offers
from costfa_plugins.adaptive.stopping import Rule, Stakes


@attrs.frozen(kw_only=True, eq=False)
class Paths:
    """Steps by cases. A case that has nothing left to order repeats its last step.

    Attributes
    ----------
    proba : ndarray of shape (steps, cases, classes)
    value, price : ndarray of shape (steps, cases)
        Those of the next order, as planned. The value is 0 if there is none.
    bill, rounds : ndarray of shape (steps, cases)
        What the case has paid, and its round trips.
    bought_at : ndarray of shape (cases, features)
        The first step that knows each value, or the number of steps.
    """

    proba: Floats
    value: Floats
    price: Floats
    bill: Floats
    rounds: Indices
    bought_at: Indices

    @classmethod
    def of(
        cls,
        network: Network,
        encoder: Encoder,
        offers: Offers,
        strategy: Strategy,
        codes: Codes,
        tariff: Tariff,
    ) -> "Paths":
        """Run cases that have nothing on file."""
        paths = cls.planned(network, encoder, offers, strategy, codes)
        paths._correct_bills(offers, tariff)
        return paths

    @classmethod
    def off_plan(cls, network: Network, encoder: Encoder, offers: Offers, codes: Codes) -> "Paths":
        """Run each case twice: with its first order down, and with some values on file."""
        n, width = len(codes), len(offers.features)
        on_file = np.random.default_rng(0).random((2 * n, width)) < offers.tuning.trial_on_file
        on_file[:n] = False
        outage = np.arange(2 * n) < n
        return cls.planned(
            network, encoder, offers, Strategy(), np.tile(codes, (2, 1)), on_file, outage
        )

    @classmethod
    def planned(
        cls,
        network: Network,
        encoder: Encoder,
        offers: Offers,
        strategy: Strategy,
        codes: Codes,
        on_file: Mask | bool = False,
        outage: Mask | None = None,
    ) -> "Paths":
        """Run cases at the planned prices. Those in an ``outage`` cannot have their first order."""
        rows, known = np.arange(len(codes)), np.tile(offers.free, (len(codes), 1)) | on_file
        progress, steps = Progress(offers, strategy, known, known.copy()), list[Any]()
        unknown, up = np.zeros(known.shape, np.intp), np.ones((len(rows), len(offers)), bool)
        while True:
            proba, values = network.predict(encoder.inputs(codes, known), alone=False)
            is_open = offers.count(~known) > 0
            if outage is not None and not len(steps):
                up[outage] = ~progress.next_order(rows, values, is_open).chosen[outage]
            order = progress.next_order(rows, values, is_open & up)
            steps.append((proba.astype(np.float32), order.value, order.price, order.waits))
            unknown += ~known
            if not (placed := np.asarray(order.chosen.any(axis=1))).any():
                break
            progress.record(rows, order, placed)
            known |= offers.delivered(order.chosen)
        proba, value, price, waits = map(np.array, zip(*steps, strict=True))
        trips = np.maximum(waits, price > 0)
        return cls(
            proba=proba,
            value=value,
            price=np.maximum(price, offers.least_price),
            bill=price.cumsum(axis=0) - price,
            rounds=trips.cumsum(axis=0) - trips,
            bought_at=unknown,
        )

    def stakes(self, loss: Loss) -> Stakes:
        """Return the stakes of every step and case, in one line."""
        return Stakes.of(self.proba.reshape(-1, len(loss.costs)).astype(np.float64), loss)

    def run(self, rule: Rule) -> tuple[Indices, Indices]:
        """Return the step at which each case stops, and its action."""
        stakes, shape = self.stakes(rule.loss), self.value.shape
        proba = self.proba.reshape(-1, len(rule.loss.costs))
        going = rule.goes_on(proba, stakes, self.value.ravel(), self.price.ravel())
        stops = going.reshape(shape).argmin(axis=0)
        return stops, at_steps(stakes.action.reshape(shape), stops)

    def bought(self, stops: Indices, offers: Offers, n_features: int) -> Mask:
        """Mark, among all the model's features, what cases that stop at some steps have."""
        bought = np.zeros((len(stops), n_features), bool)
        bought[:, offers.features] = self.bought_at <= stops[:, None]
        return bought

    def rebilled(self, offers: Offers, tariff: Tariff) -> "Paths":
        """Return the same paths, billed under other prices."""
        prices = tariff.list_prices[offers.features]
        bill = np.array([(self.bought_at <= step) @ prices for step in range(len(self.bill))])
        paths = attrs.evolve(self, bill=bill, rounds=self.rounds.copy())
        paths._correct_bills(offers, tariff)
        return paths

    def take(self, cases: Indices) -> "Paths":
        """Return the paths of some cases."""
        by_step = attrs.asdict(self, recurse=False)
        bought_at = by_step.pop("bought_at")[cases]
        taken = {key: table.take(cases, axis=1) for key, table in by_step.items()}
        return Paths(**taken, bought_at=bought_at)

    def export(self) -> State:
        """Return the state that :meth:`restore` reads."""
        small = {key: getattr(self, key).astype(np.int16) for key in ("rounds", "bought_at")}
        return attrs.asdict(self, recurse=False) | small

    @classmethod
    def restore(cls, saved: Saved, n_cases: int, n_features: int) -> "Paths":
        """Rebuild the paths from a model file."""
        value = finite(saved, "value", [None, n_cases], most=1)
        proba = finite(saved, "proba", [*value.shape, saved.n_classes], most=1)
        sound = len(value) and value.min() >= 0 and not value[-1].any() and proba.min() >= 0
        saved.require(bool(sound), "the held-out paths are invalid")
        return cls(
            proba=proba.astype(np.float32),
            value=value,
            price=finite(saved, "price", value.shape, most=MODERATE, positive=True),
            bill=finite(saved, "bill", value.shape, most=MODERATE),
            rounds=saved.indices("rounds", value.shape, 2**15),
            bought_at=saved.indices("bought_at", [n_cases, n_features], len(value) + 1),
        )

    def _correct_bills(self, offers: Offers, tariff: Tariff) -> None:
        """Ask the cost model for the bills, unless the planned ones match it on some paths."""
        planned = self.bill.copy(), self.rounds.copy()
        for case, bought_at in enumerate(self.bought_at):
            if case == offers.tuning.checked_bills and all(
                np.allclose(*pair, atol=0)
                for pair in zip(planned, (self.bill, self.rounds), strict=True)
            ):
                return
            sets = [offers.features[bought_at <= step].tolist() for step in range(len(self.bill))]
            self.bill[0, case] = tariff.price(sets[0])
            for step, (had, has) in enumerate(pairwise(sets)):
                adds = sorted(set(has).difference(had))
                self.bill[step + 1, case] = self.bill[step, case] + tariff.price(adds, had)
                self.rounds[step + 1, case] = self.rounds[step, case] + tariff.round_trips(
                    adds, had
                )


def at_steps(table: NDArray[Any], steps: NDArray[Any]) -> NDArray[Any]:
    """Return each case's entry at its own step."""
    return np.asarray(table[steps, np.arange(table.shape[1])])

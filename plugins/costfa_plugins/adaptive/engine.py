"""The network with its held-out paths: all that is fitted whatever the goal."""

from collections.abc import Sequence
from functools import cached_property

import attrs
import numpy as np

from costfa.plugin import Cases, Floats, Indices, Mask, Outcomes, Saved, Shuffle, State, Tariff
from costfa_plugins._checks import MODERATE, finite, rows_and_groups
from costfa_plugins.adaptive.acquisition import Strategy, strategies
from costfa_plugins.adaptive.encoding import UNIT, Codes, Encoder
from costfa_plugins.adaptive.family import RuleFamily
from costfa_plugins.adaptive.network import Network
from costfa_plugins.adaptive.offers import Offers
from costfa_plugins.adaptive.paths import Paths, at_steps
from costfa_plugins.adaptive.run import AdaptiveRun
from costfa_plugins.adaptive.stopping import Rule


@attrs.frozen(kw_only=True, eq=False, slots=False)
class Engine:
    """Decides cases by any stopping rule, and says what that would do.

    Attributes
    ----------
    paths : sequence of Paths
        Each strategy's, on cases that the network was not fitted on.
    off_plan : Paths
        The same cases twice over: in an outage, and with values on file.
    truth, weights : ndarray
        Those cases' classes, and their weights, which sum to 1.
    rows, groups : ndarray or None
        Their positions in training, and their groups.
    surrogates : ndarray
        A made-up case for each of them.
    simulated : bool
        Whether the paths are those of the surrogates.
    """

    offers: Offers
    encoder: Encoder
    network: Network
    strategies: Sequence[Strategy]
    paths: Sequence[Paths]
    off_plan: Paths
    truth: Indices
    weights: Floats
    rows: Indices | None
    groups: Indices | None
    surrogates: Codes
    full_price: float
    simulated: bool = False

    @cached_property
    def family(self) -> RuleFamily:
        """The rules for every error cost."""
        return RuleFamily(self.paths, self.truth, self.weights, self.full_price, self.offers.tuning)

    @cached_property
    def off_plan_family(self) -> RuleFamily:
        """The same, for cases that meet an outage or have values on file."""
        truth, weights = np.tile(self.truth, 2), np.tile(self.weights / 2, 2)
        return RuleFamily([self.off_plan], truth, weights, self.full_price, self.offers.tuning)

    def run(
        self,
        rule: Rule,
        cases: Cases,
        rows: Indices,
        on_file: Mask | None,
        answered: Mask | None = None,
    ) -> None:
        """Decide some cases. The last two arguments are as :class:`AdaptiveRun` takes them."""
        if len(rows):
            parts = self.network, self.encoder, self.offers, self.strategies[rule.strategy]
            AdaptiveRun(*parts, rule, cases, rows, on_file).run(answered)

    def outcomes(self, rule: Rule, n_features: int) -> Outcomes:
        """Return what a rule does to the held-out cases."""
        paths = self.paths[rule.strategy]
        stops, actions = paths.run(rule)
        return Outcomes(
            rows=self.rows,
            truth=self.truth,
            weights=self.weights,
            groups=self.groups,
            proba=at_steps(paths.proba, stops).astype(np.float64),
            actions=actions,
            price=at_steps(paths.bill, stops),
            rounds=at_steps(paths.rounds, stops).astype(np.float64),
            bought=paths.bought(stops, self.offers, n_features),
        )

    def rebilled(self, tariff: Tariff) -> "Engine":
        """Return the engine that orders as this one does, and pays other prices."""
        return attrs.evolve(self, paths=[each.rebilled(self.offers, tariff) for each in self.paths])

    def replanned(self, tariff: Tariff) -> "Engine":
        """Return the engine that orders by other prices. The network is not fitted again."""
        old = self.offers
        offers = Offers.of(tariff, old.features.tolist(), old.tuning)
        shared = offers.own * 1.0 @ old.own.T
        either = offers.own.sum(axis=1)[:, None] + old.own.sum(axis=1) - shared
        likeness = np.column_stack([np.zeros(len(offers)), shared / either])  # Jaccard's
        heads, opening = likeness.argmax(axis=1) - 1, self.strategies[-1].opening
        parts = self.network.with_heads(heads), self.encoder, offers
        tried = strategies(
            offers, heads.tolist().index(opening) if opening in heads[heads >= 0] else -1
        )
        return attrs.evolve(
            self,
            offers=offers,
            network=parts[0],
            strategies=tried,
            paths=[Paths.of(*parts, each, self.surrogates, tariff) for each in tried],
            off_plan=Paths.off_plan(*parts, self.surrogates),
            full_price=tariff.full_price,
            simulated=True,
        )

    def shuffled(self, shuffle: Shuffle) -> "Engine":
        """Return the engine with its held-out cases in the order that a model keeps."""
        order = shuffle.order(len(self.truth), self.rows)
        return attrs.evolve(
            self,
            paths=[each.take(order) for each in self.paths],
            off_plan=self.off_plan.take(np.append(order, order + len(order))),
            truth=self.truth[order],
            weights=self.weights[order],
            rows=shuffle.rows(self.rows),
            groups=shuffle.groups(self.groups, order),
            surrogates=self.surrogates[order],
        )

    def export(self) -> State:
        """Return the state that :meth:`restore` reads."""
        state = attrs.asdict(self, recurse=False)
        state |= {key: state[key].export() for key in ("offers", "encoder", "network", "off_plan")}
        return state | {
            key: [each.export() for each in state[key]] for key in ("strategies", "paths")
        }

    @classmethod
    def restore(cls, saved: Saved) -> "Engine":
        """Rebuild the engine from a model file."""
        offers = Offers.restore(saved.nested("offers"))
        encoder = Encoder.restore(saved.nested("encoder"), len(offers.features))
        truth = saved.indices("truth", [None], saved.n_classes)
        strategies = [Strategy.restore(each, len(offers)) for each in saved.each("strategies")]
        saved.require(0 < len(strategies) == len(saved.each("paths")), "a strategy has no paths")
        saved.require(len(truth) > 0, "no case was held out")
        rows, groups = rows_and_groups(saved, len(truth))
        shape = len(truth), len(encoder.owners)
        return cls(
            rows=rows,
            groups=groups,
            surrogates=saved.indices("surrogates", shape, UNIT + 1, -UNIT).astype(np.int8),
            simulated=saved.get("simulated", bool),
            offers=offers,
            encoder=encoder,
            network=Network.restore(saved.nested("network"), len(encoder.owners), len(offers)),
            strategies=strategies,
            paths=[Paths.restore(p, len(truth), len(offers.features)) for p in saved.each("paths")],
            off_plan=Paths.restore(saved.nested("off_plan"), 2 * len(truth), len(offers.features)),
            truth=truth,
            weights=finite(saved, "weights", truth.shape, most=1, positive=True),
            full_price=float(finite(saved, "full_price", [], most=MODERATE)),
        )

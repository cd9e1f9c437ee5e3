"""What a policy keeps for the cases that are off its plan."""

from collections.abc import Mapping

import attrs
import numpy as np

from costfa.plugin import Floats, Indices, Mask, Model, Tariff
from costfa_plugins._numerics import softmax
from costfa_plugins.auto.entries import NOWHERE, Entries, by_stage
from costfa_plugins.auto.graph.stages import Graph
from costfa_plugins.auto.off_plan.correction import Correction, log_proba
from costfa_plugins.subsets.subset_cv import Features


@attrs.frozen(eq=False)
class Backup:
    """Stages for the cases that cannot have the features ``without``."""

    without: Features
    graph: Graph


def best_first(scores: Mapping[Features, float]) -> Entries:
    """Return entries that prefer the set of least loss, and any set to one that it holds."""
    sets = list(scores)
    least = [min(loss for each, loss in scores.items() if each <= own) for own in sets]
    return Entries(sets, sorted(range(len(sets)), key=lambda at: (least[at], -len(sets[at]), at)))


@attrs.frozen(eq=False)
class Fallback:
    """The backup plans, main item first, and the correction if it helps.

    ``full_price`` scales the backups' stopping problems, which are solved when first needed.
    """

    backups: tuple[Backup, ...]
    correction: Correction | None
    prior: Floats
    full_price: float

    def repriced(self, tariff: Tariff, same_orders: bool) -> "Fallback":
        """Return the fallback under other prices."""
        if same_orders:
            return self
        backups = (Backup(each.without, each.graph.rejoined(tariff)) for each in self.backups)
        return attrs.evolve(self, backups=tuple(backups), full_price=tariff.full_price)

    def proba(
        self,
        models: Mapping[Features, Model],
        sets: Entries,
        values: Floats,
        in_hand: Mask,
        gaps: Mask,
    ) -> Floats:
        """Answer from whatever is in hand of ``sets.features``.

        The best complete set's model answers, and is corrected for the further values. If a better
        set lacks only some ``gaps``, its model takes those as missing, and the two are averaged.
        """

        def answers(chosen: Indices, rows: Indices) -> Floats:
            proba = np.tile(self.prior, (len(rows), 1))
            for at, here in by_stage(chosen):
                if at != NOWHERE:
                    model = models[sets.stages[at]]
                    columns = np.searchsorted(sets.features, model.features)
                    proba[here] = model.predict_proba(values[rows[here]][:, columns])
            return proba

        bases = sets.largest(in_hand)
        proba = answers(bases, np.arange(len(values)))
        further = ~np.isnan(values) & ~sets.needs[bases]
        if not further.any():
            return proba
        margins = log_proba(proba)
        if self.correction is not None:
            shares = self.correction.shares[bases]
            rows = np.flatnonzero(further.any(axis=1) & (shares > 0))
            if len(rows):
                whole = self.correction.margins(values[rows], further[rows], margins[rows])
                margins[rows] += shares[rows, None] * whole
        if gaps.any():
            nearly = sets.largest(in_hand | gaps)
            rows = np.flatnonzero((further & sets.needs[nearly]).any(axis=1))
            margins[rows] = (margins[rows] + log_proba(answers(nearly[rows], rows))) / 2
        return np.where(further.any(axis=1, keepdims=True), softmax(margins.T), proba)

"""New cases with their labels, which turn a model's decisions into outcomes to measure."""

import attrs
import numpy as np

from costfa._base.arrays import Cells, Floats, Indices
from costfa._data.schema import Schema
from costfa._data.table import Table
from costfa._goals.amounts import read_amounts
from costfa._goals.error_costs import ErrorCosts
from costfa._goals.loss import REFERRED
from costfa._runtime.decisions import Decisions
from costfa._stats.outcomes import Outcomes


@attrs.frozen(kw_only=True, eq=False)
class LabelledCases:
    """Some cases, and all that is needed to score decisions on them.

    ``truth`` holds positions in ``classes``. Without ``costs``, mistakes are not priced.
    """

    table: Table
    schema: Schema
    classes: Cells
    truth: Indices
    weights: Floats | None = None
    groups: Indices | None = None
    costs: ErrorCosts | None = None
    refer_cost: float | None = None

    def take(self, rows: Indices) -> "LabelledCases":
        """Return some of the cases."""
        return attrs.evolve(
            self,
            table=self.table.take(rows),
            truth=self.truth[rows],
            weights=None if self.weights is None else self.weights[rows],
            groups=None if self.groups is None else self.groups[rows],
        )

    def amounts(self) -> Floats:
        """Read the columns that ``costs`` names."""
        return read_amounts(self.table, list(self.costs.columns if self.costs else ()), self.schema)

    def outcomes(self, decided: Decisions, classes: Cells, *, by_costs: bool = False) -> Outcomes:
        """Return the outcomes of a model's decisions. Their weights have a mean of 1.

        ``classes`` are the model's, which may lack some. With ``by_costs``, each case gets the
        action of least expected cost under the model's probabilities, in place of the model's own.
        """
        proba = np.zeros((len(self.truth), len(self.classes)))
        proba[:, np.searchsorted(self.classes, classes)] = decided.proba
        labels, referred = np.searchsorted(self.classes, decided.label), decided.referred
        error_costs = None
        if self.costs:
            amounts = self.amounts()
            if by_costs:
                labels, referred = self.costs.decide(proba, amounts, self.refer_cost)
            error_costs = self.costs.paid(self.truth, labels, referred, amounts, self.refer_cost)
        weights = np.ones(len(self.truth)) if self.weights is None else self.weights
        return Outcomes(
            rows=None,
            truth=self.truth,
            weights=weights / weights.mean(),
            groups=self.groups,
            proba=proba,
            actions=np.where(referred, REFERRED, labels),
            price=decided.cost,
            rounds=decided.rounds.astype(np.float64),
            wait=decided.wait if decided._has_waits else None,
            bought=decided.bought,
            error_costs=error_costs,
        )

    def relabelled(self, outcomes: Outcomes, actions: Indices) -> Outcomes:
        """Return these cases' outcomes with other actions, and what those cost."""
        error_costs = None
        if self.costs:
            referred, amounts = actions == REFERRED, self.amounts()
            error_costs = self.costs.paid(self.truth, actions, referred, amounts, self.refer_cost)
        return attrs.evolve(outcomes, actions=actions, error_costs=error_costs)

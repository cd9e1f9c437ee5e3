"""Running a model on the cases of an evaluation: as it is, without some items, or with all."""

from collections.abc import Iterable

import attrs
import numpy as np

from costfa._base.arrays import Cells
from costfa._base.messages import listing, near_miss
from costfa._data.table import Table
from costfa._estimators.labelled import LabelledCases
from costfa._evaluate.panel_outages import panels_down, with_rows
from costfa._records.log import Log
from costfa._runtime.batch import decide
from costfa._runtime.decisions import Decisions
from costfa._runtime.fitted_model import FittedModel
from costfa._runtime.input_warnings import InputWarnings
from costfa._stats.outcomes import UNKNOWN, Outcomes
from costfa.errors import DataError


@attrs.frozen(eq=False)
class Trial:
    """A model and some cases. Every run gives outcomes for the same cases, so they can be paired.

    Attributes
    ----------
    trained : FittedModel
    cases : LabelledCases
        Their table has a column for every feature.
    absent : list of str
        The features that the data had no column for. They cannot be bought.
    """

    trained: FittedModel
    cases: LabelledCases
    absent: list[str]

    @classmethod
    def of(cls, trained: FittedModel, cases: LabelledCases) -> "Trial":
        """Give the cases a blank column for each feature that they lack."""
        table = cases.table
        absent = [n for n in trained.names if n not in (*table.columns, *trained.on_file_columns)]
        if trained.needed and set(trained.needed) <= set(absent):
            hint = near_miss(trained.needed[0], (*table.names, *table.unread))
            raise DataError(
                f"{table.origin or 'X'} has none of the columns that the model buys: "
                f"{listing(trained.needed)}. {hint}Check its header."
            )
        blanks = {name: np.full(len(table), np.nan) for name in absent}
        return cls(trained, cases, absent).with_columns(blanks)

    @classmethod
    def unlabelled(cls, trained: FittedModel, table: Table) -> "Trial":
        """Return a trial that only decides, and reads no column of weights or groups."""
        cases = LabelledCases(
            table=table,
            schema=trained.schema,
            classes=trained.classes,
            truth=np.full(len(table), UNKNOWN),
            weights=np.ones(len(table)),
            groups=np.arange(len(table)),
        )
        return cls.of(trained, cases)

    def with_columns(self, columns: dict[str, Cells]) -> "Trial":
        """Return the trial with other values in some columns."""
        table = attrs.evolve(self.cases.table, columns={**self.cases.table.columns, **columns})
        return attrs.evolve(self, cases=attrs.evolve(self.cases, table=table))

    def without_unreadable(self) -> "Trial":
        """Make blanks of the cells that cannot be read, for runs that buy more than the policy."""
        columns = {}
        for coder in self.trained.coders:
            cells = self.cases.table[coder.name]
            unreadable = coder.fresh().unreadable(cells)
            if unreadable.any():
                columns[coder.name] = np.where(unreadable, np.nan, cells)
        return self.with_columns(columns)

    def decide(
        self,
        without: Iterable[str] = (),
        *,
        buy_all: bool = False,
        warnings: InputWarnings | None = None,
    ) -> Decisions:
        """Decide the cases. Whatever there is to warn of is noted in ``warnings``, or dropped."""
        table, without = self.cases.table, list(without)
        decisions = self._decide(without, buy_all, warnings)
        if isinstance(table, Log):
            for panels, rows in panels_down(self.trained, table).items():
                part = attrs.evolve(self, cases=self.cases.take(rows))
                decisions = with_rows(decisions, rows, part._decide([*without, *panels], buy_all))
        return decisions

    def _decide(
        self, without: list[str], buy_all: bool, warnings: InputWarnings | None = None
    ) -> Decisions:
        return decide(
            self.trained,
            self.cases.table,
            gaps=warnings or InputWarnings(self.trained),
            unavailable=[*self.absent, *without],
            weights=self.cases.weights,
            groups=self.cases.groups,
            buy_all=buy_all,
        )

    def outcomes(self, decisions: Decisions) -> Outcomes:
        """Score some decisions."""
        outcomes = self.cases.outcomes(decisions, self.trained.classes)
        if self.cases.groups is not None:
            return outcomes
        # Where the groups are not known, they are taken to be as large as in training.
        return attrs.evolve(outcomes, information=1 / self.trained.sampling.group_size)

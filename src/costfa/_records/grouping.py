"""What a model remembers of how its cases were sampled, and applies to new ones."""

import attrs
import numpy as np

from costfa._base.arrays import Floats, Indices
from costfa._base.messages import listing
from costfa._base.state import Saved, State
from costfa._data.codebook import Coder
from costfa._data.names import match_names
from costfa._data.schema import Schema
from costfa._data.table import Table
from costfa._records.repeated_ids import INDEX, id_columns, id_groups, joined

HIDDEN_COPIES = (
    "Many of the bought cases are exact copies of others, which were not kept together, so no "
    "accuracy can be stated. Remove the copies, or pass groups that put each with its original, "
    "and fit again with these purchases as resume."
)


@attrs.frozen
class Sampling:
    """The columns that gave the training cases their groups and their weights.

    Attributes
    ----------
    groups : tuple of str
        Empty if there were none, or if they were given as values that no column holds.
    were_found : bool
        Whether those columns were taken for ids, and not named by the user.
    group_size : float
        The mean, over the cases, of the size of a case's group.
    weights : str or None
    has_hidden_copies : bool
        Whether copies showed only once a source had sold their values.
    """

    groups: tuple[str, ...] = ()
    were_found: bool = False
    group_size: float = 1.0
    weights: str | None = None
    has_hidden_copies: bool = False

    @property
    def columns(self) -> list[str]:
        """Those that a table of new cases may have too."""
        named = [*self.groups, self.weights]
        return [name for name in named if name is not None and name != INDEX]

    def finding(self) -> str:
        """Say which ids were found."""
        verb = "looks like an id that repeats" if len(self.groups) == 1 else "look like ids"
        return (
            f"{listing(self.groups)} {verb}, so the rows that share a value were kept together: "
            "every split keeps them on one side, and intervals and certificates count them as one "
            "group. To confirm this or to group them otherwise, pass groups (--groups)."
        )

    def groups_in(self, table: Table) -> Indices | None:
        """Return new cases' groups, if their table has the columns."""
        if not self.groups or not len(table):
            return None
        columns = id_columns(table)
        names = match_names(self.groups, columns)
        if not set(names) <= set(columns):
            return None
        groups, *others = (id_groups(name, columns[name]) for name in names)
        for other in others:
            groups = joined(groups, other)
        is_counter = self.groups == (INDEX,) and groups.max() + 1 == len(groups)
        return None if is_counter else groups

    def weights_column(self, table: Table) -> str | None:
        """Return the name under which new cases have the column of weights, if they do."""
        if self.weights is None:
            return None
        (name,) = match_names([self.weights], table.names)
        return name if name in table.columns else None

    def weights_in(self, table: Table) -> Floats | None:
        """Return new cases' weights, if their table has a sound one for each."""
        name = self.weights_column(table)
        if name is None:
            return None
        weights = Coder(name, Schema(), False).numbers(table[name])
        is_sound = (np.isfinite(weights) & (weights >= 0)).all() and weights.any()
        return weights / weights.max() if is_sound else None

    def export(self) -> State:
        """Return the state that :meth:`restore` reads."""
        return attrs.asdict(self)

    @classmethod
    def restore(cls, saved: Saved) -> "Sampling":
        """Rebuild the record from a model file."""
        size = saved.get("group_size", float)
        saved.require(1 <= size < np.inf, "the size of a group is out of range")
        return cls(
            groups=tuple(map(str, saved.get("groups", list))),
            were_found=saved.get("were_found", bool),
            group_size=size,
            weights=saved.optional("weights", str),
            has_hidden_copies=saved.get("has_hidden_copies", bool),
        )


@attrs.frozen(eq=False)
class Groups:
    """Each training case's group, if there are any, and where they came from."""

    numbers: Indices | None = None
    sampling: Sampling = Sampling()

    @classmethod
    def of(cls, numbers: Indices, columns: list[str], *, were_found: bool) -> "Groups":
        """Record some groups."""
        size = float(np.bincount(numbers)[numbers].mean())
        return cls(numbers, Sampling(tuple(columns), were_found, size))

"""How the training cases were sampled: their weights, their groups, and any copies among them."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from costfa._base.arrays import Floats, Indices
from costfa._base.messages import listing, warn
from costfa._data.cells import is_blank
from costfa._data.codebook import Coder, open_coders
from costfa._data.labels import as_array
from costfa._data.schema import Schema
from costfa._data.table import Table
from costfa._records.repeated_ids import INDEX, joined, joined_ids, repeated_ids
from costfa._stats.copies import copies
from costfa.errors import DataError

FEWEST_GROUPS = 3
"""One for each fold."""


def ignoring(schema: Schema, *given: object) -> Schema:
    """Return the schema, with any of these that is a column's name left out of the features."""
    names = [each for each in given if isinstance(each, str)]
    return attrs.evolve(schema, ignore=tuple(dict.fromkeys([*schema.ignore, *names])))


def by_case(given: Any, table: Table, what: str) -> Any:
    """Return a column by its name, or else the values that were given for the cases."""
    values = table[given] if isinstance(given, str) else table.without_total(as_array(given))
    if values.shape != (len(table),):
        raise DataError(
            f"{what} should name a column, or hold one value for each of the {len(table)} cases, "
            f"but its shape is {values.shape}."
        )
    return values


def case_weights(given: Any, table: Table) -> Floats | None:
    """Check ``sample_weight``."""
    if given is None:
        return None
    name = given if isinstance(given, str) else "sample_weight"
    weights = Coder(name, Schema(), False).numbers(by_case(given, table, "sample_weight"))
    if (bad := np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))).size:
        raise DataError(
            f"{table.place(bad[0])}: {name!r} is blank, negative or no number (for {len(bad):,} "
            "cases in all). Give each case a weight of at least 0."
        )
    if not weights.any():
        raise DataError(f"Every weight in {name!r} is zero. Give some cases a positive weight.")
    return np.asarray(weights / weights.max())


def group_numbers(given: Any, table: Table) -> Indices | None:
    """Check ``groups``, and number them in the order of their first cases."""
    if given is None:
        return None
    values = by_case(np.array(given, object) if isinstance(given, list) else given, table, "groups")
    values = values.tolist()
    numbers = {group: at for at, group in enumerate(dict.fromkeys(values))}
    if any(map(is_blank, numbers)):
        place = table.place([*map(is_blank, values)].index(True))
        raise DataError(f"{place} has no group. Give it one, even if it is the only member.")
    return np.array([numbers[group] for group in values], np.intp)


def with_copies(
    table: Table, names: Sequence[str], labels: Indices, groups: Indices | None
) -> tuple[Indices | None, Floats | None]:
    """Join each row's copies into its group. If that was needed, also return 1 over their count."""
    found = copies(lambda: (table[name] for name in names if name in table.columns), labels)
    if groups is None:
        coders = open_coders(names, table, Schema())
        if ids := repeated_ids(table, coders, labels, () if found is None else [INDEX]):
            columns, groups = joined_ids(ids)
            warn(
                f"{listing(columns)} looks like an id that repeats, so the rows that share a value "
                "are kept together. To group the rows otherwise, pass groups (--groups)."
            )
    if found is None:
        return groups, None
    both = found if groups is None else joined(groups, found)
    if groups is not None and both.max() == groups.max():
        return groups, None
    warn(
        f"{len(found) - found.max() - 1:,} of the {len(found):,} cases are exact copies of others, "
        "as oversampling leaves. Each is kept with its original, and a certificate counts it once. "
        "To give some cases more say, remove the copies and use sample_weight or error_cost."
    )
    return both, 1 / np.bincount(found)[found]


def are_enough(groups: Indices | None) -> bool:
    """Say whether a group can be held out, and the rest still be cross-validated."""
    return groups is None or len(np.unique(groups)) >= FEWEST_GROUPS

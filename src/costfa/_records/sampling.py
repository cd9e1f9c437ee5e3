"""How the training cases were sampled: their weights, their groups, and any copies among them."""

from collections.abc import Collection, Sequence
from typing import Any

import attrs
import numpy as np

from costfa._base.arrays import Cells, Floats, Indices
from costfa._base.messages import warn
from costfa._data.cells import is_blank
from costfa._data.codebook import Coder
from costfa._data.labels import as_array
from costfa._data.schema import Schema
from costfa._data.suspects import like_a_repeated_id
from costfa._data.table import Table
from costfa._records.grouping import Groups
from costfa._records.repeated_ids import (
    INDEX,
    id_columns,
    joined,
    joined_ids,
    repeated_ids,
)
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


def given_groups(given: Any, table: Table, features: Collection[str]) -> Groups:
    """Check ``groups``, and find the column that holds them, for a model to remember."""
    if isinstance(given, Groups):
        return attrs.evolve(given, numbers=group_numbers(given.numbers, table))
    numbers = group_numbers(given, table)
    if numbers is None:
        return Groups()
    if isinstance(given, str):
        return Groups.of(numbers, [given], were_found=False)
    own, columns = getattr(given, "name", None), id_columns(table)
    if isinstance(own, str) and own and own not in columns:
        return Groups.of(numbers, [own], were_found=False)
    for name, cells in columns.items():
        if (name == own or name not in features) and _has_groups(cells, numbers):
            return Groups.of(numbers, [name], were_found=False)
    return Groups.of(numbers, [], were_found=False)


def _has_groups(cells: Cells, numbers: Indices) -> bool:
    """Say whether a column parts the cases into exactly some groups."""
    firsts = cells[np.unique(numbers, return_index=True)[1]]
    if len(firsts) == len(cells) or len(set(map(repr, firsts.tolist()))) < len(firsts):
        return False
    return list(map(repr, firsts[numbers].tolist())) == list(map(repr, cells.tolist()))


def found_groups(
    table: Table,
    coders: Sequence[Coder],
    schema: Schema,
    labels: Indices | None,
    skip: Collection[str],
) -> Groups:
    """Return the groups of the ids that repeat, in any column but those to ``skip``."""
    found = repeated_ids(table, coders, labels, skip)
    if [each.name for each in found] == [INDEX] and _copies(table, coders, labels) is not None:
        return Groups()  # Drawing a frame's rows again repeats its index, but makes no visits.
    if not found:
        return Groups()
    texts = {coder.name for coder in coders if coder.categorical} - set(schema.categorical)
    for each in found:
        if each.name in texts:
            raise DataError(like_a_repeated_id(table, each.name, "categorical"))
    columns, numbers = joined_ids(found)
    # Numbered as given groups are, so that naming the column changes nothing.
    first = np.unique(numbers, return_index=True)[1]
    return Groups.of(np.argsort(np.argsort(first))[numbers], columns, were_found=True)


def _copies(table: Table, coders: Sequence[Coder], labels: Indices | None) -> Indices | None:
    names = [coder.name for coder in coders if coder.name in table.columns]
    labels = np.zeros(len(table), np.intp) if labels is None else labels
    return copies(lambda: (table[name] for name in names), labels)


def with_copies(
    table: Table, coders: Sequence[Coder], labels: Indices, groups: Indices | None
) -> tuple[Indices | None, Floats | None]:
    """Join each row's copies into its group. If that was needed, also return 1 over their count."""
    found = _copies(table, coders, labels)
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

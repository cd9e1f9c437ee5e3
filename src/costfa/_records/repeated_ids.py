"""Finding the ids that repeat, as a patient's does over visits, when no groups were given.

A column is such an id if its name says so, or if the rows that share a value are much more alike
than other rows. For a number, those others are the rows of the next value, so that an age or a
lab value, which changes with the features smoothly, is no id. Nor is a size, whose values thin out
as they grow, and whose rows are like those of the next value.
"""

from collections.abc import Collection, Sequence
from functools import cached_property

import attrs
import numpy as np

from costfa._base.arrays import Cells, Floats, Indices
from costfa._data.cells import TIME_TYPES, as_number, is_blank
from costfa._data.codebook import Coder
from costfa._data.id_columns import (
    MANY_VALUES,
    SMALL_GROUPS,
    are_whole,
    is_id_by_name,
    is_named_as_place,
)
from costfa._data.raw_column import NotAValueError, distinct
from costfa._data.table import Table
from costfa._data.text_patterns import are_numeric_dates, date_among
from costfa.errors import DataError

INDEX = "(index)"
"""What a level of a frame's index is called if it has no name."""

_ALIKE, _MUCH_ALIKE = 0.15, 0.5
"""How much nearer an id's rows are, as a share of the usual distance: in both the features and the
label, or in one of them. Lower takes more sites and measurements for ids."""
_IDS_A_CLASS = 3  # with fewer, the column may be the label under another name
_Z = 4  # standard errors, so that chance alone hardly ever makes an id
_MOST_ROWS, _MOST_FEATURES = 4000, 40  # compared for a column: more is surer and slower
_LARGEST_GROUP = 0.2  # of the rows: a commoner value is a default, and larger groups spoil folds
_REPEATED_ROWS = 0.8  # the least share, for a feature: a measurement has many single values
_SEED = 0x1D5EED  # not 0 or 42, whose draws may be the very ones that made a table or its labels
_SMOOTH = 0.85  # a size's next value has rows within this share of the usual distance
_WIDENING = 4  # and its largest values are so many times further apart than its smallest


@attrs.frozen(eq=False)
class RepeatedId:
    """A column that ties rows together.

    Attributes
    ----------
    groups : ndarray
        Each row's group, numbered in the order of the values. A blank is a group of its own.
    likeness : float
        How much more alike its rows are than others: 0 if that is not shown, and 1 for copies.
    """

    name: str
    groups: Indices
    likeness: float


def id_columns(table: Table) -> dict[str, Cells]:
    """Return a table's columns, and the levels of its index."""
    columns = dict(table.columns)
    for level, name in enumerate(table.index_names if table.index is not None else ()):
        cells = table.index
        assert cells is not None
        if len(table.index_names) > 1:
            cells = np.fromiter((key[level] for key in cells), object, len(cells))
        columns.setdefault(INDEX if name is None else str(name), cells)
    return columns


def id_groups(name: str, cells: Cells) -> Indices:
    """Number the rows by their ids, from 0. A row without one is a group of its own."""
    values, codes = distinct(cells, name)
    blank = np.array([is_blank(value) for value in values], bool)[codes]
    codes = np.where(blank, len(values) + np.arange(len(cells)), codes)
    return np.unique(codes, return_inverse=True)[1]


def repeated_ids(
    table: Table, coders: Sequence[Coder], labels: Indices | None, skip: Collection[str] = ()
) -> list[RepeatedId]:
    """Return the repeating ids among a table's columns and index. ``coders`` read its features."""
    features = {coder.name for coder in coders}
    rows = _Rows(table, [coder for coder in coders if coder.name in table.columns], labels)
    found = []
    for name, cells in id_columns(table).items():
        column = None if name in skip else _Repeats.of(name, cells)
        if column is None:
            continue
        is_named = is_id_by_name(name, column.n_values, len(table))
        likeness = 0.0
        if column.may_be_id(is_feature=name in features) and not is_named_as_place(name):
            likeness = rows.likeness(name, column, is_feature=name in features)
        if is_named or likeness:
            found.append(RepeatedId(name, column.groups, likeness))
    return found


def joined_ids(found: Sequence[RepeatedId]) -> tuple[list[str], Indices]:
    """Return the groups that keep each of some ids together, and the names of those ids.

    Ids that cross, as patients' and doctors' do, may link nearly all the rows. One whose rows are
    not alike is then left out.
    """
    first, *others = sorted(found, key=lambda each: (-each.likeness, -each.groups.max()))
    names, groups = [first.name], first.groups
    for other in others:
        both = joined(groups, other.groups)
        largest = max(np.bincount(groups).max(), np.bincount(other.groups).max())
        if np.bincount(both).max() <= max(largest, _LARGEST_GROUP * len(both)):
            names, groups = [*names, other.name], both
        elif other.likeness >= first.likeness / 2 > 0:
            raise DataError(
                f"{first.name!r} and {other.name!r} both look like ids that repeat, and together "
                "they link too many rows to hold any out. Name the one whose values will be new "
                f"when the model is used: groups={first.name!r} (--groups {first.name!r}), or "
                f"groups={other.name!r}."
            )
    return names, groups


def joined(groups: Indices, others: Indices) -> Indices:
    """Return the smallest groups that split none of either kind, numbered from 0."""
    from scipy.sparse import coo_array, csgraph

    n = len(groups)
    links = coo_array((np.ones(n), (groups, n + others)), (2 * n, 2 * n))
    return np.unique(csgraph.connected_components(links)[1][groups], return_inverse=True)[1]


@attrs.frozen(eq=False)
class _Repeats:
    """A column of text or whole numbers in which some value repeats."""

    groups: Indices
    n_values: int
    is_number: bool
    is_spread_as_size: bool

    @classmethod
    def of(cls, name: str, cells: Cells) -> "_Repeats | None":
        if cells.dtype.kind not in "iufO":
            return None
        if cells.dtype.kind == "f" and not are_whole(cells[~np.isnan(cells)]):
            return None
        try:
            values, codes = distinct(cells, name)
        except NotAValueError:
            return None
        if len(values) == len(cells):
            return None
        read = [as_number(value) for value in values] if cells.dtype == object else values
        is_word = np.array([number is None for number in read])
        numbers = np.array(read, np.float64)
        filled = is_word | ~np.isnan(numbers)
        is_number = 2 * is_word.sum() < filled.sum()
        if _holds_measures(values, numbers[~np.isnan(numbers)], is_number=is_number):
            return None
        n_values = int(filled.sum())
        order = np.lexsort((numbers, ~filled))
        groups = np.argsort(order)[codes]
        blank = ~filled[codes]
        groups[blank] = n_values + np.arange(blank.sum())
        if groups.max() + 1 == len(cells):
            return None
        return cls(groups, n_values, bool(is_number), bool(is_number) and _thin_out(numbers))

    @property
    def has_small_groups(self) -> bool:
        return bool(np.bincount(self.groups)[self.groups].mean() <= SMALL_GROUPS)

    def may_be_id(self, *, is_feature: bool) -> bool:
        sizes = np.bincount(self.groups)
        if self.n_values < MANY_VALUES or sizes.max() > _LARGEST_GROUP * len(self.groups):
            return False
        mostly_repeats = sizes[sizes > 1].sum() >= _REPEATED_ROWS * len(self.groups)
        return not is_feature or (self.has_small_groups and mostly_repeats)

    def triples(self) -> tuple[Indices, Indices, Indices]:
        """Draw some rows; for each, another of its group; and one of another group."""
        rng, groups = np.random.default_rng([_SEED, 0]), self.groups
        order = np.lexsort((rng.random(len(groups)), groups))
        sizes = np.bincount(groups)
        starts = sizes.cumsum() - sizes
        places = rng.permutation(np.flatnonzero(sizes[groups[order]] > 1))[:_MOST_ROWS]
        own = groups[order[places]]
        mates = starts[own] + (places - starts[own] + 1) % sizes[own]
        if self.is_number:
            other = np.where(own + 1 < self.n_values, own + 1, own - 1)
        else:
            other = (own + rng.integers(1, self.n_values, len(own))) % self.n_values
        strangers = starts[other] + rng.integers(sizes[other])
        return order[places], order[mates], order[strangers]


def _thin_out(numbers: Floats) -> bool:
    """Say whether some distinct numbers lie ever further apart, as sizes do and ids do not."""
    gaps = np.diff(np.sort(numbers[~np.isnan(numbers)]))
    if len(gaps) < MANY_VALUES:
        return False
    low, middle, high = (np.median(part) for part in np.array_split(gaps, 3))
    return bool(low <= middle < high and high >= _WIDENING * low)


def _holds_measures(values: list[object], numbers: Floats, *, is_number: bool) -> bool:
    """Say whether some distinct cells are dates, times or numbers with fractions."""
    if is_number:
        return not are_whole(numbers) or are_numeric_dates(numbers)
    if any(isinstance(value, TIME_TYPES) and not is_blank(value) for value in values):
        return True
    return date_among([value for value in values if isinstance(value, str)]) is not None


@attrs.frozen(eq=False, slots=False)
class _Rows:
    """Measures how far apart rows are: in the features that are on file, and in the label."""

    _table: Table
    _coders: Sequence[Coder]
    _labels: Indices | None

    @cached_property
    def _features(self) -> list[tuple[Coder, Floats]]:
        """Some features' values, as codes of categories or as ranks between 0 and 1."""
        step = -(-len(self._coders) // _MOST_FEATURES) or 1
        return [(coder, self._scaled(coder)) for coder in self._coders[::step]]

    def _scaled(self, coder: Coder) -> Floats:
        cells = self._table[coder.name]
        if coder.categorical:
            return distinct(cells, coder.name)[1].astype(np.float64)
        numbers = coder.fresh().numbers(cells)
        return np.searchsorted(np.sort(numbers), numbers) / len(numbers)

    def _distances(self, rows: Indices, others: Indices, without: str) -> Floats:
        total = np.zeros(len(rows))
        for coder, values in self._features:
            if coder.name != without:
                apart = np.abs(values[rows] - values[others])
                total += np.where(apart > 0, 0.5, 0) if coder.categorical else apart
        return total

    def likeness(self, name: str, column: _Repeats, *, is_feature: bool) -> float:
        """Return how much more alike a column's groups are than chance, or 0 if too little."""
        if self._labels is not None and column.n_values < _IDS_A_CLASS * (self._labels.max() + 1):
            return 0.0
        rows, mates, strangers = column.triples()
        anyone = np.random.default_rng([_SEED, 1]).integers(len(self._table), size=len(rows))
        pairs, groups = (mates, strangers, anyone), column.groups[rows]
        distances = [self._distances(rows, others, name) for others in pairs]
        if column.is_spread_as_size and distances[1].mean() < _SMOOTH * distances[2].mean():
            return 0.0
        alike = _gain(groups, *distances)
        if alike >= _MUCH_ALIKE:
            return alike
        # A feature, or a column of large groups, may well predict the label and be no id.
        if is_feature or not column.has_small_groups or self._labels is None:
            return 0.0
        differs = (self._labels[rows] != self._labels[others] for others in pairs)
        same_label = _gain(groups, *(each.astype(np.float64) for each in differs))
        if same_label >= _MUCH_ALIKE or min(alike, same_label) >= _ALIKE:
            return max(alike, _ALIKE)
        return 0.0


def _gain(groups: Indices, mates: Floats, strangers: Floats, anyone: Floats) -> float:
    """Return how much nearer mates are than strangers, or 0 if chance may explain it."""
    groups = np.unique(groups, return_inverse=True)[1]
    gains = np.bincount(groups, strangers - mates) / np.bincount(groups)
    if len(gains) < MANY_VALUES / 2 or gains.mean() <= _Z * gains.std() / np.sqrt(len(gains)):
        return 0.0
    return float(gains.mean() / max(anyone.mean(), gains.mean()))

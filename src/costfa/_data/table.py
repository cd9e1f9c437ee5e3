"""Named columns of cases, taken from any frame or array."""

import numbers
from collections import Counter, deque
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import MAXYEAR, MINYEAR
from typing import Any, overload

import attrs
import narwhals as nw
import numpy as np

from costfa._base.arrays import MAX_EXACT_INTEGER, Cells, Indices, Mask
from costfa._base.messages import listing, nearest
from costfa._data.cells import as_number
from costfa._data.names import match_names
from costfa._data.totals import adds_up, names_total
from costfa.errors import DataError

_OUT_OF_PYTHONS_RANGE = (OverflowError, ValueError, NotImplementedError)  # as for the year 10000


@attrs.frozen(eq=False, repr=False)
class Table:
    """Named columns of equal length. It can be passed wherever a frame can.

    Attributes
    ----------
    columns : mapping of str to ndarray
        A numeric array with NaN for blanks, or an object array with None for them.
    n_cases : int
    categorical : frozenset of str
        Columns known to hold categories, whatever their values look like.
    declared : frozenset of str
        Those of them that a frame's dtype or a file's format calls categories.
    named : bool
        False if the names were made up for an array's columns.
    index : ndarray or None
        The pandas index.
    library : str or None
        The dataframe library that it came from.
    origin : str or None
        The file that it came from.
    lines : ndarray or None
        Each case's line in that file.
    unread : tuple of str
        That file's columns that were not read.
    index_names : tuple
        The name of each level of the pandas index, or None.
    faults : mapping of str to str
        Why some of a frame's columns cannot be read. That is an error only if one is used.
    had_total : bool
        Whether the frame's last row was a row of sums, and was left out.
    coded : mapping of str to ndarray
        For some of a file's columns, marks the cells that are results even if they are blank,
        such as the code "haemolysed".
    not_ordered : frozenset of str or None
        For a file that shows what was ordered, as a long one does, its tests. Their other blanks
        were never ordered, nor was a priced feature that has no column.
    checked : bool
        Whether its columns have been searched for ids, dates and units, and have had the
        spellings of their categories merged.
    """

    columns: Mapping[str, Cells]
    n_cases: int
    categorical: frozenset[str] = frozenset()
    named: bool = True
    index: Cells | None = None
    library: str | None = None
    origin: str | None = None
    lines: Indices | None = None
    unread: tuple[str, ...] = ()
    declared: frozenset[str] = frozenset()
    index_names: tuple[object, ...] = ()
    checked: bool = False
    coded: Mapping[str, Mask] = attrs.Factory(dict)
    faults: Mapping[str, str] = attrs.Factory(dict)
    had_total: bool = False
    not_ordered: frozenset[str] | None = None

    @property
    def names(self) -> tuple[str, ...]:
        """The columns' names, in order."""
        return tuple(self.columns)

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of cases and of columns."""
        return self.n_cases, len(self.columns)

    def __len__(self) -> int:
        return self.n_cases

    def __repr__(self) -> str:
        return f"<Table of {self.n_cases} cases: {listing(self.columns)}>"

    def __iter__(self) -> Iterator[str]:
        return iter(self.columns)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Cells:
        cells = [np.empty((len(self), 0)), *self.columns.values()]
        return np.asarray(np.column_stack(cells), dtype)

    @overload
    def __getitem__(self, key: str) -> Cells: ...
    @overload
    def __getitem__(self, key: slice | Cells | list[int]) -> "Table": ...
    def __getitem__(self, key: Any) -> "Cells | Table":
        """Return a column by its name, or the cases at a slice, some positions or a mask."""
        if isinstance(key, tuple) and len(key) == 2 and key[1] is Ellipsis:  # scikit-learn's way
            key = key[0]
        if isinstance(key, slice) or (np.ndim(key) == 1 and np.asarray(key).dtype.kind in "biu"):
            return self.take(np.arange(len(self))[key])
        self._require(key)
        if key in self.faults:
            raise DataError(self.faults[key])
        return self.columns[key]

    def _require(self, name: str) -> None:
        if not isinstance(name, str) or name not in self.columns:
            others = [other for other in (*self.names, *self.unread) if other != name]
            raise DataError(
                f"{self.origin or 'The table'} has no column {name!r}. {nearest(name, others)}"
            )

    def drop(self, *names: str) -> "Table":
        """Return the table without some columns."""
        for name in names:
            self._require(name)
        kept = {name: cells for name, cells in self.columns.items() if name not in names}
        return attrs.evolve(self, columns=kept)

    def take(self, rows: Indices) -> "Table":
        """Return the cases at some positions."""
        return attrs.evolve(
            self,
            columns={name: cells[rows] for name, cells in self.columns.items()},
            n_cases=len(rows),
            had_total=False,
            index=None if self.index is None else self.index[rows],
            lines=None if self.lines is None else self.lines[rows],
            coded={name: marks[rows] for name, marks in self.coded.items()},
        )

    def renamed(self, names: Sequence[str]) -> "Table":
        """Return the table with new names for its columns, in order."""
        new = dict(zip(self.names, names, strict=True))
        tests = self.not_ordered
        return attrs.evolve(
            self,
            not_ordered=tests and frozenset(new[name] for name in tests if name in new),
            columns={new[name]: cells for name, cells in self.columns.items()},
            categorical=frozenset(new[name] for name in self.categorical if name in new),
            declared=frozenset(new[name] for name in self.declared if name in new),
            coded={new[name]: marks for name, marks in self.coded.items() if name in new},
            faults={new[name]: fault for name, fault in self.faults.items() if name in new},
        )

    def spelt_as(self, known: Iterable[str]) -> "Table":
        """Return the table with its columns under the known spellings of their names."""
        names = match_names(self.names, known)
        for name, count in Counter(names).items():
            if count > 1:
                alike = [old for old, new in zip(self.names, names, strict=True) if new == name]
                raise DataError(f"The columns {listing(alike)} both name {name!r}. Keep one.")
        return self if tuple(names) == self.names else self.renamed(names)

    def without_total(self, by_row: Cells) -> Cells:
        """Return an array that was given beside the frame, without its entry for a row of sums."""
        is_longer = by_row.shape[:1] == (len(self) + 1,)
        return by_row[:-1] if self.had_total and is_longer else by_row

    def place(self, row: int) -> str:
        """Say where a case is, for a message."""
        if self.lines is not None and self.not_ordered is not None:  # It may take several lines.
            return f"{self.origin}, the case at line {self.lines[row]}"
        if self.lines is not None:
            return f"{self.origin}, line {self.lines[row]}"
        return f"row {row}" if self.index is None else f"case {self.index[row]}"


def column_name(key: object) -> str:
    """Name a column; one known only by its number is ``x0``, ``x1`` and so on."""
    return f"x{key}" if isinstance(key, numbers.Integral) else str(key)


def as_table(data: Any, ids: Any = None) -> Table:
    """Take the columns of a pandas, polars or Arrow frame, or of a 2-D array.

    A last row of sums is left out, if one of its cells, its index or the last of ``ids`` names it.
    """
    if isinstance(data, Table):
        return data
    table = _from_any(data)
    if len(table) < 3:
        return table
    row = {name: cells[-1] for name, cells in table.columns.items()}
    names = list(row.values())
    if table.index is not None:
        names.append(table.index[-1])
    if isinstance(ids, Collection) and getattr(ids, "ndim", 1) == 1:
        names += deque(ids, maxlen=1)
    if names_total(names) and adds_up(row, _sums(table[:-1])):
        return attrs.evolve(table[:-1], had_total=True)
    return table


def _sums(table: Table) -> dict[str, float]:
    sums = {}
    for name, cells in table.columns.items():
        numbers = list(map(as_number, cells)) if cells.dtype == object else cells
        if cells.dtype != object or None not in numbers:
            sums[name] = float(np.nansum(np.array(numbers, float)))
    return sums


def _from_any(data: Any) -> Table:
    if nw.dependencies.is_pandas_dataframe(data):
        return _from_pandas(data)
    if type(data).__name__ == "RecordBatch":
        import pyarrow as pa

        data = pa.Table.from_batches([data])
    if nw.dependencies.is_pyarrow_table(data):
        names = data.column_names
        return _from_frame(nw.from_native(data.select(_firsts(names)), eager_only=True), names)
    frame = nw.from_native(data, eager_only=True, pass_through=True)
    if isinstance(frame, nw.DataFrame):
        return _from_frame(frame, frame.columns)
    return _from_array(data)


def _firsts(names: Sequence[str]) -> list[int]:
    """Return where each name first stands."""
    return sorted({name: at for at, name in reversed(list(enumerate(names)))}.values())


def make_frame(columns: Mapping[str, Any], library: str | None) -> Any:
    """Build a frame in the given library, or else in the first one that is installed."""
    from importlib.util import find_spec

    backend: Any = library or next(filter(find_spec, ("pandas", "polars", "pyarrow")), None)
    if backend is None:
        raise DataError("Making a frame needs a dataframe library. Install pandas or polars.")
    return nw.from_dict(dict(columns), backend=backend).to_native()


def _from_pandas(data: Any) -> Table:
    names = [column_name(key) for key in data.columns]
    frame = data.set_axis(names, axis="columns")
    if len(set(names)) < len(names):
        frame = frame.iloc[:, _firsts(names)]
    table = _from_frame(nw.from_native(frame, eager_only=True), names)
    named = not all(isinstance(key, numbers.Integral) for key in data.columns)
    by_position = names == [column_name(j) for j in range(len(names))]
    return attrs.evolve(
        table,
        index=data.index.to_numpy(),
        index_names=tuple(data.index.names),
        named=named or not by_position,
    )


def series_cells(series: nw.Series[Any]) -> Cells:
    """Return a column as numbers if NumPy can hold them exactly, and else as objects."""
    dtype = series.dtype
    if dtype.is_numeric() and dtype not in (nw.Int128, nw.UInt128):
        cells = series.to_numpy()
        if cells.dtype.kind in "iu" or (
            cells.dtype.kind == "f"
            and not (dtype.is_integer() and (np.abs(cells) >= MAX_EXACT_INTEGER).any())
        ):
            return cells
    if dtype in (nw.Date, nw.Datetime):  # polars would panic, and raise no Exception
        years = series.dt.year().drop_nulls()
        if not years.is_between(MINYEAR, MAXYEAR).all():
            raise OverflowError(f"a year is outside {MINYEAR} to {MAXYEAR}")
    return np.fromiter(series.to_list(), dtype=object, count=len(series))


def _from_frame(frame: nw.DataFrame[Any], given_names: Sequence[str]) -> Table:
    columns: dict[str, Cells] = {}
    categorical = set()
    faults = {
        name: f"The table repeats the column {name!r}. Rename or drop one."
        for name, count in Counter(given_names).items()
        if count > 1
    }
    for name, dtype in frame.schema.items():
        try:
            columns[name] = series_cells(frame.get_column(name))
        except _OUT_OF_PYTHONS_RANGE as error:
            columns[name] = np.full(len(frame), np.nan)
            faults[name] = (
                f"{name!r} holds a value that Python cannot hold ({error}). Turn the column into "
                f"numbers, or leave it out with schema={{'ignore': [{name!r}]}}."
            )
        if dtype in (nw.Categorical, nw.Enum):
            categorical.add(name)
    declared, library = frozenset(categorical), frame.implementation.value
    return Table(columns, len(frame), declared, declared=declared, library=library, faults=faults)


def _from_array(data: Any) -> Table:
    if hasattr(data, "toarray"):
        raise DataError("Sparse input is not supported. Pass X.toarray().")
    try:
        array = np.asarray(data)
    except ValueError as error:
        raise DataError("X has rows of different lengths. Give every case each column.") from error
    if array.dtype.kind == "c":
        raise DataError("Complex data not supported. Pass real numbers or categories.")
    if array.dtype.kind not in "fiub":
        array = np.asarray(data, dtype=object)
    if array.ndim == 0:
        raise DataError(
            f"X must be a frame or a 2-D array, not a {type(data).__name__}. Make a frame of it: "
            "collect a lazy one, or read a file with costfa.read_table."
        )
    if array.ndim != 2:
        raise DataError(
            f"X must be a frame or a 2-D array of cases by features, not a {array.ndim}-D "
            f"{type(data).__name__}. Reshape your data, with X.reshape(1, -1) for a single case."
        )
    if isinstance(data, np.ma.MaskedArray):
        array = np.where(np.ma.getmaskarray(data), np.nan, array)
    columns = {column_name(j): array[:, j] for j in range(array.shape[1])}
    return Table(columns, len(array), named=False)

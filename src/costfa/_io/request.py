"""What a caller asks of a file."""

import re
from collections.abc import Collection, Iterable, Mapping

import attrs

from costfa._data.id_columns import is_named_as_id
from costfa._data.names import name_key
from costfa._data.schema import Schema
from costfa._io.layout import Layout
from costfa._io.long_form import LongForm

_UNITS = re.compile(
    r"((result|value|test|lab|observation)_?)?(units?|uom)"
    r"(_?(of_?measure(ment)?|name|code|cd|source_value))?"
)


def _names(given: Iterable[str]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given)


def _names_or_all(given: Iterable[str] | None) -> tuple[str, ...] | None:
    return None if given is None else _names(given)


@attrs.frozen(kw_only=True)
class Request:
    """Which columns to read, and how. A header takes the spelling of any name given here.

    Attributes
    ----------
    layout, schema, text, only
        As for :func:`costfa.read_table`.
    expected : tuple of str
        Further names to look for. None has to be in the file.
    categories : mapping of str to collection of str or None
        A model's categories, by column. A cell that is one of them is kept as written.
    mixed : bool
        Columns outside ``text`` may hold both numbers and words, as a lab's results do. They come
        back as text in which ``1.234,5`` has become ``1234.5``, and ``<0,01`` ``<0.01``.
    short_rows : bool
        A line may leave out its last cells, as in a price list typed by hand.
    blank_rows : bool
        A row of empty cells between cases is a case, since cases are known by their positions.
    with_ids : bool
        Beyond ``only``, the columns that are named like ids are read too, as ignored ones are.
    long : LongForm or None
        The columns of a table that has one row a result. The other names may then be tests'.
    """

    layout: Layout = attrs.field(factory=Layout)
    schema: Schema = attrs.field(factory=Schema)
    text: tuple[str, ...] = attrs.field(default=(), converter=_names)
    expected: tuple[str, ...] = attrs.field(default=(), converter=_names)
    only: tuple[str, ...] | None = attrs.field(default=None, converter=_names_or_all)
    categories: Mapping[str, Collection[str] | None] = attrs.field(factory=dict)
    mixed: bool = False
    short_rows: bool = False
    blank_rows: bool = False
    with_ids: bool = False
    long: LongForm | None = None

    @property
    def asked_for(self) -> tuple[str, ...]:
        """The names of the columns that the caller looks for."""
        return (*self.expected, *(self.only or ()), *self.text)

    @property
    def known(self) -> tuple[str, ...]:
        """Every name that the caller gave. The first spelling of a name wins."""
        long = self.long.columns if self.long else ()
        return tuple(dict.fromkeys((*self.asked_for, *long, *self.schema.names())))

    @property
    def keys(self) -> frozenset[str]:
        """The known names, in the form that headers are compared in."""
        return frozenset(map(name_key, self.known))

    def reads(self, name: str) -> bool:
        """Say whether a column is to be in the table."""
        return self.only is None or name in self.only or (self.with_ids and is_named_as_id(name))

    def wanted(self, positions: Mapping[str, int]) -> list[int]:
        """Return the places of the columns that the table is made from."""
        return [at for name, at in positions.items() if self.reads(name) or self._spreads(name)]

    def ignores(self, name: str) -> bool:
        """Say whether nothing in a column may be refused, since the caller has no use for it."""
        if self._spreads(name):
            return False
        return name in self.schema.ignore or (self.only is not None and name not in self.only)

    def _spreads(self, name: str) -> bool:
        """Say whether a column is needed to make a long table wide."""
        return self.long is not None and (name in self.long.columns or self.holds_units(name))

    def holds_units(self, name: str) -> bool:
        """Say whether a column holds the units of a long table's values."""
        if self.long is None or name in self.schema.ignore:
            return False
        if self.long.unit is not None:
            return name == self.long.unit
        is_taken = name in self.asked_for or name in self.long.columns
        return not is_taken and bool(_UNITS.fullmatch(name_key(name)))


def count_known(cells: Iterable[str], keys: frozenset[str]) -> int:
    """Count the known names in a row."""
    return len(keys.intersection(map(name_key, cells))) if keys else 0

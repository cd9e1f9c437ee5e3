"""The options that describe a long table, which has one row a result."""

from collections.abc import Sequence

import attrs

from costfa._base.messages import listing
from costfa._data.names import name_key
from costfa._io.layout import option
from costfa.errors import SettingError


@attrs.frozen
class LongForm:
    """A long table's columns, as :func:`costfa.read_table` takes them."""

    id: str
    test: str
    values: tuple[str, ...]
    times: tuple[str, ...] = ()
    keep: str | None = None
    unit: str | None = None

    @classmethod
    def parse(
        cls,
        long: Sequence[str] | None,
        id_column: str | None,
        time: str | Sequence[str] | None = None,
        keep: str | None = None,
        unit: str | None = None,
    ) -> "LongForm | None":
        """Check the options. Without ``long``, there is no form."""
        example = "long=('test', 'value') (--long test,value)"
        if long is None:
            for name, given in (("time", time), ("keep", keep), ("unit", unit)):
                if given:
                    raise SettingError(f"{name} (--{name}) is for a long table. Add {example}.")
            return None
        if isinstance(long, str) or len(long) < 2:
            raise SettingError(f"long names the columns of tests and of values, as in {example}.")
        if id_column is None:
            raise SettingError(
                "A long table needs the column that names each row's case, as in "
                f"{option('id', 'visit')}."
            )
        if keep not in (None, "first", "last"):
            raise SettingError(f"keep is {keep!r}. Give 'first' or 'last'.")
        if keep and not time:
            raise SettingError(f"keep needs the results' times, as in {option('time', 'drawn')}.")
        times = (time,) if isinstance(time, str) else tuple(time or ())
        form = cls(id_column, long[0], tuple(long[1:]), times, keep, unit)
        if len(set(map(name_key, form.columns))) < len(form.columns):
            raise SettingError(
                f"The id, test, value, time and unit of a long table are {listing(form.columns)}. "
                "Give each a column of its own."
            )
        return form

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that the options name."""
        return (self.id, self.test, *self.values, *self.times, *filter(None, [self.unit]))

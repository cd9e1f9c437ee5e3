"""What the user declares about columns."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

import attrs
import numpy as np

from costfa._base.messages import nearest
from costfa._data.cells import as_number, as_text, fold
from costfa.errors import SettingError

EVERY_COLUMN, ALL = "*", "all"


@attrs.frozen
class Schema:
    """Column types, missing-value codes, columns to ignore, and readings of text like "<0.01".

    ``missing`` and ``read_as`` are keyed by column, or by ``"*"`` for every column.
    ``not_ordered`` is None if nothing was said of it.
    """

    categorical: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    missing: Mapping[str, tuple[str, ...]] = attrs.field(factory=dict)
    read_as: Mapping[str, Mapping[str, float]] = attrs.field(factory=dict)
    not_ordered: tuple[str, ...] | Literal["all"] | None = None

    @classmethod
    def parse(cls, given: object) -> "Schema":
        """Check the ``schema`` parameter."""
        if given is None or isinstance(given, Schema):
            return given or cls()
        if not isinstance(given, Mapping):
            raise SettingError(
                f"schema must be a dict such as {{'categorical': ['sex']}}, not {given!r}."
            )
        for key in given:
            if key not in (keys := attrs.fields_dict(cls)):
                raise SettingError(f"schema has no key {key!r}. {nearest(key, keys)}")
        missing = given.get("missing", {})
        if not isinstance(missing, Mapping):
            missing = {EVERY_COLUMN: missing}
        gaps = given.get("not_ordered")
        schema = cls(
            not_ordered=gaps if gaps is None or str(gaps) == ALL else _texts(gaps),
            categorical=_texts(given.get("categorical", ())),
            numeric=_texts(given.get("numeric", ())),
            ignore=_texts(given.get("ignore", ())),
            missing={str(column): _texts(codes) for column, codes in missing.items()},
            read_as=_readings(given.get("read_as", {})),
        )
        for name in set(schema.categorical) & set(schema.numeric):
            raise SettingError(f"schema calls {name!r} both categorical and numeric. Keep one.")
        schema._refuse_chains()
        return schema

    def _refuse_chains(self) -> None:
        # A file's reader and the model both apply the schema, so twice must equal once.
        for column in {*self.missing, *self.read_as}:
            rewrites = self.rewrites(column)
            by_number = {as_number(code): reading for code, reading in rewrites.items()}
            for code, reading in rewrites.items():
                if reading is not None and by_number.get(reading, reading) != reading:
                    raise SettingError(
                        f"schema reads {code!r} as {reading:g}, which it also declares to stand "
                        f"for something else. Give {code!r} another number."
                    )

    def names(self) -> tuple[str, ...]:
        """Return every column that something is declared about."""
        named = (*self.categorical, *self.numeric, *self.ignore, *self.missing, *self.read_as)
        named += self.not_ordered if isinstance(self.not_ordered, tuple) else ()
        return tuple(name for name in dict.fromkeys(named) if name != EVERY_COLUMN)

    def check_names(self, columns: Sequence[str]) -> None:
        """Refuse a declaration about a column that does not exist."""
        for key, names in attrs.asdict(self, recurse=False).items():
            for name in () if names in (None, ALL) else names:
                if name not in columns and name != EVERY_COLUMN:
                    raise SettingError(
                        f"schema's {key!r} names {name!r}, which is not a column. "
                        + nearest(name, columns)
                    )

    def is_categorical(self, column: str) -> bool | None:
        """Return a column's declared type, or None."""
        return True if column in self.categorical else False if column in self.numeric else None

    def rewrites(self, column: str) -> dict[str, float | None]:
        """Map a column's declared codes, folded, to their number, or to None for a blank."""
        found: dict[str, float | None] = {}
        for key in (EVERY_COLUMN, column):
            found |= {fold(text): number for text, number in self.read_as.get(key, {}).items()}
            found |= {fold(code): None for code in self.missing.get(key, ())}
        return found

    def numeric_rewrites(self, column: str) -> dict[float, float]:
        """Map those of a column's codes that are numbers to their number, or to NaN for a blank."""
        found = {}
        for code, reading in self.rewrites(column).items():
            number = as_number(code)
            if number is None or math.isnan(number):
                continue
            found[number] = math.nan if reading is None else reading
            if math.isfinite(number) and not number.is_integer():
                # What -999.9 is once a float32 column has been widened.
                found.setdefault(float(np.float32(number)), found[number])
        return found

    def export(self) -> dict[str, Any]:
        """Return the plain form that :meth:`parse` reads."""
        said = {"not_ordered"} if self.not_ordered is not None else set()
        return {key: value for key, value in attrs.asdict(self).items() if value or key in said}


def _texts(given: object) -> tuple[str, ...]:
    many = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    return tuple(as_text(each) for each in many)


def _readings(given: object) -> dict[str, dict[str, float]]:
    example = "as in {'read_as': {'<0.01': 0.005}} or {'read_as': {'tsh': {'<0.01': 0.005}}}"
    if not isinstance(given, Mapping):
        raise SettingError(f"schema's 'read_as' must map text to numbers, {example}.")
    readings: dict[str, dict[str, float]] = {}
    for key, value in given.items():
        column, pairs = (key, value) if isinstance(value, Mapping) else (EVERY_COLUMN, {key: value})
        for text, reading in pairs.items():
            number = as_number(reading)
            if number is None or not math.isfinite(number):
                raise SettingError(
                    f"schema's 'read_as' must give a number for {text!r}, {example}. "
                    "To read it as a blank, list it under 'missing'."
                )
            readings.setdefault(str(column), {})[as_text(text)] = number
    return readings

"""Other libraries' options that refer to columns: read by name, and laid out again for a stage."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias

import attrs

from costfa._base.messages import listing, nearest
from costfa.errors import SettingError


@attrs.frozen
class Features:
    """The features that an option may refer to.

    Attributes
    ----------
    names : sequence of str
        In the order that positions count.
    other_order : sequence of str
        Another order that the user may have counted by. A position must mean the same in both.
    """

    names: Sequence[str]
    other_order: Sequence[str] = ()

    def find(self, option: str, column: Any) -> str:
        """Return the feature that a name or a position stands for."""
        if isinstance(column, str) and column in self.names:
            return column
        if not str(column).isdecimal():
            raise SettingError(
                f"The learner's {option} names {column!r}, which is not a feature. "
                + nearest(column, self.names)
            )
        at = int(column)
        if at >= len(self.names):
            raise SettingError(
                f"The learner's {option} refers to position {at}, but there are only "
                f"{len(self.names)} features: {listing(self.names)}. Positions count from 0."
            )
        if at < len(self.other_order) and self.other_order[at] != self.names[at]:
            raise SettingError(
                f"The learner's {option} refers to position {at}, which could be "
                f"{self.names[at]!r} or {self.other_order[at]!r}. Give the features by name: "
                "every such option takes names, or a dict by name."
            )
        return self.names[at]

    def pair(self, option: str, values: Sequence[Any], *, may_be_short: bool) -> dict[str, Any]:
        """Return a list that has a value for each feature as a dict by name."""
        too_short = len(values) < len(self.names) and not may_be_short
        if too_short or len(values) > len(self.names):
            raise SettingError(
                f"The learner's {option} has {len(values)} values, but there are "
                f"{len(self.names)} features: {listing(self.names)}. Give one for each, or a "
                "dict by name."
            )
        if len(values) == len(self.names) != len(self.other_order):  # Its length settles it.
            return dict(zip(self.names, values, strict=True))
        return {self.find(option, at): value for at, value in enumerate(values)}


@attrs.frozen
class PerColumn:
    """A value for each column, such as a monotone constraint or a penalty.

    Attributes
    ----------
    neutral : object
        The value of a column that is left out. None if every column needs its own.
    may_be_short : bool
        Whether the library takes a list that covers only the first columns.
    """

    neutral: Any = None
    may_be_short: bool = False

    def read(self, option: str, given: Any, features: Features) -> dict[str, Any]:
        if isinstance(given, str):
            given = _values_in(option, given)
        if not isinstance(given, Mapping):
            return features.pair(option, list(given), may_be_short=self.may_be_short)
        values = {features.find(option, column): value for column, value in given.items()}
        absent = [name for name in features.names if name not in values]
        if absent and self.neutral is None:
            raise SettingError(
                f"The learner's {option} lacks {listing(absent)}. Give each a value."
            )
        return values

    def for_stage(self, values: Mapping[str, Any], inputs: Sequence[str]) -> list[Any]:
        return [values.get(name, self.neutral) for name in inputs]


@attrs.frozen
class Columns:
    """Some of the columns, as names, positions or a mask."""

    def read(self, option: str, given: Any, features: Features) -> set[str]:
        if isinstance(given, str):
            given = [given] if given in features.names else given.removeprefix("name:").split(",")
        given = list(given)
        if given and all(isinstance(each, bool) for each in given):
            marks = features.pair(option, given, may_be_short=False)
            return {name for name, marked in marks.items() if marked}
        return {features.find(option, column) for column in given}

    def for_stage(self, names: set[str], inputs: Sequence[str]) -> list[int]:
        return [at for at, name in enumerate(inputs) if name in names]


@attrs.frozen
class Groups:
    """The sets of columns that may interact.

    Attributes
    ----------
    others : {"unused", "alone", "together"}
        What the library does with the columns that are in no set.
    """

    others: Literal["unused", "alone", "together"]

    def read(self, option: str, given: Any, features: Features) -> list[set[str]]:
        if isinstance(given, str):
            is_nested = "".join(given.split()).startswith("[[")  # LightGBM writes "[0,1],[2]"
            given = _json_in(option, given if is_nested else f"[{given}]")
        if not all(isinstance(group, list | tuple | set | frozenset | range) for group in given):
            raise SettingError(f"The learner's {option} is {given!r}. Give a list of lists.")
        groups = [{features.find(option, column) for column in group} for group in given]
        others = [name for name in features.names if not any(name in each for each in groups)]
        if self.others == "alone":
            groups += [{name} for name in others]
        elif self.others == "together":
            groups.append(set(others))
        return groups

    def for_stage(self, groups: list[set[str]], inputs: Sequence[str]) -> list[list[int]]:
        positions = (Columns().for_stage(group, inputs) for group in groups)
        return [each for each in positions if each]


ColumnOption: TypeAlias = PerColumn | Columns | Groups


def _values_in(option: str, text: str) -> list[Any] | dict[str, Any]:
    """Read the libraries' text forms: ``"(1,0,-1)"``, and ``"age:1,2:-1"``."""
    pieces = [piece.strip() for piece in text.strip("()[] ").split(",") if piece.strip()]
    if ":" not in text:
        return [_json_in(option, piece) for piece in pieces]
    pairs = (piece.rpartition(":") for piece in pieces)
    return {column.strip(): _json_in(option, value) for column, _, value in pairs}


def _json_in(option: str, text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError as error:
        raise SettingError(
            f"The learner's {option} holds {text!r}, which cannot be read. Give a list or a dict."
        ) from error

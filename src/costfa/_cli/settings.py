"""The estimator's parameters as flags, which win over a config file."""

import dataclasses
import inspect
import re
from collections.abc import Collection, Iterable, Sequence
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from costfa._base.atomic import expanded
from costfa._base.messages import listing
from costfa._settings.flag_text import inline, listed, pair
from costfa._settings.settings import SETTINGS, Setting, flag_name
from costfa.errors import SettingError

if TYPE_CHECKING:
    from costfa._runtime.fitted_model import FittedModel


@dataclasses.dataclass(frozen=True)
class SchemaFlags:
    """What the user declares about columns."""

    schema: Annotated[str | None, Option(metavar="TABLE", help=SETTINGS["schema"].help)] = None
    categorical: Annotated[
        list[str] | None, Option(metavar="COL,...", help="Columns that hold categories.")
    ] = None
    numeric: Annotated[
        list[str] | None, Option(metavar="COL,...", help="Columns that hold numbers.")
    ] = None
    ignore: Annotated[list[str] | None, Option(metavar="COL,...", help="Columns to leave out.")] = (
        None
    )
    missing: Annotated[
        list[str] | None,
        Option(metavar="[COL,...=]CODE", help="A code that means no value. Repeat for more."),
    ] = None
    read_as: Annotated[
        list[str] | None,
        Option(metavar="[COL,...=]TEXT=NUMBER", help="A number for text, as in 'trace=0.1'."),
    ] = None

    not_ordered: Annotated[
        list[str] | None,
        Option(metavar="COL,...", help="Columns whose blanks were never ordered; all; or none."),
    ] = None

    def over(self, base: Any) -> dict[str, Any]:
        """Return a schema's plain form, with these flags added."""
        from costfa._data.schema import EVERY_COLUMN, Schema

        given = base if self.schema is None else inline(self.schema, "--schema")
        schema = Schema.parse(given).export()
        for key, other in (("categorical", "numeric"), ("numeric", "categorical"), ("ignore", "")):
            if names := [name for each in getattr(self, key) or () for name in listed(each)]:
                schema[key] = [*schema.get(key, ()), *names]
                if other in schema:
                    schema[other] = [name for name in schema[other] if name not in names]
        if self.not_ordered is not None:
            names = [name for each in self.not_ordered for name in listed(each)]
            schema["not_ordered"] = {"all": "all", "none": []}.get(",".join(names), names)
        for each in self.missing or ():
            columns, code = _with_columns(each, EVERY_COLUMN)
            for column in columns:
                codes = schema.setdefault("missing", {})
                codes[column] = [*codes.get(column, ()), code]
        for each in self.read_as or ():
            text, number = pair(each, "--read-as", "'<0.01=0.005'")
            columns, code = _with_columns(text, EVERY_COLUMN)
            for column in columns:
                schema.setdefault("read_as", {}).setdefault(column, {})[code] = number
        return schema


def _with_columns(text: str, default: str) -> tuple[list[str], str]:
    """Part ``COL,...=CODE`` into its columns and its code. The = of <= or >= is the code's."""
    *columns, code = re.split(r"(?<![<>])=", text, maxsplit=1)
    return listed("".join(columns) or default), code


def flag(name: str, setting: Setting, spelling: str | None = None) -> inspect.Parameter:
    """Return a setting's flag, as the parameter that Typer makes it from."""
    default = "" if setting.default is None else f" The default is {setting.default}."
    option = Option(
        spelling or flag_name(name), metavar=setting.metavar, help=setting.help + default
    )
    kind: Any = list[str] | None if setting.by_class else str | None
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind, option]
    )


def signature(flags: Iterable[inspect.Parameter]) -> inspect.Signature:
    """Return that of a group of the settings' flags, with ``--config`` and the schema's flags."""
    config = flag("config", Setting("FILE", "A TOML file of these settings."))
    by_name = {each.name: each for each in (config, *flags)}
    by_name |= inspect.signature(SchemaFlags).parameters
    return inspect.Signature([each.replace(kind=each.KEYWORD_ONLY) for each in by_name.values()])


class SettingFlags:
    """One flag for each of the classifier's parameters.

    Attributes
    ----------
    config : Path or None
    columns : SchemaFlags
    texts : dict of str to str
        The other flags that were given, by their settings' names.
    """

    __signature__ = signature(flag(name, each) for name, each in SETTINGS.items())

    def __init__(self, config: str | None = None, **given: Any) -> None:
        self.config = None if config is None else expanded(config)
        about_columns = [field.name for field in dataclasses.fields(SchemaFlags)]
        self.columns = SchemaFlags(**{name: given.pop(name, None) for name in about_columns})
        self.texts = {
            name: ",".join(text) if isinstance(text, list) else text
            for name, text in given.items()
            if text is not None
        }

    def settings(self) -> dict[str, Any]:
        """Return the parameters that the config file and the flags give."""
        from costfa._compose.config import read_config
        from costfa._goals.combining import overridden

        in_file = {} if self.config is None else read_config(self.config)
        flags = {name: self._parse(name, text) for name, text in self.texts.items()}
        flags["schema"] = self.columns.over(in_file.get("schema")) or None
        return overridden(in_file, flags, self._replaced())

    def _parse(self, name: str, text: str) -> Any:
        return SETTINGS[name].parse(text, flag_name(name))

    def _replaced(self) -> Collection[str]:
        """Return the config file's goals to drop, besides the rivals of the flags."""
        return ()


class SelectorFlags(SettingFlags):
    """One flag for each of the selector's parameters."""

    __signature__ = signature(
        flag(name, each) for name, each in SETTINGS.items() if each.in_selector
    )


def with_flags(
    trained: "FittedModel", flags: SchemaFlags, others: Sequence[str] = ()
) -> "FittedModel":
    """Take the flags' codes and readings, and refuse what needs a new fit.

    ``others`` are further columns that the command reads, and that the flags may name.
    """
    reading = trained.reading(flags.over(trained.schema))
    asked, fitted = reading.schema, trained.typed_schema()
    asked.check_names([*trained.names, *trained.schema.names(), *asked.ignore, *others])
    for option, declared, fixed in (
        ("--categorical", asked.categorical, fitted.numeric),
        ("--numeric", asked.numeric, fitted.categorical),
        ("--ignore", asked.ignore, trained.needed),
    ):
        if changed := [name for name in declared if name in fixed]:
            raise SettingError(
                f"The model was trained on {listing(changed)} in another way. Fit it again with "
                f"{option}, or leave that out here."
            )
    return reading

"""The estimator's parameters as flags, which win over a config file."""

import dataclasses
import json
import re
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from costfa._base.messages import listing
from costfa.errors import SettingError

if TYPE_CHECKING:
    from costfa._runtime.fitted_model import FittedModel

_CERTIFIED = ("min_accuracy", "min_recall", "min_precision")
_RIVAL_GOALS = {
    "confidence": {"budget", *_CERTIFIED, "error_cost", "refer_cost", "objective"},
    "budget": {"confidence", *_CERTIFIED},
    "error_cost": {"confidence", "objective"},
    **{name: {"confidence", "budget", "objective"} for name in _CERTIFIED},
}
"""The goals that each flag removes from a config file."""


def _part(what: str) -> Any:
    return Option(metavar="NAME", help=what)


@dataclasses.dataclass(frozen=True)
class SchemaFlags:
    """What the user declares about columns."""

    schema: Annotated[
        str | None, Option(metavar="TABLE", help="The whole schema, as inline TOML or JSON.")
    ] = None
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
        Option(metavar="TEXT=NUMBER", help="A number for text, as in '<0.01=0.005'."),
    ] = None

    not_ordered: Annotated[
        list[str] | None,
        Option(metavar="COL,...", help="Columns whose blanks were never ordered; all; or ''."),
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
            schema["not_ordered"] = "all" if names == ["all"] else names
        for each in self.missing or ():
            columns, code = ["", *re.split(r"(?<![<>])=", each, maxsplit=1)][-2:]
            for column in listed(columns or EVERY_COLUMN):
                codes = schema.setdefault("missing", {})
                codes[column] = [*codes.get(column, ()), code]
        for each in self.read_as or ():
            text, number = _pair(each, "--read-as", "'<0.01=0.005'")
            schema.setdefault("read_as", {}).setdefault(EVERY_COLUMN, {})[text] = number
        return schema


@dataclasses.dataclass(frozen=True)
class SelectorFlags(SchemaFlags):
    """One flag for each of the selector's parameters, all of which the classifier has too."""

    prices: Annotated[
        Path | None,
        Option(metavar="FILE", help="The price list: feature,cost. Without it, all cost 1."),
    ] = None
    config: Annotated[
        Path | None, Option(metavar="FILE", help="A TOML file of these settings.")
    ] = None
    learner: Annotated[str | None, _part("The model at each stage.")] = None
    orderer: Annotated[str | None, _part("The order of buying; or features, as a,b,c.")] = None
    cost_model: Annotated[str | None, _part("How purchases are priced.")] = None
    error_cost: Annotated[
        str | None,
        Option(
            metavar="COST", help="What a mistake costs: 500, sick=500,well=20, or fraud=COL,fine=5."
        ),
    ] = None
    budget: Annotated[
        str | None, Option(metavar="PRICE", help="The mean price per new case to aim for.")
    ] = None
    max_cost: Annotated[float | None, Option(help="A hard limit on a new case's price.")] = None
    max_rounds: Annotated[int | None, Option(help="A hard limit on a new case's waits.")] = None
    train_budget: Annotated[float | None, Option(help="A hard limit on the training bill.")] = None
    random_state: Annotated[int | None, Option(help="The seed (0).")] = None
    n_jobs: Annotated[int | None, Option(help="Cores to use; -1 is all.")] = None

    def settings(self) -> dict[str, Any]:
        """Return the parameters that the config file and the flags give."""
        from costfa._compose.config import read_config
        from costfa._estimators.classifier import CostAwareClassifier

        keys = CostAwareClassifier().get_params()
        settings = {} if self.config is None else read_config(self.config, keys)
        given = {key: getattr(self, key, None) for key in keys if key != "schema"}
        flags = {key: _parse(key, value) for key, value in given.items() if value is not None}
        replaced = {rival for key in flags for rival in _RIVAL_GOALS.get(key, ())}
        settings = {key: value for key, value in settings.items() if key not in replaced}
        return settings | flags | {"schema": self.over(settings.get("schema")) or None}


@dataclasses.dataclass(frozen=True)
class SettingFlags(SelectorFlags):
    """One flag for each of the classifier's parameters."""

    method: Annotated[
        str | None,
        _part('How to train. Any part takes options as \'{name="cfa", combine="vote"}\'.'),
    ] = None
    selector: Annotated[str | None, _part("Which training cases get the next feature.")] = None
    calibrator: Annotated[str | None, _part("What corrects the stated confidence.")] = None
    stop_rule: Annotated[str | None, _part("Which new cases stop at a stage.")] = None
    confidence: Annotated[
        str | None, Option(metavar="P", help="Stop once the label has this probability.")
    ] = None
    min_accuracy: Annotated[str | None, Option(metavar="P", help="An accuracy to certify.")] = None
    min_recall: Annotated[
        list[str] | None, Option(metavar="CLASS=P", help="A class's recall to certify.")
    ] = None
    min_precision: Annotated[
        list[str] | None, Option(metavar="CLASS=P", help="A label's precision to certify.")
    ] = None
    refer_cost: Annotated[
        float | None, Option(help="The price at which a person decides a doubtful case.")
    ] = None
    objective: Annotated[
        str | None, Option(metavar="WHAT", help="What to buy for: label, or probability.")
    ] = None
    risk: Annotated[
        float | None, Option(help="The chance allowed that a certificate is wrong (0.05).")
    ] = None


def with_flags(trained: "FittedModel", flags: SchemaFlags) -> "FittedModel":
    """Take the flags' codes and readings, and refuse what only a new fit could honour."""
    reading = trained.reading(flags.over(trained.schema))
    asked, fitted = reading.schema, trained.typed_schema()
    asked.check_names([*trained.names, *trained.schema.names(), *asked.ignore])
    for flag, declared, fixed in (
        ("--categorical", asked.categorical, fitted.numeric),
        ("--numeric", asked.numeric, fitted.categorical),
        ("--ignore", asked.ignore, trained.needed),
    ):
        if changed := [name for name in declared if name in fixed]:
            raise SettingError(
                f"The model was trained on {listing(changed)} in another way. Fit it again with "
                f"{flag}, or leave that out here."
            )
    return reading


def listed(text: str) -> list[str]:
    """Split a flag's value at its commas."""
    return [each.strip() for each in text.split(",") if each.strip()]


def inline(text: str, flag: str) -> Any:
    """Read a flag's value as JSON, or else as an inline TOML table."""
    try:
        return json.loads(text)
    except ValueError:
        try:
            return tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError as error:
            raise SettingError(
                f"{flag} is {text}, which is neither JSON nor inline TOML. Write it as in "
                "'{name = \"cfa\", min_cases = 10}'."
            ) from error


def number(text: str, flag: str) -> float:
    """Read a flag's value as a number."""
    try:
        return float(text)
    except ValueError:
        raise SettingError(f"{flag} is {text!r}. Give one number, as in 0.9 or 7000.") from None


def _parse(key: str, value: Any) -> Any:
    from costfa._compose.registry import KINDS

    flag = "--" + key.replace("_", "-")
    if isinstance(value, list):
        value = ",".join(value)
    if not isinstance(value, str):
        return str(value) if isinstance(value, Path) else value
    if value.lstrip().startswith(("{", "[")):
        return inline(value, flag)
    if key in KINDS:
        return listed(value) if key == "orderer" and "," in value else value
    if key in ("min_recall", "min_precision"):
        return dict(_pair(each, flag, "sick=0.9") for each in listed(value))
    if key == "error_cost":
        if "=" not in value:
            return _cost(value, flag)
        return dict(_pair(each, flag, "sick=500", _cost) for each in listed(value))
    return value if key == "objective" else number(value, flag)


def _cost(text: str, flag: str) -> float | str:
    """Read a cost: a number, or a column's name, which starts with a letter."""
    is_column = re.match(r"\s*[^\W\d]", text) and text.strip().lower() not in ("inf", "nan")
    return text.strip() if is_column else number(text, flag)


def _pair(
    text: str, flag: str, example: str, read: Callable[[str, str], Any] = number
) -> tuple[str, Any]:
    name, _, value = text.rpartition("=")
    if not name:
        raise SettingError(f"{flag} is {text!r}. Write a name, = and a number, as in {example}.")
    return name.strip(), read(value, flag)

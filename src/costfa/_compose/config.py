"""Reading an estimator's parameters from a TOML file."""

import os
import tomllib
from typing import Any

from costfa._base.atomic import expanded
from costfa._base.messages import nearest
from costfa._compose.parts import chosen_parts
from costfa._data.schema import Schema
from costfa._io.decoding import decode
from costfa._prices.price_list import PriceList
from costfa._settings.settings import SETTINGS, Settings
from costfa.errors import DataError, SettingError


def read_config(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Return a file's settings, once its keys, parts and options are known to be valid."""
    path = expanded(path)
    try:
        settings = tomllib.loads(decode(path.read_bytes(), str(path)))
    except OSError as error:
        raise SettingError(f"Cannot read the config file {path}: {error.strerror}.") from error
    except DataError as error:
        raise SettingError(str(error)) from error
    except tomllib.TOMLDecodeError as error:
        raise SettingError(
            f'{path} is not valid TOML: {error}. Write lines such as method = "cfa", with text '
            "in quotes and / in paths."
        ) from error
    try:
        _check(settings)
    except (SettingError, DataError) as error:
        raise SettingError(f"{path}: {error}") from error
    if isinstance(settings.get("prices"), str):
        settings["prices"] = str(path.absolute().parent / expanded(settings["prices"]))
    return settings


def _check(settings: dict[str, Any]) -> None:
    """Check what needs no data now, while a message can still name the file."""
    for key in settings:
        if key in ("long", "id", "time", "keep", "unit", "outcomes"):
            raise SettingError(
                f"{key!r} describes a file of cases, and a config describes a model. Give it on "
                f"the command line, as --{key}."
            )
        if key not in SETTINGS:
            raise SettingError(f"There is no key {key!r}. {nearest(key, SETTINGS)}")
    Settings.checked(settings)
    chosen_parts(settings)
    Schema.parse(settings.get("schema"))
    prices = settings.get("prices", "")
    if isinstance(prices, dict):
        PriceList(prices)
    elif not isinstance(prices, str | list):
        raise SettingError(f"prices is {prices!r}. Give a file's path, or a table of prices.")

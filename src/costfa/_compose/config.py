"""Reading an estimator's parameters from a TOML file."""

import os
import tomllib
from collections.abc import Callable, Collection
from typing import Any

from costfa._base.atomic import expanded
from costfa._base.messages import nearest
from costfa._base.validation import amount, count, share
from costfa._compose.parts import resolve
from costfa._compose.registry import KINDS
from costfa._data.schema import Schema
from costfa._prices.price_list import PriceList
from costfa.errors import DataError, SettingError

_NUMBERS: dict[str, Callable[[object, str], float]] = {
    **dict.fromkeys(("confidence", "min_accuracy", "risk"), share),
    **dict.fromkeys(("budget", "max_cost", "train_budget", "refer_cost"), amount),
    **dict.fromkeys(("max_rounds", "random_state"), count),
}


def read_config(path: str | os.PathLike[str], keys: Collection[str]) -> dict[str, Any]:
    """Return a file's settings, once its keys, parts and options are known to be valid."""
    path = expanded(path)
    try:
        raw = path.read_bytes()
        text = raw.decode("utf-16" if raw[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
        settings = tomllib.loads(text)
    except OSError as error:
        raise SettingError(f"Cannot read the config file {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise SettingError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise SettingError(
            f'{path} is not valid TOML: {error}. Write lines such as method = "cfa", with text '
            "in quotes and / in paths."
        ) from error
    try:
        for key, value in settings.items():
            if key not in keys:
                raise SettingError(f"There is no key {key!r}. {nearest(key, keys)}")
            if key in KINDS:
                resolve(key, value)
        Schema.parse(settings.get("schema"))
        _check_values(settings)
    except (SettingError, DataError) as error:
        raise SettingError(f"{path}: {error}") from error
    if isinstance(settings.get("prices"), str):
        settings["prices"] = str(path.absolute().parent / expanded(settings["prices"]))
    return settings


def _check_values(settings: dict[str, Any]) -> None:
    """Check what needs no data now, while a message can still name the file."""
    for key, check in _NUMBERS.items():
        if key in settings:
            check(settings[key], key)
    prices = settings.get("prices", "")
    if isinstance(prices, dict):
        PriceList(prices)
    elif not isinstance(prices, str | list):
        raise SettingError(f"prices is {prices!r}. Give a file's path, or a table of prices.")

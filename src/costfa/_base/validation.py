"""Checks on settings. Each takes a value and its name, and returns the value in a standard type."""

import math
import numbers
from collections.abc import Mapping
from decimal import Decimal

from costfa.errors import SettingError


def share(given: object, name: str) -> float:
    """Check a number from 0 to 1."""
    number = _number(given)
    if not 0 <= number <= 1:
        example = f"{number / 100:g}" if 1 < number <= 100 else "0.9"
        raise SettingError(f"{name} is {given!r}. Give a number from 0 to 1, such as {example}.")
    return number


def amount(given: object, name: str, *, finite: bool = False) -> float:
    """Check an amount of money."""
    number = _number(given)
    if not number >= 0 or (finite and math.isinf(number)):
        raise SettingError(f"{name} is {given!r}. Give an amount of money: a number, at least 0.")
    return number


def count(given: object, name: str) -> int:
    """Check a whole number."""
    if not (_number(given) >= 0 and _number(given).is_integer()):
        raise SettingError(f"{name} is {given!r}. Give a whole number, at least 0.")
    return int(_number(given))


def shares_by_class(given: object, name: str) -> dict[object, float]:
    """Check a dict of a number from 0 to 1 for each of some classes."""
    if not isinstance(given, Mapping) or not given:
        raise SettingError(f"{name} is {given!r}. Name the class too, as in {{'sick': 0.9}}.")
    return {label: share(each, f"{name} for {label!r}") for label, each in given.items()}


def alert_rate(given: object, name: str) -> dict[object, float]:
    """Check a dict of one class and a share of cases that is neither 0 nor 1."""
    example = "{'fraud': 0.01}"
    if not isinstance(given, Mapping) or len(given) != 1:
        raise SettingError(f"{name} is {given!r}. Name one class and its share, as in {example}.")
    rates = shares_by_class(given, name)
    if not 0 < min(rates.values()) < 1:
        raise SettingError(
            f"{name} is {given!r}. Give a share of cases strictly between 0 and 1, as in "
            f"{example} for 1%."
        )
    return rates


def share_or_shares(given: object, name: str) -> float | dict[object, float]:
    """Check one number from 0 to 1 for every class, or a dict of them for some."""
    return shares_by_class(given, name) if isinstance(given, Mapping) else share(given, name)


def reference(given: object, name: str) -> object:
    """Check a column's name, or something that gives labels."""
    is_model = hasattr(given, "predict") or callable(given)
    if isinstance(given, str) or (is_model and not isinstance(given, type)):
        return given
    raise SettingError(
        f"{name} is a {type(given).__name__}. Give a fitted classifier, a function of a frame, or "
        "the name of the column that holds its answers."
    )


def risk(given: object, name: str) -> float:
    """Check a probability that is neither 0 nor 1."""
    number = share(given, name)
    if number in (0, 1):
        raise SettingError(
            f"{name} is {given!r}. Give a chance strictly between 0 and 1, such as 0.05."
        )
    return number


def choice(given: object, name: str, choices: tuple[str, ...]) -> str:
    """Check one of some words."""
    if given not in choices:
        raise SettingError(f"{name} is {given!r}. Give {' or '.join(map(repr, choices))}.")
    return str(given)


def seed(given: object, name: str) -> object:
    """Check a whole number, or one of NumPy's random generators."""
    return given if hasattr(given, "permutation") else count(given, name)


def cores(given: object, name: str) -> int:
    """Check a number of cores. As in joblib, a negative one counts back from all of them."""
    if not isinstance(given, numbers.Integral) or given == 0:
        raise SettingError(f"{name} is {given!r}. Give a number of cores, or -1 for all.")
    return int(given)


def _number(given: object) -> float:
    is_number = isinstance(given, numbers.Real | Decimal) and not isinstance(given, bool)
    return float(given) if is_number else math.nan  # type: ignore[arg-type]

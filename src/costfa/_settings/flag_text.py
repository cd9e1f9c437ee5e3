"""Reading a flag's text as a setting's value. Each function takes the text and the flag's name."""

import json
import re
import tomllib
from collections.abc import Callable
from typing import Any

from costfa._base.atomic import expanded
from costfa.errors import SettingError


def word(text: str, flag: str) -> str:
    """Return the text as it is."""
    return text


def path(text: str, flag: str) -> str:
    """Read a file's path."""
    return str(expanded(text))


def number(text: str, flag: str) -> float:
    """Read a number."""
    try:
        return float(text)
    except ValueError:
        raise SettingError(f"{flag} is {text!r}. Give one number, as in 0.9 or 7000.") from None


def whole_number(text: str, flag: str) -> int:
    """Read a whole number."""
    try:
        return int(text)
    except ValueError:
        raise SettingError(f"{flag} is {text!r}. Give a whole number.") from None


def part(text: str, flag: str) -> Any:
    """Read a part's name, or a table of its name and options."""
    return inline(text, flag) if _is_inline(text) else text


def part_or_list(text: str, flag: str) -> Any:
    """Read a part, or names with commas between them."""
    if "," in text and not _is_inline(text):
        return listed(text)
    return part(text, flag)


def numbers_by_class(text: str, flag: str) -> Any:
    """Read pairs such as ``sick=0.9,well=0.5``."""
    if _is_inline(text):
        return inline(text, flag)
    return dict(pair(each, flag, "sick=0.9") for each in listed(text))


def number_or_numbers(text: str, flag: str) -> Any:
    """Read one number for every class, or pairs."""
    if "=" in text or _is_inline(text):
        return numbers_by_class(text, flag)
    return number(text, flag)


def costs(text: str, flag: str) -> Any:
    """Read one cost, or pairs such as ``sick=500,well=20``."""
    if _is_inline(text):
        return inline(text, flag)
    if "=" not in text:
        return _cost(text, flag)
    return dict(pair(each, flag, "sick=500", _cost) for each in listed(text))


def inline(text: str, flag: str) -> Any:
    """Read JSON, or else an inline TOML table."""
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


def pair(
    text: str, flag: str, example: str, read: Callable[[str, str], Any] = number
) -> tuple[str, Any]:
    """Read ``name=value``."""
    name, _, value = text.rpartition("=")
    if not name:
        raise SettingError(f"{flag} is {text!r}. Write a name, = and a number, as in {example}.")
    return name.strip(), read(value, flag)


def listed(text: str) -> list[str]:
    """Split text at its commas."""
    return [each.strip() for each in text.split(",") if each.strip()]


def alternatives(text: str) -> list[str]:
    """Split text at the commas that are outside brackets."""
    items, depth = [""], 0
    for character in text:
        if character in "[{":
            depth += 1
        elif character in "]}":
            depth -= 1
        if character == "," and depth == 0:
            items.append("")
        else:
            items[-1] += character
    return [item.strip() for item in items if item.strip()]


def _is_inline(text: str) -> bool:
    return text.lstrip().startswith(("{", "["))


def _cost(text: str, flag: str) -> float | str:
    """Read a cost: a number, or a column's name, which starts with a letter."""
    is_column = re.match(r"\s*[^\W\d]", text) and text.strip().lower() not in ("inf", "nan")
    return text.strip() if is_column else number(text, flag)

"""Peter Turney's cost folders from the UCI repository, as a price list.

A folder holds ``NAME.expense`` (``feature: cost, discounted cost``) or ``NAME.cost``, and
optionally ``NAME.group`` and ``NAME.delay``.
"""

from pathlib import Path
from typing import TypeAlias

from costfa._base.messages import listing, nearest
from costfa._data.names import name_key
from costfa._io.decoding import decoded
from costfa._io.opening import opened
from costfa._io.request import Request
from costfa.errors import DataError

Entry: TypeAlias = tuple[str, str, dict[str, str | None]]
"""Where a price was read, its feature, and its columns."""

_PRICED = (".expense", ".cost")
_DELAYED = {"immediate": "false", "delayed": "true"}


def is_turney(path: Path) -> bool:
    """Say whether a path is a folder, or a file of prices in one."""
    return path.is_dir() or (path.suffix in _PRICED and path.is_file())


def turney_entries(path: Path, request: Request) -> list[Entry]:
    """Read the files that share a name with the folder's prices."""
    priced = _price_file(path)
    entries: dict[str, Entry] = {}
    for place, name, value in _pairs(priced, request):
        cost, _, discounted = (part.strip() for part in value.partition(","))
        if name_key(name) in entries:
            raise DataError(f"{place}: {name!r} already has a price. Keep one.")
        entries[name_key(name)] = place, name, {"cost": cost, "discounted_cost": discounted or None}
    if not entries:
        raise DataError(f"{priced} has no prices. Write a line such as 'age: 1.00' for each.")
    for column, suffix in (("group", ".group"), ("delayed", ".delay")):
        other = priced.with_suffix(suffix)
        for place, name, value in _pairs(other, request) if other.exists() else ():
            if name_key(name) not in entries:
                names = (each for _, each, _ in entries.values())
                raise DataError(f"{place}: {priced.name} has no {name!r}. {nearest(name, names)}")
            value = value.removesuffix(".").strip()
            if column == "delayed" and value.lower() not in _DELAYED:
                raise DataError(f"{place}: {name!r} is {value!r}. Write immediate or delayed.")
            line = entries[name_key(name)][2]
            line[column] = _DELAYED[value.lower()] if column == "delayed" else value
    return list(entries.values())


def _price_file(path: Path) -> Path:
    found = [path]
    if path.is_dir():
        folders = (path, path / "costs")
        found = [file for folder in folders for end in _PRICED for file in folder.glob(f"*{end}")]
    stems = sorted({file.stem for file in found})
    if not stems:
        raise DataError(
            f"{path} is a folder with no .expense or .cost file. Give the price list's file."
        )
    if len(stems) > 1:
        raise DataError(f"{path} holds the prices of {listing(stems)}. Give one's .cost file.")
    with_discounts = found[0].with_suffix(".expense")
    return with_discounts if with_discounts.exists() else found[0]


def _pairs(path: Path, request: Request) -> list[tuple[str, str, str]]:
    with opened(path) as content, decoded(content, request.layout.encoding) as lines:
        # As in C4.5's files, a bar starts a comment.
        texts = [(at, line.partition("|")[0].strip()) for at, line in enumerate(lines, 1)]
    texts = [(at, text) for at, text in texts if text]
    if path.suffix == ".group" and texts and ":" not in texts[0][1]:
        del texts[0]  # the list of the groups' names
    pairs = []
    for at, text in texts:
        name, _, value = (part.strip() for part in text.rpartition(":"))
        if not name or not value:
            raise DataError(
                f"{path}, line {at}: {text[:40]!r} is not a feature and its value. Write it as "
                "in 'age: 1.00'."
            )
        pairs.append((f"{path}, line {at}", name, value))
    return pairs

"""Reading ``requires`` as people write it, into the one form that is stored."""

import re
from collections.abc import Iterable, Mapping

import attrs
import numpy as np

from costfa._base.messages import near_miss
from costfa._data.cells import fold
from costfa._data.names import name_key
from costfa._data.table import column_name
from costfa._prices.grouping import NOTHING
from costfa._prices.panels import Lines
from costfa._prices.price import Price
from costfa.errors import DataError

_MARKS = r"[\s,;+&'\"\[\](){}]"
_WORD_END = re.compile(rf"(?={_MARKS}|$)")
_ENTRY_END = re.compile(r"[,;+&\n]")
_EITHER = re.compile(r"\bor\b|[|/]", re.IGNORECASE)


def as_requires(given: object) -> str:
    """Return a list of prerequisites as text."""
    if isinstance(given, set | frozenset):
        given = sorted(given, key=str)
    if isinstance(given, list | tuple | np.ndarray):
        return " + ".join(map(column_name, given))
    return str(given)


def with_exact_requires(lines: Lines, features: Iterable[str]) -> dict[str, tuple[Price, ...]]:
    """Rewrite some features' ``requires`` as exact names joined by '+', or refuse it."""
    groups = [line.group for own in lines.values() for line in own if line.group]
    names = {name_key(name): name for name in (*lines, *groups)}
    names |= {name: name for name in (*lines, *groups)}
    exact = {name: tuple(own) for name, own in lines.items()}
    for name in features:
        exact[name] = tuple(_rewritten(name, line, names) for line in lines[name])
    return exact


def _rewritten(feature: str, line: Price, names: Mapping[str, str]) -> Price:
    if "requires" not in line.extra:
        return line
    extra = dict(line.extra)
    if entries := _entries(extra.pop("requires").strip(), names, f"{line._where}{feature!r}"):
        extra["requires"] = " + ".join(dict.fromkeys(entries))
    return attrs.evolve(line, extra=extra)


def _entries(text: str, names: Mapping[str, str], subject: str) -> list[str]:
    if text == "NA" and text not in names:  # R's blank, even where sodium is called na
        return []
    if name_key(text) not in names and fold(text) in {*NOTHING, "0"}:
        return []
    entries = []
    while text:
        # The longest name wins, since one may hold a mark or a space, as 'K+' and 'free t4' do.
        starts = [text[: end.start()] for end in _WORD_END.finditer(text)]
        known = [start for start in starts if start in names or name_key(start) in names]
        if known:
            written = known[-1].strip()
            entries.append(names.get(written) or names[name_key(written)])
            text = text[len(known[-1]) :].lstrip()
        elif mark := re.match(rf"{_MARKS}|and\b", text, re.IGNORECASE):
            text = text[mark.end() :].lstrip()
        else:
            raise _unknown(_ENTRY_END.split(text)[0].strip(), names, subject)
    return entries


def _unknown(entry: str, names: Mapping[str, str], subject: str) -> DataError:
    if _EITHER.search(entry):
        return DataError(
            f"{subject} has {entry!r} under requires, which may offer a choice. costfa needs all "
            "that is listed: join the names with '+', or keep only one."
        )
    return DataError(
        f"{subject} requires {entry!r}, which is no feature, panel or group in the price list. "
        f"{near_miss(entry, names.values())}Give it a line of its own. If it is only a remark, "
        "move it to a column named 'note'."
    )

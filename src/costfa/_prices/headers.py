"""What a price list's headers mean. One that seems to affect orders is read or refused."""

import difflib
import re
from collections.abc import Sequence

import attrs

from costfa._data.cells import as_number, as_text, fold, is_blank
from costfa._prices.price import Row
from costfa._prices.terms import TERMS
from costfa.errors import DataError

AMOUNTS = ("cost", "discounted_cost", "cost_if_empty")
ORDERING = ("panel", "group", "delayed", "requires", "cost_from", "always", "never")

_OTHER_NAMES = {
    "cost": "cost|price",
    "discounted_cost": "discounted (cost|price)",
    "panel": "(panel|profile|bundle|package|battery|order ?set)s?",
    "group": "(fee )?groups?",
    "delayed": "delayed",
    "requires": "requires?|pre ?req(uisite)?s?|depends( ?on)?|dependenc(y|ies)",
    "cost_from": "(cost|price) from",
    "cost_if_empty": "(cost|price) if empty",
    "wait": "wait",
    "always": "always",
    "never": "never",
}
_FILLERS = frozenset({"test", "tests", "lab", "name", "id", "code", "is"})
_UNIT = re.compile(r"[ _]*[(\[].*[)\]]$")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_DESCRIBES = re.compile(
    r"\b(notes?|comments?|remarks?|desc|descriptions?)\b|\bcodes?$"
    r"|\b(specimen|sample|tube|volume) requir"
)
_SEEMS = {
    r"(cost|price) (from|column|if|when|on)|(empty|no ?hit|missing) (cost|price)": (
        "If it names the column of each case's price, rename it 'cost_from'. If it is the price "
        "of an empty result, rename it 'cost_if_empty'"
    ),
    r"wait(s|ing)?": "If it is the time to a result, rename it 'wait'",
    r"always|mandat\w+|compulsory|obligatory|required|must|forced?|optional|standing orders?": (
        "If it says what must be ordered, rename it 'always', and write yes or the name of a "
        "column on file. If it names prerequisites, rename it 'requires'"
    ),
    r"never|contra ?indic\w+|exclu\w+|forbid\w*|prohibit\w*|banned|avoid|restrict\w*|unless"
    r"|(dis)?allowed|(un)?available|orderable|discontinued|incompatible|conflicts?|only (if|for)"
    r"|(do )?not (order|for)": (
        "If it says what must not be ordered, rename it 'never', and write yes or the name of a "
        "column on file"
    ),
    r"discount\w*|disc|fees?|surcharges?": (
        "To share a fee, name a 'group', and give the price without the fee as 'discounted_cost'"
    ),
    r"(sub)?panels?|profiles?|bundle[ds]?|packages?|part of|included in": (
        "If it names panels, rename it 'panel' and put each panel's price under 'cost'"
    ),
    r"group(s|ed|ing)?": "If it names features that share a fee, rename it 'group'",
    r"requir\w+|pre ?req\w*|preconditions?|depend\w+|needs|after|before|follows|reflex": (
        "If it names what must be in first, rename it 'requires'"
    ),
}
"""Words in a header that seem to affect orders, each with what to do about it."""
_ALIKE = 0.8
"""The similarity at which a header is a misspelt standard one. Lower refuses more others."""


def standard_name(header: str) -> str | None:
    """Return the standard column that a header names, as ``Panel name`` and ``Price (EUR)`` do."""
    words = _words(header)
    core = " ".join(word for word in words if word not in _FILLERS)
    for name, pattern in _OTHER_NAMES.items():
        if re.fullmatch(pattern, " ".join(words) if name in (*AMOUNTS, *TERMS) else core):
            return name
    return None


def describes(header: str) -> bool:
    """Say whether a header is that of a description or a code."""
    return bool(_DESCRIBES.search(" ".join(_words(header))))


def with_standard_headers(rows: Sequence[Row]) -> tuple[list[Row], dict[str, str]]:
    """Rename the columns that are read, and refuse others that seem to affect orders.

    A column with a number on every line may be meant for a cost model, so its refusal is
    returned, by header, and not raised.
    """
    rows = [attrs.evolve(row, cells=_renamed(row)) for row in rows]
    refusals = {}
    for header in dict.fromkeys(header for row in rows for header in row.cells):
        filled = [row for row in rows if not is_blank(row.cells.get(header))]
        if header in _OTHER_NAMES or not filled:
            continue
        if advice := _advice(header, filled):
            refusals[header] = (
                f"{filled[0].where}{filled[0].name!r} has a value under {header!r}, which seems to "
                f"affect orders but would be ignored. {advice}. If it is only a description, add "
                f"'note' to its name, as in {header + '_note'!r}."
            )
            may_be_weighted = len(filled) == len(rows) and _holds_numbers(header, filled)
            if not may_be_weighted or _words(header)[0].startswith("discount"):
                raise DataError(refusals[header])
    return rows, refusals


def _words(header: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(_UNIT.sub("", header))]


def _renamed(row: Row) -> dict[str, object]:
    cells = dict(row.cells)
    for header in row.cells:
        name = standard_name(header)
        if name is not None and name not in cells:
            # A cost model may weigh a column such as 'wait (days)' under its own name.
            cells[name] = cells[header] if name in TERMS else cells.pop(header)
    return cells


def _advice(header: str, filled: Sequence[Row]) -> str | None:
    """Return what to do about a column that would be ignored, or None if that does no harm."""
    words, name = " ".join(_words(header)), standard_name(header)
    if name == "cost" or (name is not None and _says_the_same(header, name, filled)):
        return None
    if name is not None:
        return f"The list also has {name!r}, so join the two columns"
    if describes(header) or (words == "delay" and _holds_numbers(header, filled)):
        return None
    if words == "currency" and len({fold(str(row.cells[header])) for row in filled}) > 1:
        return "Give every cost in one currency"
    for pattern, advice in _SEEMS.items():
        if re.search(rf"\b({pattern})\b", words):
            return advice
    known = [*ORDERING, *AMOUNTS[1:], "mandatory", "prerequisites"]
    close = difflib.get_close_matches(words, known, n=1, cutoff=_ALIKE)
    return f"Did you mean {close[0]!r}? Rename it" if close else None


def _says_the_same(header: str, name: str, filled: Sequence[Row]) -> bool:
    """Say whether a column only repeats a standard one, as ``panel_code`` does ``panel``."""
    if any(is_blank(row.cells.get(name)) for row in filled):
        return False
    pairs = {(as_text(row.cells[header]), as_text(row.cells[name])) for row in filled}
    if name in ("panel", "group"):
        return len(pairs) == len(dict(pairs)) == len(set(dict(pairs).values()))
    return all(first == second for first, second in pairs)


def _holds_numbers(header: str, filled: Sequence[Row]) -> bool:
    # As text, so that True is no number.
    texts = [fold(str(row.cells[header])) for row in filled]
    return all(text not in ("true", "false") and as_number(text) is not None for text in texts)

"""Weka's ARFF format, dense or sparse."""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence

import attrs

from costfa._base.messages import nearest
from costfa._data.cells import BLANK_CATEGORIES, as_number, fold
from costfa._io.header import name_columns
from costfa._io.request import Request
from costfa._io.sheet import Row, Sheet, row_blocks
from costfa.errors import DataError

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]++)\s*(\S.*)", re.IGNORECASE)
_TOKEN = re.compile(rf"({_QUOTED}|[,{{}}]|%.*|[^\s,{{}}%]++)")
_SPECIAL = re.compile(r"""['"%{}]""")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_NUMERIC = ("numeric", "real", "integer")


@attrs.frozen
class _Attribute:
    name: str
    categorical: bool | None
    values: tuple[str, ...] = ()


def is_arff(start: Sequence[str]) -> bool:
    """Say whether a file's first lines, comments apart, open as ARFF does."""
    filled = list(filter(None, map(str.strip, start)))
    first = next((line for line in filled if line[0] != "%"), "@relation" if filled else "")
    return re.match(r"@(relation|attribute)(\s|$)", first, re.IGNORECASE) is not None


def arff_sheet(origin: str, start: list[str], lines: Iterator[str], request: Request) -> Sheet:
    """Read a file whose first lines, ``start``, have already been taken from ``lines``."""
    numbered = enumerate(map(str.strip, itertools.chain(start, lines)), 1)
    content = ((line, text) for line, text in numbered if text[:1] not in "%")
    attributes = []
    for line, text in content:
        keyword = text.split()[0].lower()
        if keyword == "@data":
            break
        if keyword != "@relation":
            attributes.append(_attribute(f"{origin}, line {line}", text))
    else:
        raise DataError(f"{origin} has no @data line, so it is cut off. Save or fetch it again.")
    positions = name_columns(origin, [each.name for each in attributes], request)
    declared = {
        name: categorical
        for name, at in positions.items()
        if (categorical := attributes[at].categorical) is not None
    }
    allowed = {
        at: {"": "", **{text: text for text in (*request.schema.rewrites(name), *values)}}
        for name, at in positions.items()
        if (values := attributes[at].values) and not request.ignores(name)
    }
    blocks = row_blocks(_rows(origin, content, attributes, allowed), request.wanted(positions))
    return Sheet(origin, positions, blocks, ",", declared, verbatim=True)


def _attribute(place: str, text: str) -> _Attribute:
    if (found := _ATTRIBUTE.fullmatch(text)) is None:
        raise DataError(
            f"{place}: {text[:40]!r} is not a declaration. Write '@attribute NAME TYPE' for each "
            "column, then '@data'."
        )
    name, tokens = _unquoted(found[1]), _tokens(found[2]) or [""]
    if tokens[0] == "{" and tokens[-1] == "}":
        return _Attribute(name, True, tuple(filter(None, _values(tokens[1:-1]))))
    if (kind := tokens[0].lower()) in (*_NUMERIC, "string", "date"):
        return _Attribute(name, None if kind == "string" else kind == "date")
    raise DataError(
        f"{place}: {name!r} has the type {found[2][:40]!r}, which costfa does not read. Use "
        "numeric, string, date, or a list such as {yes,no}."
    )


def _rows(
    origin: str,
    content: Iterator[tuple[int, str]],
    attributes: Sequence[_Attribute],
    allowed: dict[int, dict[str, str]],
) -> Iterator[Row]:
    zeros = [each.values[0] if each.values else "0" for each in attributes]
    for line, text in content:
        place = f"{origin}, line {line}"
        cells = _sparse(place, text, zeros) if text[0] == "{" else _dense(place, text, len(zeros))
        for at, seen in allowed.items():
            if cells[at] not in seen:
                seen[cells[at]] = _declared_value(place, cells[at], attributes[at], seen)
            cells[at] = seen[cells[at]]
        yield line, cells


def _dense(place: str, text: str, width: int) -> list[str]:
    if not _SPECIAL.search(text) and len(cells := text.split(",")) == width:
        return ["" if cell.strip() == "?" else cell for cell in cells] if "?" in text else cells
    tokens = _tokens(text)
    if "{" in tokens:
        raise DataError(f"{place}: costfa does not read weights such as {{2}}. Remove them.")
    # To Weka, commas and spaces alike only part values, so a doubled comma is no blank.
    for cells in (_values(tokens), [_unquoted(token) for token in tokens if token != ","]):
        if len(cells) == width:
            return cells
    raise DataError(
        f"{place}: {width} attributes are declared, but this line has {len(cells)} values. "
        "Write ? for a blank, and put quotes around a value that holds a comma."
    )


def _sparse(place: str, text: str, zeros: list[str]) -> list[str]:
    *tokens, last = [token for token in _tokens(text)[1:] if token != ","] or [""]
    positions = tokens[::2]
    sound = all(re.fullmatch("[0-9]{1,9}", at) and int(at) < len(zeros) for at in positions)
    if last != "}" or len(tokens) % 2 or not sound:
        raise DataError(
            f"{place}: this is not a sparse case. Write pairs of a position below {len(zeros)} "
            "and a value, as in {0 1.5, 3 yes}, with no weight after them."
        )
    cells = zeros.copy()
    for at, value in zip(positions, tokens[1::2], strict=True):
        cells[int(at)] = _unquoted(value)
    return cells


def _declared_value(place: str, cell: str, attribute: _Attribute, seen: Mapping[str, str]) -> str:
    """Return the one listed value that a cell spells in another way, or nothing for a blank."""
    if (text := cell.strip()) in seen:
        return seen[text]
    number = as_number(text)
    alike = {value for spelt, value in seen.items() if fold(spelt) == fold(text)} or {
        value for value in attribute.values if number is not None and as_number(value) == number
    }
    if len(alike) == 1:
        return alike.pop()
    if fold(text) in BLANK_CATEGORIES:
        return ""
    raise DataError(
        f"{place}: {attribute.name!r} is {text!r}, which its @attribute line does not "
        f"list. {nearest(text, attribute.values)}"
    )


def _tokens(text: str) -> list[str]:
    return [token for token in _TOKEN.findall(text) if token[0] != "%"]


def _values(tokens: Sequence[str]) -> list[str]:
    """Part tokens at the commas. Words with no comma between them are one value."""
    values: list[list[str]] = [[]]
    for token in tokens:
        if token == ",":
            values.append([])
        else:
            values[-1].append(_unquoted(token))
    return [" ".join(words) for words in values]


def _unquoted(token: str) -> str:
    if token == "?":  # the blank; in quotes it is a value
        return ""
    if len(token) < 2 or token[0] not in "'\"" or token[-1] != token[0]:
        return token
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), token[1:-1])

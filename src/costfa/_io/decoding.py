"""From bytes to text. chardet names the encoding."""

import codecs
import io
import itertools
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

import chardet

from costfa._base import limits
from costfa._base.messages import listing, warn
from costfa._io.layout import option
from costfa._io.opening import Content
from costfa.errors import DataError

_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
# Each further code page makes a wrong guess likelier: with cp1250, "Muñoz" becomes "Muńoz".
_CODE_PAGES = ("cp1252", "cp1251", "cp1253", "cp932", "gb18030")
_BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_END_OF_FILE = "\x1a"  # old Windows programs end a file with Ctrl-Z
_WORD = re.compile(r"\w{0,20}[^\x00-\x7f]\w{0,20}")
_UNDECODED = "\0"
_PIECE = 1 << 16


def _mark_undecoded(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return _UNDECODED, error.end


# Bytes that do not decode leave a mark in the text, so that the error can name their line.
codecs.register_error("costfa-mark", _mark_undecoded)


def decode(data: bytes, origin: str) -> str:
    """Return the text of a small file that has no option for its encoding, such as a config."""
    encoding = _detect(data, origin, "save the file as UTF-8")
    text = data.decode(encoding, errors="costfa-mark")
    _check(text, origin, encoding, 1, "save the file as UTF-8")
    return text


@contextmanager
def decoded(content: Content, encoding: str | None) -> Iterator[Iterator[str]]:
    """Open a file as lines that end with ``\\n``. A byte-order mark overrules ``encoding``."""
    fix = f"save the file as UTF-8, or name its encoding, as in {option('encoding', 'cp1250')}"
    start = content.start(_PIECE)
    # The first accent may be far down. Reading on also holds the file to the limits on size.
    sample = b""
    for piece in content.pieces():
        if not sample and not piece.isascii():
            sample = piece
    if encoding is None or start.startswith(_BYTE_ORDER_MARKS):
        encoding = _detect(sample or start, content.origin, fix)
    text = io.TextIOWrapper(content.rewound(), encoding, errors="costfa-mark")
    try:
        pieces = _pieces(text, content.origin, encoding, fix)
        yield itertools.chain.from_iterable(map(io.StringIO, pieces))
    except UnicodeError as error:  # the stated encoding needs a byte-order mark
        raise DataError(f"{content.origin} is not {encoding} text. To fix it, {fix}.") from error
    finally:
        text.detach()


def _detect(sample: bytes, origin: str, fix: str) -> str:
    """Name the encoding, and warn if it is a code page, since those are easily confused."""
    encoding = chardet.detect(
        sample.removesuffix(_END_OF_FILE.encode()),
        max_bytes=len(sample) + 1,
        compat_names=False,
        include_encodings=_UNICODE + _CODE_PAGES,
    )["encoding"]
    if encoding is None:
        raise DataError(
            f"{origin} is not text, nor a format that costfa reads. Save a table as CSV, TSV, "
            "xlsx, ARFF or Parquet."
        )
    if encoding in _CODE_PAGES and (words := _examples(sample.decode(encoding, "replace"))):
        warn(
            f"{origin} is not UTF-8, so its encoding was guessed to be {encoding}, which gives "
            f"{listing(words)}. If that is wrong, {fix}."
        )
    return "utf-8" if encoding == "ascii" else encoding


def _examples(text: str) -> list[str]:
    """Return words that each show a further letter, since a wrong guess gets many right."""
    words, shown = [], set[str]()
    for word in dict.fromkeys(_WORD.findall(text)):
        if new := {letter for letter in word if not letter.isascii()} - shown:
            words.append(word)
            shown |= new
    return words


def _pieces(text: TextIO, origin: str, encoding: str, fix: str) -> Iterator[str]:
    """Yield the text, some whole lines at a time."""
    line = 1
    while piece := text.read(_PIECE):
        rest = text.readline(limits.MAX_LINE_CHARACTERS)
        if len(rest) == limits.MAX_LINE_CHARACTERS:
            raise DataError(
                f"{origin} has a line of more than {limits.MAX_LINE_CHARACTERS:,} "
                "characters, which is the limit. Give each case a line of its own."
            )
        piece += rest
        if line == 1:
            piece = piece.removeprefix("\ufeff")
        if not piece.endswith("\n"):
            piece = piece.removesuffix(_END_OF_FILE) + "\n"
        _check(piece, origin, encoding, line, fix)
        line += piece.count("\n")
        yield piece


def _check(text: str, origin: str, encoding: str, first_line: int, fix: str) -> None:
    if _UNDECODED in text:
        line = first_line + text.count("\n", 0, text.index(_UNDECODED))
        raise DataError(
            f"{origin}, line {line}: this is not {encoding} text, or it holds a NUL character. "
            f"The file is damaged, is cut off, or has another encoding. To fix it, {fix}."
        )

"""Words such as "not done" among a test's results, which stand for blanks.

As a category, such a word would show a model who was tested, just as a blank would.
"""

from collections.abc import Mapping, Sequence

import attrs
import numpy as np

from costfa._base.arrays import Indices
from costfa._base.messages import listing
from costfa._data.cells import BLANK_WORDS, NOT_ORDERED_WORDS, UNKNOWN_WORDS, fold
from costfa._data.codebook import Coder
from costfa._data.raw_column import distinct
from costfa._data.schema import Schema
from costfa._data.table import Table
from costfa._records.selective_blanks import finding
from costfa.errors import DataError

_UNLESS_DECLARED = BLANK_WORDS | UNKNOWN_WORDS
"""These may also be real categories, as NA is among regions."""


def blank_words(table: Table, schema: Schema, names: Sequence[str]) -> dict[str, list[str]]:
    """Return, for each of some columns of categories, its words that stand for no value."""
    found = {}
    for name in names:
        if name not in table.columns or table[name].dtype != object:
            continue
        coder, cells = Coder(name, schema), distinct(table[name], name)[0]
        is_declared = name in schema.categorical or name in table.declared
        known = NOT_ORDERED_WORDS if is_declared else NOT_ORDERED_WORDS | _UNLESS_DECLARED
        texts = (cell for cell in cells if isinstance(cell, str) and cell.strip())
        words = sorted(text for text in texts if fold(text) in known and not coder.has_rule(text))
        if words and (is_declared or coder.guess_type(table[name])):
            found[name] = words
    return found


def with_missing(schema: Schema, words: Mapping[str, Sequence[str]]) -> Schema:
    """Return a schema that reads those words as blanks, in new cases too."""
    more = {name: (*schema.missing.get(name, ()), *own) for name, own in words.items()}
    return attrs.evolve(schema, missing={**schema.missing, **more})


def counted_words(schema: Schema, names: Sequence[str]) -> str:
    """Name the words that count as blanks in some columns, for a user who sees no blank."""
    words = sorted({word for name in names for word in schema.missing.get(name, ())})
    return f" A cell of {listing(words)} counts as a blank." if words else ""


def refuse_on_file(
    table: Table, words: Mapping[str, Sequence[str]], labels: Indices, groups: Indices | None
) -> None:
    """With a source, refuse a word that says "not ordered" or predicts the label.

    It is not read as a blank there, since a blank on file is bought.
    """
    for name, own in words.items():
        is_word = np.array([isinstance(cell, str) and cell in own for cell in table[name]])
        is_telling = finding([name], is_word[:, None], np.empty((len(table), 0)), labels, groups, 0)
        if is_telling or any(fold(word) in NOT_ORDERED_WORDS for word in own):
            raise DataError(
                f"{table.place(int(is_word.argmax()))}: {name!r} holds {listing(own)}, which may "
                "be a test that nobody ordered. A model must not learn who was tested. To have "
                f"it bought, pass schema={{'missing': {{{name!r}: {list(own)!r}}}}} "
                f"(--missing {name + '=' + own[0]!r}). If it is a real result, pass "
                "schema={'not_ordered': []} (--not-ordered none)."
            )

"""What a study adds to the coder: it refuses doubtful results, since they can still be fixed."""

import copy
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import attrs
import numpy as np

from costfa._base.arrays import Cells
from costfa._base.messages import listing
from costfa._data.categories import Spellings, merge_warning, variant_key
from costfa._data.cells import BLANK_CATEGORIES, as_number, as_text, fold
from costfa._data.censored import is_band, is_censored
from costfa._data.codebook import Coder, open_coders
from costfa._data.schema import Schema
from costfa._data.table import Table
from costfa._data.text_patterns import is_no_result
from costfa._study.inputs import Inputs
from costfa._study.study_state import Key, OrderedValue
from costfa.errors import SettingError

_ENOUGH_WORDS = 5  # to guess categories from: with fewer, failure codes pass for them


class Feature:
    """Reads the results of one feature.

    Attributes
    ----------
    coder : Coder
    categorical : bool or None
        None until something settles the type.
    guessed : bool
        Whether only the results say that it holds categories.
    """

    def __init__(self, name: str, inputs: Inputs, schema: Schema, received: Sequence[str]) -> None:
        self.name = name
        self._declared = name in schema.categorical
        self._fixed = name in inputs.categories
        self._exact = self._declared and not self._fixed
        if self._fixed:
            self.coder = Coder(name, schema, inputs.categories[name] is not None)
            self.coder.spellings = Spellings(inputs.categories[name] or ())
        else:
            (self.coder,) = open_coders([name], inputs.table, schema)
        self.categorical, self._spellings = self.coder.categorical, self.coder.spellings
        self._received = dict.fromkeys(received)
        self.guessed = False
        if not self._fixed and name not in schema.numeric and has_limits(self.coder, inputs.table):
            # A new study declares such a column numeric. Those of 0.2 took it for categories.
            self.categorical = self.guessed = True
            self._spellings = Spellings(filter(None, map(cell_text, inputs.table[name].tolist())))
        if self.categorical is None:
            numbers = [n for n in map(self.coder.number, self._received) if not math.isnan(n)]
            self.guessed = any(map(math.isinf, numbers))
            self.categorical = self.guessed if numbers else None
        if self.categorical:
            self._spellings.learn(filter(self._category, self._received))

    def read(self, text: str | None) -> float | str | None:
        """Return a number, a category, or None for no value. Unreadable text comes back as is."""
        if text is None:
            return None
        if self.categorical:
            return self._category(text)
        number = self.coder.number(text)
        return None if math.isnan(number) else text if math.isinf(number) else number

    def same(self, one: str | None, other: str | None) -> bool:
        """Say whether two results mean the same."""
        a, b = self.read(one), self.read(other)
        if not (isinstance(a, str) and isinstance(b, str)):
            return a == b
        if self._exact or {a, b} <= self._spellings.given:
            return a == b
        return variant_key(a) == variant_key(b)

    def cells(self, texts: Iterable[str | None]) -> Cells:
        """Return results as a source would give them."""
        if self._fixed and self.categorical:  # the model matches spellings by its own rules
            return np.array([self.read(text) and text for text in texts], object)
        return np.array([self.read(text) for text in texts], object if self.categorical else float)

    def reads_alike(self, other: "Feature", cells: Cells) -> bool:
        """Say whether another reader makes the same of some numbers."""
        both = self.coder.numbers(cells), other.coder.numbers(cells)
        return np.array_equal(*both, equal_nan=True)

    def vet(self, texts: Sequence[str | None]) -> tuple[dict[str, str], str | None]:
        """Return the fault of each text that cannot be taken, and a warning about the others."""
        filled = [text for text in texts if text and self.read(text) is not None]
        read = {text: self.read(text) for text in filled}
        words = {text: value for text, value in read.items() if isinstance(value, str)}
        if self.categorical:
            return self._vet_categories(words)
        if self.categorical is False:
            return {text: self._refusal(text, "holds numbers") for text in words}, None
        if any(map(is_band, words)):
            words |= {text: text for text in read if is_censored(text)}
        only_words = len(words) == len(read) and not any(map(_is_failure, words))
        if only_words and len(filled) >= _ENOUGH_WORDS:
            return {}, (
                f"{self.name!r} is taken to hold categories: {listing(sorted(words))}. If "
                f"those stand for no value, declare them with --missing. {self._merges(words)}"
            ).strip()
        kind = "is not known to hold categories"
        refused = (text for text in words if not is_censored(text))
        return {text: self._refusal(text, kind) for text in refused}, None

    def _vet_categories(self, words: Mapping[str, str]) -> tuple[dict[str, str], str | None]:
        """Do as :meth:`vet`. ``words`` has each text's category."""
        known = self._spellings.categories
        new = {text: category for text, category in words.items() if self._is_new(category)}
        has_no_codes = all(as_number(category) is None for category in known)
        faults = {}
        for text in new:
            if is_censored(text) and any(map(is_band, known)):
                continue
            is_odd = is_no_result(text) or (has_no_codes and as_number(text) is not None)
            if is_odd and not self._declared:
                faults[text] = self._refusal(text, "has had no such category")
        named = sorted({category for text, category in new.items() if known or is_no_result(text)})
        unseen = "that the model never saw" if self._fixed else "that is new to it"
        note = f"{self.name!r} has a category {unseen}: {listing(named)}. " if named else ""
        return faults, (note + self._merges(words)).strip() or None

    def _merges(self, texts: Iterable[str]) -> str:
        """Name the texts that would take an earlier spelling."""
        if self._declared or self._fixed:
            return ""
        merges = copy.deepcopy(self._spellings).learn(texts)
        return merge_warning(self.name, merges) if merges else ""

    def _is_new(self, category: str) -> bool:
        if self._exact:
            return category not in self._spellings.given and category not in self._received
        return not self._spellings.knows(category)

    def _category(self, text: str) -> str | None:
        given, key = self._spellings.given, variant_key(text)
        if self.coder.is_blank(text):
            return None
        if fold(text) in BLANK_CATEGORIES:  # NA is a category only if it is the model's, or on file
            return self._spellings.category(text) if key in map(variant_key, given) else None
        if self._exact and text not in given:
            # Programs write a column of whole numbers as 1.0 and 2.0 once it has a blank.
            return key if key in given and key.isdigit() else text
        return self._spellings.category(text)

    def _refusal(self, text: str, kind: str) -> str:
        ways = [f"as an empty result with --missing {text!r} (schema={{'missing': [{text!r}]}})"]
        if not self.categorical:
            ways.insert(
                0,
                f"as a number with --read-as {text + '=NUMBER'!r} "
                f"(schema={{'read_as': {{{text!r}: NUMBER}}}})",
            )
        elif self.guessed:
            ways.append(f"as a number with --numeric {self.name!r}")
        if self.categorical or not self._fixed:
            ways.append(f"as a category with --categorical {self.name!r}")
        return (
            f"{self.name!r} {kind}, but this value is {text!r}. Correct it, or say how to read "
            f"it: {', or '.join(ways)}."
        )


class Reading(dict[str, Feature]):
    """Each feature's reader, by name, given the results so far."""

    def __init__(self, inputs: Inputs, schema: Schema, items: Mapping[Key, OrderedValue]) -> None:
        received = defaultdict(list)
        for (_, feature), item in items.items():
            if item.value is not None:
                received[feature].append(item.value)
        names = dict.fromkeys([*inputs.prices, *inputs.table.columns])
        super().__init__({n: Feature(n, inputs, schema, received[n]) for n in names})
        self._schema = schema

    def settled(self) -> Schema:
        """Return the schema with the guessed types in it, so that no replay guesses otherwise."""
        guessed = [name for name, feature in self.items() if feature.guessed]
        return attrs.evolve(self._schema, categorical=(*self._schema.categorical, *guessed))

    def state(self, feature: str, item: OrderedValue) -> str:
        """Return ``pending``, ``delivered``, ``empty`` or ``cancelled``."""
        if item.state != "received":
            return item.state
        return "empty" if self[feature].read(item.value) is None else "delivered"


def has_limits(coder: Coder, table: Table) -> bool:
    """Say whether a column of numbers on file has a limit such as <5, with no rule for it."""
    cells = table.columns.get(coder.name)
    if coder.categorical is not False or cells is None or cells.dtype != object:
        return False
    return any(is_censored(cell) and not coder.has_rule(cell) for cell in set(cells.tolist()))


def _is_failure(text: str) -> bool:
    return is_no_result(text) and not is_censored(text)


def cell_text(cell: object) -> str | None:
    """Write a value so that it reads back the same; None if it is blank."""
    if isinstance(cell, np.floating):
        cell = float(cell)
    if not isinstance(cell, str) and (number := as_number(cell)) is not None and math.isnan(number):
        return None
    return as_text(cell) or None


def declared(inputs: Inputs, old: Schema, more: Schema) -> Schema:
    """Return a schema with more declared in it. What is said later wins."""
    attrs.evolve(more, ignore=()).check_names(list(inputs.prices))
    for name, categories in inputs.categories.items():
        if more.is_categorical(name) is (categories is None):
            kind = "numbers" if categories is None else "categories"
            raise SettingError(
                f"The model takes {name!r} as {kind}, and a study cannot change that. "
                "Use --read-as or --missing for a value that does not fit."
            )
    missing, read_as = dict(old.missing), dict(old.read_as)
    for name, readings in more.read_as.items():
        read_as[name] = {**read_as.get(name, {}), **readings}
        if name in missing:
            now_numbers = set(map(fold, readings))
            missing[name] = tuple(code for code in missing[name] if fold(code) not in now_numbers)
    for name, codes in more.missing.items():
        missing[name] = _joined(missing.get(name, ()), codes, ())
    schema = attrs.evolve(
        old,
        categorical=_joined(old.categorical, more.categorical, more.numeric),
        numeric=_joined(old.numeric, more.numeric, more.categorical),
        missing=missing,
        read_as=read_as,
    )
    return Schema.parse(schema.export())


def _joined(old: Iterable[str], more: Iterable[str], less: Sequence[str]) -> tuple[str, ...]:
    return tuple(name for name in dict.fromkeys((*old, *more)) if name not in less)

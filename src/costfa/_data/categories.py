"""Which spellings are one category, and which stay apart."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping

import numpy as np

from costfa._base.arrays import Cells
from costfa._base.messages import first_few, warn
from costfa._data.cells import as_number, as_text, fold

_GENOTYPE = re.compile(r"([a-z])\1", re.IGNORECASE)
_WHOLE = re.compile(r"(-?[0-9]+)[.,]0{1,2}")
_DECIMAL = re.compile(r"-?[0-9]+\.[0-9]+")
_LONG_DECIMAL = re.compile(r"(?=.{11})-?[0-9]{1,7}\.[0-9]+")
_MOST_MERGES_NAMED = 5


def without_float32_error(text: str) -> str:
    """Return 1.005 for 1.0049999952316284, which is that number in float32; else the text."""
    if _LONG_DECIMAL.fullmatch(text) and float(np.float32(text)) == float(text):
        return str(np.float32(text))
    return text


def category_text(cell: object) -> str:
    """Return a value as a category, whatever type of float held it."""
    return cell.strip() if isinstance(cell, str) else without_float32_error(as_text(cell))


def variant_key(text: str) -> str:
    """Return the form that the spellings of one category share in training."""
    if _GENOTYPE.fullmatch(text):  # in AA, Aa and aa, the case is the meaning
        return text
    whole = _WHOLE.fullmatch(text)
    return whole[1] if whole else fold(without_float32_error(text))


class Spellings:
    """Gives each category the spelling that it had first.

    Attributes
    ----------
    given : frozenset of str
        Categories that are already settled. They stay apart, however alike they are.
    """

    def __init__(self, given: Iterable[str] = ()) -> None:
        self.given = frozenset(given)
        self._first = {variant_key(text): text for text in sorted(self.given)}
        counts = Counter(map(variant_key, self.given))
        self._shared_keys = {key for key, count in counts.items() if count > 1}

    @property
    def categories(self) -> Collection[str]:
        """One spelling of each category so far."""
        return self._first.values()

    def knows(self, text: str) -> bool:
        """Say whether a text spells exactly one of the categories so far."""
        key = variant_key(text)
        return text in self.given or (key in self._first and key not in self._shared_keys)

    def category(self, text: str) -> str:
        """Return a text's category. A new one loses stray spaces, and 2.0 becomes 2."""
        text = text.strip()
        key = variant_key(text)
        if text in self.given or key in self._shared_keys:
            return text
        if key in self._first:
            return self._first[key]
        return key if key.lstrip("-").isdigit() else " ".join(text.split())

    def learn(self, texts: Iterable[str]) -> dict[str, str]:
        """Take in some texts, and return the category of each that joins another spelling."""
        merges = {}
        for text in texts:
            category = self.category(text)
            if self.knows(text) and category not in (text.strip(), " ".join(text.split())):
                merges[text] = category
            self._first.setdefault(variant_key(text), category)
        return merges


def commonest_first(counts: Mapping[str, int]) -> list[str]:
    """Sort texts by count. Ties go by spelling, so that the order of the cases does not matter."""
    return sorted(counts, key=lambda text: (-counts[text], len(text), text.swapcase()))


def merge_labels(labels: Cells, name: str, origin: str) -> Cells:
    """Give each label its commonest spelling, exactly as that is written."""
    texts = commonest_first(Counter(labels.tolist()))
    spellings = Spellings({variant_key(text): text for text in reversed(texts)}.values())
    if merges := spellings.learn(texts):
        warn(f"{origin}: {merge_warning(name, merges)}")
    categories = {text: spellings.category(text) for text in texts}
    return np.array([categories[text] for text in labels.tolist()], object)


def warn_of_variants(labels: Cells) -> None:
    """Warn of classes that are spellings of one another."""
    texts = [label for label in labels.tolist() if isinstance(label, str)]
    first: dict[str, str] = {}
    pairs = []
    for text in texts:
        if (other := first.setdefault(variant_key(text.strip()), text)) != text:
            pairs.append(f"{other!r} and {text!r}")
    if pairs:
        warn(
            "y has labels that differ only in letter case, spaces or format, and each is a class "
            f"of its own: {first_few(pairs, _MOST_MERGES_NAMED)}. If they mean the same, give "
            "them one spelling, as with y.str.strip().str.lower(). If not, give y a categorical "
            "dtype."
        )


def merge_warning(name: str, merges: Mapping[str, str]) -> str:
    """Say which spellings were merged, and how to keep them apart."""
    pairs = [f"{text!r} as {category!r}" for text, category in merges.items()]
    named = first_few(pairs, _MOST_MERGES_NAMED)
    return (
        f"{name!r} has spellings that were merged, reading {named}. To keep them apart, pass "
        f"schema={{'categorical': [{name!r}]}} (--categorical {name!r})."
    )


def matching_key(text: str) -> str:
    """Return the form in which a new case's text is looked up among a model's categories."""
    text = without_float32_error(text)
    return text.rstrip("0").rstrip(".") if _DECIMAL.fullmatch(text) else fold(text)


def is_reformatted_code(text: str, categories: Collection[str]) -> bool:
    """Say whether a text may be a declared numeric code, as another program writes it.

    That needs codes that are all whole, or padded alike as 1.020 and 1.005 are. Other programs
    write those as 1.0 and 1.02, whereas the codes 250.0 and 250.00 differ.
    """
    if not _DECIMAL.fullmatch(text):
        return False
    places = {len(code.partition(".")[2]) for code in categories}
    if len(places) != 1 or any(as_number(code) is None for code in categories):
        return False
    return places == {0} or (places != {1} and any(code.endswith("0") for code in categories))

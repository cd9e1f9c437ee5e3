"""Text that looks like a category and is not: dates, measurements, error codes and totals."""

import re
from collections.abc import Sequence

import numpy as np

from costfa._base.arrays import Floats
from costfa._data.cells import fold

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]m)?(?: ?(?:z|utc|[+-]\d\d(?::?\d\d)?))?"
_DATE = re.compile(
    rf"(?:\d{{4}}([-/.])\d\d?\1\d\d?|\d\d?([-/])\d\d?\2(?:\d\d){{1,2}}|\d\d?\. ?\d\d?\. ?\d{{4}}"
    rf"|\d\d\.\d\d\.\d\d|\d\d?\.?[- ]?{_MONTH}[- ,]*(?:\d\d){{1,2}}|{_MONTH} \d\d?,? \d{{4}})"
    rf"(?:[t, ]+{_TIME})?|\d\d?:\d\d:\d\d(?:\.\d+)?",
    re.IGNORECASE,
)
ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|mrn)$|^(index|row|(patient|case|record)id)$)|[a-z]I[dD]$"
)
_WITH_UNIT = re.compile(r"[-+]?\d[\d.,]*+ ?([^\d\s.,+-][^\s]*)")
_FAILURE = re.compile(
    r"#.*[!?]|qns|tnp|n\.?d\.?|[bu]?lo[dq]|bdl|lloq|err(or)?\b.*|invalid|clotted|ha?emoly[sz]\w+"
    r"|insufficient.*|no (sample|result)|time(d )?out|(service )?unavailable"
)
# These also serve as real categories, as of a loan's status or a band of income.
_STATUS = re.compile(
    r"[<>≤≥].*|fail(ed)?|pending|missing|cancell?ed|rejected|lost|not (done|tested|performed)"
)
# Excel's #DIV/0! and #NAME?, also in other languages, its ##### for a value that it cannot show,
# and LibreOffice's Err:502.
FORMULA_ERROR = re.compile(
    r"\s*(#[¡¿]?[A-ZÀ-ÞЁ-Я][A-ZÀ-ÞЁ-Я/0_]{2,}[!?]|#GETTING_DATA|#{5,}|Err:5[0-9][0-9])\s*"
)
_SAMPLE = 200  # distinct texts to look at: more is surer and slower
_FEW = 10  # up to this many texts such as "5 mg" may be doses, and so categories


def is_no_result(text: str) -> bool:
    """Say whether text is how a lab or a service reports a value that failed or is out of range."""
    return bool(_FAILURE.fullmatch(fold(text)) or _STATUS.fullmatch(fold(text)))


def is_total(text: str | None) -> bool:
    """Say whether a cell reads like the heading of a line of sums."""
    return text is not None and fold(text).rstrip(":") in ("total", "totals", "grand total", "sum")


def are_error_codes(words: Sequence[str], *, among_numbers: bool) -> bool:
    """Say whether some distinct words all report failures, and cannot be a set of categories."""
    if not words or not all(map(is_no_result, words)):
        return False
    alone = len(words) == 1 and not among_numbers
    return alone or any(_FAILURE.fullmatch(fold(word)) for word in words)


def date_among(texts: Sequence[str]) -> str | None:
    """Return an example, if most of some distinct texts are dates or times."""
    dates = list(filter(_DATE.fullmatch, sample := texts[:_SAMPLE]))
    return dates[0] if 2 * len(dates) > len(sample) else None


def are_numeric_dates(values: Floats) -> bool:
    """Say whether some whole numbers all read as dates, as 20240301 does."""
    if not len(values) or values.min() < 1900_01_01 or values.max() > 2100_12_31:
        return False
    months, days = np.divmod(values % 1_00_00, 100)
    return bool(((months >= 1) & (months <= 12) & (days >= 1) & (days <= 31)).all())


def measurement_among(texts: Sequence[str]) -> str | None:
    """Return an example, if most of some distinct texts are numbers with a unit."""
    found = list(filter(None, map(_WITH_UNIT.fullmatch, sample := texts[:_SAMPLE])))
    most = len(found) > max(_FEW, len(sample) / 2)
    return found[0][0] if most and len({each[1] for each in found}) <= 2 else None

"""Telling an id from a feature, by a column's name and by its values."""

import re

import numpy as np

from costfa._base.arrays import Floats, Indices

MANY_VALUES = 20
"""With fewer, an ordinary column is often free of repeats, and a repeating one is a category."""
SMALL_GROUPS = 20
"""An id's rows are at most so many on average. More would take in wards and sites."""

_FEWEST_PEOPLE = 3  # one for each fold
_DISTINCT = 0.8  # an id's values, as a share of its cases: lower refuses more small tables
_MANY_NAMES, _DISTINCT_IF_MANY = 100, 0.5  # a table with so many is not small
_EXPECTED_TIES = 10  # a measurement would have so many, and a counter has none
_IN_BLOCKS = 0.25  # the label changes from row to row at under this share of the chance rate
_FEWEST_CHANGES = 8  # expected by chance: with fewer, blocks prove nothing
_EARLIEST_CLOCK = 5e8  # seconds from 1970 to 1985: a later time may have a fraction
_BINS, _LEVEL = 8, 1e-4  # of the test that the label depends on a counter

_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])|[\W_]+")
_PERSON = (
    r"(patient|pat|pt|subject|subj|person|participant|customer|cust|client|user|member|account"
    r"|acct|card|cardholder|employee|student|household|family|donor|claimant|borrower|applicant)"
)
_PERSON_ID = re.compile(rf"(.* )?({_PERSON} ?(id|uuid|no|nr|nbr|number|key)|mrn|ssn|usubjid)")
_ID = re.compile(r"(.* )?(id|uuid|guid)|patient|(case|record|visit|encounter|stay)id")
_COUNTERS = ("index", "row")  # these start again where two tables were joined
_PLACE = re.compile(
    r"\b(site|ward|unit|hospital|clinic|cent(er|re)|department|dept|branch|store|region|country"
    r"|state|city|lab|type|category|icd ?\d*|dx|diagnosis|drg|cpt|mcc)( code)? id$"
)
_PERSONAL = re.compile(
    rf"({_PERSON} ?)?((full|first|last|given|family|sur) ?)?name"
    r"|(.* )?(e ?mail( address)?|(tele)?phone( number| no)?|iban)"
)


def _words(name: str) -> str:
    return _WORD_START.sub(" ", name).strip().lower()


def is_named_as_id(name: str) -> bool:
    """Say whether a name is like ``id``, ``patient_id`` or ``MRN``."""
    words = _words(name)
    return bool(_ID.fullmatch(words) or _PERSON_ID.fullmatch(words)) or words in _COUNTERS


def is_named_as_place(name: str) -> bool:
    """Say whether a name is like ``ward`` or ``icd_code``, whose values new cases will share."""
    return bool(_PLACE.search(_words(name).removesuffix(" id") + " id"))


def is_named_as_personal(name: str) -> bool:
    """Say whether a name is like ``surname`` or ``email``, whose values point to a person."""
    return bool(_PERSONAL.fullmatch(_words(name)))


def is_id_by_name(name: str, n_values: int, n_cases: int) -> bool:
    """Say whether a name, with the number of distinct values, shows an id that may repeat."""
    if _PERSON_ID.fullmatch(_words(name)):
        return n_values >= _FEWEST_PEOPLE
    many = n_values >= max(MANY_VALUES, n_cases / SMALL_GROUPS)
    return many and bool(_ID.fullmatch(_words(name))) and not is_named_as_place(name)


def are_mostly_distinct(counts: Indices) -> bool:
    """Say, from each category's count, whether nearly every case has one of its own.

    The commonest is left out, since it may stand for "unknown".
    """
    others = np.sort(counts)[:-1]
    least_share = _DISTINCT_IF_MANY if len(counts) >= _MANY_NAMES else _DISTINCT
    return len(counts) >= MANY_VALUES and bool(len(others) >= least_share * others.sum())


def are_whole(values: Floats) -> bool:
    """Say whether some values, none of them blank, are all whole numbers."""
    return bool((np.isfinite(values) & (values == np.floor(values))).all())


def is_record_number(values: Floats, labels: Indices) -> bool:
    """Say whether a column numbers the records, in an order that gives the labels away.

    The rows may have been shuffled since they were numbered.
    """
    filled = ~np.isnan(values)
    values, labels = values[filled], labels[filled]
    if len(values) < MANY_VALUES:
        return False
    if not are_whole(values) and values.min() < _EARLIEST_CLOCK:
        return False
    distinct = np.unique(values)
    if len(distinct) < max(MANY_VALUES, len(values) / SMALL_GROUPS):
        return False
    steps = np.diff(values)
    in_row_order = bool((steps >= 0).all() or (steps <= 0).all())
    never_repeats = len(distinct) == len(values)
    if not in_row_order and not never_repeats:
        return False
    labels = labels[np.argsort(values, kind="stable")]
    shares = np.bincount(labels) / len(labels)
    changes = np.count_nonzero(np.diff(labels))
    by_chance = len(labels) * (1 - shares @ shares)
    in_blocks = by_chance >= _FEWEST_CHANGES and changes < _IN_BLOCKS * by_chance
    if in_blocks and (in_row_order or changes < np.count_nonzero(shares)):
        return True
    ties_if_measured = len(values) / (3 * float(np.median(np.diff(distinct))))
    return never_repeats and ties_if_measured >= _EXPECTED_TIES and _depends_on_order(labels)


def _depends_on_order(labels: Indices) -> bool:
    from scipy.stats import chi2_contingency

    labels = np.unique(labels, return_inverse=True)[1]
    table = np.zeros((_BINS, labels.max() + 1))
    np.add.at(table, (np.arange(len(labels)) * _BINS // len(labels), labels), 1)
    return bool(chi2_contingency(table).pvalue < _LEVEL)

"""Which cases have an outcome, and whether those are a fair sample."""

from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np

from costfa._base.arrays import Cells, Floats, Indices, Mask
from costfa._data.cells import are_blank, as_text
from costfa._data.table import Table
from costfa._records.log import Log
from costfa._records.sampling import by_case, case_weights
from costfa._stats.differences import exactly, is_share_below
from costfa._stats.estimates import Proportion
from costfa.errors import DataError

_LEVEL = 0.001
"""The chance of calling a fair sample selective. Higher also catches a milder selection."""
_NEARLY_ALL = 0.9
"""The share of the audited cases that must have an outcome for them to be used alone."""
SAMPLE_THE_OTHERS = (
    "Get the outcomes of a random sample of the other cases too, and weigh each outcome by 1 over "
    "its chance (--weights, sample_weight)."
)
ADVICE = f"{SAMPLE_THE_OTHERS} Or get those of all the audited cases."


@attrs.frozen(eq=False)
class Labelled:
    """The cases whose outcomes can be used.

    Attributes
    ----------
    rows : ndarray
    n_without : int
        The cases that have no outcome.
    selection : str or None
        How the outcomes follow the decisions, if they do and no fair part of them is left.
    notes : list of str
    """

    rows: Indices
    n_without: int
    selection: str | None
    notes: list[str]

    @classmethod
    def find(cls, log: Log, y: Any, sample_weight: Any) -> "Labelled":
        """Check that having an outcome does not depend on what a log says was decided."""
        return cls.given(log.decisions, log, y, sample_weight)

    @classmethod
    def given(cls, decisions: Table, cases: Table, y: Any, sample_weight: Any) -> "Labelled":
        """Do the same for any decisions, in the columns of a log's. They need no ``time``."""
        has_outcome = have_outcomes(y, cases)
        rows = np.flatnonzero(has_outcome)
        n_without = len(cases) - len(rows)
        if not n_without:
            return cls(rows, 0, None, [])
        count = f"{n_without:,} of the {len(cases):,} cases have no outcome"
        weights = np.zeros(len(cases))
        given = case_weights(at_rows(sample_weight, cases, rows, "sample_weight"), cases.take(rows))
        weights[rows] = 1 if given is None else given
        is_due = np.ones(len(cases), bool)
        if "time" in decisions.columns:  # Later days' outcomes may be on their way.
            days = decisions["time"].astype("U10")
            is_due = np.asarray(days <= max(days[rows]))
        selection = _selection(decisions, is_due, weights)
        if selection is None:
            note = f"{count}, and are left out. The others are taken to be a fair sample."
            return cls(rows, n_without, None, [note])
        selection = f"{count}, and the others are no fair sample: {selection}."
        audited = is_due & decisions["audited"]
        is_complete = audited.any() and has_outcome[audited].mean() >= _NEARLY_ALL
        if is_complete and given is None and _selection(decisions, audited, weights) is None:
            rows = np.flatnonzero(audited & has_outcome)
            note = f"{selection} So only the {len(rows):,} audited cases with an outcome are used."
            return cls(rows, n_without, None, [note])
        return cls(rows, n_without, selection, [])


def have_outcomes(y: Any, cases: Table) -> Mask:
    """Mark the cases that have a label, and refuse cases of which none has."""
    has_outcome = ~are_blank(by_case(y, cases, "y"))
    if not has_outcome.any():
        raise DataError(f"No case of {cases.origin} has an outcome. Give a label for some.")
    return has_outcome


def without_blanks(given: Any, cases: Table, what: str) -> Any:
    """Drop an argument by case if it has blanks, as a column from a file of outcomes may."""
    if given is None or are_blank(by_case(given, cases, what)).any():
        return None
    return given


def at_rows(given: Any, cases: Table, rows: Indices, what: str) -> Any:
    """Keep some cases of an argument that is None, a column's name, or a value for each case."""
    if given is None or isinstance(given, str):
        return given
    return by_case(given, cases, what)[rows]


def labels_at(y: Any, log: Log, rows: Indices) -> Cells:
    """Return some cases' labels. Whole numbers that blanks had made floats are whole again."""
    labels: Cells = by_case(y, log, "y")[rows]
    if labels.dtype.kind == "f" and np.isfinite(labels).all() and not (labels % 1).any():
        return labels.astype(np.int64)
    return labels


def _selection(decisions: Table, among: Mask, weights: Floats) -> str | None:
    """Name a kind of decision whose share of the outcomes is clearly not its share of the cases."""
    weights, kinds = weights[among], list(_kinds(decisions[among]))
    level = _LEVEL / (2 * len(kinds))
    for words, is_kind in kinds:
        seen, true = Proportion.of(is_kind, weights), exactly(float(is_kind.mean()))
        if is_share_below(seen, true, level) or is_share_below(true, seen, level):
            return (
                f"the cases that {words} are {true.mean:.1%} of all, and {seen.mean:.1%} of "
                "those with an outcome"
            )
    return None


def _kinds(decisions: Table) -> Iterator[tuple[str, Mask]]:
    referred = np.asarray(decisions["reason"] == "referred")
    yield "were referred", referred
    labels = np.array([as_text(label) for label in decisions["label"].tolist()])
    names, counts = np.unique(labels, return_counts=True)
    for name in names[counts.argsort()].tolist():
        yield f"got the label {name!r}", (labels == name) & ~referred
    price = (decisions["cost"] - decisions["audit_cost"]).round(9)
    yield "cost more than most", np.asarray(price > np.median(price))
    yield "cost less than most", np.asarray(price < np.median(price))
    confidence = decisions["confidence"]
    yield "were the most doubtful", np.asarray(confidence < np.quantile(confidence, 0.25))

"""Choosing the cases and columns of a log to train on, and saying what they cannot show."""

from typing import Any

import attrs
import numpy as np

from costfa._base.arrays import Cells, Indices
from costfa._base.messages import listing, warn
from costfa._base.state import Saved, State
from costfa._contracts.recorded import Recorded
from costfa._data.cells import are_blank
from costfa._data.names import match_names
from costfa._data.table import Table
from costfa._records.log import BOUGHT, BY_AUDIT, ID, NOT_ORDERED, UNAVAILABLE, Log, refuse_empty
from costfa._records.log_outcomes import ADVICE, Labelled, at_rows, labels_at
from costfa._stats.outcomes import Outcomes
from costfa.errors import DataError, SettingError

_MOST_IMPUTED = 0.05
"""Of a class's cases, in an estimate. More allow more estimates, which imputing may then bias."""
_LEAST_FINISHED = 0.9
"""Of the audits with more to buy, the share that must have done so for a fit with a reference."""
CAVEAT = (
    "It was fitted on a log. Values that were not ordered were imputed to train it, but its "
    "estimates and any certificate count only real ones, with each audited case standing for those "
    "like it. It has none if it often buys what no audit shows."
)


@attrs.frozen
class Period:
    """The times of the first and the last logged case that a model was fitted on."""

    first: str
    last: str

    def holds(self, times: Cells) -> Cells:
        """Mark the times that lie in it."""
        return np.asarray((times >= self.first) & (times <= self.last))

    def export(self) -> State:
        """Return the state that :meth:`restore` reads."""
        return attrs.asdict(self)

    @classmethod
    def restore(cls, saved: Saved) -> "Period":
        """Rebuild the period from a model file."""
        return cls(saved.get("first", str), saved.get("last", str))


@attrs.frozen(eq=False, repr=False)
class AuditedCases(Table):
    """A log's finished audits. They are a plain sample, and costfa wrote the reference's column."""


@attrs.frozen(eq=False)
class TrainingLog:
    """The arguments of ``fit``, for the part of a log that can be trained on."""

    table: Table
    y: Cells | None
    sample_weight: Any
    groups: Any
    period: Period

    @classmethod
    def of(
        cls, log: Log, y: Any, sample_weight: Any, groups: Any, *, reference: str | None, live: bool
    ) -> "TrainingLog":
        """Keep the cases that have an outcome, and the features that some of them have.

        ``reference`` names the column of a reference's answers, which then stand for outcomes.
        """
        refuse_empty(log)
        if live:
            raise SettingError("A fit on a log does not support a source. Leave source out.")
        if reference is not None:
            rows, labels = _answered(log, _audited_rows(log), reference), y
        else:
            rows = _labelled_rows(log, y, sample_weight)
            labels = labels_at(y, log, rows)
        own = log.take(rows)
        named = [each for each in (sample_weight, groups) if isinstance(each, str)]
        never = [name for name in own.states if own.never_ordered(name).all()]
        if never:
            warn(
                f"No case of the log has {listing(never)}, so that could not be judged, and is "
                "left out. To judge it, run the model in service with audits."
            )
        others = [name for name in own if name not in (*own.states, *named)]  # Ids and outcomes.
        times = own.decisions["time"]
        table: Table = own.drop(*never, *others)
        if reference is not None:
            table = AuditedCases(**{f.name: getattr(table, f.name) for f in attrs.fields(Table)})
        return cls(
            table,
            labels,
            at_rows(sample_weight, log, rows, "sample_weight"),
            at_rows(groups, log, rows, "groups"),
            Period(times.min(), times.max()),
        )


def restated(outcomes: Outcomes, recorded: Recorded) -> Outcomes | None:
    """Count only real values, by the audits' weights; or return None, where those cannot tell."""
    if outcomes.rows is None:
        return outcomes if recorded.mask.all() else None
    weights, unsupported = recorded.weights(outcomes.rows, outcomes.bought)
    real = attrs.evolve(outcomes, weights=outcomes.weights * weights)
    for label in np.unique(outcomes.truth):
        if not real.share(unsupported, real.truth == label).value <= _MOST_IMPUTED:
            return None
    return real.take(weights > 0)


def _labelled_rows(log: Log, y: Any, sample_weight: Any) -> Indices:
    if y is None:
        raise DataError(
            f"A fit on a log needs outcomes. Give --outcomes, a file with {ID!r} and the target; "
            "or y, a column of read_log(path, outcomes=...)."
        )
    found = Labelled.find(log, y, sample_weight)
    if found.selection:
        raise DataError(f"{found.selection} A model would learn that selection. {ADVICE}")
    for note in found.notes:
        warn(note)
    return found.rows


def _audited_rows(log: Log) -> Indices:
    """Return the finished audits. A reference answered others too, but only the doubtful ones."""
    rows = np.flatnonzero(log.decisions["audited"])
    if not len(rows):
        raise DataError(
            f"With a reference, a fit takes a log's audited cases, and {log.origin} has none. Run "
            "the model in service with audits."
        )
    audits = log.take(rows)
    seen = [name for name in audits.states if audits.marked([name], BOUGHT, BY_AUDIT).any()]
    is_up = ~audits.marked(seen, UNAVAILABLE).any(axis=1)
    is_finished = is_up & ~audits.marked(seen, NOT_ORDERED).any(axis=1)
    if is_finished.all():
        return rows
    count = f"{(~is_finished).sum():,} of the {len(rows):,} audits of {log.origin} lack a value"
    # Doubtful cases buy everything anyway, so the audits that end early are of the easy ones.
    n_added = np.count_nonzero(is_finished & audits.marked(seen, BY_AUDIT).any(axis=1))
    n_ended = np.count_nonzero(is_up & ~is_finished)
    if not is_finished.any() or n_added < _LEAST_FINISHED * (n_added + n_ended):
        raise DataError(
            f"{count}, so the others are no fair sample. Let the audits finish, or fit on a table "
            "of cases that have every value."
        )
    warn(f"{count}, after an outage or an early end, and are left out.")
    return np.asarray(rows[is_finished])


def _answered(log: Log, audits: Indices, reference: str) -> Indices:
    """Leave out the audits for which the reference gave a blank."""
    (name,) = match_names([reference], log.names)
    if name not in log.columns or log.never_ordered(name)[audits].all():
        return audits
    is_blank = are_blank(log[name][audits])
    if is_blank.all():
        raise DataError(
            f"The reference's answer in {name!r} is blank in every audit of {log.origin}. Check "
            "the reference, and run more audits."
        )
    if is_blank.any():
        warn(
            f"The reference gave a blank in {is_blank.sum():,} of the {len(audits):,} audits of "
            f"{log.origin}. Those are left out, so the estimates and any certificate are for the "
            "cases that it answers."
        )
    return np.asarray(audits[~is_blank])

"""The cases of a log that can judge a model, with the weights that make them stand for all."""

from typing import Any

import attrs
import numpy as np

from costfa._base.arrays import Cells, Floats, Indices, Mask
from costfa._base.messages import listing, money
from costfa._data.cells import as_text
from costfa._evaluate.lacking import Lacking, filled_in
from costfa._evaluate.trial import Trial
from costfa._records.log import BY_AUDIT, UNAVAILABLE, Log, refuse_empty
from costfa._records.log_outcomes import (
    ADVICE,
    Labelled,
    at_rows,
    have_outcomes,
    labels_at,
    without_blanks,
)
from costfa._records.sampling import case_weights
from costfa._runtime.features import named
from costfa._runtime.fitted_model import FittedModel
from costfa._stats.outcomes import Outcomes

_ONLY_EARLIER_OUTCOMES = (
    "Every outcome is of an earlier model's case, so none is used. Wait for those of the model in "
    "service. To judge by an earlier model's cases, give only its part of the log."
)


@attrs.frozen(kw_only=True, eq=False)
class LogSample:
    """Some of a log's cases. Every array has a value for each.

    Attributes
    ----------
    log : Log
        With a column for each of the model's features.
    served : Log
        All the cases of the latest model, with an outcome or without.
    y, groups, weights : ndarray or None
        The arguments of ``evaluate`` for these cases.
    filled : dict of str to ndarray
        Columns with a stand-in in each gap that the policy does not reach. Without one, it would
        plan around the gap as around an outage.
    lacking : Lacking
        The cases that reach a gap, and for which no audit stands.
    by_audit : ndarray
        Marks the cases that count only because they were audited.
    chance_weights : ndarray
        The weights that the caller gave, over each case's chance of an audit; or 0 if it had none.
    is_in_service, is_training_log, is_weighted : bool
        Whether the model wrote the log; whether it was fitted on all of it; and whether the caller
        gave weights.
    awaits_outcomes : bool
        Whether only the cases of earlier models have outcomes.
    counts : dict
        Of the whole log, for ``metrics.json``.
    notes : list of str
    """

    log: Log
    served: Log
    y: Cells | None
    groups: Any
    weights: Floats | None
    filled: dict[str, Cells]
    lacking: Lacking
    by_audit: Mask
    chance_weights: Floats
    is_in_service: bool
    is_training_log: bool
    is_weighted: bool
    awaits_outcomes: bool
    counts: dict[str, Any]
    notes: list[str]

    def take(self, rows: Indices) -> "LogSample":
        """Return some of the cases. What is said of the whole log stays."""
        return attrs.evolve(
            self,
            log=self.log.take(rows),
            y=None if self.y is None else self.y[rows],
            groups=at_rows(self.groups, self.log, rows, "groups"),
            weights=None if self.weights is None else self.weights[rows],
            filled={name: cells[rows] for name, cells in self.filled.items()},
            lacking=attrs.evolve(self.lacking, cases=self.lacking.cases[rows]),
            by_audit=self.by_audit[rows],
            chance_weights=self.chance_weights[rows],
        )

    def bounds(self, trial: Trial, outcomes: Outcomes) -> list[Outcomes]:
        """Return the best and the worst that the outcomes may hide, for intervals to cover.

        Few audits may miss a costly mistake altogether, so one of them is changed each way too.
        """
        if not (self.by_audit.any() or self.lacking.cases.any()):
            return []
        if not outcomes.is_labelled:  # Only the prices count, so any labels will do.
            outcomes = attrs.evolve(outcomes, truth=outcomes.proba.argmax(axis=1))
        free = self.by_audit & ~self.lacking.cases
        found = []
        for side, extreme in enumerate(Lacking(np.ones(len(free), bool)).extremes(trial, outcomes)):
            changed = self.lacking.cases.copy()
            if free.any():
                change = np.abs(_losses(extreme) - _losses(outcomes)) * outcomes.weights
                changed[np.where(free, change, -1).argmax()] = True
            found.append(Lacking(changed).extremes(trial, outcomes)[side])
        return found

    def audits(self, trial: Trial) -> Trial:
        """Return the trial on the audited cases, in which any item can stand in for another."""
        cases = attrs.evolve(trial.cases, weights=self.chance_weights)
        return attrs.evolve(trial, cases=cases.take(np.flatnonzero(self.chance_weights)))

    def summary(self) -> str:
        """Say what the log holds."""
        counts = self.counts
        text = f"The log has {counts['cases']:,} cases, for which {money(counts['spending'])} "
        if not counts["audited"]:
            return text + "was spent. It has no audits."
        text += (
            f"was spent, and {money(counts['audit_spending'])} more on {counts['audited']:,} "
            "audits. The figures leave out what audits added."
        )
        if self.by_audit.any():
            text += (
                " Cases whose records lack what this model would buy are represented by the "
                f"audited ones among them: {self.by_audit.sum():,} in all."
            )
        return text


def _losses(outcomes: Outcomes) -> Floats:
    if outcomes.error_costs is None:
        return (~outcomes.right).astype(float)
    return outcomes.error_costs


def draw_sample(
    trained: FittedModel, names: set[str], whole: Log, y: Any, groups: Any, weights: Any
) -> LogSample:
    """Choose the cases, and weigh them.

    ``names`` are the model's own in a log. The last three arguments are those of ``evaluate``.
    """
    refuse_empty(whole)
    notes: list[str] = []
    whole = _with_features(trained, whole, notes)
    weights = trained.sampling.weights_column(whole) if weights is None else weights
    counts, latest = _counts(whole), _of_latest_model(whole, notes)
    served, rows, awaits_outcomes = whole.take(latest), latest, False
    if y is not None:
        has_outcome = have_outcomes(y, whole)
        counts["without_outcome"] = int((~has_outcome).sum())
        awaits_outcomes = not has_outcome[latest].any()
        if awaits_outcomes:
            notes.append(_ONLY_EARLIER_OUTCOMES)
        else:
            own_y = at_rows(y, whole, latest, "y")
            found = Labelled.find(served, own_y, at_rows(weights, whole, latest, "sample_weight"))
            notes += found.notes
            if found.selection:
                counts["is_selective"] = True
                notes.append(f"{found.selection} So no outcome is used. {ADVICE}")
            else:
                rows = latest[found.rows]
        if awaits_outcomes or counts["is_selective"]:
            y, groups = None, without_blanks(groups, whole, "groups")
            if weights is not None:  # Those may be the outcomes' own, and blank for the rest.
                weights = np.ones(len(whole))
    rows, is_training_log = _not_fitted_on(trained, whole, rows, notes)
    log = whole.take(rows)
    given = case_weights(at_rows(weights, whole, rows, "sample_weight"), log)
    labels = None if y is None else labels_at(y, whole, rows)
    is_in_service = log.decisions["model"][0] in names

    filled, reached, needs_audit = _replayed(trained, log)
    if is_in_service:  # Any gap is one that it really met, as at a deadline.
        reached, needs_audit = np.zeros_like(reached), np.zeros_like(needs_audit)
    if trained.reference is not None:  # Its answers are the labels.
        name = trained.reference.name
        needs_audit |= log.never_ordered(name) | log.marked([name], BY_AUDIT)[:, 0]
    classes = np.zeros(len(log), np.intp)
    if trained.reference is None and labels is not None:
        classes = np.unique(list(map(as_text, labels)), return_inverse=True)[1]
    inverse, unsupported = log.draw.weights(needs_audit, classes)
    if trained.reference is not None:
        inverse = _with_answers(log, trained.reference.name, needs_audit, inverse, notes)
    n_without_chance = np.count_nonzero((inverse == 0) & (log.draw.chance == 0))
    if n_without_chance:
        notes.append(f"{n_without_chance:,} cases had no chance of an audit, and are left out.")

    own = np.ones(len(log)) if given is None else given
    kept = np.flatnonzero(own * inverse)
    reached = reached[kept]
    features = np.compress(reached.any(axis=0), trained.names).tolist()
    lacking = Lacking(np.asarray(reached.any(axis=1)), features)
    sample = log.take(kept)
    notes += _why_lacking(sample, lacking)
    return LogSample(
        log=sample,
        served=served,
        y=None if labels is None else labels[kept],
        groups=at_rows(groups, whole, rows[kept], "groups"),
        weights=(own * inverse)[kept] if given is not None or needs_audit.any() else None,
        filled={name: cells[kept] for name, cells in filled.items()},
        lacking=lacking,
        by_audit=(needs_audit & ~unsupported)[kept],
        chance_weights=(own * log.draw.drawn / log.draw.chance.clip(1e-12))[kept],
        is_in_service=is_in_service,
        is_training_log=is_training_log,
        is_weighted=given is not None and bool(np.ptp(given)),
        awaits_outcomes=awaits_outcomes,
        counts=counts,
        notes=notes,
    )


def _with_answers(
    log: Log, name: str, needs_audit: Mask, weights: Floats, notes: list[str]
) -> Floats:
    """Return weights that leave out the cases without the reference's answer, if audits allow.

    Cases that could not reach the reference are outside the certificate, and so are those that
    their audits represent. An audit that was only ended early counts as not drawn.
    """
    has_no_answer, drawn = log.never_ordered(name), log.draw.drawn
    is_cut_off = log.marked(list(log.states), UNAVAILABLE).any(axis=1)
    is_cut_off |= np.isin(log.decisions["policy_reason"], ["deadline", "cost_cap"])
    is_cut_off &= has_no_answer
    is_ended = drawn & has_no_answer & ~is_cut_off
    if not (drawn & needs_audit & ~has_no_answer).any():
        return weights  # Only the doubtful cases would be left, and those always agree.
    finished = attrs.evolve(log.draw, drawn=drawn & ~is_ended)
    found, unsupported = finished.weights(needs_audit, np.zeros(len(log), np.intp))
    if unsupported.any():
        return weights
    if is_cut_off.any():
        notes.append(
            f"An outage, a deadline or a hard limit kept {is_cut_off.sum():,} of the {len(log):,} "
            "cases from the reference. Their agreement is unknown, and may be far lower. The "
            "figures and the verdict are for the other cases."
        )
    if is_ended.any():
        notes.append(
            f"{is_ended.sum():,} audits ended before the reference answered. The others are taken "
            "to be a fair sample."
        )
    return np.where(has_no_answer, 0.0, found)


def _counts(log: Log) -> dict[str, Any]:
    decisions = log.decisions
    on_audits = float(decisions["audit_cost"].sum())
    return {
        "cases": len(log),
        "without_outcome": len(log),
        "is_selective": False,
        "audited": int(decisions["audited"].sum()),
        "spending": float(decisions["cost"].sum()) - on_audits,
        "audit_spending": on_audits,
    }


def _with_features(trained: FittedModel, log: Log, notes: list[str]) -> Log:
    """Give the log the model's names, and a column for each feature that it lacks."""
    table = named(log, trained.names, trained.given_columns)
    assert isinstance(table, Log)
    absent = Trial.unlabelled(trained, table).absent
    if needed := [name for name in absent if name in trained.needed]:
        notes.append(
            f"The log has no value of {listing(needed)}, which this model buys. It may be the log "
            f"of a model with other features: it has {listing(table.states)}."
        )
    return table.with_unordered(absent)


def _of_latest_model(log: Log, notes: list[str]) -> Indices:
    """Return the cases of the model that wrote the last line."""
    models = log.decisions["model"]
    latest = models[np.argsort(log.details["last_time"], kind="stable")[-1]]
    is_latest = np.asarray(models == latest)
    if not is_latest.all():
        notes.append(
            f"Several models wrote the log. The latest ({str(latest)[:12]}) is taken to be in "
            f"service, and the {(~is_latest).sum():,} cases of the others are left out."
        )
    return np.flatnonzero(is_latest)


def _not_fitted_on(
    trained: FittedModel, log: Log, rows: Indices, notes: list[str]
) -> tuple[Indices, bool]:
    """Leave out the model's training period, unless there is nothing else. Also say if so."""
    if trained.period is None:
        return rows, False
    was_fitted = trained.period.holds(log.decisions["time"][rows])
    if was_fitted.all():
        return rows, True
    if was_fitted.any():
        notes.append(
            f"{was_fitted.sum():,} cases are left out, since the model was fitted on that part of "
            "the log."
        )
    return rows[~was_fitted], False


def _replayed(trained: FittedModel, log: Log) -> tuple[dict[str, Cells], Mask, Mask]:
    """Return the columns to run on, the gaps that the policy reaches, and who needs an audit.

    The value in a gap cannot matter until the policy buys it, so any stand-in shows that.
    """
    trial, is_read = Trial.unlabelled(trained, log), np.isin(trained.names, trained.readable)

    def run(gaps: Mask) -> tuple[dict[str, Cells], Mask]:
        columns = filled_in(trial, {int(j): gaps[:, j] for j in np.flatnonzero(gaps.any(axis=0))})
        return columns, trial.with_columns(columns).decide().bought & is_read

    unseen, down = log.unseen(trained.tariff), log.marked(trained.names, UNAVAILABLE)
    filled, bought = run(unseen)
    reached = bought & unseen
    is_lacking = reached.any(axis=1)
    if down.any():  # An outage, too, may have shown only because an audit asked.
        bought = run(unseen | down)[1]
    not_own = unseen | down | log.marked(trained.names, BY_AUDIT)
    filled = {name: np.where(is_lacking, log[name], cells) for name, cells in filled.items()}
    return filled, reached, np.asarray(is_lacking | (bought & not_own).any(axis=1))


def _why_lacking(log: Log, lacking: Lacking) -> list[str]:
    audited, notes = log.draw.drawn, []
    if (lacking.cases & audited).any():
        notes.append(
            f"{(lacking.cases & audited).sum():,} audited cases lack a value that this model would "
            "buy. An audit keeps to the rules, hard limits and deadlines of the model in service, "
            "so more audits will not show those values."
        )
    if (lacking.cases & ~audited).any():
        notes.append(
            f"No audit stands for {(lacking.cases & ~audited).sum():,} cases. Run the model in "
            "service with audits (--audit), or for longer."
        )
    return notes

"""What the model in service really did, by its log. A replay could differ from that."""

from collections.abc import Set

import attrs
import numpy as np

from costfa._base.arrays import Floats, Indices, Mask
from costfa._evaluate.inputs import class_positions
from costfa._goals.loss import REFERRED
from costfa._records.log import Log, Rounds
from costfa._runtime.decisions import Decisions
from costfa._runtime.fitted_model import FittedModel
from costfa._stats.outcomes import Outcomes


def policy_bills(log: Log) -> Floats:
    """Return what each case cost, without what an audit added."""
    return np.asarray(log.decisions["cost"] - log.decisions["audit_cost"])


def policy_actions(log: Log, trained: FittedModel) -> Indices:
    """Return each case's label from before any audit, among a model's classes, or ``REFERRED``."""
    return np.where(log.decisions["policy_reason"] == "referred", REFERRED, _labels(log, trained))


def as_served(replayed: Decisions, log: Log, trained: FittedModel) -> Decisions:
    """Put what a model's own log says of its policy in place of a replay's figures."""
    proba, stated = replayed.proba.copy(), log.details["policy_proba"].tolist()
    rows = [row for row, own in enumerate(stated) if own is not None]
    proba[rows] = np.reshape([stated[row] for row in rows], (len(rows), proba.shape[1]))
    labels, rounds = _labels(log, trained), log.details["policy_rounds"].tolist()
    trips = {item.name for item in trained.tariff.items if item.price > 0 or item.delayed}
    counted = count_rounds(rounds, trips)
    n_rounds = np.where(np.isnan(counted), replayed.rounds, counted).astype(np.intp)
    return attrs.evolve(
        replayed,
        label=trained.classes[labels],
        confidence=proba[np.arange(len(log)), labels],
        proba=proba,
        reason=log.decisions["policy_reason"],
        cost=policy_bills(log),
        rounds=n_rounds,
        orders=_orders(rounds, replayed, trained),
    )


def spending(log: Log, sample: Outcomes) -> Outcomes:
    """Return outcomes of which only the prices count: those of a whole log.

    Its groups are taken to be as large as those of a ``sample`` of it.
    """
    return attrs.evolve(
        sample.take(np.zeros(len(log), np.intp)),
        price=policy_bills(log),
        weights=np.ones(len(log)),
        groups=None,
        information=sample.information * sample.n_independent / len(sample),
    )


def count_rounds(rounds: list[Rounds | None], items: Set[str]) -> Floats:
    """Count each case's rounds that hold one of some items. It is NaN where a line does not say."""
    counts: dict[Rounds | None, float] = {None: np.nan}
    for own in set(rounds):
        if own is not None:
            counts[own] = sum(not items.isdisjoint(names) for names in own)
    return np.array([counts[own] for own in rounds], float)


def _labels(log: Log, trained: FittedModel) -> Indices:
    labels = log.decisions["policy_label"].tolist()
    return class_positions(labels, log, trained, "from the model in service the label")


def _orders(
    rounds: list[Rounds | None], replayed: Decisions, trained: FittedModel
) -> dict[str, Mask]:
    """Mark the cases that ordered each item. The replay stands in for a line that does not say."""
    orders = {}
    for item in trained.tariff.items:
        counts = count_rounds(rounds, {item.name})
        cases = np.where(np.isnan(counts), replayed._orders.get(item.name, False), counts > 0)
        if cases.any():
            orders[item.name] = cases
    return orders

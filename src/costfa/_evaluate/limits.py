"""The promises that hold for every single case: the hard limits, and the rule ``never``."""

import attrs
import numpy as np

from costfa._base.arrays import Floats
from costfa._base.messages import listing, money
from costfa._evaluate.checks import BROKEN, KEPT, NO_CASES
from costfa._evaluate.promises import Promise
from costfa._evaluate.served import count_rounds
from costfa._records.log import Log
from costfa._runtime.decisions import Decisions
from costfa._runtime.fitted_model import FittedModel

ON_COST, ON_ROUNDS, ON_WAIT = "hard limit", "limit on rounds", "limit on waiting"
NEVER = "rule 'never'"
LIMITS = ON_COST, ON_ROUNDS, ON_WAIT, NEVER


@attrs.frozen(eq=False)
class Used:
    """What each case used of ``max_cost``, ``max_rounds`` and ``max_wait``; NaN if not known."""

    cost: Floats
    rounds: Floats
    wait: Floats


def limits_in_run(trained: FittedModel, decisions: Decisions) -> list[Promise]:
    """Test the limits on a run of the model."""
    rounds = decisions._delayed_rounds.astype(float)
    return _hard_limits(trained, Used(decisions.cost, rounds, decisions.wait))


def limits_in_log(trained: FittedModel, log: Log) -> list[Promise]:
    """Test the limits on the model's own log. They hold for what an audit adds, too."""
    delayed = {item.name for item in trained.tariff.items if item.delayed}
    rounds = count_rounds(log.details["rounds"].tolist(), delayed)
    used = Used(log.decisions["cost"], rounds, log.decisions["wait"])
    return _hard_limits(trained, used) + _never(trained, log)


def _hard_limits(trained: FittedModel, used: Used) -> list[Promise]:
    tariff, promises = trained.tariff, []
    for name, limit, amounts, write, words in (
        (ON_COST, tariff.max_cost, used.cost, money, "no case over {}"),
        (ON_ROUNDS, tariff.max_rounds, used.rounds, _number, "no case with more rounds than {}"),
        (ON_WAIT, tariff.max_wait, used.wait, _number, "no case waits over {}"),
    ):
        if limit is None:
            continue
        promised = f"Hard limit: {words.format(write(limit))}"
        if np.isnan(amounts).all():
            promises.append(Promise(name, promised, "no record of it in the log", NO_CASES))
            continue
        got, n_over = f"at most {write(float(np.nanmax(amounts)))}", int((amounts > limit).sum())
        if n_over:
            got += f", with {n_over:,} of {len(amounts):,} cases over the limit"
        promises.append(Promise(name, promised, got, BROKEN if n_over else KEPT))
    return promises


def _number(value: float) -> str:
    return f"{value:,.10g}"


def _never(trained: FittedModel, log: Log) -> list[Promise]:
    tariff = trained.tariff
    if not tariff.terms.rules["never"]:
        return []
    rounds, n_cases, found = log.details["rounds"], 0, set[str]()
    for kind, rows in trained.terms_in(log).kinds.items():
        barred = {item.name for item in tariff.items}
        barred -= {item.name for item in tariff.for_kind(kind).items}
        own = rounds[rows].tolist()
        n_cases += int((count_rounds(own, barred) > 0).sum())
        found |= barred & {name for each in set(own) for names in each or () for name in names}
    got = "no such order"
    if n_cases:
        got = f"orders of {listing(sorted(found))} for {n_cases:,} of {len(log):,} cases"
    promised = "Rule: no case gets an item that 'never' bars for it"
    return [Promise(NEVER, promised, got, BROKEN if n_cases else KEPT)]

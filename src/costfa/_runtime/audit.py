"""Audits: once the policy has decided, a few random cases get everything else bought."""

import hashlib
import numbers

import attrs
import numpy as np

from costfa._base.arrays import Floats, Indices, Mask
from costfa._base.validation import share
from costfa._buying.masks import by_pattern
from costfa._buying.terms import CaseTerms
from costfa._data.cells import as_text
from costfa._runtime.answered_cases import AnsweredCases
from costfa._runtime.fitted_model import FittedModel
from costfa._runtime.run import follow
from costfa._runtime.some_cases import SomeCases
from costfa._runtime.up_to_reference import take_answers

_RULE = "This case was drawn at random for an audit, so the other items are ordered too."


@attrs.frozen
class Audits:
    """Draws cases by a hash of the seed and the id, so that every copy and every retry agrees."""

    chance: float
    seed: int

    @classmethod
    def of(cls, model: FittedModel, chance: object) -> "Audits":
        """Check the ``audit`` parameter."""
        seed = model.settings["random_state"]
        return cls(share(chance, "audit"), int(seed) if isinstance(seed, numbers.Integral) else 0)

    def draws(self, case_id: object) -> bool:
        """Say whether a case is audited."""
        if not self.chance:
            return False
        key = f"{self.seed} {as_text(case_id)}".encode(errors="replace")
        return int.from_bytes(hashlib.sha256(key).digest()[:6]) < self.chance * 2**48


def run_audit(
    model: FittedModel, cases: AnsweredCases, rows: Indices, amounts: Floats, terms: CaseTerms
) -> None:
    """Buy all that the rules and hard limits allow for some decided cases, and decide again."""
    wanted = _allowed(model, cases, rows)
    is_buying = wanted.any(axis=1)
    rows, wanted = rows[is_buying], wanted[is_buying]
    if not len(rows):
        return
    requests = [(rows[own], np.flatnonzero(wanted[own[0]]).tolist()) for own in by_pattern(wanted)]
    if cases.explaining:
        cases.note(requests[0][1], None, _RULE)
    reasons = cases.reason.copy()
    cases.buy_forced(requests)
    cases.reason[:] = reasons
    if model.reference is not None:
        take_answers(cases, model.reference.feature)
        return
    cases.reason[rows] = 0
    follow(model, SomeCases(cases, rows), amounts[rows], terms.take(rows))


def _allowed(model: FittedModel, cases: AnsweredCases, rows: Indices) -> Mask:
    """Mark what to buy. Under a hard limit, each item that still fits, the cheapest first."""
    for_sale = cases.for_sale(rows, range(len(model.names)))
    if not model.tariff.is_limited:
        return for_sale
    wanted = np.zeros_like(for_sale)
    for item in sorted(model.tariff.items, key=lambda item: item.price):
        more = wanted.copy()
        more[:, item.features] = for_sale[:, item.features]
        for own in by_pattern(more):
            fitting = own[cases.fits(rows[own], np.flatnonzero(more[own[0]]).tolist())]
            wanted[fitting] = more[fitting]
    return wanted

"""What a model keeps in order to plan for each kind of case."""

from typing import Any

import attrs
import numpy as np

from costfa._base.arrays import Floats, Indices, Mask
from costfa._base.messages import listing
from costfa._base.state import Saved, State
from costfa._buying.case_terms import PriceGrid
from costfa._buying.exact_tariff import ExactTariff
from costfa._buying.gatekeeper import Gatekeeper
from costfa._buying.planning_tariff import Blanks
from costfa._buying.terms import CaseTerms, Kind
from costfa._prices.terms import EVERY_CASE

_KEPT_BITS = 10
"""Of a training case's own price. More make the estimates more exact, and single out more cases."""


@attrs.frozen(eq=False)
class TrainingTerms:
    """The training cases' rules, rounded prices and empty results.

    Attributes
    ----------
    values : ndarray of shape (cases, columns)
        Of the columns that the tariff's terms name.
    grid : PriceGrid
    blanks : mapping
    """

    values: Floats = attrs.Factory(lambda: np.empty((0, 0)))
    grid: PriceGrid = attrs.Factory(PriceGrid)
    blanks: Blanks = attrs.Factory(dict)

    @classmethod
    def of(cls, gate: Gatekeeper) -> "TrainingTerms":
        """Take them from the gate, once training is over."""
        values, terms = gate.terms.exact.copy(), gate.exact.terms
        grid = PriceGrid.of(values, gate.exact)
        for name, prices in terms.prices_of(values).items():
            if name not in grid.levels:
                mantissa, exponent = np.frexp(prices)
                prices[:] = np.ldexp(np.rint(mantissa * 2**_KEPT_BITS), exponent - _KEPT_BITS)
        return cls(values if terms.columns else np.empty((0, 0)), grid, gate.blanks())

    def take(self, rows: Indices) -> "TrainingTerms":
        """Return those of some cases."""
        values = self.values[rows] if self.values.size else self.values
        return TrainingTerms(values, self.grid, {j: each[rows] for j, each in self.blanks.items()})

    def cases(self, tariff: ExactTariff, n_cases: int = 0) -> CaseTerms:
        """Sort the training cases into kinds. If the terms name no column, say how many."""
        if not tariff.terms.columns:
            return CaseTerms.none(n_cases)
        return self.grid.kinds(self.values, tariff)

    def export(self) -> State:
        """Return the state that :meth:`restore` reads."""
        blanks = {str(j): np.nan_to_num(b, nan=-1).astype(np.int8) for j, b in self.blanks.items()}
        grid = {"levels": dict(self.grid.levels), "steps": self.grid.steps}
        return {"values": self.values, "blanks": blanks, **grid}

    @classmethod
    def restore(cls, saved: Saved, tariff: ExactTariff) -> "TrainingTerms":
        """Rebuild them from a model file."""
        values = saved.floats("values", [None, len(tariff.terms.columns)])
        saved.require(bool((np.isfinite(values) & (values >= 0)).all()), "a price is out of range")
        levels, blanks = saved.nested("levels"), {}
        for j in {j for item in tariff.if_empty for j in item.features}:
            marks = saved.nested("blanks").indices(str(j), [None], below=2, least=-1)
            blanks[j] = np.where(marks < 0, np.nan, marks)
        steps = saved.get("steps", float)
        saved.require(0 < steps < np.inf, "'steps' is out of range")
        grid = PriceGrid({name: levels.floats(name, [None]) for name in levels.state}, steps)
        return cls(values, grid, blanks)


def able_to_buy(tariff: ExactTariff, cases: CaseTerms, kind: Kind) -> Mask | None:
    """Mark the cases that may have all that a kind may. None stands for every case."""
    able, barred = np.ones(len(cases.exact), bool), tariff.for_kind(kind).barred
    if tariff.terms.rules["never"]:
        for other, rows in cases.kinds.items():
            able[rows] = tariff.for_kind(other).barred <= barred
    return able if able.any() and not able.all() else None


def rule_sentences(tariff: ExactTariff, kind: Kind, rule: str) -> list[str]:
    """Say what one of the rules does to a case of some kind, and which condition holds."""
    names, own = list(tariff.prices), tariff.for_kind(kind)
    covered, sentences = tariff.terms.covered(rule, kind), []
    for j, condition in covered.items():
        why = "for every case" if condition == EVERY_CASE else f"since {condition} is true"
        if rule == "never":
            sentences.append(f"The rule 'never' bars {names[j]}, {why}.")
        elif j in own.forced:
            sentences.append(f"The rule 'always' forces {names[j]}, {why}.")
    others = [names[j] for j in sorted(own.barred - covered.keys())]
    if rule == "never" and others:
        sentences.append(f"That also rules out {listing(others)}, by a panel or a prerequisite.")
    return sentences


@attrs.frozen(eq=False)
class SharedGoal:
    """The error costs for which every kind is solved, so that all the cases together meet a goal.

    Attributes
    ----------
    error_cost : ndarray of shape (classes, classes)
    certificate : dict or None
    shortfall : str or None
    """

    error_cost: Floats
    certificate: dict[str, Any] | None = None
    shortfall: str | None = None

    def export(self) -> State:
        """Return the state that :meth:`restore` reads."""
        return attrs.asdict(self, recurse=False)

    @classmethod
    def restore(cls, saved: Saved) -> "SharedGoal":
        """Rebuild it from a model file."""
        costs = saved.floats("error_cost", [saved.n_classes] * 2)
        saved.require(bool(np.isfinite(costs).all()), "the error costs are out of range")
        return cls(costs, saved.optional("certificate", dict), saved.optional("shortfall", str))

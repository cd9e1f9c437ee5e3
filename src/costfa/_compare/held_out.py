"""A fold's held-out cases, under each reading of their blanks."""

import attrs
import numpy as np

from costfa._base.arrays import Indices
from costfa._buying.case_terms import read_case_terms
from costfa._buying.exact_tariff import ExactTariff
from costfa._buying.gatekeeper import barred_cells
from costfa._compare.sought import SoughtClass
from costfa._estimators.labelled import LabelledCases
from costfa._records.blanks import Gaps, blanked
from costfa._stats.outcomes import Outcomes


def readings(
    cases: LabelledCases, rows: Indices, tariff: ExactTariff, seed: int
) -> list[LabelledCases]:
    """Return some cases with their gaps imputed, and then with their unclear blanks, if any.

    They are imputed from each other, so that they share no value with the training cases.
    """
    barred = barred_cells(tariff, read_case_terms(cases.table, tariff, cases.schema))
    own, gaps = cases.take(rows), Gaps.find(cases.table, cases.schema, tariff, barred)
    if gaps is None or not gaps.mask[rows].any():
        return [own]
    folds = np.full(len(cases.truth), -1)
    folds[rows] = 0
    tables = [gaps.imputed(gaps.donors(cases.truth, folds, seed)).take(rows)]
    if gaps.unclear[rows].any():
        tables.append(blanked(tables[0], list(tariff.prices), gaps.unclear[rows]))
    return [attrs.evolve(own, table=table) for table in tables]


def badness(outcomes: Outcomes, sought: SoughtClass | None) -> tuple[float, float]:
    """Rank a reading: by total cost if errors have a price, and else by errors and then price."""
    price = float(outcomes.weights @ outcomes.price)
    if outcomes.error_costs is not None:
        return price + float(outcomes.weights @ outcomes.error_costs), price
    if sought is not None:
        return sought.shortfall(outcomes), price
    return float(outcomes.weights @ ~outcomes.right), price

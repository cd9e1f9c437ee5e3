"""What the cases are like, feature by feature, as TRIPOD+AI asks a report to say."""

from typing import Any

import numpy as np

from costfa._evaluate.trial import Trial

_MOST_CATEGORIES = 5


def characteristics(trial: Trial) -> dict[str, dict[str, Any]]:
    """Return each feature's missing share, and its quartiles or its commonest categories."""
    table, weights = trial.cases.table, trial.cases.weights
    weights = np.ones(len(table)) if weights is None else weights
    found = {}
    for coder, column in zip(trial.trained.coders, trial.trained.columns, strict=True):
        blank = coder.fresh().blanks(table[column.name])
        own: dict[str, Any] = {"missing": float(np.average(blank, weights=weights))}
        values = coder.fresh().encode(table[column.name], table.place)
        if column.categories is not None:
            known = values >= 0
            totals = np.bincount(values[known].astype(np.intp), weights[known])
            commonest = np.argsort(-totals, kind="stable")[:_MOST_CATEGORIES]
            own["categories"] = {
                column.categories[at]: float(totals[at] / weights[~blank].sum())
                for at in commonest
                if totals[at]
            }
        elif not blank.all():
            own["quartiles"] = np.quantile(
                values[~blank], [0.25, 0.5, 0.75], weights=weights[~blank], method="inverted_cdf"
            ).tolist()
        found[column.name] = own
    return found

"""``costfa fit``."""

from pathlib import Path
from typing import Annotated

from typer import Option

from costfa._base.messages import money
from costfa._cli.inputs import (
    Data,
    Groups,
    IdColumn,
    OutcomeFile,
    TableFlags,
    Weights,
    read_training,
)
from costfa._cli.outputs import check_output, write_model
from costfa._cli.settings import SettingFlags
from costfa._cli.terminal import progress, say


def fit(
    data: Data,
    *,
    target: Annotated[
        str | None, Option(metavar="COL", help="The column of labels, unless --reference is given.")
    ] = None,
    out: Annotated[Path, Option(metavar="MODEL", help="The model file to write.")],
    id_column: IdColumn = None,
    outcomes: OutcomeFile = None,
    groups: Groups = None,
    weights: Weights = None,
    flags: SettingFlags,
    layout: TableFlags,
) -> None:
    """Train a model on a complete table. Each value that it reads is billed.

    If the goal is not met, it exits with 3, and writes NAME.unmet.costfa in place of --out.
    """
    from costfa._estimators.classifier import CostAwareClassifier
    from costfa._storage.model_file import check_savable

    settings = flags.settings()
    inputs = data, outcomes, settings.get("prices"), flags.config
    check_output(out, *inputs)
    check_savable(settings)
    with progress(f"Reading {data}"):
        cases = read_training(
            data, target, id_column, settings, layout, groups, weights, outcomes=outcomes
        )
        classifier = CostAwareClassifier(**settings)
        classifier.fit(cases.table, cases.labels, sample_weight=weights, groups=groups)
    write_model(classifier, out, *inputs)
    bill = classifier.training_bill_
    say(
        f"Wrote {out}. The training bill is {money(bill.total)} in total for "
        f"{len(cases.table):,} cases, a mean of {money(bill.mean)}: "
        "what the values that were read would cost, had they been bought. "
        f"`costfa show {out}` describes the policy."
    )

"""``costfa fit``."""

from pathlib import Path
from typing import Annotated

from typer import Option

from costfa._base.messages import money
from costfa._cli.inputs import (
    Groups,
    IdColumn,
    OutcomeFile,
    TableFlags,
    Weights,
    read_training,
    undeclare_target,
)
from costfa._cli.logs import DataOrLogs, are_logs, read_logs
from costfa._cli.outputs import check_output, write_model
from costfa._cli.settings import SettingFlags
from costfa._cli.terminal import progress, say


def fit(
    data: DataOrLogs,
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
    """Train a model on a complete table, or on logs. Each value that it reads is billed.

    If the goal is not met, it exits with 3, and writes NAME.unmet.costfa in place of --out.
    """
    from costfa._data.schema import Schema
    from costfa._estimators.classifier import CostAwareClassifier
    from costfa._storage.saving import check_savable

    settings = flags.settings()
    inputs = *data, outcomes, settings.get("prices"), flags.config
    check_output(out, *inputs)
    check_savable(settings)
    with progress(f"Reading {data[0]}"):
        if are_logs(data):
            schema = Schema.parse(settings.get("schema"))
            reading = outcomes, target, [groups, weights], id_column, layout, schema
            cases = read_logs(data, *reading, are_classes=False)
            undeclare_target(settings, target or "")
        else:
            cases = read_training(
                data[0], target, id_column, settings, layout, groups, weights, outcomes=outcomes
            )
        classifier = CostAwareClassifier(**settings)
        classifier.fit(cases.table, cases.labels, sample_weight=weights, groups=groups)
    write_model(classifier, out, *inputs)
    bill = classifier.training_bill_
    say(
        f"Wrote {out}. The training bill is {money(bill.total)} in total for "
        f"{len(bill.bought):,} cases, a mean of {money(bill.mean)}: "
        "what the values that were read would cost, had they been bought. "
        f"`costfa show {out}` describes the policy."
    )

"""``costfa evaluate``."""

from pathlib import Path
from typing import Annotated

from typer import Option

from costfa._cli.inputs import (
    Groups,
    IdColumn,
    ModelFile,
    OutcomeFile,
    TableFlags,
    Weights,
    read_for,
)
from costfa._cli.logs import DataOrLogs, are_logs, read_logs
from costfa._cli.outputs import check_folder
from costfa._cli.settings import SchemaFlags, with_flags
from costfa._cli.terminal import progress, say
from costfa._settings.flag_text import listed


def evaluate(
    model: ModelFile,
    data: DataOrLogs,
    *,
    out: Annotated[
        Path, Option(metavar="DIR", help="The folder for report.html and metrics.json.")
    ],
    target: Annotated[
        str | None, Option(metavar="COL", help="The labels. Without them: spending and drift.")
    ] = None,
    by: Annotated[
        list[str] | None, Option(metavar="COL", help="Break the figures down. Repeat for more.")
    ] = None,
    groups: Groups = None,
    weights: Weights = None,
    practice: Annotated[
        str | None, Option(metavar="COL", help="What each case was taken for, without the model.")
    ] = None,
    cases_per_year: Annotated[
        float | None, Option(metavar="N", help="Give the comparison for a year too.")
    ] = None,
    id_column: IdColumn = None,
    outcomes: OutcomeFile = None,
    flags: SchemaFlags,
    layout: TableFlags,
) -> None:
    """Report how a saved model does on new or logged cases."""
    import warnings

    from costfa._evaluate import evaluation
    from costfa._evaluate.joined import JoinedLabels
    from costfa._storage.loading import load
    from costfa.errors import CostfaWarning

    check_folder(out, ("metrics.json", "report.html"), model, *data, outcomes)
    classifier, columns = load(model), [name for each in by or () for name in listed(each)]
    others = [*columns, *filter(None, [groups, weights, practice])]
    classifier._trained = trained = with_flags(classifier._fitted(), flags, others)
    with progress(f"Reading {data[0]}"):
        if are_logs(data):
            wanted = [*others, *trained.sampling.columns]
            reading = outcomes, target, wanted, id_column, layout, trained.schema
            cases = read_logs(data, *reading, are_classes=True)
            labels: object = cases.labels
        else:
            cases = read_for(
                trained,
                data[0],
                layout,
                id_column,
                target,
                others,
                with_ids=True,
                outcomes=outcomes,
            )
            labels = cases.labels
            if outcomes is not None and cases.labels is not None:
                labels = JoinedLabels(cases.labels)
        are_the_ids = groups is None and trained.sampling.groups == (id_column,)
        with warnings.catch_warnings(action="ignore", category=CostfaWarning):  # printed below
            found = evaluation.evaluate(
                classifier,
                cases.table,
                labels,
                by=columns,
                groups=cases.ids if are_the_ids else groups,
                sample_weight=weights,
                practice=practice,
                cases_per_year=cases_per_year,
            )
        found.save(out)
    for warning in found.warnings:
        say(f"Warning: {warning}")
    print(found._text())
    say(f"\nWrote {out / 'report.html'} and {out / 'metrics.json'}.")

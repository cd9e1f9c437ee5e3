"""``costfa fit``."""

from pathlib import Path
from typing import Annotated

from typer import Option

from costfa._base.messages import money
from costfa._cli.inputs import Data, Groups, IdColumn, LayoutFlags, Target, Weights, read_training
from costfa._cli.outputs import check_output
from costfa._cli.settings import SettingFlags
from costfa._cli.terminal import progress, say


def fit(
    data: Data,
    *,
    target: Target,
    out: Annotated[Path, Option(metavar="MODEL", help="The model file to write.")],
    id_column: IdColumn = None,
    groups: Groups = None,
    weights: Weights = None,
    flags: SettingFlags,
    layout: LayoutFlags,
) -> None:
    """Train a model on a complete table. Each value that it reads is billed."""
    from costfa._estimators.classifier import CostAwareClassifier
    from costfa._storage.model_file import check_savable, save

    settings = flags.settings()
    check_output(out, data, settings.get("prices"), flags.config)
    check_savable(settings)
    with progress(f"Reading {data}"):
        cases = read_training(data, target, id_column, settings, layout, groups, weights)
        classifier = CostAwareClassifier(**settings)
        classifier.fit(cases.table, cases.labels, sample_weight=weights, groups=groups)
        save(classifier, out)
    bill = classifier.training_bill_
    say(
        f"Wrote {out}. The training bill is {money(bill.total)} in total for "
        f"{len(cases.table):,} cases, a mean of {money(bill.mean)}: "
        "what the values that were read would cost, had they been bought. "
        f"`costfa show {out}` describes the policy."
    )

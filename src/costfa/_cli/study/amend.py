"""``costfa study cancel``, ``correct`` and ``budget``."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, TypeAlias

from typer import Argument, Option

from costfa._cli.groups import with_groups
from costfa._cli.inputs import LayoutFlags
from costfa._cli.settings import SchemaFlags, number
from costfa._cli.study.shared import Folder, in_full, next_step, open_study
from costfa._cli.terminal import say
from costfa.errors import SettingError

Reason: TypeAlias = Annotated[str | None, Option(metavar="TEXT", help="Why, for the ledger.")]


@with_groups
def cancel(
    folder: Folder,
    file: Annotated[
        Path | None, Argument(metavar="[FILE]", help="The values, as id,feature.")
    ] = None,
    *,
    ids: Annotated[
        list[str] | None, Option("--id", metavar="ID", help="Only this case's. Repeat for more.")
    ] = None,
    feature: Annotated[
        list[str] | None, Option(metavar="NAME", help="Only this feature's. Repeat for more.")
    ] = None,
    everything: Annotated[bool, Option("--all", help="All that is pending.")] = False,
    reason: Reason = None,
    layout: LayoutFlags,
) -> None:
    """Give up on pending values. They cost nothing, and are not ordered again."""
    if (file is not None) + bool(ids or feature) + everything != 1:
        raise SettingError("Say what to cancel in one way: a FILE, --id and --feature, or --all.")
    study = open_study(folder)
    if file is not None:
        count = study.cancel(file, reason=reason, **asdict(layout))
    else:
        with study._changing() as clerk:
            count = clerk.cancel(clerk.pending(ids or (), feature or ()), reason)
    say(f"Cancelled {count:,} values. {next_step(study)}")


@with_groups
def correct(
    folder: Folder,
    file: Annotated[
        Path | None, Argument(metavar="[FILE]", help="The right values, as for ingest.")
    ] = None,
    *,
    case: Annotated[str | None, Option("--id", metavar="ID", help="One value's case.")] = None,
    feature: Annotated[str | None, Option(metavar="NAME", help="Its feature.")] = None,
    value: Annotated[str | None, Option(metavar="TEXT", help="What it is; '' if empty.")] = None,
    reason: Reason = None,
    flags: SchemaFlags,
    layout: LayoutFlags,
) -> None:
    """Replace results that were wrong. The ledger keeps both."""
    from costfa._data.schema import Schema
    from costfa._study.results import Results, Row

    study, schema = open_study(folder), flags.over(None)
    if file is not None and case is feature is value is None:
        count = study.correct(file, reason=reason, schema=schema, **asdict(layout))
    elif file is None and case is not None and feature is not None and value is not None:
        row = Row("The correction", case.strip(), feature, value.strip() or None)
        count = study._correct(Results([row]), reason, Schema.parse(schema))
    else:
        raise SettingError("Give either a FILE, or all of --id, --feature and --value.")
    say(f"Corrected {count:,} values. {next_step(study)}")


def budget(
    folder: Folder,
    amount: Annotated[str, Argument(metavar="AMOUNT", help="The new total; inf for no limit.")],
) -> None:
    """Change the training budget. A study that was done can then buy more."""
    study = open_study(folder)
    study.set_budget(number(amount, "AMOUNT"))
    left = study.status().remaining
    now = "There is no limit" if left is None else f"{in_full(left)} is left"
    say(f"{now}. {next_step(study)}")

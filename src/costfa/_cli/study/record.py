"""The commands that tell a study something: ``ingest``, ``cancel``, ``correct`` and ``budget``."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, TypeAlias

from typer import Argument, Option

from costfa._cli.inputs import LayoutFlags, TableFlags
from costfa._cli.settings import SchemaFlags
from costfa._cli.study.shared import Folder, in_full, next_step, open_study
from costfa._cli.terminal import progress, say
from costfa._settings.flag_text import number
from costfa.errors import SettingError

Reason: TypeAlias = Annotated[str | None, Option(metavar="TEXT", help="Why, for the ledger.")]


def ingest(
    folder: Folder,
    file: Annotated[
        Path, Argument(metavar="FILE", help="Results: id,feature,value, or one row a case.")
    ],
    *,
    blanks: Annotated[
        str | None,
        Option(
            metavar="empty|pending",
            help="What a blank means. By default empty, but pending with one row a case.",
        ),
    ] = None,
    late: Annotated[
        bool, Option("--late", help="Take, and pay for, results that were cancelled.")
    ] = False,
    id_column: Annotated[
        str | None,
        Option("--id", metavar="COL", help="With --long: the case ids. By default, as for init."),
    ] = None,
    flags: SchemaFlags,
    layout: TableFlags,
) -> None:
    """Take a file of results, whole or not at all. How to read its text is remembered."""
    from costfa._study.results import read_results

    study, schema = open_study(folder), flags.over(None)
    meaning: Any = blanks
    long = layout.long_form(id_column or study._inputs.id_column)
    if long is None and id_column is not None:
        raise SettingError("Here --id is for a long table. Add --long TEST,VALUE, or leave it out.")
    with progress(f"Reading {file}"):
        ignore = schema.get("ignore", ())
        rows = read_results(file, study._inputs, layout=layout.layout(), long=long, ignore=ignore)
        got = study.tell(rows, schema=schema, blanks=meaning, late=late)
    say(
        f"Took {got.delivered + got.empty:,} new results, {got.empty:,} of them empty."
        + (f" The study already had {got.repeated:,} others." if got.repeated else "")
    )
    say(next_step(study))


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
    ways = [file is not None, bool(ids or feature), everything]
    if ways.count(True) != 1:
        raise SettingError("Say what to cancel in one way: a FILE, --id and --feature, or --all.")
    study = open_study(folder)
    if file is not None:
        count = study.cancel(file, reason=reason, **asdict(layout))
    else:
        with study._editing() as editor:
            count = editor.cancel(editor.pending(ids or (), feature or ()), reason)
    say(f"Cancelled {count:,} values. {next_step(study)}")


def correct(
    folder: Folder,
    file: Annotated[
        Path | None, Argument(metavar="[FILE]", help="The correct values, as for ingest.")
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
    from costfa._study.results import ResultRows, Row

    study = open_study(folder)
    if file is not None and case is feature is value is None:
        results: Path | ResultRows = file
    elif file is None and case is not None and feature is not None and value is not None:
        results = ResultRows([Row("The correction", case.strip(), feature, value.strip() or None)])
    else:
        raise SettingError("Give either a FILE, or all of --id, --feature and --value.")
    count = study.correct(results, reason=reason, schema=flags.over(None), **asdict(layout))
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

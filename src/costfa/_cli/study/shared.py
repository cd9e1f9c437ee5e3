"""What the study commands share."""

import shlex
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeAlias

from typer import Argument

from costfa._cli.outputs import check_output

if TYPE_CHECKING:
    from costfa._study.reports import Status
    from costfa._study.study import Study

Folder: TypeAlias = Annotated[Path, Argument(metavar="DIR", help="The study's folder.")]


def open_study(folder: Path, out: Path | None = None) -> "Study":
    """Open a study, and refuse an output that would replace one of its files."""
    from costfa._study.inputs import FILES
    from costfa._study.study import Study

    study = Study(folder)
    check_output(out, *(folder / name for name in FILES))
    return study


def in_full(amount: Decimal) -> str:
    """Write an amount with cents, and with as many more digits as it has."""
    places = -int(amount.normalize().as_tuple().exponent)
    return f"{amount:,.{max(2, places)}f}"


def next_step(study: "Study", status: "Status | None" = None) -> str:
    """Say what to do now."""
    status, folder = status or study.status(), shlex.quote(str(study.folder))
    if status.state == "waiting":
        which = "" if study._inputs.rolling else f" of order {status.orders}"
        return (
            f"Waiting for {status.pending:,} values{which}. Give their results, "
            f"as id,feature,value, to `costfa study ingest {folder} FILE`, or give up on some "
            f"with `costfa study cancel {folder} --id ID`."
        )
    result = study.folder / study._inputs.result
    if study._inputs.rolling and status.state == "done":
        return (
            f"Every case is decided, for {in_full(status.spent)}, in {result}. Add more with "
            f"`costfa study add {folder} DATA`."
        )
    if status.goal_met is False:
        return (
            f"The study is done, for {in_full(status.spent)}, but its model, {status.result}, "
            f"does not meet the goal. `costfa study status {folder}` says why. To buy more, "
            f"raise the budget with `costfa study budget {folder} AMOUNT`."
        )
    if status.state == "done":
        return f"The study is done, for {in_full(status.spent)}. Its result is {result}."
    stale = f"{result} is out of date. " if result.exists() and not study._inputs.rolling else ""
    return f"{stale}Run `costfa study order {folder}` to go on."

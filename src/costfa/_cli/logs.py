"""Logs as the input of ``fit`` and ``evaluate``."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeAlias

from typer import Argument

from costfa._cli.inputs import TableFlags
from costfa.errors import SettingError

if TYPE_CHECKING:
    from costfa._data.schema import Schema
    from costfa._io import CaseFile

DataOrLogs: TypeAlias = Annotated[
    list[Path], Argument(metavar="DATA", help="A table of cases, or one or more logs.")
]


def are_logs(data: Sequence[Path]) -> bool:
    """Say whether DATA is logs, and not one table. An empty file is refused as either."""
    from costfa._records.log_reading import is_empty, is_log

    return len(data) > 1 or is_log(data[0]) or is_empty(data[0])


def read_logs(
    data: Sequence[Path],
    outcomes: Path | None,
    target: str | None,
    others: Sequence[str | None],
    id_column: str | None,
    layout: TableFlags,
    schema: "Schema",
    *,
    are_classes: bool,
) -> "CaseFile":
    """Read logs, with the target and any of the ``others`` that a file of outcomes holds."""
    from costfa._io import CaseFile
    from costfa._io.cases import read_outcomes
    from costfa._records.log import ID, refuse_empty
    from costfa._records.log_reading import read_log

    log = read_log(data)
    refuse_empty(log)
    if layout != TableFlags():
        raise SettingError("A log has a form of its own. Leave out --long, --sheet and the like.")
    if (outcomes is None) != (target is None):
        raise SettingError(
            f"A log holds no labels. Give both --outcomes, a file with the column {ID!r}, and "
            "--target, its column of labels."
        )
    if outcomes is None or target is None:
        return CaseFile(log, None, log[ID])
    further = [name for name in others if name is not None and name not in log.columns]
    names = id_column or ID, target, further
    known = read_outcomes(outcomes, *names, schema, are_classes=are_classes)
    known = known.renamed([ID if name == id_column else name for name in known])
    log = log.with_outcomes(known)
    return CaseFile(log.drop(target), log[target], log[ID])

"""The files that commands read."""

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

from typer import Argument, Option

if TYPE_CHECKING:
    from costfa._data.files import CaseFile, Layout

Data: TypeAlias = Annotated[Path, Argument(metavar="DATA", help="A table of cases.")]
ModelFile: TypeAlias = Annotated[Path, Argument(metavar="MODEL", help="A model file.")]
Target: TypeAlias = Annotated[str, Option(metavar="COL", help="The column of labels.")]
IdColumn: TypeAlias = Annotated[
    str | None, Option("--id", metavar="COL", help="The column that names each case.")
]


@dataclasses.dataclass(frozen=True)
class LayoutFlags:
    """How DATA is written, where that cannot be worked out."""

    delimiter: Annotated[
        str | None, Option(metavar="CHAR", help="What stands between cells, or 'tab'.")
    ] = None
    decimal: Annotated[str | None, Option(metavar="CHAR", help="The decimal mark.")] = None
    encoding: Annotated[str | None, Option(metavar="NAME", help="The text encoding.")] = None
    sheet: Annotated[str | None, Option(metavar="NAME", help="The workbook's sheet.")] = None
    header_line: Annotated[
        int | None, Option(metavar="N", help="The line that names the columns; 0 if none.")
    ] = None

    def layout(self) -> "Layout":
        """Return the reader's options."""
        from costfa._data.files import Layout

        return Layout(**dataclasses.asdict(self))


def read_training(
    data: Path, target: str, id_column: str | None, settings: dict[str, Any], layout: LayoutFlags
) -> "CaseFile":
    """Read labelled cases, and replace a price file in ``settings`` with its content."""
    from costfa._data.files import read_cases, read_prices

    if isinstance(settings.get("prices"), str):
        settings["prices"] = read_prices(settings["prices"])
    prices = settings.get("prices")
    return read_cases(
        data,
        target=target,
        id_column=id_column,
        schema=settings.get("schema"),
        expected=[name for name in prices or () if isinstance(name, str)],
        layout=layout.layout(),
    )

"""The files that commands read."""

import contextlib
import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

from typer import Argument, Option

from costfa._settings.flag_text import listed
from costfa.errors import DataError, SettingError

if TYPE_CHECKING:
    from costfa._io import CaseFile, Layout, LongForm
    from costfa._prices.price_list import PriceList
    from costfa._runtime.fitted_model import FittedModel

Data: TypeAlias = Annotated[Path, Argument(metavar="DATA", help="A table of cases.")]
ModelFile: TypeAlias = Annotated[Path, Argument(metavar="MODEL", help="A model file.")]
Target: TypeAlias = Annotated[str, Option(metavar="COL", help="The column of labels.")]
IdColumn: TypeAlias = Annotated[
    str | None, Option("--id", metavar="COL", help="The column that names each case.")
]
OutcomeFile: TypeAlias = Annotated[
    Path | None, Option(metavar="FILE", help="A table of ids and labels, if DATA lacks the labels.")
]
Groups: TypeAlias = Annotated[
    str | None, Option(metavar="COL", help="What ties cases together, such as the patient.")
]
Weights: TypeAlias = Annotated[
    str | None, Option(metavar="COL", help="How many new cases each one stands for.")
]
Unavailable: TypeAlias = Annotated[
    str | None, Option(metavar="A,B", help="Features or panels that are down.")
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
        from costfa._io import Layout

        return Layout(self.delimiter, self.decimal, self.encoding, self.sheet, self.header_line)


@dataclasses.dataclass(frozen=True)
class TableFlags(LayoutFlags):
    """How a table of cases is written, which may be with one row a result."""

    long: Annotated[
        str | None,
        Option(metavar="TEST,VALUE", help="These two columns, if a row is one result. Needs --id."),
    ] = None
    time: Annotated[
        str | None, Option(metavar="COL", help="With --long: the time of each result.")
    ] = None
    keep: Annotated[
        str | None, Option(metavar="first|last", help="With --time: which of a repeated test's.")
    ] = None
    unit: Annotated[
        str | None, Option(metavar="COL", help="With --long: the units, if not named so.")
    ] = None

    def long_form(self, id_column: str | None) -> "LongForm | None":
        """Return the columns of a long table, or None for a wide one."""
        from costfa._io import LongForm

        long = None if self.long is None else listed(self.long)
        return LongForm.parse(long, id_column, listed(self.time or ""), self.keep, self.unit)


def _read_prices(path: str, flags: LayoutFlags, features: Sequence[str]) -> "PriceList":
    """Read a price list. The flags describe DATA, so they count only if it needs them too."""
    from costfa._io import Layout, read_prices_of

    layout = flags.layout()
    try:
        # UTF-8 is tried in place of a guess, since the user has named the other choice.
        return read_prices_of(features, path, Layout(encoding=layout.encoding and "utf-8"))
    except DataError:
        if layout != Layout():
            with contextlib.suppress(DataError):
                return read_prices_of(features, path, layout)
        raise


def undeclare_target(settings: dict[str, Any], target: str) -> None:
    """Take the target out of the schema's categorical columns, since only the reader sees it."""
    from costfa._data.schema import Schema

    schema = Schema.parse(settings.get("schema"))
    if target in schema.categorical:
        features = [name for name in schema.categorical if name != target]
        settings["schema"] = schema.export() | {"categorical": features}


def read_training(
    data: Path,
    target: str | None,
    id_column: str | None,
    settings: dict[str, Any],
    layout: TableFlags,
    *others: str | None,
    outcomes: Path | None = None,
) -> "CaseFile":
    """Read labelled cases, and replace a price file in ``settings`` with its content.

    ``others`` are columns that are no features, such as that of the groups. A reference's column
    is read as labels are, and stays in the table.
    """
    import attrs

    from costfa._buying.terms import columns_on_file
    from costfa._compose.parts import resolve_cost_model
    from costfa._data.schema import Schema
    from costfa._goals.error_costs import cost_columns
    from costfa._io import read_cases
    from costfa._prices.price_list import PriceList
    from costfa._records.sampling import ignoring

    if id_column is not None and id_column in others:
        raise SettingError("--id names one case, and --groups many. Leave out --id.")
    reference = settings.get("reference")
    if (target is None) == (reference is None):
        raise SettingError(
            "Give either --target, the column of labels, or --reference, the column of a model's "
            "answers that are to be kept."
        )
    if reference is not None and outcomes is not None:
        raise SettingError("With --reference, its answers are the labels. Leave out --outcomes.")
    target = str(reference) if target is None else target
    schema = ignoring(Schema.parse(settings.get("schema")), *others)
    if isinstance(settings.get("prices"), str):
        settings["prices"] = _read_prices(settings["prices"], layout, schema.names())
    prices = settings.get("prices")
    on_file = []
    if isinstance(prices, Mapping):
        listed = PriceList(prices)
        on_file = columns_on_file(listed, resolve_cost_model(settings))
        free = [*listed, *cost_columns(settings.get("error_cost"))]
        schema = ignoring(schema, *(name for name in on_file if name not in free))
    undeclare_target(settings, target)
    expected = [
        *(name for name in prices or () if isinstance(name, str)),
        *cost_columns(settings.get("error_cost")),
        *on_file,
    ]
    long, only = layout.long_form(id_column), None
    named = [name for name in others if name is not None]
    if long is not None:
        if isinstance(prices, Mapping):  # The tests that it lacks are not read.
            only = [name for name in expected if name not in schema.ignore or name in on_file]
            only += named
        expected += named
    cases = read_cases(
        data,
        target=target,
        id_column=id_column,
        schema=schema,
        expected=expected,
        only=only,
        with_ids=True,
        layout=layout.layout(),
        long=long,
        outcomes=outcomes,
        others=named,
    )
    if only is not None and (ids := [name for name in cases.table.names if name not in only]):
        settings["schema"] = ignoring(Schema.parse(settings.get("schema")), *ids).export()
    if reference is None:
        return cases
    assert cases.labels is not None
    table = attrs.evolve(cases.table, columns={**cases.table.columns, target: cases.labels})
    return attrs.evolve(cases, table=table, labels=None)


def read_for(
    trained: "FittedModel",
    data: Path,
    layout: TableFlags,
    id_column: str | None,
    target: str | None = None,
    others: Sequence[str] = (),
    *,
    with_ids: bool = False,
    outcomes: Path | None = None,
) -> "CaseFile":
    """Read new cases as a model's features were read, with some other columns.

    ``with_ids`` adds the model's columns of groups and weights, and any that is named like an id.
    A case that has no row in ``outcomes`` is kept, with None for its label.
    """
    from costfa._io import read_cases
    from costfa._records.sampling import ignoring

    if id_column is not None and id_column in others:
        raise SettingError("--id names one case, and --groups or --by many. Leave out --id.")
    if with_ids:
        others = [*others, *trained.sampling.columns]
    extra = [name for name in (*others, *trained.on_file_columns) if name not in trained.names]
    return read_cases(
        data,
        target=target,
        id_column=id_column,
        schema=ignoring(trained.typed_schema(), *extra),
        only=[*trained.names, *extra],
        expected=trained.names,
        categories={column.name: column.categories for column in trained.columns},
        with_ids=with_ids,
        outcomes=outcomes,
        others=[name for name in others if name not in trained.names],
        keep_unlabelled=True,
        layout=layout.layout(),
        long=layout.long_form(id_column),
    )

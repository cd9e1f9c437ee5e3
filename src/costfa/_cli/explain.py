"""``costfa explain``."""

from typing import Annotated, Any

from typer import Option

from costfa._base.messages import near_miss
from costfa._cli.inputs import Data, IdColumn, LayoutFlags, ModelFile, Unavailable, read_for
from costfa._cli.settings import SchemaFlags, listed, with_flags
from costfa.errors import DataError


def explain(
    model: ModelFile,
    data: Data,
    *,
    case: Annotated[str, Option(metavar="ID", help="The case; without --id, its row from 0.")],
    id_column: IdColumn = None,
    unavailable: Unavailable = None,
    flags: SchemaFlags,
    layout: LayoutFlags,
) -> None:
    """Say, step by step, why one case buys what it does."""
    from costfa._records.not_ordered import declared
    from costfa._report.text import printable
    from costfa._runtime.decisions import Need
    from costfa._runtime.explanation import FollowedCase
    from costfa._runtime.stepping import Run, explanation
    from costfa._storage.model_file import load

    trained = with_flags(load(model)._fitted(), flags)
    cases = read_for(trained, data, layout, id_column)
    ids = list(map(str, range(len(cases.table)) if cases.ids is None else cases.ids))
    if case not in ids:
        where = "a row's number from 0" if id_column is None else f"a value of {id_column!r}"
        raise DataError(f"{data} has no case {case!r}. {near_miss(case, ids[:5000])}Give {where}.")
    values = {name: cells[ids.index(case)] for name, cells in cases.table.columns.items()}
    down = [*listed(unavailable or ""), *(name for name in trained.names if name not in values)]
    for name in (trained.names[j] for j in declared(trained.schema, trained.tariff)):
        down += [name] * trained.coders[trained.positions[name]].is_blank(values.get(name))
    on_file = {name: values[name] for name in trained.cost_columns if name in values}
    bought: dict[str, Any] = {}
    while isinstance((run := Run(trained, FollowedCase, bought, on_file, down)).result, Need):
        bought |= {name: values[name] for name in run.result.features}
    run.gaps.warn(f"The case {case!r}")
    print(*map(printable, str(explanation(trained, run)).splitlines()), sep="\n")

"""``costfa explain``."""

from typing import Annotated, Any

from typer import Option

from costfa._base.messages import near_miss
from costfa._cli.inputs import Data, IdColumn, ModelFile, TableFlags, Unavailable, read_for
from costfa._cli.settings import SchemaFlags, with_flags
from costfa._settings.flag_text import listed
from costfa.errors import DataError


def explain(
    model: ModelFile,
    data: Data,
    *,
    case: Annotated[str, Option(metavar="ID", help="The case; without --id, its row from 0.")],
    id_column: IdColumn = None,
    unavailable: Unavailable = None,
    flags: SchemaFlags,
    layout: TableFlags,
) -> None:
    """Say, step by step, why one case buys what it does."""
    import numpy as np

    from costfa._report.text import printable
    from costfa._runtime.batch import not_recorded
    from costfa._runtime.decisions import Need
    from costfa._runtime.stepping import CaseRun
    from costfa._storage.loading import load

    trained = with_flags(load(model)._fitted(), flags)
    cases = read_for(trained, data, layout, id_column)
    ids = list(map(str, range(len(cases.table)) if cases.ids is None else cases.ids))
    if case not in ids:
        where = "a row's number from 0" if id_column is None else f"a value of {id_column!r}"
        raise DataError(f"{data} has no case {case!r}. {near_miss(case, ids[:5000])}Give {where}.")
    row = cases.table.take(np.array([ids.index(case)]))
    values = {name: cells[0] for name, cells in row.columns.items()}
    lacking = not_recorded(trained, row, trained.tariff).ravel()
    down = listed(unavailable or "")
    down += [name for j, name in enumerate(trained.names) if lacking[j] or name not in values]
    on_file = {name: values[name] for name in trained.on_file_columns if name in values}
    bought: dict[str, Any] = {}
    run = CaseRun(trained, bought, on_file, down)
    while isinstance(run.result, Need):
        bought |= {name: values[name] for name in run.result.features}
        run = CaseRun(trained, bought, on_file, down)
    run.warnings.warn(f"The case {case!r}")
    print(*map(printable, str(run.explanation()).splitlines()), sep="\n")

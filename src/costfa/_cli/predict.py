"""``costfa predict``."""

import logging
from contextlib import closing
from decimal import Decimal
from typing import Annotated

from typer import Option

from costfa._base.messages import money
from costfa._cli.inputs import Data, IdColumn, ModelFile, TableFlags, Unavailable
from costfa._cli.outputs import Audit, LogFile, Out, check_output, output
from costfa._cli.settings import SchemaFlags, with_flags
from costfa._cli.terminal import progress, say
from costfa._io.csv_output import csv_bytes
from costfa._settings.flag_text import listed


def predict(
    model: ModelFile,
    data: Data,
    *,
    id_column: IdColumn = None,
    out: Out = None,
    unavailable: Unavailable = None,
    proba: Annotated[bool, Option("--proba", help="Add each class's probability.")] = False,
    log: LogFile = None,
    audit: Audit = 0.0,
    flags: SchemaFlags,
    layout: TableFlags,
) -> None:
    """Decide the cases in a table. It writes CSV: id,label,confidence,cost,bought,reason.

    Without --id, the id is the row's position from 0, and a row of empty cells between two cases is
    a case with no values. --proba adds a column proba_CLASS for each class.
    """
    import attrs
    import numpy as np

    from costfa._io import Request, read_chunks
    from costfa._io.cases import IdChecker
    from costfa._records.sampling import ignoring
    from costfa._runtime.batch import decide
    from costfa._runtime.input_warnings import InputWarnings
    from costfa._runtime.outage import outage
    from costfa._storage.loading import load

    check_output(out, model, data)
    check_output(log, model, data, out)
    classifier = load(model)
    trained = with_flags(classifier._fitted(), flags)
    is_recorded = log is not None or bool(audit)
    readable = [*trained.names, *trained.on_file_columns] if is_recorded else trained.readable
    out_of_order = listed(unavailable or "")
    down = {trained.names[j] for j in outage(trained.tariff, out_of_order)[1]}
    ids = [] if id_column is None else [id_column]
    extra = [name for name in trained.sampling.columns if name not in trained.names]
    request = Request(
        schema=ignoring(trained.typed_schema(), *extra),
        text=ids,
        only=[*(n for n in readable if n not in down), *extra, *ids],
        expected=trained.names,
        categories={column.name: column.categories for column in trained.columns},
        blank_rows=not ids,
        layout=layout.layout(),
        long=layout.long_form(id_column),
    )
    done, total, on_audits = 0, Decimal(0), 0.0
    gaps = InputWarnings(trained)
    with output(out) as file, closing(IdChecker()) as seen, progress(f"Reading {data}"):
        for number, chunk in enumerate(read_chunks(data, request)):
            names = seen.add(chunk, ids[0]) if ids else range(done, done + len(chunk))
            decisions = decide(
                trained,
                chunk if ids else attrs.evolve(chunk, index=np.array(names, np.intp)),
                ids=names if ids and is_recorded else None,
                gaps=gaps,
                unavailable=out_of_order,
                audit=audit,
                log=log,
                fingerprint=classifier._fingerprint(),
            )
            columns = {name: cells.tolist() for name, cells in decisions._columns().items()}
            columns["id"] = names
            for name, chances in zip(trained.class_names, decisions.proba.T, strict=True):
                columns |= {f"proba_{name}": chances.tolist()} if proba else {}
            file.write(csv_bytes([columns] if number == 0 else []))
            file.write(csv_bytes(zip(*columns.values(), strict=True)))
            done, total = done + len(chunk), total + Decimal(repr(decisions.bill.total))
            on_audits += float(decisions.audit_cost.sum())
            logging.getLogger("costfa").info("Decided %s cases", f"{done:,}")
    gaps.warn(str(data))
    mean = money(float(total) / max(done, 1))
    say(f"Decided {done:,} cases for {money(float(total))} in total, a mean of {mean}.")
    if audit:
        say(f"Of that, audits added {money(on_audits)}.")

"""The commands that ask a study something: ``order``, ``status`` and ``export``."""

import json
from decimal import Decimal
from typing import Annotated, Any

import attrs
from typer import Argument, Exit, Option

from costfa._base.messages import aligned
from costfa._cli.outputs import GOAL_NOT_MET, Out, output
from costfa._cli.study.shared import Folder, in_full, next_step, open_study
from costfa._cli.terminal import progress, say
from costfa._io.csv_output import csv_bytes


def order(folder: Folder, *, out: Out = None) -> None:
    """List what to buy, as CSV: id,feature,price,item. Only the header once the study is done.

    item names what to order: a single test or a panel. In a rolling study, order numbers each
    line's order, so that lines already sent can be told from new ones. It exits with 3 if the
    study is done and its model does not meet the goal.
    """
    study = open_study(folder, out)
    with progress("Working out what to buy"):
        lines = study._order()
    rows = [(case, name, f"{v.price:f}", v.item, v.order) for case, name, v in lines]
    header = ["id", "feature", "price", "item"]
    if study._inputs.rolling:
        header.append("order")
    with output(out) as file:
        file.write(csv_bytes([header, *(row[: len(header)] for row in rows)]))
    if lines:
        price = sum((value.price for _, _, value in lines), Decimal(0))
        cases = len({case for case, _, _ in lines})
        say(f"On order: {len(lines):,} values for {cases:,} cases, at {in_full(price)}.")
    now = study.status()
    say(next_step(study, now))
    if now.goal_met is False:
        raise Exit(GOAL_NOT_MET)


def status(
    folder: Folder,
    *,
    as_json: Annotated[bool, Option("--json", help="Print it for a program.")] = False,
) -> None:
    """Show the money, what is pending, and what to do next."""
    study = open_study(folder)
    now = study.status()
    if as_json:
        fields = attrs.asdict(now) | {"next": next_step(study, now)}
        print("{" + ", ".join(f'"{key}": {_json(value)}' for key, value in fields.items()) + "}")
        return
    rows = [("state", now.state), ("orders", str(now.orders))]
    for name in ("budget", "spent", "committed", "remaining"):
        amount = getattr(now, name)
        rows.append((name, "no limit" if amount is None else in_full(amount)))
    for name in ("delivered", "empty", "cancelled", "pending"):
        rows.append((f"{name} values", f"{getattr(now, name):,}"))
    rows += [(f"  {name}", f"{count:,}") for name, count in now.pending_by_feature.items()]
    notes = [f"Warning: {message}" for message in now.warnings]
    print("\n".join([aligned(rows, right=(1,)), "", *notes, next_step(study, now)]))


def export(
    folder: Folder,
    what: Annotated[
        str,
        Argument(
            metavar="[values|ledger|cases]",
            help="Each ordered value, all that happened, or one row a case.",
        ),
    ] = "values",
    *,
    out: Out = None,
) -> None:
    """Write the bought values or the ledger as CSV."""
    name: Any = what
    text = open_study(folder, out).export(name)
    with output(out) as file:
        file.write(text.encode())


def _json(value: object) -> str:
    # Money goes out as a number with all its digits, which a float could not promise.
    return f"{value:f}" if isinstance(value, Decimal) else json.dumps(value, default=str)

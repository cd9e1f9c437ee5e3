"""``costfa study``."""

import typer

from costfa._cli.study import amend, init, loop, report

app = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="Order values from a lab over days, and keep the ledger.",
)
app.command()(init.init)
app.command()(loop.order)
app.command()(loop.ingest)
app.command()(report.status)
app.command()(amend.cancel)
app.command()(amend.correct)
app.command()(amend.budget)
app.command()(report.export)

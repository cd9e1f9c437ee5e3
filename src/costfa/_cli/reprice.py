"""``costfa reprice``."""

from pathlib import Path
from typing import Annotated

from typer import Option

from costfa._base.messages import money
from costfa._cli.inputs import ModelFile
from costfa._cli.outputs import check_output, write_model
from costfa._cli.terminal import progress, say


def reprice(
    model: ModelFile,
    *,
    prices: Annotated[Path, Option(metavar="FILE", help="The new price list.")],
    out: Annotated[Path, Option(metavar="MODEL", help="The model file to write.")],
) -> None:
    """Copy a model for new prices, with no data and no refit.

    If the copy loses its certificate or does not meet its goal, it exits with 3, and writes
    NAME.unmet.costfa in place of --out.
    """
    from costfa._storage.loading import load

    check_output(out, model, prices)
    with progress(f"Reading {model}"):
        old = load(model)
        new = old.with_prices(prices)
        before, after = (each.summary()["estimates"] for each in (old, new))
    write_model(new, out, model, prices)
    change = ""
    if before and after:
        means = (money(each["mean_price"]) for each in (before, after))
        change = f" The estimated mean price goes from {' to '.join(means)}."
    say(f"Wrote {out}.{change} `costfa show {out}` describes the policy.")

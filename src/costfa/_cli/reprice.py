"""``costfa reprice``."""

from pathlib import Path
from typing import Annotated

from typer import Option

from costfa._base.messages import money
from costfa._cli.inputs import ModelFile
from costfa._cli.outputs import check_output
from costfa._cli.terminal import progress, say


def reprice(
    model: ModelFile,
    *,
    prices: Annotated[Path, Option(metavar="FILE", help="The new price list.")],
    out: Annotated[Path, Option(metavar="MODEL", help="The model file to write.")],
) -> None:
    """Copy a model for new prices, with no data and no refit."""
    from costfa._storage.model_file import load, save

    check_output(out, model, prices)
    with progress(f"Reading {model}"):
        new = (old := load(model)).with_prices(prices)
        save(new, out)
        before, after = (each.summary()["estimates"] for each in (old, new))
    change = ""
    if before and after:
        means = (money(each["mean_price"]) for each in (before, after))
        change = f" The estimated mean price goes from {' to '.join(means)}."
    say(f"Wrote {out}.{change} `costfa show {out}` describes the policy.")

"""A biobank's story, told through the real ``costfa study`` commands.

A grant pays for thyroid assays on 3,000 people whose diagnosis and history are known. A tenth of
the assays are on file, and one in twenty that is ordered fails. A second study then takes the
other people through the model. Flags that this script does not know go to ``study init``:

    python benchmarks/biobank.py DATA_FOLDER --seed 0 --min-recall sick=0.9
"""

import argparse
import io
import json
import subprocess
import sys
import tempfile
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
from datasets import load

ASSAYS = ["tsh", "t3", "tt4", "t4u"]
NORMAL = 3
ON_FILE, FAILING = 0.1, 0.05


def costfa(*arguments: object) -> str:
    """Run a command, passing on its messages, and return its data."""
    command = [sys.executable, "-m", "costfa", *map(str, arguments)]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode:
        sys.exit(f"costfa {' '.join(command[3:])} exited with {done.returncode}.")
    return done.stdout


def serve(study: Path, lab: pd.DataFrame, prices: pd.DataFrame) -> dict:
    """Answer each order in two shuffled parts, and return the last status."""
    results, ordered = study.with_suffix(".results.csv"), []
    while len(order := pd.read_csv(io.StringIO(costfa("study", "order", study)), dtype=str)):
        ordered.append(order)
        cells = zip(order["id"], order["feature"], strict=True)
        answers = order.assign(value=[lab.at[cell] for cell in cells]).sample(
            frac=1, random_state=0
        )
        for part in (answers[::2], answers[1::2]):
            part[["id", "feature", "value"]].to_csv(results, index=False)
            costfa("study", "ingest", study, results)
    status = json.loads(costfa("study", "status", study, "--json"), parse_float=Decimal)
    if ordered and (bill := invoice(pd.concat(ordered), prices)) != status["spent"]:
        sys.exit(f"The lab's invoice is {bill}, but the study says {status['spent']}.")
    return status


def invoice(ordered: pd.DataFrame, prices: pd.DataFrame) -> Decimal:
    """Price the lab's work from the price list alone: one blood draw a person, and each assay."""
    if ordered.duplicated(["id", "feature"]).any():
        sys.exit("A value was ordered twice.")
    later = ordered.duplicated("id").to_numpy()
    lines = prices.loc[ordered["feature"]]
    return sum(map(Decimal, np.where(later, lines["discounted_cost"], lines["cost"])), Decimal(0))


def tell(options: argparse.Namespace, flags: list[str], work: Path) -> None:
    """Run both studies in a folder, and print what came of them."""
    frame, classes, _ = load(options.data, "thyroid")
    price_file = options.data / "thyroid" / "costs.csv"
    prices = pd.read_csv(price_file, dtype=str, index_col="feature")
    rng = np.random.default_rng(options.seed)
    frame.index = pd.Index([f"{row:05}" for row in range(len(frame))], name="id")
    frame["diagnosis"] = np.where(classes == NORMAL, "normal", "sick")
    lab = frame[ASSAYS].mask(rng.random((len(frame), len(ASSAYS))) < FAILING)
    frame[ASSAYS] = frame[ASSAYS].where(rng.random(lab.shape) < ON_FILE)
    drawn = rng.permutation(len(frame))
    people, new = frame.iloc[drawn[: options.people]], frame.iloc[drawn[options.people :]]
    people.to_csv(work / "people.csv")
    new.drop(columns="diagnosis").to_csv(work / "new.csv")

    start = ["--id", "id", "--target", "diagnosis", "--prices", price_file]
    start += ["--train-budget", options.grant, "--random-state", options.seed]
    start += ["--method", options.method] if options.method else []
    costfa("study", "init", work / "train", work / "people.csv", *start, *flags)
    training = serve(work / "train", lab, prices)
    model = work / "train" / "model.costfa"
    costfa("study", "init", work / "decide", work / "new.csv", "--id", "id", "--model", model)
    deciding = serve(work / "decide", lab, prices)

    decided = pd.read_csv(work / "decide" / "decisions.csv", dtype={"id": str}, index_col="id")
    right = decided["label"].loc[new.index] == new["diagnosis"]
    print(f"method {options.method or 'default'}, seed {options.seed}, flags: {' '.join(flags)}")
    print(
        f"training: spent {training['spent']:,.2f} of {options.grant:,.2f} on {len(people):,} "
        f"people, in {training['orders']} rounds; {training['empty']} assays failed"
    )
    print(
        f"new cases: spent {deciding['spent']:,.2f} on {len(new):,} people, a mean of "
        f"{deciding['spent'] / len(new):.2f}, in {deciding['orders']} rounds"
    )
    for label, group in (("sick", "sick"), ("normal", "healthy")):
        found = right[new["diagnosis"] == label]
        print(f"recall of the {group}: {found.mean():.3f} ({found.sum()} of {len(found)})")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, allow_abbrev=False, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", type=Path, help="the folder that holds thyroid/")
    parser.add_argument("--method", help="the default is the study's own")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--people", type=int, default=3000)
    parser.add_argument("--grant", type=float, default=30000)
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave the studies")
    options, flags = parser.parse_known_args()
    if options.keep:
        options.keep.mkdir(parents=True)
        tell(options, flags, options.keep)
    else:
        with tempfile.TemporaryDirectory() as work:
            tell(options, flags, Path(work))


if __name__ == "__main__":
    main()

"""``costfa show``."""

import json
from pathlib import Path
from typing import Annotated

from typer import Option

from costfa._cli.inputs import ModelFile
from costfa._cli.outputs import check_output, output
from costfa._cli.terminal import say
from costfa.errors import SettingError


def show(
    model: ModelFile,
    as_json: Annotated[bool, Option("--json", help="Print it as data.")] = False,
    flowchart: Annotated[
        Path | None, Option(metavar="FILE.svg", help="Draw it on one page.")
    ] = None,
    rules: Annotated[Path | None, Option(metavar="FILE.csv", help="Write a tree's rules.")] = None,
) -> None:
    """Describe a model's policy in words, as data or as a drawing."""
    from costfa._report import protocol
    from costfa._storage.model_file import load

    if flowchart is not None and flowchart == rules:
        raise SettingError(f"--flowchart and --rules both name {rules}. Give each its own file.")
    asked = ((flowchart, protocol.flowchart), (rules, protocol.rules_csv))
    writers = {path: write for path, write in asked if path is not None}
    for path in writers:
        check_output(path, model)
    classifier = load(model)
    if not as_json and not writers:
        print(classifier.describe())
        return
    summary = classifier.summary()
    for path, content in {path: write(summary) for path, write in writers.items()}.items():
        with output(path) as file:
            file.write(content)
        say(f"Wrote {path}.")
    if as_json:
        print(json.dumps(summary, indent=2))

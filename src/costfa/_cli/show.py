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
        Path | None, Option(metavar="FILE.svg", help="Draw all of its rules.")
    ] = None,
    rules: Annotated[Path | None, Option(metavar="FILE.csv", help="Write a tree's rules.")] = None,
) -> None:
    """Describe a model's policy in words, as data or as a drawing."""
    from costfa._estimators.summary import rulebooks
    from costfa._report import protocol
    from costfa._storage.model_file import load

    if flowchart is not None and flowchart == rules:
        raise SettingError(f"--flowchart and --rules both name {rules}. Give each its own file.")
    paths = [path for path in (flowchart, rules) if path is not None]
    for path in paths:
        check_output(path, model)
    classifier = load(model)
    if not as_json and not paths:
        print(classifier.describe())
        return
    summary = classifier.summary()
    contents = {}
    if flowchart is not None:
        contents[flowchart] = protocol.flowchart(summary, rulebooks(classifier._fitted()))
    if rules is not None:
        contents[rules] = protocol.rules_csv(summary)
    for path, content in contents.items():
        with output(path) as file:
            file.write(content)
        say(f"Wrote {path}.")
    if as_json:
        print(json.dumps(summary, indent=2))

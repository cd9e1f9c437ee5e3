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
    sql: Annotated[Path | None, Option(metavar="FILE.sql", help="Write a tree as SQL.")] = None,
    dialect: Annotated[
        str | None,
        Option(metavar="NAME", help="Of the SQL: postgres (the default), tsql, spark, sqlite..."),
    ] = None,
    missing: Annotated[
        list[str] | None,
        Option(metavar="CODE", help="In the SQL, a code for an empty result. Repeat for more."),
    ] = None,
) -> None:
    """Give a model's policy as words, data, a drawing or SQL."""
    from costfa._estimators.summary import rulebooks
    from costfa._report import protocol
    from costfa._report.sql import DEFAULT_DIALECT, to_sql
    from costfa._storage.loading import load

    if sql is None and (dialect or missing):
        raise SettingError("--dialect and --missing are for the SQL. Give --sql FILE too.")
    paths = [path for path in (flowchart, rules, sql) if path is not None]
    for path in paths:
        if paths.count(path) > 1:
            raise SettingError(f"Two options both name {path}. Give each its own file.")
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
    if sql is not None:
        text = to_sql(classifier, dialect or DEFAULT_DIALECT, missing=missing or ())
        contents[sql] = text.encode()
    for path, content in contents.items():
        with output(path) as file:
            file.write(content)
        say(f"Wrote {path}.")
    if as_json:
        print(json.dumps(summary, indent=2))

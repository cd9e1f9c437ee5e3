"""The commands that give a study its cases: ``init`` and ``add``."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from costfa._cli.inputs import Data, Groups, OutcomeFile, TableFlags, read_for, read_training
from costfa._cli.settings import SchemaFlags, SettingFlags
from costfa._cli.study.shared import Folder, next_step, open_study
from costfa._cli.terminal import progress, say
from costfa._settings.settings import flag_name
from costfa.errors import SettingError


def init(
    folder: Folder,
    data: Data,
    *,
    id_column: Annotated[str, Option("--id", metavar="COL", help="The column of case ids.")],
    target: Annotated[
        str | None, Option(metavar="COL", help="The column of labels, to train a model.")
    ] = None,
    model: Annotated[
        Path | None, Option("--model", metavar="MODEL", help="A model file, to decide new cases.")
    ] = None,
    rolling: Annotated[
        bool,
        Option("--rolling", help="With --model: each case moves on alone, and more can be added."),
    ] = False,
    outcomes: OutcomeFile = None,
    groups: Groups = None,
    flags: SettingFlags,
    layout: TableFlags,
) -> None:
    """Start a study from what is on file. The method is frugal, unless another is named."""
    from costfa._study.creation import ROLLING_NEEDS_A_MODEL

    if rolling and model is None:
        raise SettingError(ROLLING_NEEDS_A_MODEL)
    for flag, given in (("--groups", groups), ("--outcomes", outcomes)):
        if given is not None and model is not None:
            raise SettingError(f"{flag} is for a study that trains a model. Leave it out.")
    with progress(f"Reading {data}"):
        if model is None and (target is not None or flags.settings().get("reference")):
            count = _init_training(folder, data, id_column, target, outcomes, groups, flags, layout)
        elif model is not None and target is None:
            count = _init_deciding(folder, data, id_column, model, rolling, flags, layout)
        else:
            raise SettingError(
                "Give either --target, to train a model, or --model, to decide new cases."
            )
    say(f"Started a study of {count:,} cases. {next_step(open_study(folder))}")


def add(
    folder: Folder,
    data: Data,
    *,
    id_column: Annotated[
        str | None,
        Option("--id", metavar="COL", help="The column of case ids. By default, as for init."),
    ] = None,
    flags: SchemaFlags,
    layout: TableFlags,
) -> None:
    """Take more cases into a rolling study. Those that it already has are ignored."""
    from costfa._data.schema import Schema
    from costfa._study.reading import declared

    study = open_study(folder)
    study._check_rolling()
    more = flags.over(None)
    schema = declared(study._inputs, study._schema(), Schema.parse(more))
    with progress(f"Reading {data}"):
        trained = study._model()._fitted().reading(schema)
        cases = read_for(trained, data, layout, id_column or study._inputs.id_column)
        count = study.add(cases.table, ids=cases.ids, schema=more)
    known = len(cases.table) - count
    say(f"Added {count:,} cases." + (f" The study already had {known:,} others." if known else ""))
    say(next_step(study))


def _init_training(
    folder: Path,
    data: Path,
    id_column: str,
    target: str | None,
    outcomes: Path | None,
    groups: str | None,
    flags: SettingFlags,
    layout: TableFlags,
) -> int:
    from costfa._study.creation import create_to_train

    settings = flags.settings()
    if settings.get("prices") is None:
        raise SettingError("A study needs to know what can be bought. Give it --prices FILE.")
    cases = read_training(data, target, id_column, settings, layout, groups, outcomes=outcomes)
    create_to_train(
        folder, cases.table, cases.labels, cases.ids, settings, id_column, target or "label", groups
    )
    return len(cases.table)


def _init_deciding(
    folder: Path,
    data: Path,
    id_column: str,
    path: Path,
    rolling: bool,
    flags: SettingFlags,
    layout: TableFlags,
) -> int:
    from costfa._storage.loading import load
    from costfa._study.creation import create_to_decide

    model = load(path)
    trained = model._fitted()
    cases = read_for(trained.reading(flags.columns.over(trained.schema)), data, layout, id_column)
    settings: dict[str, Any] = {flag_name(name): text for name, text in flags.texts.items()}
    settings |= {"--config": flags.config, "schema": flags.columns.over(None)}
    create_to_decide(folder, cases.table, cases.ids, model, settings, id_column, rolling=rolling)
    return len(cases.table)

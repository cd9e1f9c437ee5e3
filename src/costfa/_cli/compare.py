"""``costfa compare``."""

import dataclasses
import inspect
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from costfa._cli.inputs import (
    Data,
    Groups,
    IdColumn,
    OutcomeFile,
    TableFlags,
    Target,
    Weights,
    read_training,
)
from costfa._cli.outputs import check_folder
from costfa._cli.settings import SettingFlags, flag, signature
from costfa._cli.terminal import progress, say
from costfa._settings import flag_text
from costfa._settings.settings import CERTIFIED, GOALS, SETTINGS, Setting, flag_name
from costfa.errors import SettingError


def _spelling(name: str) -> str:
    return "--methods" if name == "method" else flag_name(name)


def _flag(name: str, setting: Setting) -> inspect.Parameter:
    if name == "method":
        setting = Setting("NAME,...", "Methods or .toml config files. The default is auto,cfa.")
    elif name == "n_jobs":
        setting = dataclasses.replace(setting, help="Folds to run at once; -1 is one a core.")
    elif setting.swept:
        words = f"{setting.help} Give several to try each."
        setting = dataclasses.replace(setting, metavar=f"{setting.metavar},...", help=words)
    return flag(name, setting, _spelling(name))


class SweepFlags(SettingFlags):
    """The classifier's flags. Those that can be swept give a list."""

    __signature__ = signature(_flag(name, each) for name, each in SETTINGS.items())

    def _parse(self, name: str, text: str) -> Any:
        setting = SETTINGS[name]
        if not setting.swept:
            return super()._parse(name, text)
        items = flag_text.alternatives(text)
        if setting.role != "part" and "=" in text and "{" not in text:
            items = [text]  # one value by class, as in sick=500,well=20
        if not items:
            raise SettingError(f"{_spelling(name)} is empty. Give it a value.")
        return [setting.parse(item, _spelling(name)) for item in items]

    def _replaced(self) -> Collection[str]:
        """Goals are alternatives here, so one that is swept replaces those of the config file."""
        if any(SETTINGS[name].swept for name in self.texts if name in GOALS):
            return [name for name in GOALS if SETTINGS[name].swept or name in CERTIFIED]
        return ()


@dataclasses.dataclass(frozen=True)
class CompareFlags(TableFlags):
    """How the table is written. Here ``--time`` also orders the cases."""

    time: Annotated[
        str | None,
        Option(
            metavar="COL",
            help="Train on the past, and test on the future. With --keep: only the time of each "
            "result of a long table.",
        ),
    ] = None


def compare(
    data: Data,
    *,
    target: Target,
    out: Annotated[Path, Option(metavar="DIR", help="The folder for report.html and results.csv.")],
    id_column: IdColumn = None,
    outcomes: OutcomeFile = None,
    folds: Annotated[int, Option(help="The number of stratified folds, or of later periods.")] = 10,
    repeats: Annotated[int, Option(help="How many times to repeat the cross-validation.")] = 1,
    groups: Groups = None,
    weights: Weights = None,
    tolerance: Annotated[
        float, Option(help="The loss of accuracy that the finding may trade for a saving.")
    ] = 0.01,
    yardstick_learner: Annotated[
        str | None, Option(metavar="NAME", help="The yardsticks' learner (auto).")
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="A Dask scheduler to run the folds on.")
    ] = None,
    flags: SweepFlags,
    layout: CompareFlags,
) -> None:
    """Report what buying less would save and lose. It cross-validates methods and goals."""
    from costfa._compare import comparison
    from costfa._compare.contenders import read_methods, with_shared

    settings = flags.settings()
    methods = settings.pop("method", None)
    settings = with_shared(read_methods(methods), settings)
    learner = None
    if yardstick_learner is not None:
        learner = flag_text.part(yardstick_learner, "--yardstick-learner")
    inputs = data, outcomes, settings.get("prices"), flags.config
    check_folder(out, ("results.csv", "report.html"), *inputs)
    time = None
    if layout.keep is None:
        time, layout = layout.time, dataclasses.replace(layout, time=None)
    with progress(f"Reading {data}"):
        cases = read_training(
            data, target, id_column, settings, layout, groups, weights, time, outcomes=outcomes
        )
    found = comparison.compare(
        cases.table,
        cases.labels,
        methods=methods,
        folds=folds,
        repeats=repeats,
        groups=groups,
        sample_weight=weights,
        time=time,
        tolerance=tolerance,
        yardstick_learner=learner,
        scheduler=scheduler,
        **settings,
    )
    try:
        found.save(out)
    finally:
        print(found)
    say(f"\nWrote {out / 'report.html'} and {out / 'results.csv'}.")

"""Writing a command's result whole, and never over its input."""

import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, BinaryIO, TypeAlias

from typer import Exit, Option

from costfa._base.atomic import check_writable, replacing
from costfa._cli.terminal import say
from costfa.errors import SettingError

if TYPE_CHECKING:
    from costfa._estimators.classifier import CostAwareClassifier

GOAL_NOT_MET = 3
"""The exit code of a command whose model does not meet the goal that was given."""

Out: TypeAlias = Annotated[
    Path | None, Option(metavar="FILE", help="Where to write, in place of standard output.")
]
LogFile: TypeAlias = Annotated[
    Path | None, Option(metavar="FILE", help="Append a line of JSON for each decision.")
]
Audit: TypeAlias = Annotated[
    float, Option(metavar="SHARE", help="Buy everything for this random share of cases.")
]


def check_output(out: Path | None, *inputs: object) -> None:
    """Refuse, before any work, a file that cannot or must not be written."""
    if out is None:
        return
    for given in inputs:
        if isinstance(given, str | Path) and _is_same(out, Path(given)):
            raise SettingError(f"{out} is also an input, and would be lost. Choose another --out.")
    if out.is_dir():
        raise SettingError(f"{out} is a folder. Give --out a file's name.")
    if not out.parent.is_dir():
        raise SettingError(
            f"There is no folder {out.parent} to write {out.name} in. Make it first."
        )
    try:
        check_writable(out)
    except OSError as error:
        raise SettingError(
            f"{out} cannot be written: {error.strerror}. Choose another --out."
        ) from error


def check_folder(out: Path, names: Iterable[str], *inputs: object) -> None:
    """Do as :func:`check_output` for some files in a folder, which need not exist yet."""
    there = next(path for path in (out, *out.absolute().parents) if path.exists())
    if not there.is_dir():
        raise SettingError(f"{there} is a file. Give --out a folder's name.")
    for name in names:
        check_output((out if out.exists() else there) / name, *(inputs if out.exists() else ()))


def write_model(classifier: "CostAwareClassifier", out: Path, *inputs: object) -> None:
    """Save a model. One that misses its goal goes beside ``out``, and ends the command."""
    from costfa._estimators.settings import meets_given_goal
    from costfa._storage.saving import save

    if meets_given_goal(classifier) is not False:
        save(classifier, out)
        return
    aside = out.with_name(f"{out.stem}.unmet{out.suffix}")
    check_output(aside, *inputs)
    save(classifier, aside)
    left = "is unchanged" if out.exists() else "was not written"
    say(
        f"Error: The model does not meet its goal, so {out} {left}. It is saved as {aside}, "
        f"which `costfa show {aside}` describes. Rename that file to use it as it is."
    )
    raise Exit(GOAL_NOT_MET)


def _is_same(one: Path, other: Path) -> bool:
    if one.exists() and other.exists():
        return one.samefile(other)
    return one.resolve() == other.resolve()  # a study's result is written later


@contextmanager
def output(out: Path | None) -> Iterator[BinaryIO]:
    """Open a file, or standard output, that gets nothing unless the block succeeds."""
    if out is not None:
        with replacing(out) as file:
            yield file
        return
    with tempfile.TemporaryFile() as spool:
        yield spool
        spool.seek(0)
        sys.stdout.flush()
        shutil.copyfileobj(spool, sys.stdout.buffer)
        sys.stdout.buffer.flush()

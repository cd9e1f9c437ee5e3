"""Running every trial, on this machine or on a Dask cluster, with a progress bar."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Any

import joblib
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from costfa._compare.contenders import Contender
from costfa._compare.problem import Fold, Problem
from costfa._compare.trial import Trial, run_trial
from costfa.errors import SettingError

_CONNECT_SECONDS = 10
_LOST = "A worker process died before this fold was done, maybe short of memory. Lower n_jobs."


def run_trials(
    contenders: Sequence[Contender],
    folds: Sequence[Fold],
    problem: Problem,
    *,
    n_jobs: int | None,
    scheduler: Any,
    progress: bool | None,
) -> dict[tuple[str, int], Trial]:
    """Return each contender's trial on each fold, by its name and the fold's number."""
    jobs = [(contender, fold) for fold in folds for contender in contenders]
    cases = problem.table, problem.classes, problem.labels
    trials = {
        (contender.name, fold.number): Trial(
            contender.name, fold.number, dict.fromkeys(contender.goals, _LOST)
        )
        for contender, fold in jobs
    }
    with _backend(scheduler), _bar(len(jobs), progress) as advance, suppress(BrokenProcessPool):
        parallel = joblib.Parallel(
            n_jobs if scheduler is None else -1, return_as="generator_unordered", batch_size=1
        )
        for trial in parallel(joblib.delayed(run_trial)(*job, *cases) for job in jobs):
            trials[trial.method, trial.fold] = trial
            advance()
    return trials


@contextmanager
def _backend(scheduler: Any) -> Iterator[None]:
    if scheduler is None:
        yield
        return
    if not str(scheduler).strip():
        raise SettingError("scheduler is blank. Give a Dask scheduler's address, or leave it out.")
    try:
        distributed = import_module("distributed")
    except ImportError as error:
        raise SettingError(
            "scheduler needs Dask. Install costfa's extra 'dask', or leave scheduler out."
        ) from error
    try:
        client = distributed.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise SettingError(
            f"Cannot reach a Dask scheduler at {scheduler!r}: {error}. Give the address that "
            "`dask scheduler` prints, such as tcp://127.0.0.1:8786."
        ) from error
    with client:
        if not client.nthreads():
            raise SettingError(
                f"The Dask scheduler at {scheduler} has no worker. Start some with `dask worker`."
            )
        with joblib.parallel_config(backend="dask", client=client):
            yield


@contextmanager
def _bar(total: int, shown: bool | None) -> Iterator[Callable[[], None]]:
    console = Console(stderr=True)
    if not (console.is_terminal if shown is None else shown):
        yield lambda: None
        return
    columns = TextColumn("Comparing"), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    with Progress(*columns, console=console, redirect_stdout=False) as bar:
        task = bar.add_task("", total=total)
        yield lambda: bar.advance(task)

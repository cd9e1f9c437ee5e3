"""Running every fold, on this machine or on a Dask cluster, with a progress bar."""

from collections import defaultdict
from collections.abc import Generator, Sequence
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing, suppress
from functools import partial

import joblib
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

from costfa._compare.cluster import on_cluster
from costfa._compare.fold_result import Job, JobResults, run_fold
from costfa._estimators.labelled import LabelledCases


def run_jobs(
    jobs: Sequence[Job],
    cases: LabelledCases,
    n_jobs: int | None,
    scheduler: str | None,
    progress: bool | None,
) -> JobResults:
    """Return the results of all the jobs. Those of a job whose worker died read as failures."""
    if scheduler is None:
        finished, advice = _on_this_machine(jobs, cases, n_jobs), "Lower n_jobs."
    else:
        finished, advice = on_cluster(jobs, cases, scheduler), "See the Dask cluster's logs."
    lost = f"A worker process died before this fold was done, perhaps for lack of memory. {advice}"
    results: JobResults = defaultdict(lambda: lost)
    console = Console(stderr=True)
    columns = "Comparing", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    shown = console.is_terminal if progress is None else progress
    console.quiet = not shown
    bar = Progress(*columns, console=console, redirect_stdout=False, disable=not shown)
    with closing(finished), bar:
        for each in bar.track(finished, total=len(jobs)):
            results |= each
    return results


def _on_this_machine(
    jobs: Sequence[Job], cases: LabelledCases, n_jobs: int | None
) -> Generator[JobResults, None, None]:
    backend, _ = joblib.parallel.get_active_backend()
    return_as = "generator_unordered" if backend.supports_return_generator else "list"
    # The multiprocessing backend uses plain pickle, which refuses a part defined in a function.
    portable = partial(joblib.wrap_non_picklable_objects, keep_wrapper=False)
    calls = (joblib.delayed(run_fold)(portable(each), *fold, cases) for each, *fold in jobs)
    with suppress(BrokenProcessPool):
        yield from joblib.Parallel(n_jobs, return_as=return_as, batch_size=1)(calls)

"""Running jobs on a Dask cluster, whose workers may die."""

import pickle
import pkgutil
import time
import warnings
from collections import deque
from collections.abc import Generator, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from importlib import import_module
from typing import Any

from costfa._base.libraries import missing_extra
from costfa._compare.fold_result import Job, JobResults, run_fold
from costfa._estimators.labelled import LabelledCases
from costfa.errors import SettingError

_TASK = f"{run_fold.__module__}:{run_fold.__name__}"
_CONNECT_SECONDS = 10
_POLL_SECONDS = 0.05
_RESTART_SECONDS = 30.0
"""How long a cluster that has lost its last worker is given to start another."""


def on_cluster(
    jobs: Sequence[Job], cases: LabelledCases, scheduler: str
) -> Generator[JobResults, None, None]:
    """Yield the results of jobs as they finish, leaving out those that the cluster loses.

    Dask gives a dead worker's job to another, until that job has been on too many dead ones.
    """
    if not str(scheduler).strip():
        raise SettingError("scheduler is blank. Give a Dask scheduler's address, or leave it out.")
    try:
        dask = import_module("distributed")
    except ImportError as error:
        raise missing_extra("scheduler", "dask", error) from error
    with _connected(dask, scheduler) as client:
        try:
            client.run_on_scheduler(pkgutil.resolve_name, _TASK)
        except (ImportError, AttributeError) as error:
            raise _lacks_costfa(f"scheduler at {scheduler}", error) from error
        if not _workers(client):
            raise SettingError(
                f"The Dask scheduler at {scheduler} has no worker. Start some with `dask worker`."
            )
        checked = set[str]()
        with warnings.catch_warnings():
            # Scattered cases would die with their worker. As a task, they can be made again.
            warnings.filterwarnings("ignore", "Sending large graph")
            shared = client.submit(pickle.loads, pickle.dumps(cases), pure=False)
        waiting, running = deque(jobs), set[Any]()
        last_worker_seen = time.monotonic()
        while (waiting or running) and time.monotonic() - last_worker_seen < _RESTART_SECONDS:
            workers = _workers(client)
            if workers:
                last_worker_seen = time.monotonic()
            _check_workers(client, sorted(workers.keys() - checked))
            checked.update(workers)
            # No job queues on a worker, since Dask blames a death on all that the worker holds.
            while waiting and len(running) < sum(workers.values()):
                running.add(client.submit(run_fold, *waiting.popleft(), shared, pure=False))
            time.sleep(_POLL_SECONDS)
            for future in [future for future in running if future.done()]:
                running.remove(future)
                with suppress(dask.KilledWorker, CancelledError):
                    yield future.result()


def _workers(client: Any) -> dict[str, int]:
    """Return each worker's number of threads, by address. A scheduler that has died has none."""
    with suppress(OSError):
        return dict(client.nthreads()) if client.status == "running" else {}
    return {}


def _check_workers(client: Any, addresses: list[str]) -> None:
    """Refuse a worker that cannot import the task. One that has died meanwhile is no fault."""
    if not addresses:
        return
    answers = {}
    with suppress(OSError):
        answers = client.run(pkgutil.resolve_name, _TASK, workers=addresses, on_error="return")
    for address, answer in answers.items():
        if isinstance(answer, ImportError | AttributeError):
            raise _lacks_costfa(f"worker at {address}", answer) from answer


def _lacks_costfa(process: str, error: Exception) -> SettingError:
    return SettingError(
        f"The Dask {process} cannot import costfa: {error}. Install this version of costfa, and "
        "any plugins, for the scheduler and every worker. Then start them again."
    )


def _connected(dask: Any, scheduler: str) -> Any:
    try:
        return dask.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise SettingError(
            f"Cannot reach a Dask scheduler at {scheduler!r}: {error}. Give the address that "
            "`dask scheduler` prints, such as tcp://127.0.0.1:8786."
        ) from error

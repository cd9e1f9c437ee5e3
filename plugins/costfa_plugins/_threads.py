"""Running independent pieces of a fit side by side. NumPy and XGBoost release the GIL."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def in_threads(work: Callable[[T], R], pieces: Sequence[T], n_jobs: int) -> list[R]:
    """Return the work's result for each piece, in order."""
    if n_jobs < 2 or len(pieces) < 2:
        return [work(piece) for piece in pieces]
    pool = ThreadPoolExecutor(n_jobs)
    try:
        return list(pool.map(work, pieces))
    finally:
        pool.shutdown(cancel_futures=True)

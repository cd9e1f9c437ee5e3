"""``compare`` under each of joblib's backends."""

import joblib
import pandas as pd
import pytest

from comparing import compared
from costfa_plugins.papers.cascades import CFA
from repeats import usually


def compared_with_a_local_class(**options):
    class Local(CFA):
        """Plain pickle cannot send this class to a worker."""

    return compared(methods=[Local()], confidence=0.9, folds=2, **options).results()


@pytest.fixture(scope="module")
def expected():
    return compared_with_a_local_class()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")  # the test run has other threads
@pytest.mark.filterwarnings("ignore:.*fork:RuntimeWarning")  # polars warns of any fork
@pytest.mark.parametrize("backend", ["multiprocessing", "threading", "sequential"])
@pytest.mark.parametrize("n_jobs", usually([2], sweep=[None, 2]))
def test_every_backend_gives_the_same_table(backend, n_jobs, expected):
    with joblib.parallel_config(backend=backend):
        found = compared_with_a_local_class(n_jobs=n_jobs)
    pd.testing.assert_frame_equal(found, expected, check_exact=True)

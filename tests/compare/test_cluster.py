"""Folds on a real Dask cluster, on this machine."""

import os
import subprocess
import sys
from contextlib import contextmanager

import dask
import pandas as pd
import pytest
from distributed import Client, LocalCluster

from comparing import PRICES, cases, compared
from costfa.errors import CostfaError, CostfaWarning, SettingError
from costfa_plugins.papers.cascades import CFA
from repeats import sweep_only

LOCAL = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None}
# Dask always serves its health checks over HTTP, so that port is held to this machine too.
LOCAL["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}


@sweep_only  # The test of a killed worker compares the other folds of a cluster.
def test_two_worker_processes_give_the_same_table(command):
    X, y = cases()
    X.assign(state=y).to_csv("data.csv", index=False)
    pd.Series(PRICES, name="cost").rename_axis("feature").to_csv("prices.csv")
    arguments = (
        "compare data.csv --target state --prices prices.csv --methods cfa,csnb --folds 3 "
        "--confidence 0.7,0.95 --yardstick-learner naive-bayes --out there --scheduler"
    )
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **LOCAL) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        there = command(*arguments.split(), cluster.scheduler_address)
        done = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert len(done) == 2
    assert min(done.values()) > 0
    here = compared(methods=["cfa", "csnb"])
    assert (there.code, there.out) == (0, f"{here}\n")
    written = pd.read_csv("there/results.csv")
    figures = written.select_dtypes("number").columns.drop("error")
    pd.testing.assert_frame_equal(written[figures], here.results()[figures], rtol=1e-14, atol=0)


def deadly():
    """Return a method that ends its process. Being local, it travels to a worker by value."""

    class Deadly(CFA):
        def train(self, context):
            os._exit(1)

    return Deadly()


def test_a_fold_that_kills_its_worker_is_a_failure_and_the_others_are_kept():
    methods = {"cfa": "cfa", "deadly": deadly()}
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        LocalCluster(n_workers=1, threads_per_worker=1, processes=True, **LOCAL) as cluster,
        pytest.warns(CostfaWarning, match="A worker process died"),
    ):
        found = compared(methods=methods, folds=2, scheduler=cluster.scheduler_address)
    there, here = found.results(), compared(folds=2).results()
    assert there.query("method == 'deadly'")["error"].str.contains("Dask cluster's logs").all()
    kept = there.query("method != 'deadly'")
    assert kept["accuracy"].tolist() == here["accuracy"].tolist()


def test_a_cluster_that_loses_its_last_worker_is_not_waited_for(monkeypatch):
    monkeypatch.setattr("costfa._compare.cluster._RESTART_SECONDS", 1)
    with LocalCluster(n_workers=0, processes=True, **LOCAL) as cluster:
        address = cluster.scheduler_address
        options = ["--host", "127.0.0.1", "--nthreads", "1", "--no-nanny", "--no-dashboard"]
        options += ["--dashboard-address", "127.0.0.1:0"]
        with subprocess.Popen(
            [sys.executable, "-m", "dask", "worker", address, *options]
        ) as worker:
            try:
                cluster.wait_for_workers(1, timeout=60)
                with pytest.raises(CostfaError, match=r"Every fold failed.*worker process died"):
                    compared(methods=[deadly()], scheduler=address)
            finally:
                worker.kill()


def test_a_cluster_with_no_worker_is_refused_rather_than_waited_for():
    with (
        LocalCluster(n_workers=0, processes=True, **LOCAL) as cluster,
        pytest.raises(SettingError, match="has no worker"),
    ):
        compared(scheduler=cluster.scheduler_address)


@contextmanager
def without_costfa(folder, *arguments):
    """Run a Dask process in which costfa cannot be imported."""
    (folder / "costfa.py").write_text("raise ModuleNotFoundError('No module named costfa')")
    command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--no-dashboard"]
    command += ["--dashboard-address", "127.0.0.1:0"]
    with subprocess.Popen(command, env=os.environ | {"PYTHONPATH": str(folder)}) as process:
        try:
            yield
        finally:
            process.kill()


def test_a_worker_without_costfa_is_named(tmp_path):
    with (
        LocalCluster(n_workers=0, processes=True, **LOCAL) as cluster,
        without_costfa(tmp_path, "worker", cluster.scheduler_address, "--no-nanny"),
    ):
        cluster.wait_for_workers(1, timeout=60)
        with pytest.raises(SettingError, match=r"worker at tcp.*cannot import costfa"):
            compared(scheduler=cluster.scheduler_address)


def test_so_is_a_scheduler(tmp_path):
    card = str(tmp_path / "scheduler.json")
    with (
        without_costfa(tmp_path, "scheduler", "--port", "0", "--scheduler-file", card),
        Client(scheduler_file=card, set_as_default=False) as client,
        pytest.raises(SettingError, match=r"scheduler at tcp.*cannot import costfa"),
    ):
        compared(scheduler=client.scheduler.address)


def test_without_dask_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(SettingError, match="extra 'dask'"):
        compared(scheduler="unused")

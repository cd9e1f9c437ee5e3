"""Folds on a real Dask cluster, on this machine."""

import sys

import pandas as pd
import pytest
from distributed import Client, LocalCluster

from comparing import PRICES, cases, compared
from costfa.errors import SettingError

LOCAL = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None}
# Dask always serves its health checks over HTTP, so that port is held to this machine too.
LOCAL["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}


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


def test_a_cluster_with_no_worker_is_refused_rather_than_waited_for():
    with (
        LocalCluster(n_workers=0, processes=True, **LOCAL) as cluster,
        pytest.raises(SettingError, match="has no worker"),
    ):
        compared(scheduler=cluster.scheduler_address)


def test_without_dask_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(SettingError, match="extra 'dask'"):
        compared(scheduler="unused")

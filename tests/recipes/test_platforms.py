"""The code of docs/platforms.md, against the real libraries. `make test-recipes` runs it."""

import json
import os
import shutil
import sys
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest

import costfa
from clinic import PRICES, cfa, patients
from manual import ROOT, blocks

if not os.environ.get("COSTFA_TEST_RECIPES"):
    pytest.skip("`make test-recipes` runs these", allow_module_level=True)

# These libraries warn about each other, and about themselves.
pytestmark = pytest.mark.filterwarnings("default", "error::costfa.errors.CostfaWarning")

PAGE = ROOT / "docs" / "platforms.md"
SCORE, SPARK, DASK, MODEL_SCRIPT, MLFLOW = blocks(PAGE, "py")
PARTITIONS = {"a": slice(0, 30), "b": slice(30, 30), "c": slice(30, 31), "d": slice(31, 60)}


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    """Work in a folder with the page's files, and return what one `decide` gives for all cases."""
    folder = tmp_path_factory.mktemp("recipes")
    model = cfa(learner="logistic").fit(*patients(200))
    costfa.save(model, folder / "model.costfa")
    truth = patients(60, seed=1)[0].set_axis([f"{at:03}" for at in range(60)])
    truth.to_parquet(folder / "truth.parquet")
    cases = truth[["age", "ward"]].reset_index(names="id")
    (folder / "cases").mkdir()
    for name, rows in PARTITIONS.items():
        cases[rows].to_parquet(folder / "cases" / f"{name}.parquet", index=False)
    shutil.copy(Path(__file__).with_name("my_lab.py"), folder)
    decisions = model.decide(
        cases, source=lambda ids, names: truth.loc[ids, names], ids=cases["id"]
    )
    assert len(set(decisions.cost)) > 1
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.syspath_prepend(folder)
        for name, value in {
            "PYTHONPATH": str(folder),
            "PYSPARK_PYTHON": sys.executable,
            "SPARK_LOCAL_IP": "127.0.0.1",
            "MLFLOW_DISABLE_TELEMETRY": "true",
            "MLFLOW_TRACKING_URI": f"sqlite:///{folder}/mlflow.db",
        }.items():
            patch.setenv(name, value)
        yield decisions.to_frame()


@pytest.fixture(autouse=True)
def _empty_books(expected):
    for folder in ("books", "scored"):
        shutil.rmtree(folder, ignore_errors=True)
    Path("books").mkdir()


@pytest.fixture(scope="module")
def spark(expected):
    from pyspark.sql import SparkSession

    options = {"spark.ui.enabled": "false", "spark.sql.files.maxPartitionBytes": "4m"}
    with SparkSession.builder.master("local[1,2]").config(map=options).getOrCreate():
        yield SPARK


@pytest.fixture(scope="module")
def dask(expected):
    from distributed import Client

    with Client(n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None):
        yield DASK


def run(*code):
    names = {"__name__": "__main__"}
    for block in code:
        exec(compile(block, str(PAGE), "exec"), names)
    return names


def sold():
    """Count how often each value was sold."""
    orders = (json.loads(path.read_text()) for path in Path("books").iterdir())
    return Counter(tuple(value) for order in orders for value in order)


def assert_decided(scored, expected):
    """Check the decisions, and that the values on their bill are those that were sold."""
    columns = ["id", "label", "cost", "bought", "reason"]
    assert scored.sort_values("id")[columns].values.tolist() == expected[columns].values.tolist()
    assert scored["cost"].sum() == sum(PRICES[feature] for _, feature in sold())


@pytest.mark.parametrize("engine", ["spark", "dask"])
def test_partitions_are_decided_as_one_table_and_each_value_is_bought_once(
    engine, expected, request
):
    run(SCORE, request.getfixturevalue(engine))
    assert_decided(pd.read_parquet("scored"), expected)
    assert set(sold().values()) == {1}


@pytest.mark.parametrize("engine", ["spark", "dask"])
def test_a_retry_buys_the_same_values_again_and_the_bill_does_not_show_it(
    engine, expected, request
):
    Path("crash").write_text("scan")
    run(SCORE, request.getfixturevalue(engine))
    assert_decided(pd.read_parquet("scored"), expected)
    twice = {value for value, times in sold().items() if times == 2}
    partitions = [set(expected["id"][PARTITIONS[name]]) for name in "ad"]
    before_the_crash = [{(case, "tsh") for case in ids} & set(sold()) for ids in partitions]
    assert any(values and values <= twice for values in before_the_crash)
    assert {feature for _, feature in twice} == {"tsh"}


def test_a_model_is_logged_and_loaded_without_pickle(expected):
    Path("costfa_model.py").write_text(MODEL_SCRIPT)
    names = run(MLFLOW)
    assert_decided(names["decisions"], expected)
    assert set(sold().values()) == {1}
    stored = Path(names["mlflow"].artifacts.download_artifacts(names["logged"].model_uri))
    files = [path for path in stored.rglob("*") if path.is_file() and path.suffix != ".pyc"]
    assert {path.suffix for path in files} <= {"", ".costfa", ".py", ".txt", ".yaml"}
    assert (stored / "artifacts" / "model.costfa").read_bytes() == Path("model.costfa").read_bytes()

"""Logs on the command line."""

import json
from functools import partial

import numpy as np
import pandas as pd
import pytest

import costfa
from costfa._io import read_chunks
from logs import AFTER, BEFORE, PRICES, saved, vendors
from worlds import world

OUTCOMES = "--outcomes", "outcomes.csv", "--target", "result"


@pytest.fixture
def cases(command, tmp_path):
    saved(vendors().fit(*world(500, 0, BEFORE)), tmp_path)
    X, y = world(1600, 1, AFTER)
    X.insert(0, "case", [f"{row:04}" for row in range(1600)])
    outcomes = pd.DataFrame({"id": X["case"], "result": y, "site": np.arange(1600) % 2})
    outcomes[10:].to_csv("outcomes.csv", index=False)
    pd.Series(PRICES, name="cost").rename_axis("feature").to_csv("prices.csv")
    for name, part in (("log.1", X[:800]), ("log", X[800:])):
        part.to_csv("cases.csv", index=False)
        flags = "--id", "case", "--log", name, "--audit", 0.2
        assert "audits added" in command("predict", "model.costfa", "cases.csv", *flags).err
    return X


def test_a_long_file_without_ids_is_logged_under_the_ids_of_the_output(cases, command, monkeypatch):
    monkeypatch.setattr("costfa._io.read_chunks", partial(read_chunks, size=300))
    command("predict", "model.costfa", "cases.csv", "--log", "rows", "--out", "decided.csv")
    logged = costfa.read_log("rows")["id"].astype(int)
    np.testing.assert_array_equal(logged, pd.read_csv("decided.csv")["id"])


def test_a_model_is_failed_retrained_and_beaten(cases, command, tmp_path):
    def review(model, *more):
        ran = command("evaluate", model, "log", "log.1", *OUTCOMES, "--out", "review", *more)
        assert ran.code == 0, ran.err
        return json.loads((tmp_path / "review" / "metrics.json").read_text())

    found = review("model.costfa", "--by", "site")
    assert (found["passed"], found["cases"], found["log"]["without_outcome"]) == (False, 1590, 10)
    assert found["by"]["site"].keys() == {"0", "1"}
    settings = "--prices", "prices.csv", "--error-cost", 40, "--learner", "naive-bayes"
    ran = command("fit", "log.1", *OUTCOMES, *settings, "--out", "new.costfa")
    assert "10 of the 800 cases have no outcome" in ran.err
    assert costfa.load("new.costfa").feature_names_in_.tolist() == list(PRICES)
    assert review("new.costfa")["challenge"]["verdict"] == "better"


def test_a_log_is_refused_where_it_cannot_be_read_rightly(cases, command):
    ran = command("evaluate", "model.costfa", "log", "--target", "result", "--out", "review")
    assert "--outcomes" in ran.err
    assert "is a log" in command("compare", "log", "--target", "result", "--out", "found").err
    ran = command("evaluate", "model.costfa", "log", "cases.csv", "--out", "review")
    assert "cases.csv is not a log" in ran.err

"""A model that does not meet its goal never replaces another, and is not lost."""

from pathlib import Path

import pandas as pd
import pytest

import costfa
from clinic import PRICES, patients
from studying import people, serve, start

FIT = ["fit", "data.csv", "--target", "state", "--prices", "prices.csv", "--out", "m.costfa"]
QUICK = ["--learner", "naive-bayes", "--method", '{name = "auto", recover = false}']


def write_prices(name, prices):
    pd.Series(prices, name="cost").rename_axis("feature").to_csv(name)


@pytest.fixture
def in_service(command):
    X, y = patients(400)
    X.assign(state=y).to_csv("data.csv", index=False)
    write_prices("prices.csv", PRICES)
    assert command(*FIT, *QUICK, "--min-accuracy", 0.8).code == 0
    return Path("m.costfa").read_bytes()


def test_fit_leaves_the_old_file_and_keeps_the_new_model_beside_it(command, in_service):
    ran = command(*FIT, *QUICK, "--min-accuracy", 0.999)
    assert ran.code == 3
    assert "m.unmet.costfa" in ran.err
    assert Path("m.costfa").read_bytes() == in_service
    unmet = costfa.load("m.unmet.costfa")
    assert (unmet.goal_met_, unmet.min_accuracy) == (False, 0.999)


def test_so_does_reprice_when_it_drops_a_certificate(command, in_service):
    Path("old.costfa").write_bytes(in_service)
    write_prices("new.csv", PRICES | {"scan": 0.01})
    reprice = ["reprice", "old.costfa", "--out", "m.costfa", "--prices"]
    assert command(*reprice, "new.csv").code == 3
    assert Path("m.costfa").read_bytes() == in_service
    assert not costfa.load("m.unmet.costfa").goal_met_
    assert command(*reprice, "prices.csv").code == 0


def test_a_methods_own_default_is_no_goal_of_the_users(command):
    X, y = patients()
    X[["age"]].assign(state=y).to_csv("data.csv", index=False)
    write_prices("prices.csv", {"age": 1})
    assert command(*FIT, "--method", "cfa").code == 0
    assert not costfa.load("m.costfa").goal_met_


@pytest.mark.filterwarnings("ignore:The goal is not met")
def test_a_study_keeps_the_model_that_met_the_goal(command):
    X, y = people()
    serve(
        study := start("s", X[["scan"]], y, (), prices={"scan": 1}, ids=X.index, confidence=0.9), X
    )
    met = Path("s/model.costfa").read_bytes()
    assert study.status().goal_met
    assert command("study", "order", "s").code == 0

    study.correct([(case, "scan", at % 3) for at, case in enumerate(X.index)])
    assert command("study", "order", "s").code == 3
    status = study.status()
    assert (status.state, status.goal_met, status.spent) == ("done", False, len(X))
    assert status.result == Path("s/model.unmet.costfa")
    assert not costfa.load(status.result).goal_met_
    assert Path("s/model.costfa").read_bytes() == met

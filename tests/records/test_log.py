"""Reading a log: each answered case once, whatever befell the file."""

import gzip
import json

import numpy as np
import pandas as pd
import pytest

import costfa
import kept
from clinic import Lab
from costfa._serve.app import make_app
from costfa.errors import CostfaWarning, DataError
from logs import post, served
from worlds import PRICES, auto, world

X = world(30, 1)[0].set_axis([f"c{row}" for row in range(30)])


@pytest.fixture(scope="module")
def model():
    return auto(error_cost=100, learner="naive-bayes").fit(*world(300))


@pytest.fixture
def path(model, tmp_path):
    model.decide(X, log=tmp_path / "log", audit=0.2)
    return tmp_path / "log"


def test_a_log_holds_what_was_bought_and_marks_the_rest(model, path):
    decided, log = model.decide(X, audit=0.2), costfa.read_log(path)
    assert log.names == ("id", *PRICES)
    assert log["id"].tolist() == X.index.tolist()
    assert not decided.bought.all()
    for j, name in enumerate(PRICES):
        np.testing.assert_array_equal(log[name], X[name].where(decided.bought[:, j]))
        np.testing.assert_array_equal(log.never_ordered(name), ~decided.bought[:, j])
    for name in ("label", "cost", "reason", "audited", "audit_cost"):
        np.testing.assert_array_equal(log.decisions[name], getattr(decided, name))
    assert path.stat().st_mode & 0o077 == 0


@pytest.mark.filterwarnings("ignore::costfa.errors.CostfaWarning")  # Training saw no blank.
def test_a_retry_counts_once_and_a_correction_replaces(model, tmp_path):
    app = make_app(model, "0", tmp_path / "log")
    _, request, _ = served(app, X.iloc[0], id=7)
    served(app, X.iloc[1], id="other")
    post(app, request)
    corrected = {"id": "7", "on_file": {"AGE": 9.0}, "bought": {"blood": None, "scan": 3.0}}
    post(app, corrected)
    post(app, {"id": "late", "on_file": {"age": 0.3}, "stop": True})
    served(app, X.iloc[2])
    served(app, X.iloc[2])
    log = costfa.read_log(tmp_path / "log")
    assert log["id"].tolist() == ["7", "other", "late", None, None]
    assert (log["age"][0], log.decisions["cost"][0]) == (9.0, 11)
    assert log.decisions["orders"][0] == "blood;scan"
    assert np.isnan(log["blood"][[0, 2]]).all()
    assert log.never_ordered("blood")[[0, 2]].tolist() == [False, True]
    assert log.decisions["reason"][2] == "deadline"


def test_batches_without_ids_replace_no_case_and_a_repeated_one_counts_once(model, tmp_path):
    for rows in (X[:10], X[10:], X[10:]):
        model.decide(rows.reset_index(drop=True), log=tmp_path / "log")
    np.testing.assert_array_equal(costfa.read_log(tmp_path / "log")["age"], X["age"])
    with pytest.raises(DataError, match="row number"):
        costfa.read_log(tmp_path / "log", outcomes=pd.DataFrame({"id": [0], "sick": [1]}))


def test_filtered_batches_without_ids_replace_no_case(model, tmp_path):
    for rows in (X[:10], X[10:], X[10:]):
        model.decide(rows.reset_index(drop=True)[::2], log=tmp_path / "log")
    np.testing.assert_array_equal(costfa.read_log(tmp_path / "log")["age"], X["age"][::2])


def test_a_named_index_of_numbers_holds_ids(model, tmp_path):
    visits = X.set_axis(pd.Index(range(100, 130), name="visit"))
    for rows in (visits[:20], visits[10:]):
        model.decide(rows, log=tmp_path / "log")
    np.testing.assert_array_equal(costfa.read_log(tmp_path / "log")["age"], X["age"])


def test_a_log_is_not_logged_again(model, path):
    with pytest.raises(DataError, match="does not take a log"):
        model.decide(costfa.read_log(path), log=path)


@pytest.mark.parametrize("cut", [1, 5, 30, 200, -2])
def test_a_torn_line_spoils_no_other(model, path, cut):
    lines = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join([*lines[:3], lines[3][:cut], *lines[4:], lines[3][:cut]]))
    model.decide(X[:1].set_axis(["new"]), log=path)
    assert json.loads(path.read_text().splitlines()[-1])["id"] == "new"
    with pytest.warns(CostfaWarning, match="damaged at line 4, 30,"):
        log = costfa.read_log(path)
    assert log["id"].tolist() == [*X.index.drop("c3"), "new"]


def test_rotated_and_shared_logs_are_read_in_any_order(model, path):
    old = path.with_suffix(".1.gz")
    old.write_bytes(gzip.compress(path.read_bytes().replace(b'"time": "2', b'"time": "1')))
    path.unlink()
    model.decide(X[:1].assign(age=-1.0), source=Lab(X), log=path)
    for given in ([path, old], [old, path, old], f"{path}*"):
        log = costfa.read_log(given)
        assert log["id"].tolist() == X.index.tolist()
        assert log["age"].tolist() == [-1, *X["age"][1:]]


def test_outcomes_are_joined_from_a_file_or_a_frame(path):
    outcomes = pd.DataFrame({"ID": ["c2", "c0", "nobody"], "result": ["sick", "well", "well"]})
    outcomes.to_csv(path.parent / "outcomes.csv", index=False)
    for given in (outcomes, path.parent / "outcomes.csv"):
        with pytest.warns(CostfaWarning, match="'nobody'"):
            log = costfa.read_log(path, outcomes=given)
        assert log["result"].tolist() == ["well", None, "sick", *[None] * 27]


def test_what_is_no_log_is_refused(path):
    path.write_text(path.read_text().replace('"format": 2', '"format": 3'))
    with pytest.raises(DataError, match="later costfa"):
        costfa.read_log(path)
    X.to_csv(path)
    with pytest.raises(DataError, match="is not a log"):
        costfa.read_log(path)
    path.write_text("")
    assert len(costfa.read_log(path)) == 0


@pytest.mark.parametrize("version", [1, 2])
def test_a_kept_log_reads(version):
    path = kept.HOME / "logs" / f"format-{version}.jsonl"
    lines = [json.loads(line) for line in path.read_text().splitlines()]
    last = [lines[8], lines[9], *lines[2:8], *lines[10:]]  # A retry, and a correction.
    log = costfa.read_log(path)
    assert log["id"].tolist()[7:11] == ["p207", None, None, "7"]
    assert log["age"][1] == 61
    assert log.decisions["cost"].tolist() == [line["decision"]["cost"] for line in last]
    assert log.never_ordered("tsh").tolist() == ["tsh" not in line["bought"] for line in last]
    assert log.decisions["audit_cost"].any() == (version == 2)

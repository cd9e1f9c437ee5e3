"""A rolling study whose commands are killed at random points loses and doubles nothing."""

import signal
import sys
from collections import Counter

import numpy as np
import pytest

import costfa
from clinic import Lab, cfa
from costfa._io.csv_output import csv_bytes
from repeats import seeds, usually
from studying import PRICES, answers, assert_decided_as, decided, finished, people, rows, spawn

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs fork and signals")

X, _ = people(9, seed=1)


@pytest.fixture(scope="module")
def model():
    return cfa(PRICES, confidence=0.9).fit(*people(200))


@pytest.mark.parametrize("seed", seeds(1))
def test_commands_killed_at_random_leave_the_decisions_and_bill_of_decide(tmp_path, model, seed):
    rng, kills = np.random.default_rng(seed), Counter()
    study = costfa.Study.create(tmp_path / "s", X[["age"]][:0], model=model, rolling=True)
    study.ask()

    def run(name, *arguments):
        """Kill a command later and later, until it gets through."""
        command, moment = ["study", name, study.folder, *arguments], 15
        while True:
            before, moment = decided(study), moment + int(rng.integers(1, usually(90, sweep=40)))
            code = finished(spawn(command, tmp_path / "log", kill_at=moment))
            assert decided(study).items() >= before.items()
            if code != -signal.SIGKILL:
                break
            kills[name] += 1
        assert code == 0, (tmp_path / "log").read_text()

    for day in range(1, 20):
        if day <= 3:
            X[["age"]][: 3 * day].to_csv(tmp_path / "cases.csv", index_label="id")
            run("add", tmp_path / "cases.csv")
        run("order", "--out", tmp_path / "order.csv")
        if not (order := study.ask()) and day >= 3:
            break
        told = answers(X, order[day == 1 :])
        (tmp_path / "lab.csv").write_bytes(csv_bytes([("id", "feature", "value"), *told]))
        run("ingest", tmp_path / "lab.csv")
    assert kills.keys() == {"add", "order", "ingest"}
    assert_decided_as(study, model.decide(X[["age"]], source=(lab := Lab(X))))
    lines = Counter((r["change"], r["id"], r["feature"]) for r in rows(study.export("ledger")))
    assert set(lines.values()) == {1}
    assert sorted(key[1:] for key in lines if key[0] == "ordered") == sorted(lab.sold)
    assert not list(study.folder.glob("*.*.csv*"))


@pytest.mark.parametrize("lost", [False, True], ids=["appending", "writing-anew"])
def test_a_kill_in_the_write_of_the_decisions_doubles_no_row(tmp_path, model, lost):
    study = costfa.Study.create(tmp_path / "s", X[:4], model=model, rolling=True)
    study.ask()
    study.add(X)
    if lost:
        (study.folder / "decisions.csv").unlink()
    arguments = ["study", "order", study.folder, "--out", tmp_path / "order.csv"]
    code = finished(spawn(arguments, tmp_path / "log", kill_at=1, kill_in={"fsync"}))
    assert (code, study.status().state) == (-signal.SIGKILL, "ready")
    assert study.ask() == []
    assert_decided_as(study, model.decide(X, source=Lab(X)))
    kept = {"ledger.sqlite", "inputs.zip", "given.costfa", "decisions.csv"}
    assert {path.name for path in study.folder.iterdir()} == kept

"""A ledger that was damaged gives an error or the true answer, and never another."""

import hashlib
import json
import select
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest

import costfa
from costfa.errors import DataError
from studying import answers, people, serve, start

X, Y = people()


@pytest.fixture
def ledger(tmp_path):
    study = start(tmp_path, X, Y)
    order = study.ask()
    study.tell(answers(X, order[10:50]))
    study.cancel(order[:3])
    return tmp_path / "ledger.sqlite"


def all_it_says(folder):
    study = costfa.Study(folder)
    return study.status(), study.ask(), study.export("ledger")


def alter(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def test_a_ledger_that_is_cut_or_garbled_never_gives_a_wrong_answer(ledger):
    truth, whole = all_it_says(ledger.parent), ledger.read_bytes()
    rng, refused = np.random.default_rng(0), 0
    for trial in range(300):
        content = bytearray(whole)
        at = int(rng.integers(len(whole) if trial % 2 else 4096))
        if trial % 3 == 0:
            del content[at:]
        else:
            content[at] ^= int(rng.integers(1, 256))
        ledger.write_bytes(content)
        try:
            said = all_it_says(ledger.parent)
        except costfa.errors.CostfaError as error:
            refused += "ledger.sqlite" in str(error) or pytest.fail(str(error))
        else:
            assert said == truth
    assert refused > 100


@pytest.mark.parametrize(
    "script",
    [
        "UPDATE lines SET price = '0' WHERE number = 5",
        "UPDATE lines SET value = x'00' WHERE change = 'received'",
        "UPDATE events SET detail = replace(detail, '1000', '9000')",
        "DELETE FROM lines WHERE number = 90",
        "INSERT INTO lines VALUES (NULL, 9, 'ordered', '00001', 'age', NULL, '1', 'age')",
        "DELETE FROM events WHERE number = 4; DELETE FROM lines WHERE event = 4",
        "DELETE FROM events WHERE number = 3; DELETE FROM lines WHERE event = 3",
        "DELETE FROM events; DELETE FROM lines",
        "DROP TABLE head",
        "PRAGMA application_id = 7",
    ],
)
def test_a_ledger_that_was_edited_is_refused(ledger, script):
    alter(ledger, script)
    with pytest.raises(DataError, match=r"ledger\.sqlite is damaged: .*backup"):
        costfa.Study(ledger.parent)


def dump_and_restore(path):
    with closing(sqlite3.connect(path)) as connection:
        script = "\n".join(connection.iterdump())
    path.unlink()
    alter(path, script)


def test_a_ledger_that_was_dumped_and_restored_opens_and_goes_on(ledger):
    truth = all_it_says(ledger.parent)
    dump_and_restore(ledger)
    assert all_it_says(ledger.parent) == truth
    serve(study := costfa.Study(ledger.parent), X)
    assert study.status().state == "done"
    with closing(sqlite3.connect(ledger)) as connection:
        assert connection.execute("PRAGMA user_version").fetchone() == (2,)
        assert connection.execute("PRAGMA application_id").fetchone() == (0x63736661,)


def test_a_dump_that_was_edited_is_still_refused(ledger):
    alter(ledger, "UPDATE lines SET price = '0' WHERE number = 5")
    dump_and_restore(ledger)
    with pytest.raises(DataError, match="altered or removed"):
        costfa.Study(ledger.parent)


def test_another_database_is_named_as_such(tmp_path):
    alter(tmp_path / "ledger.sqlite", "CREATE TABLE events (x)")
    with pytest.raises(DataError, match="some other database"):
        costfa.Study(tmp_path)


@pytest.mark.parametrize(
    ("holding", "arguments", "said"),
    [
        ("BEGIN; SELECT * FROM head", ["cancel", "--all"], "is reading it"),
        ("BEGIN EXCLUSIVE", ["status"], "is changing it"),
    ],
)
def test_a_command_outside_a_terminal_says_what_it_waits_for(ledger, holding, arguments, said):
    command = [sys.executable, "-m", "costfa", "study", *arguments, str(ledger.parent)]
    holder = sqlite3.connect(ledger, isolation_level=None)
    holder.executescript(holding)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        with closing(holder):
            has_spoken, _, _ = select.select([process.stderr], [], [], 60)
        message = process.communicate()[1]
    assert has_spoken
    assert f"Waiting for {ledger}: another program {said}" in message
    assert process.returncode == 0


def test_a_newer_format_asks_for_an_upgrade(ledger):
    alter(ledger, "PRAGMA user_version = 3; CREATE TABLE more (x)")
    with pytest.raises(DataError, match=r"format version 3.*Upgrade"):
        costfa.Study(ledger.parent)


def test_the_studys_copy_of_its_inputs_must_be_its_own(ledger, tmp_path):
    start(tmp_path / "other", *people(seed=1))
    (tmp_path / "other" / "inputs.zip").replace(tmp_path / "inputs.zip")
    with pytest.raises(DataError, match=r"inputs\.zip is damaged: it was altered"):
        costfa.Study(tmp_path)
    with pytest.raises(DataError, match=r"inputs\.zip is damaged: it is missing"):
        costfa.Study(tmp_path / "other")


def test_the_ledger_is_sealed_as_the_manual_says(ledger):
    seal = ""
    with closing(sqlite3.connect(ledger)) as connection:
        query = connection.execute
        for event in query("SELECT number, time, action, detail FROM events").fetchall():
            fields = "change, id, feature, value, price, item"
            lines = query(f"SELECT {fields} FROM lines WHERE event = ?", event[:1]).fetchall()
            seal = hashlib.sha256(json.dumps([seal, *event, lines]).encode()).hexdigest()
        assert query("SELECT seal FROM head").fetchall() == [(seal,)]
        assert query("PRAGMA user_version").fetchone() == (2,)

"""Real processes that are killed, run out of disk, or run at once."""

import itertools
import shutil
import signal
import sys

import pytest

import costfa
from costfa._io.csv_output import csv_bytes
from repeats import usually
from studying import answers, finished, people, spawn, start

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs fork and signals")

X, Y = people(150)


class Scene:
    """A study just before a command, and what it holds before and after an untroubled run."""

    def __init__(self, root, step):
        self.root, self.folder, self.log = root, root / "study", root / "log"
        study = start(root / "before", X, Y, train_budget=5000)
        self.arguments = ["study", "order", self.folder, "--out", root / "order.csv"]
        if step != "order":
            results = answers(X, study.ask())
            (root / "lab.csv").write_bytes(csv_bytes([("id", "feature", "value"), *results]))
        if step == "ingest":
            self.arguments = ["study", "ingest", self.folder, root / "lab.csv", "--missing", "QNS"]
        if step == "finish":
            study.tell(results)
        self.step = step
        self.reset()
        self.before = self.held()
        self.do_again()
        self.after = self.held()
        assert self.before != self.after

    def reset(self):
        shutil.rmtree(self.folder, ignore_errors=True)
        shutil.copytree(self.root / "before", self.folder)

    def held(self):
        study = costfa.Study(self.folder)
        status = study.status()
        return status, study.export(), status.result and status.result.read_bytes()

    def do_again(self):
        study = costfa.Study(self.folder)
        if self.step == "ingest":
            study.tell(self.root / "lab.csv", schema={"missing": ["QNS"]})
        else:
            study.ask()

    def suffer(self, **hazards):
        """Run the command into trouble, and check that a second go puts all in order."""
        self.reset()
        code = finished(spawn(self.arguments, self.log, **hazards))
        half_written = (self.folder / "ledger.sqlite-journal").exists()
        assert self.held() in ([self.after] if code == 0 else [self.before, self.after])
        self.do_again()
        assert self.held() == self.after
        kept = {path.name for path in self.folder.iterdir()} - {"ledger.sqlite-journal"}
        assert kept <= {"ledger.sqlite", "inputs.zip", "model.costfa"}
        return code, half_written


@pytest.fixture(params=["order", "ingest", "finish"])
def scene(request, tmp_path):
    return Scene(tmp_path, request.param)


def test_a_kill_at_any_moment_loses_nothing_and_buys_nothing_twice(scene):
    mid_write = 0
    # Before these moments the command only opens the study, and after them it only reports.
    for moment in itertools.chain(range(24, 34, usually(2, sweep=1)), itertools.count(34, 8)):
        code, half_written = scene.suffer(kill_at=moment)
        if code == 0:
            break
        assert code == -signal.SIGKILL
        mid_write += half_written
    assert mid_write


def test_a_death_in_the_middle_of_a_commit_is_rolled_back(tmp_path):
    scene = Scene(tmp_path, "ingest")
    size = (tmp_path / "before" / "ledger.sqlite").stat().st_size
    # The journal fits, and the process dies once the ledger itself has begun to change.
    assert scene.suffer(most_bytes=size + 4096, die_when_full=True) == (-signal.SIGXFSZ, True)


def test_a_full_disk_is_an_error_that_changes_nothing(scene):
    size = (scene.root / "before" / "ledger.sqlite").stat().st_size
    for room in (1000, 6000, *([] if scene.step == "finish" else [size])):
        assert scene.suffer(most_bytes=room)[0] == 2
        assert "Nothing was changed" in scene.log.read_text()


def test_commands_at_once_do_the_work_once(scene):
    scene.reset()
    before = costfa.Study(scene.folder).export("ledger")
    processes = [spawn(scene.arguments, scene.root / f"log{n}") for n in range(3)]
    while any(process.is_alive() for process in processes):
        assert costfa.Study(scene.folder).export() in (scene.before[1], scene.after[1])
        processes[0].join(0.05)
    assert list(map(finished, processes)) == [0, 0, 0]
    assert scene.held() == scene.after
    added = costfa.Study(scene.folder).export("ledger").removeprefix(before).splitlines()
    assert len({line.split(",")[0] for line in added}) == (2 if scene.step == "ingest" else 1)


def test_of_two_conflicting_files_at_once_one_is_taken_whole(tmp_path):
    study = start(tmp_path / "s", X, Y, train_budget=5000)
    order = study.ask()
    for value in "12":
        rows = [(line.id, line.feature, value) for line in order]
        (tmp_path / value).write_bytes(csv_bytes([("id", "feature", "value"), *rows]))
    with study._editing():  # both start while the study is locked, and must wait their turn
        processes = [
            spawn(["study", "ingest", study.folder, tmp_path / v], tmp_path / f"log{v}")
            for v in "12"
        ]
        processes[0].join(1)
        assert all(process.is_alive() for process in processes)
    codes = list(map(finished, processes))
    assert sorted(codes) == [0, 2]
    values = {line.split(",")[2] for line in study.export().splitlines()[1:]}
    assert values == {"12"[codes.index(0)]}


def test_an_init_that_was_killed_can_be_run_again(tmp_path, command):
    X[["age", "ward"]].assign(y=Y).to_csv("people.csv", index_label="id")
    (tmp_path / "prices.csv").write_text("feature,cost\nage,0\nward,0\ntsh,1\n")
    arguments = ["study", "init", tmp_path / "s", tmp_path / "people.csv", "--id", "id"]
    arguments += ["--target", "y", "--prices", tmp_path / "prices.csv"]
    arguments += ["--train-budget", 500, "--method", "single-all"]
    assert finished(spawn(arguments, tmp_path / "log", kill_at=14)) == -signal.SIGKILL
    assert "was interrupted, run it again" in command("study", "order", "s").err
    assert command(*arguments).code == 0
    assert len(costfa.Study("s").ask()) == 150

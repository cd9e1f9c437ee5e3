"""fit, predict, show and demo, and what every command promises."""

import contextlib
import io
import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import costfa
from clinic import PRICES, cfa, patients
from costfa._cli.settings import SettingFlags
from repeats import usually

X, Y = patients()
FIT = shlex.split(
    "fit data.csv --target state --id id --prices prices.csv --method cfa --out model"
)


@pytest.fixture
def run(command):
    """The command, in a folder with data, prices and a model."""
    ids = [f"{row:05}" for row in range(len(X))]
    X.assign(id=ids, state=Y).to_csv("data.csv", index=False)
    pd.Series(PRICES, name="cost").to_csv("prices.csv", index_label="feature")
    assert command(*FIT).code == 0
    return command


def folder():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


def test_fit_then_predict_gives_what_python_gives(run):
    ran = run("predict", "model", "data.csv", "--id", "id")
    written, expected = pd.read_csv(io.StringIO(ran.out), dtype=str), cfa().fit(X, Y).decide(X)
    assert list(written) == ["id", "label", "confidence", "cost", "bought", "reason"]
    assert written.id[7] == "00007"
    for name in ("label", "reason", "bought"):
        assert written[name].tolist() == expected.to_frame()[name].tolist()
    for name in ("confidence", "cost"):
        np.testing.assert_allclose(written[name].astype(float), getattr(expected, name))
    assert f"120 cases for {expected.cost.sum():,.2f} in total" in ran.err

    assert run("predict", "model", "data.csv", "--id", "id", "--out", "out.csv").out == ""
    assert Path("out.csv").read_text() == ran.out
    assert run("show", "model").out == cfa().fit(X, Y).describe() + "\n"


def test_a_file_with_no_cases_gives_the_header_alone(run):
    Path("none.csv").write_text("age,ward,tsh,scan\n")
    assert run("predict", "model", "none.csv")[:2] == (
        0,
        "id,label,confidence,cost,bought,reason\n",
    )


def test_a_model_that_buys_nothing_warns_in_words_and_still_answers_each_case(run):
    Path("prices.csv").write_text("feature,cost\nage,1\nward,1\ntsh,1\nscan,1\n")
    ran = run(*FIT, "--max-cost", "0.5")
    assert (ran.code, ran.out) == (0, "")
    assert ran.err.startswith("Warning: The goal is not met.")
    lines = run("predict", "model", "data.csv").out.splitlines()
    assert lines[1:] == [f"{row},sick,0.5,0.0,,cost_cap" for row in range(len(X))]


def test_each_parameter_has_the_flag_of_the_same_name(command):
    flags = command("fit", "--help").out.split()
    for name in costfa.CostAwareClassifier().get_params():
        assert "--" + name.replace("_", "-") in flags


def test_flags_reach_the_model_and_win_over_the_config(run):
    Path("recipe.toml").write_text('confidence = 0.7\nmax_cost = 5\nschema.missing = ["-9"]')
    ran = run(
        *(*FIT, "--config", "recipe.toml", "--confidence", "0.8", "--orderer", "tsh,scan"),
        *("--method", '{name = "cfa", combine = "vote"}', "--learner", '{"name": "j48"}'),
        *("--ignore", "ward", "--missing", "tsh=0", "--read-as", "<0.01=0.005"),
        *("--read-as", "tsh=>=*=99"),
    )
    assert ran.code == 3  # within that max_cost, no case reaches that confidence
    expected = {
        "confidence": 0.8,
        "max_cost": 5,
        "orderer": ["tsh", "scan"],
        "method": {"name": "cfa", "combine": "vote"},
        "learner": {"name": "j48"},
        "schema": {
            "ignore": ["ward"],
            "missing": {"*": ["-9"], "tsh": ["0"]},
            "read_as": {"*": {"<0.01": 0.005}, "tsh": {">=*": 99}},
        },
    }
    assert {key: costfa.load("model.unmet").get_params()[key] for key in expected} == expected


@pytest.mark.parametrize(
    ("config", "flags", "goal"),
    [
        (
            "confidence = 0.7",
            {"error_cost": "sick=9,well=1"},
            {"error_cost": {"sick": 9, "well": 1}},
        ),
        ("error_cost = 5\nbudget = 3", {"confidence": "0.8"}, {"confidence": 0.8}),
        (
            "error_cost = 5\nbudget = 3",
            {"min_recall": ["a=1"]},
            {"error_cost": 5, "min_recall": {"a": 1}},
        ),
    ],
)
def test_a_goal_given_by_flag_replaces_its_rivals_in_the_config(config, flags, goal, tmp_path):
    (path := tmp_path / "recipe.toml").write_text(config)
    assert SettingFlags(config=str(path), **flags).settings() == {**goal, "schema": None}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([*FIT, "--target", "stat"], "Did you mean 'state'"),
        ([*FIT, "--confidence", "90"], "such as 0.9"),
        ([*FIT, "--confidence", "high"], "--confidence is 'high'"),
        ([*FIT, "--max-rounds", "many"], "--max-rounds"),
        ([*FIT, "--min-recall", "0.9"], "sick=0.9"),
        ([*FIT, "--method", "cfaa"], "Did you mean 'cfa'"),
        ([*FIT, "--method", "{name = cfa}"], "neither JSON nor inline TOML"),
        ([*FIT, "--budget", "5"], "does not support 'budget'"),
        ([*FIT, "--schema", "5"], "schema must be a dict"),
        ([*FIT, "--prices", "absent.csv"], "absent.csv"),
        ([*FIT, "--config", "data.csv"], "data.csv is not valid TOML"),
        ([*FIT, "--out", "nowhere/model"], "no folder nowhere"),
        ([*FIT, "--out", "."], "is a folder"),
        ([*FIT, "--out", "./data.csv"], "also an input"),
        ([*FIT, "--out", "prices.csv"], "also an input"),
        (["fit", "absent.csv", *FIT[2:]], "absent.csv"),
        (["fit", "model", *FIT[2:], "--out", "other"], "model"),
        (["predict", "data.csv", "model"], "data.csv is damaged, or is not a costfa model"),
        (["predict", "model", "prices.csv"], "prices.csv"),
        (["predict", "model", "data.csv", "--id", "ward"], "is repeated"),
        (["predict", "model", "data.csv", "--id", "name"], "no column 'name'"),
        (["predict", "model", "data.csv", "--out", "model"], "also an input"),
        (["predict", "model", "data.csv", "--out", "data.csv"], "also an input"),
        (["predict", "model", "data.csv", "--missing", "thsh=0"], "Did you mean 'tsh'"),
        (["predict", "model", "data.csv", "--categorical", "tsh"], "with --categorical"),
        (["predict", "model", "data.csv", "--ignore", "tsh"], "with --ignore"),
        (["show", "absent"], "absent"),
        (["demo", "--out", "."], "would be lost"),
        (["demo", "--out", "model"], "is a file"),
    ],
    ids=lambda each: " ".join(each[-2:]) if isinstance(each, list) else "",
)
def test_bad_input_exits_2_with_a_message_and_changes_nothing(arguments, message, run):
    before = folder()
    ran = run(*arguments)
    assert (ran.code, ran.out) == (2, "")
    assert message in ran.err
    assert "Traceback" not in ran.err
    assert folder() == before


def test_neither_a_config_nor_its_prices_are_overwritten(run):
    Path("recipe.toml").write_text('prices = "prices.csv"')
    for out in ("recipe.toml", "prices.csv"):
        ran = run(*FIT[:6], "--config", "recipe.toml", "--out", out)
        assert (ran.code, "also an input" in ran.err) == (2, True)


@pytest.mark.parametrize("out", [[], ["--out", "out.csv"]])
@pytest.mark.parametrize(
    ("fault", "code"), [(KeyboardInterrupt, 130), (costfa.errors.DataError, 2)]
)
def test_a_run_that_stops_midway_leaves_no_half_output(fault, code, out, run, monkeypatch):
    def two_chunks(path, request):
        yield costfa.read_table(path)
        raise fault

    Path("out.csv").write_text("yesterday's")
    before = folder()
    monkeypatch.setattr("costfa._io.read_chunks", two_chunks)
    assert run("predict", "model", "data.csv", *out)[:2] == (code, "")
    assert folder() == before


def press_ctrl_c(process, pipe):
    """Interrupt a process once it reads a named pipe, and end the pipe's writer, as a shell does.

    Python acts on a signal that comes just before a read only once the read returns.
    """
    while process.poll() is None:  # A plain open would outwait a dead process.
        with contextlib.suppress(OSError):
            writer = os.open(pipe, os.O_WRONLY | os.O_NONBLOCK)
            process.send_signal(signal.SIGINT)
            os.close(writer)
            return
        time.sleep(0.01)
    pytest.fail(f"The command ended with {process.returncode} before it read {pipe}.")


@pytest.mark.skipif(os.name != "posix", reason="it sends a POSIX signal")
def test_ctrl_c_ends_a_real_process_cleanly(run):
    before = folder()
    os.mkfifo("pipe")
    with subprocess.Popen(
        [sys.executable, "-m", "costfa", *FIT, "--config", "pipe"],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        press_ctrl_c(process, "pipe")
        _, err = process.communicate(timeout=60)
    Path("pipe").unlink()
    assert (process.returncode, err.strip()) == (130, b"")
    assert folder() == before


def test_importing_and_asking_for_help_load_no_heavy_library():
    code = (
        "import atexit, sys, costfa; from costfa._cli.app import main;"
        "atexit.register(lambda: print(*sys.modules, file=sys.stderr)); main(['--help'])"
    )
    ran = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert "demo" in ran.stdout
    assert "costfa._cli.fit" in ran.stderr.split()
    assert not {"sklearn", "xgboost", "matplotlib"} & set(ran.stderr.split())


def test_the_demo_reports_figures_that_its_own_commands_reproduce(command, monkeypatch):
    monkeypatch.setattr("costfa._cli.demo.FOLDS", usually(2, sweep=5))
    ran = command("demo", "--out", "demo")
    assert "illustrative" in ran.out
    ours, everything = (
        [float(cell.replace(",", "")) for cell in line.split()[-3:]]
        for line in ran.out.splitlines()
        if line.startswith(("costfa (", "buy everything"))
    )
    assert ours[0] > 0.9
    assert ours[1] < everything[1] / 2

    monkeypatch.chdir("demo")
    assert ran.err.strip().endswith("demo/report.html")
    assert set(pd.read_csv("results.csv")["method"]) >= {"auto", "cfa", "buy everything"}
    assert "The pick was made" in Path("report.html").read_text(encoding="utf-8")
    advice = [line.split()[1:] for line in ran.err.splitlines() if line.startswith("  costfa ")]
    results = [command(*arguments) for arguments in advice]
    assert [each.code for each in results] == [0, 0, 0]
    decided, truth = pd.read_csv(io.StringIO(results[-1].out)), pd.read_csv("new_cases.csv")
    assert (decided.label == truth.diagnosis).mean() == pytest.approx(ours[0], abs=0.0005)
    assert decided.cost.mean() == pytest.approx(ours[1], abs=0.005)


def test_a_lacking_column_is_matched_against_the_files_other_columns(run):
    X.rename(columns={"scan": "scans"}).assign(id=X.index).to_csv("new.csv", index=False)
    assert "Did you mean 'scans'?" in run("predict", "model", "new.csv", "--id", "id").err
    X.drop(columns="scan").assign(id=X.index).to_csv("new.csv", index=False)
    assert "may need. Add it" in run("predict", "model", "new.csv", "--id", "id").err
    assert "Did you mean 'id'?" in run("predict", "model", "new.csv", "--id", "idd").err


def test_categories_that_training_never_met_are_named_in_one_warning(run):
    assert "Warning" not in run("predict", "model", "data.csv").err
    X.assign(ward=["EAST", "south"] * 60).to_csv("new.csv", index=False)
    ran = run("predict", "model", "new.csv")
    assert (ran.code, ran.err.count("Warning")) == (0, 1)
    assert "read as missing: 'south' in 'ward'. " in ran.err


@pytest.mark.skipif(os.name != "posix", reason="it needs a pseudo-terminal")
def test_a_terminal_shows_progress_and_gets_its_cursor_back_after_ctrl_c(run):
    before = folder()
    os.mkfifo("pipe")
    screen, terminal = os.openpty()
    with subprocess.Popen(
        [sys.executable, "-m", "costfa", "predict", "model", "pipe", "--out", "out.csv"],
        stderr=terminal,
        env=os.environ | {"TERM": "xterm"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        os.close(terminal)
        press_ctrl_c(process, "pipe")
        shown = b""
        with os.fdopen(screen, "rb", buffering=0) as file, contextlib.suppress(OSError):  # the end
            while piece := file.read(4096):
                shown += piece
    Path("pipe").unlink()
    assert (process.returncode, folder()) == (130, before)
    assert b"Reading pipe" in shown
    assert shown.rindex(b"\x1b[?25h") > shown.rindex(b"\x1b[?25l")
    assert b"Traceback" not in shown


@pytest.mark.parametrize("name", ["model.costfa", "report.html", "results.csv"])
def test_the_demo_replaces_no_result_that_is_not_its_own(name, command):
    Path(name).write_text("a week's work")
    ran = command("demo", "--out", ".")
    assert (ran.code, Path(name).read_text()) == (2, "a week's work")
    assert "would be lost" in ran.err


def test_a_name_that_the_outputs_encoding_lacks_is_escaped(command, monkeypatch):
    labels = np.where(np.arange(len(X)) % 2, "zdravý", "nemocný")
    model = costfa.CostAwareClassifier(method="single-all", confidence=0.5).fit(X, labels)
    costfa.save(model, "model")
    monkeypatch.setattr(sys, "stdout", narrow := io.TextIOWrapper(io.BytesIO(), "ascii"))
    assert command("show", "model").code == 0
    narrow.flush()
    assert rb"zdrav\xfd" in narrow.buffer.getvalue()


@pytest.mark.parametrize("group", [[], ["study"]])
def test_the_list_of_commands_cuts_no_summary_short(group, command):
    listed = command(*group, "--help").out.partition("Commands:")[2]
    assert listed
    assert "..." not in listed


@pytest.mark.parametrize("of_prices", ["utf-8", "cp1250"])
def test_a_price_list_is_in_utf8_or_in_the_encoding_named_for_the_data(command, of_prices):
    X.rename(columns={"tsh": "moč"}).assign(id=range(len(X)), state=Y).to_csv(
        "data.csv", index=False, encoding="cp1250"
    )
    prices = pd.Series(PRICES, name="cost").rename({"tsh": "moč"})
    prices.to_csv("prices.csv", index_label="feature", encoding=of_prices)
    assert command(*FIT, "--encoding", "cp1250").code == 0
    assert costfa.load("model").summary()["prices"] == prices.to_dict()

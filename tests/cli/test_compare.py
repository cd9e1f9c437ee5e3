"""``costfa compare``."""

from pathlib import Path

import pandas as pd
import pytest

from comparing import PRICES, cases, compared

QUICK = ["--target", "state", "--folds", "3", "--yardstick-learner", "naive-bayes"]


@pytest.fixture
def run(command):
    X, y = cases()
    X.assign(state=y).to_csv("data.csv", index=False)
    X.assign(state=y, patient_id=X.index // 3).to_csv("visits.csv", index=False)
    pd.Series(PRICES, name="cost").rename_axis("feature").to_csv("prices.csv")
    Path("mine.toml").write_text('prices = "prices.csv"\nmethod = "csnb"\nerror_cost = 70\n')
    return lambda line, *more: command("compare", *line.split(), *more, *QUICK)


def settings(folder="out"):
    rows = pd.read_csv(Path(folder, "results.csv"), keep_default_na=False)
    rows = rows[~rows["method"].str.contains("buy|best")]
    return list(dict.fromkeys(zip(rows["method"], rows["setting"], strict=True)))


def test_it_prints_and_writes_what_python_gives(run):
    ran = run("data.csv --prices prices.csv --methods cfa --confidence 0.7,0.95 --out a/b")
    expected = compared()
    assert (ran.code, ran.out) == (0, f"{expected}\n")
    assert str(Path("a/b/report.html")) in ran.err
    written = pd.read_csv("a/b/results.csv")
    for column in ("fold", "accuracy", "train_cost", "test_cost"):
        assert written[column].tolist() == pytest.approx(expected.results()[column].tolist())


def test_config_files_options_and_groups_go_together(run):
    methods = 'mine.toml,{name="cfa", combine="vote"}'
    ran = run("visits.csv --groups patient_id --confidence 0.8 --out out --methods", methods)
    assert ran.code == 0
    assert settings() == [("mine", "confidence=0.8"), ("cfa (combine=vote)", "confidence=0.8")]
    assert "groups=&#39;patient_id&#39;" in Path("out/report.html").read_text(encoding="utf-8")


def test_a_flag_replaces_the_config_files_goal(run):
    assert run("data.csv --config mine.toml --error-cost sick=500,well=20 --out out").code == 0
    assert settings() == [("csnb", "error_cost={sick: 500, well: 20}")]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--out prices.csv", "is a file"),
        ("--out prices.csv/deeper", "is a file"),
        ("--out out --confidence 0.7,high", "--confidence is 'high'"),
        ("--out out --confidence ,", "--confidence is empty"),
        ("--out out --groups ward", "ward"),
        ("--out out --methods absent.toml", "Cannot read the config file"),
    ],
)
def test_bad_input_exits_2_and_writes_nothing(run, flags, message):
    ran = run(f"data.csv --prices prices.csv {flags}")
    assert (ran.code, ran.out) == (2, "")
    assert message in ran.err
    assert not Path("out").exists()


def test_it_never_writes_over_its_input(run):
    Path("data.csv").rename("results.csv")
    assert "is also an input" in run("results.csv --out .").err

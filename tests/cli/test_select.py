import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

import costfa
from costfa._cli.app import main

SELECT = ["select", "data.csv", "--target", "y", "--prices", "prices.csv", "--id", "id"]


@pytest.fixture
def cases(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    y = np.arange(200) % 2
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 3)), columns=["n", "a", "b"])
    X[["a", "b"]] += 2 * y[:, None]
    X.assign(y=y).to_csv("data.csv", index_label="id")
    (tmp_path / "prices.csv").write_text(
        "feature,cost,group,discounted_cost\nn,3,,\na,10,blood,8\nb,3,blood,1\n"
    )
    return X, y


def run(capsys, *arguments):
    with pytest.raises(SystemExit) as ended:
        main(list(arguments))
    return ended.value.code, *capsys.readouterr()


def test_it_prints_the_ranking_and_marks_the_subset(cases, capsys):
    code, out, err = run(capsys, *SELECT, "--budget", "11", "--learner", "logistic")
    header, *rows = (line.split() for line in out.splitlines())
    assert code == 0
    assert " ".join(header[:5]) == "rank feature importance price running_cost"
    assert header[5:] == ["cv_accuracy", "low", "high", "chosen"]
    assert [[*row[:2], *row[3:5], *row[8:]] for row in rows] == [
        ["1", "b", "3.00", "3.00", "*"],
        ["2", "a", "10.00", "11.00", "*"],
        ["3", "n", "3.00", "14.00"],
    ]
    fitted = costfa.CostAwareSelector("prices.csv", budget=11, learner="logistic").fit(*cases)
    assert [float(row[2]) for row in rows] == pytest.approx(fitted.importances_[::-1], abs=1e-4)
    assert [float(row[5]) for row in rows] == pytest.approx(fitted.cv_accuracy_[::-1], abs=1e-3)
    for row in rows:
        wilson = binomtest(round(float(row[5]) * 200), 200).proportion_ci(method="wilson")
        assert float(row[6]) < wilson.low - 0.005, "it allows for the choice of features"
        assert float(row[7]) == pytest.approx(wilson.high, abs=1e-3)
    assert [float(row[6]) for row in rows] == pytest.approx(fitted.cv_accuracy_low_[::-1], abs=1e-3)
    assert "2 of 3 features marked * cost 11.00" in err
    assert "2,800.00 in total" in err


def test_flags_win_over_a_config_file(cases, capsys, tmp_path):
    (tmp_path / "r.toml").write_text(
        'method = "fixed-subset"\norderer = "cheapest-first"\nlearner = "logistic"\nbudget = 20\n'
    )
    code, out, _ = run(capsys, *SELECT, "--config", "r.toml", "--budget", "3")
    assert code == 0
    assert out.count("*") == 1
    assert out.splitlines()[2].split() == ["2", "b", "-", "3.00", "6.00", "-", "-", "-"]


def test_a_setting_that_it_cannot_honour_is_refused(cases, capsys, tmp_path):
    (tmp_path / "r.toml").write_text("confidence = 0.9\n")
    code, out, err = run(capsys, *SELECT, "--config", "r.toml")
    assert (code, out) == (2, "")
    assert "r.toml: costfa select does not support 'confidence'" in err
    assert "--confidence" not in run(capsys, "select", "--help")[1]


def test_a_bad_budget_is_named(cases, capsys):
    code, out, err = run(capsys, *SELECT, "--budget", "-1")
    assert (code, out) == (2, "")
    assert "budget is -1" in err

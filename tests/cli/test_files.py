"""The commands give a file's cases the answers that Python gives them, under the right ids."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import costfa
from costfa.errors import CostfaWarning

WRITERS = {"csv": "to_csv", "xlsx": "to_excel", "parquet": "to_parquet"}


def save(frame, kind):
    getattr(frame, WRITERS[kind])(f"new.{kind}", index=False)
    return f"new.{kind}"


def fitted(X, y):
    model = costfa.CostAwareClassifier(
        method="single-all", learner="naive-bayes", confidence=0.3, prices=dict.fromkeys(X, 1)
    ).fit(X.astype({"region": "category"}) if "region" in X else X, y)
    costfa.save(model, "model")
    return model


def output(ran):
    assert ran.code == 0, ran.err
    return pd.read_csv(io.StringIO(ran.out), keep_default_na=False)


@pytest.mark.parametrize("kind", WRITERS)
def test_a_model_s_categories_are_read_as_written(kind, command):
    regions = ["NA", "EU", "n/a", "?", "nan", "eu", "2.0", "2", "a  b"]
    X = pd.DataFrame({"region": regions * 10, "n": 1.5})
    y = [f"class {at}" for at in range(len(regions))] * 10
    new = pd.DataFrame({"region": [*regions, None], "n": 1.5})
    with pytest.warns(CostfaWarning, match="for lack of 'region'"):
        expected = fitted(X, y).decide(new)
    written = output(command("predict", "model", save(new, kind)))
    assert written.label.tolist()[:-1] == y[: len(regions)]
    np.testing.assert_allclose(written.confidence, expected.confidence)


def test_a_study_reads_a_model_s_categories_as_written(command):
    X = pd.DataFrame({"region": ["NA", "EU", "eu", "n/a"] * 10})
    y = list("abcd") * 10
    fitted(X, y)
    path = save(X[:4].assign(id=list("pqrs")), "csv")
    assert command("study", "init", "s", path, "--id", "id", "--model", "model").code == 0
    study = costfa.Study("s")
    assert not study.ask()
    assert pd.read_csv("s/decisions.csv").label.tolist() == y[:4]


@pytest.mark.parametrize("kind", WRITERS)
@pytest.mark.parametrize("columns", [["a"], ["a", "b"]])
def test_an_empty_row_keeps_the_later_cases_in_their_places(columns, kind, command):
    X = pd.DataFrame({"a": [3, 0, 2.5, 0.5] * 5, "b": [1, 0, 0.9, 0.1] * 5})[columns]
    new = pd.DataFrame({"a": [3, None, 0], "b": [1, None, 0]})[columns]
    with pytest.warns(CostfaWarning, match="1 case got the reason"):
        expected = fitted(X, ["high", "low"] * 10).predict(new)
    written = output(command("predict", "model", save(new, kind)))
    assert written.id.tolist() == [0, 1, 2]
    assert written.label.tolist() == expected.tolist()


def test_what_bears_on_the_positions_is_warned_of(command):
    fitted(pd.DataFrame({"a": [3, 0, 2.5, 0.5] * 5}), ["high", "low"] * 10)
    Path("new.csv").write_text("ID,a\n7,3\n,\n9,0\n,\n")
    ran = command("predict", "model", "new.csv")
    assert output(ran).id.tolist() == [0, 1, 2]
    for words in ("line 3: an empty row is taken", "line 5: the empty rows"):
        assert words in ran.err
    ran = command("predict", "model", "new.csv", "--id", "id")
    assert output(ran).id.tolist() == [7, 9]
    assert "Warning" not in ran.err


def test_a_merge_of_labels_is_turned_off_as_the_warning_says(command):
    pd.DataFrame({"x": np.arange(60) % 3 + 0.5, "y": ["hid", "hId", "had"] * 20}).to_csv(
        "data.csv", index=False
    )
    given = ["data.csv", "--target", "y", "--learner", "naive-bayes"]
    fit = ["fit", *given, "--method", "single-all"]
    assert "--categorical 'y'" in command(*fit, "--out", "merged").err
    assert len(costfa.load("merged").classes_) == 2
    assert command(*fit, "--categorical", "y", "--out", "apart").code == 0
    assert costfa.load("apart").classes_.tolist() == ["hId", "had", "hid"]
    compare = ["compare", *given, "--methods", "single-all", "--folds", "2", "--repeats", "1"]
    ran = command(*compare, "--categorical", "y", "--out", "report")
    assert ran.code == 0, ran.err
    assert "merged" not in ran.err

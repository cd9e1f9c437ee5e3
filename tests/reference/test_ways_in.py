"""The command line, the service and studies keep the reference's answers as Python does."""

import io

import numpy as np
import pandas as pd
import pytest

import costfa
from approved import ANSWERS, NEW, PRICES, approved, cases, keeping, kept
from costfa.errors import SettingError
from serving import serving

PRICE_LIST = """feature,cost,panel,requires
age,0,,
ward,2,blood,
tsh,2,blood,
scan,10,,tsh
gene,30,,
"""
QUICK = {"learner": "logistic", "orderer": "cheapest-first"}


def test_a_client_that_holds_the_reference_drives_a_saved_model_over_http(tmp_path):
    expected, found, n_asked = kept().decide(NEW[:50]), [], 0
    with serving(kept(), tmp_path) as server:
        for case in NEW[:50].to_dict("records"):
            bought = {}
            while need := (answer := server.post({"bought": bought})[1]).get("need"):
                if need["features"] == ["reference"]:
                    bought["reference"] = str(approved(pd.DataFrame([bought]))[0])
                    n_asked += 1
                else:
                    bought |= {name: case[name] for name in need["features"]}
            found.append(answer["decision"])
        assert server.post({"on_file": {"reference": "maybe"}})[0] == 422
    assert n_asked == (expected.reason == "reference").sum() > 0
    for field in ("label", "cost", "reason"):
        assert [each[field] for each in found] == getattr(expected, field).tolist()


def test_the_command_line_fits_on_a_column_of_answers(command, tmp_path):
    X = cases(1500, 0)
    X.assign(Approved=approved(X)).to_csv("old.csv", index=False)
    NEW.assign(Approved=ANSWERS).to_csv("new.csv", index=False)
    (tmp_path / "prices.csv").write_text(PRICE_LIST)
    fit = "fit old.csv --prices prices.csv --out m.costfa --learner logistic --min-agreement 0.97"
    assert "--reference" in command(*fit.split()).err
    assert command(*fit.split(), "--reference", "Approved", "--orderer", "cheapest-first").code == 0
    decided = pd.read_csv(io.StringIO(command("predict", "m.costfa", "new.csv").out))
    assert decided["label"].tolist() == kept().predict(NEW).tolist()
    row = decided["reason"].tolist().index("reference")
    assert "reference's answer" in command("explain", "m.costfa", "new.csv", "--case", row).out
    with_object = costfa.load("m.costfa", reference=approved)
    assert decided["label"].tolist() == with_object.predict(NEW).tolist()


def fill(study, table):
    while order := study.ask():
        study.tell([(line.id, line.feature, table.at[line.id, line.feature]) for line in order])


@pytest.mark.parametrize("rolling", [False, True])
def test_a_study_orders_the_answer_as_it_does_any_value(rolling, tmp_path):
    new, expected = NEW[:40].assign(reference=ANSWERS[:40]), kept().decide(NEW[:40])
    fill(costfa.Study.create(tmp_path, new[["age"]], model=kept(), rolling=rolling), new)
    decided = pd.read_csv(tmp_path / "decisions.csv").sort_values("id")
    for field in ("label", "cost", "reason"):
        assert decided[field].tolist() == getattr(expected, field).tolist()


def test_a_study_trains_on_answers_that_are_on_file(tmp_path):
    X = cases(150, 0)
    settings = {"prices": PRICES, "train_budget": 42 * 100, "error_cost": 2000, **QUICK}
    settings["schema"] = {"categorical": ["ward"]}
    with pytest.raises(SettingError, match="answer for every case on file"):
        costfa.Study.create(tmp_path, X[["age"]], reference=approved, **settings)
    on_file = X[["age"]].assign(old=approved(X))
    fill(costfa.Study.create(tmp_path, on_file, reference="old", **settings), X)
    decided = costfa.load(tmp_path / "model.costfa", reference=approved).decide(NEW)
    assert "reference" in decided.reason
    assert np.mean(decided.label == ANSWERS) > 0.95


def test_a_column_and_the_object_give_the_same_policy():
    X = cases(1500, 0)
    model = keeping(reference="old", min_agreement=0.97).fit(X.assign(old=approved(X)))
    decided = model.decide(NEW.assign(old=ANSWERS))
    np.testing.assert_array_equal(decided.cost, kept().decide(NEW).cost)

"""Every command gives for a long table what it gives for its wide twin."""

import io
import json
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest

import costfa
from costfa._compare import comparison
from costfa.errors import CostfaWarning, DataError, SettingError
from repeats import sweep_only

PRICES = {"age": 0, "tsh": 5, "scan": 20}
LONG = "--long", "test,value", "--id", "visit"
WIDE = "--id", "visit", "--not-ordered", "all"
QUICK = "--method", "single-all", "--learner", "logistic"


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """Write visits, of which the sick had more tests, in both forms, and a model of full ones."""
    folder, rng, n = tmp_path_factory.mktemp("lab"), np.random.default_rng(0), 160
    sick = rng.random(n) < 0.5
    full = pd.DataFrame(rng.normal(size=(n, 3)) + sick[:, None], columns=list(PRICES)).round(3)
    model = costfa.CostAwareClassifier(PRICES, method="single-all", learner="logistic")
    costfa.save(model.fit(full, np.where(sick, "sick", "well")), folder / "full.costfa")
    wide = full.assign(scan=full["scan"].where(rng.random(n) < 0.5 + 0.4 * sick))
    wide = wide.assign(visit=[f"v{at}" for at in range(n)], target=np.where(sick, "sick", "well"))
    wide.to_csv(folder / "wide.csv", index=False)
    wide[["visit", "target"]].to_csv(folder / "outcomes.csv", index=False)
    long = wide.melt(["visit", "age"], ["tsh", "scan"], "test").dropna().assign(drawn=1)
    later = long.assign(value=99, drawn=2)
    unpriced = long.assign(test="hold", value="see note")
    pd.concat([later, unpriced, long]).to_csv(folder / "long.csv", index=False)
    pd.Series(PRICES, name="cost").rename_axis("feature").to_csv(folder / "prices.csv")
    return folder


def both(command, lab, *arguments, labelled=True):
    """Run a command on the two forms. DATA is the table, and OUT becomes `wide` or `long`."""
    long = [*LONG, "--time", "drawn", "--keep", "first"]
    wide = list(WIDE)
    if labelled:
        long += ["--outcomes", lab / "outcomes.csv", "--target", "target"]
        wide += ["--target", "target"]
    runs = []
    for form, flags in (("wide", wide), ("long", long)):
        names = {"DATA": lab / f"{form}.csv", "OUT": form, "PRICES": lab / "prices.csv"}
        runs.append(command(*(names.get(each, each) for each in arguments), *flags))
        assert runs[-1].code == 0, runs[-1].err
    assert "left out: 'hold'" in " ".join(runs[1].err.split())
    return runs


def test_fit(command, lab):
    both(command, lab, "fit", "DATA", "--prices", "PRICES", *QUICK, "--out", "OUT")
    wide, long = costfa.load("wide"), costfa.load("long")
    assert long.summary() == wide.summary()
    table = pd.read_csv(lab / "wide.csv")
    assert long.training_bill_.total == 5 * len(table) + 20 * table["scan"].count()


def test_select(command, lab):
    wide, long = both(command, lab, "select", "DATA", "--prices", "PRICES", "--learner", "logistic")
    assert long.out == wide.out


@pytest.mark.parametrize(("keep", "time"), [((), "drawn"), (("--keep", "first"), None)])
def test_compare_splits_by_time_unless_that_chooses_results(keep, time, command, lab, monkeypatch):
    monkeypatch.setattr(comparison, "compare", compare := Mock())
    pd.read_csv(lab / "long.csv").query("drawn == 1").to_csv("once.csv", index=False)
    labels = "--outcomes", lab / "outcomes.csv", "--target", "target"
    flags = "--prices", lab / "prices.csv", "--time", "drawn", *keep, "--out", "out"
    assert command("compare", "once.csv", *LONG, *labels, *flags).code == 0
    assert compare.call_args.kwargs["time"] == time
    assert compare.call_args.args[0].names == (*PRICES, *filter(None, [time]))


@sweep_only
def test_compare(command, lab):
    methods = "--methods", "single-all", "--learner", "logistic", "--yardstick-learner", "logistic"
    both(
        command,
        lab,
        "compare",
        "DATA",
        "--prices",
        "PRICES",
        *methods,
        "--folds",
        2,
        "--out",
        "OUT",
    )
    wide, long = (pd.read_csv(f"{form}/results.csv") for form in ("wide", "long"))
    figures = [name for name in wide if "accuracy" in name or "price" in name]
    assert figures
    pd.testing.assert_frame_equal(long[figures], wide[figures])


def test_predict_and_explain_with_a_model_of_complete_cases(command, lab):
    model = lab / "full.costfa"
    wide, long = both(command, lab, "predict", model, "DATA", labelled=False)
    assert long.out == wide.out
    had_scan = pd.read_csv(lab / "wide.csv")["scan"].notna()
    # The model has one stage, which a case buys whole or not at all.
    assert pd.read_csv(io.StringIO(long.out))["cost"].tolist() == (25 * had_scan).tolist()
    case = f"v{had_scan.argmin()}"
    wide, long = both(command, lab, "explain", model, "DATA", "--case", case, labelled=False)
    assert long.out == wide.out


def test_evaluate(command, lab, tmp_path):
    both(command, lab, "evaluate", lab / "full.costfa", "DATA", "--out", "OUT")
    wide, long = (json.loads((tmp_path / f / "metrics.json").read_text()) for f in ("wide", "long"))
    assert "practice" in long["baselines"]
    assert long["baselines"] == wide["baselines"]
    assert long["passed"] is wide["passed"]


@pytest.mark.parametrize("value", ["", "NA", "haemolysed"])
def test_a_row_with_no_value_is_billed_and_a_test_with_no_row_is_not(value, command, lab, tmp_path):
    rows = f"visit,age,test,value\na,0,tsh,1\na,0,scan,{value}\nb,0,tsh,1\n"
    (tmp_path / "new.csv").write_text(rows)
    ran = command("predict", lab / "full.costfa", "new.csv", *LONG, "--missing", "haemolysed")
    assert pd.read_csv(io.StringIO(ran.out))["cost"].tolist() == [25, 0]


def test_a_test_that_no_new_case_had(lab, tmp_path):
    (tmp_path / "new.csv").write_text("id,age,test,value\na,0,tsh,1\n")
    table = costfa.read_table(tmp_path / "new.csv", long=("test", "value"))
    with pytest.warns(CostfaWarning, match="'scan', which was not ordered"):
        decisions = costfa.load(lab / "full.costfa").decide(table)
    assert (decisions.cost.tolist(), decisions.reason.tolist()) == ([0], ["unavailable"])


def test_in_python_the_table_itself_says_what_was_not_ordered(lab):
    options = {"long": ("test", "value"), "id": "visit", "time": "drawn", "keep": "first"}
    X = costfa.read_table(lab / "long.csv", **options).drop("visit")
    wide = pd.read_csv(lab / "wide.csv")
    settings = {"method": "single-all", "learner": "logistic", "schema": {"not_ordered": []}}
    with pytest.warns(CostfaWarning, match="left out: 'hold'"):
        model = costfa.CostAwareClassifier(PRICES, **settings).fit(X, wide["target"])
    assert model.training_bill_.total == 5 * len(wide) + 20 * wide["scan"].count()
    with pytest.raises(DataError, match="reference does not support"):
        costfa.CostAwareClassifier(PRICES, reference=lambda X: X["age"] > 0).fit(X.drop("hold"))


def test_the_outcomes_may_hold_the_groups_and_subgroups(command, lab):
    known = pd.read_csv(lab / "outcomes.csv").assign(person=np.arange(160) // 2, ward="east")
    known.loc[:49, "ward"] = "west"
    known[:9:-1].to_csv("known.csv", index=False)
    flags = *LONG, "--time", "drawn", "--keep", "first", "--groups", "person"
    data = lab / "long.csv", *flags, "--outcomes", "known.csv", "--target", "target"
    assert command("fit", *data, "--prices", lab / "prices.csv", *QUICK, "--out", "model").code == 0
    assert costfa.load("model").summary()["groups"] == ["person"]
    assert command("evaluate", lab / "full.costfa", *data, "--by", "ward", "--out", "out").code == 0
    wards = json.loads(Path("out/metrics.json").read_text())["by"]["ward"]
    assert {name: each["cases"] for name, each in wards.items()} == {"west": 40, "east": 110}


def test_a_patients_visits_stay_together(command, lab, tmp_path):
    long = pd.read_csv(lab / "long.csv").query("drawn == 1")
    long["patient_id"] = long["visit"].str[1:].astype(int) // 2
    long.assign(specimen_id=range(len(long))).to_csv(tmp_path / "visits.csv", index=False)
    labels = "--outcomes", lab / "outcomes.csv", "--target", "target"
    prices = "--prices", lab / "prices.csv"
    command("fit", "visits.csv", *LONG, *labels, *prices, *QUICK, "--out", "model")
    assert costfa.load("model").summary()["groups"] == ["patient_id"]


@pytest.mark.filterwarnings("ignore::costfa.errors.CostfaWarning")
@pytest.mark.parametrize("in_python", [False, True])
def test_a_study_starts_from_an_export_and_takes_one(in_python, command, lab, tmp_path):
    (tmp_path / "new.csv").write_text("visit,age,test,value\na,0,tsh,1\nb,1,,\nc,1,,\n")
    command("study", "init", "study", "new.csv", *LONG, "--model", lab / "full.costfa")
    study = costfa.Study("study")
    ordered = {(line.id, line.feature) for line in study.ask()}
    assert ordered == {("a", "scan"), *((case, test) for case in "bc" for test in ("tsh", "scan"))}
    (tmp_path / "back.csv").write_text("visit;test;value\na;SCAN;\nb;tsh;0,5\nb;hold;x\nb;scan;2\n")
    if in_python:
        study.tell(costfa.read_table("back.csv", long=("test", "value"), id="visit"))
    else:
        assert command("study", "ingest", "study", "back.csv", "--long", "test,value").code == 0
    assert (study.status().pending, study.status().spent) == (2, 45)


def test_a_config_file_refuses_it_by_name(tmp_path):
    (tmp_path / "config.toml").write_text('long = ["test", "value"]')
    with pytest.raises(SettingError, match="--long"):
        costfa.from_config(tmp_path / "config.toml")

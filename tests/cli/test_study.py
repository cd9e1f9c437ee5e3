"""The study commands."""

import csv
import json
from decimal import Decimal
from pathlib import Path

import pytest

import costfa
from studying import people, rows

ODD_IDS = ["007", "7", "=1+1", "@home", "a,b", 'say "x"', "NA", "1e3", "Zoë", "-5", "1.0", "# 3"]
X, Y = people(24)
X.index = [*ODD_IDS, *X.index[len(ODD_IDS) :]]
INIT = ["study", "init", "s", "people.csv", "--id", "patient"]
TRAIN = ["--target", "y", "--prices", "prices.csv", "--train-budget", "10"]


@pytest.fixture
def run(command):
    """Run a command on a study that has not ordered yet."""
    X[["age"]].assign(y=Y).to_csv("people.csv", index_label="patient")
    Path("prices.csv").write_text("feature,cost\nage,0\ntsh,0.1\nscan,0.0000002\n")
    assert command(*INIT, *TRAIN, "--method", "single-all").code == 0
    return lambda name, *more: command("study", name, "s", *more)


def answer(order, path="lab.csv"):
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        lines = [[r["id"], r["feature"], X.at[r["id"].lstrip("'"), r["feature"]]] for r in order]
        csv.writer(file).writerows([["id", "feature", "value"], *lines])
    return path


def status(run):
    return json.loads(run("status", "--json").out, parse_float=Decimal)


def test_any_id_survives_the_trip_through_order_files_to_a_model_and_decisions(run, command):
    ordered = run("order").out
    assert ordered.startswith("id,feature,price,item\n007,tsh,0.1,tsh\n007,scan,0.0000002,scan\n7,")
    assert "\n=" not in ordered
    assert run("ingest", answer(rows(ordered))).code == 0
    done = run("order")
    assert (done.out, "model.costfa" in done.err) == ("id,feature,price,item\n", True)
    assert status(run)["spent"] == Decimal("2.4000048")

    new = ["study", "init", "new", "people.csv", "--id", "patient", "--model", "s/model.costfa"]
    assert "'--max-cost' cannot be used" in command(*new, "--max-cost", 1).err
    assert command(*new).code == 0
    Path("s/model.costfa").unlink()
    command("study", "ingest", "new", answer(rows(command("study", "order", "new").out)))
    command("study", "order", "new")
    decided = rows(Path("new/decisions.csv").read_text(encoding="utf-8"))
    assert [row["id"].lstrip("'") for row in decided] == X.index.tolist()
    assert {row["bought"] for row in decided} == {"tsh;scan"}


def test_status_shows_the_money_what_is_pending_and_what_to_do(run):
    assert (status(run)["state"], status(run)["remaining"]) == ("ready", 10)
    run("ingest", answer(rows(run("order").out)[:3]))
    now = status(run)
    money = [now[key] for key in ("spent", "committed", "remaining")]
    assert money == [Decimal("0.2000002"), Decimal("2.2000046"), Decimal("7.5999952")]
    assert now["pending_by_feature"] == {"tsh": 22, "scan": 23}
    shown = " ".join(run("status").out.split())
    assert "committed 2.2000046 remaining 7.5999952" in shown
    assert "costfa study ingest s FILE" in shown


def test_the_flags_that_a_refusal_shows_mend_it(run):
    run("order")
    Path("lab.csv").write_text("patient,feature,value\n007,tsh,trace\n7,tsh,QNS\n")
    refused = run("ingest", "lab.csv")
    assert refused.code == 2
    assert "--read-as 'trace=NUMBER'" in refused.err
    assert run("ingest", "lab.csv", "--read-as", "trace=0.005", "--missing", "QNS").code == 0
    got = [(r["value"], r["as_written"], r["state"]) for r in rows(run("export").out)[:3:2]]
    assert got == [("0.005", "trace", "delivered"), ("", "QNS", "empty")]


def test_cancel_correct_and_budget(run):
    order = rows(run("order").out)
    run("ingest", answer(order[:1]))
    assert "Corrected 1" in run("correct", "--id", "007", "--feature", "tsh", "--value", "").err
    assert "Corrected 1" in run("correct", "lab.csv").err
    assert "Cancelled 1 " in run("cancel", "--id", "007", "--reason", "no sample").err
    assert "Cancelled 2 " in run("cancel", answer(order[2:4])).err
    assert "Cancelled 22 " in run("cancel", "--feature", "scan").err
    assert "Cancelled 22 " in run("cancel", "--all").err
    assert "19.90 is left" in run("budget", "20").err
    run("export", "ledger", "--out", "ledger.csv")
    ledger = rows(Path("ledger.csv").read_text(encoding="utf-8"))
    assert sum(Decimal(row["amount"]) for row in ledger) == Decimal("0.1")
    assert "reason: no sample" in {row["note"] for row in ledger}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["order", "nowhere"], "is not a study"),
        (["order", "s", "--out", "s/ledger.sqlite"], "would be lost"),
        (["ingest", "s", "nothing.csv"], "nothing.csv"),
        (["ingest", "s", "people.csv", "--blanks", "zero"], "'empty' or 'pending'"),
        (["cancel", "s"], "Say what to cancel"),
        (["cancel", "s", "--id", "nobody"], "no case with the id 'nobody'"),
        (["correct", "s", "--id", "007"], "all of --id, --feature and --value"),
        (["budget", "s", "lots"], "Give one number"),
        (["budget", "s", "nan"], "train_budget"),
        (["export", "s", "leger"], "Did you mean 'ledger'"),
        (["add", "s", "people.csv"], "Only a rolling study"),
        ([*INIT[1:], *TRAIN, "--rolling"], "needs model (--model)"),
        (INIT[1:], "either --target"),
        ([*INIT[1:], *TRAIN[:2]], "--prices"),
        ([*INIT[1:], *TRAIN[:4]], "--train-budget"),
        ([*INIT[1:], *TRAIN, "--method", "single-all"], "already holds a study"),
    ],
)
def test_bad_input_exits_with_2_and_the_mend(run, command, arguments, message):
    ran = command("study", *arguments)
    assert (ran.code, ran.out) == (2, "")
    assert message in ran.err


def test_the_last_order_cannot_replace_the_result_that_it_writes(run):
    run("ingest", answer(rows(run("order").out)))
    assert run("order", "--out", "s/model.costfa").code == 2
    assert status(run)["state"] == "ready"


def test_a_rolling_study_takes_cases_and_its_sheet_names_items_and_orders(command):
    draw = {"cost": 3, "group": "draw", "discounted_cost": 0}
    model = costfa.CostAwareClassifier({"age": 0, "tsh": draw, "scan": draw}, method="single-all")
    costfa.save(model.fit(X[["age", "tsh", "scan"]], Y), "m.costfa")
    X[["age"]][:2].to_csv("people.csv", index_label="patient")
    assert command(*INIT, "--model", "m.costfa", "--rolling").code == 0
    first = command("study", "order", "s").out
    assert first.startswith("id,feature,price,item,order\n007,tsh,3,draw,1\n007,scan,0,draw,1\n")
    X[["age"]].to_csv("people.csv", index_label="patient")
    assert "Added 22 cases" in command("study", "add", "s", "people.csv").err
    second = command("study", "order", "s").out
    assert {row["order"] for row in rows(second)[4:]} == {"2"}
    assert second.startswith(first)
    assert command("study", "ingest", "s", answer(rows(second)[2:])).code == 0
    assert command("study", "cancel", "s", "--id", "007").code == 0
    decided = rows(Path("s/decisions.csv").read_text(encoding="utf-8"))
    assert [row["id"].lstrip("'") for row in decided] == [*X.index[1:], "007"]
    now = json.loads(command("study", "status", "s", "--json").out)
    assert (now["state"], now["spent"]) == ("done", 23 * 3)

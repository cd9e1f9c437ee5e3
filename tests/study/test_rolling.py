"""Rolling studies: each case moves on alone, and more can be added."""

import shutil
import sqlite3
from collections import Counter
from contextlib import closing
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import costfa
from clinic import Lab, cfa
from costfa._study import case_store
from costfa.errors import CostfaWarning, DataError, SettingError
from studying import (
    PRICES,
    answers,
    assert_decided_as,
    decided,
    people,
    quietly,
    rows,
    serve,
    start,
)

X, _ = people(40, seed=1)
ON_FILE = X[["age"]]


@pytest.fixture(scope="module")
def model():
    return cfa(PRICES, confidence=0.9).fit(*people(200))


@pytest.fixture
def study(tmp_path, model):
    return costfa.Study.create(tmp_path / "s", ON_FILE, model=model, rolling=True)


def assert_totals_are_those_of_the_events(study):
    status, values = study.status(), rows(study.export())
    counts = Counter(row["state"] for row in values)
    for state in ("pending", "delivered", "empty", "cancelled"):
        assert getattr(status, state) == counts[state]
    pending = [row for row in values if row["state"] == "pending"]
    assert status.pending_by_feature == Counter(row["feature"] for row in pending)
    assert status.committed == sum(Decimal(row["price"]) for row in pending)
    owed = sum(Decimal(row["amount"]) for row in rows(study.export("ledger")))
    assert status.spent + status.committed == owed


@pytest.mark.parametrize("seed", range(3))
def test_in_any_order_of_events_it_decides_and_bills_as_decide_does(tmp_path, seed):
    rng = np.random.default_rng(seed)
    truth, _ = people(30, seed, blanks=0.1)
    on_file = truth.where(rng.random(truth.shape) < 0.2)
    settings = [{"confidence": 0.9}, {"max_cost": 4}, {"method": "auto", "error_cost": 200}][seed]
    with quietly():
        model = cfa(PRICES, learner="naive-bayes", **settings).fit(*people(200, blanks=0.05))
        costfa.Study.create(tmp_path, on_file[:0], model=model, rolling=True)
        for end in range(6, 31, 6):
            study = costfa.Study(tmp_path)
            assert study.add(on_file[rng.integers(end - 5) : end]) == 6
            told = answers(truth, [line for line in study.ask() if rng.random() < 0.6])
            study.tell(told)
            assert study.tell(told).repeated == len(told)
            assert_totals_are_those_of_the_events(study)
        serve(study, truth)
        expected = model.decide(on_file, source=(lab := Lab(truth)))
    assert_decided_as(study, expected)
    assert sorted((row["id"], row["feature"]) for row in rows(study.export())) == sorted(lab.sold)
    assert study.status().result == tmp_path / "decisions.csv"


def test_a_late_sample_holds_up_only_its_own_case(study, model):
    late, before = study.ask()[0], b""
    while others := [line for line in study.ask() if line.id != late.id]:
        study.tell(answers(X, others))
        now = (study.folder / "decisions.csv").read_bytes()
        assert now.startswith(before)
        before = now
    assert decided(study).keys() == set(X.index) - {late.id}
    assert (study.ask(), study.status().state) == ([late], "waiting")
    serve(study, X)
    assert_decided_as(study, model.decide(ON_FILE, source=Lab(X)))


def test_a_sample_that_never_comes_is_cancelled_for_nothing_or_told_as_failed(study):
    lost, failed = study.ask()[:2]
    study.cancel([lost])
    with pytest.warns(CostfaWarning, match="got the reason"):
        assert study.tell([(failed.id, failed.feature, None)]).empty == 1
    found = {case: (row["reason"], Decimal(row["cost"])) for case, row in decided(study).items()}
    assert (found[lost.id], found[failed.id]) == (("unavailable", 0), ("unavailable", failed.price))


def test_a_late_result_reopens_its_case(study, model):
    study.cancel([lost := study.ask()[0]])
    serve(study, X)
    study.tell(answers(X, [lost]), late=True)
    serve(study, X)
    assert_decided_as(study, model.decide(ON_FILE, source=Lab(X)))


def test_a_correction_withdraws_a_decision_until_the_case_has_what_it_now_needs(study, model):
    direct = model.decide(ON_FILE, source=Lab(X))
    case = X.index[np.argmax(direct.cost)]
    for tsh in np.linspace(-4, 4, 9):  # find a wrong result that ends the case early
        wrong = X.assign(tsh=X["tsh"].mask(X.index == case, tsh))
        if model.decide(ON_FILE, source=Lab(wrong)).bill.total < direct.bill.total:
            break
    serve(study, wrong)
    others = {other: row for other, row in decided(study).items() if other != case}
    assert study.correct([(case, "tsh", X.at[case, "tsh"])]) == 1
    assert (decided(study), study.status().state) == (others, "ready")
    serve(study, X)
    assert_decided_as(study, direct)
    story = [row["change"] for row in rows(study.export("ledger")) if row["id"] == case]
    assert story.count("decided") == 2


def test_a_new_rule_decides_again_the_cases_that_it_changes(study, model):
    case = next(line.id for order in serve(study, X) for line in order if line.feature == "tsh")
    with pytest.warns(CostfaWarning, match="far outside training's range: 'tsh' is -99"):
        study.correct([(case, "tsh", -99)])
    with quietly():
        serve(study, X)
        study.tell([], schema={"missing": {"tsh": [-99]}})
    assert (decided(study)[case]["reason"], study.status().empty) == ("unavailable", 1)
    assert_totals_are_those_of_the_events(study)


def test_a_case_added_again_is_passed_over_unless_it_differs(study):
    serve(study, X)
    before = study.export("ledger")
    assert study.add(ON_FILE.astype(str)) == 0
    assert study.add(pd.DataFrame(rows(study.export("cases"))).set_index("id")) == 0
    other = pd.DataFrame({"age": [30, 200]}, ["new", "00003"])
    with pytest.raises(DataError, match=r"'00003'.*'age'.*'200'"):
        study.add(other)
    with pytest.raises(DataError, match=r"'00003'.*blank"):
        study.add(other.assign(age=[30, None]))
    assert (study.export("ledger"), study.ask()) == (before, [])


def test_cases_that_cannot_be_read_or_told_apart_are_refused(study):
    with pytest.raises(DataError, match=r"case b.*'old'"):
        study.add(pd.DataFrame({"age": [30, "old"]}, ["a", "b"]))
    with pytest.raises(DataError, match="unique"):
        study.add(pd.DataFrame({"age": [30, 30]}, ["a", "a"]))
    with pytest.raises(SettingError, match="need ids"):
        study.add(X.to_numpy())
    assert len(rows(study.export("cases"))) == len(X)
    assert (
        study.add(pd.DataFrame({"age": [30, "old"]}), ids=[7, 8], schema={"missing": ["old"]}) == 2
    )
    assert 8 in {line.id for line in study.ask()}


def test_a_number_on_file_keeps_the_meaning_that_its_column_gave_it(study):
    study.add(pd.DataFrame({"age": ["1,234", "2,5"]}, ["a", "b"]))
    assert [row["age"] for row in rows(study.export("cases"))[-2:]] == ["1.234", "2.5"]


def test_only_a_study_from_a_model_rolls_and_only_a_rolling_one_takes_cases(tmp_path, model):
    with pytest.raises(SettingError, match="needs model"):
        start(tmp_path / "s", *people(), rolling=True)
    assert not (tmp_path / "s").exists()
    with pytest.raises(SettingError, match="rolling=True"):
        costfa.Study.create(tmp_path / "s", ON_FILE, model=model).add(ON_FILE)


def test_a_lost_or_cut_file_is_written_again_and_an_edited_one_is_kept(study, tmp_path):
    serve(study, X)
    path = study.folder / "decisions.csv"
    whole = path.read_bytes()
    copy = shutil.copytree(study.folder, tmp_path / "copy", copy_function=shutil.copy)
    assert costfa.Study(copy).status().state == "done"
    for content in (None, whole[:-9], whole + b"my note\n"):
        path.unlink() if content is None else path.write_bytes(content)
        assert study.status().state == "ready"
        assert (study.ask(), path.read_bytes()) == ([], whole)
    assert [each.read_bytes() for each in study.folder.glob("decisions.*.csv")] == [content]


def test_results_are_kept_though_the_file_cannot_be_written(study):
    order = study.ask()
    (path := study.folder / "decisions.csv").unlink()
    path.mkdir()
    with pytest.warns(CostfaWarning, match="was recorded"):
        assert study.tell(answers(X, order)).delivered == len(order)
    path.rmdir()
    serve(study, X)
    assert len(decided(study)) == len(X)


def test_finished_cases_are_not_read_again(study, monkeypatch):
    serve(study, X)
    read, select = [], case_store.CaseStore._select

    def watched(*arguments):
        read.extend(found := select(*arguments))
        return found

    monkeypatch.setattr(case_store.CaseStore, "_select", watched)
    monkeypatch.setattr("costfa._study.ledger.Ledger.events", None)
    study, new = costfa.Study(study.folder), X[:3].set_axis(["a", "b", "c"])
    study.add(new[["age"]])
    serve(study, new)
    assert study.status().state == "done"
    assert {case.id for case in read} == {"a", "b", "c"}


@pytest.mark.parametrize(
    "script",
    [
        "UPDATE cases SET record = replace(record, 'pending', 'cancelled')",
        "UPDATE cases SET place = 99 WHERE place IS NULL AND number < 20",
        "DELETE FROM cases WHERE number = 1",
        "UPDATE summary SET record = replace(record, '\"orders\": 1', '\"orders\": 0')",
        "DELETE FROM events WHERE number = (SELECT max(number) FROM events)",
        "DROP TABLE cases; DROP TABLE summary",
    ],
)
def test_an_edited_ledger_is_refused(study, script):
    study.ask()
    with closing(sqlite3.connect(study.folder / "ledger.sqlite")) as connection:
        connection.executescript(script)
    with pytest.raises(DataError, match="is damaged"):
        costfa.Study(study.folder).ask()

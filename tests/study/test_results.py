"""Taking a lab's results: in any shape, whole or not at all, and never misread."""

import io

import numpy as np
import pandas as pd
import pytest

import costfa
from clinic import cfa
from costfa.errors import CostfaWarning, DataError, SettingError
from studying import PRICES, answers, people, serve, start

X, Y = people()


@pytest.fixture
def study(tmp_path):
    """A study that awaits ``tsh``, ``scan`` and ``ward``, of which it knows no type."""
    study = start(tmp_path / "s", X, Y, on_file=["age"])
    study.ask()
    return study


@pytest.fixture
def tell(study, tmp_path):
    def tell(text, header="id,feature,value\n", **options):
        (path := tmp_path / "lab.csv").write_text(header + text)
        return study.tell(path, **options)

    return tell


def known(study):
    """Return each value that is no longer pending, as it is read."""
    rows = pd.read_csv(io.StringIO(study.export()), dtype=str, keep_default_na=False)
    settled = rows[rows["state"] != "pending"]
    return {(row.id, row.feature): row.value or row.state for row in settled.itertuples()}


def test_the_same_file_twice_changes_nothing(study, tell):
    text = "00012,tsh,1.50\n00012,tsh,1.5\n00013,TSH,\n00014,tsh,QNS\n"
    first = tell(text, schema={"missing": ["QNS"]})
    assert (first.delivered, first.empty, first.repeated, first.pending) == (1, 2, 1, 117)
    before = (study.folder / "ledger.sqlite").read_bytes()
    assert tell(text, schema={"missing": ["QNS"]}).repeated == 4
    assert (study.folder / "ledger.sqlite").read_bytes() == before
    assert list(known(study).values()) == ["1.5", "empty", "empty"]


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        (
            "00001,tsh,2",
            "'tsh' of case '00001' is '2' here, which conflicts with '1' in the ledger",
        ),
        ("00001,tsh,", "is empty here, which conflicts with '1'"),
        ("00002,tsh,3", "conflicts with '2' at line 2"),
        ("99999,tsh,1", "no case with the id '99999'"),
        ("12,tsh,1", "Did you mean '00012'. A spreadsheet drops leading zeros"),
        (",tsh,1", "there is no id"),
        ("00003,tshh,1", "Did you mean 'tsh'"),
        ("00003,age,1", "on file. It was not ordered"),
        ("00003,tsh,trace", "--read-as 'trace=NUMBER'"),
        ("00003,tsh,QNS", "--missing 'QNS'"),
        ("00003,tsh,1e999", "this value is '1e999'"),
    ],
)
def test_a_bad_line_is_named_and_nothing_of_its_file_is_taken(study, tell, line, fault):
    tell("00001,tsh,1\n")
    before = study.export("ledger")
    with pytest.raises(DataError, match=f"lab.csv, line 3: .*{fault}"):
        tell(f"00002,tsh,2\n{line}\n", schema={"missing": ["lost"]})
    assert study.export("ledger") == before


def test_a_value_that_was_not_ordered_is_named(tmp_path):
    study = start(tmp_path, X, Y, method="cfa")
    assert {line.feature for line in study.ask()} == {"tsh"}
    with pytest.raises(DataError, match="'scan' of case '00001' was not ordered"):
        study.tell([("00001", "scan", 1)])


def test_one_message_names_every_fault(tell):
    with pytest.raises(DataError) as caught:
        tell("x,tsh,1\n" + "".join(f"0000{n},scan,QNS\n" for n in range(6)))
    first, second, _ = str(caught.value).splitlines()
    assert "line 2: the study has no case" in first
    assert "line 3 (also line 4, line 5, line 6 and 2 more)" in second


@pytest.mark.parametrize(
    "values", [["QNS"] * 8, ["<LOD"] * 8, ["odd"], ["1", *["odd"] * 7], ["pos"] * 7 + ["QNS"]]
)
def test_words_never_silently_turn_a_column_into_categories(tell, values):
    with pytest.raises(DataError, match=r"not known to hold categories.*--categorical 'tsh'"):
        tell("".join(f"{n:05},tsh,{value}\n" for n, value in enumerate(values)))


def test_limits_are_numbers_and_keep_their_text(study, tell):
    tell("00001;tsh;<0,01\n00002;tsh;≥ 500\n", header="id;feature;value\n")
    assert list(known(study).values()) == ["0.009999", "500.05"]
    with pytest.warns(CostfaWarning, match="changes how 1 earlier result"):
        tell("", schema={"read_as": {"<*": 0}})
    assert list(map(float, known(study).values())) == [0, 500.05]


@pytest.mark.parametrize("made_by_0_2", [False, True])
def test_limits_on_file_are_numbers_unless_the_study_began_with_categories(
    made_by_0_2, tmp_path, monkeypatch
):
    if made_by_0_2:  # which declared nothing about the column
        monkeypatch.setattr("costfa._study.creation.has_limits", lambda *_: False)
    cases = X.assign(age=np.resize(["0", "1", "2", ">2"], len(X)))
    serve(start(tmp_path, cases, Y, learner="naive-bayes"), cases)
    age = costfa.load(tmp_path / "model.costfa")._fitted().columns[0]
    assert age.categories == (("0", "1", "2", ">2") if made_by_0_2 else None)


def test_bands_are_categories(study, tell):
    bands = ["<40", "40-60", "<40", "40-60", "<40"]
    with pytest.warns(CostfaWarning, match="taken to hold categories: '40-60', '<40'"):
        tell("".join(f"{n:05},tsh,{band}\n" for n, band in enumerate(bands)))
    with pytest.warns(CostfaWarning, match="new to it: '>60'"):
        tell("00009,tsh,>60\n")
    assert list(known(study).values()) == [*bands, ">60"]


def test_one_message_names_every_unreadable_value(tell):
    tell("00020,tsh,1\n")
    with pytest.raises(DataError) as caught:
        tell("".join(f"{n:05},tsh,flag{n}\n" for n in range(15)))
    assert all(f"'flag{n}'" in str(caught.value) for n in range(15))


def test_a_column_of_words_becomes_categories_with_a_warning_and_can_be_turned_back(study, tell):
    with pytest.warns(CostfaWarning, match="'tsh' is taken to hold categories: 'spilt'"):
        tell("".join(f"{n:05},tsh,spilt\n" for n in range(5)))
    with pytest.raises(DataError, match="--numeric 'tsh'"):
        tell("00009,tsh,1.5\n")
    with pytest.raises(DataError, match="The earlier result for case '00000'"):
        tell("00009,tsh,1.5\n", schema={"numeric": ["tsh"]})
    with pytest.warns(CostfaWarning, match="changes how 5 earlier results are read"):
        tell("00009,tsh,1.5\n", schema={"missing": ["spilt"]})
    assert list(known(study).values()) == ["empty"] * 5 + ["1.5"]


def test_declared_categories_stay_apart(study, tell):
    tell("00001,ward,East\n00002,ward,2.0\n00003,ward,null\n", schema={"categorical": ["ward"]})
    with pytest.warns(CostfaWarning, match="new to it: '2', 'EAST'"):
        tell("00004,ward,EAST\n00005,ward,2\n00006,ward,NA\n")
    assert list(known(study).values()) == ["East", "2.0", "null", "EAST", "2", "empty"]


def test_other_categories_keep_one_spelling_with_a_warning(study, tell):
    with pytest.warns(CostfaWarning, match="'EAST' as 'East'.*--categorical 'ward'"):
        tell("".join(f"{n:05},ward,{w}\n" for n, w in enumerate(["East", "EAST", *["West"] * 3])))
    with pytest.warns(CostfaWarning, match="'west' as 'West'"):
        tell("00005,ward,west\n00006,ward,NA\n")
    assert list(known(study).values()) == ["East"] * 2 + ["West"] * 4 + ["empty"]


def test_a_model_gets_its_own_categories_from_a_study(tmp_path):
    wards = pd.DataFrame({"age": 1, "ward": ["NA", "EU", "eu", "n/a"] * 20})
    labels = list("abcd") * 20
    model = cfa({"age": 0, "ward": 1}, method="single-all", confidence=0.5)
    model.fit(wards.astype({"ward": "category"}), labels)
    study = costfa.Study.create(tmp_path, wards[["age"]][:4], model=model)
    study.tell([(line.id, "ward", wards.ward[int(line.id)]) for line in study.ask()])
    assert not study.ask()
    assert pd.read_csv(tmp_path / "decisions.csv").label.tolist() == labels[:4]


def test_categories_whose_letter_case_is_their_meaning_stay_apart(tmp_path):
    on_file = X.assign(ward=pd.Categorical(["Big", "big", *[None] * 38]))
    study = start(tmp_path, on_file, Y)
    study.ask()
    texts = ["big", "Big", "AA", "Aa", "aa"]
    with pytest.warns(CostfaWarning, match="new to it: 'AA', 'Aa', 'aa'"):
        study.tell([(f"0001{n}", "ward", text) for n, text in enumerate(texts)])
    assert list(known(study).values()) == texts


def test_a_model_refuses_a_failure_code_as_a_category(tmp_path):
    model = cfa(PRICES, method="single-all").fit(X, Y)
    study = costfa.Study.create(tmp_path, X[["age"]], model=model)
    study.ask()
    with pytest.raises(DataError, match="--missing 'QNS'"):
        study.tell([("00001", "ward", "QNS")])
    with pytest.raises(SettingError, match="The model takes 'tsh' as numbers"):
        study.tell([("00001", "tsh", "QNS")], schema={"categorical": ["tsh"]})
    with pytest.warns(CostfaWarning, match="that the model never saw: 'south'"):
        study.tell([("00001", "ward", "south")])


def test_reading_rules_are_remembered_and_go_into_the_model(tmp_path):
    study = start(tmp_path, X, Y)
    order = study.ask()
    rules = {"read_as": {"<0.01": 0.005}, "missing": ["QNS"]}
    study.tell([("00001", "tsh", "<0.01")], schema=rules)
    costfa.Study(tmp_path).tell([("00002", "tsh", "<0.01"), ("00003", "tsh", "qns")])
    assert list(known(study).values()) == ["0.005", "0.005", "empty"]
    assert len(serve(study, X)[0]) == len(order) - 3
    model = costfa.load(tmp_path / "model.costfa")
    case = X.iloc[0].to_dict()
    as_text, as_number = (model.step(case | {"tsh": tsh}) for tsh in ("<0.01", 0.005))
    assert as_text.confidence == as_number.confidence


def test_a_rule_may_not_change_what_is_on_file(tmp_path):
    study = start(tmp_path, X.assign(age=range(40)), Y)
    study.ask()
    with pytest.raises(SettingError, match="'0' is read in 'age', where it is on file"):
        study.tell([("00001", "tsh", 0)], schema={"missing": [0]})
    assert study.tell([("00001", "tsh", 0)], schema={"missing": {"tsh": [0]}}).empty == 1


def test_with_one_row_a_case_a_blank_stays_pending_unless_it_is_said_to_be_empty(study, tell):
    header, text = "ID;TSH;scan\n", "00001;1,5;\n00002;<0,01;QNS\n"
    schema = {"read_as": {"<0.01": 0.005}, "missing": ["QNS"]}
    with pytest.warns(CostfaWarning, match="1 ordered values are blank here, and stay pending"):
        tell(text, header, schema=schema)
    first = {("00001", "tsh"): "1.5", ("00002", "tsh"): "0.005", ("00002", "scan"): "empty"}
    assert known(study) == first
    tell(text, header, blanks="empty")
    assert known(study) == first | {("00001", "scan"): "empty"}


def test_an_order_sheet_that_is_partly_filled_in_can_leave_its_blanks_pending(study, tell):
    tell("00001,tsh,2.4,7\n00002,tsh,2.4,\n", "id,feature,price,value\n", blanks="pending")
    assert known(study) == {("00001", "tsh"): "7"}


def test_a_column_that_is_no_feature_is_named(tell):
    with pytest.warns(CostfaWarning, match="'scann' is no feature.*Did you mean 'scan'"):
        tell("00001,1,2\n", "id,tsh,scann\n")
    assert tell("00002,1,fine\n", "id,tsh,note\n", schema={"ignore": ["note"]}).delivered == 1


@pytest.mark.parametrize(
    ("header", "fault"),
    [
        ("id,feature,price\n", "no column 'value'"),
        ("patient,feature,value\n", "no column 'id'"),
        ("id,assay,result\n", "It needs id,feature,value, or"),
    ],
)
def test_a_file_of_another_shape_is_told_the_right_ones(tell, header, fault):
    with pytest.raises(DataError, match=fault):
        tell("00001,tsh,2\n", header)


@pytest.mark.parametrize("in_library", ["pandas", "polars", "arrow"], indirect=True)
def test_frames_are_taken_in_both_shapes(study, in_library):
    study.tell(in_library(pd.DataFrame({"id": ["00001"], "feature": ["tsh"], "value": [None]})))
    study.tell(in_library(pd.DataFrame({"id": ["00002"], "scan": [0.1 + 0.2]})))
    assert known(study) == {("00001", "tsh"): "empty", ("00002", "scan"): repr(0.1 + 0.2)}


def test_row_positions_are_never_taken_for_ids(tmp_path):
    plain = X.reset_index(drop=True)
    study = start(tmp_path, plain, Y)
    study.ask()
    with pytest.raises(DataError, match="no column 'id'"):
        study.tell(plain.loc[[5, 9], ["tsh"]].reset_index(drop=True))


def test_an_order_is_never_taken_for_its_results(study):
    with pytest.raises(DataError, match="is a line of the order"):
        study.tell(study.ask())


def test_only_what_was_received_is_corrected_and_only_what_is_pending_is_cancelled(study):
    study.tell(answers(X, [line for line in study.ask() if line.feature == "tsh"]))
    with pytest.raises(DataError, match="is pending"):
        study.correct([("00001", "scan", 1)])
    with pytest.raises(DataError, match="this value is 'QNS'"):
        study.correct([("00001", "tsh", "QNS")])
    with pytest.raises(DataError, match="has been received and paid for"):
        study.cancel([("00001", "scan"), ("00001", "tsh")])
    assert study.status().cancelled == 0


def test_each_change_takes_the_reading_options(study, tmp_path):
    def file(text):
        (path := tmp_path / "lab.txt").write_text(text.replace(" ", "~"), "cp1251")
        return path

    layout = {"delimiter": "~", "decimal": ",", "encoding": "cp1251", "header_line": 1}
    study.tell(file("id feature value\n00001 tsh 1,250\n"), **layout)
    assert "00001,tsh,1.25," in study.export()
    study.correct(file("id feature value\n00001 tsh 2,500\n"), **layout)
    assert "00001,tsh,2.5," in study.export()
    assert study.cancel(file("id feature\n00002 tsh\n"), **layout) == 1

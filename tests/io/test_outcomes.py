"""Labels in a file of their own."""

import pytest

from costfa._io import read_cases
from costfa.errors import CostfaWarning, DataError, SettingError


@pytest.fixture
def read(tmp_path):
    def run(outcomes, cases="id,age\n007,30\n8,41\nc,52\n", id_column="id"):
        (tmp_path / "cases.csv").write_text(cases)
        (tmp_path / "outcomes.csv").write_text(outcomes)
        named = {"target": "sick", "id_column": id_column, "outcomes": tmp_path / "outcomes.csv"}
        return read_cases(tmp_path / "cases.csv", **named)

    return run


def test_labels_are_joined_by_id_in_any_order(read):
    cases = read("note,sick,ID\nx,no,c\ny,yes,007\nz,no,8\nw,no,c\n")
    assert cases.labels.tolist() == ["yes", "no", "no"]
    assert cases.table.names == ("age",)


def test_cases_without_an_outcome_are_counted_and_left_out(read):
    with pytest.warns(CostfaWarning, match="2 of the 3 cases have no outcome"):
        cases = read("id,sick\n8,yes\nc,\n")
    assert (cases.ids.tolist(), cases.table["age"].tolist()) == (["8"], [41])


def test_an_outcome_for_an_unknown_id_is_named(read):
    with pytest.warns(CostfaWarning, match="'7'"):
        read("id,sick\n007,yes\n8,no\nc,no\n7,no\n")


@pytest.mark.parametrize(
    ("outcomes", "cause"),
    [
        ("id,sick\n8,yes\n8,no\n", "line 3: the id '8' has another 'sick'"),
        ("id,sick\n8,yes\n,no\n", "line 3: this outcome has no id"),
        ("id,sick\n1,yes\n2,no\n", "No id in"),
        ("id,sick\n8,\n", "No id in"),
        ("id,ill\n8,yes\n", "no column 'sick'"),
    ],
)
def test_outcomes_that_cannot_be_joined_are_refused(read, outcomes, cause):
    with pytest.raises(DataError, match=cause):
        read(outcomes)


def test_a_second_column_of_labels_cannot_become_a_feature(read):
    with pytest.raises(DataError, match="have the column 'sick'"):
        read("id,sick\n8,yes\n", cases="id,age,sick\n8,30,yes\n")


def test_outcomes_need_an_id(read):
    with pytest.raises(SettingError, match="--id"):
        read("id,sick\n8,yes\n", id_column=None)

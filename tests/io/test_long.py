"""A table with one row a result."""

import gzip
import io

import numpy as np
import pandas as pd
import pytest

from costfa import read_table
from costfa.errors import CostfaWarning, DataError, SettingError

LONG = {"long": ("test", "value"), "id": "visit"}
HEADER = "visit,test,value,unit,drawn\n"


@pytest.fixture(scope="module")
def twins():
    """Return some visits as a wide frame, and as a long one with its rows shuffled."""
    rng, n = np.random.default_rng(0), 40
    wide = pd.DataFrame({"visit": [f"{at:04}" for at in range(n)], "age": rng.integers(20, 90, n)})
    wide["Na"] = rng.normal(140, 3, n).round(1)
    wide["tsh"] = np.where(rng.random(n) < 0.2, "<0.01", rng.gamma(2, size=n).round(2).astype(str))
    wide["ketones"] = rng.choice(["neg", "trace", "très élevé"], n)
    for test in ("tsh", "ketones"):
        wide[test] = wide[test].where(rng.random(n) < 0.6)
    long = wide.melt(["visit", "age"], var_name="test").dropna().sample(frac=1, random_state=0)
    long["unit"] = long["test"].map({"Na": "mmol/L", "tsh": "mU/L"})
    return wide, long


def as_text(frame):
    return frame.astype({"value": str})


def with_commas(frame):
    return frame.assign(value=frame["value"].astype(str).str.replace(".", ","))


def written(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


SAVED = {
    "csv": lambda frame: frame.to_csv(index=False),
    "with a total": lambda frame: frame.to_csv(index=False) + "Total,9000,,1234.5,\n",
    "gzip": lambda frame: gzip.compress(frame.to_csv(index=False).encode()),
    "decimal commas": lambda frame: with_commas(frame).to_csv(index=False, sep=";"),
    "utf-16 under a title": lambda frame: (
        "Laboratory export\n\n" + frame.rename(columns=str.upper).to_csv(index=False, sep="\t")
    ).encode("utf-16"),
    "xlsx": lambda frame: written(lambda file: frame.to_excel(file, index=False)),
    "parquet": lambda frame: written(as_text(frame).to_parquet),
    "parquet dictionaries": lambda frame: written(
        as_text(frame).astype({"test": "category", "value": "category"}).to_parquet
    ),
}


@pytest.mark.parametrize("saved", SAVED)
def test_it_gives_its_wide_twins_table_however_it_was_saved(twins, saved, save, plain):
    wide, long = twins
    expected = read_table(save(wide.to_csv(index=False), "wide.csv"), text=["visit"])
    content = SAVED[saved](long.reset_index(drop=True))
    table = read_table(save(content), **LONG, schema={"numeric": ["age"]})
    assert table["visit"].tolist() == long["visit"].unique().tolist()
    assert plain(table[np.argsort(table["visit"])]) == plain(expected)


def test_numbers_that_are_stored_as_numbers(save, plain):
    frame = pd.DataFrame({"id": [7, 7, 8], "code": [50912, 51003, 50912], "x": [1.234, 0.5, 2]})
    table = read_table(save(written(frame.to_parquet)), long=("code", "x"))
    assert plain(table) == {"id": ["7", "8"], "50912": [1.234, 2], "51003": [0.5, None]}


def test_a_tests_spellings_are_one_test(save, plain):
    path = save("visit,test,value\na,Free T4,1\nb,free_t4 ,2\nc,FREE T4,3\n")
    assert plain(read_table(path, **LONG))["Free T4"] == [1, 2, 3]
    assert plain(read_table(path, **LONG, only=["free_t4"]))["free_t4"] == [1, 2, 3]


def test_a_row_with_no_test_is_a_case_with_no_results(save, plain):
    table = read_table(save("visit,test,value\na,tsh,1\nb,,\n"), **LONG)
    assert plain(table) == {"visit": ["a", "b"], "tsh": [1, None]}


def test_a_file_with_no_rows_has_no_cases(save):
    assert len(read_table(save(HEADER), **LONG)) == 0


def test_further_columns_fill_in_blank_values(save, plain):
    path = save("visit,test,number,text\na,tsh,1.5,___\nb,tsh,NA,<2\nb,urine,,NEG\n")
    table = plain(read_table(path, long=("test", "number", "text"), id="visit"))
    assert table["tsh"] == [1.5, pytest.approx(2, rel=1e-3)]
    assert table["urine"] == [None, "NEG"]


def test_an_unreadable_value_is_named_with_its_own_line(save):
    rows = "".join(f"v{at},na,140\nv{at},tsh,{at}\n" for at in range(30))
    with pytest.raises(DataError, match=r"line 62: 'tsh' holds numbers, but this value is 'QNS'"):
        read_table(save(f"visit,test,value\n{rows}w,tsh,QNS\n".replace("v0,na", "w,na")), **LONG)


@pytest.mark.parametrize(
    "times",
    [
        ("2024-02-01 09:00", "2024-01-13 10:00", "2024-02-01 10:00"),
        ("2024-02-01T12:00+05:00", "2024-01-13", "2024-02-01T08:00Z"),
        ("01/02/2024 9:00", "13/01/2024", "01/02/2024 10:00"),
        ("2/1/2024 11:00 AM", "1/13/2024 9:00 PM", "2/1/2024 1:00 PM"),
        ("01.02.2024", "03.01.2024", "01.03.2024"),
        ("9", "-5", "10"),
    ],
)
def test_a_repeated_test_keeps_its_first_or_last_result(times, save):
    rows = [f"a,tsh,{value},,{time}\n" for value, time in zip((2, 1, 3), times, strict=True)]
    path = save(HEADER + "".join(rows) + "b,tsh,4,,\n")
    for keep, value in (("first", 1), ("last", 3)):
        table = read_table(path, **LONG, time="drawn", keep=keep)
        assert table.names == ("visit", "tsh")
        assert table["tsh"].tolist() == [value, 4]


def test_ties_are_broken_by_a_further_column_or_by_having_a_value(save):
    path = save(
        "visit,test,value,day,clock\na,tsh,2,1,10:00\na,tsh,1,1,9:30\n"
        "b,tsh,,1,8:00\nb,tsh,5,1,8:00\nb,tsh,5,1,8:00\n"
    )
    table = read_table(path, **LONG, time=["day", "clock"], keep="first")
    assert table["tsh"].tolist() == [1, 5]


KEEP = {"time": "drawn", "keep": "last"}


@pytest.mark.parametrize(
    ("rows", "options", "words"),
    [
        ("a,tsh,1,,1\na,tsh,2,,2", {}, ["line 3", "line 2", "'a'", "'tsh'", "--time", "--keep"]),
        ("a,tsh,1,,1\na,tsh,2,,2", {"time": "drawn"}, ["--keep"]),
        ("a,tsh,1,,1\na,tsh,2,,1", KEEP, ["same time", "--time drawn,COLUMN"]),
        ("a,tsh,1,,1\na,tsh,2,,", KEEP, ["line 3", "no time"]),
        ("a,tsh,1,,01/02/2024\na,tsh,2,,02/01/2024", KEEP, ["'01/02/2024'", "day and month"]),
        ("a,tsh,1,,13/02/2024\na,tsh,2,,soon", KEEP, ["line 3", "'soon'"]),
        ("a,tsh,1,,2024-03-01\na,tsh,2,,45382.5", KEEP, ["line 3", "'45382.5'", "dates"]),
        ("a,tsh,1,,20240331\na,tsh,2,,13/02/2024", KEEP, ["line 2", "'20240331'", "dates"]),
        (
            "a,glu,90,mg/dL,\nb,glu,5,mmol/L,",
            {},
            ["'glu'", "'mg/dL' (line 2)", "'mmol/L' (line 3)"],
        ),
        ("a,glu,90,,mg\nb,glu,5,,mmol", {"unit": "drawn"}, ["'mg'", "'mmol'"]),
        ("a,tsh,1,,\nb,,2,,", {}, ["line 3", "no test"]),
        ("a,tsh,1,,\n,na,2,,\nb,tsh,3,,", {}, ["line 3", "no id"]),
        ("a,tsh,1,,x\na,na,2,,y", {"text": ["drawn"]}, ["line 3", "'drawn' 'y'", "'x'"]),
        ("a,drawn,1,,x", {}, ["'drawn' is both a column and a test"]),
        ("a,tsh,1,,", {"time": "draw"}, ["no column 'draw'", "'drawn'"]),
    ],
)
def test_what_has_no_one_reading_is_refused(rows, options, words, save):
    with pytest.raises(DataError) as refused:
        read_table(save(HEADER + rows), **LONG, **options)
    assert [word for word in words if word not in str(refused.value)] == []


@pytest.mark.parametrize(
    "options",
    [
        {"long": "test,value"},
        {"long": ("test", "test")},
        {"keep": "first"},
        {"id": "visit"},
        LONG | {"keep": "first"},
        LONG | {"time": "drawn", "keep": "mean"},
    ],
)
def test_options_that_do_not_fit_are_refused(options, save):
    with pytest.raises(SettingError):
        read_table(save(HEADER + "a,tsh,1,,"), **options)


def test_units_may_differ_in_case_be_blank_or_be_ignored(save):
    rows = "a,glu,90,mg/dL,\nb,glu,91,MG/DL,\nc,glu,92,,\nd,glu,93,N/A,\n"
    assert len(read_table(save(HEADER + rows), **LONG)) == 4
    path = save(HEADER + rows + "e,glu,94,mg%,")
    assert len(read_table(path, **LONG, schema={"ignore": ["unit"]})) == 5


def test_tests_that_were_not_asked_for_are_listed_and_not_checked(save):
    path = save(HEADER + "a,tsh,1,,\na,hold,#REF!,x,\na,hold,2,y,\n")
    with pytest.warns(CostfaWarning, match="left out: 'hold'"):
        assert read_table(path, **LONG, only=["tsh"]).names == ("tsh", "visit")


@pytest.mark.filterwarnings("ignore:.*are left out")
def test_a_column_that_has_none_of_the_tests_is_refused(save):
    with pytest.raises(DataError, match=r"none of '50993'.*'tsh'"):
        read_table(save(HEADER + "a,tsh,1,,\n"), **LONG, only=["50993"])


def test_a_column_about_results_does_not_become_one_about_cases(save):
    path = save("visit,test,value,flag,label\na,tsh,9,high,sick\na,na,140,,\nb,na,139,,well\n")
    with pytest.warns(CostfaWarning, match="left out: 'flag'"):
        table = read_table(path, **LONG, text=["label"])
    assert table.names == ("visit", "label", "tsh", "na")
    assert table["label"].tolist() == ["sick", "well"]


def test_rows_of_no_case_are_counted_and_left_out(save, plain):
    path = save("visit,test,value\na,tsh,1\n,tsh,2\na,na,140\nNA,alt,3\n")
    with pytest.warns(CostfaWarning, match="line 3: 2 rows"):
        assert plain(read_table(path, **LONG)) == {"visit": ["a"], "tsh": [1], "na": [140]}

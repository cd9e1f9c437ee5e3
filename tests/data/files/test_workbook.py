import datetime
import zipfile
from decimal import Decimal

import openpyxl
import pytest

from costfa._data import limits
from costfa._data.files import read_cases, read_prices, read_table
from costfa.errors import DataError

CASES = [["age", "tsh", "pain"], [63, 1.234, "None"], [41, None, "mild"]]
TABLE = {"age": [63, 41], "tsh": [1.234, None], "pain": ["None", "mild"]}
PRICES = [["feature", "cost"], ["tsh", 22.78], ["age", "free"]]


@pytest.fixture
def book(tmp_path):
    def write(change=None, **sheets):
        made = openpyxl.Workbook()
        made.remove(made.active)
        for title, rows in sheets.items():
            sheet = made.create_sheet(title)
            for row in rows:
                sheet.append(row)
        if change:
            change(sheet)
        made.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return write


def rewrite(path, old, new):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    assert any(old in part for part in parts.values())
    with zipfile.ZipFile(path, "w") as archive:
        for name, part in parts.items():
            archive.writestr(name, part.replace(old, new))
    return path


def test_a_table_under_a_title_and_beside_an_empty_column(book, plain):
    table = read_table(book(a=[["Clinic"], [], *([None, *row] for row in CASES)]))
    assert plain(table) == TABLE
    assert table.lines.tolist() == [4, 5]


def test_stored_numbers_are_never_ambiguous(book):
    path = book(a=[["x", "y"], [1.234, 1], ["1.250,5", 2], ["2.500", 3]])
    assert read_table(path)["x"].tolist() == [1.234, 1250.5, 2500]


def test_an_id_that_is_formatted_with_zeros(book):
    path = book(lambda sheet: setattr(sheet["A2"], "number_format", "00000"), a=CASES)
    assert read_cases(path, id_column="age").ids.tolist() == ["00063", "41"]


def test_the_sheet_is_found_by_its_content(book, plain):
    assert plain(read_table(book(empty=[], notes=[["Read me"]], cases=CASES))) == TABLE
    path = book(cases=CASES, prices=PRICES)
    assert read_prices(path)["tsh"].cost == Decimal("22.78")
    assert read_cases(path, target="pain").table.names == ("age", "tsh")


def test_two_tables_need_the_sheet_named(book, plain):
    path = book(prices=PRICES, Cases=CASES)
    with pytest.raises(DataError, match=r"tables on the sheets 'prices', 'Cases'.*--sheet"):
        read_table(path)
    for sheet in ("cases", 2, "2"):
        assert plain(read_table(path, sheet=sheet)) == TABLE
    with pytest.raises(DataError, match="Did you mean 'Cases'"):
        read_table(path, sheet="case")


@pytest.mark.parametrize(
    ("cell", "message"),
    [("#DIV/0!", "line 4: 'age' holds numbers.*#DIV/0!"), ("=A2+1", "cell A4 has no saved result")],
)
def test_a_failed_formula_is_no_blank(cell, message, book):
    with pytest.raises(DataError, match=message):
        read_table(book(a=[*CASES, [cell, 1, "mild"]]))


def test_a_formula_gives_its_saved_result(book):
    path = book(a=[*CASES, ["=A2+1", 1, "mild"]])
    with zipfile.ZipFile(path) as archive:
        empty = b"<v />" if b"<v />" in archive.read("xl/worksheets/sheet1.xml") else b"<v></v>"
    assert read_table(rewrite(path, empty, b"<v>64</v>"))["age"][2] == 64


def test_a_formatted_blank_is_a_blank(book, plain):
    path = book(lambda sheet: setattr(sheet["B3"], "number_format", "0.0"), a=CASES)
    assert plain(read_table(path)) == TABLE


def test_a_wrong_stated_size_cuts_nothing(book, plain):
    assert plain(read_table(rewrite(book(a=CASES), b"A1:C3", b"A1:A1"))) == TABLE


def test_dates(book):
    with pytest.raises(DataError, match="'seen' holds dates or times, such as '2024-03-01'"):
        read_cases(book(a=[["seen", "x"], [datetime.date(2024, 3, 1), 1]]))


@pytest.mark.parametrize(("old", "new"), [(b"</sheetData>", b""), (b"<v>63", b"<v>x")])
def test_a_damaged_sheet(old, new, book):
    with pytest.raises(DataError, match="damaged or cut-off workbook"):
        read_table(rewrite(book(a=CASES), old, new))


def test_another_zip_archive(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.csv", "a\n1\n")
    with pytest.raises(DataError, match="not an xlsx workbook"):
        read_table(tmp_path / "a.zip")


def test_the_unpacked_size_is_limited(book, monkeypatch):
    path = book(a=CASES)
    monkeypatch.setattr(limits, "MAX_WORKBOOK_BYTES", path.stat().st_size)
    with pytest.raises(DataError, match="the limit for a workbook"):
        read_table(path)


def test_a_price_sheet_with_other_headings_is_told_which_are_looked_for(book):
    path = book(cases=CASES, prices=[["Test", "Fee"], ["age", 0], ["tsh", 22]])
    with pytest.raises(DataError, match=r"none has any of the columns .*'feature'"):
        read_prices(path)

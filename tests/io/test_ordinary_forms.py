"""An ordinary file gives the same table as a clean one."""

import gzip
import os
import threading
import unicodedata

import numpy as np
import pytest

from costfa._io import Request, read_table, read_whole
from costfa._io.decoding import decode
from costfa.errors import CostfaWarning

CLEAN = """\
age,wbc,tsh,town,pain
63,7800,2.5,Zürich,None
41,12500,,Köln,mild
,950,0.125,,None
58,1234567.5,-3,Zürich,severe
"""
TABLE = {
    "age": [63, 41, None, 58],
    "wbc": [7800, 12500, 950, 1234567.5],
    "tsh": [2.5, None, 0.125, -3],
    "town": ["Zürich", "Köln", None, "Zürich"],
    "pain": ["None", "mild", "None", "severe"],
}
HEADER, *CASES = LINES = CLEAN.splitlines()
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def text(*lines):
    return "\n".join(lines) + "\n"


def each_cell(change, delimiter=","):
    return text(*(delimiter.join(map(change, line.split(","))) for line in LINES))


def grouped(base, *spellings):
    large = "1234567,5" if base is EUROPEAN else "1234567.5"
    for number, spelt in zip(("7800", "12500", large), spellings, strict=True):
        base = base.replace(number, spelt)
    return base


def indexed(name, start):
    return text(name + HEADER, *(f"{at},{line}" for at, line in enumerate(CASES, start)))


FORMS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": EUROPEAN,
    "decimal commas and tabs": EUROPEAN.replace(";", "\t"),
    "quoted decimal commas": each_cell(lambda cell: f'"{cell.replace(".", ",")}"'),
    "thousands commas": grouped(CLEAN, '"7,800"', '"12,500"', '"1,234,567.5"'),
    "thousands points": grouped(EUROPEAN, "7.800", "12.500", "1.234.567,5"),
    "thousands spaces": grouped(EUROPEAN, "7 800", "12\u00a0500", "1\u202f234\u202f567,5"),
    "thousands apostrophes": grouped(CLEAN, "7'800", "12\u2019500", "1'234'567.5"),
    "lakhs": grouped(CLEAN, '"7,800"', '"12,500"', '"12,34,567.5"'),
    "currency": grouped(CLEAN, "$7800", "$ 12500", '"$1,234,567.50"'),
    "exponents": grouped(CLEAN, "7.8e3", "1.25E+04", "+1234567.5"),
    "minus sign": CLEAN.replace("-3", "\u22123"),
    "wide digits": CLEAN.replace("63", "\uff16\uff13"),
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "UTF-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "UTF-16 without BOM": CLEAN.encode("utf-16-le"),
    "UTF-32": CLEAN.encode("utf-32"),
    "decomposed accents": CLEAN.replace("ü", unicodedata.normalize("NFD", "ü"), 1),
    "gzip": gzip.compress(CLEAN.encode()),
    "gzip of UTF-16": gzip.compress(CLEAN.encode("utf-16")),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "Ctrl-Z": CLEAN + "\x1a",
    "sep line": "sep=;\n" + EUROPEAN,
    "BOM and sep line": ('"sep=,"\n' + CLEAN).encode("utf-8-sig"),
    "title": "Thyroid clinic, spring\n\n" + CLEAN,
    "padded title": "Thyroid clinic;;;;\nExported;2024;;;\n;;;;\n" + EUROPEAN,
    "comments": text("# from the lab", HEADER, "# ward 1", *CASES),
    "empty rows": text("", HEADER, "", CASES[0], ",,,,", "  ", *CASES[1:], "", ""),
    "ruled lines": text(HEADER, "---,---,---,---,---", *CASES, "======"),
    "code fence": text("```csv", *LINES, "```"),
    "totals": text(*LINES, "162,1255817.5,,Total,"),
    "header again": text(HEADER, *CASES[:2], HEADER, *CASES[2:]),
    "empty columns": text(*("," + line.replace(",", ",,", 1) + ",," for line in LINES)),
    "trailing delimiter": text(HEADER, *(line + "," for line in CASES)),
    "unnamed index": indexed(",", 0),
    "pandas index saved twice": indexed("Unnamed: 0,", 0),
    "R's row numbers": indexed("", 1),
    "stray spaces": each_cell(lambda cell: f" {cell}\u00a0 "),
    "quotes after spaces": each_cell(lambda cell: f'"{cell}"', ", "),
    **{
        f"blank as {word}": each_cell(lambda cell, word=word: cell or word)
        for word in ("NA", "N/A", "n/a", "?", "NaN", "#N/A")
    },
}


@pytest.mark.parametrize("form", FORMS)
def test_form_reads_as_the_clean_file(form, save, plain):
    table = read_table(save(FORMS[form]))
    assert plain(table) == TABLE
    assert table.names == tuple(TABLE)
    assert table.categorical == {"town", "pain"}
    assert table["age"].dtype == np.float64


def test_a_category_in_another_letter_case_is_merged_with_a_warning(save, plain):
    with pytest.warns(CostfaWarning, match="'ZÜRICH' as 'Zürich'"):
        assert plain(read_table(save(CLEAN.replace("-3,Zürich", "-3,ZÜRICH")))) == TABLE


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("before", [1, 20_000])
@pytest.mark.parametrize(
    "note", ["seen today\ncough, fever, rash", 'said "no"\n\n1,2,3\n4,5,6', "a,b\nid,note,n"]
)
def test_a_cell_of_several_lines_may_look_like_a_case(note, before, delimiter, save):
    quoted = '"' + note.replace('"', '""') + '"'
    text = "id,note,n\n" + "0,none,4\n" * before + f"1,{quoted},5\n2,well,6\n"
    table = read_table(save(text.replace(",", delimiter)), text=["note"])
    assert table["note"][-2:].tolist() == [note.replace(",", delimiter), "well"]
    assert table["n"][-3:].tolist() == [4, 5, 6]
    assert table.lines[-1] == before + 3 + note.count("\n")


@pytest.mark.parametrize(
    "above", ["Clinic export,\n,checked by JB\n", "Clinic export\n\n,checked by JB\n", ",checked\n"]
)
def test_a_note_in_the_second_column_is_not_the_header(above, save, plain):
    table = read_table(save(above + "tsh,state\n1.5,sick\n2.5,well\n"))
    assert plain(table) == {"tsh": [1.5, 2.5], "state": ["sick", "well"]}


def test_an_index_with_no_name_is_not_a_note(save, plain):
    assert plain(read_table(save(",state\n0,sick\n1,well\n"))) == {"state": ["sick", "well"]}


def test_columns_in_another_order(save, plain):
    reversed_ = text(*(",".join(line.split(",")[::-1]) for line in LINES))
    assert plain(read_table(save(reversed_))) == TABLE


def test_lines_count_titles_blanks_and_cells_with_line_ends(save):
    path = save('Title\n\na,b,c\n1,"two\nlines",x\n\n2,y,z\n')
    table = read_table(path)
    assert table.lines.tolist() == [4, 7]
    assert table.place(1) == f"{path}, line 7"


@pytest.mark.parametrize(
    "how",
    [
        {"only": ["blood_count", "Other"]},
        {"text": ["blood_count"]},
        {"schema": {"numeric": ["blood_count"]}},
    ],
)
def test_header_takes_the_expected_spelling(how, save):
    assert read_table(save(" Blood  COUNT ,Other\n1,2\n"), **how).names == ("blood_count", "Other")


def test_headers_that_differ_by_case_stay_apart_when_both_are_expected(save, plain):
    assert plain(read_whole(save("T,t\n1,2\n"), Request(expected=["t", "T"]))) == {
        "T": [1],
        "t": [2],
    }


def test_expected_names_find_the_header_under_a_full_row_of_headings(save):
    path = save("Patient,Blood,Blood\nage,tsh,t3\n1,2,3\n")
    assert read_whole(path, Request(expected=["tsh", "t3"])).names == ("age", "tsh", "t3")


@pytest.mark.parametrize(
    ("page", "words"),
    [
        ("cp1251", ["здоровый человек", "больной", "высокое давление", "нет данных"]),
        ("cp1252", ["légère", "größer", "µg", "niño"]),
        ("cp1252", ["Zürich", "Köln", "Muñoz"]),
        ("cp932", ["健康です", "病気があります", "高血圧のうたがい", "データなし"]),
    ],
)
def test_windows_code_pages(page, words, save):
    path = save(text("n,word", *(f"{n},{word}" for n, word in enumerate(words))), encoding=page)
    with pytest.warns(CostfaWarning, match=f"guessed to be {page}.*{words[0].split()[0]}"):
        assert read_table(path)["word"].tolist() == words


def test_a_wrong_guess_is_shown_with_the_option_that_corrects_it(save):
    path = save("town,n\nKolín,1\nPlzeň,2\n", encoding="cp1250")
    with pytest.warns(CostfaWarning, match="encoding=") as caught:
        town = read_table(path)["town"][1]
    assert repr(town) in str(caught[0].message)
    assert read_table(path, encoding="cp1250")["town"][1] == "Plzeň"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_bytes_in_hand_are_decoded_as_a_file_is(encoding):
    assert decode(CLEAN.encode(encoding), "config") == CLEAN


def test_an_accent_far_down_the_file_decides_the_encoding(save):
    path = save("n,word\n" + "1,plain\n" * 150_000 + "2,café\n", encoding="cp1252")
    with pytest.warns(CostfaWarning, match="café"):
        assert read_table(path)["word"][-1] == "café"


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe(tmp_path, plain):
    os.mkfifo(pipe := tmp_path / "pipe")
    writer = threading.Thread(target=pipe.write_bytes, args=[CLEAN.encode()])
    writer.start()
    assert plain(read_table(pipe)) == TABLE
    writer.join()

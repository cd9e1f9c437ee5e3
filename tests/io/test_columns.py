"""Which type a column gets, and how its values are read."""

import numpy as np
import pytest

from costfa._data.codebook import Coder
from costfa._data.schema import Schema
from costfa._io import Layout, Request, read_chunks, read_table, read_whole
from costfa.errors import CostfaWarning, DataError, SettingError


@pytest.fixture
def column(save, plain):
    def read(cells, delimiter=";", **options):
        path = save("".join(f"{cell}{delimiter}w\n" for cell in ["x", *cells]))
        return plain(read_table(path, **options))["x"]

    return read


@pytest.mark.parametrize(
    "ids", [["007", "123", "456"], [f"{n:03}" for n in range(1, 400)], ["01", "02", "10"]]
)
def test_codes_keep_their_zeros(ids, column):
    assert column(ids) == ids


def test_one_padded_number_among_many_is_a_number(column):
    assert column([*range(20, 60), "07"])[-1] == 7


@pytest.mark.parametrize("n", [3, 40, 30_000])
@pytest.mark.parametrize("word", ["high", "inf", "1e999", "<LOD", "12 mg", "10²", "1.2.3", "-"])
def test_a_stray_word_is_named_with_its_line(n, word, column):
    with pytest.raises(DataError, match=rf"line {n + 2}: 'x' holds numbers") as caught:
        column([*range(n), word])
    assert repr(word) in str(caught.value)
    assert "--missing" in str(caught.value)


def test_a_word_in_most_cells_does_not_make_measurements_categories(column):
    with pytest.raises(DataError, match=r"line 2: .*'trace'"):
        column(["trace"] * 60 + [n / 8 for n in range(30)])


def test_grades_are_categories(column):
    with pytest.warns(CostfaWarning, match="'2.0' as '2'"):
        assert column(["1", "2.0", "3+", "2", "3+"]) == ["1", "2", "3+", "2", "3+"]


def test_genotypes_keep_their_case(column):
    assert column(["AA", "Aa", "aa"]) == ["AA", "Aa", "aa"]


def test_variants_take_the_commonest_spelling_in_any_order(column):
    with pytest.warns(CostfaWarning, match="'YES' as 'Yes'"):
        assert column(["YES", "Yes", "yes ", "Yes", "no", "NO"]) == ["Yes"] * 4 + ["no"] * 2


@pytest.mark.parametrize(
    ("early", "late", "expected"),
    [("1", "word", "1"), ("", "word", None), ("", "5", None)],
    ids=["numbers, then words", "blanks, then words", "blanks, then numbers"],
)
def test_the_whole_file_decides_the_type(early, late, expected, save, plain):
    path = save("x,pad\n" + f"{early},p\n" * 6000 + f"{late},p\n" * 6000)
    assert plain(read_table(path))["x"] == [expected] * 6000 + [5 if late == "5" else late] * 6000


@pytest.mark.parametrize(
    "cells",
    [["1", "2", "NA"], ["a", "b"], ["007", "008"], ["true", "False"], ["1", "2", "3+", "3+"]],
)
def test_files_and_frames_agree_on_types(cells, column):
    in_a_frame = Coder("x", Schema()).guess_type(np.array(cells, object))
    assert isinstance(column(cells)[0], str) == in_a_frame


def test_declared_codes_and_readings(column):
    schema = {"missing": {"x": [0, "QNS", -9.9]}, "read_as": {"<0.01": 0.005}}
    cells = ["0", "0,0", "qns", "-9,9", "<0,01", "2,5"]
    assert column(cells, schema=schema) == [None, None, None, None, 0.005, 2.5]


def test_a_declared_code_applies_far_down_the_file(column):
    assert column([1, 0] * 20_000, schema={"missing": [0]}) == [1, None] * 20_000


def test_a_reading_may_not_be_a_code_itself(column):
    with pytest.raises(SettingError, match=r"reads '<0\.01' as 0"):
        column(["1"], schema={"missing": [0], "read_as": {"<0.01": 0}})


def test_declared_types(column):
    schema = {"categorical": ["x", "absent"], "missing": [9]}
    assert column(["1", "2", "9"], schema=schema) == ["1", "2", None]
    assert column(["007", "008"], schema={"numeric": ["x"]}) == [7, 8]
    with pytest.raises(DataError, match="line 2: 'x' holds numbers"):
        column(["a", "b"], schema={"numeric": ["x"]})


@pytest.mark.parametrize("how", [{"text": ["x"]}, {"schema": {"ignore": ["x"]}}])
def test_text_and_ignored_columns_stay_as_written(how, column):
    assert column([" 007 ", "NA", "1,234", "a  B", ""], **how) == [
        "007",
        "NA",
        "1,234",
        "a  B",
        None,
    ]


def test_lab_results_keep_words_and_get_plain_numbers(save):
    cells = ["1.234,5", "< 0,01", "QNS", "00012", "2.500", "a, b"]
    table = read_whole(save("".join(f"{cell};w\n" for cell in ["x", *cells])), Request(mixed=True))
    assert table["x"].tolist() == ["1234.5", "<0.01", "QNS", "00012", "2500", "a, b"]


@pytest.mark.parametrize(("cell", "delimiter"), [("1,234", ";"), ("1.234", ";"), ("1,234", "\t")])
def test_an_ambiguous_number_asks_for_the_decimal_mark(cell, delimiter, column):
    with pytest.raises(DataError, match=r"line 3: 'x' is '1.234', which may mean .*--decimal"):
        column(["5", cell], delimiter)
    assert column([cell], delimiter, decimal=cell[1]) == [1.234]
    assert column([cell], delimiter, decimal=",."[cell[1] == ","]) == [1234]


def test_commas_as_delimiters_imply_a_decimal_point(column):
    assert column(['"1,234"', "1.234"], ",") == [1234, 1.234]


def test_a_column_s_own_numbers_outweigh_the_others(save, plain):
    path = save("a;b\n1,5;1.5\n1,250;1,250\n")
    assert plain(read_table(path)) == {"a": [1.5, 1.25], "b": [1.5, 1250]}


def test_a_mark_that_is_proved_far_down_counts_or_in_a_stream_is_reported(save):
    path = save("x,w\n" + '"1,234",w\n' * 30_000 + '"1,5",w\n')
    assert read_table(path)["x"].tolist() == [1.234] * 30_000 + [1.5]
    with pytest.raises(DataError, match=r"line 30002: 'x' is '1,5', but earlier values"):
        list(read_chunks(path, Request(), 10_000))


def test_one_number_far_down_proves_the_mark_of_all_the_others(column):
    assert column(["1.250"] * 5000 + ["2.5"]) == [1.25] * 5000 + [2.5]
    assert column(["1.250"] * 5000 + ["2,5"]) == [1250] * 5000 + [2.5]


def test_one_error_lists_every_word_that_cannot_be_read(column):
    with pytest.raises(DataError, match=r"line 32: .* is 'QNS'.* either: 'high', 'low' in 'x'\."):
        column([*range(30), "QNS", "low", "QNS", "high"])


def test_a_missing_code_matches_in_a_float32_column():
    coder = Coder("x", Schema.parse({"missing": [-999.9]}), False)
    assert coder.blanks(np.array([1.5, -999.9], np.float32)).tolist() == [False, True]


def test_two_currencies_are_refused(column):
    with pytest.raises(DataError, match=r"line 3: 'x' is '6 €', but other values are in \$"):
        column(["$5", "6 €"])


def test_chunks_have_the_size_asked_for_and_pass_over_other_columns(save):
    path = save("n,junk,junk\n" + "".join(f"{n},{n or 'oops'},1\n" for n in range(25_000)))
    chunks = list(read_chunks(path, Request(only=["n"], schema=Schema(numeric=("n",))), 10_000))
    assert [chunk.shape for chunk in chunks] == [(10_000, 1), (10_000, 1), (5000, 1)]
    assert np.array_equal(np.concatenate([chunk["n"] for chunk in chunks]), np.arange(25_000))
    assert chunks[2].lines[0] == 20_002


def test_chunks_come_before_the_file_is_read_to_its_end(save):
    path = save("a,b\n" + "1,2\n" * 50_000 + "x,2\n")
    chunks = read_chunks(path, Request(schema=Schema(numeric=("a", "b"))), 100)
    assert len(next(chunks)) == 100
    with pytest.raises(DataError, match="line 50002"):
        list(chunks)


@pytest.mark.parametrize("size", [1, 2, 3, 10])
def test_a_streamed_line_of_totals_is_no_case(size, save):
    chunks = read_chunks(save("id,x\na,1\nb,2\nc,4\nTotal,7\n"), Request(text=["id"]), size)
    assert [case for chunk in chunks for case in chunk["id"]] == ["a", "b", "c"]


@pytest.mark.parametrize("size", [2, 10])
@pytest.mark.parametrize(
    "text",
    [
        "id,x,z\na,1,1.004\nb,2,2\nc,4,3\nTotal,7,6\n",
        "z;x;id\n1,5;1;a\n2;2;b\n3;4;c\n6,5;7;TOTAL:\n",
        "x,z\n1,1\n2,2\n4,3\nTotal,6\n",
    ],
)
def test_a_line_of_totals_is_no_case_whichever_column_names_it(text, size, save):
    chunks = read_chunks(save(text), Request(only=["x", "z"]), size)
    assert [x for chunk in chunks for x in chunk["x"]] == [1, 2, 4]
    assert read_table(save(text), only=["x", "z"])["x"].tolist() == [1, 2, 4]


def test_a_last_line_named_total_that_does_not_add_up_is_a_case(save):
    path = save("id,x,z\na,1,5\nb,2,5\nTotal,3,5\n")
    assert len(read_table(path)) == 3
    with pytest.warns(CostfaWarning, match="line 4: 'id' is 'Total'"):
        assert sum(map(len, read_chunks(path, Request(text=["id"])))) == 3


def test_a_file_with_no_cases_is_one_empty_chunk(save):
    assert [
        chunk.shape for chunk in read_chunks(save("a;b\n"), Request(layout=Layout(delimiter=";")))
    ] == [(0, 2)]


def test_a_lone_column_may_have_decimal_commas(save, plain):
    assert plain(read_table(save("tsh\n1,5\n12,25\n3\n"))) == {"tsh": [1.5, 12.25, 3]}
    assert plain(read_table(save("tsh\n0,5\n2,5\n"))) == {"tsh": [0.5, 2.5]}
    with pytest.raises(DataError):  # the first digits may number the rows, as R does
        read_table(save("age\n1,61\n2,47\n"))
    with pytest.raises(DataError, match="Name the decimal mark"):
        read_table(save("tsh\n4,500\n7,250\n"))


@pytest.mark.parametrize(
    "above", ["Patients\n", "# a\n# b\n# c\n# d\n", "Ward 3\n\n# a\n# b\nMay\n"]
)
def test_a_lone_column_is_found_by_its_name_below_titles_and_comments(above, save, plain):
    assert plain(read_table(save(above + "id\nA1\nA2\n"), text=["id"])) == {"id": ["A1", "A2"]}


@pytest.mark.parametrize("above", ["Thyroid results\n", "# exported in May\n"])
def test_a_title_above_an_unknown_lone_column_asks_for_the_header_line(above, save, plain):
    path = save(above + "tsh\n1\n2\n4\n")
    with pytest.raises(DataError, match=r"line 2: 'tsh' stands between .*--header-line 2"):
        read_table(path)
    assert plain(read_table(path, header_line=2)) == {"tsh": [1, 2, 4]}


def test_a_lone_column_may_start_with_a_blank_and_be_named_like_a_comment(save, plain):
    path = save("# of visits\nNA\nQNS\n1\n2\n4\n")
    table = read_table(path, schema={"missing": ["QNS"]})
    assert plain(table) == {"# of visits": [None, None, 1, 2, 4]}

"""What the user or a file's format declares is not merged, blanked or guessed again."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from costfa._io import read_cases, read_table
from costfa.errors import CostfaWarning, DataError

ALIKE = [["hid", "hId"], ["CcDee", "CCDee"], ["250.0", "250.00"], ["no", "no."]]


@pytest.fixture(params=["schema", "arff", "sparse arff", "dictionary"])
def declare(request, save, tmp_path):
    """Read some values as both the feature ``x`` and the label ``y``, declared in some way."""

    def read(values):
        path, schema = tmp_path / "cases", None
        listed = "{" + ",".join(values) + "}"
        head = f"@relation r\n@attribute x {listed}\n@attribute y {listed}\n@data\n"
        if request.param == "schema":
            path = save("x,y\n" + "".join(f"{v},{v}\n" for v in values))
            schema = {"categorical": ["x", "y"]}
        elif request.param == "arff":
            path = save(head + "".join(f"{v},{v}\n" for v in values))
        elif request.param == "sparse arff":
            path = save(head + "".join(f"{{0 {v}, 1 {v}}}\n" for v in values))
        else:
            pq.write_table(
                pa.table(dict.fromkeys("xy", pa.array(values).dictionary_encode())), path
            )
        return read_cases(path, target="y", schema=schema)

    return read


@pytest.mark.parametrize("values", ALIKE)
def test_declared_values_stay_apart(values, declare):
    cases = declare(values)
    assert cases.table["x"].tolist() == cases.labels.tolist() == values


@pytest.mark.filterwarnings("ignore:.*'NA' is read as a category")
def test_a_declared_na_is_a_value(declare):
    cases = declare(["NA", "EU"])
    assert cases.table["x"].tolist() == cases.labels.tolist() == ["NA", "EU"]


def test_na_in_a_csv_column_of_declared_words_is_warned_of_and_among_codes_is_blank(save, plain):
    path = save("region,grade\nNA,NA\nEU,1.0\nEU,2.0\n")
    with pytest.warns(CostfaWarning, match="--missing 'region=NA'"):
        table = read_table(path, schema={"categorical": ["region", "grade"]})
    assert plain(table) == {"region": ["NA", "EU", "EU"], "grade": [None, "1", "2"]}
    schema = {"categorical": ["region"], "missing": {"region": ["NA"]}}
    assert read_table(path, schema=schema)["region"].tolist() == [None, "EU", "EU"]


def test_an_undeclared_label_na_is_refused_with_the_way_to_keep_it(save):
    with pytest.raises(DataError, match="If it is a class, pass --categorical 'y'"):
        read_cases(save("x,y\n1,NA\n2,EU\n"), target="y")


@pytest.mark.parametrize("values", ALIKE)
def test_a_merge_of_labels_is_warned_of_with_the_way_to_turn_it_off(values, save):
    with pytest.warns(CostfaWarning, match="merged.*--categorical 'y'"):
        cases = read_cases(save("y\n" + "\n".join(values)), target="y")
    assert len(set(cases.labels)) == 1


def test_in_parquet_only_a_null_is_a_blank(tmp_path):
    values = ["NA", "n/a", "?", "hid"]
    pq.write_table(pa.table({"x": [*values, None], "y": [*values, "NA"]}), tmp_path / "p")
    cases = read_cases(tmp_path / "p", target="y")
    assert cases.table["x"].tolist() == [*values, None]
    assert cases.labels.tolist() == [*values, "NA"]


def test_a_parquet_dictionary_of_numbers_holds_categories(tmp_path):
    pq.write_table(pa.table({"x": pa.array([3, 1, None]).dictionary_encode()}), tmp_path / "p")
    assert read_table(tmp_path / "p")["x"].tolist() == ["3", "1", None]


def test_the_table_says_which_categories_its_format_declares(save, tmp_path):
    words = pa.array(["a", "b"])
    pq.write_table(pa.table({"x": words.dictionary_encode(), "w": words}), tmp_path / "p")
    assert read_table(tmp_path / "p").declared == {"x"}
    path = save("@relation r\n@attribute x {a}\n@attribute w string\n@data\na,b\n")
    assert read_table(path).declared == {"x"}


def test_in_arff_a_quoted_question_mark_is_a_value(save):
    path = save("@relation r\n@attribute x {'?',yes}\n@data\n'?'\n?\nYES\n")
    assert read_table(path)["x"].tolist() == ["?", None, "yes"]

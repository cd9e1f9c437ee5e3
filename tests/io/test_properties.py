"""Seeded properties of the readers."""

import csv
import gzip
import io
import random

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from costfa._data.number_formats import parse_number
from costfa._io import Layout, Request, delimited, read_prices, read_table, read_whole
from costfa._io.plain_numbers import split_text
from costfa._io.sheet import text_array
from costfa.errors import DataError

pytestmark = pytest.mark.filterwarnings("ignore:.*its encoding was guessed")

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=100,
    suppress_health_check=list(HealthCheck),
)
floats = st.floats(allow_nan=False, allow_infinity=False)
AWKWARD = [
    *("", " ", "NA", "?", "0", "-0", "007", "-07", "1", "12", " 3", "4 ", "+5", "1.5", "1,5", ".5"),
    *("5.", "-", ".", "---", "1.234", "1,234", "1e-05", "2E+30", "1e+", "e+05", "--1", "1-", "$5"),
    *("0.12345678901234567", "9" * 25, "a", "A", "b c", "é", 'q"', '""', " x,y", "# c", "w" * 150),
    *("l\nm", "x", "y", "z", "true"),
]


def outcome(path, plain, **options):
    try:
        table = read_table(path, **options)
    except DataError as error:
        return str(error)
    return plain(table), table.lines.tolist()


def written(rows, **options):
    csv.writer(text := io.StringIO(), **options).writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize("form", ["{!r}", "{:.3f}", "{:.0f}", "{:.6e}", "{:.18e}", "{:.19f}"])
def test_numbers_equal_python_s_to_the_bit(form, save):
    rng = np.random.default_rng(0)
    values = rng.normal(size=2000) * 10.0 ** rng.integers(-8, 20, 2000)
    cells = list(map(form.format, values.tolist()))
    read = read_table(save("\n".join(["x", *cells])), decimal=".")["x"]
    assert read.tobytes() == np.array(list(map(float, cells))).tobytes()


@seeded
@given(
    st.lists(st.text("0123456789" * 3 + "-+.eE, x_", max_size=8), min_size=1, max_size=3),
    st.sampled_from([None, ".", ","]),
)
def test_numbers_read_in_bulk_equal_those_read_one_by_one(cells, mark):
    plain = split_text(text_array(cells), mark).plain
    for at in np.flatnonzero(~np.isnan(plain)):
        assert plain[at] == float(parse_number(cells[at]).plain(mark))


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.filterwarnings("ignore:.*spellings that were merged")
def test_lines_taken_in_bulk_equal_those_taken_one_by_one(seed, save, plain, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_ROWS", 3)
    rng, split, blocks, tables = random.Random(seed), delimited._columns, [], 0
    for _ in range(60):
        pools = [[*rng.sample(AWKWARD, 2), usual] for usual in ("2.5", "a", "")]
        rows = [[rng.choice(pool) for pool in pools] for _ in range(20)]
        rows[rng.randrange(20)] = rng.choice([[], ["x", "y", "z"], ["", "", ""], ["# c", "", ""]])
        options = {"delimiter": rng.choice(",;\t"), "quoting": rng.choice([0, csv.QUOTE_ALL])}
        path = save(written([["x", "y", "z"], *rows], **options))
        asked = {"header_line": 1, "text": rng.sample("xyz", rng.randrange(4)), "decimal": "."}
        monkeypatch.setattr(delimited, "_columns", lambda *args: None)
        slow = outcome(path, plain, **asked)
        monkeypatch.setattr(
            delimited, "_columns", lambda *args: blocks.append(split(*args)) or blocks[-1]
        )
        assert outcome(path, plain, **asked) == slow, path.read_text()
        tables += not isinstance(slow, str)
    assert tables > 20
    assert sum(block is not None for block in blocks) > 60


@seeded
@given(
    st.lists(st.tuples(st.none() | floats, st.text("ab ,;\t\"'|é\n", max_size=6)), min_size=1),
    st.sampled_from([(",", "."), (";", ","), ("\t", "."), ("\t", ",")]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_what_is_written_is_read_back(save, plain, cases, marks, encoding):
    rows = [(repr(x).replace(".", marks[1]) if x is not None else "", f"w{w}w") for x, w in cases]
    path = save(written([("x", "w"), *rows], delimiter=marks[0]), encoding=encoding)
    assert plain(
        read_whole(path, Request(text=["w"], expected=["x"], layout=Layout(decimal=marks[1])))
    ) == {
        "x": [x for x, _ in cases],
        "w": [w for _, w in rows],
    }


@seeded
@given(st.decimals(-(10**12), 10**12, places=2), st.sampled_from([",.", ".,", " ,", "'."]))
def test_grouped_amounts(amount, marks):
    cell = f"{amount:,}".translate(str.maketrans(",.", marks))
    assert parse_number(cell).plain(None) == str(amount)


@seeded
@given(st.lists(st.tuples(floats, st.text("ab ,'\"%{}\\", max_size=6)), min_size=1))
def test_arff_is_read_back(save, plain, cases):
    escapes = str.maketrans({"\\": "\\\\", "'": "\\'"})
    lines = [f"{x!r},'w{w.translate(escapes)}w'\n" for x, w in cases]
    path = save("@relation r\n@attribute x real\n@attribute w string\n@data\n" + "".join(lines))
    assert plain(read_table(path, text=["w"])) == {
        "x": [x for x, _ in cases],
        "w": [f"w{w}w" for _, w in cases],
    }


@pytest.fixture(scope="module")
def sound():
    rows = [["feature", "cost"], ["âge", 1.5], ["tsh", 22.78]]
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(xlsx := io.BytesIO())
    pq.write_table(pa.table({"feature": ["a", "b"], "cost": [1, 2.5]}), parquet := io.BytesIO())
    return {
        "csv": written(rows, quoting=csv.QUOTE_NONNUMERIC).encode(),
        "utf-16": written(rows).encode("utf-16"),
        "gzip": gzip.compress(written(rows).encode(), mtime=0),
        "arff": b"@relation r\n@attribute feature {a,'b'}\n@attribute cost real\n"
        b"@data\na,1\n{0 b}\n",
        "xlsx": xlsx.getvalue(),
        "parquet": parquet.getvalue(),
    }


@pytest.mark.parametrize("kind", ["csv", "utf-16", "gzip", "arff", "xlsx", "parquet"])
def test_a_damaged_file_is_read_or_refused_by_name(kind, sound, save, plain):
    rng, refused = random.Random(0), 0
    assert len(read_prices(save(sound[kind]))) == 2
    for _ in range(120):
        data, at = bytearray(sound[kind]), rng.randrange(len(sound[kind]))
        data[at : at + rng.choice([0, 1, 1, 1, 4, len(data)])] = rng.randbytes(rng.randrange(3))
        result = outcome(path := save(bytes(data)), plain)
        if isinstance(result, str):
            refused += 1
            assert result.startswith(str(path))
    assert refused > 10


@seeded
@given(st.binary(max_size=60) | st.text('ab1.,;"\n\r\t #@%-', max_size=60).map(str.encode))
def test_any_bytes_give_a_table_or_a_data_error(save, plain, content):
    result = outcome(path := save(content), plain)
    if isinstance(result, str):
        assert result.startswith(str(path))
    else:
        assert {len(cells) for cells in result[0].values()} == {len(result[1])}

"""Files that cannot be read, and the limits."""

import gzip

import pytest

from costfa._base import limits
from costfa._io import (
    Layout,
    Request,
    read_cases,
    read_chunks,
    read_table,
    read_whole,
)
from costfa.errors import DataError, SettingError

PACKED = gzip.compress(b"a,b\n" + b"".join(b"%d,%d\n" % (n, n * n) for n in range(500)), mtime=0)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (" \n,,\n", "is empty"),
        ("a,b,a\n1,2,3\n", "line 1: the header repeats 'a', in columns 1 and 3"),
        ("a,b,c\n1,2,3\n4,5", "line 3: .* has 3 cells, but this line has 2. The line is cut off"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "line 3: .* has 2 cells, but this line has 3. Put quotes"),
        ("a,b\n1,2,5\n", "line 2: .* has 2 cells, but this line has 3"),
        ("a,,c,d,e\n1,2,3,4,5\n", "line 2: column 2 holds '2', but has no name"),
        ("a,,c\n1,2,3\n4,5,6\n", "line 2: column 2 holds '2', but has no name"),
        ('a,b\n1,"x\n2,y\n', "line 2: a quote opens here and is not closed"),
        ('a,b,c\n1,2,"x\n3,4,"y\n', "line 2: a quote opens here"),
        ("Export,\n,note\nsex,state\nf,sick\nm,well\n", "line 2: this may be a note.*-line 3"),
        ("a,b\n1,x\n2,#REF!\n", "line 3: 'b' is '#REF!', which is a formula's error"),
        ("a,b\n1,x\n2,########\n", "line 3: 'b' is '########'"),
        ("1.5,2,yes\n3,4,no\n", "line 1: this line holds numbers .*--header-line"),
        ("a,b\n1,2\n3,\0\n" + "4,5\n" * 50, "line 3: .* a NUL character"),
        ("a,b\nü,é\nö,ä\nx,é".encode()[:-1], "line 4: this is not utf-8 text"),
        ("a,b\n1,2\n".encode("utf-16")[:-1], "this is not utf-16 text"),
        (bytes(range(256)) * 20, "is not text"),
        (PACKED[:-20], "damaged or cut-off gzip"),
        (PACKED[:100] + bytes([PACKED[100] ^ 255]) + PACKED[101:], "damaged or cut-off gzip"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "old .xls workbook"),
        (b"PK\x03\x04 and no more", "damaged or cut-off workbook"),
        ('[{"a": 1, "b": 2}]', "is JSON"),
        ("<!DOCTYPE html><p>Not found", "is HTML or XML"),
    ],
    ids=lambda value: repr(value)[:24],
)
def test_the_message_names_file_and_cause(content, message, save):
    with pytest.raises(DataError, match=rf"cases\.csv.*{message}"):
        read_table(save(content))


def test_headers_that_become_one_name_are_a_repeat(save):
    with pytest.raises(DataError, match="repeats 'age'"):
        read_whole(save("Age,AGE\n1,2\n"), Request(expected=["age"]))


@pytest.mark.parametrize("encoding", ["utf-16", "utf-32", "ascii"])
def test_a_wrong_encoding_is_named(encoding, save):
    with pytest.raises(DataError, match=f"is not {encoding} text"):
        read_table(save("a,b\nZürich,2\n"), encoding=encoding)


def test_a_wrong_path(save, tmp_path):
    save("a\n1\n")
    with pytest.raises(DataError, match=r"does not exist. Did you mean 'cases\.csv'"):
        read_table(tmp_path / "case.csv")
    with pytest.raises(DataError, match="is a folder"):
        read_table(tmp_path)
    with pytest.raises(DataError, match="not a list"):
        read_table([1])


def test_options_settle_header_and_delimiter(save, plain):
    path = save("400 402\n1 2\n")
    assert plain(read_table(path, delimiter="space", header_line=1)) == {"400": [1], "402": [2]}
    assert plain(read_table(path, delimiter=" ", header_line=0)) == {"x0": [400, 1], "x1": [402, 2]}
    with pytest.raises(DataError, match="line 9: no column has a name"):
        read_table(path, header_line=9)


@pytest.mark.parametrize(
    "given",
    [
        {"delimiter": ";;"},
        {"decimal": ";"},
        {"encoding": "hex"},
        {"encoding": "idna"},
        {"header_line": -1},
    ],
)
def test_a_bad_option_is_named(given):
    with pytest.raises(SettingError, match=next(iter(given))):
        Layout(**given)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_size_limits_a_whole_read_but_not_a_stream(pack, save, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 1000)
    path = save(pack(b"a,b\n" + b"1,2\n" * 500))
    with pytest.raises(DataError, match="the limit for a file that is read whole"):
        read_table(path)
    assert sum(map(len, read_chunks(path, Request()))) == 500


def test_a_gzip_file_that_unpacks_out_of_proportion(save, monkeypatch):
    monkeypatch.setattr(limits, "GZIP_ALWAYS_BYTES", 10**6)
    with pytest.raises(DataError, match="unpacks to more than 500 times its size"):
        next(read_chunks(save(gzip.compress(b"1,2\n" * 10**6)), Request()))


def test_too_many_columns(save):
    with pytest.raises(DataError, match="20,001 columns, and the limit is 20,000"):
        read_table(save(",".join(f"c{n}" for n in range(20_001))))
    with pytest.raises(DataError, match="line 2: there are 1,000,001 columns"):
        read_table(save("a,b\n" + "," * 10**6))


def test_too_long_a_line(save):
    with pytest.raises(DataError, match="a line of more than 10,000,000 characters"):
        read_table(save("x" * 11_000_000))


def test_a_very_long_cell_of_digits_is_shown_cut_short(save):
    with pytest.raises(DataError, match=r"line 4: .* '1{57}\.\.\.'"):
        read_table(save("a,b\n1,2\n3,4\n" + "1" * 100_000 + " x,2\n"))


def test_too_many_categories(save):
    path = save("code,y\n" + "".join(f"c{n // 3},a\n" for n in range(30_003)))
    with pytest.raises(DataError, match="'code' has 10,001 categories, and the limit is 10,000"):
        read_cases(path, target="y")

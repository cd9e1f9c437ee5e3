import datetime
import math
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from costfa._base import limits
from costfa._io import read_cases, read_prices, read_table
from costfa.errors import DataError


@pytest.fixture
def parquet(tmp_path):
    def write(**columns):
        pq.write_table(pa.table(columns), tmp_path / "cases.parquet")
        return tmp_path / "cases.parquet"

    return write


def test_types(parquet, plain):
    path = parquet(
        n=[1, None],
        x=[1.234, math.nan],
        exact=[Decimal("1.250"), None],
        flag=[True, False],
        pain=["None", None],
        grade=pa.array(["1", "2"]).dictionary_encode(),
        id=[2**60 + 1, 5],
        __index_level_0__=[4, 9],
    )
    assert plain(read_table(path, text=["id"])) == {
        "n": [1, None],
        "x": [1.234, None],
        "exact": [1.25, None],
        "flag": [1, 0],
        "pain": ["None", None],
        "grade": ["1", "2"],
        "id": [str(2**60 + 1), "5"],
    }


def test_prices(parquet):
    assert read_prices(parquet(feature=["a"], cost=[1.125]))["a"].cost == Decimal("1.125")


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([1.0, math.inf], "line 2: 'x' holds numbers, but this value is 'inf'"),
        ([math.inf, -math.inf], "line 1: 'x' holds numbers"),
        ([[1], [2]], "'x' holds lists or records"),
        ([datetime.datetime(2024, 3, 1, 10)] * 2, "'x' holds dates"),
    ],
)
def test_columns_that_cannot_be_used(cells, message, parquet):
    path = parquet(x=cells, y=[1, 2])
    with pytest.raises(DataError, match=message):
        read_cases(path)
    assert read_cases(path, schema={"ignore": ["x"]}).table["y"].tolist() == [1, 2]


def test_a_cut_off_file(parquet, save):
    with pytest.raises(DataError, match="damaged or cut-off Parquet file"):
        read_table(save(parquet(x=[1, 2]).read_bytes()[:-9]))


def test_the_number_of_values_is_limited(parquet, monkeypatch):
    monkeypatch.setattr(limits, "MAX_PARQUET_CELLS", 3)
    with pytest.raises(DataError, match="more than 3 values"):
        read_table(parquet(x=[1, 2], y=[3, 4]))


@pytest.mark.parametrize("options", [{}, {"text": ["id"]}])
def test_ids_that_pandas_stored_as_a_range_are_read(options, tmp_path):
    frame = pd.DataFrame({"x": [1.5, 2.5, 4]}, pd.RangeIndex(100, 106, 2, name="id"))
    frame.to_parquet(path := tmp_path / "cases.parquet")
    assert list(map(int, read_table(path, **options)["id"])) == [100, 102, 104]
    assert read_cases(path, id_column="ID").ids.tolist() == ["100", "102", "104"]
    assert read_cases(path, expected=["x"]).table.names == ("x",)


def test_an_ignored_column_may_hold_the_year_10000(tmp_path):
    until = np.array(["10000-01-01", "2020-01-01"], "datetime64[s]")
    pq.write_table(pa.table({"x": [1.5, 2], "until": until}), path := tmp_path / "cases.parquet")
    assert read_table(path, schema={"ignore": ["until"]})["x"].tolist() == [1.5, 2]

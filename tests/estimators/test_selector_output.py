"""``set_output`` holds whichever library the table came from."""

import pandas as pd
import polars as pl
import pytest
from sklearn import config_context

import costfa
from clinic import PRICES, patients

X, Y = patients(60)
KINDS = {"pandas": pd.DataFrame, "polars": pl.DataFrame}


def selector():
    return costfa.CostAwareSelector(
        PRICES, orderer="cheapest-first", learner="naive-bayes", budget=4
    )


def assert_chosen(found, wanted):
    assert isinstance(found, KINDS[wanted])
    assert {name: list(found[name]) for name in found.columns} == X.iloc[:, :3].to_dict("list")


@pytest.mark.parametrize("wanted", KINDS)
def test_any_table_comes_out_as_asked(in_library, wanted):
    assert_chosen(selector().set_output(transform=wanted).fit_transform(in_library(X), Y), wanted)


@pytest.mark.parametrize("wanted", KINDS)
def test_so_does_a_file_under_the_global_setting(wanted, tmp_path):
    X.to_parquet(tmp_path / "x.parquet")
    with config_context(transform_output=wanted):
        found = selector().fit_transform(costfa.read_table(tmp_path / "x.parquet"), Y)
    assert_chosen(found, wanted)

"""The layout flags, as the commands that read cases use them."""

from decimal import Decimal

import pytest

from costfa._cli.inputs import TableFlags, read_training
from costfa.errors import DataError


@pytest.fixture
def read(save):
    def both(data, prices, schema=None, **flags):
        settings = {"prices": str(save(prices, "prices.csv")), "schema": schema}
        cases = read_training(save(data), "y", None, settings, TableFlags(**flags))
        return cases.table, settings["prices"]

    return both


def test_flags_for_the_data_leave_a_clear_price_list_alone(read):
    table, prices = read(
        "a b c\nvěk y\n1.250 no\n".encode("cp1250"),
        "feature,cost\nvěk,1.250\n",
        delimiter="space",
        decimal=",",
        encoding="cp1250",
        header_line=2,
    )
    assert table["věk"][0] == 1250
    assert prices["věk"].cost == Decimal("1.25")


def test_flags_settle_an_ambiguous_price_list(read):
    files = "tsh,y\n1,no\n", "feature;cost\ntsh;1,250\n"
    with pytest.raises(DataError, match=r"prices\.csv, line 2.*--decimal"):
        read(*files)
    assert read(*files, decimal=",")[1]["tsh"].cost == Decimal("1.25")


def test_data_prices_and_schema_may_each_spell_a_name_their_own_way(read):
    table, prices = read("Cp,y\n1,no\n", "feature,cost\nCP,1\n", {"categorical": ["cp"]})
    assert table["cp"].tolist() == ["1"]
    assert list(prices) == ["cp"]

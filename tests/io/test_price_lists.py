from decimal import Decimal

import pytest

from costfa._io import read_prices, read_prices_of
from costfa._prices.price_list import PriceList
from costfa.errors import DataError

PRICES = {
    "age": (0, None, 0),
    "chol": (Decimal("7.27"), "A", Decimal("5.17")),
    "fbs": (Decimal("5.2"), "A", Decimal("3.1")),
    "scan": (Decimal("1250.5"), None, Decimal("1250.5")),
}
HEADER = "feature,cost,group,discounted_cost\n"
CLEAN = HEADER + "age,0,,\nchol,7.27,A,5.17\nfbs,5.20,A,3.10\nscan,1250.50,,\n"
FORMS = {
    "clean": CLEAN,
    "dollars": HEADER + 'age,Free,,\nchol,$7.27,A,$5.17\nfbs,$5.20,A,$3.10\nscan,"$1,250.50",,\n',
    "euros": HEADER.replace(",", ";")
    + "age;free;;\nchol;7,27 €;A;5,17 €\nfbs;5,2 €;A;3,1 €\nscan;1.250,50 €;;\n",
    "typed by hand": "Prices, 2024\n\n Feature , Price (USD), GROUP, Discounted cost\n"
    "Age, 0\nCHOL, 7.27, A, 5.17\nfbs , 5.2, a, 3.1\nscan, 1250.5, -, N/A\n",
    "another order": "group,discounted_cost,cost,feature\n,,0,age\nA,5.17,7.27,chol\n"
    "A,3.1,5.2,fbs\n,,1250.5,scan\n",
    "a total": CLEAN + "Total,1262.97,,\n",
    "an identical repeat": CLEAN + "age,0,,\n",
}


def summary(prices):
    return {name: (p.cost, p.group, p.discounted_cost) for name, p in prices.items()}


@pytest.mark.parametrize("form", FORMS)
def test_form_reads_as_the_clean_list(form, save):
    assert summary(read_prices_of(PRICES, save(FORMS[form]))) == PRICES


def test_amounts_are_exact_and_further_columns_are_kept(save):
    price = read_prices(
        save("feature;cost;delayed;Minutes\n007;0,000000000000000000013;Yes;1,5\n")
    )["007"]
    assert price.cost == Decimal("13e-21")
    assert (price.delayed, price.extra) == (True, {"Minutes": "1.5"})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("feature,cost\na,1\nb,-2\n", "line 3: The cost of 'b' is '-2'"),
        ("feature,cost\na,1\nb,ask\n", "line 3: The cost of 'b' is 'ask'"),
        ("feature,cost\na,1\nb,\n", "line 3: 'b' has no cost"),
        ("feature,cost\na,1\n,2\n", "line 3: this price names no feature"),
        ("feature,cost\na,1\na,2\n", "line 3: 'a' already has another price, at .*line 2"),
        ("feature,cost\na,22,78\nb,1,50\n", "line 2: .* has 2 cells, but this line has 3"),
        ("feature;cost\na;1,250\n", "line 2: 'cost' is '1,250', which may mean"),
        ("feature,cost\na,$1\nb,£2\n", r"line 3: 'cost' is '£2', but other values are in \$"),
        ("test,cost\na,1\n", "has no column 'feature'"),
        ("feature,cost\n", "has a header but no prices"),
        ("feature,cost,group,discount\na,2,A,1\n", "'discount'.*'discounted_cost'"),
        (CLEAN.replace("3.10", "3"), "line 4: The fee of group 'A'"),
    ],
)
def test_faulty_lists(content, message, save):
    with pytest.raises(DataError, match=message):
        read_prices(save(content))


@pytest.fixture
def folder(save, tmp_path):
    save("age:\t\t0.00\nchol:\t7.27\nfbs:\t5.20\nscan:\t1250.50\n\n", "x.cost")
    save(
        "age:\t0.00,\t0.00\nchol:\t7.27,\t5.17\nfbs: 5.20, 3.10\nscan: 1250.50, 1250.50\n",
        "x.expense",
    )
    save("A.\n\nchol:\t\tA.\nfbs:\tA.\n", "x.group")
    save("age:\timmediate.\nchol:\tdelayed. | a day\n", "x.delay")
    return tmp_path


@pytest.mark.parametrize("name", ["", "x.cost", "x.expense"])
def test_a_turney_folder(name, folder):
    prices = read_prices(folder / name)
    assert summary(prices) == PRICES
    assert [price.delayed for price in prices.values()] == [False, True, None, None]


def test_a_turney_folder_with_costs_alone(save, tmp_path):
    save("TSH:\t22.78\n", "x.cost")
    assert read_prices_of(["tsh"], tmp_path)["tsh"].cost == Decimal("22.78")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("x.group", "A.\nchl: A.\n", r"x\.group, line 2: .*Did you mean 'chol'"),
        ("x.delay", "age: soon.\n", r"x\.delay, line 1: 'age' is 'soon'"),
        ("x.expense", "age 1.00\n", r"x\.expense, line 1: 'age 1\.00' is not a feature"),
        ("y.cost", "age: 1\n", "holds the prices of 'x', 'y'"),
    ],
)
def test_faulty_turney_folders(name, content, message, folder, save):
    save(content, name)
    with pytest.raises(DataError, match=message):
        read_prices(folder)


def test_a_folder_with_no_prices(tmp_path):
    with pytest.raises(DataError, match=r"no \.expense or \.cost file"):
        read_prices(tmp_path)


@pytest.mark.parametrize(
    ("line", "meant"),
    [
        ({"grup": "g"}, "group"),
        ({"pannel": "g"}, "panel"),
        ({"group": "g", "discount": "half"}, "discounted_cost"),
        ({"delay": True}, "delayed"),
    ],
)
def test_a_misspelt_key_is_refused(line, meant):
    with pytest.raises(DataError, match=f"'{meant}'"):
        PriceList({name: {"cost": 1, **line} for name in "ab"})


def test_a_key_is_read_as_a_header_is():
    prices = PriceList({"a": {"Price": 1, "Group": "g", "discounted_price": 0.5}})
    assert summary(prices) == {"a": (1, "g", Decimal("0.5"))}
    assert PriceList._restore(prices._export()) == prices


def test_a_group_that_is_said_to_save_nothing_is_read(recwarn):
    PriceList({name: {"cost": 3, "group": "g", "discounted_cost": 3} for name in "ab"})
    PriceList({"a": {"cost": 3, "group": "g"}, "b": {"cost": 3, "group": "h"}})
    assert not recwarn


def test_a_misspelt_column_is_refused(save):
    with pytest.raises(DataError, match=r"line 2: .*'gruop'.*Did you mean 'group'"):
        read_prices(save("feature,cost,gruop\nchol,7,blood\n"))


@pytest.mark.parametrize("extra", [{"requires": "age"}, {"delay": 3}, {"vendor": "x", "note": "y"}])
def test_other_keys_are_no_slips(extra):
    assert set(PriceList({"age": 0, "a": {"cost": 1, **extra}})["a"].extra) == set(extra)


@pytest.mark.parametrize(
    ("text", "amount"),
    [
        (HEADER + "age,0,,\nchol,7,27\n", "7,27"),
        (HEADER + "scan,1,250.50\n", "1,250.50"),
        ("feature,cost,notes\nage,0,on file\nchol,7,27\n", "7,27"),
        ("feature,cost,spare\nage,0,\nmri,1,200\n", "1,200"),
        ("feature,cost,spare\nage,0\nct,1,100\nmri,$1,200\n", "1,100"),
        ("feature,cost,cpt\ntsh,17,84443\nmri,1,200\n", "1,200"),
        ("feature,cost,days\ntsh,17,2\nmri,1,000\n", "1,000"),
        ("feature,cost,days\ntsh,17,2\nmri,1,200\n", "1,200"),
        ("feature,cost,panel\nna,12,BMP\nk,12,BMP\nmri,1,200\n", "1,200"),
    ],
)
def test_an_amount_that_its_comma_splits_is_refused(text, amount, save):
    with pytest.raises(DataError, match=f"If {amount} is one amount"):
        read_prices(save(text))


def test_numbered_groups_and_numeric_columns_are_no_split_amounts(save):
    assert read_prices(save(HEADER + "a,7,12,5\nb,4,12,2\n"))["a"].group == "12"
    assert read_prices(save("feature,cost,days\na,7,27\nb,4,2\n"))["a"].extra == {"days": "27"}
    assert read_prices(save("feature,cost,hours\na,7,2\nculture,45,120\n"))["culture"].cost == 45
    assert read_prices(save("feature,cost,panel\na,7,1\nb,7,1\nc,5,2\n"))["c"].cost == 5
    assert read_prices(save("feature,cost,code\na,0,\nb,4,301\nc,9,610\n"))["c"].cost == 9
    assert read_prices(save("feature;cost;spare\na;0;\nmri;1;200\n"))["mri"].cost == 1
    assert read_prices(save("feature,cost,spare\na,0,\nmri,1.00,200\n"))["mri"].cost == 1

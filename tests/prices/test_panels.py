"""Price lists with panels, overlaps and prerequisites."""

import pandas as pd
import pytest

import costfa
from costfa._estimators.preparation import make_tariff
from costfa.errors import DataError

LIST = """feature,cost,group,discounted_cost,requires
bun,12,BMP,0,
K+,12,BMP,0,
bun,15,CMP,0,
K+,15,CMP,0,
alt,15,CMP,0,
alt,4,,,
scan,30,,,{}
"""


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "p.csv").write_text(text)
        return costfa.read_prices(tmp_path / "p.csv")

    return read


def orders(prices, *features, **settings):
    tariff = make_tariff(prices, settings)
    wanted = [list(prices).index(name) for name in features]
    return [[item.name for item in each] for each in tariff.rounds(wanted)], tariff.price(wanted)


@pytest.mark.parametrize(
    ("requires", "rounds", "price"),
    [
        ("", [["scan"]], 30),
        ("alt", [["alt"], ["scan"]], 34),
        ("BMP", [["BMP"], ["scan"]], 42),
        ("bmp ", [["BMP"], ["scan"]], 42),
        ("K+", [["BMP"], ["scan"]], 42),
        ("K+ + alt", [["CMP"], ["scan"]], 45),
        ("alt+K+", [["CMP"], ["scan"]], 45),
    ],
)
def test_prerequisites_come_a_round_earlier_and_are_in_the_price(read, requires, rounds, price):
    assert orders(read(LIST.format(requires)), "scan") == (rounds, price)


def test_a_file_a_frame_and_a_copy_give_the_same_list(read, tmp_path):
    prices = read(LIST.format("alt"))
    frame = pd.read_csv(tmp_path / "p.csv")
    X = pd.DataFrame([[0, 1, 2, 3], [1, 2, 3, 4]] * 3, columns=list(prices))
    for given in (frame, costfa.PriceList(prices), prices._export()):
        model = costfa.CostAwareClassifier(given, method="single-all").fit(X, [0, 1] * 3)
        assert model.training_bill_.mean == 45
    assert prices != costfa.PriceList(dict(prices))


@pytest.mark.parametrize(
    ("lines", "said"),
    [
        ("a,1,,,b\nb,1,,,c\nc,1,,,a\nd,1,,,a", "cycle.*line 2.*line 3.*line 4[^5]*$"),
        ("a,1,P,0,b\nb,1,P,0,", "cycle.*'P' requires 'b'.*line 2"),
        ("a,1,,,a", "cycle.*line 2"),
        ("a,1,P,0,\nb,2,P,0,", "line 3: The price of the panel 'P'.*1 for 'a'.*line 2.*2 for 'b'"),
        ("a,1,P,0,\na,2,P,0,", "line 3: 'a' already has another price.*line 2"),
        ("a,1,,,\na,2,P,0,\na,3,,,", "line 4: 'a' already has another price.*line 2"),
        ("a,2,P,0,\na,3,draw,1,", "line 3: 'a' is in a panel, and in the group 'draw'"),
    ],
)
def test_a_list_that_no_vendor_could_mean_is_refused_by_its_lines(read, lines, said):
    with pytest.raises(DataError, match=said):
        read(f"feature,cost,group,discounted_cost,requires\n{lines}\n")


def test_a_prerequisite_cannot_be_ignored(read):
    X = pd.DataFrame([[0, 1, 2, 3], [1, 2, 3, 4]], columns=["bun", "K+", "alt", "scan"])
    model = costfa.CostAwareClassifier(read(LIST.format("alt")), schema={"ignore": ["alt"]})
    with pytest.raises(DataError, match="'scan' requires 'alt', which is ignored"):
        model.fit(X, [0, 1])


def test_a_cost_model_prices_a_panel_once_unless_it_ignores_groups():
    line = {"cost": 10, "group": "P", "discounted_cost": 0}
    prices = costfa.PriceList({"a": line | {"days": 1}, "b": line | {"days": 3}})
    weighted = {"name": "weighted", "weights": {"days": 2}}
    assert orders(prices, "a", cost_model=weighted) == ([["P"]], 16)
    assert orders(prices, "a", "b", cost_model="per-feature") == ([["a", "b"]], 20)

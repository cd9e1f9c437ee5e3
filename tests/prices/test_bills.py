"""However a price list is written or given, the bill is the vendor's, or the list is refused."""

import io

import numpy as np
import pandas as pd
import pytest

import costfa
from costfa._estimators.preparation import make_tariff
from costfa.errors import DataError

LAB = "feature,cost,panel,requires\nna,12,BMP,\nk,12,BMP,\ntsh,17,,\nfree_t4,9,,tsh\n"
FULL = 12 + 17 + 9


@pytest.fixture
def save(tmp_path):
    def save(text):
        (tmp_path / "p.csv").write_text(text)
        return tmp_path / "p.csv"

    return save


def price(prices, *features, **settings):
    prices = prices if isinstance(prices, costfa.PriceList) else costfa.read_prices(prices)
    return make_tariff(prices, settings).price(list(prices).index(n) for n in features or prices)


def cases(n=40):
    y = np.arange(n) % 2
    values = np.random.default_rng(0).normal(size=(n, 4)) + y[:, None]
    return pd.DataFrame(values, columns=["free_t4", "tsh", "k", "na"]), y


def written_frame():
    return pd.read_csv(io.StringIO(LAB), keep_default_na=False)


def in_each_way(folder):
    frame = written_frame()
    frame.to_excel(folder / "p.xlsx", index=False)
    frame.to_parquet(folder / "p.parquet")
    frame.to_csv(folder / "p.tsv", sep="\t", index=False)
    lines = frame.set_index("feature").to_dict("index")
    yield from (folder / f"p.{end}" for end in ("xlsx", "parquet", "tsv"))
    yield from (frame, frame.rename(columns=str.title), frame.to_dict("records"), lines)
    yield [lines[name] for name in cases()[0]]


def test_a_panel_is_billed_once_by_every_way_of_giving_prices(tmp_path):
    for prices in in_each_way(tmp_path):
        model = costfa.CostAwareClassifier(prices, method="single-all").fit(*cases())
        assert model.training_bill_.mean == FULL


def test_a_config_compare_and_a_study_bill_a_panel_once(save, tmp_path, command):
    X, y = cases()
    X.assign(y=y).to_csv("data.csv", index=False)
    (tmp_path / "c.toml").write_text(
        'method = "single-all"\n[prices]\nna = {cost = 12, panel = "BMP"}\nk = {panel = "BMP"}\n'
        'tsh = 17\nfree_t4 = {cost = 9, requires = ["tsh"]}\n'
    )
    command("fit", "data.csv", "--target", "y", "--config", "c.toml", "--out", "m")
    assert costfa.load("m").training_bill_.mean == FULL
    compared = costfa.compare(X, y, save(LAB), methods=["single-all"], folds=2)
    assert compared.summary()["cost_per_case"][0] == FULL
    study = costfa.Study.create(
        "s", X[[]], y, prices=save(LAB), method="single-all", train_budget=np.inf
    )
    assert sum(line.price for line in study.ask()) >= (12 + 17) * len(X)
    assert sum(line.price for line in study.ask() if line.feature in ("na", "k")) == 12 * len(X)


def test_the_selector_counts_a_panel_and_a_prerequisite_once(save):
    selector = costfa.CostAwareSelector(save(LAB)).fit(*cases())
    assert selector.training_bill_.mean == FULL
    ranked = list(selector.feature_names_in_[np.argsort(selector.ranking_)])
    items = [({"na", "k"}, 12), ({"tsh", "free_t4"}, 17), ({"free_t4"}, 9)]
    owed = [sum(cost for names, cost in items if names & {*ranked[:n]}) for n in (1, 2, 3, 4)]
    assert selector.running_cost_[np.argsort(selector.ranking_)].tolist() == owed


@pytest.mark.parametrize(
    "text",
    [
        *(
            f"feature,cost,{header}\nna,12,BMP\nk,12,bmp\ncrp,5,\nesr,5,\n"
            for header in ("panel", "Panel", "panel_name", "profile", "Test Bundle", "orderSet")
        ),
        "feature,cost,panel\nna,12,BMP\nk,,BMP\ncrp,5,none\nesr,5,none\n",
        "feature,cost,panel\nna,0,BMP\nk,12,BMP\ncrp,5,-\nesr,5,-\n",
        "feature,cost,panel,panel_code\nna,12,BMP,80048\nk,12,BMP,80048\ncrp,5\nesr,5\n",
        "feature,cost,panel,group\nna,12,BMP,BMP\nk,12,BMP,BMP\ncrp,5\nesr,5\n",
        "feature,cost,panel,group,discounted_cost\nna,12,Basic,B,0\nk,12,Basic,B,0\ncrp,5\nesr,5\n",
        "feature,cost,test_group,discounted_cost\nna,12,BMP,0\nk,12,BMP,0\ncrp,5\nesr,5\n",
        "feature,cost,panel,description,billing_code\nna,12,BMP,Salt,84295\nk,12,BMP\ncrp,5\nesr,5",
    ],
)
def test_the_lines_of_a_panel_are_one_price(text, save):
    assert price(save(text)) == 12 + 5 + 5
    assert price(save(text), "k") == 12


def test_a_panel_beside_a_fee_group_and_a_feature_in_two_panels(save):
    path = save(
        "feature,cost,panel,group,discounted_cost\nna,12,BMP\nk,12,BMP\nna,15,CMP\nalt,15,CMP\n"
        "crp,5,,draw,3\nesr,6,,draw,4\n"
    )
    assert price(path, "na", "alt") == 15
    assert price(path) == 12 + 15 + 5 + 4


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("panel\nna,12,BMP\nk,9,BMP", "line 3: The price of the panel 'BMP' is 12"),
        ("panel\nna,12,BMP\nk,12,BMP\ncl,0,BMP", "line 4: The price of the panel"),
        ("panel\nna,,BMP\nk,,BMP", "line 2: The panel 'BMP' has no cost"),
        ("panel\nna,12,BMP;CMP\nalt,15,CMP", "line 2: 'na' seems to be in several panels"),
        ("panel\nna,12,yes\nk,12,yes", "line 2: The panel of 'na' is 'yes'"),
        ("panel,group\nna,12,BMP,blood\nk,12,BMP,blood", "line 2: .*cannot share a fee"),
        ("panel,discounted_cost\nna,12,BMP,3\nk,12,BMP,3", "line 2: .*has a discounted_cost"),
        ("panel,group,discounted_cost\nna,12,A,,\nk,14,,A,2", "line 3: .*has a discounted_cost"),
        ("panel,profile\nna,12,BMP,\nk,12,,BMP", "line 3: .*'profile'"),
        ("group\nna,12,BMP\nk,12,BMP", "line 3: .*no discounted_cost"),
        ("test_group\nna,12,BMP\nk,9,BMP", "line 3: .*no discounted_cost"),
        ("group,discounted_cost\nna,12,BMP,\nk,12,BMP,", "line 3: .*no discounted_cost"),
        ("requires\ntsh,17,\nt4,9,fasting + tsh", "line 3: 't4' requires 'fasting'"),
        ("requires\ntsh,17,\nt3,4,\nt4,9,tsh or t3", "line 4: .*a choice"),
        ("requires,note\ntsh,17\nt3,4\nt4,9,tsh, t3", "line 4: .*requires both"),
        ("currency\ntsh,17,USD\nt3,4,EUR", "one currency"),
    ],
)
def test_a_list_with_two_readings_is_refused_by_its_line(text, said, save):
    with pytest.raises(DataError, match=said):
        costfa.read_prices(save(f"feature,cost,{text}\n"))


@pytest.mark.parametrize("header", ["requires", "Prerequisites", "depends_on"])
@pytest.mark.parametrize(
    "written",
    ["tsh+free_t3", "tsh, free_t3", "TSH;Free T3;", "tsh and free_t3", "['tsh', 'free_t3']"],
)
def test_prerequisites_are_read_as_they_are_written(header, written, save):
    path = save(f'feature,cost,{header}\ntsh,17,none\nfree_t3,4,-\nt4,9,"{written}"\n')
    assert price(path, "t4") == 17 + 4 + 9
    stored = costfa.PriceList._restore(costfa.read_prices(path)._export())
    assert price(stored, "t4") == 17 + 4 + 9


def test_sodium_is_no_blank_prerequisite(save):
    path = save("feature,cost,requires\nna,3,NA\ngap,1,Na\n")
    assert price(path, "gap") == 3 + 1


@pytest.mark.parametrize(
    "header",
    [
        "mandatory",
        "Contraindicated",
        "is_required",
        "standing_order",
        "wait_minutes",
        "exclude_if",
        "panel_price",
        "draw_fee",
    ],
)
def test_a_column_that_is_not_built_is_refused_unless_it_is_empty(header, save):
    assert price(save(f"feature,cost,{header}\na,2.50,\nb,3.50,\n")) == 6
    for cells in (("", "yes"), ("1", "1")):
        with pytest.raises(DataError, match=f"under '{header}'"):
            price(save("feature,cost,{}\na,2.50,{}\nb,3.50,{}\n".format(header, *cells)))
    with pytest.raises(DataError, match=f"under '{header}'"):
        costfa.PriceList({"a": 1, "b": {"cost": 1, header: True}})


@pytest.mark.parametrize(
    "header",
    [
        "description",
        "CPT",
        "billing_code",
        "LOINC",
        "vendor",
        "unit",
        "department",
        "category",
        "cost_center",
        "old_price",
        "specimen_required",
        "panel_description",
        "turnaround",
        "label",
        "mandatory_note",
    ],
)
def test_a_column_that_only_describes_is_fine(header, save):
    assert price(save(f"feature,cost,{header}\na,2,x\nb,3,x\n")) == 5


def test_a_wait_that_the_cost_model_weighs_is_read(save):
    weighted = {"name": "weighted", "weights": {"wait": 2}}
    path = save("feature,cost,wait\na,2,10\nb,3,0\n")
    assert price(path, cost_model=weighted) == 2 + 2 * 10 + 3


def test_a_stored_list_keeps_the_meaning_that_it_had():
    line = {"cost": "12", "panel": "BMP", "mandatory": "yes", "wait": "3"}
    saved = {"na": line, "k": line, "gap": {"cost": "1", "requires": "na, k"}}
    prices = costfa.PriceList._restore(saved)
    assert (price(prices), price(prices, "gap")) == (12 + 12 + 1, 1)
    assert costfa.PriceList(prices)._export() == saved


def test_the_order_of_a_lists_lines_never_names_an_arrays_columns(save):
    X, y = cases()
    path, frame = save(LAB), written_frame()
    read = costfa.read_prices(path)
    for prices in (path, read, dict(read), frame, frame.set_index("feature")["cost"]):
        with pytest.raises(DataError, match="X's columns have no names"):
            costfa.CostAwareClassifier(prices).fit(X.to_numpy(), y)
    with pytest.raises(DataError, match="X's columns have no names"):
        costfa.CostAwareSelector(path).fit(X.to_numpy(), y)
    with pytest.raises(DataError, match="X's columns have no names"):
        costfa.compare(X.to_numpy(), y, path)
    by_position = save("feature,cost\nx1,2\nx0,1\nx3,8\nx2,4\n")
    model = costfa.CostAwareClassifier(by_position, method="single-all").fit(X.to_numpy(), y)
    assert list(model.summary()["prices"].values()) == [1, 2, 4, 8]

"""Studies order whole items, and bill each as the vendor does."""

from collections import defaultdict
from decimal import Decimal

import numpy as np
import pytest

import costfa
from costfa.errors import DataError
from repeats import seeds
from studying import answers, assert_decided_as, decided, rows, serve
from vendor import Vendor, draw_cases, draw_wares, least_price

pytestmark = pytest.mark.filterwarnings("ignore::costfa.errors.CostfaWarning")


def panel(name, cost):
    return {"cost": cost, "group": name, "discounted_cost": 0}


A, B = panel("A", 10), panel("B", 7)
OVERLAPPING = {"f0": A, "f1": [A, B], "f2": B}


def classifier(prices, **settings):
    return costfa.CostAwareClassifier(prices, **{"method": "cfa", "confidence": 0.95} | settings)


def on_order(study):
    """Return the pending features of each case's items."""
    items = defaultdict(list)
    for row in rows(study.export()) if study.ask() else ():
        if row["state"] == "pending":
            items[int(row["id"]), row["item"]].append(row["feature"])
    return items


def serve_by_item(study, vendor):
    """Order what the study names, and return each item's whole report."""
    wares = {ware.name: ware for ware in vendor.wares}
    while items := on_order(study):
        asked = defaultdict(set)
        for case, name in items:
            asked[case] |= wares[name].features
        for case, features in asked.items():
            vendor.take_order(case, features - vendor.on_file[case])
            assert {wares[name] for own, name in items if own == case} <= {*vendor.orders[case]}
        study.tell(
            [(c, f, vendor.table.at[c, f]) for c, name in items for f in wares[name].features]
        )


@pytest.mark.parametrize("seed", seeds(3))
def test_a_study_pays_the_invoice_and_ends_as_a_run_with_a_source_does(tmp_path, seed):
    rng = np.random.default_rng(seed)
    prices, wares = draw_wares(rng)
    full = float(least_price(wares, prices))
    limits = {
        "train_budget": round(35 * full, 2),
        "max_cost": [None, round(0.7 * full, 2)][seed % 2],
    }
    X, y = draw_cases(rng, 50)
    on_file = X.where(rng.random(X.shape) < 0.1)
    direct = classifier(prices, **limits).fit(on_file, y, source=Vendor(wares, X, on_file))
    settings = {"prices": prices, "method": "cfa", "confidence": 0.95, **limits}
    study = costfa.Study.create(tmp_path / "train", on_file, y, **settings)
    serve_by_item(study, vendor := Vendor(wares, X, on_file))
    model = costfa.load(study.status().result)
    assert model.describe() == direct.describe()
    assert float(study.status().spent) == pytest.approx(sum(vendor.invoices()), rel=1e-12)
    assert 0 < study.status().spent <= limits["train_budget"]

    new, _ = draw_cases(rng, 16)
    on_file = new.where(rng.random(new.shape) < 0.1)
    expected = model.decide(on_file, source=Vendor(wares, new, on_file))
    for rolling in (False, True):
        study = costfa.Study.create(tmp_path / str(rolling), on_file, model=model, rolling=rolling)
        serve_by_item(study, vendor := Vendor(wares, new, on_file))
        assert_decided_as(study, expected)
        assert expected.cost.tolist() == vendor.invoices()


@pytest.mark.parametrize("kind", ["training", "deciding", "rolling"])
@pytest.mark.parametrize("seed", seeds(1))
def test_whatever_is_cancelled_or_fails_the_bill_is_that_of_the_items_run(tmp_path, seed, kind):
    rng = np.random.default_rng([seed, len(kind)])
    prices, wares = draw_wares(rng)
    full, wares = least_price(wares, prices), {ware.name: ware for ware in wares}
    X, y = draw_cases(rng, 40)
    cap, budget = round(float(full) * 0.9, 2), round(float(full) * 25, 2)
    if kind == "training":
        settings = {"prices": prices, "method": "cfa", "confidence": 0.99, "train_budget": budget}
        study = costfa.Study.create(tmp_path, X[[]], y, **settings)
    else:
        model = classifier(prices, confidence=0.99, max_cost=cap).fit(X, y)
        study = costfa.Study.create(tmp_path, X[[]][:20], model=model, rolling=kind == "rolling")
    ordered, run, reported = set(), set(), defaultdict(set)
    while items := on_order(study):
        for case, name in items:
            assert (case, name) not in ordered
            assert wares[name].requires <= reported[case]
        ordered.update(items)
        dropped, results = [], []
        for (case, name), features in items.items():
            lost = [f for f in features if rng.random() < 0.3 or case % 7 == 0]
            dropped += [(case, f) for f in lost]
            if lost != features:
                run.add((case, name))
                sheet = sorted(wares[name].features - {*lost})
                results += [(case, f, None if rng.random() < 0.1 else X.at[case, f]) for f in sheet]
                reported[case].update(sheet)
        early = [r for r in results if rng.random() < 0.5 and r[:2] not in dropped]
        study.tell(early)
        study.cancel(dropped)
        study.tell(results)
        status = study.status()
        assert (status.spent, status.committed) == (sum(wares[name].price for _, name in run), 0)
    assert 0 < study.status().spent <= budget
    assert run < ordered
    for case, row in decided(study).items() if kind != "training" else ():
        invoice = sum(wares[name].price for own, name in run if own == int(case))
        assert Decimal(row["cost"]) == invoice <= cap


@pytest.fixture
def both(tmp_path):
    """A study that has ordered two panels which share f1."""
    X, y = draw_cases(np.random.default_rng(0), 20, 3)
    settings = {"prices": OVERLAPPING, "method": "single-all", "train_budget": 1000}
    study = costfa.Study.create(tmp_path, X[[]], y, **settings)
    assert study.ask()[:3] == [(0, "f0", 10), (0, "f1", 0), (0, "f2", 7)]
    return study


def first_case(study):
    fields = "value", "state", "price", "item"
    return [tuple(row[field] for field in fields) for row in rows(study.export())[:3]]


def test_of_a_value_that_two_panels_report_the_first_is_kept(both):
    got = both.tell([(0, "f0", 1), (0, "f1", 2), (0, "f1", 2.1), (0, "f2", 3)])
    assert (got.delivered, got.repeated) == (3, 1)
    assert both.tell([(0, "f1", 2.2)]).repeated == 1
    assert first_case(both)[1] == ("2", "delivered", "0", "A")
    with pytest.raises(DataError, match="conflicts"):
        both.tell([(0, "f2", 3.1)])


def test_a_cancelled_panel_is_saved_though_the_other_reports_the_shared_value(both):
    both.cancel([(0, "f0"), (0, "f1")])
    both.tell([(0, "f1", 2), (0, "f2", 3)])
    assert both.status().spent == 7
    assert [line[1::2] for line in first_case(both)[1:]] == [("delivered", "B")] * 2
    both.tell([(0, "f0", 1)], late=True)
    assert both.status().spent == 17


def test_a_panel_is_billed_at_its_own_price_when_only_the_shared_value_is_left(both):
    both.tell([(0, "f1", 2)])
    both.cancel([(0, "f0"), (0, "f2")])
    assert both.status().spent == 10


def test_a_report_may_hold_another_reading_of_a_value_on_file(tmp_path):
    X, y = draw_cases(np.random.default_rng(0), 20, 2)
    settings = {"prices": {"f0": A, "f1": A}, "method": "single-all", "train_budget": 1000}
    study = costfa.Study.create(tmp_path, X[["f0"]], y, **settings)
    study.ask()
    assert study.tell(X.assign(f0=99).reset_index(names="id")).repeated == 20
    assert study.ask() == []
    assert [float(row["f0"]) for row in rows(study.export("cases"))] == X["f0"].tolist()


def test_a_cancelled_prerequisite_keeps_its_item_from_being_ordered(tmp_path):
    X, y = draw_cases(np.random.default_rng(0), 20, 2)
    prices = {"f0": panel("solo", 1), "f1": {"cost": 5, "requires": "f0"}}
    settings = {"prices": prices, "method": "single-all", "train_budget": 1000}
    study = costfa.Study.create(tmp_path, X[[]], y, **settings)
    assert {name for _, name in on_order(study)} == {"solo"}
    study.cancel([(0, "f0")])
    study.tell(answers(X, study.ask()))
    assert serve(study, X) == [[(case, "f1", 5) for case in range(1, 20)]]


def test_a_panel_of_one_feature_is_ordered_by_its_name(tmp_path):
    X, y = draw_cases(np.random.default_rng(0), 20, 2)
    settings = {"prices": {"f0": A, "f1": 1}, "method": "single-all", "train_budget": 1000}
    study = costfa.Study.create(tmp_path, X[[]], y, **settings)
    assert {name for _, name in on_order(study)} == {"A", "f1"}
    study.cancel([(0, "f1")])
    assert study.status().committed == 20 * 11 - 1

"""Under panels, overlaps and prerequisites, every method's bill is the vendor's invoice."""

import math

import numpy as np
import pytest

import costfa
from clinic import assert_same_decisions
from costfa._compose.parts import honoured_by, resolve
from costfa._compose.registry import registry
from costfa.errors import SourceError
from repeats import usually
from vendor import Vendor, draw_cases, draw_wares, least_price

pytestmark = pytest.mark.filterwarnings("ignore::costfa.errors.CostfaWarning")

METHODS = [
    e.part.name for e in registry().entries if e.kind == "method" and e.distribution == "costfa"
]
OPTIONS = {"rfa": {"sizes": [80, 60, 40, 30]}}


def classifier(name, prices, **settings):
    method = {"name": name, **OPTIONS.get(name, {})}
    honours = honoured_by(resolve("method", method))
    goals = [
        (goal, at) for goal, at in (("error_cost", 300), ("confidence", 0.95)) if goal in honours
    ]
    settings |= goals[:1]
    settings |= {"learner": "naive-bayes"} if "learner" in honours else {}
    settings |= {"orderer": "cheapest-first"} if name == "fixed-subset" else {}
    return costfa.CostAwareClassifier(prices, method=method, **settings)


def partly_on_file(rng, table):
    return table.where(rng.random(table.shape) < 0.1)


def by_steps(model, values, on_file):
    bought, ordered = {}, []
    while isinstance(said := model.step(bought, on_file=on_file), costfa.Need):
        bought |= {name: values[name] for name in said.features}
        ordered.append((set(said.items), said.price))
    return said, ordered


@pytest.mark.parametrize("draw", usually([2, 3], sweep=range(4)))
@pytest.mark.parametrize("name", METHODS)
def test_the_bill_is_the_invoice_and_keeps_within_the_limits(name, draw, tmp_path):
    rng = np.random.default_rng([draw, *name.encode()])
    prices, wares = draw_wares(rng)
    full = float(least_price(wares, prices))
    limits = {"train_budget": round(70 * full, 2) if draw % 2 else math.inf}
    limits |= [{}, {}, {"max_cost": round(0.7 * full, 2)}, {"max_rounds": 2}][draw]
    (X, y), (new, _) = draw_cases(rng, 100), draw_cases(rng, 24)
    lab = Vendor(wares, X, on_file := partly_on_file(rng, X))
    model = classifier(name, prices, **limits).fit(on_file, y, source=lab)
    assert model.training_bill_.total == pytest.approx(sum(lab.invoices()), rel=1e-12)
    assert 0 < model.training_bill_.total <= limits["train_budget"]

    costfa.save(model, tmp_path / "m.costfa")
    model = costfa.load(tmp_path / "m.costfa")
    lab = Vendor(wares, new, on_file := partly_on_file(rng, new))
    decided = model.decide(on_file, source=lab)
    assert decided.cost.tolist() == lab.invoices()
    assert decided.rounds.tolist() == [lab.calls[case] for case in new.index]
    assert decided.cost.max() <= limits.get("max_cost", math.inf)
    assert decided.rounds.max() <= limits.get("max_rounds", math.inf)
    for case in new.index[:8]:
        said, ordered = by_steps(model, new.loc[case], on_file.loc[case].dropna().to_dict())
        assert (said.label, said.cost) == (decided.label[case], decided.cost[case])
        assert len(ordered) == decided.rounds[case]
        assert set().union(*(each for each, _ in ordered)) == {w.name for w in lab.orders[case]}
        assert sum(price for _, price in ordered) == pytest.approx(said.cost)

    lab = Vendor(wares, new, new[[]])
    from_table, live = model.decide(new), model.decide(new[[]], source=lab)
    assert_same_decisions(from_table, live)
    assert from_table.rounds.tolist() == live.rounds.tolist()


@pytest.mark.parametrize("seed", range(8))
def test_a_resumed_run_orders_no_item_again_even_on_another_course(seed):
    rng = np.random.default_rng(seed)
    prices, wares = draw_wares(rng)
    X, y = draw_cases(rng, 40)
    lab = Vendor(wares, X, X[[]], fails_at=2)
    first = classifier("cascade-all", prices, train_budget=math.inf)
    try:
        purchases = first.fit(X[[]], y, source=lab).training_bill_.purchases
    except SourceError as error:
        purchases = error.purchases
    assert purchases.total == pytest.approx(sum(lab.invoices()))
    lab.fails_at = None
    second = first.set_params(orderer=list(X.columns[::-1]) if seed % 2 else None)
    second.fit(X[[]], y, source=lab, resume=purchases)
    assert second.training_bill_.total == pytest.approx(sum(lab.invoices()))
    assert second.training_bill_.bought.all()

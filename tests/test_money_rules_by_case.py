"""The rules about money for every method, under rules, waits and prices by case."""

from decimal import Decimal

import numpy as np
import pytest

import costfa
from clinic import assert_same_decisions
from contract import COLUMNS, FEATURES, ITEMS, Contract, Supplier, items_of
from costfa._compose.parts import honoured_by, resolve
from costfa._compose.registry import registry
from costfa.errors import SourceError
from repeats import seeds, usually

pytestmark = pytest.mark.filterwarnings("ignore::costfa.errors.CostfaWarning")

METHODS = registry().names("method")
OPTIONS = {"tree": {"max_leaves": 5}, "rfa": {"sizes": [50, 40, 30, 20, 10]}}
N_TRAINING = 80


class Problem:
    """A model trained through a supplier, and its decisions through another."""

    def __init__(self, method, seed):
        contract = self.contract = Contract(seed)
        takes = honoured_by(resolve("method", method))
        self.settings = {
            "prices": contract.prices,
            "method": {"name": method, **OPTIONS.get(method, {})},
            "train_budget": [2000, 300][seed % 2],
            "max_wait": [0.5, 0.6, None][seed % 3],
            "max_cost": [None, 5.5][seed % 2],
        }
        if "error_cost" in takes:
            self.settings["error_cost"] = 200
        elif "confidence" in takes:
            self.settings["confidence"] = 0.97
        if "learner" in takes:
            self.settings["learner"] = "naive-bayes"
        if method == "fixed-subset":
            self.settings["orderer"] = "cheapest-first"
        self.past, self.new = contract.on_file[:N_TRAINING], contract.on_file[N_TRAINING:]
        self.y = contract.y[:N_TRAINING]
        self.trainer, self.seller = Supplier(contract), Supplier(contract)
        self.model = self.classifier().fit(self.past, self.y, source=self.trainer)
        self.decided = self.model.decide(self.new, source=self.seller)

    def classifier(self):
        return costfa.CostAwareClassifier(**self.settings)


@pytest.fixture(
    scope="module",
    params=[
        (method, seed)
        for at, method in enumerate(METHODS)
        for seed in usually([0, 1] if method == "auto" else [at], sweep=seeds(6))
    ],
    ids=lambda param: f"{param[0]}-{param[1]}",
)
def problem(request):
    return Problem(*request.param)


def test_what_is_forced_is_bought_once_and_what_is_barred_never(problem):
    contract = problem.contract
    for supplier, cases in ((problem.trainer, problem.past), (problem.seller, problem.new)):
        for case in cases.index:
            sold, on_file = supplier.sold(case), items_of(cases.loc[case].dropna().index)
            assert len(sold) == len(set(sold))
            assert contract.forced_for(case) - on_file <= items_of(sold)
            assert not items_of(sold) & (contract.barred_for(case) | on_file)


def test_the_bill_and_the_wait_are_the_suppliers(problem):
    bill = problem.model.training_bill_
    assert bill.total == float(sum(map(problem.trainer.invoice, problem.past.index)))
    assert bill.total == bill.purchases.total
    cases, seller = problem.new.index, problem.seller
    assert problem.decided.cost.tolist() == [float(seller.invoice(case)) for case in cases]
    assert problem.decided.wait.tolist() == [float(seller.wait(case)) for case in cases]
    assert problem.decided.bill.total > 0


def test_the_hard_limits_hold(problem):
    assert problem.model.training_bill_.total <= problem.settings["train_budget"]
    for limit, used in (("max_cost", problem.seller.invoice), ("max_wait", problem.seller.wait)):
        if problem.settings[limit] is not None:
            assert max(map(used, problem.new.index)) <= Decimal(str(problem.settings[limit]))


def test_a_table_is_billed_by_the_same_contract_and_unbought_values_change_nothing(problem):
    contract, table = problem.contract, problem.contract.table[N_TRAINING:]
    decided, names = problem.model.decide(table), problem.model.feature_names_in_
    for case, bought, cost in zip(table.index, decided.bought, decided.cost, strict=True):
        assert cost == float(contract.invoice(case, names[bought]))
        assert contract.forced_for(case) <= items_of(names[bought])
        assert not contract.barred_for(case) & items_of(names[bought])
    changed = table[names].where(decided.bought, 1e6).join(table[COLUMNS])
    assert_same_decisions(problem.model.decide(changed), decided)


def test_a_loop_over_step_ends_as_decide_does(problem):
    contract, batch = problem.contract, problem.decided
    for row, case in enumerate(problem.new.index):
        bought, on_file, quoted = {}, problem.new.loc[case].to_dict(), 0.0
        while isinstance(now := problem.model.step(bought, on_file=on_file), costfa.Need):
            bought |= zip(now.features, contract.values(case, now.features), strict=True)
            quoted += now.price
        assert sorted(bought) == sorted(problem.seller.sold(case))
        assert (now.label, now.reason) == (batch.label[row], batch.reason[row])
        assert (now.cost, now.wait) == (batch.cost[row], batch.wait[row])
        assert now.cost <= quoted + 1e-9


def test_deciding_resumes_after_the_source_fails(problem):
    seller = Supplier(problem.contract, fails_at=problem.seller.n_calls)
    with pytest.raises(SourceError) as caught:
        problem.model.decide(problem.new, source=seller)
    resumed = problem.model.decide(problem.new, source=seller, resume=caught.value.purchases)
    assert_same_decisions(resumed, problem.decided)
    np.testing.assert_array_equal(resumed.wait, problem.decided.wait)
    assert all(seller.sold(case) == problem.seller.sold(case) for case in problem.new.index)


def test_training_resumes_with_the_same_bill(problem):
    trainer, purchases = Supplier(problem.contract), problem.model.training_bill_.purchases
    again = problem.classifier().fit(problem.past, problem.y, source=trainer, resume=purchases)
    assert trainer.n_calls == 0
    assert again.training_bill_.total == problem.model.training_bill_.total


def test_a_saved_model_keeps_the_terms(problem, tmp_path):
    costfa.save(problem.model, tmp_path / "model")
    loaded = costfa.load(tmp_path / "model")
    decided = loaded.decide(problem.new, source=Supplier(problem.contract))
    assert_same_decisions(decided, problem.decided)
    assert sorted(loaded.feature_names_in_) == FEATURES
    assert {item["name"] for item in loaded.summary()["items"]} == set(ITEMS)
    assert loaded.describe() == problem.model.describe()

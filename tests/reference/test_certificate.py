"""The agreement that is certified holds for each answer, and a shortfall is stated."""

from pathlib import Path

import numpy as np
import pytest

import costfa
from approved import ANSWERS, FULL_PRICE, NEW, approved, cases, keeping, kept
from costfa.errors import CostfaWarning

MANY = cases(20_000, 2)


def agreement(model, reference=approved):
    answers, labels = reference(MANY), model.predict(MANY)
    return {each: np.mean(labels[answers == each] == each) for each in np.unique(answers)}


def test_each_answer_is_kept_for_under_half_of_the_price():
    tests = kept().summary()["certificate"]["tests"]
    assert [test["least"] for test in tests] == [0.97, 0.97]
    assert min(agreement(kept()).values()) >= 0.97
    assert kept().decide(MANY).cost.mean() < FULL_PRICE / 2


def test_a_rare_answer_is_not_given_up():
    def rarely(X):
        return 2 * X["tsh"] + X["scan"] + X["gene"] > 5.7

    model = keeping(reference=rarely, min_agreement=0.9).fit(cases(12_000, 0))
    assert rarely(MANY).mean() < 0.012
    assert agreement(model, rarely)[True] >= 0.9
    assert model.decide(MANY).cost.mean() < FULL_PRICE / 4


def test_naming_one_answer_does_not_give_it_to_everyone():
    model = keeping(min_agreement={"sick": 0.95}).fit(cases(900, 0))
    assert len(model.summary()["certificate"]["tests"]) == 1
    assert min(agreement(model).values()) > 0.93


def test_with_too_few_cases_every_case_goes_to_the_reference_and_the_number_is_named():
    with pytest.warns(CostfaWarning, match="No saving can be certified.* 299 held-out cases"):
        model = keeping(min_agreement=0.99).fit(cases(300, 0))
    assert model.goal_met_
    np.testing.assert_array_equal(model.predict(NEW), ANSWERS)


def test_cases_that_a_hard_limit_keeps_from_the_reference_count():
    with pytest.warns(CostfaWarning, match="hard limits keep cases from the reference"):
        model = keeping(min_agreement=0.97, max_cost=12).fit(cases(1200, 0))
    assert not model.goal_met_
    decided = model.decide(NEW)
    assert decided.cost.max() <= 12
    assert "cost_cap" in decided.reason
    assert keeping(min_agreement=0.8, max_cost=12).fit(cases(600, 0)).goal_met_


def test_under_a_limit_on_rounds_the_reference_is_still_reached():
    model = keeping(min_agreement=0.97, max_rounds=2).fit(cases(1500, 0))
    assert model.goal_met_
    assert min(agreement(model).values()) >= 0.97


def test_blanks_that_sway_the_reference_are_warned_of():
    X = cases(400, 0)
    X = X.assign(tsh=X["tsh"].mask(X.index % 3 == 0))
    with pytest.warns(CostfaWarning, match="depend on which values are blank"):
        keeping(error_cost=500).fit(X)
    assert keeping(error_cost=500, schema={"not_ordered": []}).fit(X).goal_met_


def test_no_text_calls_agreement_accuracy(command):
    for model in (kept(), keeping(min_agreement={"sick": 0.9}).fit(cases(400, 0))):
        costfa.save(model, "m.costfa")
        command("show", "m.costfa", "--flowchart", "chart.svg")
        for text in (model.describe(), Path("chart.svg").read_text()):
            assert "agreement with the" in text
            assert not [word for word in ("accura", "recall") if word in text.lower()]


def test_the_estimates_are_the_final_models_own_on_the_held_out_cases():
    summary = kept().summary()
    tested = sum(each["cases"] for each in summary["certificate"]["tests"])
    assert summary["estimates"]["accuracy"]["cases"] == pytest.approx(tested)
    real = kept().decide(MANY).cost.mean()
    assert summary["estimates"]["mean_price"] == pytest.approx(real, rel=0.15)

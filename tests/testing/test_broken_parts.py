"""Each check must fail on a part that is broken in its way."""

import contextlib
import math
from types import SimpleNamespace

import attrs
import numpy as np
import pytest

from costfa._compose.registry import KINDS, RegisteredPart, registry
from costfa.errors import CostfaError, SettingError
from costfa.plugin import CascadeMethod, Part, Policy
from costfa.testing import checks
from costfa_plugins.calibrators import Platt
from costfa_plugins.learners.naive_bayes import NaiveBayes
from costfa_plugins.stop_rules import Confident, Thresholds

BROKEN = []


def breaks(kind, check, words):
    def note(part):
        BROKEN.append(pytest.param(kind, check, words, part, id=part.__name__))
        return part

    return note


def after(predictor, change):
    return SimpleNamespace(predict_proba=lambda values: change(predictor.predict_proba(values)))


@breaks("learner", "gives_probabilities", "not probabilities")
class Unnormalised:
    def fit(self, context):
        return after(NaiveBayes().fit(context), lambda proba: 2 * proba)


@breaks("learner", "takes_tiny_stages", "ZeroDivisionError")
class NeedsTwoOfEach:
    def fit(self, context):
        1 / (int(np.bincount(context.labels).min()) - 1)
        return NaiveBayes().fit(context)


@breaks("calibrator", "learns_a_plain_signal", "Is column i class i")
class Reversed:
    def fit(self, context):
        return after(Platt().fit(context), lambda proba: proba[:, ::-1])


@breaks("learner", "leaves_its_input_alone", "changed an array")
class ScalesInPlace:
    def fit(self, context):
        context.values[:, 0] /= 2
        return NaiveBayes().fit(context)


@breaks("learner", "fits_a_new_predictor_each_time", "second fit changed")
class ReturnsItself:
    def fit(self, context):
        self.predict_proba = NaiveBayes().fit(context).predict_proba
        return self


@breaks("learner", "takes_missing_and_constant_values", "blanks that training did not have")
class PassesGapsOn:
    def fit(self, context):
        inner = NaiveBayes().fit(context)
        return SimpleNamespace(predict_proba=lambda v: inner.predict_proba(v) + 0 * v[:, :1])


@breaks("calibrator", "takes_scores_of_0_and_1", "math domain|positive input")
class TakesLogs:
    def fit(self, context):
        math.log(context.scores.min())
        return Platt().fit(context)


@breaks("selector", "marks_each_case", "one bool for each")
class ReturnsPositions:
    def select(self, context):
        return np.flatnonzero(context.proba.max(axis=1) < context.threshold)


@breaks("selector", "leaves_the_stage_alone", "changed an array")
class SortsInPlace:
    def select(self, context):
        context.proba.sort(axis=1)
        return context.proba[:, -1] < context.threshold


@breaks("selector", "depends_on_the_seed_alone", "bought other values")
class Unseeded:
    def select(self, context):
        return np.random.default_rng().random(len(context.labels)) < 0.8


@breaks("orderer", "orders_any_number_of_features", "IndexError")
class NeedsAFeature:
    def order(self, context):
        return [context.features[0]]


@breaks("orderer", "buys_only_for_its_own_cases", "not in context.rows")
@breaks("orderer", "copes_with_a_short_budget", "was refused")
@breaks("orderer", "buys_only_features_on_offer", "beyond context.features")
class BuysEverything:
    def order(self, context):
        context.gate.buy(context.gate.rows, range(len(context.gate.names)))
        return context.features


@breaks("cost_model", "prices_every_purchase", "at least 0")
class PaysBack:
    def price(self, context):
        return 3.0 - context.bought.sum(axis=1)


@breaks("cost_model", "prices_each_case_on_its_own", "depends on the other cases")
class BulkDiscount:
    def price(self, context):
        return 1 / len(context.bought)


@breaks("cost_model", "leaves_the_masks_alone", "changed a mask")
class MarksItsFeature:
    def price(self, context):
        context.bought[:, list(context.prices).index(context.feature)] = True
        return 1.0


@breaks("stop_rule", "steps_as_it_decides", "one way in step")
class StopsTheSurerHalf:
    def fit(self, context):
        return self

    def stops(self, context):
        confidence = context.proba.max(axis=1)
        return confidence >= np.median(confidence)


@breaks("stop_rule", "works_in_a_classifier", "one bool for each")
class StopsAllAtOnce(StopsTheSurerHalf):
    def stops(self, context):
        return True


@breaks("stop_rule", "survives_the_model_file", "after loading")
class ForgetsItsThreshold(Confident):
    @staticmethod
    def restore(saved):
        return Thresholds((0.5,))


@breaks("method", "works_in_a_classifier", "add up to 1")
class AnswersWithOnes(Policy):
    features = ()

    def train(self, context):
        return self

    def decide(self, cases):
        cases.answer(cases.rows, np.ones((len(cases.rows), 3)))


@breaks("method", "honours_real_settings", "'lerner'")
class Misspelt(CascadeMethod):
    honours = frozenset({"confidence", "lerner"})


@breaks("method", "depends_on_the_seed_alone", "n_jobs=2")
class SplitsByThread(CascadeMethod):
    def first_cases(self, context, batches):
        return context.gate.rows[:: context.n_jobs]


@breaks("method", "ignores_values_that_it_did_not_buy", "did not buy")
class Peeks(CascadeMethod):
    def order(self, context, choice):
        free = context.gate.rehearsal()
        free.buy(free.rows[:20], choice.features)
        means = np.nanmean(free.values(free.rows, choice.features), axis=0)
        return [choice.features[at] for at in np.argsort(means)]


@breaks("method", "buys_no_value_twice", "twice")
@breaks("method", "bills_whole_items_as_a_vendor_does", "part of a panel")
@breaks("method", "bills_what_the_source_was_asked_for", "The bill")
class GoesRoundTheGate(CascadeMethod):
    def train(self, context):
        context.gate._supply._source.function(context.gate.rows, ["age", "scan"])
        return super().train(context)


@breaks("method", "keeps_within_the_hard_limits", "was refused")
@breaks("method", "refuses_before_it_buys", "only then failed")
class IgnoresTheBudget(CascadeMethod):
    def train(self, context):
        for feature in range(len(context.gate.names)):
            context.gate.buy(context.gate.rows, [feature])
        return super().train(context)


@breaks("method", "loses_nothing_when_the_source_fails", "hid a failure")
@breaks("method", "loses_nothing_when_the_learner_fails", "hid a failure")
class HidesFailures(CascadeMethod):
    def train(self, context):
        with contextlib.suppress(CostfaError):
            return super().train(context)
        return AnswersWithOnes()


@breaks("method", "refers_in_place_of_buying", "still bought")
@breaks("method", "buys_by_the_amount_at_stake", "do not depend on the amount")
@breaks("method", "buys_for_the_brier_score", "poor Brier")
@breaks("method", "certifies_a_precision_or_says_not", "no certificate")
class ClaimsEveryGoal(AnswersWithOnes):
    honours = frozenset(
        {"error_cost", "error_cost_column", "refer_cost", "objective", "budget", "min_precision"}
    )

    def decide(self, cases):
        rows = cases.buy(cases.rows, [2])
        cases.answer(rows, np.full((len(rows), 3), 1 / 3))

    def train(self, context):
        context.gate.buy(context.gate.rows, self.features)
        return self

    features = (2,)

    def with_goal(self, context):
        return self


@pytest.fixture
def register(monkeypatch):
    def add(kind, factory):
        entries = [*registry().entries, RegisteredPart(kind, Part("mine", "", factory), "tests")]
        monkeypatch.setattr(registry(), "entries", entries)

    return add


@pytest.mark.parametrize(("kind", "name", "words", "part"), BROKEN)
def test_a_check_catches_its_fault(kind, name, words, part, register):
    register(kind, part)
    (check,) = (check for check in checks(kind, "mine") if check.name == name)
    with pytest.raises(AssertionError, match=f"'mine' fails the check '{name}'.*({words})"):
        check()


def test_every_check_has_a_broken_part():
    every = {c.name for kind in KINDS for c in checks(kind, registry().names(kind)[0])}
    every |= {check.name for name in ("cfa", "auto") for check in checks("method", name)}
    assert every == {case.values[1] for case in BROKEN}


def test_an_object_that_is_not_registered_gets_every_check_but_saving():
    @attrs.frozen
    class Everyone:
        def select(self, context):
            return np.ones(len(context.labels), bool)

    found = list(checks("selector", Everyone()))
    for check in found:
        check()
    names = {check.name for check in found}
    assert names ^ {c.name for c in checks("selector", "all")} == {"survives_the_model_file"}


def test_settings_give_a_part_what_it_needs():
    part = {"name": "weighted", "weights": {"days": 2}}
    with pytest.raises(AssertionError, match="'days'"):
        next(checks("cost_model", part))()
    names = ("age", "kind", "lab", "assay", "noise", "scan")
    prices = {name: {"cost": 1, "days": at} for at, name in enumerate(names)}
    for check in checks("cost_model", part, settings={"prices": prices}):
        check()


def test_a_misspelt_kind_is_named():
    with pytest.raises(SettingError, match="Did you mean 'selector'"):
        next(checks("selecter", "all"))

"""With no goal, a rare class that the features can find is not given up on."""

import attrs
import numpy as np
import pytest

import costfa
from costfa._stats.rare_classes import balancing_costs
from costfa._storage.migrations import migrate
from worlds import auto, recall, world

GAPS = dict.fromkeys("abcd", 0.7)
RARE, NEW = world(1500, 0, GAPS, sick=0.04), world(6000, 1, GAPS, sick=0.04)


@pytest.fixture(scope="module")
def model():
    return auto(None).fit(*RARE)


def balanced_accuracy(model):
    given = model.predict(NEW[0])
    return (recall(given, NEW[1]) + recall(given, NEW[1], "well")) / 2


@pytest.mark.parametrize("method", ["auto", "frugal", "adaptive", "tree", "fixed-subset"])
def test_each_method_finds_a_rare_class_and_says_how(method, model):
    if method != "auto":
        learner = "logistic" if method == "fixed-subset" else None
        model = auto(None, method=method, learner=learner).fit(*RARE)
    assert balanced_accuracy(model) > 0.62
    summary, odds = model.summary(), (RARE[1] == "well").sum() / (RARE[1] == "sick").sum()
    assert summary["class_weights"] == pytest.approx({"sick": odds, "well": 1}, rel=0.1)
    assert summary["caveats"][0] in model.describe()


def test_a_stated_goal_keeps_its_meaning_and_no_goal_brings_the_weights_back(model):
    even = model.with_goal(error_cost=1000)
    assert even.summary()["class_weights"] is None
    assert (even.predict(NEW[0]) == NEW[1]).mean() > 0.95
    assert np.array_equal(even.with_goal().predict(NEW[0]), model.predict(NEW[0]))


def test_the_weights_outlast_saving_and_new_prices(model, tmp_path):
    costfa.save(model, tmp_path / "model")
    repriced = costfa.load(tmp_path / "model").with_prices(dict.fromkeys(GAPS, 2))
    assert repriced.summary()["class_weights"] == pytest.approx(model.summary()["class_weights"])


def test_a_model_of_an_earlier_release_takes_no_goal_as_it_did(model):
    manifest = {"format_version": 2, "policy": {}}
    migrate(manifest)
    old = attrs.evolve(model._trained, weighs_rare_classes=manifest["weighs_rare_classes"])
    again = model._copy(old, {}).with_goal()
    assert again.summary()["class_weights"] is None
    assert (again.predict(NEW[0]) == NEW[1]).mean() > 0.95


@pytest.mark.parametrize(("gap", "sick"), [(0, 0.04), (0.7, 0.25)], ids=["noise", "not rare"])
def test_other_problems_are_not_weighted(gap, sick):
    model = auto(None).fit(*world(600, 0, dict.fromkeys(GAPS, gap), sick))
    assert model.summary()["class_weights"] is None
    assert len(model.summary()["caveats"]) == (0 if gap else 1), "that the class is not found"
    assert gap or set(model.predict(NEW[0])) == {"well"}


def test_compare_claims_no_saving_by_giving_up_on_a_rare_class():
    quick = {"methods": ["csnb"], "folds": 3, "yardstick_learner": "logistic"}
    X, y = RARE[0][["a", "b"]], RARE[1]
    assert costfa.compare(X, y, **quick)._finding.pick is None
    priced = costfa.compare(X, y, error_cost={"sick": 960, "well": 40}, **quick)
    assert priced._finding.pick.mean("recall_sick") > 0.5


def test_only_the_rare_classes_that_are_found_are_weighted():
    truth = np.repeat([0, 1, 2, 3], [400, 200, 20, 10])
    labels = np.where(truth == 3, 0, truth)
    costs = balancing_costs(truth, np.ones(630), 4, lambda costs: labels)
    assert costs.max(axis=1).tolist() == [1, 2, 20, 1]

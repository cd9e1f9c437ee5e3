"""Paid models' answers count as votes, where cross-validation finds that they are."""

import numpy as np
import pandas as pd
import pytest

import costfa
from clinic import assert_same_decisions

LETTERS = np.array(list("ABCDEFGHIJ"))
MODELS = {"small": (1.0, 1), "large": (2.5, 10)}
PRICES = {
    f"{name}{suffix}": {"cost": price, "panel": f"{name}_call"}
    for name, (_, price) in MODELS.items()
    for suffix in ("", "_confidence")
}


def calls(n, seed):
    """Return each model's answer and its chance of knowing, and the labels."""
    rng, columns = np.random.default_rng(seed), {}
    y = rng.choice(LETTERS, n)
    for name, (skill, _) in MODELS.items():
        chance = 1 / (1 + np.exp(rng.normal(0, 2.5, n) - skill))
        columns[name] = np.where(rng.random(n) < chance, y, rng.choice([*LETTERS, "unparsed"], n))
        columns[f"{name}_confidence"] = np.log(chance)
    return pd.DataFrame(columns), y


NEW, TRUTH = calls(4000, 1)


@pytest.fixture(scope="module")
def model():
    return costfa.CostAwareClassifier(PRICES, error_cost=100).fit(*calls(200, 0))


def test_from_few_cases_it_comes_near_the_best_cascade_by_hand(model):
    is_surer = NEW["small_confidence"] > NEW["large_confidence"]
    both = np.where(is_surer, NEW["small"], NEW["large"])
    by_hand = []
    for cut in np.quantile(NEW["small_confidence"], np.linspace(0, 1, 21)):
        goes_on = NEW["small_confidence"] < cut
        labels = np.where(goes_on, both, NEW["small"])
        by_hand.append(1 + 10 * goes_on.mean() + 100 * np.mean(labels != TRUTH))
    decided = model.decide(NEW)
    assert decided.cost.mean() + 100 * np.mean(decided.label != TRUTH) < 1.1 * min(by_hand)


def test_votes_survive_the_model_file_and_decide_one_case_as_they_do_many(model, tmp_path):
    costfa.save(model, tmp_path / "m.costfa")
    decided = model.decide(NEW[:200])
    assert_same_decisions(costfa.load(tmp_path / "m.costfa").decide(NEW[:200]), decided)
    np.testing.assert_array_equal(model.predict_proba(NEW[:1]), decided.proba[:1])


def test_a_column_that_only_looks_like_a_vote_is_learnt_as_it_is():
    y = np.random.default_rng(0).integers(4, size=300)
    X = pd.DataFrame({"next": LETTERS[(y + 1) % 4]})
    fitted = costfa.CostAwareClassifier(error_cost=100).fit(X, LETTERS[y])
    assert fitted.score(X, LETTERS[y]) == 1

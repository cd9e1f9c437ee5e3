"""A model file holds nothing of the training cases in row order, and no case's extreme value."""

import io
from pathlib import Path

import numpy as np
import pytest

import costfa
from model_files import opened
from visits import FEATURES, independent

N = 400
X, Y = independent(N)
_RNG = np.random.default_rng(0)
X["d"] = np.exp(X["d"])
X = X.assign(
    stake=np.exp(_RNG.normal(5, 1, N)), weight=_RNG.uniform(1, 3, N), who=_RNG.permutation(N) // 2
)
PRICES = dict.fromkeys(FEATURES, 1)
METHODS = {
    "auto": {"error_cost": "stake"},
    "adaptive": {"error_cost": "stake"},
    "tree": {"error_cost": 100, "schema": {"ignore": ["stake"]}},
    "fixed-subset": {"error_cost": 100, "schema": {"ignore": ["stake"]}, "learner": "logistic"},
    "cfa": {"confidence": 0.7, "schema": {"ignore": ["stake"]}},
}


def fitted(method):
    model = costfa.CostAwareClassifier(PRICES, method=method, **METHODS[method])
    return model.fit(X, Y, sample_weight="weight", groups="who")


@pytest.fixture(scope="module", params=METHODS)
def stored(request, tmp_path_factory):
    model, path = fitted(request.param), tmp_path_factory.mktemp("stored") / "model"
    costfa.save(model, path)
    return model, path


def arrays(path):
    members = opened(path)[1]
    return [np.load(io.BytesIO(each)) for name, each in members.items() if name.endswith(".npy")]


def test_no_array_follows_the_rows(stored):
    model, path = stored
    private = [Y, *X.rank().to_numpy().T, model.training_bill_.bought.sum(axis=1)]
    by_case = [each for each in arrays(path) if N in each.shape]
    assert by_case
    for array in by_case:
        for line in np.moveaxis(array, array.shape.index(N), -1).reshape(-1, N).astype(float):
            if (np.diff(line) >= 0).all():  # sorted, and so no case's own
                continue
            likeness = [np.corrcoef(line, each)[0, 1] for each in private if np.ptp(each * 1)]
            assert np.abs(likeness).max() < 0.25


@pytest.mark.parametrize("stored", ["auto", "adaptive"], indirect=True)
def test_the_held_out_cases_do_not_say_which_rows_they_are(stored):
    model = costfa.load(stored[1])._fitted()
    policy = model.policy.result
    outcomes = policy.outcomes(model.context())
    assert np.mean(Y[outcomes.rows] == outcomes.truth) < 0.75
    # Yet each case keeps its own stake and weight.
    stakes = model.amounts["stake"][outcomes.rows]
    weights = outcomes.weights / outcomes.weights.max()
    scale = X["weight"].to_numpy()
    own = min(
        (np.abs(scale[:, None] - weights * top).argmin(axis=0) for top in scale),
        key=lambda rows: np.abs(scale[rows] / scale[rows].max() - weights).sum(),
    )
    assert (Y[own] == outcomes.truth).all()
    assert np.abs(np.log2(stakes / X["stake"].to_numpy()[own])).max() <= 0.25


@pytest.mark.parametrize("stored", ["auto", "adaptive"], indirect=True)
def test_no_extreme_value_is_kept(stored):
    extremes = X[[*FEATURES, "stake"]].agg(["min", "max"]).to_numpy().ravel()
    for array in arrays(stored[1]):
        assert not np.isclose(array.reshape(-1, 1), extremes, rtol=1e-7, atol=0).any()


def test_the_saved_model_is_the_same_model(stored, tmp_path):
    model, path = stored
    loaded, new = costfa.load(path), independent(200, seed=5)[0].assign(stake=X["stake"])
    new["d"] = np.exp(new["d"])
    assert loaded.summary() == model.summary()
    assert loaded.training_bill_.bought.sum(axis=0).tolist() == (
        model.training_bill_.bought.sum(axis=0).tolist()
    )
    if model.method in ("auto", "adaptive", "fixed-subset"):
        model, loaded = (each.with_goal(budget=1.5) for each in (model, loaded))
        assert loaded.summary() == model.summary()
    assert (loaded.decide(new).proba == model.decide(new).proba).all()


def test_an_older_model_s_two_engines_still_share_their_cases_when_it_is_saved_again(tmp_path):
    path = Path(__file__).parents[1] / "fixtures" / "models" / "method.auto.cost-column.costfa"
    costfa.save(costfa.load(path), tmp_path / "model")
    policy = costfa.load(tmp_path / "model")._fitted().policy.result
    cases = policy.plan.out_of_fold
    assert (cases.rows[policy.held] == policy.engine.rows).all()
    assert (cases.labels[policy.held] == policy.engine.truth).all()


@pytest.mark.parametrize(
    "name", ["auto.cost-column", "auto.not-ordered", "adaptive", "tree", "fixed-subset"]
)
def test_an_older_model_leaves_row_order_when_it_is_saved_again(name, tmp_path):
    old = costfa.load(Path(__file__).parents[1] / "fixtures" / "models" / f"method.{name}.costfa")
    costfa.save(old, tmp_path / "model")
    new = costfa.load(tmp_path / "model")
    before, after = (
        model.policy.result.outcomes(model.context()) for model in (old._fitted(), new._fitted())
    )
    assert (before.truth != after.truth).any()
    assert sorted(zip(before.truth, before.price, strict=True)) == sorted(
        zip(after.truth, after.price, strict=True)
    )
    for key in ("accuracy", "mean_price"):
        assert new.summary()["estimates"][key] == pytest.approx(old.summary()["estimates"][key])

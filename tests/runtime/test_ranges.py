"""A value far outside training's range is named, and an ordinary extreme is not."""

import numpy as np
import pandas as pd
import pytest

import costfa
from costfa._runtime.ranges import Range
from costfa.errors import CostfaWarning

USUAL = {"age": 50, "glucose": 140}
SLIPS = [("glucose", 7.8), ("glucose", -999), ("glucose", 9999), ("age", 650), ("age", -1)]


def patients(n, seed):
    rng = np.random.default_rng(seed)
    y = np.arange(n) % 2
    glucose = rng.lognormal(np.log(105 + 35 * y), 0.22)
    glucose[:3] = 0  # as old records write a test that failed
    return pd.DataFrame({"age": rng.integers(21, 82, n), "glucose": glucose}), y


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    prices = {"age": 0, "glucose": 1}
    fitted = costfa.CostAwareClassifier(prices, method="single-all", learner="logistic")
    costfa.save(fitted.fit(*patients(400, 0)), path := tmp_path_factory.mktemp("far") / "model")
    return costfa.load(path)


@pytest.mark.parametrize(("name", "value"), SLIPS)
def test_a_steps_result_and_its_explanation_name_the_value(model, name, value):
    named = f"'{name}' is {value}, where training had"
    with pytest.warns(CostfaWarning, match=named):
        decision = model.step(USUAL | {name: value})
    with pytest.warns(CostfaWarning, match=named):
        need = model.step(on_file={name: value})
    with pytest.warns(CostfaWarning, match=named):
        explanation = model.explain(USUAL | {name: value})
    for result in (decision, need, explanation.result):
        assert result.out_of_range == result.to_dict()["out_of_range"] == {name: value}
    assert named in str(explanation)


def test_ordinary_cases_name_nothing(model):
    assert model.decide(patients(2000, 1)[0]).out_of_range == {}
    assert "out_of_range" not in model.step(USUAL).to_dict()


@pytest.mark.parametrize(("name", "value"), SLIPS)
def test_a_batch_names_its_one_such_case(model, name, value):
    X = patients(30_000, 1)[0].astype(float)
    X.loc[29_000, name] = value
    with pytest.warns(CostfaWarning, match=rf"'{name}' is {value},.*\(case 29000\)"):
        marks = model.decide(X).out_of_range
    assert {key: np.flatnonzero(far).tolist() for key, far in marks.items()} == {name: [29_000]}


def test_a_file_is_named_without_its_folder(model, tmp_path):
    (tmp_path / "new.csv").write_text("age,glucose\n50,140\n650,140\n")
    with pytest.warns(CostfaWarning, match=r"\(new.csv, line 3\)"):
        model.decide(costfa.read_table(tmp_path / "new.csv"))


@pytest.mark.parametrize("rolling", [False, True])
def test_a_study_names_the_case(model, rolling, tmp_path):
    cases = pd.DataFrame({"age": [40, 60]}, ["p1", "p2"])
    study = costfa.Study.create(tmp_path, cases, model=model, rolling=rolling)
    study.ask()

    def finish():
        study.tell([("p1", "glucose", 120), ("p2", "glucose", 7.8)])
        study.ask()

    with pytest.warns(CostfaWarning, match=r"'glucose' is 7.8,.*\(case p2\)"):
        finish()


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, n: rng.normal(3.5, 1, n),
        lambda rng, n: rng.lognormal(0, 1.5, n),
        lambda rng, n: rng.pareto(1.5, n),
        lambda rng, n: rng.standard_t(2, n),
        lambda rng, n: rng.lognormal(6, 1, n) * (rng.random(n) < 0.05),
        lambda rng, n: rng.poisson(0.3, n) * 1.0,
    ],
)
def test_new_values_of_a_skewed_or_heavy_tailed_feature_are_seldom_far(draw):
    rng, shares = np.random.default_rng(0), []
    for _ in range(20):
        trained = Range.of(values := draw(rng, 500))
        assert not trained.far(values).any()
        shares.append(trained.far(draw(rng, 2000)).mean())
    assert np.mean(shares) < 0.001


def test_a_range_holds_no_cases_value():
    values = np.random.default_rng(0).lognormal(4, 0.3, 500)
    assert not np.isin(list(Range.of(values).export().values()), values).any()


def test_a_feature_that_varies_only_by_rounding_has_no_range():
    assert Range.of(np.array([0.1 + 0.2, 0.3] * 20)) is None

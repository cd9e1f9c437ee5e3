"""The export of a study's cases starts the same study again."""

import io

import numpy as np
import pandas as pd
import pytest

import costfa

pytestmark = pytest.mark.filterwarnings("ignore::costfa.errors.CostfaWarning")

PRICES = {"age": 0, "ct": {"cost": 9, "never": "pregnant", "cost_from": "ct_price"}}
SETTINGS = {"prices": PRICES, "error_cost": "amount", "learner": "logistic"}
RNG = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "age": RNG.integers(20, 90, 150),
        "amount": RNG.choice([100, 500], 150),
        "pregnant": RNG.random(150) < 0.3,
        "ct_price": RNG.choice([8.5, 9.5], 150),
        "patient": [f"p{row // 3}" for row in range(150)],
    }
)
Y = RNG.choice(["sick", "well"], 150)


def exported(study):
    return pd.read_csv(io.StringIO(study.export("cases")), index_col="id")


def test_it_keeps_the_columns_of_rules_prices_error_costs_and_groups(tmp_path):
    settings = SETTINGS | {"groups": "patient", "train_budget": 900}
    first = exported(costfa.Study.create(tmp_path / "first", X, Y, **settings))
    assert (first[X.columns].to_numpy() == X.to_numpy()).all()
    again = first.drop(columns="label"), first["label"]
    assert exported(costfa.Study.create(tmp_path / "again", *again, **settings)).equals(first)


@pytest.mark.parametrize("rolling", [False, True])
def test_a_study_that_decides_keeps_them_too(tmp_path, rolling):
    cases = X.drop(columns="patient")
    model = costfa.CostAwareClassifier(**SETTINGS).fit(
        cases.assign(ct=(Y == "sick") + X["age"] / 99), Y
    )
    first = exported(costfa.Study.create(tmp_path / "first", cases, model=model, rolling=rolling))
    assert (first.sort_index()[cases.columns].to_numpy() == cases.to_numpy()).all()
    costfa.Study.create(tmp_path / "again", first, model=model, rolling=rolling)

"""Values far from those in training are named, and ordinary new cases raise no alarm."""

import numpy as np
import pandas as pd
import pytest

import costfa
from clinic import Lab
from costfa.errors import CostfaWarning
from repeats import usually
from worlds import auto

PRICES = {"age": 0, "ward": 0, "tsh": 2, "debt": 0, "scan": 10}


def cases(n, seed, sick=0.3):
    rng = np.random.default_rng(seed)
    y = rng.random(n) < sick
    columns = {
        "age": rng.normal(50 + 5 * y, 10),
        "ward": rng.choice(["east", "west", "north"], n, p=[0.7, 0.25, 0.05]),
        "tsh": rng.lognormal(1.0 * y, 0.6),
        "debt": rng.lognormal(7, 0.5, n) * (rng.random(n) < 0.12),
        "scan": rng.normal(20 + 3 * y, 1),
    }
    return pd.DataFrame(columns), y


@pytest.fixture(scope="module", params=["auto", "cfa"])
def model(request, tmp_path_factory):
    goal = {"error_cost": 80} if request.param == "auto" else {"confidence": 0.9}
    path = tmp_path_factory.mktemp("drift") / "m"
    costfa.save(auto(PRICES, method=request.param, **goal).fit(*cases(1500, 0)), path)
    return costfa.load(path)


@pytest.mark.parametrize("sick", usually([0.1, 0.6], sweep=[0.1, 0.3, 0.6]))
def test_ordinary_batches_raise_no_alarm_however_the_policy_selects(model, sick):
    for seed, n in enumerate([1, 5, 30, *[200] * 10, 20_000], start=1):
        new = cases(n, seed, sick)[0]
        assert len(model.decide(new[["age"]], source=Lab(new))) == n


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("tsh", lambda X: X["tsh"] * 10),
        ("tsh", lambda X: X["tsh"] / 10),
        ("debt", lambda X: X["debt"] * 10),
        ("age", lambda X: X["scan"]),
        ("age", lambda X: X["age"].mask(X.index % 3 == 0)),
        ("ward", lambda X: "north"),
    ],
)
def test_a_wrong_unit_a_swapped_column_or_a_flood_of_blanks_is_named(model, name, change):
    with pytest.warns(CostfaWarning, match=f"far from .*'{name}' is") as caught:
        model.predict(cases(200, 1)[0].assign(**{name: change}))
    assert len(caught) == 1


def test_the_command_warns_once_and_can_write_the_probabilities(model, command):
    costfa.save(model, "m")
    (new := cases(300, 1)[0]).assign(tsh=new["tsh"] * 10).to_csv("new.csv", index=False)
    ran = command("predict", "m", "new.csv", "--proba", "--out", "o.csv")
    assert ran.err.count("'tsh' is over") == 1
    decided = pd.read_csv("o.csv")
    np.testing.assert_allclose(
        decided[["proba_False", "proba_True"]].max(axis=1), decided["confidence"]
    )


def test_the_summary_holds_no_case_s_own_value(model):
    tsh = model._fitted().histograms[2]
    assert len(tsh.edges) < 20
    assert not np.isin(tsh.edges, cases(1500, 0)[0]["tsh"]).any()

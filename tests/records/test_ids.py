"""Ids that repeat keep their rows together, and other columns do not."""

import numpy as np
import pandas as pd
import pytest

from costfa._estimators.training import set_up
from costfa._settings.settings import DEFAULTS
from costfa.errors import CostfaWarning, DataError

PATIENTS, VISITS = 200, 5
FEATURES = ["a", "b", "c", "d"]
PATIENT = np.random.default_rng(0).permutation(np.repeat(np.arange(PATIENTS), VISITS))
N = len(PATIENT)


def visits(noise=0.02):
    """Each patient keeps a label, and has much the same values at every visit."""
    rng = np.random.default_rng(1)
    sick = rng.random(PATIENTS) < 0.4
    usual = rng.normal(size=(PATIENTS, 4)) + 0.3 * sick[:, None]
    values = usual[PATIENT] + noise * rng.normal(size=(N, 4))
    return pd.DataFrame(values, columns=FEATURES), sick[PATIENT]


def independent(n):
    rng = np.random.default_rng(2)
    sick = rng.random(n) < 0.4
    return pd.DataFrame(rng.normal(size=(n, 4)) + 0.7 * sick[:, None], columns=FEATURES), sick


def groups_of(X, y, **given):
    ignored = [name for name in X.columns if name not in FEATURES]
    return set_up(DEFAULTS | {"schema": {"ignore": ignored}}, X, y, **given).context.groups


def are_the_same(groups, expected):
    return len(set(zip(groups, expected, strict=True))) == len(set(groups)) == len(set(expected))


@pytest.mark.parametrize("name", ["patient_id", "k7"])
@pytest.mark.parametrize(
    "ids",
    [PATIENT, 10_007.0 * PATIENT, [f"P{n}" for n in PATIENT], [f"{n:06}" for n in PATIENT]],
    ids=["counter", "floats", "text", "padded"],
)
@pytest.mark.parametrize("noise", [0.02, 1])
def test_an_ignored_id_keeps_its_rows_together(name, ids, noise):
    X, y = visits(noise)
    with pytest.warns(CostfaWarning, match=name):
        assert are_the_same(groups_of(X.assign(**{name: ids}), y), PATIENT)


@pytest.mark.parametrize("levels", [["who"], ["who", "turn"], [None]])
def test_so_does_an_id_in_the_index(levels):
    X, y = visits()
    keys = [PATIENT, np.arange(N) % 7][: len(levels)]
    X = X.set_index(keys).rename_axis(levels)
    with pytest.warns(CostfaWarning, match=levels[0] or "index"):
        assert are_the_same(groups_of(X, y), PATIENT)


def test_a_name_is_enough_and_a_blank_id_is_a_group_of_its_own():
    X, y = independent(N)
    ids = np.where(PATIENT < 150, PATIENT, np.nan)
    with pytest.warns(CostfaWarning, match="MRN"):
        groups = groups_of(X.assign(MRN=ids), y)
    assert are_the_same(groups, np.where(PATIENT < 150, PATIENT, 1000 + np.arange(N)))


def test_nested_ids_are_joined_and_one_that_only_crosses_is_left_out():
    X, y = visits()
    X = X.assign(doctor_id=np.arange(N) % 60, patient_id=PATIENT, family_id=PATIENT // 2)
    with pytest.warns(CostfaWarning, match="family_id"):
        assert are_the_same(groups_of(X, y), PATIENT // 2)


def test_crossing_ids_that_both_matter_are_refused_until_one_is_named():
    X, y = visits()
    rng = np.random.default_rng(3)
    device = rng.integers(100, size=N)
    X[["c", "d"]] = rng.normal(size=(100, 2))[device]
    X = X.assign(patient_id=PATIENT, device=[f"D{n}" for n in device])
    y = y | (device < 30)
    with pytest.raises(DataError, match="both look like ids"):
        groups_of(X, y)
    assert are_the_same(groups_of(X, y, groups="patient_id"), PATIENT)


@pytest.mark.parametrize("n", [150, 1500])
def test_what_is_not_an_id(n):
    X, y = independent(n)
    rng = np.random.default_rng(4)
    site, day = rng.integers(12, size=n), rng.integers(n // 5, size=n)
    X["a"] += site
    dates = pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D")
    X = X.assign(
        site_id=site,
        ward=[f"W{each}" for each in rng.integers(20, size=n) + 10 * y],
        age=(55 + 12 * X["b"]).round().astype(int),
        seen=dates,
        seen_text=dates.strftime("%Y-%m-%d"),
        seen_number=dates.strftime("%Y%m%d").astype(int),
        sodium=(140 + 4 * X["c"] + 30 * y).round(),
        lactate=X["d"].round(1).astype(str),
        code=[f"K{each}" for each in rng.integers(n // 4, size=n)],
        notes=[[each] for each in site],
    )
    X.index = np.arange(n) % (n // 2)  # as joining two frames leaves it
    assert groups_of(X, y) is None

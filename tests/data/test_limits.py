"""Results such as <0.01, and values that a float32 column has rounded."""

import numpy as np
import pandas as pd
import pytest

import costfa
from costfa._data.codebook import Coder
from costfa._data.schema import Schema
from costfa.errors import SourceError


def read(cells, schema=None):
    coder = Coder("x", Schema.parse(schema))
    values = coder.encode(np.array(cells, object), str).tolist()
    return coder.column.categories or values


def model(**settings):
    return costfa.CostAwareClassifier(method="single-all", learner="naive-bayes", **settings)


@pytest.mark.parametrize(
    ("text", "limit", "side"),
    [
        ("<0.01", 0.01, -1),
        ("< 0.010", 0.01, -1),
        (">500", 500, 1),
        (">=1.035", 1.035, 1),
        ("≤5", 5, -1),
        ("\uff1c5", 5, -1),
        ("<-30", -30, -1),
        (">0", 0, 1),
        (">10,000.0", 10_000, 1),
    ],
)
def test_a_limit_is_read_as_just_beyond_itself_even_in_float32(text, limit, side):
    value = read([text] * 9 + ["1.5"])[0]
    assert np.sign(np.float32(value) - np.float32(limit)) == side
    assert value == pytest.approx(limit, rel=1e-3, abs=1e-6)


@pytest.mark.parametrize(
    "bands", [["<40", "40-60", ">60"], ["<=50K", ">50K"], ["0"] * 50 + ["1-5", ">5", ">5", ">5"]]
)
def test_bands_stay_categories(bands):
    assert set(read(bands)) == set(bands)


def test_a_rule_covers_each_spelling_of_its_limit_and_a_star_covers_every_limit():
    cells = ["< 0.010", "<5", "≤7", ">9", "2.5"]
    assert read(cells, {"read_as": {"<*": 0, "<0.01": 0.005}}) == [0.005, 0, 0, 9.0009, 2.5]
    assert np.isnan(read(cells, {"missing": [">*"]})).tolist() == [False] * 3 + [True, False]


def test_a_sources_numbers_are_never_added_to_categories_that_were_limits():
    coder = Coder("x", Schema())
    coder.encode(np.array(["<1", ">5"], object), str)
    with pytest.raises(ValueError, match="was taken for categories"):
        coder.check(np.array(["2.5", "3.5"], object), str)


def test_one_error_lists_the_unreadable_values_of_every_feature(tmp_path):
    y = np.arange(80) % 2
    clean = pd.DataFrame({"a": np.arange(80) / 7, "b": np.arange(80) / 3})
    words = [f"flag{n}" for n in range(15)]
    X = clean.astype(object)
    X.loc[:7, "a"], X.loc[:6, "b"] = words[:8], words[8:]
    X.to_csv(path := tmp_path / "cases.csv", index=False)
    fitted = model().fit(clean, y)
    ways = [
        (lambda: costfa.read_table(path), words),
        (lambda: model().fit(X, y), words),
        (lambda: fitted.decide(X), words),
        (lambda: fitted.decide(X[[]], source=lambda cases, names: X.loc[cases, names]), words),
        (lambda: fitted.step(X.iloc[0].to_dict()), ["flag0", "flag8"]),
    ]
    for way, expected in ways:
        with pytest.raises((ValueError, SourceError)) as caught:
            way()
        assert [word for word in words if repr(word) in str(caught.value)] == expected


@pytest.mark.parametrize("trained_on", [np.float32, np.float64, str])
def test_float32_categories_and_codes_are_matched(trained_on):
    y = np.arange(60) % 2
    exact = pd.DataFrame({"sg": np.where(y, 1.005, 1.015), "ph": np.tile([-999.9, 5.5, 6.5], 20)})
    schema = {"categorical": ["sg"], "missing": [-999.9]}
    fitted = model(schema=schema).fit(exact.astype(trained_on), y)
    assert fitted._fitted().columns[0].categories == ("1.005", "1.015")
    expected, narrow = fitted.predict_proba(exact), exact.astype(np.float32)
    np.testing.assert_array_equal(fitted.predict_proba(narrow), expected)
    bought = fitted.decide(narrow[[]], source=lambda cases, names: narrow.loc[cases, names])
    np.testing.assert_array_equal(bought.proba, expected)
    np.testing.assert_allclose(fitted.step(narrow.iloc[0].to_dict()).proba, expected[0])
    np.testing.assert_allclose(fitted.step(dict(narrow.iloc[0])).proba, expected[0])

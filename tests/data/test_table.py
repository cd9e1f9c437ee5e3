"""What ``read_table`` returns goes where a frame would."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline

import costfa
from comparing import PRICES, cases
from costfa.errors import DataError

X, Y = cases(60)


@pytest.fixture
def table(tmp_path):
    X.to_csv(tmp_path / "cases.csv", index=False)
    return costfa.read_table(tmp_path / "cases.csv")


@pytest.mark.parametrize("rows", [slice(5, 20, 3), [7, 2, -1], np.arange(60) % 7 == 0])
def test_rows_are_picked_as_pandas_picks_them(rows, table):
    assert pd.DataFrame(table[rows].columns).to_dict("list") == X.iloc[rows].to_dict("list")


def test_it_holds_its_columns_names(table):
    assert list(table) == list(X)
    assert "dear" in table
    with pytest.raises(DataError, match="Did you mean 'dear'"):
        table["deer"]


def test_cross_validation_gives_what_it_gives_for_a_frame(table):
    classifier = costfa.CostAwareClassifier(PRICES, method="cfa")
    ours, theirs = (cross_val_predict(classifier, each, Y, cv=3) for each in (table, X))
    assert ours.tolist() == theirs.tolist()


def test_a_selector_can_hand_it_on_to_any_estimator(table):
    selector = costfa.CostAwareSelector(PRICES, orderer="cheapest-first", budget=1)
    pipeline = make_pipeline(selector.set_params(learner="naive-bayes"), LogisticRegression())
    alone = LogisticRegression().fit(X[["age", "cheap"]], Y)
    np.testing.assert_allclose(pipeline.fit(table, Y)[-1].coef_, alone.coef_)


def test_it_can_be_the_price_list(table, tmp_path):
    pd.Series(PRICES, name="cost").rename_axis("feature").to_csv(tmp_path / "prices.csv")
    prices = costfa.read_table(tmp_path / "prices.csv")
    classifier = costfa.CostAwareClassifier(prices, method="single-all").fit(table, Y)
    assert classifier.training_bill_.total == len(Y) * sum(PRICES.values())


def fitted():
    return costfa.CostAwareClassifier(PRICES, method="single-all", learner="naive-bayes")


def unreadable_frames():
    """Yield the cases with a column "extra" that is repeated, or that Python cannot hold."""
    arrow, ones = pa.Table.from_pandas(X), [np.ones(len(X))]
    until = np.full(len(X), np.datetime64("10000-01-01", "s"))
    yield arrow.append_column("extra", ones).append_column("extra", ones)
    yield pd.concat([X, *[pd.Series(ones[0], name="extra")] * 2], axis="columns")
    yield (dated := arrow.append_column("extra", [until]))
    yield dated.to_batches()[0]
    yield pl.from_arrow(dated)
    yield dated.to_pandas(types_mapper=pd.ArrowDtype)


def test_a_column_that_cannot_be_read_matters_only_if_it_is_used():
    expected = fitted().fit(X, Y).predict_proba(X)
    for frame in unreadable_frames():
        model = fitted().set_params(schema={"ignore": ["extra"]}).fit(frame, Y)
        np.testing.assert_allclose(model.predict_proba(frame), expected)
        with pytest.raises(DataError, match="'extra'"):
            fitted().set_params(prices=PRICES | {"extra": 1}).fit(frame, Y)


@pytest.mark.parametrize("named_in", ["index", "column", "ids"])
def test_a_frames_last_row_of_totals_is_no_case(named_in, tmp_path):
    names = [*map(str, range(len(X))), "Total"]
    frame = pd.concat([X, X.sum(numeric_only=True).to_frame().T], ignore_index=True)
    ids = names if named_in == "ids" else None
    if named_in == "index":
        frame.index = names
    elif named_in == "column":
        frame["name"] = names
    model = fitted().set_params(schema={"ignore": ["name"]} if named_in == "column" else None)
    model.fit(frame, [*Y, None], ids=ids, sample_weight=[1] * len(frame))
    expected, decisions = fitted().fit(X, Y).decide(X), model.decide(frame, ids=ids)
    np.testing.assert_allclose(decisions.proba, expected.proba)
    assert (len(decisions.to_frame()), decisions.bill.total) == (len(X), expected.bill.total)


def test_a_category_named_total_is_a_case():
    frame = X.assign(repair=["Partial", "Total"] * (len(X) // 2))
    assert len(fitted().fit(X, Y).predict(frame)) == len(X)

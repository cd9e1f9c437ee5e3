"""How a model reads the values of a frame or of ``step``, and what it warns of."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression

import costfa
from clinic import Lab, assert_same_decisions, cfa
from costfa._compose.registry import registry
from costfa.errors import CostfaWarning, DataError

pytestmark = pytest.mark.filterwarnings("ignore:The goal is not met")

Y = np.array(["sick", "well"] * 30)
SMOKER = pd.DataFrame({"smoker": ["yes", "no"] * 30})
DOSE = np.where(Y == "sick", 2000, 1000) + 7.5 * np.arange(60)


def once(call, *arguments, match, **keywords):
    with pytest.warns(CostfaWarning, match=match) as caught:
        result = call(*arguments, **keywords)
    assert len(caught) == 1
    return result


@pytest.mark.parametrize("learner", [*registry().names("learner"), LogisticRegression()], ids=str)
@pytest.mark.filterwarnings("ignore:Some values are far")
def test_an_unseen_category_gives_what_a_blank_gives(learner):
    X = SMOKER.mask(np.arange(60)[:, None] < 4)
    model = cfa([1], learner=learner).fit(X, Y)
    unseen = once(model.decide, X.assign(smoker="Y"), match="'Y' in 'smoker'")
    assert_same_decisions(unseen, model.decide(X.assign(smoker=None)))


@pytest.mark.parametrize("method", ["auto", "cfa", "csnb"])
def test_where_training_saw_no_blank_every_way_in_stops_and_warns_once(method):
    model = cfa([1], method=method).fit(SMOKER, Y)
    new = SMOKER[:3].assign(smoker="Y")
    both = "'Y' in 'smoker'.*unavailable"
    blank = once(model.decide, new.assign(smoker=None), match="3 cases.*'smoker'")
    assert (set(blank.reason), set(blank.confidence)) == ({"unavailable"}, {0.5})
    assert_same_decisions(once(model.decide, new, match=both), blank)
    assert_same_decisions(once(model.decide, new[[]], source=Lab(new), match=both), blank)
    assert once(model.predict, new, match=both).tolist() == blank.label.tolist()
    assert once(model.step, {"smoker": "Y"}, match=both).reason == "unavailable"
    assert once(model.step, on_file={"smoker": "Y"}, match="'Y'").features == ["smoker"]
    once(model.step, on_file={"smoker": "Y"}, unavailable=["smoker"], match="'Y'")
    assert model.predict(SMOKER).tolist() == Y.tolist()  # and the next call is silent


def test_a_study_warns_of_an_unseen_category_on_file(tmp_path):
    model = cfa([1]).fit(SMOKER, Y)
    study = costfa.Study.create(tmp_path / "s", pd.DataFrame({"smoker": ["Y"]}), model=model)
    (line,) = study.ask()
    with pytest.warns(CostfaWarning, match="'Y' in 'smoker'"):  # noqa: PT031
        study.tell([(line.id, line.feature, "yes")])
        study.ask()


@pytest.mark.parametrize(("known", "other"), [("CcDee", "CCDee"), ("250.1", "250.10")])
@pytest.mark.parametrize("by", ["schema", "dtype"])
def test_a_declared_category_is_matched_as_written(known, other, by, tmp_path):
    X = pd.DataFrame({"code": [known, "401.9"] * 30}, dtype="category" if by == "dtype" else object)
    model = cfa([1], schema={"categorical": "code"} if by == "schema" else None).fit(X, Y)
    costfa.save(model, tmp_path / "model")
    for each in (model, costfa.load(tmp_path / "model")):
        assert each.step({"code": known}).label == "sick"
        assert once(each.step, {"code": other}, match=f"'{other}' in").reason == "unavailable"


@pytest.mark.parametrize(
    ("codes", "new"), [([1.02, 2.0], "1.020"), (["1", "2"], "1.0"), (["1.020", "2"], 1.02)]
)
def test_a_declared_code_that_is_a_number_on_either_side_is_matched_by_value(codes, new):
    model = cfa([1], schema={"categorical": "code"}).fit(pd.DataFrame({"code": codes * 30}), Y)
    assert model.step({"code": new}).label == "sick"


def test_na_is_a_category_only_to_a_model_that_has_it():
    declared = cfa([1], schema={"categorical": "smoker"}).fit(SMOKER.replace("yes", "NA"), Y)
    assert declared.step({"smoker": "NA"}).label == "sick"
    model = cfa([1]).fit(SMOKER.mask(np.arange(60)[:, None] < 4), Y)
    assert model.step({"smoker": "NA"}).confidence == model.step({"smoker": None}).confidence


@pytest.mark.parametrize(
    "written",
    [
        "{:,.1f}".format,
        "${:,.2f}".format,
        lambda n: f"{n:_.1f}".replace(".", ",").replace("_", "."),
    ],
)
def test_numbers_written_as_text_are_read_as_a_files_are(written, in_library):
    plain, text = pd.DataFrame({"dose": DOSE}), pd.DataFrame({"dose": list(map(written, DOSE))})
    expected = cfa([1]).fit(plain, Y).decide(plain)
    model = cfa({"dose": 1}).fit(in_library(text), Y)
    assert_same_decisions(model.decide(in_library(text)), expected)
    assert model.step({"dose": text.dose[0]}).confidence == pytest.approx(expected.confidence[0])


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([f"{n:,.0f}" for n in DOSE], "'2,000', which may mean 2000 or 2.000"),
        ([f"{n} mg" for n in DOSE], "with a unit, such as '2000.0 mg'"),
        (["€5", *(f"${n}" for n in DOSE[1:])], r"'€5', but other values are in \$"),
        (["1,5", "1,250", *map(str, DOSE[2:])], "'1,250', which may mean"),
    ],
)
def test_text_that_leaves_a_number_in_doubt_is_named(cells, message):
    with pytest.raises(DataError, match=message):
        cfa([1]).fit(pd.DataFrame({"dose": cells}), Y)
    with pytest.raises(DataError, match=cells[1] if "mg" in cells[1] else "may mean"):
        cfa([1]).fit(DOSE[:, None], Y).step({"x0": cells[1] if "mg" in cells[1] else "1,234"})


@pytest.mark.parametrize(
    ("name", "cells", "message"),
    [
        ("name", [f"P{n}" for n in range(60)], "looks like an id"),
        ("seen", ["2024-01-05", "2024-02-06", "2024-03-07"] * 20, "holds dates"),
    ],
)
def test_fit_refuses_a_column_that_is_no_feature_unless_it_is_declared(name, cells, message):
    X = SMOKER.assign(**{name: cells})
    with pytest.raises(DataError, match=f"'{name}' {message}"):
        cfa([1, 5]).fit(X, Y)
    cfa([1, 5], schema={"categorical": name}).fit(X, Y)


def test_a_number_that_is_named_like_an_id_is_refused_even_with_a_price():
    X = SMOKER.assign(patient_id=np.arange(60) * 3)
    for prices in ([1, 5], None):
        with pytest.raises(DataError, match="'patient_id' looks like an id"):
            cfa(prices).fit(X, Y)


def test_polars_128_bit_integers_serve_as_values_labels_and_ids():
    plain = pl.DataFrame({"dose": [None, *DOSE[1:].astype(int).tolist()]})
    wide, y = plain.cast(pl.Int128), pl.Series(Y == "sick").cast(pl.Int128)
    ids = pl.Series([2**100 + n for n in range(60)], dtype=pl.Int128)
    model = cfa([1]).fit(wide, y)
    expected = cfa([1]).fit(plain, y.cast(pl.Int64)).decide(plain)
    assert_same_decisions(model.decide(wide), expected)
    shuffled = wide.with_columns(id=ids).reverse()
    decisions = model.decide(np.empty((60, 0)), ids=ids, source=lambda *_: shuffled)
    assert_same_decisions(decisions, expected)
    assert decisions.to_frame()["id"].to_list() == ids.to_list()
    assert costfa.total_cost_scorer(0)(model, wide, y) == -1


def test_long_codes_beside_a_blank_stay_apart(in_library):
    X = pd.DataFrame({"code": pd.array([None, *[2**60, 2**60 + 1] * 30][:60], "Int64")})
    X = in_library(X.astype(object) if isinstance(in_library(X), np.ndarray) else X)
    model = cfa({"code": 1}, schema={"categorical": "code"}).fit(X, Y)
    assert model.predict(X)[1:].tolist() == Y[1:].tolist()


def test_a_saved_model_still_reads_an_unseen_category_as_a_blank(tmp_path):
    costfa.save(cfa([1]).fit(SMOKER, Y), tmp_path / "model")
    model = costfa.load(tmp_path / "model")
    assert once(model.step, {"smoker": "Y"}, match="'Y'").reason == "unavailable"


def test_where_training_had_many_rare_categories_a_new_one_stays_on_the_plan():
    rng = np.random.default_rng(0)
    sick = rng.random(400) < 0.5
    towns = [f"town {number}" for number in rng.zipf(1.7, 400)]
    X = pd.DataFrame({"town": towns, "test": rng.normal(4 * sick)})
    model = costfa.CostAwareClassifier({"town": 0, "test": 1}, error_cost=100).fit(X, sick)
    usual = model.decide(X[:40])
    new = once(model.decide, X[:40].assign(town="elsewhere"), match="'elsewhere' in 'town'")
    assert new.reason.tolist() == usual.reason.tolist()
    assert new.confidence.mean() == pytest.approx(usual.confidence.mean(), abs=0.02)

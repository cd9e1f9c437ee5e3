"""LightGBM and CatBoost, by name and as a user's own objects."""

import sys
import zipfile

import catboost
import lightgbm
import numpy as np
import pytest

import costfa
from clinic import assert_same_decisions, cfa, patients
from costfa.errors import ModelFileError, SettingError

X, Y = patients(300, blanks=0.05)
OBJECTS = {
    "lightgbm": lambda **more: lightgbm.LGBMClassifier(n_estimators=15, num_leaves=4, **more),
    "catboost": lambda **more: catboost.CatBoostClassifier(iterations=15, depth=3, **more),
}
pytestmark = pytest.mark.filterwarnings("ignore:The goal is not met")


@pytest.mark.parametrize("library", OBJECTS)
def test_a_users_classifier_is_saved_without_a_pickle(library, tmp_path):
    model = cfa(learner=OBJECTS[library]()).fit(X, Y)
    costfa.save(model, tmp_path / "m")
    loaded = costfa.load(tmp_path / "m")
    assert_same_decisions(model.decide(X), loaded.decide(X))
    assert loaded.learner["name"] == library
    with zipfile.ZipFile(tmp_path / "m") as file:
        starts = {file.read(name)[:4] for name in file.namelist() if name.endswith(".bin")}
    assert starts == {b"tree" if library == "lightgbm" else b"CBM1"}


@pytest.mark.parametrize("library", OBJECTS)
def test_it_gives_what_the_library_gives(library):
    numbers, own = X.drop(columns="ward"), {"verbose": -1 if library == "lightgbm" else 0}
    own |= {"allow_writing_files": False} if library == "catboost" else {}
    theirs = OBJECTS[library](random_state=0, **own).fit(
        numbers.to_numpy(), Y, sample_weight=np.ones(len(Y))
    )
    learner, real_blanks = OBJECTS[library](random_state=0), {"not_ordered": []}
    ours = cfa(None, method="single-all", learner=learner, schema=real_blanks).fit(numbers, Y)
    if library == "lightgbm":
        sick = 1 - theirs.booster_.predict(numbers.to_numpy())
    else:
        sick = theirs.predict_proba(numbers.to_numpy())[:, 0]
    np.testing.assert_allclose(ours.predict_proba(numbers)[:, 0], sick, atol=1e-6)


@pytest.mark.parametrize(
    ("library", "key"), [("lightgbm", "class_weight"), ("catboost", "class_weights")]
)
def test_class_weights_go_by_the_users_labels(library, key):
    def share(weights):
        learner = OBJECTS[library](**{key: weights})
        return np.mean(
            cfa(None, method="single-all", learner=learner).fit(X[["age"]], Y).predict(X) == "sick"
        )

    assert share({"sick": 20, "well": 1}) > 0.9 > 0.1 > share({"sick": 1, "well": 20})
    with pytest.raises(SettingError, match="'ill', which is not a class"):
        share({"ill": 20})


@pytest.mark.parametrize("library", OBJECTS)
def test_loading_without_the_library_says_what_to_install(library, tmp_path, monkeypatch):
    costfa.save(cfa(learner=OBJECTS[library]()).fit(X, Y), tmp_path / "m")
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(ModelFileError, match=f"Install or reinstall the package '{library}'"):
        costfa.load(tmp_path / "m")

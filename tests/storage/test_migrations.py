"""Older files are converted at load. tests/test_fixtures.py checks that they decide as they did."""

import io
import json
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
import xgboost

import costfa
import kept
from costfa._compose.registry import registry
from costfa.errors import DataError, ModelFileError
from costfa.plugin import Saved
from costfa_plugins import migrations
from costfa_plugins.learners.boosted import XGBoost
from model_files import opened, rewrite

MODELS = kept.HOME / "models"


@pytest.mark.parametrize(("kind", "name"), kept.shipped())
def test_every_shipped_part_has_a_migration_from_each_older_version(kind, name):
    factory = registry().find(kind, name).load()
    older = range(1, getattr(factory, "state_version", 1))
    assert list(getattr(factory, "state_migrations", {})) == list(older)


@pytest.mark.parametrize("name", ["learner.xgboost", "learner.xgboost.three-classes"])
def test_a_booster_on_scaled_values_answers_alike_on_ranks_even_beside_each_cut(name):
    manifest, members = opened(MODELS / f"{name}.costfa")
    stages = manifest["policy"]["$part"]["state"]["stages"]
    states = [stage["model"]["predictor"]["$part"]["state"] for stage in stages]
    packed = max(states, key=lambda state: len(members[state["booster"]["$bytes"]]))
    old = {k: np.load(io.BytesIO(members[packed[k]["$array"]])) for k in ("origin", "unit", "fill")}
    old |= {"n_classes": packed["n_classes"], "booster": members[packed["booster"]["$bytes"]]}
    new = migrations.XGBOOST[2](old)

    cuts, rng = new["cuts"], np.random.default_rng(0)
    near = [*cuts, *np.nextafter(cuts, -np.inf), -1e30, 1e30, np.nan]
    values = rng.choice(near, (5000, len(old["fill"])))
    is_category = np.array(json.loads(old["booster"])["learner"]["feature_types"]) == "c"
    values[:, is_category] = rng.integers(3, size=(len(values), is_category.sum()))
    scaled = (np.where(np.isnan(values), old["fill"], values) - old["origin"]) / old["unit"]
    booster = xgboost.Booster(model_file=bytearray(old["booster"]))
    expected = booster.inplace_predict(scaled.astype(np.float32), predict_type="margin")

    found = XGBoost.restore(Saved(new)).margins(values)
    assert len(np.unique(expected)) > 5
    np.testing.assert_array_equal(found[:, 1] if expected.ndim == 1 else found, expected)


def adaptive_tuning(manifest):
    return manifest["policy"]["$part"]["state"]["engine"]["offers"]["tuning"]


@pytest.fixture
def adaptive(tmp_path):
    """An older model of the adaptive engine, saved again in today's format."""
    costfa.save(costfa.load(MODELS / "method.adaptive.costfa"), tmp_path / "model")
    return tmp_path / "model"


@pytest.mark.filterwarnings("ignore::costfa.errors.CostfaWarning")
def test_new_goals_and_prices_are_solved_with_the_constants_in_the_file(adaptive):
    def spending():
        model = costfa.load(adaptive).with_prices(kept.NEW_PRICES).with_goal(budget=4)
        return model.decide(kept.cases()[: kept.TRAINING]).cost.mean()

    before = spending()
    rewrite(adaptive, lambda manifest: adaptive_tuning(manifest).update(budget_z=50.0))
    assert spending() < before


@pytest.mark.parametrize("change", [{"batches": []}, {"batches": [0.5]}, {"budget_z": -1.0}])
def test_a_damaged_constant_is_refused(change, adaptive):
    rewrite(adaptive, lambda manifest: adaptive_tuning(manifest).update(change))
    with pytest.raises(ModelFileError, match="is damaged"):
        costfa.load(adaptive)


@pytest.fixture
def ledger(tmp_path):
    """The ledger of a study of format 1."""
    folder = shutil.copytree(kept.HOME / "studies" / "panels-training-format-1", tmp_path / "s")
    return folder / "ledger.sqlite"


def version_of(ledger):
    with closing(sqlite3.connect(ledger)) as connection:
        return connection.execute("PRAGMA user_version").fetchone()[0]


def test_an_older_ledger_is_left_alone_by_reading_and_converted_by_the_first_change(ledger):
    content, study = ledger.read_bytes(), costfa.Study(ledger.parent)
    history = study.export("ledger")
    assert ledger.read_bytes() == content
    study.tell([kept.result(kept.cases(), study.ask()[0])])
    assert version_of(ledger) == 2
    assert costfa.Study(ledger.parent).export("ledger").startswith(history)


def test_an_altered_older_ledger_is_not_sealed_again(ledger):
    study = costfa.Study(ledger.parent)
    with closing(sqlite3.connect(ledger)) as connection, connection:
        connection.execute("UPDATE lines SET price = '0' WHERE number = 1")
    with pytest.raises(DataError, match="altered"):
        study.ask()
    assert version_of(ledger) == 1

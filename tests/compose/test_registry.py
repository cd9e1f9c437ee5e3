"""Plugins that are really installed, and really broken."""

import pytest

import costfa
from clinic import assert_same_decisions, cfa, patients
from costfa._compose.parts import resolve
from costfa._compose.registry import KINDS, registry
from costfa.errors import ModelFileError, PluginError, SettingError

pytestmark = pytest.mark.filterwarnings("ignore:The goal is not met")

LEARNER = """
import numpy as np

class Shares:
    def __init__(self, shares):
        self.shares = shares
    def predict_proba(self, values):
        return np.tile(self.shares, (len(values), 1))
    def export(self):
        return {"shares": self.shares}

class Prior:
    def __init__(self, extra: float = 0):
        self.extra = extra
    def fit(self, context):
        return Shares(np.bincount(context.labels) + [self.extra, 0.0])
    @staticmethod
    def restore(saved):
        return Shares(saved.floats("shares", [None]))

@hookimpl
def costfa_learners():
    return [Part("prior", "The classes' shares", Prior)]
"""


def offering(part, hook="costfa_learners"):
    return f"@hookimpl\ndef {hook}():\n    return [{part}]"


def test_every_shipped_part_loads_and_fits_its_protocol():
    assert registry().failures == {}
    for kind in KINDS:
        assert registry().names(kind)
        for name in registry().names(kind):
            assert callable(registry().find(kind, name).load())
    assert all(resolve("method", name).part.honours for name in registry().names("method"))


def test_a_strangers_part_takes_options_trains_and_is_saved(install_plugin, tmp_path):
    install_plugin("priors", LEARNER)
    X, y = patients()
    costfa.save(ours := cfa(learner={"name": "prior", "extra": 120}).fit(X, y), tmp_path / "m")
    assert ours.predict_proba(X[:1]).tolist() == [[0.75, 0.25]]
    assert_same_decisions(costfa.load(tmp_path / "m").decide(X), ours.decide(X))


def test_a_part_is_told_the_version_of_an_older_state(install_plugin, tmp_path):
    uninstall = install_plugin("priors", LEARNER)
    X, y = patients()
    costfa.save(ours := cfa(learner="prior").fit(X, y), old := tmp_path / "old")
    uninstall()
    later = (
        LEARNER.replace('{"shares":', '{"counts":')
        .replace('floats("shares"', 'floats({1: "shares", 2: "counts"}[saved.version]')
        .replace("class Prior:", "class Prior:\n    state_version = 2")
    )
    install_plugin("priors", later)
    costfa.save(costfa.load(old), new := tmp_path / "new")
    for path in (old, new):
        assert_same_decisions(costfa.load(path).decide(X), ours.decide(X))


def test_an_older_state_goes_through_each_of_the_parts_migrations(install_plugin, tmp_path):
    uninstall = install_plugin("priors", LEARNER)
    X, y = patients()
    costfa.save(ours := cfa(learner="prior").fit(X, y), old := tmp_path / "old")
    uninstall()
    declared = """class Prior:
    state_version = 3
    state_migrations = {
        1: lambda state: {"backwards": state["shares"][::-1]},
        2: lambda state: {"counts": state["backwards"][::-1]},
    }"""
    later = LEARNER.replace('"shares"', '"counts"').replace("class Prior:", declared)
    install_plugin("priors", later)
    costfa.save(costfa.load(old), new := tmp_path / "new")
    for path in (old, new):
        assert_same_decisions(costfa.load(path).decide(X), ours.decide(X))


@pytest.mark.parametrize("state", ["[self.shares]", '{"shares": self.shares, (0, 1): 2}'])
def test_a_state_that_could_not_be_read_back_is_not_saved(state, install_plugin, tmp_path):
    install_plugin("priors", LEARNER.replace('{"shares": self.shares}', state))
    with pytest.raises(ModelFileError, match="learner 'prior' works only in memory"):
        costfa.save(cfa(learner="prior").fit(*patients()), tmp_path / "m")
    assert not (tmp_path / "m").exists()


def test_a_part_that_cannot_export_works_in_memory_and_is_refused_by_name(install_plugin, tmp_path):
    install_plugin("priors", LEARNER.replace("def export", "def no_export"))
    ours = cfa(learner="prior").fit(*patients())
    with pytest.raises(ModelFileError, match="learner 'prior' works only in memory"):
        costfa.save(ours, tmp_path / "m")


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("def (", "SyntaxError"),
        ("raise SystemExit(3)", "SystemExit"),
        ("def costfa_learners(): return []", "It has no hook"),
        ("@hookimpl\ndef costfa_learners(extra): return []", "extra"),
        (offering("1 / 0"), "ZeroDivisionError"),
        (offering("'a name'"), "list of costfa.plugin.Part"),
        (offering("", "costfa_lerners"), "Did you mean 'costfa_learners'"),
    ],
)
def test_a_plugin_that_fails_to_register_stops_no_other(code, reason, install_plugin):
    install_plugin("priors", LEARNER)
    install_plugin("broken", code)
    ((plugin, failure),) = registry().failures.items()
    assert plugin.startswith("broken")
    assert reason in failure
    assert {"prior", "naive-bayes"} <= set(registry().names("learner"))
    with pytest.raises(SettingError, match=r"no learner 'its-own'.*broken.*failed to load"):
        resolve("learner", "its-own")


@pytest.mark.parametrize(
    ("factory", "message"),
    [
        ("'no_such_module:Learner'", "'odd' failed to load.*Reinstall or upgrade oddities"),
        ("None", "factory of the learner 'odd'"),
        ("lambda: __import__('no_such_module')", "learner 'odd' failed with ModuleNotFoundError"),
        ("lambda: 5", "learner 'odd' has no method 'fit'"),
    ],
)
def test_a_part_that_cannot_be_made_fails_only_when_used(factory, message, install_plugin):
    install_plugin("oddities", offering(f"Part('odd', '', {factory})"))
    assert resolve("learner", "j48").name == "j48"
    with pytest.raises(PluginError, match=message):
        resolve("learner", "odd")


def test_a_clash_with_a_default_that_is_not_used_stops_no_save(install_plugin, tmp_path):
    install_plugin("clashing", offering("Part('grouped', '', object)", "costfa_cost_models"))
    costfa.save(cfa(cost_model="per-feature").fit(*patients()), tmp_path / "m")
    assert costfa.load(tmp_path / "m").cost_model == "per-feature"

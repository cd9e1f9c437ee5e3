"""Everything that lists the settings agrees with their one declaration."""

import inspect
import itertools
import json
import re
from pathlib import Path

import attrs
import pytest
import typer

import costfa
from clinic import PRICES, patients
from costfa._certify.constraints import MEASURES
from costfa._cli.app import app
from costfa._cli.compare import SweepFlags
from costfa._cli.settings import SettingFlags
from costfa._compare.contenders import sweep
from costfa._goals.goals import parse_goal
from costfa._settings.settings import CERTIFIED, DEFAULTS, GOALS, SETTINGS
from costfa.errors import SettingError
from costfa.plugin import Goal

CLASSES = ("sick", "well")
OF_SELECTOR = {name for name, each in SETTINGS.items() if each.in_selector}


def defaults(estimator):
    return {name: each.default for name, each in inspect.signature(estimator).parameters.items()}


def test_the_estimators_take_the_settings_with_their_defaults():
    assert defaults(costfa.CostAwareClassifier) == DEFAULTS
    shared = {name: DEFAULTS[name] for name in OF_SELECTOR}
    assert defaults(costfa.CostAwareSelector) == shared | {"orderer": "fcs-rf"}


@pytest.mark.parametrize("estimator", [costfa.CostAwareClassifier, costfa.CostAwareSelector])
def test_the_estimators_keep_and_describe_each_setting(estimator):
    given = {name: object() for name in defaults(estimator)}
    assert vars(estimator(**given)) == given
    assert given.keys() <= set(re.findall(r"\w+", estimator.__doc__))


def test_the_manual_has_each_key():
    page = (Path(__file__).parents[2] / "docs" / "configuration.md").read_text()
    assert [name for name in SETTINGS if f"`{name}`" not in page] == []


def test_a_plugin_sees_each_goal_and_each_certified_goal_has_a_measure():
    assert attrs.fields_dict(Goal).keys() == {
        *GOALS,
        "risk",
        "weighs_rare_classes",
        "has_reference",
    }
    assert MEASURES.keys() == set(CERTIFIED)


def test_rivals_and_needs_name_goals():
    for each in SETTINGS.values():
        assert set(each.rivals) <= set(GOALS)
        assert set(each.needs) <= {*GOALS, "certified"}


@pytest.mark.parametrize(
    ("words", "names"),
    [
        ("fit", set(SETTINGS)),
        ("study init", set(SETTINGS)),
        ("compare", set(SETTINGS) - {"method"} | {"methods"}),
        ("select", OF_SELECTOR),
    ],
)
def test_a_command_has_the_flag_of_each_setting(words, names):
    command = typer.main.get_command(app)
    for word in words.split():
        command = command.commands[word]
    flags = {each.opts[0].removeprefix("--").replace("-", "_") for each in command.params}
    assert flags & {*SETTINGS, "methods"} == names


# An example of each goal: its setting, its value, and its flag's text.
EXAMPLES = {
    "confidence": ("confidence", 0.8, "0.8"),
    "error_cost": ("error_cost", 50, "50"),
    "cost column": ("error_cost", "amount", "amount"),
    "budget": ("budget", 3, "3"),
    "max_alert_rate": ("max_alert_rate", {"sick": 0.1}, "sick=0.1"),
    "refer_cost": ("refer_cost", 4, "4"),
    "objective": ("objective", "probability", "probability"),
} | {
    name: (name, {"sick": 0.7}, "sick=0.7") if SETTINGS[name].by_class else (name, 0.7, "0.7")
    for name in CERTIFIED
}
# The pairs that the manual allows, written out apart from the settings' own rivals.
TOGETHER = [
    {"error_cost", "refer_cost", *CERTIFIED},
    {"error_cost", "refer_cost", "budget"},
    {"cost column", "refer_cost"},
    {"objective", "budget"},
    {"max_alert_rate", "error_cost", "budget"},
]
PAIRS = [(a, b) for a, b in itertools.permutations(EXAMPLES, 2) if EXAMPLES[a][0] != EXAMPLES[b][0]]


def go_together(*names):
    return any(set(names) <= each for each in TOGETHER)


def from_flags(group, tmp_path, config, **flags):
    lines = [f"{name} = {json.dumps(value).replace(':', ' =')}" for name, value in config.items()]
    (tmp_path / "recipe.toml").write_text("\n".join(lines))
    settings = group(config=str(tmp_path / "recipe.toml"), **flags).settings()
    assert settings.pop("schema") is None
    return settings


def test_there_is_an_example_of_each_goal():
    assert {name for name, _, _ in EXAMPLES.values()} == set(GOALS)


@pytest.mark.parametrize(("in_file", "by_flag"), PAIRS)
def test_a_flag_replaces_just_the_goals_that_it_cannot_go_with(in_file, by_flag, tmp_path):
    (old, old_value, _), (new, new_value, text) = EXAMPLES[in_file], EXAMPLES[by_flag]
    both = {old: old_value, new: new_value}
    found = from_flags(SettingFlags, tmp_path, {old: old_value}, **{new: text})
    if go_together(in_file, by_flag):
        assert found == both
        parse_goal({"error_cost": 9} | both if "refer_cost" in both else both, CLASSES)
    else:
        assert found == {new: new_value}
        with pytest.raises(SettingError, match="Leave out"):
            parse_goal(both, CLASSES)


@pytest.mark.parametrize("group", [SettingFlags, SweepFlags])
@pytest.mark.parametrize("by_flag", [name for name in EXAMPLES if name != "refer_cost"])
def test_any_sound_config_under_a_flag_gives_a_sound_goal(group, by_flag, tmp_path):
    new, new_value, text = EXAMPLES[by_flag]
    configs = [*itertools.combinations(EXAMPLES, 1), *itertools.combinations(EXAMPLES, 2)]
    for names in configs:
        unsound = names in (("refer_cost",), ("budget", "refer_cost"))
        if unsound or (len(names) == 2 and not go_together(*names)):
            continue
        config = dict(EXAMPLES[name][:2] for name in names)
        found = from_flags(group, tmp_path, config, **{new: text})
        goals = sweep(found) if group is SweepFlags else [found]
        assert any(goal.get(new) == new_value for goal in goals)
        for goal in goals:
            parse_goal(goal, CLASSES)


def test_the_default_objective_by_flag_replaces_no_other_goal(tmp_path):
    found = from_flags(SettingFlags, tmp_path, {"error_cost": 5}, objective="label")
    assert found == {"error_cost": 5, "objective": "label"}


def test_a_referral_goes_with_the_goal_that_it_needed(tmp_path):
    config = {"min_accuracy": 0.9, "refer_cost": 4, "max_cost": 7}
    assert from_flags(SettingFlags, tmp_path, config, budget="3") == {"budget": 3, "max_cost": 7}


def test_a_method_supports_every_certified_goal_by_one_word():
    class ReachedError(costfa.errors.CostfaError):
        pass

    class Certifying:
        honours = frozenset({"certified", "reference"})

        def train(self, context):
            raise ReachedError(list(context.goal.guarantees))

    X, y = patients()
    for name in CERTIFIED:
        goal = {name: EXAMPLES[name][1]}
        if name == "min_agreement":
            goal["reference"] = lambda frame: y
        classifier = costfa.CostAwareClassifier(PRICES, method=Certifying(), risk=0.1, **goal)
        with pytest.raises(ReachedError, match=name):
            classifier.fit(X, None if "reference" in goal else y)
    with pytest.raises(SettingError, match="does not support 'budget'"):
        costfa.CostAwareClassifier(PRICES, method=Certifying(), budget=3).fit(X, y)

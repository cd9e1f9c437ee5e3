import pytest

import costfa
from clinic import assert_same_decisions, cfa, patients
from costfa.errors import CostfaWarning, SettingError

RECIPE = """
prices = "prices.csv"
confidence = 0.65
orderer = ["tsh", "scan"]
schema.ignore = ["ward"]

[method]
name = "cfa"
combine = "vote"
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_config_is_the_estimators_parameters_with_paths_from_its_folder(encoding, tmp_path):
    (tmp_path / "prices.csv").write_text("feature,cost\nage,0\nward,1\ntsh,2.5\nscan,10\n")
    (tmp_path / "recipe.toml").write_text(RECIPE, encoding)
    X, y = patients()
    expected = cfa(
        method={"name": "cfa", "combine": "vote"},
        confidence=0.65,
        orderer=["tsh", "scan"],
        schema={"ignore": ["ward"]},
    )
    ours = costfa.from_config(tmp_path / "recipe.toml")
    assert_same_decisions(ours.fit(X, y).decide(X), expected.fit(X, y).decide(X))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("confidense = 0.9", "no key 'confidense'. Did you mean 'confidence'"),
        ("max-cost = 9", "Did you mean 'max_cost'"),
        ('learner = "naive_bayes"', "Did you mean 'naive-bayes'"),
        ('method = {name = "cfa", combin = "vote"}', "Did you mean 'combine'"),
        ('method = {name = "cfa", combine = "votes"}', "Did you mean 'vote'"),
        ('method = {name = "cfa", out_of_fold = "yes"}', "true or false"),
        ('method = {name = "cfa", min_cases = 1}', "'min_cases' must be >= 2"),
        ('method = {combine = "vote"}', "needs a 'name'"),
        ("method = 5", "Give a name such as"),
        ('schema = {ignor = ["a"]}', "Did you mean 'ignore'"),
        ("confidence = 90", "such as 0.9"),
        ('max_cost = "ten"', "amount of money"),
        ("prices = 5", "file's path"),
        ("prices = {tsh = -1}", "cost of 'tsh'"),
        ("method = cfa", "not valid TOML.*line 1"),
        ("\0\1\2\3", "not text"),
    ],
)
def test_a_mistake_names_the_file_and_the_fix(text, message, tmp_path):
    (tmp_path / "recipe.toml").write_text(text, "latin-1")
    with pytest.raises(SettingError, match=rf"recipe\.toml.*{message}"):
        costfa.from_config(tmp_path / "recipe.toml")


def test_a_config_in_a_code_page_is_read_with_a_warning(tmp_path):
    (tmp_path / "recipe.toml").write_text('schema.ignore = ["café"]', "cp1252")
    with pytest.warns(CostfaWarning, match="cp1252"):
        assert costfa.from_config(tmp_path / "recipe.toml").schema == {"ignore": ["café"]}


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(SettingError, match=r"Cannot read the config file .*recipe\.toml"):
        costfa.from_config(tmp_path / "recipe.toml")

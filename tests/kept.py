"""Add what tests/fixtures lacks: python tests/kept.py

It never replaces a file. The fixtures stand for what users have on their disks. Those with
`format-1` in their names come from running it with release 0.1 on the path.
"""

import json
import shutil
import tempfile
import warnings
from pathlib import Path

import attrs
import numpy as np
import pandas as pd

import costfa
from costfa._compose.registry import KINDS, registry
from costfa._study.migrations import LEDGER_VERSION
from costfa.errors import SettingError

HOME = Path(__file__).parent / "fixtures"
PRICES = {
    "age": {"cost": 0, "days": 0},
    "ward": {"cost": 0.125, "days": 0},
    "tsh": {"cost": 2.5, "group": "blood", "discounted_cost": 1.5, "days": 2},
    "t4": {"cost": 4, "group": "blood", "discounted_cost": 3, "days": 2},
    "scan": {"cost": 10, "days": 7},
}
PANEL_PRICES = {
    "age": 0,
    "ward": {"cost": 0.125, "requires": "tsh"},
    "tsh": {"cost": 4, "group": "blood", "discounted_cost": 0},
    "t4": {"cost": 4, "group": "blood", "discounted_cost": 0},
    "scan": {"cost": 10, "requires": "blood"},
}
TRAINING = 200
TABLES = ("values", "ledger", "cases")
GOALS = [{"confidence": 0.7}, {"error_cost": 30}, {"budget": 3}]

_OPTIONS = {
    "xgboost": {"n_estimators": 8, "learning_rate": 0.5},
    "lightgbm": {"n_estimators": 8, "learning_rate": 0.5},
    "catboost": {"iterations": 8, "depth": 3},
    "fcs-rf": {"n_trees": 25},
    "weighted": {"weights": {"days": 0.5}},
}
_SETTINGS = {
    "method.auto": {"error_cost": 200},
    "method.frugal": {"error_cost": 200, "train_budget": 1800},
    "method.adaptive": {"error_cost": 200},
    "method.tree": {"error_cost": 200, "refer_cost": 30},
    **{f"method.{name}": {"train_budget": 1800} for name in ("goda", "avid", "afa-utility")},
    "method.fixed-subset": {"budget": 8, "learner": "logistic"},
    "stop_rule.learned": {"method": "auto", "budget": 5, "learner": "logistic"},
}
# Saved state that no part's plain model has.
_VARIANTS = {
    "method.auto.certified": {"method": "auto", "min_recall": {"sick": 0.7}, "max_cost": 12},
    "method.cfa.vote": {"method": {"name": "cfa", "combine": "vote"}, "max_rounds": 3},
    "method.csnb.error-cost": {"method": "csnb", "error_cost": {"sick": 400, "well": 100}},
    "learner.svm.linear": {"method": "cfa", "learner": {"name": "svm", "kernel": "linear"}},
}
_WITH_PANELS = {"prices": PANEL_PRICES, "method": "cfa", "confidence": 0.99}
_VARIANTS |= {
    f"learner.{name}.state-2": {
        "method": "cfa",
        "learner": {"name": name, **_OPTIONS.get(name, {})},
    }
    for name in ("auto", "xgboost", "logistic", "svm", "naive-bayes")
} | {
    "method.cfa.panels.format-2": _WITH_PANELS,
    "method.auto.panels.format-2": {"prices": PANEL_PRICES, "budget": 7},
    "method.auto.referral": {"error_cost": 200, "refer_cost": 12},
    "method.auto.cost-column": {"error_cost": {"sick": "stake", "well": 30}},
    "method.auto.probability": {"objective": "probability", "budget": 7},
    "method.auto.not-ordered": {"error_cost": 200, "schema": {"not_ordered": "all"}},
    "method.adaptive.precision": {"method": "adaptive", "min_precision": {"sick": 0.7}},
}
TERMS_PRICES = {
    "age": 0,
    "ward": {"cost": 0.125, "wait": 0, "always": "urgent"},
    "tsh": {"cost": 4, "panel": "blood", "wait": 45, "cost_if_empty": 0},
    "t4": {"cost": 4, "panel": "blood", "wait": 45, "cost_if_empty": 0},
    "scan": {"cost": 10, "wait": 120, "never": "pregnant", "cost_from": "scan_price"},
}
_FORMAT_3 = {
    "method.auto": {"error_cost": 200},
    "method.auto.certified": {"min_recall": {"sick": 0.7}, "max_cost": 12},
    "method.auto.alert-limit": {"max_alert_rate": {"sick": 0.4}, "budget": 7},
    "method.auto.not-ordered": {"error_cost": 200, "schema": {"not_ordered": "all"}},
    "method.auto.reference": {"reference": "two", "min_accuracy": 0.8},
    "method.auto.terms": {"prices": TERMS_PRICES, "error_cost": 200, "max_wait": 150},
    "method.frugal": {"method": "frugal", "error_cost": 200, "train_budget": 1800},
    "method.adaptive": {"method": "adaptive", "error_cost": 200},
    "method.tree": {"method": "tree", "error_cost": 200, "refer_cost": 30},
    "method.tree.reference": {"method": "tree", "reference": "two", "error_cost": 200},
}
_VARIANTS |= {f"{name}.format-3": settings for name, settings in _FORMAT_3.items()}
ON_FILE = ["stake", "urgent", "pregnant", "scan_price"]
NEW_PRICES = {"age": 0, "ward": 1, "tsh": 9, "t4": 2, "scan": 3}
# The kept answers are for a list with no panels and no prerequisites.
ALONE = {name: {"cost": cost, "group": None, "requires": None} for name, cost in NEW_PRICES.items()}


def shipped():
    """Return the kind and the name of every shipped part."""
    ours = [entry for entry in registry().entries if entry.distribution == "costfa"]
    return [(kind, entry.part.name) for kind in KINDS for entry in ours if entry.kind == kind]


def cases():
    """Return the made-up patients: the features, and labels of two and of three classes."""
    table = pd.read_csv(HOME / "cases.csv", index_col="id")
    at = np.arange(len(table))
    vote = np.where(at % 6, table["three"], at // 6 % 3).astype(str)
    terms = {"urgent": at % 4 == 0, "pregnant": at % 3 == 0, "scan_price": 10 + 20 * (at % 2)}
    return table.assign(stake=3.0 ** (at % 7), vote=vote, **terms)


def result(table, line):
    """Return what the lab answers to a line of an order."""
    value = table.loc[line.id, line.feature]
    return line.id, line.feature, None if pd.isna(value) else value


def standing(study):
    """Return all that a study says of itself, as plain JSON."""
    stands = {
        "status": attrs.asdict(study.status()),
        "order": study.ask(),
        "exports": {table: study.export(table) for table in TABLES},
    }
    return json.loads(json.dumps(stands, default=str))


def ending(study):
    """Take a study of new cases to its end, and return its orders and decisions as plain JSON."""
    table, orders = cases(), []
    while order := study.ask():
        orders.append([[line.id, line.feature, str(line.price)] for line in order])
        study.tell([result(table, line) for line in order])
    decisions = pd.read_csv(study.status().result)[["id", "label", "cost", "bought", "reason"]]
    return {"orders": orders, "decisions": decisions.fillna("").to_numpy().tolist()}


def answers(classifier, X):
    """Return a model's decisions, as plain JSON."""
    decisions = classifier.decide(X)
    fields = ("label", "reason", "cost", "bought", "proba")
    found = {field: getattr(decisions, field).tolist() for field in fields}
    return found | {"training_bill": classifier.training_bill_.total}


def has_uses(path):
    """Say whether a model's policy or prices set it apart, so that its other uses are kept."""
    return path.name.startswith(("method.", "stop_rule.learned.", "cost_model.weighted."))


def uses(classifier, goals, repriced):
    """Return what a model does with a source, step by step, and under new goals and prices."""
    new = cases()[TRAINING:].groupby("two").head(5)
    # Each case has other features on file, from none of them to all.
    sets = np.array([0, 1, 3, 4, 8, 13, 16, 18, 27, 31])
    on_file = new[list(PRICES)].where(sets[:, None] >> np.arange(len(PRICES)) & 1 == 1)
    on_file[ON_FILE] = new[ON_FILE]
    live = classifier.decide(on_file, source=lambda ids, features: new.loc[ids, features])
    lacking = [[], ["tsh"], [], ["scan"], []] * 2
    found = {
        "source": _lines(live),
        "step": [
            _steps(classifier, new.loc[case], on_file.loc[case].dropna().to_dict(), unavailable)
            for case, unavailable in zip(new.index, lacking, strict=True)
        ],
    }
    if repriced:
        found["prices"] = _lines(classifier.with_prices(_new_prices(classifier)).decide(new))
    return found | {json.dumps(g): _lines(classifier.with_goal(**g).decide(new)) for g in goals}


def _new_prices(classifier):
    """A new usual price must restate its column."""
    prices = dict(ALONE)
    for name, line in classifier._fitted().tariff.prices.items():
        if "cost_from" in line.terms:
            prices[name] = ALONE[name] | {"cost_from": line.terms["cost_from"]}
    return prices


def _lines(decisions):
    frame = decisions.to_frame()[["label", "reason", "cost", "bought", "confidence"]]
    return frame.round({"confidence": 7}).to_numpy().tolist()


def _steps(classifier, values, on_file, unavailable):
    bought, needs = {}, []
    while True:
        said = classifier.step(bought, on_file=on_file, unavailable=unavailable)
        if isinstance(said, costfa.Decision):
            return [said.label, said.reason, said.cost, " ".join(needs), round(said.confidence, 7)]
        needs.append(f"{';'.join(said.features)}={said.price}")
        bought |= {name: None if pd.isna(values[name]) else values[name] for name in said.features}


def _add_cases(n=TRAINING + 24):
    rng = np.random.default_rng(0)
    grade = rng.permutation(np.arange(n) % 3)
    sick = grade > 0
    table = pd.DataFrame(
        {
            "age": rng.normal(50 + 4 * grade, 10).round(),
            "ward": np.array(["east", "north", "west"])[(grade + rng.integers(2, size=n)) % 3],
            "tsh": rng.normal(2 * sick * rng.choice([-1, 1], n), 0.9).round(2),
            "t4": rng.normal(grade, 0.8).round(2),
            "scan": rng.normal(grade, 0.3).round(2),
        },
        index=pd.Index([f"p{number:03}" for number in range(n)], name="id"),
    )
    table = table.mask(rng.random(table.shape) < 0.04)
    table.assign(two=np.where(sick, "sick", "well"), three=grade).to_csv(HOME / "cases.csv")


def _recipes():
    for kind, name in shipped():
        part = {"name": name, **_OPTIONS.get(name, {})}
        settings = {"method": "cfa", kind: part} | _SETTINGS.get(f"{kind}.{name}", {})
        yield f"{kind}.{name}", "two", settings
        if kind in ("learner", "calibrator") or name == "auto":
            yield f"{kind}.{name}.three-classes", "three", settings | {"max_cost": 6}
    for name, settings in _VARIANTS.items():
        yield name, "two", settings
    votes = {"prices": PRICES | {"vote": 1}, "schema": {"categorical": "vote"}, "error_cost": 50}
    yield "learner.auto.votes", "three", votes


def _add_model(path, table, target, settings):
    X = table[
        [*PRICES, *(name for name in (*ON_FILE, "vote", "two") if repr(name) in str(settings))]
    ]
    y = None if "reference" in settings else table[target][:TRAINING]
    classifier = costfa.CostAwareClassifier(**{"prices": PRICES} | settings)
    costfa.save(classifier.fit(X[:TRAINING], y), path)
    path.with_suffix(".json").write_text(json.dumps(answers(classifier, X[TRAINING:])) + "\n")


def _add_forking_model(path):
    """Its cases are many, and the ward says which test tells."""
    rng = np.random.default_rng(1)
    X = pd.DataFrame(rng.normal(size=(600, len(PRICES))).round(2), columns=list(PRICES))
    X["ward"] = rng.choice(["east", "north", "west"], len(X))
    y = np.where(X["tsh"].where(X["ward"] == "east", X["t4"]) > 0, "sick", "well")
    classifier = costfa.CostAwareClassifier(PRICES, learner="j48", error_cost=40).fit(X, y)
    assert "Where ward is east" in classifier.describe()
    costfa.save(classifier, path)
    path.with_suffix(".json").write_text(json.dumps(answers(classifier, cases()[TRAINING:])) + "\n")


def _add_uses(path):
    classifier = costfa.load(path)
    goals = [goal for goal in GOALS if _works(classifier.with_goal, goal)]
    repriced = _works(classifier.with_prices, {"prices": _new_prices(classifier)})
    text = json.dumps(uses(classifier, goals, repriced), separators=(",", ":"))
    path.with_suffix(".uses.json").write_text(text + "\n")


def _works(change, arguments):
    try:
        change(**arguments)
    except SettingError:
        return False
    return True


def _add_study(folder, table, settings):
    """Leave a study in its second order, after a cancellation and a correction."""
    people = table[TRAINING:] if "model" in settings else table[:120]
    on_file = people[["age"]].fillna(50)
    with tempfile.TemporaryDirectory(dir=HOME) as aside:
        if "model" not in settings:
            settings = {"y": people["two"], "prices": PRICES} | settings
        study = costfa.Study.create(Path(aside, "study"), on_file, **settings)
        dropped, *first = study.ask()
        study.cancel([dropped], reason="The sample was lost.")
        *right, last = [result(table, line) for line in first]
        study.tell([*right, (*last[:2], None)])
        study.correct([last], reason="It was left out by mistake.")
        if settings.get("rolling"):
            study.add(table[:4][["age"]])
        second = study.ask()
        study.tell([result(table, line) for line in second[: len(second) // 2]])
        study.ask()  # in a rolling study, the cases that were answered move on
        stands = standing(study)
        if "model" in settings:
            stands["ending"] = ending(costfa.Study(shutil.copytree(study.folder, f"{aside}/copy")))
        folder.with_suffix(".json").write_text(json.dumps(stands, indent=1) + "\n")
        study.folder.rename(folder)


def _add_what_is_missing():
    for folder in ("models", "studies"):
        (HOME / folder).mkdir(parents=True, exist_ok=True)
    if not (HOME / "cases.csv").exists():
        _add_cases()
    table = cases()
    for name, target, settings in _recipes():
        if not (path := HOME / "models" / f"{name}.costfa").exists():
            _add_model(path, table, target, settings)
    if not (path := HOME / "models" / "method.auto.fork.costfa").exists():
        _add_forking_model(path)
    for path in (HOME / "models").glob("*.costfa"):
        if has_uses(path) and not path.with_suffix(".uses.json").exists():
            _add_uses(path)
    for settings in ({"method": "cfa"}, {"method": "frugal", "error_cost": 200}):
        if not (folder := HOME / "studies" / settings["method"]).exists():
            _add_study(folder, table, settings | {"train_budget": 1200})
    model = costfa.CostAwareClassifier(**_WITH_PANELS)
    model.fit(table[list(PRICES)][:TRAINING], table["two"][:TRAINING])
    kinds = {"training": _WITH_PANELS | {"train_budget": 1200}, "deciding": {"model": model}}
    kinds["rolling"] = {"model": model, "rolling": True}
    for kind, settings in kinds.items():
        if not (folder := HOME / "studies" / f"panels-{kind}-format-{LEDGER_VERSION}").exists():
            _add_study(folder, table, settings)


if __name__ == "__main__":
    warnings.simplefilter("ignore", costfa.errors.CostfaWarning)
    _add_what_is_missing()

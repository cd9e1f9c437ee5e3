"""Every way of running a policy gives the same answer, for every method.

Cases have random values in hand, outages and corrected results. `make test-sweep` tries more.
"""

import asyncio
import json
from functools import cache

import numpy as np
import pandas as pd
import pytest

import costfa
from clinic import Lab
from costfa._compose.parts import honoured_by, resolve
from costfa._compose.registry import registry
from costfa._serve.app import make_app
from repeats import seeds
from studying import answers, decided, rows
from worlds import auto, world

pytestmark = pytest.mark.filterwarnings("ignore::costfa.errors.CostfaWarning")

SEEDS = seeds(1)
GAPS = {"age": 0.4, "urine": 0.8, "blood": 1.2, "salt": 0.9, "film": 1.3, "scan": 2.5}
PLAIN = {"age": 0, "urine": 0.5, "blood": 2, "salt": 1.5, "film": 4, "scan": 12}
IN_PANEL = {"cost": 2.5, "group": "draw", "discounted_cost": 0}
PANELS = PLAIN | {"blood": IN_PANEL, "salt": IN_PANEL}
KINDS = {
    "plain": {},
    "panels": {"prices": PANELS},
    "referral": {"refer_cost": 14},
    "certified": {"error_cost": None, "min_accuracy": 0.8},
    "prerequisite": {"prices": PLAIN | {"scan": {"cost": 8, "requires": ["film"]}}},
    "limit": {"max_cost": 15},
}
# The limit is on the bill, and an order with a prerequisite is carried through once it is begun.
DEPEND_ON_THE_BILL = {"limit", "prerequisite"}
MODELS = [
    *((method, "plain") for method in registry().names("method")),
    *(("auto", kind) for kind in KINDS if kind != "plain"),
    *((method, "panels") for method in ("adaptive", "tree", "cfa")),
]
each_model = pytest.mark.parametrize(
    ("method", "kind", "seed"), [(*model, seed) for model in MODELS for seed in SEEDS]
)


@cache
def fitted(method, kind, seed):
    takes = honoured_by(resolve("method", method))
    settings = {"prices": PLAIN, "method": method, "random_state": seed}
    if "error_cost" in takes:
        settings["error_cost"] = 150
    elif "confidence" in takes:
        settings["confidence"] = 0.9
    if "learner" in takes:
        settings["learner"] = "naive-bayes"
    n_cases = 400 if method in ("auto", "adaptive", "tree") else 90
    if method in ("frugal", "goda", "avid", "afa-utility"):
        settings["train_budget"] = 14 * n_cases
    X, y = world(n_cases, seed, GAPS)
    X.loc[::9, "urine"] = np.nan
    return auto(**settings | KINDS[kind]).fit(X, y)


def new_cases(n, seed):
    """Return the truth, a random part of it, and a random outage. Blank films were never seen."""
    rng = np.random.default_rng([seed, n])
    truth = world(n, seed + 100, GAPS)[0].round(3).set_axis([f"c{row}" for row in range(n)])
    truth = truth.mask((rng.random(truth.shape) < 0.15) & truth.columns.isin(["urine", "film"]))
    part = truth.where(rng.random(truth.shape) < rng.choice([0, 0.25, 0.6], (n, 1)))
    return truth, part.assign(age=truth["age"]), [str(rng.choice(["blood", "film", "scan"]))]


def values(row, names):
    return {name: None if pd.isna(row[name]) else float(row[name]) for name in names}


def requests(model, row, bought, on_file, down):
    """Yield each request of a caller who buys what it is asked for, with its answer."""
    while True:
        request = {"bought": bought, "on_file": on_file, "unavailable": down}
        answer = model.step(**request)
        yield request, answer
        if isinstance(answer, costfa.Decision):
            return
        bought = bought | values(row, answer.features)


def without_bill(answer):
    found = answer.to_dict()
    found.get("so_far", found).pop("cost")
    return found


def post(app, route, request):
    sent = []

    async def receive():
        return {"type": "http.request", "body": json.dumps(request).encode()}

    async def send(message):
        sent.append(message)

    scope = {"type": "http", "method": "POST", "path": route, "headers": [], "query_string": b""}
    asyncio.run(app(scope, receive, send))
    assert sent[0]["status"] == 200
    return json.loads(sent[1]["body"])


@each_model
def test_a_loop_over_step_ends_as_decide_does(method, kind, seed):
    model, (truth, part, outage) = fitted(method, kind, seed), new_cases(14, seed)
    for down in ([], outage):
        batch = model.decide(part, source=Lab(truth), unavailable=down)
        for at, (case, row) in enumerate(truth.iterrows()):
            *_, (request, end) = requests(model, row, {}, dict(part.loc[case].dropna()), down)
            assert (end.label, end.reason) == (batch.label[at], batch.reason[at])
            assert end.cost == batch.cost[at]
            assert set(request["bought"]) == set(model.feature_names_in_[batch.bought[at]])
            np.testing.assert_allclose(end.proba, batch.proba[at], atol=1e-9)


@each_model
def test_step_explain_and_the_service_agree_also_after_a_correction(method, kind, seed):
    model, (truth, part, outage) = fitted(method, kind, seed), new_cases(8, seed)
    app, rng = make_app(model, "0", None), np.random.default_rng(seed)
    for at, (case, row) in enumerate(truth.iterrows()):
        given, down = values(row, part.loc[case].dropna().index), outage if at % 2 else []
        asked = [request for request, _ in requests(model, row, {}, given, down)]
        corrected = {name: float(rng.normal(0.5, 2)) for name in list(asked[-1]["bought"])[:1]}
        asked.append(asked[-1] | {"bought": asked[-1]["bought"] | corrected})
        for request in asked[-3:]:
            answer, why = model.step(**request), model.explain(**request)
            key = "need" if isinstance(answer, costfa.Need) else "decision"
            assert why.result.to_dict() == answer.to_dict()
            assert post(app, "/step", request)[key] == answer.to_dict()
            assert post(app, "/explain", request)[key] == answer.to_dict()
            so_far = getattr(answer, "so_far", answer)
            np.testing.assert_allclose(list(why.steps[-1].risk.values()), so_far.proba)
            assert why.steps[-1].buys == (key == "need")


@pytest.mark.parametrize(
    ("method", "kind", "seed"),
    [(*model, seed) for model in MODELS for seed in SEEDS if model[1] not in DEPEND_ON_THE_BILL],
)
def test_bought_and_on_file_differ_in_the_bill_alone(method, kind, seed):
    model, (truth, part, outage) = fitted(method, kind, seed), new_cases(16, seed)
    for at, (case, row) in enumerate(truth.fillna(0.3).iterrows()):
        down = outage if at % 2 else []
        names = set(part.loc[case].dropna().index).difference(down)
        if kind == "panels" and not names >= {"blood", "salt"}:
            names -= {"blood", "salt"}
        for request, answer in requests(model, row, values(row, sorted(names)), {}, down):
            on_file = model.step(on_file=request["bought"], unavailable=down)
            assert without_bill(answer) == without_bill(on_file)
            paid = request["bought"].keys()
            bill = sum(PLAIN[name] for name in paid)
            if kind == "panels" and paid & {"blood", "salt"}:
                bill = 2.5 + sum(PLAIN[name] for name in paid - {"blood", "salt"})
            assert getattr(answer, "so_far", answer).cost == bill
            assert getattr(on_file, "so_far", on_file).cost == 0


@each_model
def test_a_rolling_study_agrees_with_step_after_cancellations_and_corrections(
    method, kind, seed, tmp_path
):
    model, (truth, part, _) = fitted(method, kind, seed), new_cases(12, seed)
    rng = np.random.default_rng(seed)
    study = costfa.Study.create(tmp_path / "study", part, model=model, rolling=True)
    unlucky = set(truth.index[::4])

    def serve():
        while order := study.ask():
            lost = [line for line in order if line.id in unlucky and line.feature == "scan"]
            if lost:
                study.cancel(lost)
            if len(lost) < len(order):
                study.tell(answers(truth, [line for line in order if line not in lost]))

    serve()
    first = {row["id"]: row["feature"] for row in reversed(rows(study.export()))}
    corrections = [
        (case, name, round(rng.normal(0.5, 2), 3)) for case, name in first.items() if name != "scan"
    ]
    for case, name, value in corrections:
        truth.loc[case, name] = value
    if corrections:
        study.correct(corrections)
        serve()
    lines = rows(study.export())
    for case, found in decided(study).items():
        down = [x["feature"] for x in lines if x["id"] == case and x["state"] == "cancelled"]
        paid = [x["feature"] for x in lines if x["id"] == case and x["feature"] not in down]
        on_file = dict(part.loc[case].dropna())
        end = model.step(values(truth.loc[case], paid), on_file=on_file, unavailable=down)
        assert (end.label, end.reason) == (found["label"], found["reason"])
        assert end.cost == float(found["cost"])
        assert end.confidence == pytest.approx(float(found["confidence"]), abs=1e-9)


def test_a_result_that_was_not_asked_for_is_used_and_billed():
    model = auto({"age": 0, "blood": 2, "scan": 60}, error_cost=1000).fit(*world(900))
    request = {"bought": {"blood": -2, "scan": 6}, "on_file": {"age": -2}}
    assert model.step({"blood": -2}, on_file={"age": -2}).label == "well"
    for answer in (model.step(**request), model.explain(**request).result):
        assert (answer.label, answer.cost) == ("sick", 62)


def test_a_resumed_batch_uses_the_paid_values_that_it_no_longer_asks_for():
    model, (truth, _) = fitted("auto", "plain", 0), world(60, 5, GAPS)
    first = model.decide(truth[["age"]], source=Lab(truth))
    changed = truth[["age"]] - 6  # Most cases would now stop sooner.
    again = model.decide(changed, source=Lab(truth), resume=first.bill.purchases)
    assert first.bought[:, -1].any()
    for at in np.flatnonzero(first.bought[:, -1]):
        paid = model.feature_names_in_[again.bought[at]].tolist()
        on_file = values(truth.loc[at], paid) | dict(changed.loc[at])
        np.testing.assert_allclose(again.proba[at], model.step(on_file=on_file).proba, atol=1e-9)


@pytest.mark.parametrize(
    "unavailable", [{"scan": [0, 1]}, np.zeros((3, 6), bool), [False] * 5 + [True]]
)
def test_an_outage_for_only_some_cases_is_refused(unavailable):
    with pytest.raises(costfa.errors.DataError, match="every case"):
        fitted("cfa", "plain", 0).decide(world(3, 1, GAPS)[0], unavailable=unavailable)


def test_step_matches_names_as_a_file_does():
    model = fitted("single-all", "plain", 0)
    on_file = {name.title(): 1.0 for name in PLAIN}
    assert model.step(on_file=on_file).cost == 0
    with pytest.raises(costfa.errors.DataError, match="name the same feature"):
        model.step(on_file=on_file | {"AGE": 2.0})

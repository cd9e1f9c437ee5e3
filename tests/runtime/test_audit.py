"""Audits, in a batch and in the service."""

import copy
from functools import cache

import numpy as np
import pandas as pd
import pytest

import costfa
from clinic import Lab
from costfa._serve.app import make_app
from costfa.errors import DataError, SettingError, SourceError
from logs import post, served
from worlds import auto, world

GAPS = {"age": 0.4, "urine": 1.5, "blood": 1.2, "salt": 0.3, "film": 0.5, "scan": 2.5}
PLAIN = {"age": 0, "urine": 0.5, "blood": 2, "salt": 1.5, "film": 4, "scan": 12}
IN_PANEL = {"cost": 2.5, "group": "draw", "discounted_cost": 0}
WAITS = {name: {"cost": cost, "wait": cost} for name, cost in PLAIN.items()}
KINDS = {
    "plain": {},
    "panels": {
        "prices": PLAIN
        | {"blood": IN_PANEL, "salt": IN_PANEL, "scan": {"cost": 8, "requires": ["film"]}},
        "refer_cost": 14,
    },
    "never": {"prices": PLAIN | {"film": {"cost": 4, "never": "pregnant"}}},
    "max_cost": {"max_cost": 15},
    "max_wait": {"prices": WAITS, "max_wait": 13},
    "tree": {"method": "tree", "learner": None},
    "reference": {"reference": "answer", "error_cost": 40},
}


def cases(n, seed, kind="plain"):
    X, y = world(n, seed, GAPS)
    if kind == "never":
        X["pregnant"] = (np.arange(n) % 3 == 0).astype(float)
    if kind == "reference":
        X["answer"] = np.where(X["urine"] + X["scan"] > 2, "sick", "well")
        y = None
    return X.round(3).set_axis([f"c{seed}-{row}" for row in range(n)]), y


@cache
def fitted(kind):
    settings = {"prices": PLAIN, "error_cost": 60, "learner": "naive-bayes"} | KINDS[kind]
    return auto(**settings).fit(*cases(300, 0, kind))


def on_file(X):
    return X[X.columns.intersection(["age", "pregnant"])]


def test_an_audit_buys_the_rest_for_a_random_share_and_changes_no_other_case():
    model, (X, _) = fitted("plain"), cases(4000, 1)
    plain, found = model.decide(X), model.decide(X, audit=0.05)
    drawn = found.audited
    assert 160 < drawn.sum() < 240
    assert found.bought[drawn].all()
    assert (found.cost[drawn] == sum(PLAIN.values())).all()
    np.testing.assert_allclose(found.cost - found.audit_cost, plain.cost)
    np.testing.assert_array_equal(found.proba[~drawn], plain.proba[~drawn])
    with_all = model.decide(X[drawn], source=Lab(X))
    np.testing.assert_allclose(found.proba[drawn], with_all.proba)


def test_the_draw_follows_the_id_and_a_larger_share_holds_a_smaller():
    model, (X, _) = fitted("plain"), cases(300, 1)
    drawn = model.decide(X, audit=0.2).audited
    np.testing.assert_array_equal(model.decide(X[::-1], audit=0.2).audited[::-1], drawn)
    assert model.decide(X, audit=0.4).audited[drawn].all()


def test_batches_of_one_without_ids_are_not_all_drawn_alike():
    model, (X, _) = fitted("plain"), cases(20, 1)
    drawn = [model.decide(X.to_numpy()[[row]], audit=0.5).audited[0] for row in range(20)]
    assert 3 < sum(drawn) < 17


@pytest.mark.parametrize("kind", KINDS)
def test_the_service_audits_and_logs_as_decide_does(kind, tmp_path):
    model, (X, _) = copy.copy(fitted(kind)), cases(12, 1, kind)
    costfa.save(model, tmp_path / "model")  # A served model has a fingerprint.
    lab = Lab(X)
    batch = model.decide(on_file(X), source=lab, audit=0.6, log=tmp_path / "batch")
    assert len(set(lab.sold)) == len(lab.sold) == batch.bought.sum()
    assert batch.audit_cost.any()
    app = make_app(model, model._file[1], tmp_path / "served", 0.6)
    for at, (case, row) in enumerate(X.iterrows()):
        more = {"ordered": []} if at % 2 else {}
        needs, request, end = served(app, row, id=case, on_file=dict(on_file(X).loc[case]), **more)
        assert (end["label"], end["cost"]) == (batch.label[at], batch.cost[at])
        assert end["reason"] == batch.reason[at]
        assert sum(need["price"] for need in needs if need["audit"]) == batch.audit_cost[at]
        assert post(app, request, "/explain")[1]["decision"] == end
    first, second = (costfa.read_log(tmp_path / name) for name in ("batch", "served"))
    pd.testing.assert_frame_equal(pd.DataFrame(first.columns), pd.DataFrame(second.columns))
    np.testing.assert_equal(first.states, second.states)
    for name in set(first.decisions) - {"time", "orders", "confidence"}:
        np.testing.assert_array_equal(first.decisions[name], second.decisions[name], name)
    np.testing.assert_array_equal(first.decisions["policy_label"], model.predict(X))


def test_audits_keep_to_never_and_the_hard_limits():
    X, _ = cases(200, 1, "never")
    found = fitted("never").decide(X, audit=1)
    np.testing.assert_array_equal(found.bought[:, 4], X["pregnant"] == 0)
    found = fitted("max_cost").decide(X, audit=1)
    assert found.cost.max() <= 15
    cheapest_left = np.where(found.bought, np.inf, list(PLAIN.values())).min(axis=1)
    assert (found.cost + cheapest_left > 15).all()
    assert fitted("max_wait").decide(X, audit=1).wait.max() <= 13


def test_an_audit_asks_the_reference_once():
    asked, (X, _) = [], cases(300, 0)

    def reference(frame):
        asked.extend(frame.index)
        return np.where(frame["urine"] + frame["scan"] > 2, "sick", "well")

    model = auto(PLAIN, reference=reference, error_cost=40, learner="naive-bayes").fit(X)
    asked.clear()
    found = model.decide(X, audit=0.3)
    assert (found.reason[found.audited] == "reference").all()
    assert sorted(asked) == sorted(X.index[found.reason == "reference"])


def test_a_failed_audit_resumes_with_the_same_bill_and_log(tmp_path):
    model, (X, _) = fitted("panels"), cases(40, 1)
    whole = Lab(X)
    expected = model.decide(on_file(X), source=whole, audit=0.5)
    lab = Lab(X, {whole.calls: ConnectionError("down")})
    with pytest.raises(SourceError) as failed:
        model.decide(on_file(X), source=lab, audit=0.5, log=tmp_path / "log")
    resume = failed.value.purchases
    model.decide(on_file(X), source=lab, audit=0.5, log=tmp_path / "log", resume=resume)
    assert sorted(lab.sold) == sorted(whole.sold)
    logged = costfa.read_log(tmp_path / "log").decisions
    np.testing.assert_array_equal(logged["audit_cost"], expected.audit_cost)


def test_a_deadline_ends_an_audit_and_a_case_without_an_id_has_none(tmp_path):
    app = make_app(fitted("plain"), "0", tmp_path / "log", 1.0)
    request = {"on_file": {"age": 0.0, "urine": -3.0, "blood": -3.0}}
    assert post(app, request | {"id": "a"})[1]["need"]["audit"]
    assert post(app, request | {"id": "a"}, "/explain")[1]["need"]["audit"]
    assert post(app, request | {"id": "a", "stop": True})[1]["decision"]["cost"] == 0
    assert "no id" in post(app, request)[1]["warnings"][-1]
    log = costfa.read_log(tmp_path / "log")
    assert log.decisions["audit_chance"].tolist() == [1, 0]
    assert log.never_ordered("scan").all()


@pytest.mark.parametrize("audit", [5, -0.1, "0.1", True, float("nan")])
def test_a_share_that_is_none_is_refused(audit):
    with pytest.raises(SettingError, match="audit is"):
        fitted("plain").decide(cases(3, 1)[0], audit=audit)


def test_what_would_waste_an_audit_is_refused_before_buying(tmp_path, command):
    model, (X, _) = fitted("plain"), cases(30, 1)
    with pytest.raises(DataError, match="lacks the column 'salt'"):
        model.decide(X.drop(columns="salt"), audit=0.5)
    lab = Lab(X)
    with pytest.raises(DataError, match="cannot be written"):
        model.decide(on_file(X), source=lab, log=tmp_path / "absent" / "log")
    assert not lab.calls
    assert "--log" in command("serve", "model.costfa", "--audit", 0.1).err

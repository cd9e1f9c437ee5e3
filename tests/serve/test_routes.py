"""The service answers as ``decide`` does, and refuses bad input by its cause."""

import hashlib
import json
import signal
import socket
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from prometheus_client.parser import text_string_to_metric_families

import costfa
from clinic import patients
from repeats import usually
from serving import fitted, serving

NEW = patients(120, 1)[0]


@pytest.fixture(scope="module")
def model():
    return fitted()


@pytest.fixture(scope="module")
def server(model, tmp_path_factory):
    with serving(model, tmp_path_factory.mktemp("serve")) as running:
        yield running


@pytest.mark.parametrize("down", usually([[], ["blood"]], sweep=[[], ["blood"], ["scan"]]))
def test_eight_clients_at_once_get_what_decide_gives(server, model, down):
    with ThreadPoolExecutor(8) as clients:
        found = list(
            clients.map(lambda c: server.decide(c, unavailable=down), NEW.to_dict("records"))
        )
    expected = model.decide(NEW, unavailable=down)
    for field in ("label", "cost", "reason", "proba", "referred"):
        assert [each[field] for each in found] == getattr(expected, field).tolist(), field


def test_a_need_names_the_items(server, model):
    assert server.post({"on_file": {"age": 52}}) == (
        200,
        {"need": model.step(on_file={"age": 52}).to_dict()},
    )
    assert server.post(b"")[0] == 200


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        (b'{"bought": ', 400, "not valid JSON"),
        (b"\xff\xfe", 400, "not valid JSON"),
        (b"[" * 100_000, 400, "not valid JSON"),
        (b'{"bought": {"\\ud800": 1}}', 400, "not valid JSON"),
        (b"[]", 422, "not a JSON object"),
        ({"bougth": {}}, 422, "'bougth'"),
        ({"bought": [1]}, 422, "bought cannot be read"),
        ({"bought": {"tsh": [1]}}, 422, "at 'tsh'"),
        (b'{"bought": {"tsh": NaN}}', 422, "'tsh'"),
        (b'{"bought": {"tsh": 1e999}}', 422, "'tsh'"),
        ({"bought": {"tsh": 10**400}}, 422, "'tsh'"),
        ({"bought": {"tsh": "high"}}, 422, "'tsh' holds numbers"),
        ({"bought": {"tshh": 1}}, 422, "Did you mean 'tsh'"),
        ({"on_file": {"agee": 1}}, 422, "Did you mean 'age'"),
        ({"unavailable": ["blod"]}, 422, "Did you mean 'blood'"),
        ({"unavailable": "scan"}, 422, "a list"),
        ({"bought": {"scan": 1}, "unavailable": ["scan"]}, 422, "both as bought"),
        ({"ordered": ["blod"]}, 422, "Did you mean 'blood'"),
        ({"ordered": "blood"}, 422, "ordered cannot be read"),
        ({"stop": "yes"}, 422, "true or false"),
    ],
    ids=range(20),
)
@pytest.mark.parametrize("route", ["/step", "/explain"])
def test_bad_input_is_refused_by_its_cause(server, route, body, status, words):
    found, answer = server.post(body, route)
    assert (found, words in answer["detail"]) == (status, True), answer


def test_a_long_body_is_refused_before_it_is_sent(server):
    with server.connect() as connection:
        connection.request("POST", "/step", headers={"Content-Length": str(10**9)})
        assert connection.getresponse().status == 413
    with server.connect() as connection:
        connection.request("POST", "/step", iter([b" " * 1_000_001]))
        assert connection.getresponse().status == 413


@pytest.mark.parametrize("route", ["/step", "/explain"])
def test_a_value_far_outside_trainings_range_is_named(server, route):
    answer = server.post({"on_file": {"age": 650}}, route)[1]
    assert answer.get("need", answer.get("decision"))["out_of_range"] == {"age": 650}
    assert "'age' is 650" in answer["warnings"][0]


@pytest.mark.parametrize("route", ["/step", "/explain"])
def test_a_deadline_decides_and_an_order_in_flight_is_billed(server, route):
    answer = server.post({"on_file": {"age": 52}, "ordered": [["blood"]], "stop": True}, route)[1]
    assert answer["decision"]["cost"] == 2.5
    assert answer["decision"]["reason"] in ("deadline", "referred")


def test_an_unseen_category_is_warned_of(server):
    answer = server.post({"bought": {"ward": "south", "tsh": 1}})[1]
    assert "'south' in 'ward'" in answer["warnings"][0]


def test_the_other_routes_describe_the_model_and_the_service(server, model):
    about = json.loads(server.get("/model"))
    assert about["estimates"] == model.summary()["estimates"]
    assert {"name": "blood", "features": ["ward", "tsh"], "price": 2.5} in about["items"]
    low, high = about["features"][0]["usual"]
    assert 0.9 < NEW["age"].between(low, high).mean() < 1
    assert server.post({"on_file": {"age": "old", "tsh": "x"}})[1]["unreadable"] == ["age", "tsh"]
    assert json.loads(server.get("/healthz")) == {"status": "ok"}
    body = json.loads(server.get("/openapi.json"))["paths"]["/step"]["post"]["requestBody"]
    assert "on_file" in body["content"]["application/json"]["schema"]["properties"]


def test_metrics_and_the_log_count_each_decision_once(model, tmp_path):
    new, log = NEW.assign(age=NEW["age"] * 10), tmp_path / "log.jsonl"
    with pytest.warns(costfa.errors.CostfaWarning, match="far from"):
        expected = model.decide(new)
    with serving(model, tmp_path, "--log", log) as server:
        for row, case in enumerate(new.to_dict("records")):
            server.decide(case, id=row)
        families = text_string_to_metric_families(server.get("/metrics"))
        samples = [each for family in families for each in family.samples]
        server.process.terminate()
        assert server.process.stderr.read() == ""

    def total(name, **labels):
        return sum(
            s.value
            for s in samples
            if s.name == f"costfa_{name}" and labels.items() <= s.labels.items()
        )

    assert total("decisions_total") == len(new)
    assert total("spending_total") == pytest.approx(expected.bill.total)
    assert total("referrals_total") == expected.referred.sum()
    assert total("orders_total", item="blood") == expected.bought[:, 2].sum()
    assert total("step_seconds_count") >= 2 * len(new)
    assert total("drift", feature="age") == 1
    lines = [json.loads(line) for line in log.read_text().splitlines()]
    assert [(each["id"], each["decision"]["label"]) for each in lines] == list(
        enumerate(expected.label)
    )
    assert lines[0]["model"] == hashlib.sha256((tmp_path / "model.costfa").read_bytes()).hexdigest()
    assert log.stat().st_mode & 0o077 == 0


def test_on_sigterm_it_finishes_the_request_in_hand(model, tmp_path):
    with serving(model, tmp_path) as server, server.connect() as connection:
        connection.request("POST", "/step", b"{", {"Content-Length": "2"})
        server.get("/healthz")  # by now the first request has been read, as far as it goes
        server.process.send_signal(signal.SIGTERM)
        with pytest.raises(ConnectionError):  # noqa: PT012
            while True:
                server.get("/healthz")
        connection.send(b"}")
        assert "need" in json.loads(connection.getresponse().read())
        assert server.process.wait() == 0


def test_it_warns_only_beyond_loopback(server, model, command, monkeypatch):
    class Listener(socket.socket):  # It binds to nothing.
        def getsockname(self):
            return "0.0.0.0", 8000

    costfa.save(model, "m")
    monkeypatch.setattr("costfa._cli.serve._listening", lambda host, port: Listener())
    monkeypatch.setattr("uvicorn.Server.run", lambda self, sockets: None)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    assert "no login" in command("serve", "m", "--host", "0.0.0.0").err
    assert "Warning" not in server.said


def test_a_port_in_use_or_a_missing_extra_is_named(server, model, command, monkeypatch):
    costfa.save(model, "m")
    assert "Choose another --host or --port" in command("serve", "m", "--port", server.port).err
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert "[serve]" in command("serve", "m").err

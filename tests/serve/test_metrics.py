"""The counters start at 0, and say what they count."""

from prometheus_client.parser import text_string_to_metric_families

from clinic import cfa, patients
from costfa._serve.metrics import Metrics
from serving import PRICES


def test_every_counter_starts_at_0_and_says_that_it_counts_a_repeat():
    model = cfa(PRICES).fit(*patients(120))
    text = Metrics(model._fitted(), "f").text().decode()
    counters = {f.name: f for f in text_string_to_metric_families(text) if f.type == "counter"}
    decisions, orders = counters["costfa_decisions"].samples, counters["costfa_orders"].samples
    assert {"label": "sick", "reason": "deadline"} in [sample.labels for sample in decisions]
    assert {sample.labels["label"] for sample in decisions} == {"sick", "well"}
    assert {sample.labels["item"] for sample in orders} == {"age", "blood", "scan"}
    for counter in counters.values():
        assert {sample.value for sample in counter.samples} == {0}
        assert "sent again counts again" in counter.documentation

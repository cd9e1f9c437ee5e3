import pytest

from costfa._compose.registry import KINDS, registry
from costfa.testing import checks
from repeats import usually

SHIPPED = [(e.kind, e.part.name) for e in registry().entries if e.distribution == "costfa"]
OPTIONS = {
    # Without sizes it rehearses on the whole table: see the last test.
    ("method", "rfa"): {"sizes": [60, 40, 30, 20]},
    ("orderer", "fcs-rf"): {"n_trees": 10},
}
# test_money_rules.py and test_vendor_books.py hold every method to these rules. Here it is enough
# to show, on two methods, that the checks pass a sound one.
TESTED_ELSEWHERE = {
    "ignores_values_that_it_did_not_buy",
    "depends_on_the_seed_alone",
    "steps_as_it_decides",
    "survives_the_model_file",
    "buys_no_value_twice",
    "bills_what_the_source_was_asked_for",
    "bills_whole_items_as_a_vendor_does",
    "keeps_within_the_hard_limits",
    "refuses_before_it_buys",
    "loses_nothing_when_the_source_fails",
    "loses_nothing_when_the_learner_fails",
}


def checks_for(kind, name):
    every = list(checks(kind, {"name": name, **OPTIONS.get((kind, name), {})}))
    if kind != "method" or name in ("auto", "cfa"):
        return every
    return usually([check for check in every if check.name not in TESTED_ELSEWHERE], sweep=every)


CHECKS = [
    pytest.param(check, id=f"{kind}-{name}-{check.name}")
    for kind, name in SHIPPED
    for check in checks_for(kind, name)
]


@pytest.mark.parametrize("check", CHECKS)
def test_every_shipped_part_passes(check):
    check()


def test_every_kind_is_shipped_and_every_part_can_be_saved():
    assert {kind for kind, _ in SHIPPED} == set(KINDS)
    for kind, name in SHIPPED:
        assert "survives_the_model_file" in {check.name for check in checks(kind, name)}, name


def test_rfa_without_sizes_is_the_exception_to_the_first_rule():
    found = {check.name: check for check in checks("method", "rfa")}
    with pytest.raises(AssertionError, match="did not buy were changed"):
        found["ignores_values_that_it_did_not_buy"]()
    with pytest.raises(AssertionError, match="a live source cannot give"):
        found["buys_no_value_twice"]()

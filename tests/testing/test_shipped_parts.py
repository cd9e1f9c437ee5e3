import pytest

from costfa._compose.registry import KINDS, registry
from costfa.testing import checks

SHIPPED = [(e.kind, e.part.name) for e in registry().entries if e.distribution == "costfa"]
OPTIONS = {
    # Without sizes it rehearses on the whole table: see the last test.
    ("method", "rfa"): {"sizes": [60, 40, 30, 20]},
    ("orderer", "fcs-rf"): {"n_trees": 10},
}
CHECKS = [
    pytest.param(check, id=f"{kind}-{name}-{check.name}")
    for kind, name in SHIPPED
    for check in checks(kind, {"name": name, **OPTIONS.get((kind, name), {})})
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

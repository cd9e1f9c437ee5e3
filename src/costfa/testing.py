"""Contract checks for your own parts.

One line in a test file runs them all under pytest::

    test_margin = costfa.testing.contract_test("selector", "margin")
"""

import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import attrs

from costfa._compose.parts import resolve
from costfa._testing.rig import Rig
from costfa._testing.suites import suite
from costfa.errors import CostfaError, CostfaWarning

__all__ = ["Check", "checks", "contract_test"]


@attrs.frozen
class Check:
    """One check of one part. Calling it raises ``AssertionError`` if the part fails.

    Attributes
    ----------
    name : str
        What is checked, such as ``"leaves_its_input_alone"``.
    """

    name: str
    _run: Callable[[Rig], None] = attrs.field(repr=False)
    _rig: Rig = attrs.field(repr=False)

    def __call__(self) -> None:
        # Short budgets and unmet goals are the point of some checks.
        with warnings.catch_warnings(action="ignore", category=CostfaWarning):
            try:
                self._run(self._rig)
            except (AssertionError, CostfaError) as error:
                chosen = self._rig.chosen
                raise AssertionError(
                    f"The {chosen.kind.replace('_', ' ')} {chosen.name!r} fails the check "
                    f"{self.name!r}. {error}"
                ) from error


def checks(
    kind: str, part: object, *, settings: Mapping[str, Any] | None = None
) -> Iterator[Check]:
    """Yield the checks that a part must pass. They make their own small data.

    Every part must be seeded, leave its input unchanged and survive the model file. A method must
    also keep the rules about money, and support the goals that it lists. A part is tried under
    ``cfa``, or under ``auto`` if it is a stop rule that ``cfa`` refuses.

    Parameters
    ----------
    kind : str
        ``"method"``, ``"learner"``, ``"selector"``, ``"orderer"``, ``"calibrator"``,
        ``"cost_model"`` or ``"stop_rule"``.
    part : str, dict or object
        As the classifier takes it. Saving is checked only for a registered part, and then only
        if it has ``restore`` or fits nothing.
    settings : dict, optional
        Parameters for the classifier in which the part is tried, such as the method and the goal
        that it needs. ``prices`` must price the features ``age``, ``kind``, ``lab``, ``assay``,
        ``noise`` and ``scan``.

    Yields
    ------
    Check
    """
    rig = Rig(resolve(kind, part), part, dict(settings or {}))
    for run in suite(rig.chosen):
        yield Check(run.__name__, run, rig)


def contract_test(
    kind: str, part: object, *, settings: Mapping[str, Any] | None = None
) -> Callable[[Check], None]:
    """Return a pytest test that runs each of :func:`checks` as a case of its own.

    It needs the extra ``costfa[test]``.

    Parameters
    ----------
    kind, part, settings
        As for :func:`checks`.

    Returns
    -------
    function
        Give it a name that starts with ``test_``.
    """
    import pytest

    found = list(checks(kind, part, settings=settings))

    @pytest.mark.parametrize("check", found, ids=[check.name for check in found])
    def test(check: Check) -> None:
        check()

    return test

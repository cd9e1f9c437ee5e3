"""What a method is given, and the policy that it returns."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence, Set
from typing import Any, Protocol, runtime_checkable

import attrs
import numpy as np

from costfa._base.arrays import Floats, Mask
from costfa._base.messages import listing
from costfa._base.state import Chosen
from costfa._buying.tariff import Tariff
from costfa._contracts.cases import Cases
from costfa._contracts.fitting import Training
from costfa._contracts.rules import OrderItems, Rulebook
from costfa._contracts.shuffle import Shuffle
from costfa._goals.goals import Goal
from costfa._goals.loss import REFERRED, Loss
from costfa._stats.correction import Correction
from costfa._stats.estimates import Proportion
from costfa._stats.metrics import stated_accuracy, summary_estimates
from costfa._stats.optimism import Selection
from costfa._stats.outcomes import Outcomes
from costfa.errors import SettingError


@attrs.frozen(eq=False)
class Parts:
    """The parts that the user chose, and a way to find others."""

    _chosen: Mapping[str, Chosen[Any]]
    _resolve: Callable[[str, object], Chosen[Any]]

    def get(self, kind: str, default: object) -> Chosen[Any]:
        """Return the user's part of a kind, such as ``"learner"``, or else find ``default``."""
        return self._chosen.get(kind) or self.find(kind, default)

    def given(self, kind: str) -> Chosen[Any] | None:
        """Return the user's part of a kind, if there is one."""
        return self._chosen.get(kind)

    def find(self, kind: str, part: object) -> Chosen[Any]:
        """Return a part given as a name, a dict of its name and options, or an object."""
        return self._resolve(kind, part)


@attrs.frozen(kw_only=True, eq=False)
class TrainContext(Training):
    """All that a method is given: the training cases, the goal and the user's parts.

    Attributes
    ----------
    goal : Goal
    parts : Parts
    """

    goal: Goal
    parts: Parts
    _put_off: list[Any] | None = None  # Takes the hold-out, where the core is to test each kind.


@attrs.frozen(kw_only=True, eq=False)
class PolicyContext:
    """What a trained policy is told when it describes itself or takes a new goal.

    Attributes
    ----------
    names, classes : tuple of str
        Those of the features and of the classes.
    tariff : Tariff
    goal : Goal
    parts : Parts
    cases : ndarray of shape (training cases,) or None
        Marks the training cases to plan on, if not all: ``never`` kept values from the others.
    """

    names: tuple[str, ...]
    classes: tuple[str, ...]
    tariff: Tariff
    goal: Goal
    parts: Parts
    cases: Mask | None = None
    _restate: Callable[[Outcomes], Outcomes | None] = lambda outcomes: outcomes
    _by_own_costs: Callable[[Outcomes], Outcomes | None] = lambda outcomes: outcomes
    _correction: Correction | None = None

    def named(self, features: Iterable[int]) -> tuple[str, ...]:
        """Return some features' names."""
        return tuple(self.names[j] for j in features)

    def order(
        self, features: Sequence[int], after: Collection[int] = (), node: int = 0
    ) -> OrderItems:
        """Return a rule's action of getting some features after others, and going to a node."""
        rounds = self.tariff.rounds(features, after)
        return OrderItems(
            features=self.named(features),
            rounds=tuple(tuple(item.name for item in items) for items in rounds),
            round_trips=self.tariff.round_trips(features, after),
            price=self.tariff.highest_price(features, after),
            node=node,
        )

    def accuracy(
        self, outcomes: Outcomes, n_options: int = 0, n_chosen: int = 0, n_steps: int | None = None
    ) -> Proportion | None:
        """Return the accuracy for a line of the frontier, as :meth:`estimates` would give it."""
        found = self._restate(outcomes)
        if found is None:
            return None
        return stated_accuracy(found, Selection(n_options, n_chosen, n_steps))

    def estimates(
        self, outcomes: Outcomes, n_options: int = 0, n_chosen: int = 0, n_steps: int | None = None
    ) -> dict[str, Any] | None:
        """Return a summary's ``estimates``, or None if the training records cannot support any.

        They allow for what was chosen on the same cases, for imputed values, for both readings of
        a blank, and for error costs, rules and prices that differ by case.

        Parameters
        ----------
        outcomes : Outcomes
        n_options, n_chosen : int
            If these cases chose its features, how many it could have used and how many it does.
        n_steps : int, optional
            The cut-offs or other settings that these cases chose. The default is one a feature.
        """
        own = self._by_own_costs(outcomes)
        return None if own is None else self.estimates_of(own, n_options, n_chosen, n_steps)

    def estimates_of(
        self, outcomes: Outcomes, n_options: int = 0, n_chosen: int = 0, n_steps: int | None = None
    ) -> dict[str, Any] | None:
        """Return the same for another policy's outcomes, such as a line of the frontier."""
        found = self._restate(outcomes)
        if found is None:
            return None
        selection = Selection(n_options, n_chosen, n_steps)
        stated = summary_estimates(found, self.goal, self.classes, selection)
        if found.wait is not None:
            stated["mean_wait"] = found.mean(found.wait).mean
        if self._correction is None:
            return stated
        full_price = self.tariff.full_price
        return self._correction.estimates(stated, found, self.goal, self.classes, full_price)

    def frontier(self, lines: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
        """Return a summary's ``frontier``, with the same allowance for blanks as ``estimates``."""
        forced = self.tariff.forced_price
        lines = [{**line, "mean_price": line["mean_price"] + forced} for line in lines]
        if self._correction is None:
            return [dict(line) for line in lines]
        return [self._correction.frontier_line(line, self.tariff.full_price) for line in lines]


class Policy(ABC):
    """Decides new cases, buying what it needs.

    To be saved it has ``export() -> State``, and its method has ``restore(saved)``.
    """

    @property
    @abstractmethod
    def features(self) -> Sequence[int]:
        """Every feature that it may ask for."""

    @property
    def fallback_features(self) -> Sequence[int]:
        """Further features that it may ask for when a purchase fails. A table may lack them."""
        return ()

    @property
    def has_fallback(self) -> bool:
        """Whether it does nearly as well as a new fit without an item, or with more in hand."""
        return False

    @abstractmethod
    def decide(self, cases: Cases, /) -> None:
        """Buy for the cases, answer, and close them.

        A case's course may depend only on its own values, and never on chance: ``step`` and
        ``resume`` go through it again from the start. Let every exception pass.
        """

    @property
    def shortfall(self) -> str | None:
        """Why the goal is not met, if it is not. The core warns with it."""
        return None

    def rulebook(self, context: PolicyContext, /) -> Rulebook | None:
        """Return its rules as data, if it can. The core words them, draws them and lists them."""
        return None

    def summary(self, context: PolicyContext, /) -> dict[str, Any]:
        """Return what :meth:`describe` says, as data that JSON can hold."""
        return {}

    def describe(self, context: PolicyContext, /) -> str:
        """Return the policy in words. The core adds those of any :meth:`rulebook`."""
        return f"It may buy {listing(context.names[j] for j in self.features)}."

    def with_goal(self, context: PolicyContext, /) -> "Policy":
        """Return a policy for ``context.goal``, without buying or refitting a learner."""
        raise SettingError("This method's policy cannot take a new goal. Fit again with that goal.")

    def with_prices(self, context: PolicyContext, /) -> "Policy":
        """Return a policy for ``context.tariff``, without buying or refitting a learner.

        If ``context.goal`` is certified, it must decide as this one does.
        """
        raise SettingError("This method's policy cannot take new prices. Fit again with them.")

    def for_kind(self, context: PolicyContext, certificate: dict[str, Any] | None, /) -> "Policy":
        """Return the policy for one kind of case, by its ``context.tariff`` and ``context.cases``.

        It is asked of a method whose ``honours`` has ``"kinds"``, whose :meth:`outcomes` must then
        have rows. With a certificate, values on file must not change its path.
        """
        raise SettingError("This method's policy cannot plan for each kind of case.")

    def first_orders(self, context: PolicyContext, /) -> Sequence[Set[int]]:
        """Return sets of features that such a policy could order together with the forced ones.

        It is asked under a limit on time. The core takes the best of these or none, and then
        ``context.tariff.forced`` holds that set too.
        """
        return ()

    def family(self, context: PolicyContext, /) -> Any:
        """Return such a policy's ``PolicyFamily``, judged on the cases of its :meth:`outcomes`."""
        raise SettingError("This method's policy cannot plan for each kind of case.")

    def refers(self, proba: Floats, goal: Goal, /) -> Mask:
        """Mark the cases to refer, given their last probabilities, under a ``refer_cost``."""
        return np.asarray(Loss.of(goal, proba.shape[1])[0].act(proba)[0] == REFERRED)

    def outcomes(self, context: PolicyContext, /) -> Outcomes | None:
        """Return what it does to held-out training cases, if it keeps any."""
        return None

    def shuffled(self, shuffle: Shuffle, /) -> "Policy":
        """Return a copy that keeps its training cases in another order, if it keeps any.

        The core calls it once after training, so that a model file holds nothing in row order.
        """
        return self


@runtime_checkable
class Method(Protocol):
    """Trains a policy.

    Its attribute ``honours`` names the goals and parts that it takes into account, such as
    ``{"confidence", "learner"}``. The word ``"certified"`` stands for every certified goal.
    The core refuses any other, and itself holds the hard limits.
    With ``trains_for_every_goal = True`` it says that ``with_goal`` gives what a new fit would,
    and with ``uses_weights = True`` that it takes ``context.weights`` into account.

    ``honours`` may also hold ``"error_cost_column"``, for which the policy needs only
    ``with_goal``; ``"kinds"``, for :meth:`Policy.for_kind`; and ``"reference"``. Every split of the
    cases must keep ``context.groups`` together.
    """

    def train(self, context: TrainContext, /) -> Policy:
        """Buy through ``context.gate``, the same way whenever the values and seed are the same."""
        ...

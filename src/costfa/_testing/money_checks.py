"""A method's checks: the rules about money. The seventh holds for every kind of part."""

from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from costfa._base.messages import listing
from costfa._buying.records import Bill
from costfa._buying.tariff import PriceContext
from costfa._compose.parts import (
    COST_COLUMN,
    KINDS_OF_CASE,
    honoured_by,
    resolve,
    resolve_cost_model,
)
from costfa._compose.registry import KINDS
from costfa._contracts.learning import LearnContext, Predictor
from costfa._runtime.features import price_list
from costfa._settings.settings import GOALS
from costfa._testing.rig import NAMES, Rig, SpySource, replaced, require, require_alike, same
from costfa.errors import CostfaError


def honours_real_settings(rig: Rig) -> None:
    others = {"risk", "reference", COST_COLUMN, KINDS_OF_CASE}
    unknown = honoured_by(rig.chosen) - {*GOALS, *KINDS, *others}
    require(
        not unknown, f"honours names {listing(sorted(unknown))}, which is not a goal or a part."
    )


def ignores_values_that_it_did_not_buy(rig: Rig) -> None:
    """Rule 1."""
    (table, labels), new = rig.training, rig.new
    schema = {"not_ordered": ()}  # Imputing a blank would read the whole table.
    for budget in (rig.settings.get("train_budget"), _short_budget(rig)):
        first = rig.classifier(train_budget=budget, schema=schema).fit(table, labels)
        bill, decided = first.training_bill_, first.decide(new)
        second = rig.classifier(train_budget=budget, schema=schema)
        second.fit(replaced(table, ~bill.bought), labels)
        fault = "Values that it did not buy were changed"
        alike = np.array_equal(bill.bought, second.training_bill_.bought)
        require(alike, f"{fault}, and it bought others in training.")
        require_alike(decided, second.decide(new), f"{fault} in training")
        require_alike(
            decided, first.decide(replaced(new, ~decided.bought)), f"{fault} in new cases"
        )


def buys_no_value_twice(rig: Rig) -> None:
    """Rule 2."""
    for table, (lab, _) in zip((rig.training[0], rig.new), _live_runs(rig), strict=True):
        require(lab.asked.max() <= 1, "The source was asked for a value twice.")
        on_file = rig.on_file(table)
        held = [[cell is not None and cell == cell for cell in on_file[name]] for name in NAMES]
        require(not lab.asked[np.transpose(held)].any(), "A value on file was bought.")


def bills_what_the_source_was_asked_for(rig: Rig) -> None:
    """Rule 3."""
    prices = price_list(rig.settings["prices"], NAMES)._only(NAMES)
    model = resolve_cost_model(rig.settings).part
    for lab, bill in _live_runs(rig):
        require(np.array_equal(bill.bought, lab.asked > 0), "The bill lists other values.")
        total, had = 0.0, np.zeros(lab.asked.shape, bool)
        for cases, features in lab.calls:
            before = had[cases]
            for j in features:
                now = had[cases]
                context = PriceContext(
                    prices=prices, feature=NAMES[j], bought=now, this_round=now & ~before
                )
                total += np.broadcast_to(model.price(context), len(cases)).sum()
                had[cases, j] = True
        require(same(bill.total, total), f"The bill is {bill.total}, but the orders cost {total}.")


def keeps_within_the_hard_limits(rig: Rig) -> None:
    """Rule 4."""
    budget = _short_budget(rig)
    total = rig.fit_live(SpySource(rig.training[0]), train_budget=budget).training_bill_.total
    require(total <= budget, f"It spent {total} of a train_budget of {budget}.")
    cap = float(rig.fitted.decide(rig.new).cost.max()) / 2
    highest = rig.classifier(max_cost=cap).fit(*rig.training).decide(rig.new).cost.max()
    require(highest <= cap, f"A case cost {highest}, with a max_cost of {cap}.")


def refuses_before_it_buys(rig: Rig) -> None:
    """Rule 5."""
    full = rig.fitted.training_bill_.total
    doubtful: list[dict[str, Any]] = [{"train_budget": full * share} for share in (0.01, 0.1)]
    doubtful += [{"max_cost": 0.25}, {"max_rounds": 1}]
    if "orderer" in honoured_by(rig.chosen):
        doubtful.append({"orderer": ["lab", "no such feature"]})
    for changes in doubtful:
        lab = SpySource(rig.training[0])
        error = _failure(rig.fit_live, lab, **changes)
        require(
            error is None or not lab.calls,
            f"With {changes} it bought values, and only then failed: {error}",
        )


def loses_nothing_when_the_source_fails(rig: Rig) -> None:
    """Rule 6."""
    table = rig.training[0]
    whole = rig.fit_live(first := SpySource(table))
    for call in {len(first.calls) // 2, len(first.calls) - 1} if first.calls else ():
        lab = SpySource(table, fails_at=call)
        resumed = rig.fit_live(lab, _kept(_failure(rig.fit_live, lab), lab))
        require(np.array_equal(lab.asked, first.asked), "The resumed fit bought other values.")
        require(resumed.training_bill_.total == whole.training_bill_.total, "Its bill differs.")
        require_alike(whole.decide(rig.new), resumed.decide(rig.new), "After a resumed fit")
    on_file = rig.on_file(rig.new)
    decided = whole.decide(on_file, source=(first := SpySource(rig.new)))
    if first.calls:
        lab = SpySource(rig.new, fails_at=len(first.calls) - 1)
        kept = _kept(_failure(whole.decide, on_file, source=lab), lab)
        require_alike(decided, whole.decide(on_file, source=lab, resume=kept), "On resuming")


def loses_nothing_when_the_learner_fails(rig: Rig) -> None:
    """Rule 6."""
    lab = SpySource(rig.training[0])
    learner = _FailsOnceBought(resolve("learner", rig.settings["learner"]).part, lab)
    error = _failure(rig.fit_live, lab, learner=learner)
    if learner.failed:
        rig.fit_live(lab, _kept(error, lab))
        require(lab.asked.max() <= 1, "The resumed fit bought a value again.")


@attrs.define
class _FailsOnceBought:
    learner: Any
    lab: SpySource
    failed: bool = False

    def fit(self, context: LearnContext, /) -> Predictor:
        if self.lab.calls:
            self.failed = True
            raise MemoryError
        return self.learner.fit(context)  # type: ignore[no-any-return]


def _short_budget(rig: Rig) -> float:
    return round(rig.fitted.training_bill_.total * 0.6, 2)


def _live_runs(rig: Rig) -> list[tuple[SpySource, Bill]]:
    classifier = rig.fit_live(training := SpySource(rig.training[0]))
    decided = classifier.decide(rig.on_file(rig.new), source=(new := SpySource(rig.new)))
    return [(training, classifier.training_bill_), (new, decided.bill)]


def _failure(run: Callable[..., object], *arguments: Any, **keywords: Any) -> CostfaError | None:
    try:
        run(*arguments, **keywords)
    except CostfaError as error:
        return error
    return None


def _kept(error: CostfaError | None, lab: SpySource) -> Any:
    if error is None:
        raise AssertionError(
            "It hid a failure. Do not catch the source's or the learner's exceptions."
        )
    require(len(error.purchases or ()) == lab.asked.sum(), "The error lacks some purchases.")
    return error.purchases

"""A method's checks: the rules about money. The seventh holds for every kind of part."""

from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from costfa._buying.records import Bill
from costfa._buying.tariff import PriceContext
from costfa._cascade.goals import GOAL_SETTINGS
from costfa._cascade.learning import LearnContext, Predictor
from costfa._compose.parts import honoured_by, resolve, resolve_cost_model
from costfa._compose.registry import KINDS
from costfa._data.messages import listing
from costfa._model.features import price_list
from costfa._testing.trial import NAMES, Lab, Trial, replaced, require, require_alike, same
from costfa.errors import CostfaError


def honours_real_settings(trial: Trial) -> None:
    unknown = honoured_by(trial.chosen) - {*GOAL_SETTINGS, *KINDS, "risk"}
    require(not unknown, f"honours names {listing(sorted(unknown))}, which is no goal or part.")


def ignores_values_that_it_did_not_buy(trial: Trial) -> None:
    """Rule 1."""
    (table, labels), new = trial.training, trial.new
    short = trial.classifier(train_budget=_short_budget(trial)).fit(table, labels)
    for first in (trial.fitted, short):
        bill, decided = first.training_bill_, first.decide(new)
        second = trial.classifier(train_budget=first.train_budget)
        second.fit(replaced(table, ~bill.bought), labels)
        fault = "Values that it did not buy were changed"
        alike = np.array_equal(bill.bought, second.training_bill_.bought)
        require(alike, f"{fault}, and it bought others in training.")
        require_alike(decided, second.decide(new), f"{fault} in training")
        require_alike(
            decided, first.decide(replaced(new, ~decided.bought)), f"{fault} in new cases"
        )


def buys_no_value_twice(trial: Trial) -> None:
    """Rule 2."""
    for table, (lab, _) in zip((trial.training[0], trial.new), _live_runs(trial), strict=True):
        require(lab.asked.max() <= 1, "The source was asked for a value twice.")
        on_file = trial.on_file(table)
        held = [[cell is not None and cell == cell for cell in on_file[name]] for name in NAMES]
        require(not lab.asked[np.transpose(held)].any(), "A value on file was bought.")


def bills_what_the_source_was_asked_for(trial: Trial) -> None:
    """Rule 3."""
    prices = price_list(trial.settings["prices"], NAMES)._only(NAMES)
    model = resolve_cost_model(trial.settings).part
    for lab, bill in _live_runs(trial):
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


def keeps_within_the_hard_limits(trial: Trial) -> None:
    """Rule 4."""
    budget = _short_budget(trial)
    total = trial.fit_live(Lab(trial.training[0]), train_budget=budget).training_bill_.total
    require(total <= budget, f"It spent {total} of a train_budget of {budget}.")
    cap = float(trial.fitted.decide(trial.new).cost.max()) / 2
    dearest = trial.classifier(max_cost=cap).fit(*trial.training).decide(trial.new).cost.max()
    require(dearest <= cap, f"A case cost {dearest}, with a max_cost of {cap}.")


def refuses_before_it_buys(trial: Trial) -> None:
    """Rule 5."""
    full = trial.fitted.training_bill_.total
    doubtful: list[dict[str, Any]] = [{"train_budget": full * share} for share in (0.01, 0.1)]
    doubtful += [{"max_cost": 0.25}, {"max_rounds": 1}]
    if "orderer" in honoured_by(trial.chosen):
        doubtful.append({"orderer": ["lab", "no such feature"]})
    for changes in doubtful:
        lab = Lab(trial.training[0])
        error = _failure(trial.fit_live, lab, **changes)
        require(
            error is None or not lab.calls,
            f"With {changes} it bought values, and only then failed: {error}",
        )


def loses_nothing_when_the_source_fails(trial: Trial) -> None:
    """Rule 6."""
    table = trial.training[0]
    whole = trial.fit_live(first := Lab(table))
    for call in {len(first.calls) // 2, len(first.calls) - 1} if first.calls else ():
        lab = Lab(table, fails_at=call)
        resumed = trial.fit_live(lab, _kept(_failure(trial.fit_live, lab), lab))
        require(np.array_equal(lab.asked, first.asked), "The resumed fit bought other values.")
        require(resumed.training_bill_.total == whole.training_bill_.total, "Its bill differs.")
        require_alike(whole.decide(trial.new), resumed.decide(trial.new), "After a resumed fit")
    on_file = trial.on_file(trial.new)
    decided = whole.decide(on_file, source=(first := Lab(trial.new)))
    if first.calls:
        lab = Lab(trial.new, fails_at=len(first.calls) - 1)
        kept = _kept(_failure(whole.decide, on_file, source=lab), lab)
        require_alike(decided, whole.decide(on_file, source=lab, resume=kept), "On resuming")


def loses_nothing_when_the_learner_fails(trial: Trial) -> None:
    """Rule 6."""
    lab = Lab(trial.training[0])
    learner = _FailsOnceBought(resolve("learner", trial.settings["learner"]).part, lab)
    error = _failure(trial.fit_live, lab, learner=learner)
    if learner.failed:
        trial.fit_live(lab, _kept(error, lab))
        require(lab.asked.max() <= 1, "The resumed fit bought a value again.")


@attrs.define
class _FailsOnceBought:
    learner: Any
    lab: Lab
    failed: bool = False

    def fit(self, context: LearnContext, /) -> Predictor:
        if self.lab.calls:
            self.failed = True
            raise MemoryError
        return self.learner.fit(context)  # type: ignore[no-any-return]


def _short_budget(trial: Trial) -> float:
    return round(trial.fitted.training_bill_.total * 0.6, 2)


def _live_runs(trial: Trial) -> list[tuple[Lab, Bill]]:
    classifier = trial.fit_live(training := Lab(trial.training[0]))
    decided = classifier.decide(trial.on_file(trial.new), source=(new := Lab(trial.new)))
    return [(training, classifier.training_bill_), (new, decided.bill)]


def _failure(run: Callable[..., object], *arguments: Any, **keywords: Any) -> CostfaError | None:
    try:
        run(*arguments, **keywords)
    except CostfaError as error:
        return error
    return None


def _kept(error: CostfaError | None, lab: Lab) -> Any:
    if error is None:
        raise AssertionError("It hid a failure. Let every exception pass.")
    require(len(error.purchases or ()) == lab.asked.sum(), "The error lacks some purchases.")
    return error.purchases

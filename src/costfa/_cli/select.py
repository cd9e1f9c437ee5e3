"""``costfa select``."""

import math
from typing import TYPE_CHECKING

from costfa._base.messages import aligned, listing, money
from costfa._cli.inputs import (
    Data,
    Groups,
    IdColumn,
    OutcomeFile,
    TableFlags,
    Target,
    read_training,
)
from costfa._cli.settings import SelectorFlags
from costfa._cli.terminal import progress, say
from costfa._settings.settings import SETTINGS
from costfa.errors import SettingError

if TYPE_CHECKING:
    from costfa._estimators.selector import CostAwareSelector


def select(
    data: Data,
    *,
    target: Target,
    id_column: IdColumn = None,
    outcomes: OutcomeFile = None,
    groups: Groups = None,
    flags: SelectorFlags,
    layout: TableFlags,
) -> None:
    """Rank the features by their value for money. The subset to buy is marked."""
    from costfa._estimators.selector import CostAwareSelector

    settings = flags.settings()
    keys = [name for name, each in SETTINGS.items() if each.in_selector]
    if settings.get("method") == "fixed-subset":
        del settings["method"]
    if others := [key for key in settings if key not in keys]:
        raise SettingError(
            f"{flags.config}: costfa select does not support {listing(others)}; it takes "
            f"{listing(keys)}. Leave that out of the file."
        )
    with progress(f"Reading {data}"):
        cases = read_training(data, target, id_column, settings, layout, groups, outcomes=outcomes)
        selector = CostAwareSelector(**settings).fit(cases.table, cases.labels, groups=groups)
    print(_ranking(selector))
    size = int(selector.get_support().sum())
    price = selector.running_cost_[selector.ranking_ <= size].max(initial=0)
    say(
        f"The {size} of {selector.n_features_in_} features marked * cost {money(price)} a case; "
        f"all cost {money(selector.running_cost_.max())}. Choosing them billed "
        f"{money(selector.training_bill_.total)} in total for {len(cases.table):,} cases."
    )


def _ranking(selector: "CostAwareSelector") -> str:
    accuracies = selector.cv_accuracy_, selector.cv_accuracy_low_, selector.cv_accuracy_high_
    header = "rank", "feature", "importance", "price", "running_cost", "cv_accuracy", "low", "high"
    rows: list[tuple[str, ...]] = [(*header, "chosen")]
    chosen = selector.get_support()
    for j in selector.ranking_.argsort():
        rows.append(
            (
                str(selector.ranking_[j]),
                selector.feature_names_in_[j],
                _figure(selector.importances_[j], 4),
                money(selector._list_prices[j]),
                money(selector.running_cost_[j]),
                *(_figure(each[j], 3) for each in accuracies),
                "*" if chosen[j] else "",
            )
        )
    return aligned(rows, right=(0, *range(2, len(header))))


def _figure(value: float, places: int) -> str:
    return "-" if math.isnan(value) else f"{value:z.{places}f}"

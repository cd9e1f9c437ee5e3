"""Classification when feature values cost money."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from costfa import errors

if TYPE_CHECKING:
    from costfa._buying.records import Bill, Purchases
    from costfa._compare.comparison import Comparison, compare
    from costfa._estimators.classifier import CostAwareClassifier, from_config
    from costfa._estimators.scorer import total_cost_scorer
    from costfa._estimators.selector import CostAwareSelector
    from costfa._evaluate.evaluation import evaluate
    from costfa._evaluate.result import Evaluation
    from costfa._io import read_prices, read_table
    from costfa._prices.price_list import PriceList
    from costfa._records.log_reading import read_log
    from costfa._report.sql import to_sql
    from costfa._runtime.decisions import Decision, Decisions, Need
    from costfa._storage.loading import load
    from costfa._storage.saving import save
    from costfa._study.study import Study

__all__ = [
    "Bill",
    "Comparison",
    "CostAwareClassifier",
    "CostAwareSelector",
    "Decision",
    "Decisions",
    "Evaluation",
    "Need",
    "PriceList",
    "Purchases",
    "Study",
    "compare",
    "errors",
    "evaluate",
    "from_config",
    "load",
    "read_log",
    "read_prices",
    "read_table",
    "save",
    "to_sql",
    "total_cost_scorer",
]

# Imported on first use, since scikit-learn alone takes over a second.
_HOMES = {
    "Bill": "_buying.records",
    "Comparison": "_compare.comparison",
    "CostAwareClassifier": "_estimators.classifier",
    "CostAwareSelector": "_estimators.selector",
    "Decision": "_runtime.decisions",
    "Decisions": "_runtime.decisions",
    "Evaluation": "_evaluate.result",
    "Need": "_runtime.decisions",
    "PriceList": "_prices.price_list",
    "Purchases": "_buying.records",
    "Study": "_study.study",
    "compare": "_compare.comparison",
    "evaluate": "_evaluate.evaluation",
    "from_config": "_estimators.classifier",
    "load": "_storage.loading",
    "read_log": "_records.log_reading",
    "read_prices": "_io",
    "read_table": "_io",
    "save": "_storage.saving",
    "to_sql": "_report.sql",
    "total_cost_scorer": "_estimators.scorer",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name in ("plugin", "protocols", "testing"):
            return import_module(f"costfa.{name}")
        if name == "__version__":
            return import_module("importlib.metadata").version("costfa")
        if name not in _HOMES:
            raise AttributeError(f"module 'costfa' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"costfa.{_HOMES[name]}"), name)
        return value


def __dir__() -> list[str]:
    return __all__

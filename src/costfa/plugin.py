"""What a plugin author needs, beside :mod:`costfa.protocols`."""

from costfa._base.arrays import Floats, Indices, Mask, commonest, mid_ranks
from costfa._base.messages import money, warn
from costfa._base.state import Chosen, Fitted, Saved, State
from costfa._buying.gate import Gate
from costfa._buying.tariff import PriceContext, Tariff
from costfa._cascade.builder import CascadeMethod
from costfa._cascade.cascade import warn_if_prior_suffices
from costfa._cascade.subset import SubsetMethod
from costfa._certify.fixed_sequence_testing import HoldOut, Verdict
from costfa._certify.policy_family import PolicyFamily
from costfa._compose.hooks import Part, hookimpl
from costfa._compose.library_options import LibraryOptions
from costfa._contracts.cases import Cases
from costfa._contracts.fitting import Training, stratified_folds
from costfa._contracts.learning import CalibrationContext, LearnContext, Predictor
from costfa._contracts.model import Model
from costfa._contracts.ordering import OrderContext, order_context, ordered
from costfa._contracts.policy import Parts, Policy, PolicyContext, TrainContext
from costfa._contracts.rules import (
    Answer,
    Condition,
    InWords,
    LabelIn,
    NodeRule,
    OrderBest,
    OrderItems,
    Refer,
    Rulebook,
    RuleNode,
    Threshold,
    ValueIn,
    stop_condition,
)
from costfa._contracts.selecting import SelectContext
from costfa._contracts.shuffle import Shuffle
from costfa._contracts.stopping import (
    Evidence,
    StageContext,
    StopContext,
    Stopper,
    fitted_stop,
    stop_reason,
    stopped,
)
from costfa._data.codebook import Column
from costfa._goals.bayes_decision import bayes_decision, relative_costs
from costfa._goals.goals import Goal
from costfa._goals.loss import REFERRED, Loss, brier
from costfa._prices.items import Item
from costfa._stats.estimates import Proportion, group_totals
from costfa._stats.frontier import OperatingPoint
from costfa._stats.outcomes import Outcomes
from costfa._stats.rare_classes import balancing_costs, rare_classes

__all__ = [
    "REFERRED",
    "Answer",
    "CalibrationContext",
    "CascadeMethod",
    "Cases",
    "Chosen",
    "Column",
    "Condition",
    "Evidence",
    "Fitted",
    "Floats",
    "Gate",
    "Goal",
    "HoldOut",
    "InWords",
    "Indices",
    "Item",
    "LabelIn",
    "LearnContext",
    "LibraryOptions",
    "Loss",
    "Mask",
    "Model",
    "NodeRule",
    "OperatingPoint",
    "OrderBest",
    "OrderContext",
    "OrderItems",
    "Outcomes",
    "Part",
    "Parts",
    "Policy",
    "PolicyContext",
    "PolicyFamily",
    "Predictor",
    "PriceContext",
    "Proportion",
    "Refer",
    "RuleNode",
    "Rulebook",
    "Saved",
    "SelectContext",
    "Shuffle",
    "StageContext",
    "State",
    "StopContext",
    "Stopper",
    "SubsetMethod",
    "Tariff",
    "Threshold",
    "TrainContext",
    "Training",
    "ValueIn",
    "Verdict",
    "balancing_costs",
    "bayes_decision",
    "brier",
    "commonest",
    "fitted_stop",
    "group_totals",
    "hookimpl",
    "mid_ranks",
    "money",
    "order_context",
    "ordered",
    "rare_classes",
    "relative_costs",
    "stop_condition",
    "stop_reason",
    "stopped",
    "stratified_folds",
    "warn",
    "warn_if_prior_suffices",
]

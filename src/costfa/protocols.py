"""The seven kinds of part, each with one method, and the abilities that a part may add."""

from costfa._base.abilities import Describable
from costfa._buying.tariff import CostModel
from costfa._certify.policy_family import HasFamily
from costfa._contracts.learning import (
    BaseLearner,
    Calibrator,
    CrossFitting,
    HasQuickerVariant,
    Tunable,
    WeightAware,
)
from costfa._contracts.ordering import FeatureOrderer, HasImportances
from costfa._contracts.policy import Method
from costfa._contracts.rules import HasStopCondition
from costfa._contracts.selecting import SubsetSelector
from costfa._contracts.stopping import (
    HasExpectedCost,
    HasReason,
    HasSuccessors,
    HasThreshold,
    Labelling,
    Routing,
    StopRule,
)

__all__ = [
    "BaseLearner",
    "Calibrator",
    "CostModel",
    "CrossFitting",
    "Describable",
    "FeatureOrderer",
    "HasExpectedCost",
    "HasFamily",
    "HasImportances",
    "HasQuickerVariant",
    "HasReason",
    "HasStopCondition",
    "HasSuccessors",
    "HasThreshold",
    "Labelling",
    "Method",
    "Routing",
    "StopRule",
    "SubsetSelector",
    "Tunable",
    "WeightAware",
]

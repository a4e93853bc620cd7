"""Ready-made constraints. Each is a callable of the `Program`, and finds its columns by name at each fit."""

from . import weights
from .integers import IntegerWeights, MaxFeatures
from .rates import (
    AdverseImpactRatio,
    DemographicParity,
    EqualizedOdds,
    EqualOpportunity,
    MaxFalsePositiveRate,
    MinRecall,
)
from .scores import CovarianceBound, MustClassify
from .shapes import Concave, Convex, Monotone
from .weights import Bounds, Sign

vars(weights)["Monotone"] = Monotone  # where earlier releases pickled it from

__all__ = [
    "AdverseImpactRatio",
    "Bounds",
    "Concave",
    "Convex",
    "CovarianceBound",
    "DemographicParity",
    "EqualOpportunity",
    "EqualizedOdds",
    "IntegerWeights",
    "MaxFalsePositiveRate",
    "MaxFeatures",
    "MinRecall",
    "Monotone",
    "MustClassify",
    "Sign",
]

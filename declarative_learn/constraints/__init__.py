"""Ready-made constraints. Each is a callable of the `Program`, and finds its columns by name at each fit."""

from .integers import IntegerWeights, MaxFeatures
from .rates import DemographicParity, EqualOpportunity, MaxFalsePositiveRate, MinRecall
from .scores import CovarianceBound, MustClassify
from .weights import Bounds, Monotone, Sign

__all__ = [
    "Bounds",
    "CovarianceBound",
    "DemographicParity",
    "EqualOpportunity",
    "IntegerWeights",
    "MaxFalsePositiveRate",
    "MaxFeatures",
    "MinRecall",
    "Monotone",
    "MustClassify",
    "Sign",
]

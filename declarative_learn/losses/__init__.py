"""Losses that take a parameter, for `p.loss` and `loss=`. The others go by name, such as "hinge" or "squared".

>>> Quantile(0.75).value(scores=[0.0, 0.0], target=[4.0, -4.0])
array([3., 1.])
"""

from .base import register
from .hinge import Hinge, PerceptronLoss, SquaredHinge
from .logistic import Logistic
from .quantile import Quantile
from .sigmoid import Sigmoid
from .squared import Squared, SquaredResidual
from .zero_one import ZeroOne

__all__ = ["Quantile"]

register(Hinge(), SquaredHinge(), Logistic(), Squared(), PerceptronLoss(), Sigmoid(), ZeroOne(), SquaredResidual())

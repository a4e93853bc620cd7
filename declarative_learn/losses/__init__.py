"""Losses that take a parameter, for `p.loss` and `loss=`. The others go by name, such as "hinge" or "squared".

>>> Quantile(0.75).value(scores=[0.0, 0.0], target=[4.0, -4.0])
array([3., 1.])
"""

from .absolute import Absolute, EpsilonInsensitive
from .base import register
from .hinge import Hinge, PerceptronLoss, SquaredHinge
from .huber import Huber
from .logistic import Logistic
from .quantile import Quantile
from .sigmoid import Sigmoid
from .squared import Squared, SquaredResidual
from .tweedie import Gamma, Poisson, Tweedie
from .zero_one import ZeroOne

__all__ = ["EpsilonInsensitive", "Huber", "Quantile", "Tweedie"]

register(Hinge(), SquaredHinge(), Logistic(), Squared(), PerceptronLoss(), Sigmoid(), ZeroOne())
register(SquaredResidual(), Absolute(), Poisson(), Gamma())

"""Configured solvers, for `solver=`: for example `dl.solvers.SGD(max_iter=50, random_state=1)`."""

from .clarabel import Clarabel
from .highs import HiGHS
from .iterative.gradient_descent import GradientDescent
from .iterative.perceptron import Perceptron
from .iterative.scipy_methods import LBFGS, ConjugateGradient
from .iterative.sgd import SGD
from .optional import Cvxpy
from .osqp import OSQP
from .pulp import PuLP
from .scipy import SciPy
from .scs import SCS

__all__ = [
    "LBFGS",
    "OSQP",
    "SCS",
    "SGD",
    "Clarabel",
    "ConjugateGradient",
    "Cvxpy",
    "GradientDescent",
    "HiGHS",
    "Perceptron",
    "PuLP",
    "SciPy",
]

"""Configured solvers, for `solver=`: for example `dl.solvers.SGD(max_iter=50, random_state=1)`."""

from .backends.clarabel import Clarabel
from .backends.highs import HiGHS
from .backends.optional import Cvxpy
from .backends.osqp import OSQP
from .backends.pulp import PuLP
from .backends.scipy import SciPy
from .backends.scs import SCS
from .first_order.gradient_descent import GradientDescent
from .first_order.perceptron import Perceptron
from .first_order.scipy_methods import LBFGS, ConjugateGradient
from .first_order.sgd import SGD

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

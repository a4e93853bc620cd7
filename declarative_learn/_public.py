"""The public names. The package imports this on the first use of one."""

from importlib.metadata import version

from . import constraints, features, geometry, kernels, losses, plot, solvers
from .common.errors import InfeasibleError, SolverError, UnboundedError, UnsupportedError
from .geometry.circle import CircleClassifier
from .geometry.ellipse import EllipseClassifier
from .geometry.lp.linprog import linprog
from .losses.base import Loss, TargetLoss
from .models.custom import ProgramClassifier, ProgramRegressor
from .models.discrete.rules import RuleClassifier
from .models.discrete.srm import StructuralRiskMinimizer
from .models.discrete.tree import OptimalTree
from .models.discrete.version_space import version_space
from .models.estimator.path import regularization_path
from .models.linear import LinearClassifier
from .models.logistic import LogisticRegression
from .models.neighbors.classifier import NeighborsClassifier
from .models.neighbors.local import LocalClassifier
from .models.network.classifier import NeuralNetwork
from .models.perceptron import Perceptron
from .models.regression import LinearRegression
from .models.risk_score import RiskScore
from .models.separator import LinearSeparator
from .models.svm import HardMarginSVM, SoftMarginSVM
from .program.builder import Program
from .program.plain import solve
from .review.audit import audit
from .review.fit_page import report
from .statement.solution import Solution, Status
from .storage.file import load, save

__version__ = version("declarative-learn")

__all__ = [
    "CircleClassifier",
    "EllipseClassifier",
    "HardMarginSVM",
    "InfeasibleError",
    "LinearClassifier",
    "LinearRegression",
    "LinearSeparator",
    "LocalClassifier",
    "LogisticRegression",
    "Loss",
    "NeighborsClassifier",
    "NeuralNetwork",
    "OptimalTree",
    "Perceptron",
    "Program",
    "ProgramClassifier",
    "ProgramRegressor",
    "RiskScore",
    "RuleClassifier",
    "SoftMarginSVM",
    "Solution",
    "SolverError",
    "Status",
    "StructuralRiskMinimizer",
    "TargetLoss",
    "UnboundedError",
    "UnsupportedError",
    "audit",
    "constraints",
    "features",
    "geometry",
    "kernels",
    "linprog",
    "load",
    "losses",
    "plot",
    "regularization_path",
    "report",
    "save",
    "solve",
    "solvers",
    "version_space",
]

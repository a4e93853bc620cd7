"""Classifiers as declarative programs: your constraints, any solver, every answer checked.

The names below, and those that its public subpackages export, are the public interface. Every module path is private.
"""

from importlib.metadata import version

from . import constraints, geometry, kernels, plot, solvers
from .core.errors import InfeasibleError, SolverError, UnboundedError, UnsupportedError
from .core.losses import Loss
from .core.solution import Solution, Status
from .geometry.circle import CircleClassifier
from .geometry.ellipse import EllipseClassifier
from .geometry.lp.linprog import linprog
from .models.custom import ProgramClassifier
from .models.linear import LinearClassifier
from .models.logistic import LogisticRegression
from .models.path import regularization_path
from .models.perceptron import Perceptron
from .models.separator import LinearSeparator
from .models.svm import HardMarginSVM, SoftMarginSVM
from .program.builder import Program
from .storage.file import load, save

__version__ = version("declarative-learn")

__all__ = [
    "CircleClassifier",
    "EllipseClassifier",
    "HardMarginSVM",
    "InfeasibleError",
    "LinearClassifier",
    "LinearSeparator",
    "LogisticRegression",
    "Loss",
    "Perceptron",
    "Program",
    "ProgramClassifier",
    "SoftMarginSVM",
    "Solution",
    "SolverError",
    "Status",
    "UnboundedError",
    "UnsupportedError",
    "constraints",
    "geometry",
    "kernels",
    "linprog",
    "load",
    "plot",
    "regularization_path",
    "save",
    "solvers",
]

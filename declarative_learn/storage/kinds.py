"""The only classes that a file can name. Their names and fields are part of the format, so never change one."""

from __future__ import annotations

from .. import constraints, features, losses, solvers
from ..common.hand_written import HandWritten
from ..data import kernels
from ..data.encoding import LibsvmEncoding, TableEncoding
from ..data.gram import Expansion
from ..data.table.bins import Binned
from ..data.table.categories import Levels
from ..data.table.spline import Curve
from ..data.table.term import Plain
from ..data.table.terms import Terms
from ..geometry.circle import CircleClassifier
from ..geometry.ellipse import EllipseClassifier
from ..models.custom import ProgramClassifier, ProgramRegressor
from ..models.discrete.rule import Rule
from ..models.discrete.rules import RuleClassifier
from ..models.discrete.srm import StructuralRiskMinimizer
from ..models.discrete.tree import OptimalTree
from ..models.linear import LinearClassifier
from ..models.logistic import LogisticRegression
from ..models.neighbors.classifier import NeighborsClassifier
from ..models.neighbors.local import LocalClassifier
from ..models.network.classifier import NeuralNetwork
from ..models.perceptron import Perceptron
from ..models.regression import LinearRegression
from ..models.risk_score import RiskScore
from ..models.separator import LinearSeparator
from ..models.svm import HardMarginSVM, SoftMarginSVM
from ..statement.solution import Conflict, Solution, Standing


def _named(prefix: str, *classes: type) -> dict[str, type]:
    return {prefix + each.__name__: each for each in classes}


ESTIMATORS = _named(
    "",
    CircleClassifier,
    EllipseClassifier,
    HardMarginSVM,
    LinearClassifier,
    LinearRegression,
    LinearSeparator,
    LocalClassifier,
    LogisticRegression,
    NeighborsClassifier,
    NeuralNetwork,
    OptimalTree,
    Perceptron,
    ProgramClassifier,
    ProgramRegressor,
    RiskScore,
    RuleClassifier,
    SoftMarginSVM,
    StructuralRiskMinimizer,
)
RECORDS = {  # dataclasses
    **_named("", Rule, Conflict, Expansion, HandWritten, LibsvmEncoding, Solution, Standing, TableEncoding),
    **_named("constraints.", *(getattr(constraints, name) for name in constraints.__all__)),
    **_named("features.", *(getattr(features, name) for name in features.__all__)),
    **_named("terms.", Terms, Plain, Binned, Curve, Levels),
    **_named("losses.", *(getattr(losses, name) for name in losses.__all__)),
    **_named("solvers.", *(getattr(solvers, name) for name in solvers.__all__)),
    **_named("kernels.", kernels.Linear, kernels.Polynomial, kernels.RBF, kernels.Sigmoid, kernels.Precomputed),
    **_named("kernels.", kernels.Constant, kernels.Sum, kernels.Product),
}
NAMES = {kind: name for name, kind in (ESTIMATORS | RECORDS).items()}

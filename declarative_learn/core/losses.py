"""Losses of the margin m = y * score. Each is defined here once, and serves every backend."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass

import cvxpy as cp
import numpy as np
from scipy.special import expit

from .errors import UnsupportedError, unknown_name
from .hand_written import HandWritten
from .types import Array, Expression


@dataclass(frozen=True)
class DualForm:
    """A loss as the most of a * (level - m) - h(a), for low <= a <= high.

    h is ½ bend a², or with `is_entropy`, a log a + (1 - a) log(1 - a).
    """

    level: float
    low: float
    high: float
    bend: float = 0.0
    is_entropy: bool = False


class Loss(ABC):
    """A loss of the margin. Subclass it to use your own; each method works element by element.

    Define `value`, `derivative` and `expression`. Add `curvature` if the derivative is continuous,
    and `solver="auto"` can then use Newton's method.

    Attributes
    ----------
    convex : bool
        Set it to False for a loss that is not. Only the gradient methods take such a loss, and never prove an optimum.
    name : str
        What printouts and messages call it. By default, the name of the class.
    """

    convex = True
    _dual_form: DualForm | None = None
    _printed: tuple[str, str] | None = None  # as text and as LaTeX, with %s for the margin

    @property
    def name(self) -> str:
        return type(self).__name__

    @abstractmethod
    def value(self, margins: Array) -> Array:
        """The loss of each margin."""

    @abstractmethod
    def derivative(self, margins: Array) -> Array:
        """The derivative at each margin; at a kink, any subgradient."""

    @abstractmethod
    def expression(self, margins: Expression) -> Expression:
        """The loss of each margin, as a convex CVXPY expression."""

    def curvature(self, margins: Array) -> Array:
        """The second derivative at each margin."""
        raise NotImplementedError

    def conjugate(self, slopes: Array) -> Array:
        """max over m of slope * m - value(m). The library does not need it: `expression` serves at a kink."""
        raise NotImplementedError


def is_smooth(loss: Loss) -> bool:
    return type(loss).curvature is not Loss.curvature


class Hinge(Loss):
    """max(0, kink - m)."""

    name = "hinge"
    kink = 1.0
    _dual_form = DualForm(kink, 0.0, 1.0)

    def value(self, margins: Array) -> Array:
        return np.maximum(self.kink - margins, 0.0)

    def derivative(self, margins: Array) -> Array:
        return np.where(margins <= self.kink, -1.0, 0.0)

    def expression(self, margins: Expression) -> Expression:
        return cp.pos(self.kink - margins)


class PerceptronLoss(Hinge):
    """max(0, -m)."""

    name = "perceptron"
    _printed = "max(0, -%s)", r"\max(0, -%s)"
    kink = 0.0
    _dual_form = DualForm(kink, 0.0, 1.0)


class SquaredHinge(Loss):
    """max(0, 1 - m) ** 2."""

    name = "squared_hinge"
    _printed = "max(0, 1 - %s)²", r"\max(0, 1 - %s)^2"
    _dual_form = DualForm(1.0, 0.0, np.inf, bend=0.5)

    def value(self, margins: Array) -> Array:
        return np.maximum(1 - margins, 0.0) ** 2

    def derivative(self, margins: Array) -> Array:
        return -2 * np.maximum(1 - margins, 0.0)

    def curvature(self, margins: Array) -> Array:
        return np.where(margins < 1, 2.0, 0.0)

    def expression(self, margins: Expression) -> Expression:
        return cp.square(cp.pos(1 - margins))


class Logistic(Loss):
    """log(1 + exp(-m))."""

    name = "logistic"
    _printed = "log(1 + exp(-%s))", r"\log(1 + \exp(-%s))"
    _dual_form = DualForm(0.0, 0.0, 1.0, is_entropy=True)

    def value(self, margins: Array) -> Array:
        values = np.copysign(margins, -1.0)
        np.log1p(np.exp(values, out=values), out=values)
        return np.subtract(values, np.minimum(margins, 0.0), out=values)

    def derivative(self, margins: Array) -> Array:
        with np.errstate(over="ignore"):
            return -1 / (1 + np.exp(margins))

    def curvature(self, margins: Array) -> Array:
        small = np.exp(-np.abs(margins))
        return small / (1 + small) ** 2

    def expression(self, margins: Expression) -> Expression:
        return cp.logistic(-margins)


class Squared(Loss):
    """(m - level) ** 2."""

    name = "squared"
    _printed = "(%s - 1)²", "(%s - 1)^2"
    level = 1.0
    _dual_form = DualForm(level, -np.inf, np.inf, bend=0.5)

    def value(self, margins: Array) -> Array:
        return (margins - self.level) ** 2

    def derivative(self, margins: Array) -> Array:
        return 2 * (margins - self.level)

    def curvature(self, margins: Array) -> Array:
        return np.full_like(margins, 2.0)

    def expression(self, margins: Expression) -> Expression:
        return cp.square(margins - self.level)


class SquaredResidual(Squared):
    """For least squares, where m is a score less its target."""

    level = 0.0
    _dual_form = DualForm(level, -np.inf, np.inf, bend=0.5)


class Sigmoid(Loss):
    """1 - sigmoid(m)."""

    name = "sigmoid"
    _printed = "(1 - σ(%s))", r"(1 - \sigma(%s))"
    convex = False

    def value(self, margins: Array) -> Array:
        return expit(-margins)

    def derivative(self, margins: Array) -> Array:
        return -expit(margins) * expit(-margins)

    def expression(self, margins: Expression) -> Expression:
        raise UnsupportedError(
            "The loss 'sigmoid' is not convex, so it has no conic form. The solvers that can take it are "
            "gradient_descent, sgd, conjugate_gradient and lbfgs."
        )


class ZeroOne(Loss):
    """1 where m <= 0."""

    name = "zero_one"
    _printed = "[%s <= 0]", r"[%s \le 0]"
    convex = False

    def value(self, margins: Array) -> Array:
        return np.where(margins <= 0, 1.0, 0.0)

    def derivative(self, margins: Array) -> Array:
        return np.zeros_like(margins)

    def expression(self, margins: Expression) -> Expression:
        raise UnsupportedError(
            "The loss 'zero_one' has no convex form. p.loss('zero_one') states it as an integer program."
        )


LOSSES: dict[str, Loss] = {
    loss.name: loss for loss in (Hinge(), SquaredHinge(), Logistic(), Squared(), PerceptronLoss(), Sigmoid(), ZeroOne())
}


def as_loss(kind: str | Loss) -> Loss:
    if isinstance(kind, Loss):
        _require_consistent(kind)
        return kind
    if isinstance(kind, HandWritten):
        kind.refuse()
    if not isinstance(kind, str):
        raise ValueError(f"A loss is a name, or an instance of a subclass of dl.Loss, not {kind!r}.")
    if kind not in LOSSES:
        raise unknown_name("loss", kind, LOSSES)
    return LOSSES[kind]


def _require_consistent(loss: Loss) -> None:
    """The check builds its bound from these methods, so one that disagrees could certify a wrong answer."""
    margins, step = np.linspace(-6, 6, 97) + 0.0137, 1e-6
    values = np.asarray(loss.value(margins), dtype=float)
    if values.shape != margins.shape:
        raise ValueError(f"{loss.name}.value must return one number per margin, not their sum.")
    pairs = {"derivative": (loss.derivative(margins), loss.value(margins + step), loss.value(margins - step))}
    if is_smooth(loss):
        around = loss.derivative(margins + step), loss.derivative(margins - step)
        pairs["curvature"] = (loss.curvature(margins), *around)
    for method, (given, above, below) in pairs.items():
        expected = (above - below) / (2 * step)
        if not np.allclose(given, expected, rtol=1e-4, atol=1e-6 * np.abs(values).max()):
            raise ValueError(f"{loss.name}.{method} disagrees with finite differences of the loss. Correct it.")
    if not loss.convex:
        return
    variable = cp.Variable(len(margins), value=margins)
    expression = loss.expression(variable)
    if not expression.is_convex():
        raise ValueError(f"{loss.name}.expression is not convex by CVXPY's rules. Rewrite it with its atoms.")
    if expression.shape != margins.shape or not np.allclose(expression.value, values, rtol=1e-9, atol=1e-12):
        raise ValueError(f"{loss.name}.expression must give the same number per margin as {loss.name}.value.")

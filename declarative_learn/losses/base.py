"""What a loss is: to the user a `Loss` or a `TargetLoss`, and to solvers and the check one or more `Curve`s."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any

import cvxpy as cp
import numpy as np

from ..common.errors import listing, unknown_name
from ..common.hand_written import HandWritten
from ..common.types import Array, Expression
from ..data.dataset import Argument

_PROBES = 1.2 ** np.arange(-5.0, 160.0)
_METHODS = "value", "derivative", "curvature", "expression"
_MOST_PROBED = 1_000  # distinct targets


class Curve(ABC):
    """A function of each row's argument m. `target` is None unless the function has the row's target in it.

    With `has_dual_form` it is the most of a * (level - m) - h(a), for low <= a <= high, and is never negative.
    h is ½ bend a², or with `is_entropy`, a log a + (1 - a) log(1 - a).
    """

    has_dual_form = is_entropy = is_kinked = False
    is_smooth = convex = True
    level, low, high, bend = 0.0, -np.inf, np.inf, 0.0

    @abstractmethod
    def value(self, m: Array, target: Any = None) -> Array: ...

    @abstractmethod
    def derivative(self, m: Array, target: Any = None) -> Array: ...

    @abstractmethod
    def curvature(self, m: Array, target: Any = None) -> Array: ...

    @abstractmethod
    def recession(self, target: Any = None) -> tuple[Any, Any]:
        """The way that m can go for ever without a rise, as 1, -1 or else 0; and whether it then keeps falling."""

    @property
    def is_quadratic(self) -> bool:
        return bool(self.bend) and self.low == -self.high == -np.inf

    def rescaled(self, unit: float, height: float) -> Curve:
        """m -> value(unit * m) / height."""
        return _Rescaled(self, unit, height)

    def smoothed(self, width: float) -> Curve:
        """With a parabola for `width` on each side of any kink."""
        return self


class _Rescaled(Curve):
    def __init__(self, curve: Curve, unit: float, height: float) -> None:
        self._curve, self._unit, self._height = curve, unit, height
        self.is_smooth, self.convex = curve.is_smooth, curve.convex

    def value(self, m: Array, target: Any = None) -> Array:
        return self._curve.value(m * self._unit, target) / self._height

    def derivative(self, m: Array, target: Any = None) -> Array:
        return self._curve.derivative(m * self._unit, target) * (self._unit / self._height)

    def curvature(self, m: Array, target: Any = None) -> Array:
        return self._curve.curvature(m * self._unit, target) * (self._unit**2 / self._height)

    def recession(self, target: Any = None) -> tuple[Any, Any]:
        return self._curve.recession(target)


class _ByMethods(Curve):
    """Known only through the methods of a `Loss` or a `TargetLoss`."""

    def __init__(self, loss: Any) -> None:
        self._loss, self.convex = loss, loss.convex
        self.is_smooth = type(loss).curvature not in (Loss.curvature, TargetLoss.curvature)

    def value(self, m: Array, target: Any = None) -> Array:
        return self._loss.value(m, *_if_any(target))

    def derivative(self, m: Array, target: Any = None) -> Array:
        return self._loss.derivative(m, *_if_any(target))

    def curvature(self, m: Array, target: Any = None) -> Array:
        return self._loss.curvature(m, *_if_any(target))

    def recession(self, target: Any = None) -> tuple[Any, Any]:
        count = 1 if target is None else len(target)
        sides, is_strict = np.zeros(count), np.zeros(count, bool)
        with np.errstate(all="ignore"):
            for side in (-1.0, 1.0):  # a convex function's slope only grows, so the furthest probe tells
                rows = np.flatnonzero(side * self.derivative(np.full(count, side * _PROBES[-1]), target) <= 0)
                sides[rows] = side
                kinds = [None] if target is None else np.unique(target[rows])[:_MOST_PROBED]
                falling: list[Any] = [kind for kind in kinds if len(rows) and self._fades(side, kind)]
                is_strict[rows] = bool(falling) if target is None else np.isin(target[rows], falling)
        return (sides[0], is_strict[0]) if target is None else (sides, is_strict)

    def _fades(self, side: float, target: Any) -> bool:
        """Whether the slope dies away, as the logistic loss's does, and does not end at a kink."""
        slopes = np.abs(self.derivative(side * _PROBES, None if target is None else np.full(len(_PROBES), target)))
        return bool(slopes.any() and (slopes[-1] or slopes[slopes > 0][-1] < 1e-9 * slopes.max()))


def _if_any(target: Any) -> tuple[Any, ...]:
    return () if target is None else (target,)


class RowLoss(ABC):
    """All that the rest of the library may ask of a loss."""

    convex = True
    _of: Argument
    _printed: tuple[str, str] | None = (
        None  # as text and as LaTeX, with %s for the argument, or %(score)s for the score
    )
    _is_nonneg = False
    _has_slacks = False  # the textbook states it by a slack for each row, as argument >= level - slack
    _counts_errors = False
    _gives_log_odds = False
    _note_at_zero = ""  # for an optimum at which every score is 0

    @property
    def name(self) -> str:
        return type(self).__name__

    def _curves(self) -> tuple[Curve, ...]:
        """They add up to the loss."""
        return (_ByMethods(self),)

    def _expression(self, arguments: Expression, target: Any) -> Expression:
        return self.expression(arguments, *_if_any(target))  # type: ignore[attr-defined]

    def _scale(self, constants: Array, target: Any, has_intercept: bool) -> tuple[float, float]:
        """A typical score, and a typical distance between scores, from a sample of rows."""
        return 0.0, 1.0


class Loss(RowLoss):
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

    _of = "margins"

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


class TargetLoss(RowLoss):
    """A loss of each row's score and real target. Subclass it to use your own; each method works element by element.

    Define `value`, `derivative` and `expression`. Add `curvature` if the derivative is continuous, and
    `solver="auto"` can then use Newton's method. Derivatives are by the score.

    Attributes
    ----------
    convex : bool
        Set it to False for a loss that is not. Only the gradient methods take such a loss, and never prove an optimum.
    name : str
        What printouts and messages call it. By default, the name of the class.
    """

    _of: Argument = "scores"

    @abstractmethod
    def value(self, scores: Array, target: Array) -> Array:
        """The loss of each row."""

    @abstractmethod
    def derivative(self, scores: Array, target: Array) -> Array:
        """The derivative at each score; at a kink, any subgradient."""

    @abstractmethod
    def expression(self, scores: Expression, target: Array) -> Expression:
        """The loss of each row, as a convex CVXPY expression."""

    def curvature(self, scores: Array, target: Array) -> Array:
        """The second derivative at each score."""
        raise NotImplementedError


OF_LABELS: dict[str, RowLoss] = {}
OF_TARGETS: dict[str, RowLoss] = {}


def register(*losses: RowLoss) -> None:
    """Let each go by its name."""
    for loss in losses:
        (OF_LABELS if isinstance(loss, Loss) else OF_TARGETS)[loss.name] = loss


def as_loss(kind: str | RowLoss, target: Array | None = None) -> RowLoss:
    """`target` is a few of the program's, or None if it has labels."""
    known, others = (OF_LABELS, OF_TARGETS) if target is None else (OF_TARGETS, OF_LABELS)
    if isinstance(kind, HandWritten):
        kind.refuse()
    if not isinstance(kind, str | RowLoss):
        raise ValueError(f"A loss is a name, or an instance of a subclass of dl.Loss or dl.TargetLoss, not {kind!r}.")
    if isinstance(kind, str) and kind not in known and kind not in others:
        raise unknown_name("loss", kind, known)
    loss = known.get(kind) or others[kind] if isinstance(kind, str) else kind
    if isinstance(loss, Loss) != (target is None):
        needs, cure = ("labels", "Program(X, y) or a classifier")
        if target is None:
            needs, cure = "real targets", "Program(X, target=t) or LinearRegression"
        raise ValueError(f"The loss {loss.name!r} needs {needs}: use {cure}. Here, use one of {listing(known)}.")
    if type(loss)._curves is RowLoss._curves and not isinstance(kind, str):
        _require_consistent(loss, target)
    elif not isinstance(kind, str) and not all(
        getattr(type(loss), name).__module__.startswith(__package__) for name in _METHODS
    ):
        raise ValueError(f"{loss.name} changes a built-in loss's methods. Subclass dl.Loss or dl.TargetLoss instead.")
    return loss


def _require_consistent(loss: RowLoss, target: Array | None) -> None:
    """The check builds its bound from these methods, so one that disagrees could certify a wrong answer."""
    curve, points, step = _ByMethods(loss), np.linspace(-6, 6, 97) + 0.0137, 1e-6
    target, what = (None, "margin") if target is None else (np.resize(target, len(points)), "row")
    values = np.asarray(curve.value(points, target), dtype=float)
    if values.shape != points.shape:
        raise ValueError(f"{loss.name}.value must return one number per {what}, not their sum.")
    for method, below in [(curve.derivative, curve.value), (curve.curvature, curve.derivative)][: 1 + curve.is_smooth]:
        expected = (below(points + step, target) - below(points - step, target)) / (2 * step)
        if not np.allclose(method(points, target), expected, rtol=1e-4, atol=1e-6 * np.abs(values).max()):
            raise ValueError(
                f"{loss.name}.{method.__name__} disagrees with finite differences of the loss. Correct it."
            )
    if not loss.convex:
        return
    expression = loss._expression(cp.Variable(len(points), value=points), target)
    if not expression.is_convex():
        raise ValueError(f"{loss.name}.expression is not convex by CVXPY's rules. Rewrite it with its atoms.")
    if expression.shape != points.shape or not np.allclose(expression.value, values, rtol=1e-9, atol=1e-12):
        raise ValueError(f"{loss.name}.expression must give the same number per {what} as {loss.name}.value.")


class MarginCurve(Loss):
    """A loss of the margin that is one known curve."""

    _curve: Curve
    _is_nonneg = True

    def _curves(self) -> tuple[Curve, ...]:
        return (self._curve,)

    def value(self, margins: Array) -> Array:
        return self._curve.value(margins)

    def derivative(self, margins: Array) -> Array:
        return self._curve.derivative(margins)

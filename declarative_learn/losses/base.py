"""What a loss is: to the user a `Loss` or a `TargetLoss`, and to solvers and the check one or more `Curve`s."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import cvxpy as cp
import numpy as np

from ..common.errors import listing, unknown_name
from ..common.hand_written import HandWritten
from ..common.types import Array, Expression
from ..data.dataset import Argument
from .curve import Curve

_PROBES = np.append(1.2 ** np.arange(-5.0, 50.0), np.logspace(4, 120, 117))  # to past the largest target
_METHODS = "value", "derivative", "curvature", "expression"
_MOST_PROBED = 1_000  # distinct targets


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
    _argument_kind: Argument
    _printed: tuple[str, str] | None = (
        None  # as text and as LaTeX, with %s for the argument, or %(score)s for the score
    )
    _is_nonneg = False
    _has_slacks = False  # the textbook states it by a slack for each row, as argument >= level - slack
    _counts_errors = False
    _gives_log_odds = _has_log_link = False
    _is_likelihood = False  # a smooth negative log-likelihood, so that Wald's statistics hold
    _has_dispersion = _is_gaussian = False  # that likelihood has a scale to estimate; and the statistics follow t
    _target_domain: tuple[Callable[[Array], Array], str] | None = None  # which targets it takes, as a test and in words
    _n_arguments = 1  # arguments to a row
    _note_at_zero = ""  # for an optimum at which every score is 0

    @property
    def name(self) -> str:
        return type(self).__name__

    def _row_curves(self) -> tuple[Curve, ...]:
        """They add up to the loss."""
        return (_ByMethods(self),)

    def _conic_form(self, arguments: Expression, target: Any) -> Expression:
        return self.expression(arguments, *_if_any(target))  # type: ignore[attr-defined]

    def _expected_curvature(self, arguments: Array, target: Any) -> Array:
        """Of a likelihood: the mean over the targets that the fit makes likely."""
        return self._row_curves()[0].curvature(arguments, target)

    def _for_many_classes(self, count: int) -> RowLoss | None:
        """Its form for three or more classes, if it has one."""
        return None

    def _score_scale(self, constants: Array, target: Any, has_intercept: bool) -> tuple[float, float]:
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

    _argument_kind = "margins"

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


class JointLoss(RowLoss):
    """A loss of three or more classes. Its conic form is given the margins as a matrix."""

    _argument_kind = "margins"
    _is_nonneg = True

    def __init__(self, n_classes: int) -> None:
        self._n_arguments = n_classes - 1

    def _conic_form(self, arguments: Expression, target: Any) -> Expression:
        return self.expression(
            cp.reshape(arguments, (arguments.size // self._n_arguments, self._n_arguments), order="F")
        )

    @abstractmethod
    def expression(self, margins: Expression) -> Expression: ...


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

    _argument_kind: Argument = "scores"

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

    def _score_scale(self, constants: Array, target: Any, has_intercept: bool) -> tuple[float, float]:
        """The link is not known, so the scores are taken to be in the targets' units only if that fits best."""
        scales = [(0.0, 1.0), middle_and_spread(target - constants, True)]
        with np.errstate(all="ignore"):
            scales.append((float(np.log(target.mean()) - constants.mean()), 1.0))
            totals = np.array([np.sum(self.value(origin + constants, target)) for origin, _ in scales])
        origin, unit = scales[int(np.where(np.isfinite(totals), totals, np.inf).argmin())]
        return origin * has_intercept, unit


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
        hint = " Those with a parameter are objects, such as dl.losses.Quantile(0.9)." * (target is not None)
        raise ValueError(f"{unknown_name('loss', kind, known)}{hint}")
    loss = known.get(kind) or others[kind] if isinstance(kind, str) else kind
    if isinstance(loss, Loss) != (target is None):
        needs, cure = ("labels", "Program(X, y) or a classifier")
        if target is None:
            needs, cure = "real targets", "Program(X, target=t) or LinearRegression"
        raise ValueError(f"The loss {loss.name!r} needs {needs}: use {cure}. Here, use one of {listing(known)}.")
    if type(loss)._row_curves is RowLoss._row_curves and not isinstance(kind, str):
        _require_consistent(loss, target)
    elif not isinstance(kind, str) and not all(
        getattr(type(loss), name).__module__.startswith(__package__) for name in _METHODS
    ):
        raise ValueError(f"{loss.name} changes a built-in loss's methods. Subclass dl.Loss or dl.TargetLoss instead.")
    return loss


def _require_consistent(loss: RowLoss, target: Array | None) -> None:
    """The check builds its bound from these methods, so one that disagrees could certify a wrong answer."""
    target, what = (None, "margin") if target is None else (np.resize(target, 97), "row")
    curve, (origin, unit) = _ByMethods(loss), loss._score_scale(np.zeros(97), target, True)
    points, step = origin + unit * (np.linspace(-6, 6, 97) + 0.0137), max(1e-6 * unit, 64 * np.spacing(abs(origin)))
    step = (points + step) - points
    values = np.asarray(curve.value(points, target), dtype=float)
    if values.shape != points.shape:
        raise ValueError(f"{loss.name}.value must return one number per {what}, not their sum.")
    for method, below in [(curve.derivative, curve.value), (curve.curvature, curve.derivative)][: 1 + curve.is_smooth]:
        expected = (below(points + step, target) - below(points - step, target)) / (2 * step)
        if not np.allclose(method(points, target), expected, rtol=1e-4, atol=1e-6 * np.abs(expected).max()):
            raise ValueError(
                f"{loss.name}.{method.__name__} disagrees with finite differences of the loss. Correct it."
            )
    if not loss.convex:
        return
    expression = loss._conic_form(cp.Variable(len(points), value=points), target)
    if not expression.is_convex():
        raise ValueError(f"{loss.name}.expression is not convex by CVXPY's rules. Rewrite it with its atoms.")
    if expression.shape != points.shape or not np.allclose(
        expression.value, values, rtol=1e-9, atol=1e-12 * np.abs(values).max()
    ):
        raise ValueError(f"{loss.name}.expression must give the same number per {what} as {loss.name}.value.")


class MarginCurve(Loss):
    """A loss of the margin that is one known curve."""

    _curve: Curve
    _is_nonneg = True

    def _row_curves(self) -> tuple[Curve, ...]:
        return (self._curve,)

    def value(self, margins: Array) -> Array:
        return self._curve.value(margins)

    def derivative(self, margins: Array) -> Array:
        return self._curve.derivative(margins)


def middle_and_spread(scores: Array, has_intercept: bool) -> tuple[float, float]:
    """Whatever a few far ones do. The spread is a power of two, so that dividing by it loses no digit."""
    middle = float(np.median(scores)) * has_intercept
    distances = np.abs(scores - middle)
    return middle, power_of_two(np.median(distances[distances > 0]) if distances.any() else abs(middle))


def power_of_two(size: Any) -> float:
    return float(2.0 ** np.round(np.log2(size))) if 0 < size < np.inf else 1.0

"""What the circle and ellipse classifiers share: an SVM on lifted rows, whose score is made to curve downwards.

In local coordinates u = (x - origin) @ axes, the score is b + a·u - uᵀQu. It is positive inside an ellipsoid
only if Q is positive definite: with Q = 0 the region is a half-space, and with Q negative it is the outside.
"""

from __future__ import annotations

import time
from abc import abstractmethod
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd

from ..common.errors import InfeasibleError, SolverError, UnboundedError, listing
from ..common.types import Array
from ..data import inputs
from ..data.dataset import Dataset
from ..data.intake import dataset
from ..models.estimator.base import ProgramEstimator
from ..models.estimator.declared import declared
from ..models.estimator.fitted import add_constraints
from ..models.estimator.row_weights import weighted_by_class
from ..models.estimator.surprises import warn_of_surprises
from ..models.estimator.unused import warn_of_weights_on_hard_margins
from ..models.separator import require_margins
from ..program.builder import Program
from ..statement.solution import Solution, Status
from .lifts import CircleLift, EllipseLift, dense, finite_matrix

_FLAT = 1e-6  # curvature below this share of the score's other terms is the solver's rounding of 0
_FAR = 30  # in multiples of the reach


class _Placed(NamedTuple):
    rows: Array
    inside: Array
    weights: Array
    origin: Array
    axes: Array
    local: Array
    given: Dataset


def _reach(lengths: Array, inside: Array) -> float:
    """The distance from the origin that takes in the positive class and the nearest other row."""
    return max(lengths[inside].max(), lengths[~inside].min()) or lengths.max() or 1.0


def drawn_in(offsets: Array, inside: Array) -> Array:
    """The rows, with far ones pulled in to where the boundary may be, so that outliers do not set the units."""
    lengths = np.hypot.reduce(np.abs(offsets), axis=1)
    reach = _reach(lengths, inside)
    return offsets * (reach / np.maximum(lengths, reach))[:, None]


@declared
class Enclosure(ProgramEstimator):
    _shape: ClassVar[str]
    _lift: ClassVar[CircleLift | EllipseLift]

    C: float | None = None
    fit_intercept: ClassVar[bool] = True  # type: ignore[misc]
    features: ClassVar[None] = None  # type: ignore[misc]

    @abstractmethod
    def _local(self, offsets: Array, inside: Array, shares: Array) -> Array:
        """The axes of the local coordinates: a matrix, or one number for all."""

    @abstractmethod
    def _curve(self, p: Program) -> None:
        """Constrain Q."""

    @abstractmethod
    def _region(self, w: Array, b: float, origin: Array, axes: Array) -> dict[str, Any]:
        """The fitted attributes that describe where the score is positive, in the user's units."""

    @abstractmethod
    def _depth(self, X: Array, region: dict[str, Any]) -> Array:
        """Positive inside the region."""

    def _takes_many_classes(self) -> bool:
        return False

    @property
    def _price(self) -> float:
        return np.inf if self.C is None else inputs.require_positive("C", self.C, infinite=True)

    @property
    def _is_hard(self) -> bool:
        return self._price == np.inf

    def _state(self, p: Program) -> None:
        if self._is_hard:
            p.minimize(p.penalty())
            require_margins(p)
        else:
            p.minimize(p.penalty() + self._price * p.loss("hinge"))
        self._curve(p)

    def _placed(self, X: Any, y: Any, sample_weight: Any, row_data: Any) -> _Placed:
        self._require_target(y)
        matrix = finite_matrix(X)
        rows = dense(matrix, self._lift._width(matrix.shape[1]))
        given = weighted_by_class(dataset(X, y, sample_weight, True, row_data, None), self.class_weight)
        given.require_two_classes(type(self).__name__)
        counts = given.weights > 0
        kept, inside, weights = rows[counts], given.y[counts] > 0, given.weights[counts]
        if self._is_hard:  # where every row must be right, neither a weight nor a repeat adds anything
            weights = 1.0 - pd.DataFrame(np.column_stack([kept, inside])).duplicated().to_numpy()
        first = kept[inside][0]  # averaging from a row leaves a constant column exactly constant
        origin = first + np.average(kept[inside] - first, axis=0, weights=weights[inside])
        axes = self._local(kept - origin, inside, weights / weights.sum())
        return _Placed(rows, given.y > 0, given.weights, origin, axes, np.dot(rows - origin, axes), given)

    def _program(self, placed: _Placed, weights: Array) -> Program:
        local, given = placed.local, placed.given
        assert given.classes is not None
        if self.constraints is None:  # nothing reads a row of weight 0, so it must not sway the solver's scaling
            local = np.where(weights[:, None] > 0, local, 0.0)
        names = self._lift._names([f"u{j}" for j in range(local.shape[1])])
        lifted = pd.DataFrame(self._lift._lifted(local), getattr(given.row_data, "index", None), names, copy=False)
        p = Program(lifted, given.classes[placed.inside.astype(int)], sample_weight=weights, row_data=given.row_data)
        self._state(p)
        add_constraints(p, self.constraints)
        return p

    def program(self, X: Any, y: Any, sample_weight: Any = None, row_data: Any = None) -> Program:
        """The program that `fit` would solve. Its columns are the lift of centred and scaled coordinates."""
        placed = self._placed(X, y, sample_weight, row_data)
        return self._program(placed, placed.weights)

    def _solved(self, placed: _Placed) -> tuple[Program, Solution]:
        """The squares of far rows would drown the others', so those rows join only if the answer needs them."""
        deadline = time.monotonic() + inputs.require_positive(
            "time_limit", np.inf if self.time_limit is None else self.time_limit, infinite=True
        )
        counts, lengths = placed.weights > 0, np.linalg.norm(placed.local, axis=1)
        reach = _reach(lengths[counts], placed.inside[counts]) if self.constraints is None else np.inf
        while True:
            far = counts & (lengths > _FAR * reach)
            p = self._program(placed, placed.weights * ~far)
            seconds = max(deadline - time.monotonic(), 1e-9)
            solution = p.solve(self.solver, tol=self.tol, time_limit=seconds, verbose=self.verbose)
            if solution.w is None:
                return p, solution
            needed = lengths[far][self._lift._lifted(placed.local[far]) @ solution.w + solution.b > -1]
            if not needed.size:
                return p, solution
            reach = needed.min()

    def fit(self, X: Any, y: Any, sample_weight: Any = None, row_data: Any = None) -> Self:
        """Put `classes_[1]` inside. If that fails, the estimator stays as it was."""
        rows, inside, weights, origin, axes, *_ = placed = self._placed(X, y, sample_weight, row_data)
        if self._is_hard:
            warn_of_weights_on_hard_margins(weights, "Set C to weigh mistakes.")
        p, solution = self._solved(placed)
        self._require_enclosable(p, solution)
        self._require_usable(solution)
        assert solution.w is not None and solution.b is not None
        if not self._is_hard and self.constraints is None and solution.status is Status.OPTIMAL:
            # At w = 0 the solver's rounding is all that there is, and it may curve either way.
            as_constant = 2 * self._price * min(p.sample_weight[inside].sum(), p.sample_weight[~inside].sum())
            if (solution.objective or 0.0) > as_constant * (1 - 1e-12):
                raise self._degenerate()
        region = self._region(solution.w, solution.b, origin, axes)
        if self._is_hard and ((self._depth(rows, region) > 0) != inside)[weights > 0].any():
            raise SolverError(
                f"The {self._shape} that was found misplaces a row once rounded to floating point, because the "
                "classes all but touch. Set C to allow mistakes."
            )
        warn_of_surprises(self, p, solution)
        kept = replace(solution, _point=None)
        return self._replace_fit(inputs.column_labels(X), rows.shape[1], **region, classes_=p.classes, solution_=kept)

    def _require_enclosable(self, p: Program, solution: Solution) -> None:
        conflict = solution.conflict
        if conflict is None or not set(conflict.constraints) <= {"margins", "curvature"}:
            return
        assert p.classes is not None
        outer, inner = p.classes.tolist()
        cure = "Set C to allow mistakes."
        if "curvature" in conflict.constraints:
            cure = f"If {outer!r} is the class that lies inside, fit on y == {outer!r}. Or set C to allow mistakes."
        raise InfeasibleError(
            f"No {self._shape} holds the class {inner!r} and leaves out {outer!r}: the rows at positions "
            f"{listing(conflict.rows)} already rule it out. {cure}",
            replace(conflict, point=None, relaxation=None),  # those are in the lifted coordinates
        )

    def _require_curved(self, curvature: float, w: Array, b: float) -> None:
        if not self._is_hard and not curvature > _FLAT * (np.linalg.norm(w) + abs(b)):
            raise self._degenerate()

    def _degenerate(self) -> UnboundedError:
        return UnboundedError(
            f"The best {self._shape} degenerates to a half-space, or to one class everywhere. If the positive "
            "class lies outside, swap the labels; if a plane divides the classes, use SoftMarginSVM; "
            'otherwise raise C or set class_weight="balanced".'
        )

    def _require_not_empty(self, peak: float) -> None:
        if not peak > 0:
            raise ValueError(
                f"The best {self._shape} is empty: at this C it is cheapest to give up the positive class. "
                'Raise C, or set class_weight="balanced".'
            )

    def decision_function(self, X: Any) -> Array:
        """Positive inside, which predicts `classes_[1]`; 0 on the boundary; negative outside."""
        matrix = self._features(X)
        return self._depth(dense(matrix, matrix.shape[1]), self.__dict__)

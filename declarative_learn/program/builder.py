"""`Program`: the one builder through which every model is stated."""

from __future__ import annotations

import os
import time
from collections import ChainMap
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.lin_ops.lin_utils import get_id

from ..common.errors import UnsupportedError
from ..common.types import Array, Constraint, Expression, Matrix
from ..compile.features import kind
from ..compile.restate import with_listed_rows_written_out
from ..data import inputs
from ..data.classes import MarginDataset
from ..data.dataset import Argument, Dataset
from ..data.inputs import require_positive
from ..data.intake import dataset
from ..losses.base import Loss, TargetLoss, as_loss
from ..render import export, printing
from ..render.notation import for_notebook
from ..solvers import registry
from ..solvers.base import Settings, Solver
from ..statement.rates import RateLimit
from ..statement.solution import Solution
from ..statement.statement import Statement, Unknown, checked_constraint, checked_objective, describe
from ..statement.terms import LossSum, RowValues, Used
from .convex import solve_convex
from .effects import effect
from .integer_search import DEFAULT_SECONDS, solve_integer
from .rate_search import search_rates
from .under_kernel import LinearSolve, solve_under_kernel

_Unknown = Unknown  # as earlier releases pickled it


class Program:
    """A linear model stated as an optimisation problem over weights `w` and an intercept `b`.

    Parameters
    ----------
    X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
        The features.
    y : array-like of shape (n_samples,), optional
        Labels of two or more classes. Margins need them.
    target : array-like of shape (n_samples,), optional
        Real targets, in place of labels. Residuals need them.
    offset : array-like of shape (n_samples,) or column label, optional
        A known term in each score, such as log exposure. A column of X that is named here is no feature.
    sample_weight : array-like of shape (n_samples,), optional
        Each row's weight in `loss`.
    fit_intercept : bool, default=True
        Whether `b` is a variable. Otherwise it is 0.
    row_data : table or array-like, optional
        Per-row facts that are not features, for constraints to read.
    kernel : str, Kernel or callable, optional
        A kernel's name, an object of `dl.kernels`, or a function `k(A, B)`. Under a non-linear one there is no `w`.
    features : "auto", "bins" or dict, optional
        Takes X as a raw table. "auto" makes text categories, "bins" bins the numbers too, and a dict gives columns
        their terms from `dl.features`. `w` then follows the encoded columns.

    Examples
    --------
    >>> p = Program([[1.0], [3.0]], ["yes", "no"])
    >>> p.minimize(p.penalty())
    >>> p.subject_to(p.margins() >= 1, name="margins")
    >>> s = p.solve()
    >>> print(s.status, s.w.round(6), round(s.b, 6))
    optimal [-1.] 2.0
    """

    _descriptions: Mapping[str, str] = {}  # by block; shared and empty at first, so it is replaced and never changed

    _used: Used | None = None
    _by_margin: Dataset | None = None  # with three or more classes, the data that the statement is over

    def __init__(
        self,
        X: Any,
        y: Any = None,
        *,
        target: Any = None,
        offset: Any = None,
        sample_weight: Any = None,
        fit_intercept: bool = True,
        row_data: Any = None,
        kernel: Any = None,
        features: Any = None,
    ) -> None:
        self._begin(dataset(X, y, sample_weight, fit_intercept, row_data, kernel, target, offset, features))

    @classmethod
    def _over(cls, data: Dataset) -> Program:
        """An empty program on data that are checked already."""
        p = cls.__new__(cls)
        p._begin(data)
        return p

    def _begin(self, data: Dataset) -> None:
        self._data = data
        of_classes = () if data.classes is None or len(data.classes) == 2 else data.classes.shape
        self._by_margin = MarginDataset(data) if of_classes else None
        self._w = Unknown((data.design.n_features, *of_classes), name="w")
        self._b = Unknown(of_classes, name="b") if data.design.intercept else cp.Constant(np.zeros(of_classes))
        self._objective: Expression | None = None
        self._maximize = False
        self._blocks: dict[str, tuple[Constraint, ...]] = {}
        self._rates: dict[str, tuple[RateLimit, ...]] = {}
        self._constraint_ids: set[int] = set()
        self._unnamed = 0

    @property
    def X(self) -> Matrix:
        """The features, as a read-only array or a CSR array."""
        return self._data.X

    @property
    def y(self) -> Array:
        """The labels as -1 for `classes[0]` and +1 for `classes[1]`. With more classes, use `labels`."""
        return self._data.shown(self._data.y)

    @property
    def labels(self) -> Array:
        """Each row's position in `classes`."""
        return self._data.shown(self._data.labels).astype(int, copy=False)

    @property
    def target(self) -> Array:
        return self._data.shown(self._data.target)

    @property
    def classes(self) -> Array | None:
        return self._data.classes

    @property
    def sample_weight(self) -> Array:
        return self._data.shown(self._data.weights)

    @property
    def row_data(self) -> Any:
        """Per-row facts that are not features. A table is held as a pandas DataFrame."""
        return self._data.row_data

    @property
    def feature_names(self) -> list[Hashable]:
        """The column labels, or the positions where X has none. With `features`, those of the encoded columns."""
        return list(self._data.names)

    @property
    def w(self) -> Expression:
        """The weights, in the units of the user's columns. With K > 2 classes, a matrix with K columns."""
        if self._data.kernel is not None:
            raise ValueError(
                "Under a kernel no column has a weight of its own, so w, weight(name) and an L1 penalty do not exist. "
                'Constrain scores or margins instead, or use kernel="linear".'
            )
        return self._w

    @property
    def b(self) -> Expression:
        """The intercept: the constant 0 if `fit_intercept` is false."""
        return self._b

    def weight(self, name: Hashable | Sequence[Hashable], *, of_class: Any = None) -> Expression:
        """The weight of one column, or the weights of a list of columns. With K > 2 classes, each has K.

        `of_class` picks one class's. With two classes, that of `classes[0]` is minus the weight.
        """
        if of_class is None:
            return self.w[self._positions(name)]
        position = inputs.class_position("of_class", of_class, self.classes)
        if self._by_margin is not None:
            return self.w[self._positions(name), position]
        return self.weight(name) if position else -self.weight(name)

    def effect(self, column: Hashable, at: Any = None) -> Expression:
        """A column's part of the score: at each level in order, without the missing one, or at the given values.

        A spline's levels are its knots. With K > 2 classes it has K columns.
        """
        return effect(self._data, self.w, column, at)

    def used(self, name: Hashable | Sequence[Hashable] | None = None) -> Expression:
        """0/1 permissions for a column, a list of them, or all. A 0 forces its weights to 0; a 1 forces nothing."""
        self._data.require_two_classes("p.used")
        if self._used is None and self.w.size:  # which raises under a kernel
            self._used = Used(len(self._data.columns), name="used", boolean=True)
        assert self._used is not None
        return self._used if name is None else self._used[self._positions(name, self._data.column_position)]

    def _positions(self, name: Any, position: Callable[[Any], int] | None = None) -> int | list[int]:
        position = position or self._data.position
        is_label = isinstance(name, str) or (isinstance(name, tuple) and name in self._data.columns)
        if is_label or not isinstance(name, Iterable):
            return position(name)
        if not (positions := [position(each) for each in name]):
            raise ValueError("weight([]) names no column: the selection is empty.")
        return positions

    def scores(self, rows: Any = None) -> Expression:
        """Xw + b plus any offset, for all rows or for a mask or list of positions. With K > 2 classes, n x K."""
        if self._by_margin is not None:
            X = cp.Constant(self._data.rows_at(self._data.select(rows)).astype(np.float64), name="X")
            return X @ self._w + np.ones((X.shape[0], 1)) @ cp.reshape(self._b, (1, self._b.size), order="C")
        return self._row_values("scores", rows)

    def margins(self, rows: Any = None) -> Expression:
        """y times the score, which is positive where a row is classified correctly.

        With K > 2 classes it is n x (K - 1): a row's own score less each rival's, in the order of `classes`.
        """
        return self._row_values("margins", rows)

    def residuals(self, rows: Any = None) -> Expression:
        """target - scores."""
        return self._row_values("residuals", rows)

    def _row_values(self, of: Argument, rows: Any) -> Expression:
        data, rows = self._by_margin or self._data, self._data.select(rows)
        data.score_map(of)  # raises if the labels or targets are lacking
        return RowValues(self._w, self._b, None if rows is None else data.entries(rows), data.n_rows, of, data.width)

    def loss(self, kind: str | Loss | TargetLoss, rows: Any = None) -> Expression:
        """The sum of a loss over the rows, weighted by `sample_weight`."""
        loss = as_loss(kind, self._data.some_targets)
        if self._by_margin is not None:
            if (joint := loss._for_many_classes(self._b.size)) is None:
                self._data.require_two_classes(f'the loss {loss.name!r} ("logistic" and "hinge" take more)')
            loss = joint or loss
        total = LossSum(self._w, self._b, self._row_values(loss._argument_kind, rows).rows, loss)
        total.require_targets_in_domain(self._data)
        return total

    def penalty(self, l1_ratio: float = 0) -> Expression:
        """(1 - l1_ratio)·½‖w‖² + l1_ratio·‖w‖₁. The intercept is not penalised."""
        if not isinstance(l1_ratio, Real) or not 0 <= l1_ratio <= 1:
            raise ValueError(f"l1_ratio must be a number from 0 to 1, not {l1_ratio!r}.")
        if l1_ratio == 1:
            return cp.norm1(self.w)
        ridge = (1 - l1_ratio) / 2 * cp.sum_squares(self._w)
        return ridge + l1_ratio * cp.norm1(self.w) if l1_ratio else ridge

    def minimize(self, objective: Expression) -> None:
        """Set the objective, in place of any earlier one."""
        self._objective, self._maximize = checked_objective(objective, False, (self._w, self._b)), False

    def maximize(self, objective: Expression) -> None:
        """Set the objective, in place of any earlier one."""
        self._objective, self._maximize = checked_objective(objective, True, (self._w, self._b)), True

    def subject_to(self, *constraints: Constraint | Iterable[Constraint], name: str | None = None) -> None:
        """Add constraints, or callables that give them, as one block. It is reported under `name`."""
        self._add_block(constraints, name, [])

    def _add_block(self, constraints: Iterable[Any], name: str | None, rules: list[Any]) -> None:
        """`rules` are the callables that gave the constraints."""
        unnamed, taken = self._unnamed, ChainMap[str, Any](self._blocks, self._rates)
        while name is None:
            name = None if f"constraint_{unnamed}" in taken else f"constraint_{unnamed}"
            unnamed += 1
        if not isinstance(name, str):
            raise ValueError(f"A constraint's name must be a string, not {name!r}.")
        if name in taken:
            raise ValueError(f"There is already a constraint named {name!r}. Choose another name.")
        if not (given := list(self._flattened(constraints, rules))):
            raise ValueError(f"The constraint {name!r} is empty. Check the selection that it was built from.")
        if convex := tuple(self._accepted(each, name) for each in given if not isinstance(each, RateLimit)):
            self._blocks[name] = convex
        if rates := tuple(each for each in given if isinstance(each, RateLimit)):
            self._data.require_two_classes("a constraint on a rate")
            if self._data.some_targets is not None:
                raise ValueError(
                    "A constraint on a rate needs labels, and a regression has none. Constrain its weights, scores or "
                    "residuals, as CovarianceBound does."
                )
            if self._data.offset is not None:
                raise UnsupportedError(
                    "A constraint on a rate takes no offset. Make the offset a column, and fix its weight."
                )
            self._rates[name] = rates
        if description := describe(name, rules):
            self._descriptions = {**self._descriptions, name: description}
        self._unnamed = unnamed

    def solve(
        self,
        solver: str | Solver = "auto",
        *,
        tol: float = 1e-6,
        time_limit: float | None = None,
        verbose: bool = False,
    ) -> Solution:
        """Solve, and check the answer to `tol`. A program with no answer gives a status, not an error."""
        return self._solve(solver, tol, time_limit, verbose)

    def _solve(
        self, solver: str | Solver, tol: float, time_limit: float | None, verbose: bool, earlier: Solution | None = None
    ) -> Solution:
        """`earlier` is the solution of the same statement at another C."""
        start, statement = time.monotonic(), self._statement()
        parameters, is_integer = statement.parameter_values(), statement.is_integer
        default = DEFAULT_SECONDS if is_integer else np.inf
        seconds = default if time_limit is None else require_positive("time_limit", time_limit, infinite=True)
        settings = Settings(require_positive("tol", tol), start + seconds, bool(verbose))
        named = None if isinstance(solver, str) and solver == "auto" else registry.resolve(solver)
        route: LinearSolve = (
            search_rates if statement.rates else partial(solve_convex, state=earlier and earlier._state)
        )
        if named is not None and not is_integer:
            self._data.require_every_row(
                f"The solver {named.name!r}, which takes the whole program,", 'Use solver="auto".'
            )
        if is_integer:
            solution = solve_integer(statement, named, settings)
        elif self._data.gram is not None:
            solution = solve_under_kernel(statement, named, settings, search_rates if statement.rates else solve_convex)
        else:
            solution = route(
                with_listed_rows_written_out(statement) if self._data.access.is_limited else statement, named, settings
            )
        if parameters and (point := solution._point):  # the user may give them other values later
            solution = replace(solution, _point=replace(point, others={**point.others, **parameters}))
        return replace(solution, time=time.monotonic() - start)._described(statement.descriptions)

    @property
    def kind(self) -> str:
        """ "LP", "QP", "SOCP", "EXP", "POW" or "SDP"; "MILP" and so on with integers; "NLP" if not convex."""
        return kind(self._statement())

    def to_cvxpy(self) -> cp.Problem:
        """The program as a plain CVXPY problem over `w` and `b`, unscaled and unchecked."""
        return export.to_cvxpy(self._exportable())[0]

    def to_latex(self) -> str:
        """The program as an `aligned` block, for math mode with amsmath."""
        return printing.to_latex(self._statement())

    def write(self, path: str | os.PathLike[str]) -> None:
        """Write an LP, QP or MILP as a `.lp` or `.mps` file."""
        export.write(self._exportable(), path)

    def __str__(self) -> str:
        return printing.to_text(self._statement())

    def __repr__(self) -> str:
        rows, columns = self._data.n_rows, self._data.n_features
        return f"<Program on {rows:,} rows and {columns:,} columns, with {len(self._blocks)} constraint blocks>"

    def _repr_latex_(self) -> str:
        return for_notebook(self.to_latex())

    def _statement(self) -> Statement:
        blocks = dict(self._blocks), dict(self._rates)
        return Statement(
            self._by_margin or self._data,
            self._w,
            self._b,
            self._objective,
            self._maximize,
            *blocks,
            self._descriptions,
        )

    def _exportable(self) -> Statement:
        self._data.require_every_row("Writing the program out", "str(p) and p.to_latex() show it.")
        return export.written_out(self._statement())

    def _accepted(self, constraint: Any, name: str) -> Constraint:
        constraint = checked_constraint(constraint, name, (self._w, self._b))
        if constraint.id in self._constraint_ids:  # given twice; each mention needs duals of its own
            constraint = constraint.copy()
            constraint.constr_id = get_id()
        self._constraint_ids.add(constraint.id)
        return constraint

    def _flattened(self, items: Iterable[Any], rules: list[Any]) -> Iterator[Any]:
        """The callables met on the way are added to `rules`."""
        for item in items:
            if isinstance(item, list | tuple | Iterator):
                yield from self._flattened(item, rules)
            elif callable(item):
                rules.append(item)
                yield from self._flattened([item(self)], rules)
            else:
                yield item

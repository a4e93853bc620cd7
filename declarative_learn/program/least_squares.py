"""Solve a program whose objective is a squared error, at a size that does not follow its rows."""

from __future__ import annotations

import copy
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import cvxpy as cp
import numpy as np

from ..core.atoms import RowValues, SquaredError
from ..core.design import Design
from ..core.errors import UnsupportedError
from ..core.solution import Solution, Status
from ..core.squares import Squares
from ..core.statement import Point, Statement
from ..core.threads import own_threads
from ..core.types import Expression
from ..solvers.base import Settings, Solver
from . import explain
from .check import room_in
from .integer.scope import is_integer_program

MAX_COLUMNS = 5_000
Route = Callable[[Statement, Solver | None, Settings], Solution]


def solve_least_squares(statement: Statement, named: Solver | None, settings: Settings, route: Route) -> Solution:
    data, error = statement.data, next(statement.parts(SquaredError))
    if data.n_features > MAX_COLUMNS:
        raise UnsupportedError(
            f"X has {data.n_features:,} columns, and the limit for least squares is {MAX_COLUMNS:,}. Select "
            "columns first, or use scikit-learn's Ridge or ElasticNet."
        )
    with own_threads():
        squares = Squares(data.design, data.weights, error.targets)
    if named is None and statement.cost is error and not statement.blocks:
        return _unconstrained(statement, squares, settings)

    # Where nothing else mentions the intercept, it follows from w, and stays out of the solve.
    others = statement.rewritten(lambda part: cp.Constant(0.0) if part is error else None)
    holds_b = data.design.intercept and any(each is statement.b for each in others.parts(cp.Variable))
    # A power of two, so that dividing by it loses no digit.
    unit = 2.0 ** np.round(np.log2(squares.total / data.weights.sum() or 1.0) / 2)
    try:
        solution = route(_standardised(statement, squares, unit, holds_b), named, settings)
    except UnsupportedError as refusal:
        if named is None and is_integer_program(statement):
            raise UnsupportedError(
                "Least squares with MaxFeatures or IntegerWeights needs a solver for quadratic integer programs, such "
                "as SCIP (pyscipopt), and small data. A cap on p.penalty(1) is convex, and also keeps few features."
            ) from refusal
        raise
    if solution.conflict is not None:
        return replace(solution, message=explain.conflict_message(statement, solution.conflict))
    if (point := solution._point) is None:
        return solution
    b, scores = unit * point.b + squares.mean, unit * point.scores + squares.mean
    if data.design.intercept and not holds_b:
        shift = float(np.average(error.targets - scores, weights=data.weights))
        b, scores = b + shift, scores + shift
    point = replace(point, statement=statement, b=float(b), scores=scores)
    if not holds_b and statement.cost is error:
        solution, point = _without_idle_weights(solution, point, squares)
    assert statement.objective is not None
    objective = float(point.value(statement.objective))
    return replace(solution, w=point.w, b=point.b, objective=objective, row_duals=None, _point=point)


def _without_idle_weights(solution: Solution, point: Point, squares: Squares) -> tuple[Solution, Point]:
    """A solver leaves any weight on a column that never varies. Take 0, if no constraint minds."""
    data, sizes = point.statement.data, np.linalg.norm(squares.root, axis=0)
    idle = sizes[: data.n_features] <= 1e-13 * sizes.max()
    if not idle.any():
        return solution, point
    moved = replace(point, w=np.where(idle, 0.0, point.w), b=point.b + float(data.design.center @ (point.w * idle)))
    blocks = point.statement.blocks
    slacks = {name: np.concatenate([room_in(moved.fix(each)) for each in block]) for name, block in blocks.items()}
    holds = all((slacks[name] >= np.minimum(solution.slacks[name], 0.0)).all() for name in blocks)
    return (replace(solution, slacks=slacks), moved) if holds else (solution, point)


def _standardised(statement: Statement, squares: Squares, unit: float, holds_b: bool) -> Statement:
    """Solvers want scores near 1, so these are measured from the targets' mean, in `unit`s. w stays as it is."""
    data, d, w = statement.data, statement.data.n_features, statement.w
    b = cp.Variable(name="b") if data.design.intercept else statement.b
    root, mass = squares.root[:, :d], data.weights.sum()
    if data.design.intercept:  # the error splits into that about the mean score, and the mean score's own
        ones = squares.root[:, d]
        root = root - np.outer(ones, ones @ root) / (ones @ ones)
    root = root / (unit * np.sqrt(mass))
    excess = cp.sum_squares((root * data.design.scale) @ w - root @ squares.best[:d])
    if holds_b:
        excess = excess + cp.square((data.weights / mass) @ RowValues(w, b, None, data.n_rows, False))

    def new_part(part: Any) -> Expression | None:
        if isinstance(part, SquaredError):
            return unit**2 * mass * excess + squares.least
        if isinstance(part, RowValues):
            return unit * RowValues(w, b, part.rows, part.n_rows, False) + squares.mean
        return unit * b + squares.mean if part is statement.b else None

    scaled = copy.copy(data)
    scaled.X = data.X / np.float64(unit)
    scaled.design = Design(scaled.X, data.design.intercept, data.names)
    return replace(statement.rewritten(new_part), data=scaled, b=b)


def _unconstrained(statement: Statement, squares: Squares, settings: Settings) -> Solution:
    design = statement.data.design
    w, b = design.to_stated(squares.best)
    gap = squares.excess / (max(squares.least, 1e-12 * squares.total) or 1.0)
    is_proven = gap <= settings.tol
    return Solution(
        Status.OPTIMAL if is_proven else Status.INACCURATE,
        "least squares (auto: there are no constraints)",
        "solved",
        "" if is_proven else f"The columns are nearly collinear, and the gap is {gap:.1e} (tol is {settings.tol:g}).",
        w=w + 0.0,
        b=b,
        objective=squares.least,
        violation=0.0,
        gap=gap,
        _point=Point(statement, w, b, design.scores(squares.best), {}),
    )

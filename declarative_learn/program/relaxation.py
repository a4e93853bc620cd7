"""The least total loosening of the named constraints that makes a program feasible."""

from __future__ import annotations

from dataclasses import replace

import cvxpy as cp
import numpy as np
from cvxpy.constraints import PSD, SOC, Equality, Inequality

from ..core.atoms import RowValues
from ..core.row_bounds import RowBounds, as_row_bounds
from ..core.statement import Statement
from ..core.task import compile_statement
from ..core.types import Constraint, Expression
from ..solvers.base import Settings
from ..solvers.highs import HiGHS
from ..solvers.structured.direct import PolishedClarabel
from .check import examine, read_point


def smallest_relaxation(statement: Statement, first_rows: list[int], settings: Settings) -> dict[str, float] | None:
    """By name, how far each side must give, in its own units. It cures every conflict, not just the one found.

    Bounds on rows are brought in as they turn out to matter, starting with `first_rows`.
    """
    data, names = statement.data, list(statement.blocks)
    give = cp.Variable(len(names), nonneg=True)
    general: list[Constraint] = []
    row_bounds: list[tuple[int, RowBounds]] = []
    for k, block in enumerate(statement.blocks.values()):
        for constraint in block:
            if (bounds := as_row_bounds(constraint, data)) is None:
                general += _loosened(constraint, give[k])
            else:
                row_bounds.append((k, bounds))
    kept = np.isin(np.arange(data.n_rows), first_rows)
    while not settings.expired:
        some = [(k, part) for k, bounds in row_bounds if len(part := bounds[kept[bounds.rows]])]
        rows = [on_rows(statement, part) + give[k] >= part.stretch * part.lower for k, part in some]
        loose = replace(statement, objective=cp.sum(give), maximize=False, blocks={"": (*general, *rows)}, rates={})
        compiled = compile_statement(loose, expand_losses=True)
        # A vertex loosens few constraints, where an interior point would spread a tie over all of them.
        backend = HiGHS() if compiled.program.conic.is_polyhedral else PolishedClarabel()
        if (x := backend.run(compiled.program, settings).x) is None:
            return None
        point = read_point(compiled, x, snap=False)
        amounts, excess = point.others[give.id], np.zeros(data.n_rows)
        for k, bounds in row_bounds:
            np.maximum.at(excess, bounds.rows, bounds.shortfall(point.scores) - amounts[k] / bounds.stretch)
        excess[kept] = 0.0
        if excess.max() <= 1e-9:
            if examine(compiled, point, x).violation > settings.tol:
                return None
            return {name: float(r) for name, r in zip(names, amounts, strict=True) if r > 1e-7 * amounts.max()}
        worst = np.argsort(-excess)[: max(2 * data.design.size, kept.sum() // 2)]
        kept[worst[excess[worst] > 0]] = True
    return None


def on_rows(statement: Statement, bounds: RowBounds) -> Expression:
    scores = RowValues(statement.w, statement.b, bounds.rows, statement.data.n_rows, False)
    return cp.multiply(bounds.signs * bounds.stretch, scores)


def _loosened(constraint: Constraint, amount: Expression) -> list[Constraint]:
    if isinstance(constraint, Inequality):
        return [constraint.expr <= amount]
    if isinstance(constraint, Equality):
        return [constraint.expr <= amount, constraint.expr >= -amount]
    if isinstance(constraint, SOC):
        return [SOC(constraint.args[0] + amount, constraint.args[1], axis=constraint.axis)]
    if isinstance(constraint, PSD):
        return [constraint.expr + amount * np.eye(constraint.shape[0]) >> 0]
    return [constraint]

"""Which models an integer program searches. A big-M needs limits, and what they leave out must be said."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from ..common.errors import UnsupportedError, listing
from ..common.types import Array, Expression
from ..numerics.conic import Feature
from ..statement.statement import Statement
from ..statement.terms import LossSum, Nonzeros, RowValues, ScaledPoints, Used, WholeWeights, find, substitute
from .features import features
from .lower import lower, score_scale

MAX_ROWS, MAX_COLUMNS, MAX_CELLS = 50_000, 1_000, 2_000_000
_MILP_ROWS = 1_000  # up to here a MILP solver is the quicker
REACH = 100.0  # of score, for each spread of a column
RESOLUTION = 1e-5  # solvers let a binary be 1e-6 off, which must not buy a row its margin


def error_counts(statement: Statement) -> list[LossSum]:
    return [atom for atom in statement.losses if atom.loss._counts_errors]


def has(statement: Statement, kind: type) -> bool:
    return next(statement.parts(kind), None) is not None


def needs_unit_margin(statement: Statement) -> bool:
    """Shrinking w changes no error, so a penalty means something only if a correct row must reach a margin."""
    if has(statement, WholeWeights) or not all(atom.loss._counts_errors for atom in find(statement.cost, LossSum)):
        return False
    rest = substitute(statement.cost, lambda part: cp.Constant(0.0) if isinstance(part, LossSum) else None)
    return any(variable is statement.w for variable in rest.variables())


def is_for_search(statement: Statement) -> bool:
    """Whether "auto" takes it to branch and bound. A count of errors, or a small linear program, goes as a MILP."""
    if error_counts(statement) or not statement.is_convex or any(_is_own_integer(v) for v in statement.own_variables()):
        return False
    is_small = statement.data.n_rows <= _MILP_ROWS and not has(statement, ScaledPoints)
    return not is_small or bool(features(statement) - {Feature.INTEGER})


def _is_own_integer(variable: Any) -> bool:
    return not isinstance(variable, Used | WholeWeights) and bool(
        variable.attributes["boolean"] or variable.attributes["integer"]
    )


def search_refusal(statement: Statement) -> UnsupportedError | None:
    return _refusal(statement, 1_000_000, 20_000_000)


def refusal(statement: Statement) -> UnsupportedError | None:
    """Of the program with binary variables and a big-M."""
    if has(statement, ScaledPoints):
        return UnsupportedError('Only solver="auto" takes a fitted scale times whole points. It has no export.')
    return _refusal(statement, MAX_ROWS, MAX_CELLS)


def _refusal(statement: Statement, most_rows: int, most_cells: int) -> UnsupportedError | None:
    data = statement.data
    data.require_every_row("An integer program", "Fit it on a sample of the rows.")
    if data.offset is not None and error_counts(statement):
        return UnsupportedError("The loss 'zero_one' takes no offset. Use 'hinge' or 'logistic'.")
    if data.kernel is not None:
        return UnsupportedError("The loss 'zero_one' takes no kernel. Use 'hinge', or write the features out.")
    for name in statement.rates:
        return UnsupportedError(
            f"The rate constraint {name!r} is met by reweighting a convex program, and this is an integer one. "
            "Cap the errors on some rows instead, as in p.loss('zero_one', rows=p.y > 0) <= 5."
        )
    if data.n_rows > most_rows or data.n_features > MAX_COLUMNS or data.n_rows * data.n_features > most_cells:
        return UnsupportedError(
            f"X has {data.n_rows:,} rows and {data.n_features:,} columns, and the limit for an integer program is "
            f"{most_rows:,} rows, {MAX_COLUMNS:,} columns and {most_cells:,} cells. Take a sample, or use the hinge "
            "loss with l1_ratio=1, which is convex and also keeps few features."
        )
    return None


def _stated_limits(statement: Statement) -> tuple[Array, Array]:
    on_weights = [c for c in statement.constraints if not list(find(c, LossSum | RowValues | Nonzeros | Used))]
    return lower(replace(statement, objective=None, blocks={"": tuple(on_weights)})).weight_limits()


def _spread(distances: Array) -> float:
    return float(np.median(distances[distances > 0])) if distances.any() else 0.0


def l1_factor(node: Expression, w: Expression) -> float:
    """A factor a such that node >= a‖w‖₁, for a node that is never negative."""
    kind = type(node).__name__
    if kind == "norm1" and node.args[0] is w:
        return 1.0
    if kind == "AddExpression" and all(arg.is_nonneg() for arg in node.args):
        return sum(l1_factor(arg, w) for arg in node.args)
    if kind == "multiply" and node.args[0].is_constant() and node.args[0].is_nonneg():
        return float(node.args[0].value) * l1_factor(node.args[1], w)
    return 0.0


class Scope:
    """`low` and `high` bound every weight. Medians set them, so units, offsets and outliers have no say."""

    def __init__(self, statement: Statement) -> None:
        self.statement, data = statement, statement.data
        X: Any = data.X
        rows = (X.toarray() if sp.issparse(X) else X).astype(np.float64)
        distinct, self.copy_of = np.unique(rows + 0.0, axis=0, return_inverse=True)
        counted = np.unique(self.copy_of[data.weights > 0])
        self.distances = np.abs(distinct - np.median(distinct[counted], axis=0) * data.design.intercept)
        spreads = np.array([_spread(column) for column in self.distances[counted].T])
        self.spreads = np.where(spreads > 0, spreads, 1.0)
        self.stated = low, high = _stated_limits(statement)
        self.counts_errors = bool(error_counts(statement))
        self.unit_margin = self.counts_errors and needs_unit_margin(statement)
        self.assumed = ~(np.isfinite(low) & np.isfinite(high))
        given = np.abs([low, high]) * spreads
        self.reach = float(given[np.isfinite(given)].max(initial=REACH * score_scale(statement)[1]))
        self.low = np.where(np.isfinite(low), low, np.minimum(high, 0.0) - self.reach / self.spreads)
        self.high = np.where(np.isfinite(high), high, np.maximum(low, 0.0) + self.reach / self.spreads)
        # Under the user's own limits a column of large numbers can dwarf the rest, whose steps must still count.
        largest = np.maximum(-self.low, self.high)
        steps = spreads * (np.sign(largest) if has(statement, WholeWeights) else largest / 10)
        self._finest = np.inf if self.assumed.all() else steps[steps > 0].min(initial=np.inf) / 100

    def narrow(self, cost: float) -> bool:
        """Under an L1 penalty no better model has a weight past cost / factor. True if the limits then lose none."""
        if factor := l1_factor(self.statement.cost, self.statement.w):
            most = cost / factor * (1 + 1e-6)
            low, high = np.maximum(self.stated[0], -most), np.minimum(self.stated[1], most)
            self.assumed = self.assumed & ((self.low > low) | (self.high < high))
            self.low, self.high = np.maximum(self.low, low), np.minimum(self.high, high)
        return not self.assumed.any()

    def margins(self, coarse: bool = False) -> tuple[Array, Array]:
        """For each row, the least margin that counts as correct, and the size of the largest that can arise."""
        sizes = (self.distances @ np.maximum(-self.low, self.high))[self.copy_of]
        if self.statement.data.design.intercept:
            # Where weights can shrink freely, the intercept need not reach an outlier.
            is_free = self.assumed.all() and not self.unit_margin
            sizes += self.reach if is_free else 1.001 * sizes[self.statement.data.weights > 0].max() + self.unit_margin
        sizes = np.where(sizes > 0, sizes, 1.0)
        least = np.minimum(RESOLUTION * sizes, np.inf if coarse else self._finest)
        return np.ones(len(sizes)) if self.unit_margin else least, sizes

    def assumptions(self) -> list[str]:
        lines, names = [], self.statement.data.names
        if self.assumed.any():
            columns = np.flatnonzero(self.assumed).tolist()
            shown = [f"{self.low[j]:.3g} <= w[{listing([names[j]])}] <= {self.high[j]:.3g}" for j in columns[:3]]
            lines.append(", ".join(shown) + (f", and likewise for {len(columns) - 3:,} more" if columns[3:] else ""))
        if self.counts_errors and not self.unit_margin:
            least = np.median(self.margins()[0])
            lines.append(f"a correct row has a margin of about {least:.2g} or more")
        return lines


def printed_assumptions(statement: Statement) -> list[str]:
    if has(statement, ScaledPoints):
        return ["each w·xᵢ is multiplied by one fitted scale >= 0"]
    has_big_m = statement.is_integer and not statement.data.access.is_limited and not refusal(statement)
    is_set = all(each.value is not None for each in statement.parts(cp.Parameter))
    return Scope(statement).assumptions() if has_big_m and is_set and not is_for_search(statement) else []

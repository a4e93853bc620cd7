"""What solving a program gives back: plain data, after the check."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any

import numpy as np
import pandas as pd

from ..common import markup
from ..common.types import Array, Expression
from .statement import Point

_SUMMARISED = 20  # constraints


class Status(StrEnum):
    """The library's verdict. The solver's own word is in `Solution.solver_status`.

    Attributes
    ----------
    OPTIMAL
        The violation and the gap are both within `tol`.
    FEASIBLE
        Every constraint holds, but the point is not proved optimal.
    INFEASIBLE
        No point meets the constraints.
    UNBOUNDED
        The program has no finite optimum.
    LIMIT
        The run stopped at a limit without a feasible point.
    INACCURATE
        The solver failed, or the check refused its claim.
    """

    OPTIMAL = "optimal"
    FEASIBLE = "feasible"
    INFEASIBLE = "infeasible"
    UNBOUNDED = "unbounded"
    LIMIT = "limit"
    INACCURATE = "inaccurate"


@dataclass(frozen=True, eq=False)
class Conflict:
    """Constraints and rows that cannot hold together, though they can once any one is dropped.

    `rows` are positions. Where the rows alone are at fault, `point` lies in both classes' convex hulls.
    `relaxation` is the least total loosening, by constraint name, that makes the whole program feasible.
    `descriptions` says what names such as "constraint_0" stand for.
    """

    constraints: list[str]
    rows: list[int]
    point: Array | None = None
    relaxation: dict[str, float] | None = None
    descriptions: dict[str, str] | None = None


@dataclass(frozen=True)
class Standing:
    """How one named block stands at the solution."""

    binding: bool
    shadow_price: float = np.nan
    rate: float = np.nan
    description: str = ""


@dataclass(frozen=True, eq=False, repr=False)
class Solution:
    """A checked answer, as `Program.solve` returns it. Each parameter is a read-only attribute.

    Parameters
    ----------
    status : Status
        The library's verdict, which compares equal to its name, such as "optimal".
    solver : str
        The solver that ran.
    solver_status : str
        That solver's own word.
    message : str
        The outcome, in words.
    w : ndarray of shape (n_features,) or None
        The weights, with a column for each class if there are three or more. None without a point, and under a kernel.
    b : float or None
        The intercept, or an array of one for each of those classes. None without a point.
    objective : float or None
        The objective, recomputed from the data.
    violation : float or None
        How far the point is from meeting the constraints.
    gap : float or None
        How far it may be from optimal: 0 for a feasibility program, and None where there is no bound.
    duals : dict of str to ndarray
        The multipliers, flat, by constraint name. Integer and non-convex programs have none.
    slacks : dict of str to ndarray
        The slacks, flat, by constraint name.
    row_duals : ndarray of shape (n_samples,) or None
        The rows' multipliers α. With three or more classes, they have the shape of the margins.
    row_coef : ndarray of shape (n_samples,) or None
        Under a kernel, in place of `w`: the score is Σ row_coefᵢ k(xᵢ, x) + b.
    conflict : Conflict or None
        If infeasible, a minimal set of `constraints` and `rows` that cannot hold together.
    trace : DataFrame or None
        An iterative run's iteration, objective, mistakes and time.
    iterations : int or None
        How many the solver made.
    time : float
        The seconds that the solve took.
    """

    status: Status
    solver: str
    solver_status: str = ""
    message: str = ""
    w: Array | None = None
    b: Any = None
    objective: float | None = None
    violation: float | None = None
    gap: float | None = None
    duals: dict[str, Array] = field(default_factory=dict)
    slacks: dict[str, Array] = field(default_factory=dict)
    row_duals: Array | None = None
    row_coef: Array | None = None
    conflict: Conflict | None = None
    trace: pd.DataFrame | None = None
    iterations: int | None = None
    time: float = 0.0
    _standings: dict[str, Standing] = field(default_factory=dict)
    _point: Point | None = None
    _stopped_short: bool = False
    _corrections: Array | None = None  # the perceptron's: how much of each row it has added
    _state: Any = None  # for a backend to resume from
    _row_terms: tuple[tuple[str, str], ...] = ()  # what was recognised, or why not
    _names: Sequence[Hashable] | None = field(default=None, init=False)  # once detached; files do not hold them

    def _detached(self) -> Solution:
        """Without what would keep X alive."""
        kept = replace(self, _point=None, _corrections=None, _state=None)
        vars(kept)["_names"] = self._column_names
        return kept

    def _described(self, descriptions: Mapping[str, str]) -> Solution:
        """With what each name such as "constraint_0" stands for."""
        if not descriptions:
            return self
        standings = {name: replace(s, description=descriptions.get(name, "")) for name, s in self._standings.items()}
        if conflict := self.conflict:
            names = [*conflict.constraints, *(conflict.relaxation or ())]
            conflict = replace(conflict, descriptions={k: descriptions[k] for k in names if k in descriptions} or None)
        return replace(self, _standings=standings, conflict=conflict)

    @property
    def _column_names(self) -> Sequence[Hashable] | None:
        return self._names if self._point is None else self._point.statement.data.given.names

    def value(self, expression: Expression) -> Any:
        """The value of one of the program's expressions at this solution: a float or an array."""
        if self.b is None:
            raise ValueError(f"The solution is {self.status}, so it has no point at which to evaluate.")
        if self._point is None:
            # CVXPY's variable ids restart in each process, so a stored id could match a stranger.
            raise ValueError(
                "This solution is detached from its Program, having been pickled, copied or stored on an "
                "estimator. Use `w`, `b`, `duals` and `slacks`, or solve the program again."
            )
        value = np.array(self._point.value(expression), dtype=float)
        return float(value) if value.ndim == 0 else value

    def constraint_table(self) -> pd.DataFrame:
        """By name: the least slack, whether it binds, its shadow price, and for a rate the rate achieved.

        The shadow price is what the objective would gain per unit by which the whole block is loosened.
        If a name such as "constraint_0" stands for a ready-made constraint or a function, `description` says which.
        """
        if self.b is None:
            raise ValueError(f"The solution is {self.status}, so it has no point to tabulate. {self.message}")
        rows = [(self.slacks[name].min(), s.binding, s.shadow_price, s.rate) for name, s in self._standings.items()]
        index = pd.Index(list(self._standings), name="constraint")
        table = pd.DataFrame(rows, index, ["slack", "binding", "shadow_price", "rate"]).astype({"binding": bool})
        descriptions = [s.description for s in self._standings.values()]
        return table.assign(description=descriptions) if any(descriptions) else table

    def summary(self) -> str:
        """A readable report."""
        lines = [*self._facts().items(), *self._row_terms[:_SUMMARISED]]
        for name, s in list(self._standings.items())[:_SUMMARISED]:
            what = f"{name!r} ({s.description})" if s.description else repr(name)
            lines.append(("constraint", f"{what} {'binds' if s.binding else 'does not bind'}"))
        if len(self._standings) > _SUMMARISED:
            lines.append(("", f"and {len(self._standings) - _SUMMARISED:,} more, in constraint_table()"))
        return "\n".join(f"{name:<11}{text}" for name, text in lines)

    def _facts(self) -> dict[str, str]:
        figures = {"objective": (self.objective, ".10g"), "gap": (self.gap, ".1e")}
        figures["violation"] = (self.violation, ".1e")
        lines = {
            "status": str(self.status),
            **{name: format(value, spec) for name, (value, spec) in figures.items() if value is not None},
            "solver": self.solver,
            "its status": self.solver_status,
            "iterations": "" if self.iterations is None else str(self.iterations),
            "time": f"{self.time:.3g} s",
            "note": self.message,
        }
        return {name: text for name, text in lines.items() if text}

    def _repr_html_(self) -> str:
        tables = [markup.facts(self._facts())]
        if self.w is not None:
            tables.append(markup.weights(self._column_names or range(len(self.w)), self.w, self.b))
        if self._standings:
            tables.append(markup.constraints(self.constraint_table()))
        return markup.for_notebook("".join(tables))

    def __repr__(self) -> str:
        return f"Solution(status={str(self.status)!r}, objective={self.objective!r}, solver={self.solver!r})"

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_point": None, "_state": None, "_names": self._column_names}

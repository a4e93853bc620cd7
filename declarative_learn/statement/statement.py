"""A program as the user stated it, frozen, and a point at which to evaluate it."""

from __future__ import annotations

import copy
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import partial
from numbers import Real
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp
from cvxpy.atoms.affine.add_expr import AddExpression
from cvxpy.atoms.perspective import PerspectiveAtom
from cvxpy.atoms.quad_form import QuadForm

from ..common.errors import listing
from ..common.process import cached_property
from ..common.types import Array, Constraint, Expression
from ..data.dataset import Argument, Dataset, ScoreMap
from ..data.design import Design
from ..data.passes import over_rows, per_row
from ..numerics.exact import exact_product
from .rates import RateLimit
from .terms import LossSum, Nonzeros, RowTerm, RowValues, Used, WholeWeights, find, substitute

_PLAIN = AddExpression, cp.multiply, cp.quad_over_lin, cp.norm1


@dataclass(frozen=True)
class Statement:
    data: Dataset
    w: Expression
    b: Expression
    objective: Expression | None
    maximize: bool
    blocks: Mapping[str, tuple[Constraint, ...]]
    rates: Mapping[str, tuple[RateLimit, ...]]
    descriptions: Mapping[str, str] = field(default_factory=dict)  # of blocks that the user did not name

    @property
    def constraints(self) -> list[Constraint]:
        return [constraint for block in self.blocks.values() for constraint in block]

    @cached_property
    def cost(self) -> Expression:
        """What is minimised."""
        if self.objective is None:
            return cp.Constant(0.0)
        return -self.objective if self.maximize else self.objective

    def parts(self, kind: Any) -> Iterator[Any]:
        for node in [self.cost, *self.constraints]:
            yield from find(node, kind)

    @cached_property
    def losses(self) -> list[LossSum]:
        return list(self.parts(LossSum))

    def rewritten(self, new_part: Callable[[Any], Expression | None]) -> Statement:
        """With `new_part(part)` wherever that is not None. A term that stands in two places stays one term."""
        rebuilt = iter(substitute([*([] if self.objective is None else [self.objective]), *self.constraints], new_part))
        objective = None if self.objective is None else next(rebuilt)
        blocks = {name: tuple(next(rebuilt) for _ in block) for name, block in self.blocks.items()}
        return replace(self, objective=objective, blocks=blocks)

    def own_variables(self) -> list[Expression]:
        """The variables that the user brought."""
        found = {v.id: v for node in [self.cost, *self.constraints] for v in node.variables()}
        return [v for v in found.values() if v is not self.w and v is not self.b]

    @cached_property
    def is_convex(self) -> bool:
        return all(atom.loss.convex for atom in self.losses)

    @property
    def is_integer(self) -> bool:
        """The user's own integer variables do not count: they go to the solver as stated."""
        return any(atom.loss._counts_errors for atom in self.losses) or bool(
            list(self.parts(Nonzeros | WholeWeights | Used))
        )

    @property
    def most_columns(self) -> int:
        """That may be in use, by the limits on their count."""
        caps = [int(each.args[1].value) for each in self.constraints if isinstance(each.args[0], Nonzeros)]
        return min([len(self.data.columns), *caps])

    def is_on_points(self, constraint: Constraint) -> bool:
        """Whether it uses only w and the permissions: no score, loss, intercept or variable of the user's."""
        is_own = all(v is self.w or isinstance(v, Used | WholeWeights) for v in constraint.variables())
        return is_own and not list(find(constraint, RowValues | LossSum))

    def parameter_values(self) -> dict[int, Array]:
        """A copy of each `cp.Parameter`'s value, by id. Raises if one has none."""
        found = {each.id: each for node in [self.cost, *self.constraints] for each in node.parameters()}
        if unset := [each.name() for each in found.values() if each.value is None]:
            raise ValueError(f"The cp.Parameter {listing(unset)} has no value. Set its `.value`.")
        return {key: copy.copy(each.value) for key, each in found.items()}

    def feasibility(self, names: Collection[str]) -> Statement:
        """The program that asks only whether these constraints can hold."""
        blocks = {name: self.blocks[name] for name in names}
        return replace(self, objective=None, maximize=False, blocks=blocks, rates={})


@dataclass(frozen=True)
class Point:
    """Values for a statement's variables and parameters, by id, and the scores that they give."""

    statement: Statement
    w: Array
    b: float
    scores: Array
    others: Mapping[int, Array]
    rounding: float = 0.0  # a bound on the norm of what cancellation has cost the scores
    is_exact: bool = False  # the scores were summed exactly, and so must be any constants beside them

    @cached_property
    def _known(self) -> dict[tuple[int, ...], Any]:
        return {}

    def tangents(self, term: RowTerm) -> tuple[Array, Array, Array] | None:
        """Each row's argument, loss and slope, which the objective and its bound share; None if it is cheap anyway."""
        if not term.is_by_tangents:
            return None
        parts = term.loss, term.signs, term.weights, term.target, *term.constants
        if (key := tuple(map(id, parts))) not in self._known:
            arguments = self.arguments(term)
            self._known[key] = parts, per_row(RowTerm.tangents, term, arguments)  # the parts keep their ids
        return self._known[key][1]

    def total(self, term: RowTerm) -> float:
        if (tangents := self.tangents(term)) is None:
            return over_rows(RowTerm.total_of, term, self.arguments(term))
        return over_rows(lambda weights, found: float(weights @ found[1]), term.weights, tangents)

    @property
    def stated(self) -> tuple[Array, Any]:
        """w and b in the shapes of their variables. With three or more classes, `w` holds both."""
        if (w := self.statement.w).ndim == 1:
            return self.w, self.b
        return self.w[: w.size].reshape(w.shape), self.w[w.size :].reshape(-1, w.shape[1]).sum(axis=0)

    def arguments(self, score_map: ScoreMap) -> Array:
        if self.is_exact and score_map.constants:
            return per_row(_exact_arguments, score_map, self.statement.data.design, self.w, self.b)
        return per_row(ScoreMap.arguments, score_map, self.scores)

    def fix(self, node: Any) -> Any:
        """The expression or constraint with this point's values in place of its variables."""
        return substitute(node, self._constant_for)

    def value(self, expression: Expression) -> Any:
        with np.errstate(all="ignore"):  # outside an atom's domain the value is NaN, which fails the check
            try:
                return self._value_of(expression)
            except np.linalg.LinAlgError:
                return np.full(expression.shape, np.nan)

    def _value_of(self, node: Expression) -> Any:
        """The atoms of a usual objective are worked out directly, since rebuilding them costs far more."""
        if isinstance(node, LossSum) and node.args[0] is self.statement.w:
            return np.float64(sum(map(self.total, node.terms(self.statement.data))))
        if type(node) in _PLAIN and node.shape == ():
            values = [self._value_of(arg) for arg in node.args]
            if all(isinstance(each, np.ndarray | np.floating | float) for each in values):
                return node.numeric(values)
        return self.stated[0] if node is self.statement.w else self.fix(node).value

    def _constant_for(self, part: Any) -> Expression | None:
        statement, data = self.statement, self.statement.data
        if isinstance(part, RowValues | LossSum) and part.args[0] is not statement.w:
            raise ValueError("This expression comes from another Program. Build it from the one that was solved.")
        if isinstance(part, RowValues):
            return cp.Constant(
                data.at(self.arguments(data.score_map(part.of)), part.rows).reshape(part.shape, order="F")
            )
        if isinstance(part, LossSum):
            return cp.Constant(sum(map(self.total, part.terms(data))))
        if part is statement.w or part is statement.b:
            return cp.Constant(self.stated[part is statement.b])
        if isinstance(part, PerspectiveAtom):  # CVXPY's own evaluation writes to the variables, and fails at s = 0
            s, inputs = max(self.value(part.args[0]).item(), 1e-30), zip(part.f.variables(), part.args[1:], strict=True)
            scaled = {id(variable): cp.Constant(self.value(given) / s) for variable, given in inputs}
            return cp.Constant(s * self.value(substitute(part.f, lambda each: scaled.get(id(each)))))
        if isinstance(part, cp.Parameter) and part.id in self.others:
            return cp.Constant(self.others[part.id])
        if isinstance(part, cp.Variable):
            if part.id not in self.others:
                raise ValueError(f"The variable {part.name()} is not in the program that was solved.")
            return cp.Constant(self.others[part.id])
        return None


def as_expression(statement: Statement, of: Argument, rows: Array | None) -> Expression:
    """Row values as plain CVXPY, with X in them."""
    data = statement.data
    X, score_map = data.rows_at(rows), data.score_map(of).mapped(lambda values: data.at(values, rows))
    if data.width > 1:
        flat = cp.vec(statement.w, order="C")
        return X @ (cp.hstack([flat, statement.b]) if data.given.design.intercept else flat)
    # The signs go into the constants. CVXPY 1.10 bounds a multiple of X @ w by [0, 0], and tells HiGHS so.
    linear = cp.Constant(sp.diags_array(score_map.signs) @ X) @ statement.w + cp.multiply(
        np.array(score_map.signs), statement.b
    )
    return linear + score_map.at_zero() if score_map.constants else linear


def _exact_arguments(score_map: ScoreMap, design: Design, w: Array, b: float) -> Array:
    return score_map.signs * exact_product(design.raw, w, b, *score_map.constants)


class Unknown(cp.Variable):
    """A program's w or b. The type lets a program recognise another's."""


def checked_objective(objective: Expression, maximize: bool, own: tuple[Expression, ...]) -> Expression:
    if isinstance(objective, Real):
        objective = cp.Constant(float(objective))
    if not isinstance(objective, cp.Expression):
        raise ValueError(f"The objective must be a CVXPY expression, not {type(objective).__name__}.")
    if not objective.is_scalar():
        raise ValueError(f"The objective must be one number, but has shape {objective.shape}. Use cp.sum.")
    objective = _sound(objective, "The objective", own)

    # Gradient methods can take a non-convex loss wherever a convex one could stand.
    def as_convex(part: Any) -> Expression | None:
        is_nonconvex = isinstance(part, LossSum) and not part.loss.convex
        return cp.square(cp.Variable()) if is_nonconvex else None

    shape = substitute(objective, as_convex)
    if not (shape.is_concave() if maximize else shape.is_convex()):
        raise ValueError(
            "The objective is not convex by CVXPY's rules: minimize takes a convex expression, and "
            "maximize a concave one. Restate it with CVXPY's atoms."
        )
    return objective if objective.ndim == 0 else cp.sum(objective)


def checked_constraint(constraint: Any, name: str, own: tuple[Expression, ...]) -> Constraint:
    if not isinstance(constraint, cp.Constraint):
        raise ValueError(
            f"The constraint {name!r} is of type {type(constraint).__name__}, not a CVXPY constraint. "
            "Compare one of the program's expressions, as in p.weight(column) >= 0."
        )
    if not (constraint := _sound(constraint, f"The constraint {name!r}", own)).is_dcp():
        raise ValueError(
            f"The constraint {name!r} is not convex by CVXPY's rules. Put it in the form "
            "convex <= concave, or affine == affine."
        )
    return constraint


def _sound(node: Any, label: str, own: tuple[Expression, ...]) -> Any:
    if any(isinstance(v, Unknown) and not any(v is each for each in own) for v in node.variables()):
        raise ValueError(f"{label} uses another Program's w or b. Build it from this program's expressions.")
    for constant in find(node, cp.Constant):
        if np.isnan(constant.value.data if sp.issparse(constant.value) else constant.value).any():
            raise ValueError(f"{label} contains NaN. Check the numbers that it was built from.")
    return substitute(node, _marked)


def _marked(part: Any) -> Expression | None:
    """Accept a quadratic form that is semidefinite but for rounding. CVXPY tests against an absolute 1e-10."""
    if not (isinstance(part, QuadForm) and isinstance(matrix := part.args[1], cp.Constant)):
        return None
    if not isinstance(matrix.value, np.ndarray) or not np.isrealobj(matrix.value):
        return None
    values = np.linalg.eigvalsh(matrix.value)
    noise = 10 * len(values) * np.finfo(float).eps * np.abs(values).max()
    if values[0] >= -noise:
        return QuadForm(part.args[0], cp.psd_wrap(matrix))
    return -QuadForm(part.args[0], cp.psd_wrap(-matrix.value)) if values[-1] <= noise else None


def one_line(text: object) -> str:
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(text))


def describe(name: str, rules: Iterable[Any]) -> str:
    """Of the callables that stated a block. It is empty if the user chose the name, or they have none."""
    found = list(dict.fromkeys(filter(None, map(_described, rules)))) if re.fullmatch(r"constraint_\d+", name) else []
    return one_line(", ".join(found[:3]) + ", ..." * (len(found) > 3))


def _described(rule: Any) -> str:
    """The user's own code goes by its name alone: its arguments may be data, and descriptions are saved."""

    def shown(value: Any) -> str:
        return repr(value.item() if isinstance(value, np.generic) else list(value) if type(value) is tuple else value)

    if isinstance(rule, partial):
        return _described(rule.func)
    if not type(rule).__module__.startswith("declarative_learn.constraints"):
        return getattr(rule, "__name__", type(rule).__name__).replace("<lambda>", "")
    given = [f"{f.name}={text}" for f in fields(rule) if (text := shown(getattr(rule, f.name))) != shown(f.default)]
    text = " ".join(", ".join(given).splitlines())
    return f"{type(rule).__name__}({text if len(text) <= 60 else text[:57] + '...'})"

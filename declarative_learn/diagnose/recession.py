"""Look for directions in which the objective improves for ever."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from ..common.types import Array
from ..compile.lower import Forms
from ..compile.problem import Lowered, Problem
from ..compile.row_bounds import RowBounds, bounds_from
from ..data.design import Design
from ..data.passes import over_rows, per_row
from ..numerics.conic import ConicProgram
from ..solvers.backends.clarabel import Clarabel
from ..solvers.base import Settings
from ..solvers.newton.fast_path import FastPath
from ..statement.statement import Point
from ..statement.terms import RowTerm
from ..verify.unbounded import improving_direction
from .falling_atoms import with_falling_atoms_as_a_gain

_MOST_COLUMNS = 2_000


class Separation:
    """A free move that worsens no row, and improves some term that never stops falling. No point is then the best."""

    def __init__(self, forms: Forms) -> None:
        self._gain_row: int | None
        self._lowered, self._gain_row = with_falling_atoms_as_a_gain(forms.statement) or (forms.compact, None)
        self.is_possible = self._gain_row is not None or self._lowered.rows_may_run_off()

    def _gain(self, conic: ConicProgram) -> Array:
        return np.zeros(conic.size) if self._gain_row is None else -conic.A[[self._gain_row]].toarray()[0]

    def search(self, settings: Settings) -> Array | None:
        """By a linear program."""
        problem = self._lowered.standardised
        gain, no_dearer = (
            self._gain(problem.conic),
            problem.conic.with_inequalities(sp.csr_array(problem.conic.c[None]), np.zeros(1)),
        )
        if falling := [term for term in problem.losses if term.coefficient and term.may_keep_falling]:
            if self._gain_row is None and self._is_held_in_place():
                self.is_possible = False
                return None
            total, count = over_rows(_falling_rows, problem.design, falling)
            if self._gain_row is None and not count:
                return None
            gain[: problem.design.size] += total / max(count, 1)
        stated_gain = self._gain(self._lowered.conic)
        direction = _checked_search(self._lowered, replace(problem, conic=no_dearer), gain, stated_gain, settings)
        return None if direction is None else self._by_one_column(direction)

    def _is_held_in_place(self) -> bool:
        """Whether the rows that may not move either way span all the rows. Most tables of counts have such rows."""
        design, terms = self._lowered.design, self._lowered.live_losses
        if all(term.target is None for term in terms) or design.size > _MOST_COLUMNS:
            return False
        values, vectors = np.linalg.eigh(design.gram(per_row(_held_rows, terms[0])))
        if not (free := vectors[:, values <= 1e-9 * values[-1]]).size:
            return True
        moves = design.scores(free @ np.random.default_rng(0).uniform(1, 2, free.shape[1]))
        return bool(over_rows(lambda each: np.abs(each).max(), moves, merge=max) <= 1e-11)

    def _by_one_column(self, direction: Array) -> Array:
        """A rare level is often the whole cause, and is then the one to name."""
        lowered, statement = self._lowered, self._lowered.statement
        if len(direction) > lowered.design.size + len(lowered.losses):
            return direction
        by_column = np.arange(statement.w.size).reshape(statement.w.shape[0], -1)
        intercepts = np.arange(statement.w.size, lowered.design.size)
        sizes = np.abs(direction[by_column]).max(axis=1)
        largest = by_column[np.argsort(-sizes)[:8]]
        for kept in (*largest, *(np.append(weights, intercepts) for weights in largest)):
            alone = np.where(np.isin(np.arange(len(direction)), kept), direction, 0.0)
            if (found := improving_direction(lowered, alone, self._gain(lowered.conic))) is not None:
                return found
        return direction

    def along(self, point: Point) -> Array | None:
        """A solver runs off along such a direction, so its point can show one that the search has missed."""
        lowered, size = self._lowered, self._lowered.design.size
        own = np.append(np.append(point.w, point.b)[:size], np.zeros(lowered.own_size - size))
        return improving_direction(lowered, own, self._gain(lowered.conic))


def _held_rows(term: RowTerm) -> Array:
    return 1.0 * ((term.free_moves()[0] == 0) & (term.weights > 0))


def _falling_rows(design: Design, terms: list[RowTerm]) -> tuple[Array, int]:
    """The sum of their moves, each taken the way in which it falls, and their number."""
    sides = np.sign(sum(np.multiply(*term.free_moves()) for term in terms))
    return design.combine(sides), int(np.count_nonzero(sides))


def _no_row_rises(design: Design, term: RowTerm) -> RowBounds:
    sides = term.free_moves()[0]
    up, down = (np.flatnonzero((term.weights > 0) & (way * sides >= 0)) for way in (1, -1))
    rows, zeros = np.append(up, down), np.zeros(len(up) + len(down))
    signs = np.repeat([1.0, -1.0], [len(up), len(down)])
    ids = 2 * (rows + design.first_row) + (signs < 0)
    return RowBounds(rows, signs, zeros, zeros + 1, zeros.astype(int), zeros, ids if design.is_block else None)


def descent_ray(lowered: Lowered, settings: Settings) -> Array | None:
    """A free move that lowers the objective at a steady rate. A loss that is not expanded may not rise along it."""
    problem = lowered.standardised
    return _checked_search(lowered, problem, -problem.conic.c, -lowered.conic.c, settings)


def _checked_search(
    lowered: Lowered, problem: Problem, gain: Array, stated_gain: Array, settings: Settings
) -> Array | None:
    """The best direction in the unit box along which every constraint keeps holding and nothing curves."""
    conic, quiet = problem.conic, replace(settings, verbose=False)
    identity = sp.eye_array(conic.size, format="csr")
    fixed = [conic.P[np.flatnonzero(conic.curvature)], identity[problem.loss_columns]]
    A = sp.vstack([*fixed, conic.A], format="csr")
    cones = replace(conic.cones, zero=conic.cones.zero + A.shape[0] - conic.A.shape[0])
    moves = ConicProgram(sp.csr_array(conic.P.shape), -gain, 0.0, A, np.zeros(A.shape[0]), cones)
    boxed = moves.with_inequalities(sp.vstack([identity, -identity], format="csr"), np.ones(2 * conic.size))
    bounds = bounds_from(lambda each: replace(each, lower=0 * each.lower), problem.bounds, count=len(problem.bounds))
    of_losses = (
        bounds_from(_no_row_rises, problem.design, term, count=problem.design.n_rows) for term in problem.live_losses
    )
    bounds = RowBounds.join([bounds, *of_losses])

    def checked(x: Array | None) -> Array | None:
        if x is None:
            return None
        return improving_direction(
            lowered, lowered.to_stated(np.where(np.abs(x) > 1e-9, x, 0.0), is_direction=True), stated_gain
        )

    x = FastPath().run(replace(problem, conic=boxed, losses=(), bounds=bounds), quiet).x
    if (
        x is None or np.abs(x).max() < 0.5 or not gain @ x > 1e-14 * (np.abs(gain) @ np.abs(x))
    ):  # a real direction reaches the box
        return None
    if (direction := checked(x)) is not None or conic.is_polyhedral:
        return direction
    # The best direction lies on a curved cone's edge, give or take an error. With no objective, one lies inside.
    halfway = replace(boxed, c=0 * gain).with_inequalities(sp.csr_array(-gain[None]), np.array([-gain @ x / 2]))
    if problem.design.access.is_limited:
        return None
    return checked(Clarabel().run(replace(problem, conic=halfway, losses=(), bounds=bounds), quiet).x)

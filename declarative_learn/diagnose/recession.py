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
from ..data.passes import over_rows
from ..numerics.conic import ConicProgram
from ..solvers.backends.clarabel import Clarabel
from ..solvers.base import Settings
from ..solvers.newton.fast_path import FastPath
from ..statement.statement import Point
from ..statement.terms import RowTerm
from ..verify.unbounded import improving_direction
from .falling_atoms import with_falling_atoms_as_a_gain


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
        program = self._lowered.standardised
        gain, no_dearer = (
            self._gain(program.conic),
            program.conic.with_inequalities(sp.csr_array(program.conic.c[None]), np.zeros(1)),
        )
        if falling := [term for term in program.losses if term.coefficient and term.may_keep_falling]:
            total, count = over_rows(_falling_rows, program.design, falling)
            if not count and self._gain_row is None:
                return None
            gain[: program.design.size] += total / max(count, 1)
        stated_gain = self._gain(self._lowered.conic)
        return _checked_search(self._lowered, replace(program, conic=no_dearer), gain, stated_gain, settings)

    def along(self, point: Point) -> Array | None:
        """A solver runs off along such a direction, so its point can show one that the search has missed."""
        lowered, size = self._lowered, self._lowered.design.size
        own = np.append(np.append(point.w, point.b)[:size], np.zeros(lowered.own_size - size))
        return improving_direction(lowered, own, self._gain(lowered.conic))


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
    program = lowered.standardised
    return _checked_search(lowered, program, -program.conic.c, -lowered.conic.c, settings)


def _checked_search(
    lowered: Lowered, program: Problem, gain: Array, stated_gain: Array, settings: Settings
) -> Array | None:
    """The best direction in the unit box along which every constraint keeps holding and nothing curves."""
    conic, quiet = program.conic, replace(settings, verbose=False)
    identity = sp.eye_array(conic.size, format="csr")
    fixed = [conic.P[np.flatnonzero(conic.curvature)], identity[program.loss_columns]]
    A = sp.vstack([*fixed, conic.A], format="csr")
    cones = replace(conic.cones, zero=conic.cones.zero + A.shape[0] - conic.A.shape[0])
    moves = ConicProgram(sp.csr_array(conic.P.shape), -gain, 0.0, A, np.zeros(A.shape[0]), cones)
    boxed = moves.with_inequalities(sp.vstack([identity, -identity], format="csr"), np.ones(2 * conic.size))
    bounds = bounds_from(lambda each: replace(each, lower=0 * each.lower), program.bounds, count=len(program.bounds))
    of_losses = (
        bounds_from(_no_row_rises, program.design, term, count=program.design.n_rows) for term in program.losses
    )
    bounds = RowBounds.join([bounds, *of_losses])

    def checked(x: Array | None) -> Array | None:
        if x is None:
            return None
        return improving_direction(
            lowered, lowered.to_stated(np.where(np.abs(x) > 1e-9, x, 0.0), is_direction=True), stated_gain
        )

    x = FastPath().run(replace(program, conic=boxed, losses=(), bounds=bounds), quiet).x
    if x is None or np.abs(x).max() < 0.5 or not gain @ x > 0:  # a real direction reaches the box
        return None
    if (direction := checked(x)) is not None or conic.is_polyhedral:
        return direction
    # The best direction lies on a curved cone's edge, give or take an error. With no objective, one lies inside.
    halfway = replace(boxed, c=0 * gain).with_inequalities(sp.csr_array(-gain[None]), np.array([-gain @ x / 2]))
    if program.design.access.is_limited:
        return None
    return checked(Clarabel().run(replace(program, conic=halfway, losses=(), bounds=bounds), quiet).x)

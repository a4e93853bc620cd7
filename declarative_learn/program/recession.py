"""Look for directions in which the objective improves for ever."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from ..core.absolute_values import weights_under_l1
from ..core.compiled import LossTerm, RowProgram
from ..core.conic import ConicProgram
from ..core.dataset import class_masses
from ..core.passes import over_rows, per_row
from ..core.row_bounds import RowBounds, bounds_from, bounds_on
from ..core.standardised import Compiled
from ..core.statement import Point
from ..core.task import Task
from ..core.types import Array
from ..solvers.base import Settings
from ..solvers.clarabel import Clarabel
from ..solvers.structured.fast_path import FastPath
from ..verify.unbounded import always_falls, improving_direction, never_rises
from .falling_atoms import with_falling_atoms_as_a_gain


class Separation:
    """A free move that worsens no row, and improves some term that never stops falling. No point is then the best."""

    def __init__(self, task: Task) -> None:
        self._gain_row: int | None
        self._compiled, self._gain_row = with_falling_atoms_as_a_gain(task.statement) or (task.compact, None)
        self._falling = [term for term in self._compiled.lowered.losses if always_falls(term)]
        self.is_possible = self._gain_row is not None or (bool(self._falling) and not self._is_penalised())

    def _is_penalised(self) -> bool:
        program = self._compiled.program
        penalised = program.conic.curvature[: program.design.n_features] > 0
        if not penalised.all():
            penalised[weights_under_l1(program)] = True
        if not penalised.all() or not program.conic.is_separable:
            return False
        return bool(np.all(sum(class_masses(term.weights, term.signs) for term in self._falling)))

    def _gain(self, conic: ConicProgram) -> Array:
        return np.zeros(conic.size) if self._gain_row is None else -conic.A[[self._gain_row]].toarray()[0]

    def search(self, settings: Settings) -> Array | None:
        """By a linear program."""
        program = self._compiled.program
        conic, design, bounds = program.conic, program.design, [program.bounds]
        for term in program.losses:
            rows = per_row(np.greater, term.weights, 0)
            for sign in (1.0,) if never_rises(term) else (1.0, -1.0):
                bounds.append(bounds_from(bounds_on, design, rows, term.signs, sign, 0.0, 1.0, 0, count=design.n_rows))
        gain = self._gain(conic)
        if self._falling:
            signs = per_row(_counted_signs, self._falling[0].signs, self._falling)
            total, count = over_rows(lambda part, signs: (part.combine(signs), np.count_nonzero(signs)), design, signs)
            gain[: design.size] += total / max(count, 1)
        no_dearer = conic.with_inequalities(sp.csr_array(conic.c[None]), np.zeros(1))
        moves = replace(program, conic=no_dearer, bounds=RowBounds.join(bounds))
        return _checked_search(self._compiled, moves, gain, self._gain(self._compiled.lowered.conic), settings)

    def along(self, point: Point) -> Array | None:
        """A solver runs off along such a direction, so its point can show one that the search has missed."""
        lowered, size = self._compiled.lowered, self._compiled.statement.data.design.size
        own = np.append(np.append(point.w, point.b)[:size], np.zeros(lowered.own_size - size))
        return improving_direction(lowered, own, self._gain(lowered.conic))


def _counted_signs(signs: Array, terms: list[LossTerm]) -> Array:
    return signs * (np.sum([term.weights for term in terms], axis=0) > 0)


def has_descent_ray(compiled: Compiled, settings: Settings) -> bool:
    """Whether some free move lowers the objective at a steady rate. The losses must be expanded."""
    program, stated = compiled.program, compiled.lowered.conic
    return _checked_search(compiled, program, -program.conic.c, -stated.c, settings) is not None


def _checked_search(
    compiled: Compiled, program: RowProgram, gain: Array, stated_gain: Array, settings: Settings
) -> Array | None:
    """The best direction in the unit box along which every constraint keeps holding and nothing curves."""
    conic, quiet = program.conic, replace(settings, verbose=False)
    identity = sp.eye_array(conic.size, format="csr")
    fixed = [conic.P[np.flatnonzero(conic.curvature)], identity[[term.column for term in program.losses]]]
    A = sp.vstack([*fixed, conic.A], format="csr")
    cones = replace(conic.cones, zero=conic.cones.zero + A.shape[0] - conic.A.shape[0])
    moves = ConicProgram(sp.csr_array(conic.P.shape), -gain, 0.0, A, np.zeros(A.shape[0]), cones)
    boxed = moves.with_inequalities(sp.vstack([identity, -identity], format="csr"), np.ones(2 * conic.size))
    bounds = bounds_from(lambda each: replace(each, lower=0 * each.lower), program.bounds, count=len(program.bounds))

    def checked(x: Array | None) -> Array | None:
        if x is None:
            return None
        return improving_direction(
            compiled.lowered, compiled.to_stated(np.where(np.abs(x) > 1e-9, x, 0.0)), stated_gain
        )

    x = FastPath().run(replace(program, conic=boxed, losses=(), bounds=bounds), quiet).x
    if x is None or np.abs(x).max() < 0.5 or not gain @ x > 0:  # a real direction reaches the box
        return None
    if (direction := checked(x)) is not None or conic.is_polyhedral:
        return direction
    # The best direction lies on a curved cone's edge, give or take an error. With no objective, one lies inside.
    halfway = replace(boxed, c=0 * gain).with_inequalities(sp.csr_array(-gain[None]), np.array([-gain @ x / 2]))
    if program.source:
        return None
    return checked(Clarabel().run(replace(program, conic=halfway, losses=(), bounds=bounds), quiet).x)

"""Find and check directions in which the objective improves for ever."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from ..core.absolute_values import weights_under_l1
from ..core.compiled import LossTerm, RowProgram
from ..core.conic import ConicProgram, row_max
from ..core.dataset import class_masses
from ..core.passes import over_rows, per_row
from ..core.row_bounds import RowBounds, bounds_from, bounds_on
from ..core.types import Array
from ..solvers.base import Settings
from ..solvers.structured.fast_path import FastPath

_PROBES = np.array([-30.0, -3.0, 0.0, 0.5, 3.0, 30.0])


def _never_rises(term: LossTerm) -> bool:
    return bool((term.loss.derivative(_PROBES) <= 0).all())


def _always_falls(term: LossTerm) -> bool:
    return bool(term.price) and bool((term.loss.derivative(_PROBES) < 0).all())


def separating_direction(program: RowProgram, settings: Settings) -> Array | None:
    """A free move of theta that worsens no row, and raises some margin under a loss that never stops falling.

    Then the objective has a floor, but no weights reach it.
    """
    conic, design = program.conic, program.design
    if not (falling := [term for term in program.losses if _always_falls(term)]):
        return None
    penalised = conic.curvature[: design.n_features] > 0
    if not penalised.all():
        penalised[weights_under_l1(program)] = True
    if (
        penalised.all()
        and conic.is_separable
        and np.all(sum(class_masses(term.weights, term.signs) for term in falling))
    ):
        return None
    bounds = [program.bounds]
    for term in program.losses:
        rows = per_row(np.greater, term.weights, 0)
        for sign in (1.0,) if _never_rises(term) else (1.0, -1.0):
            bounds.append(bounds_from(bounds_on, design, rows, term.signs, sign, 0.0, 1.0, 0, count=design.n_rows))
    no_dearer = conic.with_inequalities(sp.csr_array(conic.c[None]), np.zeros(1))
    signs = per_row(_counted_signs, falling[0].signs, falling)
    total, count = over_rows(lambda part, signs: (part.combine(signs), np.count_nonzero(signs)), design, signs)
    gain = np.append(total / max(count, 1), np.zeros(conic.size - design.size))
    direction = _best_direction(replace(program, conic=no_dearer, bounds=RowBounds.join(bounds)), -gain, settings)
    if direction is None:
        return None
    margins = per_row(np.multiply, signs, design.scores(direction[: design.size]))
    return direction[: design.size] if over_rows(np.max, margins, merge=max) >= 1e-6 else None


def _counted_signs(signs: Array, terms: list[LossTerm]) -> Array:
    return signs * (np.sum([term.weights for term in terms], axis=0) > 0)


def has_descent_ray(program: RowProgram, settings: Settings) -> bool:
    """Whether some free move lowers the objective at a steady rate. The program's losses must be expanded."""
    costs = program.conic.c
    direction = _best_direction(program, costs, settings)
    return direction is not None and bool(costs @ direction < -1e-7 * (np.abs(costs) @ np.abs(direction)))


def _best_direction(program: RowProgram, costs: Array, settings: Settings) -> Array | None:
    """The cheapest direction in the unit box along which every constraint keeps holding and nothing curves."""
    conic, design = program.conic, program.design
    identity = sp.eye_array(conic.size, format="csr")
    fixed = [conic.P[np.flatnonzero(conic.curvature)], identity[[term.column for term in program.losses]]]
    A = sp.vstack([*fixed, conic.A], format="csr")
    cones = replace(conic.cones, zero=conic.cones.zero + A.shape[0] - conic.A.shape[0])
    moves = ConicProgram(sp.csr_array(conic.P.shape), costs, 0.0, A, np.zeros(A.shape[0]), cones)
    boxed = moves.with_inequalities(sp.vstack([identity, -identity], format="csr"), np.ones(2 * conic.size))
    bounds = bounds_from(lambda each: replace(each, lower=0 * each.lower), program.bounds, count=len(program.bounds))
    x = FastPath().run(replace(program, conic=boxed, losses=(), bounds=bounds), replace(settings, verbose=False)).x
    # A real direction reaches the box. What is left of a solver's noise must not count as a move.
    if x is None or np.abs(x).max() < 0.5:
        return None
    x = np.where(np.abs(x) > 1e-9, x, 0.0)
    is_linear = np.arange(A.shape[0]) < cones.linear
    allowed = 1e-7 * np.where(is_linear, abs(A) @ np.abs(x), cones.block_max(row_max(A)))
    scores = design.scores(x[: design.size])
    short, size = over_rows(
        lambda s, each: (each.shortfall(s).max(initial=0.0), np.abs(s).max()), scores, bounds, merge=max
    )
    rows_hold = short <= 1e-10 * size
    return x if rows_hold and (cones.distance_outside(-(A @ x)) <= allowed).all() else None

"""Find atoms in the objective that, like the logistic loss, fall for ever as their argument moves one way."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import cvxpy as cp
import numpy as np

from ..common.types import Expression
from ..compile.lower import lower
from ..compile.problem import Lowered
from ..statement.statement import Statement
from ..statement.terms import find, substitute

_POWER = type(cp.power(cp.Variable(), -1))
_STRICTLY_MONOTONE: Any = cp.logistic | cp.exp | cp.log_sum_exp | cp.log | _POWER


def _candidates(node: Expression) -> list[Expression]:
    found = []
    for atom in find(node, _STRICTLY_MONOTONE):
        is_monotone = not isinstance(atom, _POWER) or 0 != float(atom.p.value) < 1
        if is_monotone and atom.args[0].is_affine() and atom.variables():
            found.append(atom)
    return found


def with_falling_atoms_as_a_gain(statement: Statement) -> tuple[Lowered, int] | None:
    """A program with the same free directions, and its conic row whose slack grows as those atoms fall.

    In it each such atom gives way to a constraint: its argument may move only the way in which it falls.
    """
    if not (atoms := _candidates(statement.cost)):
        return None
    stand_ins = {id(atom): cp.Variable(atom.shape) for atom in atoms}
    if not (cost := substitute(statement.cost, lambda part: stand_ins.get(id(part)))).is_convex():
        return None
    bare = lower(replace(statement.feasibility([]), objective=cost))
    falls, gone = [], {}
    for atom in atoms:
        columns, argument = bare.names.columns(stand_ins[id(atom)]), atom.args[0]
        counts = (bare.conic.c[columns] != 0).reshape(atom.shape, order="F")
        is_nested = np.isin(columns, bare.conic.A.indices).any() or bare.conic.curvature[columns].any()
        if is_nested or not (counts.any() if atom.shape == argument.shape else counts.all()):
            continue
        argument = argument if counts.all() else argument[counts]
        falls.append(-argument if atom.is_atom_convex() and not isinstance(atom, _POWER) else argument)
        gone[id(atom)] = cp.Constant(np.zeros(atom.shape))
    if not falls:
        return None
    marker = cp.Variable()  # it only shows which row is the gain's
    gain = sum(cp.sum(each) / each.size for each in falls) + marker >= 0
    blocks = {"": (*statement.constraints, *(each >= 0 for each in falls), gain, marker == 0)}
    objective = substitute(statement.cost, lambda part: gone.get(id(part)))
    lowered = lower(replace(statement, objective=objective, maximize=False, blocks=blocks))
    return lowered, int(lowered.conic.A[:, lowered.names.columns(marker)].tocoo().row.max())

"""Carry a restated program's answer back, and measure it against the program that the user wrote."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..compile.recognise.restated import Restated
from .point import Examined, least_share, point_at, room_in
from .verdict import Certificate


def carried_back(restated: Restated, found: Examined, proof: Certificate, tol: float) -> tuple[Examined, Certificate]:
    """The bound is the restated program's. The objective and the constraints are evaluated as they were written."""
    statement, at = restated.original, found.point
    values = restated.values(at.w, at.b, at.others)
    others = {v.id: v.project(values[v.id].reshape(v.shape, order="F")) for v in statement.own_variables()}
    w, b = values[statement.w.id], values[statement.b.id] if statement.b.variables() else np.zeros(0)
    if statement.w.ndim > 1:
        w, b = np.append(w.reshape(statement.w.shape, order="F"), b), b[:0]
    point = point_at(statement, w, float(b.sum()), others)

    functions, counterparts, rooms, shares = restated.found.row_functions, restated.found.counterparts, {}, {}
    for constraint in statement.constraints:
        with np.errstate(all="ignore"):
            rooms[constraint.id] = room_in(point.fix(constraint)) if constraint.size else np.zeros(0)
        sizes = found.sizes.get(counterparts.get(constraint.id, -1), np.ones(1))
        if constraint.id in functions:
            sizes = np.nan_to_num(
                sum(part.size_at(values) for part in functions[constraint.id].affine_parts()), posinf=0
            )
            sizes = np.maximum(sizes, sizes.mean())
        shares[constraint.id] = least_share(rooms[constraint.id], sizes)
    cost, violation = float(point.value(statement.cost)), -float(np.min([-found.violation, *shares.values()]))
    binding = {name: any(shares[c.id] <= tol for c in block) for name, block in statement.blocks.items()}
    violation = violation + 0.0 if np.isfinite(violation) and np.isfinite(cost) else np.inf
    examined = replace(found, point=point, cost=cost, violation=violation, rooms=rooms, sizes={}, binding=binding)
    if proof.duals is None:
        return examined, replace(proof, collinear=())
    duals, on_scores = restated.duals(values, proof.duals, proof.of_terms)
    return examined, replace(proof, duals=duals, on_scores=on_scores, collinear=())

"""From a sum of shapes to few losses: terms of one argument are joined, and take in the lines beside them."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from ...common.types import Array
from ...losses.base import RowLoss
from ...losses.shapes import KINK, Bend, JointShape, Ramp
from .affine import Affine, Values
from .elementwise import Elementwise, Term
from .joint import Rivals


@dataclass(eq=False)
class Joined:
    """weights * shape(argument), but for a line, is the sum of the `members`. Each has ±1 times that argument."""

    shape: Bend
    argument: Affine
    weights: Array
    members: list[tuple[Term, Array]]
    tilt: Array | float = 0.0  # of the line that its loss has taken in

    @property
    def arguments(self) -> list[Affine]:
        return [term.argument for term, _ in self.members]

    def slopes(self, values: Values, by_solver: Array) -> list[tuple[Affine, Array]]:
        """Each member's argument, and its slope there. At a kink only the solver knows the whole's."""
        if self.shape != KINK:
            return [(t.argument, t.weights * _slope(t, values)) for t, _ in self.members]
        share = np.clip(by_solver / self.weights - self.tilt, 0.0, 1.0)
        return [(t.argument, t.weights * np.where(ways > 0, share, 1 - share)) for t, ways in self.members]


def _slope(term: Term, values: Values) -> Array:
    assert isinstance(term.shape, Bend)
    return term.shape.slope(term.argument.value(values))


@dataclass(eq=False)
class LossOnRows:
    """weights @ loss(argument, target)."""

    loss: RowLoss
    argument: Affine
    weights: Array
    target: Array | None = None
    joined: Joined | Rivals | None = None  # None for a loss that the user asked for by name
    signs: Array | float = 1.0  # of the joined argument in this one


@dataclass
class Folded:
    losses: list[LossOnRows] = field(default_factory=list)
    lines: list[Affine] = field(default_factory=list)  # each is summed over its rows


def folded(function: Elementwise) -> Folded:
    """It must have no maximum, and no negative weight."""
    found, line, groups = Folded(), function.linear.unperturbed, list[tuple[Array, Joined]]()

    def add(part: Affine, rows: Array) -> None:
        nonlocal line
        line += Elementwise(part).placed(rows, len(line)).linear

    for whole in function.terms:
        rows = np.flatnonzero(whole.weights)
        term = Term(whole.weights[rows], whole.shape, tuple(each[rows] for each in whole.arguments))
        if isinstance(term.shape, JointShape):
            rivals, count = Rivals.of(term, line[rows]), len(term.arguments)
            add(rivals.own_piece() * term.weights, rows)
            weights = np.tile(term.weights, count - 1)
            found.losses.append(LossOnRows(term.shape.loss(count), rivals.margins(), weights, None, rivals))
            continue
        shape, term = _in_units(term)
        for group in (group for own, group in groups if np.array_equal(own, rows)):
            if (lost := _join(group, term)) is not None:
                add(group.argument * lost, rows)
                break
        else:
            groups.append((rows, Joined(shape, term.argument.unperturbed, term.weights, [(term, np.ones(len(rows)))])))
    for rows, group in groups:
        argument, weights, ratio = group.argument, group.weights, line[rows].share_of(group.argument)
        tilted = group.shape.tilted(ratio / weights, argument.constant)
        group.tilt = tilted.tilt
        add(argument * np.where(np.asarray(tilted.tilt) != 0, -ratio, 0.0), rows)
        found.lines.append(Affine(weights * tilted.constant))
        shifted = argument.shifted(tilted.shift) * tilted.signs
        found.losses.append(LossOnRows(tilted.loss, shifted, weights, tilted.target, group, tilted.signs))
    found.lines.append(line)
    return found


def _in_units(term: Term) -> tuple[Bend, Term]:
    """With the rows of its matrix as they are, where the shape can take their factors instead."""
    assert isinstance(term.shape, Bend)
    units = np.max([np.zeros(len(term.weights)), *(np.abs(each.factors) for each in term.argument.products)], axis=0)
    if (found := term.shape.per_unit(units := np.where(units > 0, units, 1.0))) is None:
        return term.shape, term
    blocks = tuple(replace(each, factors=each.factors / units) for each in term.argument.blocks)
    return found[0], Term(
        term.weights * found[1], found[0], (Elementwise(Affine(term.argument.constant / units, blocks)),)
    )


def _join(group: Joined, term: Term) -> Array | None:
    """Add the term to the group, if it can be. Gives the slope of the line that is then left over."""
    if term.shape != group.shape or not (found := term.argument.multiple_of(group.argument)) or not found[1].is_zero:
        return None
    ways = found[0]
    if not (np.abs(ways) == 1).all():
        return None
    if group.shape == KINK or group.shape.is_even or ways.min() > 0:
        lost = term.weights * np.minimum(ways, 0.0) * (group.shape == KINK)
        group.weights = group.weights + term.weights
    elif isinstance(group.shape, Ramp) and ways.max() < 0 and np.array_equal(term.weights, group.weights):
        group.shape, lost = replace(group.shape, is_even=True), 0 * ways
    else:
        return None
    group.members.append((term, ways))
    return lost

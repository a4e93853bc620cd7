"""A maximum of pieces as a sum of kinks, each a function of one argument. Also shapes of such maxima."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ...common.types import Array
from ...losses.shapes import ABSOLUTE, KINK, JointShape, Ramp, Shape, common_value
from .affine import Affine, Unrecognised
from .elementwise import Elementwise, Term

Ceiling = Callable[[Sequence[Affine]], Affine]  # a new variable that is at least each of these uniform functions
_CURVED = (
    "a row takes the larger of a curve and something else, which is no function of one argument. "
    "With a piecewise linear loss in place of the curve, it is"
)


class _SeveralArguments(Exception):
    pass


def applied(shape: Shape | None, *arguments: Elementwise) -> Elementwise:
    """The shape of its arguments; or with None, their maximum."""
    inner = arguments[0]
    if shape is None or not any(each.terms for each in arguments):
        return Elementwise.of(shape, *arguments) if shape or len(arguments) > 1 else inner
    if all(term.weights.max() <= 0 for term in inner.terms) and shape.is_even:
        inner *= -1.0
    if not isinstance(shape, Ramp) or any(term.weights.min() < 0 for term in inner.terms):
        raise Unrecognised("one curve is applied to another. Use a single loss of the score")
    zero = Elementwise.constant(np.zeros(len(inner)))
    if shape == ABSOLUTE:
        if not inner.is_nonneg:
            raise Unrecognised("the absolute value is taken of a slack that may be negative. Bound it below by 0")
        return inner
    # An even shape is applied only where the argument is not negative, or where the slack could rise to 0.
    found, kinks = zero, as_kinks([*inner.pieces(), zero], _no_ceiling)
    sides = [term.argument.multiple_of(kinks.terms[0].argument) for term in kinks.terms[1:]]
    are_apart = len(sides) < 2 and all(each and each[0].max() <= 0 for each in sides)
    if not (kinks.linear.is_zero and are_apart and all(term.shape == KINK for term in kinks.terms)):
        raise Unrecognised("a square or Huber's function is applied to more than one kink. Write it as a sum of them")
    for term in kinks.terms:
        found += Elementwise.of(replace(shape, is_even=False), Elementwise(term.argument + kinks.linear))
    return found


def _no_ceiling(functions: Sequence[Affine]) -> Affine:
    raise Unrecognised("a square or Huber's function is applied to a kink that moves. Use a fixed width")


def without_maxima(function: Elementwise, ceiling: Ceiling) -> Elementwise:
    """Its weights must not be negative."""
    maxima = [term for term in function.terms if term.is_maximum]
    found = function.without(*maxima)
    for term in maxima:
        rows = np.flatnonzero(term.weights)
        pieces = Elementwise.of(term.shape, *(each[rows] for each in term.arguments)).pieces()
        found += (as_kinks(pieces, ceiling) * term.weights[rows]).placed(rows, len(function))
    return found


def as_kinks(pieces: list[Elementwise], ceiling: Ceiling) -> Elementwise:
    shared, lines = _apart_from_curves(pieces)
    if len(lines) > 2:
        try:
            lines = _each_in_use(lines, ceiling)
        except _SeveralArguments:
            return shared + Elementwise.of(JointShape(is_soft=False), *map(Elementwise, lines))
    base = next((k for k, line in enumerate(lines) if not line.by_row), len(lines) // 2)
    found = shared + Elementwise(lines[base])
    for k, line in enumerate(lines):
        if k != base:
            found += Elementwise.of(KINK, Elementwise(line - lines[k - 1 if k > base else k + 1]))
    return found


def _apart_from_curves(pieces: list[Elementwise]) -> tuple[Elementwise, list[Affine]]:
    """What all the pieces share, and each one's line beside that."""
    if any(piece.terms and piece.is_nonneg for piece in pieces):
        pieces = [p for p in pieces if p.terms or p.linear.varying or p.linear.constant.max() > 0]
    shared, lines = Elementwise(Affine(np.zeros(len(pieces[0]))), pieces[0].terms), [pieces[0].linear]
    for piece in pieces[1:]:
        if len(piece.terms) != len(shared.terms):
            raise Unrecognised(_CURVED)
        lines.append(sum(map(_excess, piece.terms, shared.terms), piece.linear))
    return shared, lines


def _excess(term: Term, other: Term) -> Affine:
    """term - other, if that is affine."""
    if (
        term.shape is not None
        and len(term.arguments) == 1
        and term.shape == other.shape
        and np.array_equal(term.weights, other.weights)
    ):
        if (term.argument - other.argument).is_zero:
            return Affine(np.zeros(len(term.weights)))
        if term.shape.excess_over_mirror is not None and (term.argument + other.argument).is_zero:
            return term.argument * (term.weights * term.shape.excess_over_mirror)
    raise Unrecognised(_CURVED)


def _each_in_use(lines: list[Affine], ceiling: Ceiling) -> list[Affine]:
    """With the same maximum, in order of slope, and such that each is the largest somewhere."""
    reference, by_slope = next((line for line in lines if line.by_row), lines[0]), dict[float, list[Affine]]()
    for line in lines:
        if (found := line.multiple_of(reference)) is None or (slope := common_value(found[0])) is None:
            raise _SeveralArguments
        by_slope.setdefault(slope, []).append(line)
    slopes = sorted(by_slope)
    lines, k = [_highest(by_slope[slope], ceiling) for slope in slopes], 1
    while k < len(lines) - 1:
        share = (slopes[k] - slopes[k - 1]) / (slopes[k + 1] - slopes[k - 1])
        chord = lines[k - 1] * (1 - share) + lines[k + 1] * share  # which the larger of its ends never falls under
        above = lines[k] - chord
        if above.varying and len(lines) > 3:
            raise _SeveralArguments
        if not above.varying and above.constant.min() < 0 and above.constant.max() <= 0:
            del lines[k], slopes[k]
            k = max(k - 1, 1)
            continue
        if above.varying or above.constant.min() < 0:
            lines[k] = _highest([lines[k], chord], ceiling)
        k += 1
    return lines


def _highest(lines: list[Affine], ceiling: Ceiling) -> Affine:
    """Of parallel lines."""
    best, others = lines[0], []
    for line in lines[1:]:
        if (above := line - best).varying:
            others.append(above)
        else:
            best = _where(above.constant > 0, line, best)
    if not all(each.is_uniform for each in others):
        raise _SeveralArguments
    return best + ceiling([Affine(np.zeros(len(best))), *others]) if others else best


def _where(is_first: Array, first: Affine, second: Affine) -> Affine:
    return first * (1.0 * is_first) + second * (1.0 - is_first)

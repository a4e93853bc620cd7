"""Minimise out each variable that has an entry for each row. Three steps, in any order, cover the usual forms."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...common.types import Array
from ...losses.shapes import Ramp, common_value
from .affine import Affine, Block, Unrecognised, Values
from .elementwise import Elementwise, Term
from .maxima import applied
from .parts import Parts, RowConstraint

_EVEN = 0  # a way beside 1 and -1: the function grows with the slack's size


@dataclass(frozen=True)
class Definition:
    variable: Any
    value: Callable[[Values], Array]  # once the slacks that went after it have theirs


def minimise_out(parts: Parts, slacks: list[Any]) -> list[Definition]:
    """Changes `parts`, until no slack is left in it."""
    definitions, left = [], list(slacks)
    while left:
        # One that is priced linearly goes first: the other way round, a square would hide it.
        left.sort(key=lambda slack: (_is_curved(parts, slack), not any(f.uses(slack) for f in _priced(parts))))
        steps = ((s, step) for step in (_by_equality, _by_maximum, _by_envelope) for s in left)
        slack, value = next(((s, v) for s, step in steps if (v := step(parts, s))), (left[0], None))
        if value is None:
            raise Unrecognised(
                f"a variable of {slack.size:,} entries stands beside the rows, but is not a slack. For that, each of "
                "its constraints must cover all its entries, one to a row, and it must otherwise only add to sums"
            )
        definitions.append(Definition(slack, value))
        left = [each for each in left if each is not slack]
    return definitions


def _priced(parts: Parts) -> Iterator[Elementwise]:
    for total in parts.totals:
        yield from total.sums.values()
        yield from (argument for _, argument in total.norms)


def _is_curved(parts: Parts, slack: Any) -> bool:
    terms = (term for function in _priced(parts) for term in function.terms if not term.is_maximum)
    return any(argument.uses(slack) for term in terms for argument in term.arguments)


def _own_block(function: Elementwise, slack: Any) -> Block | None:
    """If the slack stands only in the linear part, and there each row has an entry of its own."""
    blocks = [each for each in function.linear.blocks if each.variable is slack]
    if len(blocks) != 1 or any(each.uses(slack) for term in function.terms for each in term.arguments):
        return None
    block = blocks[0]
    return block if block.matrix is None and block.factors.all() and np.bincount(block.rows).max() == 1 else None


def _solved(function: Elementwise, block: Block) -> Elementwise:
    """The slack's value at which the function is 0, by the slack's own entries."""
    rest = function - Elementwise(Affine(np.zeros(len(function)), (block,)))
    return (rest * (-1 / block.factors)).placed(block.rows, block.variable.size)


def _covers(constraints: list[tuple[RowConstraint, Block]], size: int) -> list[Elementwise] | None:
    """The slack's limits, those on parts of it being joined so that each limit covers it all."""
    limits: list[tuple[Elementwise, Array]] = []
    for constraint, block in constraints:
        limit, is_covered = _solved(constraint.function, block), np.bincount(block.rows, minlength=size) > 0
        if (k := next((k for k, (_, has) in enumerate(limits) if not (has & is_covered).any()), None)) is None:
            limits.append((limit, is_covered))
        else:
            limits[k] = limits[k][0] + limit, limits[k][1] | is_covered
    return [limit for limit, _ in limits] if all(has.all() for _, has in limits) else None


def _by_equality(parts: Parts, slack: Any) -> Callable[[Values], Array] | None:
    found = [(c, block) for c in parts.constraints if c.is_equality and (block := _own_block(c.function, slack))]
    if not found or (limits := _covers(found, slack.size)) is None or len(limits) > 1:
        return None
    parts.substitute(slack, limits[0], [constraint for constraint, _ in found])
    return limits[0].value


def _ways(function: Elementwise, slack: Any) -> set[int]:
    """How the function moves as the slack grows."""

    def signs(factors: Array) -> set[int]:
        return {way for way in (1, -1) if (way * factors > 0).any()}

    own = [each for each in function.linear.blocks if each.variable is slack]
    found = set[int]().union(*({1, -1} if each.matrix is not None else signs(each.factors) for each in own))
    for term in function.terms:
        if not (inner := set[int]().union(*(_ways(each, slack) for each in term.arguments))):
            continue
        if term.shape is not None and term.shape.is_even:
            is_alone = len(term.argument.varying) == 1 and not term.argument.constant.any()
            inner = {_EVEN} if is_alone else {1, -1}
        found |= inner if term.weights.min() >= 0 else {1, -1}
    return found


def _by_maximum(parts: Parts, slack: Any) -> Callable[[Values], Array] | None:
    """Where nothing gains by its being larger, it is the largest of its lower limits; and likewise the other way."""
    priced = set[int]()
    for total in parts.totals:
        ways = set[int]().union(*(_ways(each, slack) for each in total.sums.values()))
        is_tied = (ways and total.is_equality) or any(argument.uses(slack) for _, argument in total.norms)
        priced |= {1, -1} if is_tied else ways
    for way in (way for way in (1, -1) if -way not in priced):
        defining, others = [], set(priced)
        for constraint in (each for each in parts.constraints if each.function.uses(slack)):
            block = None if constraint.is_equality else _own_block(constraint.function, slack)
            if block is not None and (way * block.factors).max() < 0:
                defining.append((constraint, block))
            else:
                others |= {1, -1} if constraint.is_equality else _ways(constraint.function, slack)
        if -way in others or not (limits := _covers(defining, slack.size)):
            continue
        limits = [limit * way for limit in limits]
        if _EVEN in others and not any(limit.is_nonneg for limit in limits):
            if way in others:
                continue
            limits.append(Elementwise.constant(np.zeros(slack.size)))
        parts.substitute(slack, definition := applied(None, *limits) * way, [each for each, _ in defining])
        return definition.value
    return None


def _by_envelope(parts: Parts, slack: Any) -> Callable[[Values], Array] | None:
    """The least, over the slack, of a square and a kink is the kink with its corner rounded: Huber's function."""
    places = [(total, each) for total in parts.totals for each in total.sums.values() if each.uses(slack)]
    if len(places) != 1 or places[0][0].is_equality or sum(each.uses(slack) for each in _priced(parts)) > 1:
        return None
    total, function = places[0]
    terms = sorted((t for t in function.terms if any(a.uses(slack) for a in t.arguments)), key=lambda t: t.is_maximum)
    if len(terms) != 2 or not (isinstance(terms[0].shape, Ramp) and terms[0].shape.is_square and terms[1].is_maximum):
        return None
    square, kink = terms
    block = _own_block(square.arguments[0], slack)
    if ((square.weights > 0) != (kink.weights > 0)).any() or min(square.weights.min(), kink.weights.min()) < 0:
        return None
    if block is None or not np.array_equal(block.rows, np.arange(slack.size)):
        return None
    # From here on the slack stands for the square's argument.
    shifted = _solved(square.arguments[0], block) + Elementwise(Affine.of(slack)) * (1 / block.factors)
    rest = function.without(square, kink).substituted(slack, shifted, applied)
    pieces = [
        each.substituted(slack, shifted, applied) for each in Elementwise.of(kink.shape, *kink.arguments).pieces()
    ]
    if (found := _rounded(slack, square, kink.weights, pieces, rest)) is None:
        return None
    rounded, best, ends = found
    limits = [each for each in parts.constraints if each.function.uses(slack)]
    for constraint, end in ((c, end) for c in limits for end in ends):
        held = constraint.function.substituted(
            slack, shifted.substituted(slack, Elementwise.constant(end), applied), applied
        )
        if constraint.is_equality or not (held * -1.0).is_nonneg:
            return None
    total.sums[len(function)], parts.constraints = rounded, [c for c in parts.constraints if c not in limits]
    return lambda values: shifted.value({**values, slack.id: best(values)})


def _rounded(
    slack: Any, square: Term, weights: Array, pieces: list[Elementwise], rest: Elementwise
) -> tuple[Elementwise, Callable[[Values], Array], tuple[Array, Array]] | None:
    """The least of square(x) + weights * max(pieces) + rest; the x that gives it; and the ends of that x's range."""
    assert isinstance(square.shape, Ramp)
    zero, counts = Elementwise.constant(np.zeros(slack.size)), weights > 0
    stiffness = np.where(counts, square.weights / square.shape.bend, 1.0)

    def slope(function: Elementwise) -> Array | None:
        own = function.linear.only(lambda block: block.variable is slack)
        is_plain = all(b.matrix is None and (b.rows == np.arange(slack.size))[b.factors != 0].all() for b in own.blocks)
        is_curved = any(each.uses(slack) for term in function.terms for each in term.arguments)
        return own.value({slack.id: np.ones(slack.size)}) if is_plain and not is_curved else None

    for base in pieces:
        others = [each - base for each in pieces if each is not base]
        flat = rest + base * weights
        pull, *rates = map(slope, [flat, *others])
        if pull is None or (rate := rates[0]) is None or any(each is None or (each != rate).any() for each in rates):
            continue
        if pull[~counts].any() or not (bend := common_value((weights * rate**2 / stiffness)[counts])):
            return None
        free, shape = -pull / stiffness, Ramp(1.0, bend)  # where x would be without the kink
        excess = applied(None, *(each.substituted(slack, Elementwise.constant(free), applied) for each in others))
        least = flat.substituted(slack, zero, applied) + Elementwise.constant(pull * free / 2)
        reach = -weights * rate / stiffness
        return (
            least + applied(shape, excess) * weights,
            lambda values: free + reach * shape.slope(excess.value(values)),  # noqa: B023
            (free, free + reach),
        )
    return None

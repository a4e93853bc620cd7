"""A function for each row: an affine part, plus weighted shapes and maxima."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...common.types import Array
from ...losses.shapes import ABSOLUTE, Shape
from .affine import Affine, Unrecognised, Values, has_any, is_run

_MOST_PIECES = 64


@dataclass(frozen=True, eq=False)
class Term:
    """weights * shape(arguments), which are affine; or with no shape, weights * the largest of any arguments."""

    weights: Array
    shape: Shape | None
    arguments: tuple[Elementwise, ...]

    @property
    def argument(self) -> Affine:
        return self.arguments[0].linear

    @property
    def is_maximum(self) -> bool:
        return self.shape in (None, ABSOLUTE)

    def value(self, values: Values) -> Array:
        found = [each.value(values) for each in self.arguments]
        with np.errstate(over="ignore", invalid="ignore"):
            heights = (
                np.max(found, axis=0)
                if self.shape is None
                else self.shape.value(found[0] if len(found) == 1 else np.array(found))
            )
        return self.weights * np.where(self.weights != 0, heights, 0.0)


@dataclass(frozen=True, eq=False)
class Elementwise:
    linear: Affine
    terms: tuple[Term, ...] = ()

    @staticmethod
    def constant(values: Array) -> Elementwise:
        return Elementwise(Affine(values))

    @staticmethod
    def of(shape: Shape | None, *arguments: Elementwise) -> Elementwise:
        count = len(arguments[0])
        return Elementwise(Affine(np.zeros(count)), (Term(np.ones(count), shape, arguments),))

    def __len__(self) -> int:
        return len(self.linear)

    def __add__(self, other: Elementwise) -> Elementwise:
        terms: dict[Any, Term] = {}
        for term in self.terms + other.terms:  # one that is summed twice, as over two groups, stays one
            same = terms.get(key := (term.shape, *term.arguments))
            terms[key] = term if same is None else replace(term, weights=term.weights + same.weights)
        return Elementwise(self.linear + other.linear, tuple(each for each in terms.values() if has_any(each.weights)))

    def __mul__(self, factors: Array | float) -> Elementwise:
        terms = (replace(each, weights=each.weights * factors) for each in self.terms)
        return Elementwise(self.linear * factors, tuple(each for each in terms if has_any(each.weights)))

    def __sub__(self, other: Elementwise) -> Elementwise:
        return self + other * -1.0

    def __getitem__(self, rows: Array) -> Elementwise:
        if len(rows) == len(self) and is_run(rows):
            return self
        taken = (each for each in self.terms if each.weights[rows].any())
        return Elementwise(
            self.linear[rows], tuple(Term(t.weights[rows], t.shape, tuple(a[rows] for a in t.arguments)) for t in taken)
        )

    def placed(self, positions: Array, count: int) -> Elementwise:
        """At these distinct positions among `count` rows, with 0 at the others."""
        if len(positions) == count and is_run(positions):
            return self
        rows, is_here = np.zeros(count, int), np.zeros(count)
        rows[positions], is_here[positions] = np.arange(len(positions)), 1.0
        return self[rows] if len(positions) == count else self[rows] * is_here

    def without(self, *terms: Term) -> Elementwise:
        return Elementwise(self.linear, tuple(each for each in self.terms if each not in terms))

    def value(self, values: Values) -> Array:
        return sum((each.value(values) for each in self.terms), self.linear.value(values))

    def affine_parts(self) -> Iterator[Affine]:
        yield self.linear
        for term in self.terms:
            for argument in term.arguments:
                yield from argument.affine_parts()

    def uses(self, variable: Any) -> bool:
        return any(block.variable is variable for part in self.affine_parts() for block in part.blocks)

    @property
    def is_nonneg(self) -> bool:
        """As far as its form shows."""
        return (
            not self.linear.varying
            and self.linear.constant.min() >= 0
            and all(
                t.weights.min() >= 0 and ((t.shape and t.shape.is_nonneg) or any(a.is_nonneg for a in t.arguments))
                for t in self.terms
            )
        )

    def pieces(self) -> list[Elementwise]:
        """Functions with no maximum in them, of which this is the largest."""
        if (term := next((each for each in self.terms if each.is_maximum), None)) is None:
            return [self]
        if term.weights.min() < 0:
            raise Unrecognised("a maximum is subtracted. Keep each slack variable where making it smaller helps")
        options: Sequence[Elementwise] = term.arguments if term.shape is None else (a := term.arguments[0], a * -1.0)
        found = [piece for each in options for piece in (self.without(term) + each * term.weights).pieces()]
        if len(found) > _MOST_PIECES:
            raise Unrecognised(f"a row takes the largest of more than {_MOST_PIECES} pieces. Write it as a sum")
        return found

    def substituted(self, variable: Any, definition: Elementwise, apply: Callable[..., Elementwise]) -> Elementwise:
        """`apply(shape, *arguments)` makes a term again from its new arguments."""
        if not self.uses(variable):
            return self
        found = Elementwise(
            Affine(self.linear.constant, tuple(b for b in self.linear.blocks if b.variable is not variable))
        )
        for block in self.linear.blocks:
            if block.variable is variable:
                if block.matrix is not None:
                    raise Unrecognised(f"a matrix mixes the entries of {variable.name()}. Give each row its own")
                found += definition[block.rows] * block.factors
        for term in self.terms:
            arguments = (each.substituted(variable, definition, apply) for each in term.arguments)
            found += apply(term.shape, *arguments) * term.weights
        return found

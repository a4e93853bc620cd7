"""The last optima along a path of C, from which to guess the next."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...compile.problem import Problem
from .newton import Iterate
from .smoothing import FIRST_WIDTH

_NARROWEST_START = 1e-2


@dataclass(frozen=True)
class Trail:
    prices: tuple[float, ...]
    optima: tuple[Iterate, ...]

    @staticmethod
    def after(trail: Trail | None, program: Problem, optimum: Iterate) -> Trail | None:
        if not (price := _price(program)):
            return None
        prices, optima = (trail.prices[-1:], trail.optima[-1:]) if trail else ((), ())
        return Trail((*prices, price), (*optima, optimum))

    def leads_to(self, program: Problem) -> bool:
        return _price(program) > 0 and len(self.optima[-1].x) == program.conic.size

    def _stride(self, program: Problem) -> float:
        """The next move as a share of the last. An optimum moves about in step with 1/C, once C is not tiny."""
        first, last = self.prices[0], self.prices[-1]
        return float(np.clip((1 / last - 1 / _price(program)) / (1 / first - 1 / last), 0, 1)) if first != last else 0.0

    def start(self, program: Problem) -> Iterate:
        first, last = self.optima[0], self.optima[-1]
        hessian = None if last.hessian is None else last.hessian * _price(program) / self.prices[-1]
        here = replace(last, steps=0, survey=None, hessian=hessian, prices={})
        if len(program.conic.b) or len(program.bounds):  # going on in a line could leave the constraints
            return here
        stride = self._stride(program)
        x = last.x + stride * (last.x - first.x)
        if program.design.access.has_latency:
            return replace(here, x=x, scores=program.design.scores(x[: program.design.size]))
        return replace(here, x=x, scores=last.scores + stride * (last.scores - first.scores))

    def width(self, program: Problem) -> float:
        """Of a band that should hold the rows that will cross a hinge's kink."""
        if len(self.optima) < 2 or not (stride := self._stride(program)):
            return FIRST_WIDTH / 4
        moved = float(np.linalg.norm((self.optima[1].x - self.optima[0].x)[: program.design.n_features]))
        return float(np.clip(0.25 * stride * moved, _NARROWEST_START, FIRST_WIDTH / 4))


def _price(program: Problem) -> float:
    return sum(term.price or 0.0 for term in program.losses)

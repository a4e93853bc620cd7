"""Separate an LP's points, and magnify them about each plane, until the check accepts a verdict."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...numerics.conic import rescaled
from ...program.builder import Program
from ...solvers import Clarabel, HiGHS, Perceptron
from ...solvers.base import Settings, Solver
from ...statement.solution import Solution, Status
from .separation import LinprogResult, Separation

_FINEST = 1e-19
_SETBACKS = 2
_FEW_DIMENSIONS = 400  # up to here the dilating perceptron is quick, and it copes with the thinnest cones


class Search:
    def __init__(self, settings: Settings, rounds: int) -> None:
        self._settings, self._rounds = settings, rounds
        self._best = LinprogResult(Status.INACCURATE, "No plane was found.")
        self._planes, self._ending = 0, ""

    def run(self, first: Separation, named: Solver | None) -> LinprogResult:
        """`named` is None for "auto"."""
        second = Perceptron(dilation=True) if first.red.shape[1] <= _FEW_DIMENSIONS else HiGHS()
        for solver in [named] if named else [Clarabel(), second]:
            stalled = self._magnify(first, solver)
            if self._goes_on:
                for restart in stalled._restarts():
                    self._magnify(restart, solver)
        best = replace(self._best, nit=self._planes)
        if best.status is not Status.INACCURATE:
            return best
        if self._goes_on:
            return replace(best, message=f"{best.message} {self._ending}")
        status = Status.LIMIT if best.x is None else Status.FEASIBLE
        return replace(best, status=status, message=f"{best.message} The limit on time or planes was reached.")

    @property
    def _goes_on(self) -> bool:
        unsettled = self._best.status is Status.INACCURATE
        return unsettled and self._planes < self._rounds and not self._settings.expired

    def _magnify(self, separation: Separation, solver: Solver) -> Separation:
        """Go on while the planes get nearer, and return the last points."""
        setbacks = 0
        while self._goes_on and setbacks < _SETBACKS and separation._looseness > _FINEST:
            plane, following = self._separate(separation, solver), None
            if plane.w is not None and plane.w[-1] > 0:
                result, following = separation._step(plane.w)
                self._offer(result)
            setbacks += following is None
            separation = following or separation._loosened()
        return separation

    def _separate(self, separation: Separation, solver: Solver) -> Solution:
        # For a plane through the origin a point and its mirror image say the same, so take one of each pair.
        red = separation.red
        colours = np.resize([1.0, -1.0], red.shape[0])
        p = Program(rescaled(red, colours, np.ones(red.shape[1])), colours, fit_intercept=False)
        p.subject_to(p.margins() >= 1, name="margins")
        plane = p.solve(solver, time_limit=self._settings.seconds_left)
        self._planes += 1
        self._ending = f"{plane.solver} found no nearer plane. Try another solver, or rescale the LP."
        self._settings.report(f"plane {self._planes:>3}  looseness {separation._looseness:.0e}  {plane.solver}")
        return plane

    def _offer(self, result: LinprogResult) -> None:
        best = self._best.fun
        if result.status is not Status.INACCURATE or best is None or (result.fun is not None and result.fun < best):
            self._best = result

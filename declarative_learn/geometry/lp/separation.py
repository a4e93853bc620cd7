"""The red and blue points of an LP, and the way back from a plane that separates them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from ...common.process import cached_property
from ...common.types import Array, Matrix
from ...data.inputs import require_positive
from ...numerics.conic import rescaled, row_max
from ...statement.solution import Status
from . import certificates
from .embedding import Embedding
from .problem import LinearProgram, read_program

FIRST_LOOSENESS = 1e-2
_ZOOM = 100.0


@dataclass(frozen=True, eq=False)
class LinprogResult:
    """A verdict that was checked against the LP. `x` and `fun` are None unless x meets every constraint."""

    status: Status
    message: str
    x: Array | None = None
    fun: float | None = None
    nit: int = 0

    @property
    def success(self) -> bool:
        return self.status is Status.OPTIMAL

    def __getitem__(self, name: str) -> Any:
        """SciPy's result is a dict too."""
        return {**vars(self), "success": self.success}[name]


@dataclass(frozen=True, eq=False, repr=False)
class Separation:
    """Points `X` with colours `y`. Any plane that separates them meets the LP's optimality conditions, loosened.

    Without the loosening, an equality would leave no room for a plane between the colours.
    """

    _lp: LinearProgram
    _embedding: Embedding  # of `_lp`; once that has a descent ray, of its constraints alone
    _centre: Array
    _looseness: float

    @cached_property
    def red(self) -> Matrix:
        """One point for each inequality. The plane (d, t) stands for z = centre + looseness · d/t."""
        rows = self._embedding.rows
        room = self._embedding.slacks(self._centre) / self._looseness + 1
        points = sp.block_array([[rows, sp.csr_array(room[:, None])], [None, sp.eye_array(1)]], format="csr")
        return rescaled(points, 1 / np.maximum(row_max(points), 1.0), np.ones(points.shape[1]))

    @property
    def blue(self) -> Matrix:
        """The red points mirrored in the origin, so that a plane's intercept makes no difference."""
        return -self.red

    @property
    def X(self) -> Matrix:
        return sp.vstack([self.red, self.blue], format="csr")

    @property
    def y(self) -> Array:
        """The colours. "red" sorts last, so it is a classifier's positive class."""
        return np.repeat(["red", "blue"], self.red.shape[0])

    def recover(self, w: Any) -> LinprogResult:
        """The LP's answer, from the weights of a plane that has the red points on its positive side."""
        return self._read(self._point(w))[0]

    def refined(self, w: Any) -> Separation:
        """The points to separate next, where `recover(w)` is "inaccurate"."""
        return self._step(w)[1] or self._loosened()

    def __repr__(self) -> str:
        return "<Separation of {0:,} red and {0:,} blue points in {1:,} dimensions>".format(*self.red.shape)

    def _point(self, w: Any) -> Array:
        w = np.asarray(w, dtype=float).ravel()
        if len(w) != self.red.shape[1] or not np.isfinite(w).all():
            raise ValueError(f"w must be {self.red.shape[1]} finite weights, one for each column of X.")
        if not w[-1] > 0:
            raise ValueError("This plane does not have the red points on its positive side. Fit one to X and y.")
        return self._centre + self._looseness * w[:-1] / w[-1]

    def _step(self, w: Any) -> tuple[LinprogResult, Separation | None]:
        """The verdict, and the points magnified about this plane; None if it is no nearer than the last one."""
        z = self._point(w)
        result, has_ray = self._read(z)
        if has_ray:
            return result, _first(self._lp, Embedding(replace(self._lp, c=np.zeros_like(self._lp.c))))
        # A plane that separates falls short by less than the looseness, but for rounding.
        shortfall = self._embedding.shortfall(z) - 1e-15 * np.abs(z).max()
        if shortfall > self._looseness and shortfall > self._embedding.shortfall(self._centre) / 2:
            return result, None
        return result, replace(self, _centre=z, _looseness=max(self._looseness, shortfall) / _ZOOM)

    def _loosened(self) -> Separation:
        return replace(self, _looseness=self._looseness * _ZOOM ** (1 / 3))

    def _restarts(self) -> Iterator[Separation]:
        """Other points for the same LP, for when magnifying these has led nowhere."""
        lp = self._embedding.lp
        yield _first(self._lp, Embedding(lp, close_up=True))
        # A barely infeasible LP passes for solved, and a far optimum for a ray. Rule out what this one seemed to be.
        mix = (0.0, 1.0) if self._embedding.suggests_optimum(self._centre) else (1.0, 0.0)
        yield _first(self._lp, Embedding(lp, mix=mix))

    def _read(self, z: Array) -> tuple[LinprogResult, bool]:
        """The verdict at z, and whether a descent ray leaves only feasibility to be decided."""
        lp, follows_ray, has_ray = self._lp, self._embedding.lp is not self._lp, False
        result = LinprogResult(Status.INACCURATE, "The plane gives no point that meets the constraints, and no proof.")
        for rounded in self._embedding.roundings(z):
            x, y, tau = self._embedding.unpack(rounded)
            if certificates.proves_infeasible(lp, y):
                return LinprogResult(Status.INFEASIBLE, "A sum of the constraints contradicts itself."), False
            has_ray = has_ray or (not follows_ray and certificates.is_descent_ray(lp, x))
            if tau > 0 and certificates.is_feasible(lp, x := np.clip(x / tau, lp.lower, lp.upper) + 0.0):
                if follows_ray or has_ray:
                    return LinprogResult(Status.UNBOUNDED, "From a feasible point, a ray improves for ever."), False
                fun = float(lp.c @ x) + 0.0
                if certificates.proves_optimal(lp, x, y / tau):
                    return LinprogResult(Status.OPTIMAL, "A dual point proves the optimum.", x, fun), False
                if result.fun is None or fun < result.fun:
                    result = LinprogResult(Status.INACCURATE, "x is feasible, but is not proven optimal.", x, fun)
        if has_ray:
            result = LinprogResult(Status.INACCURATE, "The LP has a descent ray, so it is unbounded or infeasible.")
        return result, has_ray


def _first(lp: LinearProgram, embedding: Embedding, looseness: float = FIRST_LOOSENESS) -> Separation:
    return Separation(lp, embedding, np.zeros(sum(lp.A.shape) + 1), looseness)


def lp_as_separation(
    c: Any,
    A_ub: Any = None,
    b_ub: Any = None,
    A_eq: Any = None,
    b_eq: Any = None,
    bounds: Any = (0, None),
    *,
    looseness: float = 1e-6,
) -> Separation:
    """The LP, stated as for `scipy.optimize.linprog`, as red and blue points that can always be separated."""
    lp = read_program(c, A_ub, b_ub, A_eq, b_eq, bounds)
    return _first(lp, Embedding(lp), require_positive("looseness", looseness))

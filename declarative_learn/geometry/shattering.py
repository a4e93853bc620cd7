"""Which labellings of some points a family of shapes can realise."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ..common.errors import unknown_name
from ..common.types import Array
from .halfspaces import Separation
from .lifts import dense, finite_matrix
from .polygons import ConvexPolygon, Polygons
from .rectangles import Rectangles

_MAX_POINTS = 16
_MAX_COLUMNS = 10
_BATCH = 256  # labellings stated side by side in one program, which costs far less than a program each

# Given Boolean labellings of the first few points, one per row, says which can be had.
Decide = Callable[[Array], Array]
_FAMILIES: dict[str, Callable[[Array, Array], Decide]] = {
    "halfplane": partial(Separation, disk=False),
    "disk": partial(Separation, disk=True),
    "rectangle": Rectangles,
}


@dataclass(frozen=True)
class Shattering:
    """True if every labelling can be had. Otherwise false, and `counterexample` is one that cannot."""

    counterexample: tuple[bool, ...] | None

    def __bool__(self) -> bool:
        return self.counterexample is None


def labellings(points: Any, family: str | ConvexPolygon) -> list[tuple[bool, ...]]:
    """Every labelling that some shape of the family realises, in sorted order. True is inside.

    `family` is "halfplane", "disk", "rectangle" (axis-parallel) or a `ConvexPolygon`.

    >>> len(labellings([[0, 0], [1, 0], [0, 1], [1, 1]], "halfplane"))
    14
    """
    *_, (candidates, possible) = _point_by_point(*_prepared(points, family))
    return list(map(tuple, candidates[possible].tolist()))


def shatters(points: Any, family: str | ConvexPolygon) -> Shattering:
    """Whether the family realises every labelling of the points.

    >>> shatters([[0, 0], [1, 1], [2, 2]], "disk")
    Shattering(counterexample=(True, False, True))
    """
    n, decide = _prepared(points, family)
    for candidates, possible in _point_by_point(n, decide):
        if not possible.all():
            start = candidates[np.argmin(possible)].tolist()
            return Shattering((*start, *[False] * (n - len(start))))
    return Shattering(None)


def _point_by_point(n: int, decide: Decide) -> Iterator[tuple[Array, Array]]:
    """A labelling that fails on the first few points fails on all, so only those that hold are extended."""
    held = np.zeros((1, 0), bool)
    for _ in range(n):
        candidates = np.column_stack([held.repeat(2, axis=0), np.tile([False, True], len(held))])
        possible = np.concatenate([decide(candidates[at : at + _BATCH]) for at in range(0, len(candidates), _BATCH)])
        yield candidates, possible
        held = candidates[possible]


def _prepared(points: Any, family: Any) -> tuple[int, Decide]:
    if not isinstance(family, ConvexPolygon) and not (isinstance(family, str) and family in _FAMILIES):
        error = unknown_name("family", family, _FAMILIES)
        raise ValueError(f"{error} For polygons, pass ConvexPolygon(k).")
    matrix = finite_matrix(points)
    n, d = matrix.shape
    if n > _MAX_POINTS:
        raise ValueError(f"{n:,} points have 2^{n} labellings. The limit is {_MAX_POINTS} points: pass fewer.")
    if d > _MAX_COLUMNS:
        raise ValueError(f"The points have {d:,} coordinates, and the limit is {_MAX_COLUMNS}. Give a point per row.")
    X = dense(matrix, d)
    is_whole = ((X.round() == X) & (np.abs(X) <= 2.0 ** np.finfo(matrix.dtype).nmant)).all()
    X = np.ldexp(X, -np.frexp(np.abs(X).max())[1])  # exact, and keeps squares in range
    spans = np.ptp(X, axis=0)
    # How far each coordinate may be from the one meant, as 0.1 + 0.2 and cos(π/2) are.
    blur = np.zeros(d) if is_whole else np.finfo(matrix.dtype).eps * (np.abs(X).max(axis=0) + 4 * spans)
    if spans.any() and (spans <= 64 * blur).all():
        raise ValueError("The points differ only in their last digits. Subtract one of them from all the others.")
    return n, Polygons(X, blur, family.k) if isinstance(family, ConvexPolygon) else _FAMILIES[family](X, blur)

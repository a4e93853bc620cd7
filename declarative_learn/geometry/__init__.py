"""The geometry of separation: the perceptron's guarantee, lifts and shattering."""

from .lifts import CircleLift, EllipseLift
from .lp.separation import lp_as_separation
from .mistakes import mistake_bound
from .polygons import ConvexPolygon
from .shattering import labellings, shatters

__all__ = ["CircleLift", "ConvexPolygon", "EllipseLift", "labellings", "lp_as_separation", "mistake_bound", "shatters"]

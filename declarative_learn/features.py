"""The terms of `features=`: how a raw column becomes part of the score. Each is learned in `fit`."""

from .data.table.bins import Bins
from .data.table.categories import Categories
from .data.table.spline import Spline

__all__ = ["Bins", "Categories", "Spline"]

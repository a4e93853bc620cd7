"""A step of a sparse product, for compiled loops."""

from __future__ import annotations

from ..common.jit import compiled


@compiled(fastmath={"contract"})
def plus_product(total: float, a: float, b: float) -> float:
    """total + a · b, kept in order even inside a loop that may reorder its sums.

    A sparse sum that may be reordered is compiled to vector gathers, which take twice as long on many Intel chips.
    """
    return total + a * b

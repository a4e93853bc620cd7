"""Kernel objects, for `kernel=`. Sums, products and positive multiples of them are kernels too.

>>> k = 2 * Polynomial(degree=2) + Linear()
>>> k([[1, 2]], [[3, 1]])
array([[55.]])
"""

from .data.kernels import RBF, Kernel, Linear, Polynomial

__all__ = ["RBF", "Kernel", "Linear", "Polynomial"]

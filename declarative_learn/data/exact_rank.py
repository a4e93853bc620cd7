"""Whether some rows span all the others under a polynomial kernel, with no rounding.

Every float is a whole number times a power of two, so the question can be put modulo a prime. A direction that
exists is missed about once in 260,000 times.
"""

from __future__ import annotations

import numpy as np
import scipy.sparse as sp
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from ..common.types import Array, Matrix
from .kernels import Constant, Kernel, Linear, Polynomial, Product, Sum

_PRIME = 262_139  # small enough that 100,000 products of residues sum exactly in a float


def spans_exactly(kernel: Kernel, X: Matrix, pivots: Array) -> bool:
    """False for any other kernel. An RBF kernel, for one, gives each distinct row a direction of its own."""
    cells = sp.csr_array((_residues(X.data), X.indices, X.indptr), X.shape) if sp.issparse(X) else _residues(X)
    left = _of_products(kernel, row_norms(cells, squared=True) % _PRIME)
    columns = _of_products(kernel, np.asarray(safe_sparse_dot(cells[pivots], cells.T, dense_output=True)) % _PRIME)
    if left is None or columns is None:
        return False
    inverses = np.zeros(len(pivots))
    for step, row in enumerate(pivots):  # LDL', which leaves on the diagonal what the pivots do not span
        columns[step] = (columns[step] - (columns[:step, row] * inverses[:step] % _PRIME) @ columns[:step]) % _PRIME
        inverses[step] = pow(int(columns[step, row]), _PRIME - 2, _PRIME)
        left = (left - columns[step] ** 2 % _PRIME * inverses[step]) % _PRIME
    return not left.any()


def _residues(values: Array | float) -> Array:
    mantissas, exponents = np.frexp(values)
    distinct, places = np.unique(exponents, return_inverse=True)
    powers = np.array([pow(2, int(each) - 53, _PRIME) for each in distinct], float)
    return np.ldexp(mantissas, 53) % _PRIME * powers[places].reshape(np.shape(values)) % _PRIME


def _of_products(kernel: Kernel, products: Array) -> Array | None:
    match kernel:
        case Linear():
            return products
        case Constant(value):
            return np.full(products.shape, _residues(value))
        case Polynomial(degree, gamma, coef0):
            base, power = (_residues(gamma) * products + _residues(coef0)) % _PRIME, np.ones(products.shape)
            for _ in range(degree):
                power = power * base % _PRIME
            return power
        case Sum() | Product():
            left, right = _of_products(kernel.left, products), _of_products(kernel.right, products)
            if left is not None and right is not None:
                return (left + right if isinstance(kernel, Sum) else left * right) % _PRIME
    return None

"""Kernels, their algebra, and scikit-learn's names for them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from ..common.errors import unknown_name
from ..common.types import Array, Matrix
from .inputs import as_matrix, as_weights, require_positive

Columns = Callable[[Matrix], Array]
_REMOTE = 1e5  # in an RBF kernel's exponent; rounding then costs its value more than 1e-11


class Kernel(ABC):
    """`k(A, B)` is the matrix of k(a, b) over the rows of A and B."""

    @property
    def _is_mercer(self) -> bool:
        """True if it is positive semidefinite on all data, so that it needs no test."""
        return True

    @abstractmethod
    def _against(self, B: Matrix) -> Columns:
        """A -> k(A, B), as a new array. Work that depends on B alone is done once."""

    def __call__(self, A: Any, B: Any = None) -> Array:
        first = as_matrix(A).astype(np.float64, copy=False)
        return self._against(first if B is None else as_matrix(B).astype(np.float64, copy=False))(first)

    def __add__(self, other: Kernel | float) -> Kernel:
        return Sum(self, _operand(other))

    def __radd__(self, other: float) -> Kernel:
        return self if other == 0 else Sum(_operand(other), self)  # `sum` starts from 0

    def __mul__(self, other: Kernel | float) -> Kernel:
        return Product(self, _operand(other))

    def __rmul__(self, other: float) -> Kernel:
        return Product(_operand(other), self)

    def __truediv__(self, divisor: float) -> Kernel:
        return 1 / require_positive("A kernel's divisor", divisor) * self


def _operand(other: Any) -> Kernel:
    if isinstance(other, Kernel):
        return other
    return Function(other) if callable(other) else Constant(require_positive("A kernel's factor or term", other))


def _products(A: Matrix, B: Matrix) -> Array:
    return np.asarray(safe_sparse_dot(A, B.T, dense_output=True))


def _require_finite_number(name: str, value: object) -> None:
    if not isinstance(value, Real) or not np.isfinite(float(value)):
        raise ValueError(f"{name} must be a finite number, not {value!r}.")


def _require_gamma(gamma: Any) -> float:
    return 0.0 if gamma == 0 else require_positive("gamma", gamma)  # SVC takes 0 too


@dataclass(frozen=True)
class Linear(Kernel):
    """a·b."""

    def _against(self, B: Matrix) -> Columns:
        return lambda A: _products(A, B)


@dataclass(frozen=True)
class Polynomial(Kernel):
    """(gamma a·b + coef0) ** degree.

    Parameters
    ----------
    degree : int, default=3
        The power, 0 or more.
    gamma : float, default=1.0
        The factor of a·b.
    coef0 : float, default=0.0
        The constant term. Below 0, the kernel may not be positive semidefinite.
    """

    degree: int = 3
    gamma: float = 1.0
    coef0: float = 0.0

    def __post_init__(self) -> None:
        if not isinstance(self.degree, Integral) or self.degree < 0:
            raise ValueError(f"degree must be a whole number, 0 or more, not {self.degree!r}.")
        _require_gamma(self.gamma)
        _require_finite_number("coef0", self.coef0)

    @property
    def _is_mercer(self) -> bool:
        return self.coef0 >= 0

    def _against(self, B: Matrix) -> Columns:
        def columns(A: Matrix) -> Array:
            base = self.gamma * _products(A, B) + self.coef0
            power = np.ones_like(base)
            for bit in f"{self.degree:b}":  # `**` calls pow, which is ten times slower
                power *= power * base if bit == "1" else power
            return power

        return columns


@dataclass(frozen=True)
class RBF(Kernel):
    """exp(-gamma ‖a - b‖²).

    Parameters
    ----------
    gamma : float, default=1.0
        How fast the kernel falls with squared distance.
    """

    gamma: float = 1.0

    def __post_init__(self) -> None:
        _require_gamma(self.gamma)

    def _against(self, B: Matrix) -> Columns:
        exponents = self._sparse_exponents(B) if sp.issparse(B) else self._dense_exponents(B)
        return lambda A: np.exp(values := exponents(A), out=values)

    def _sparse_exponents(self, B: Matrix) -> Columns:
        # Only a column that is mostly full can lie far from the origin, and centring it costs little.
        is_full = np.bincount(B.indices, minlength=B.shape[1]) > B.shape[0] / 2
        full, rest = np.flatnonzero(is_full), B @ sp.diags_array(1.0 - is_full)
        over_full, lengths = self._dense_exponents(B[:, full].toarray()), row_norms(rest, squared=True)

        def exponents(A: Matrix) -> Array:
            others = A @ sp.diags_array(1.0 - is_full) if len(full) else A
            own = row_norms(others, squared=True)
            values = self.gamma * (2 * _products(others, rest) - lengths - own[:, None])
            self._redo_remote_pairs(values, others, own, rest, lengths)
            return values + over_full(A[:, full]) if len(full) else values

        return exponents

    def _dense_exponents(self, B: Array) -> Columns:
        center = B.mean(axis=0)  # far from it, the expanded square cancels to noise
        lengths = row_norms(centred := B - center, squared=True)
        if self.gamma * lengths.min() > _REMOTE:  # a far cell has dragged the mean away from every row
            center = np.median(B, axis=0)
            lengths = row_norms(centred := B - center, squared=True)
        # With two more columns, one matrix product gives the whole exponent.
        right = self.gamma * np.vstack([2 * centred.T, -lengths, -np.ones(len(B))])

        def exponents(A: Matrix) -> Array:
            A = A.toarray() if sp.issparse(A) else A
            own = row_norms(moved := A - center, squared=True)
            values = np.column_stack([moved, np.ones(len(A)), own]) @ right
            self._redo_remote_pairs(values, A, own, B, lengths)
            return values

        return exponents

    def _redo_remote_pairs(self, exponents: Array, A: Matrix, of_A: Array, B: Matrix, of_B: Array) -> None:
        """Two rows with great squared lengths may still be close, so their distance is taken from differences."""
        rows, columns = np.flatnonzero(self.gamma * of_A > _REMOTE), np.flatnonzero(self.gamma * of_B > _REMOTE)
        if rows.size and columns.size:
            i, j = np.nonzero(exponents[np.ix_(rows, columns)] > -800 - 1e-12 * self.gamma * of_B[columns])
            for part in np.array_split(np.arange(len(i)), len(i) // 4_096 + 1) if len(i) else ():
                first, second = rows[i[part]], columns[j[part]]
                differences = (sp.csr_array(A[first]) if sp.issparse(B) else A[first]) - B[second]
                exponents[first, second] = -self.gamma * row_norms(differences, squared=True)


@dataclass(frozen=True)
class Sigmoid(Kernel):
    gamma: float
    coef0: float

    _is_mercer = False

    def _against(self, B: Matrix) -> Columns:
        return lambda A: np.tanh(self.gamma * _products(A, B) + self.coef0)


@dataclass(frozen=True, repr=False)
class Constant(Kernel):
    value: float

    def _against(self, B: Matrix) -> Columns:
        return lambda A: np.full((A.shape[0], B.shape[0]), self.value)

    def __repr__(self) -> str:
        return f"{self.value:g}"


@dataclass(frozen=True, repr=False)
class _Pair(Kernel):
    left: Kernel
    right: Kernel

    @property
    def _is_mercer(self) -> bool:
        return self.left._is_mercer and self.right._is_mercer


class Sum(_Pair):
    def _against(self, B: Matrix) -> Columns:
        left, right = self.left._against(B), self.right._against(B)
        return lambda A: left(A) + right(A)

    def __repr__(self) -> str:
        return f"({self.left!r} + {self.right!r})"


class Product(_Pair):
    def _against(self, B: Matrix) -> Columns:
        left, right = self.left._against(B), self.right._against(B)
        return lambda A: left(A) * right(A)

    def __repr__(self) -> str:
        return f"{self.left!r} * {self.right!r}"


@dataclass(frozen=True, repr=False)
class Function(Kernel):
    """The user's callable."""

    function: Callable[[Matrix, Matrix], Any]

    _is_mercer = False

    def _against(self, B: Matrix) -> Columns:
        def columns(A: Matrix) -> Array:
            try:
                values = self.function(A, B)
            except Exception as error:
                error.add_note("A kernel is called as kernel(A, B), with a row per example in both matrices.")
                raise
            values = values.toarray() if sp.issparse(values) else np.array(values, dtype=np.float64)
            if values.shape != (wanted := (A.shape[0], B.shape[0])):
                raise ValueError(
                    f"The kernel returned shape {values.shape}, not {wanted}. It takes two matrices, and must "
                    "return k(a, b) for every row a of the first and b of the second."
                )
            return values

        return columns

    def __repr__(self) -> str:
        return getattr(self.function, "__name__", type(self.function).__name__)


@dataclass(frozen=True)
class Precomputed(Kernel):
    """X holds the kernel's values against the training rows, which are known by their positions."""

    _is_mercer = False

    def _against(self, B: Matrix) -> Columns:
        return lambda A: A[:, B].toarray() if sp.issparse(A) else A[:, B]


def as_kernel(
    kernel: Any, X: Any, sample_weight: Any = None, gamma: Any = "scale", degree: Any = 3, coef0: Any = 0.0
) -> Kernel | None:
    """None for the linear kernel, whose weights are the user's own. The options are those of `SVC`."""
    if kernel is None or isinstance(kernel, Linear):
        return None
    if isinstance(kernel, Kernel):
        return kernel
    if not isinstance(kernel, str):
        if not callable(kernel) or isinstance(kernel, type):
            raise ValueError(f"kernel must be a name, a callable, or an object of dl.kernels, not {kernel!r}.")
        return Function(kernel)
    makers: dict[str, Callable[[], Kernel | None]] = {
        "linear": lambda: None,
        "poly": lambda: Polynomial(degree, _gamma(gamma, X, sample_weight), coef0),
        "rbf": lambda: RBF(_gamma(gamma, X, sample_weight)),
        "sigmoid": lambda: Sigmoid(_gamma(gamma, X, sample_weight), coef0),
        "precomputed": Precomputed,
    }
    if kernel not in makers:
        raise unknown_name("kernel", kernel, makers)
    _require_finite_number("coef0", coef0)
    return makers[kernel]()


def _gamma(gamma: Any, X: Any, sample_weight: Any) -> float:
    if not isinstance(gamma, str):
        return _require_gamma(gamma)
    if gamma not in ("scale", "auto"):
        raise ValueError(f'gamma must be a positive number, "scale" or "auto", not {gamma!r}.')
    counted = as_weights(sample_weight, (X := as_matrix(X)).shape[0]) > 0
    X = X if counted.all() else X[np.flatnonzero(counted)]
    with np.errstate(all="ignore"):  # NaN is reported later, with its column
        variance = _sparse_variance(X) if sp.issparse(X) else X.var(dtype=np.float64)
    if gamma == "auto":
        return 1 / X.shape[1]
    return float(1 / (X.shape[1] * variance)) if 0 < variance < np.inf else 1.0


def _sparse_variance(X: Matrix) -> float:
    cells = X.shape[0] * X.shape[1]
    mean = X.data.sum() / cells
    return float((np.square(X.data - mean).sum() + (cells - X.nnz) * mean**2) / cells)

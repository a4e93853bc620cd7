"""Feature maps under which balls and conics become half-spaces."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations_with_replacement
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from ..common.types import Array, Matrix
from ..data import inputs
from ..models.estimator.docstrings import documented
from ..models.estimator.fitted import column_attributes, matrix_for

_MAX_CELLS = 250_000_000


def dense(X: Matrix, width: int) -> Array:
    """X as a float64 array, if there is room to lift it to `width` columns."""
    if X.shape[0] * width > _MAX_CELLS:
        raise ValueError(
            f"The lifted data would be {X.shape[0]:,} rows by {width:,} dense columns, and the limit is "
            f"{_MAX_CELLS:,} cells. Use fewer rows or columns, or a polynomial kernel."
        )
    return np.asarray(X.toarray() if sp.issparse(X) else X, dtype=float)


def finite_matrix(X: Any) -> Matrix:
    matrix = inputs.as_matrix(X)
    inputs.require_finite(matrix, inputs.column_labels(X) or range(matrix.shape[1]))
    return matrix


class _Lift(TransformerMixin, BaseEstimator):
    center: bool

    def _width(self, d: int) -> int:
        raise NotImplementedError

    def _lifted(self, X: Array) -> Array:
        raise NotImplementedError

    def _names(self, names: Sequence[str]) -> list[str]:
        raise NotImplementedError

    def fit(self, X: Any, y: Any = None) -> Self:
        for name, value in self.get_params().items():
            if not isinstance(value, bool | np.bool_):
                raise ValueError(f"{name} must be True or False, not {value!r}.")
        matrix = finite_matrix(X)
        self.__dict__.pop("feature_names_in_", None)
        self.__dict__.update(column_attributes(inputs.column_labels(X), matrix.shape[1]))
        self.center_ = matrix.mean(axis=0, dtype=float) if self.center else np.zeros(matrix.shape[1])
        return self

    def transform(self, X: Any) -> Array:
        check_is_fitted(self)
        matrix = matrix_for(self, X)
        inputs.require_finite(matrix, inputs.column_labels(X) or range(matrix.shape[1]))
        with np.errstate(over="ignore"):
            lifted = self._lifted(dense(matrix, self._width(matrix.shape[1])) - self.center_)
        if not np.isfinite(lifted).all():
            raise ValueError("The squares of X are too large for floating point. Rescale the columns.")
        return lifted

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        names = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        return np.array(self._names(list(map(str, names))), dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


@documented("center_")
class CircleLift(_Lift):
    """x to (x, ‖x‖²). A half-space there is a ball, the outside of a ball, or a half-space.

    With `center`, x is measured from the training mean: far from the origin, the squares lose the shape.

    Examples
    --------
    >>> CircleLift(center=False).fit_transform([[1, 2]])
    array([[1., 2., 5.]])
    """

    def __init__(self, *, center: bool = True) -> None:
        self.center = center

    def _width(self, d: int) -> int:
        return d + 1

    def _lifted(self, X: Array) -> Array:
        return np.column_stack([X, np.einsum("ij,ij->i", X, X)])

    def _names(self, names: Sequence[str]) -> list[str]:
        return [*names, "squared_norm"]


@documented("center_")
class EllipseLift(_Lift):
    """x to x, then each xᵢ² and √2·xᵢxⱼ. A half-space there is one side of a conic.

    Without the `linear` terms it is the feature map of the kernel (a·b)². `center` is as in `CircleLift`.

    Parameters
    ----------
    linear : bool, default=True
        Whether x itself comes before the products.

    Examples
    --------
    >>> EllipseLift(center=False, linear=False).fit_transform([[1, 2]]).round(3)
    array([[1.   , 2.828, 4.   ]])
    """

    def __init__(self, *, center: bool = True, linear: bool = True) -> None:
        self.center = center
        self.linear = linear

    def _width(self, d: int) -> int:
        return d * self.linear + d * (d + 1) // 2

    def _lifted(self, X: Array) -> Array:
        i, j = np.triu_indices(X.shape[1])
        products = X[:, i] * X[:, j] * np.where(i == j, 1.0, np.sqrt(2))
        return np.hstack([X, products]) if self.linear else products

    def _names(self, names: Sequence[str]) -> list[str]:
        pairs = combinations_with_replacement(range(len(names)), 2)
        products = [f"{names[i]}^2" if i == j else f"{names[i]} {names[j]}" for i, j in pairs]
        return [*names, *products] if self.linear else products

"""What every estimator shares: its `constraints`, a fit that replaces the last one whole, and the fit's columns."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, Self, TypeAlias

import cvxpy as cp
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from ...common.errors import listing
from ...common.hand_written import HandWritten
from ...common.types import Matrix
from ...data import inputs
from ...data.encoding import TableEncoding
from ...data.table.terms import Terms, as_table
from ...program.builder import Program
from .tuning import TunableConstraints

Labels = list[Hashable] | None


Rule: TypeAlias = Callable[[Program], Any]
Constraints: TypeAlias = Rule | Sequence[Rule] | Mapping[str, Rule] | None


class FittedEstimator(TunableConstraints, BaseEstimator):
    _columns: list[Hashable] | None
    _terms: Terms | None = None  # under `features`
    _offset_position: int | None = None

    def _require_target(self, y: Any) -> None:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")

    def _replace_fit(self, columns: list[Hashable] | None, n_features: int, **fitted: Any) -> Self:
        """Called last, so that a fit that fails changes nothing."""
        for name in [name for name in vars(self) if name.endswith("_") and not name.startswith("_")]:
            delattr(self, name)
        self.__dict__.pop("_encoding", None)  # the command line's, which describes the file of an earlier fit
        self.__dict__.pop("_terms", None)
        self.__dict__.update(fitted, **column_attributes(columns, n_features))
        return self

    def _features(self, X: Any) -> Any:
        """X as a matrix, if its columns are those of the fit."""
        check_is_fitted(self)
        if self._terms is not None:
            return self._terms.matrix(self._table(X))
        return self._usable(matrix_for(self, X := self._as_fitted(X)), inputs.column_labels(X))

    def _as_fitted(self, X: Any) -> Any:
        """Without `features`, the command line fits on the encoded columns. A frame of its file's is encoded too."""
        columns, encoding = inputs.column_labels(X), vars(self).get("_encoding")
        is_raw = columns and isinstance(encoding, TableEncoding) and not are_same(columns, self._columns)
        return encoding.features(self._table(X)) if encoding and is_raw else X

    def _table(self, X: Any) -> pd.DataFrame:
        """X as a frame of raw columns, with the fit's labels."""
        if isinstance(encoding := vars(self).get("_encoding"), TableEncoding) and hasattr(X, "columns"):
            return encoding.table_of(X, is_strict=self._terms is None)
        table = matrix_for(self, X, as_table)
        labels = pd.Index(self._columns or range(table.shape[1]), dtype=object, tupleize_cols=False)
        return table.set_axis(labels, axis="columns")

    @property
    def _offset_name(self) -> Hashable:
        at = self._offset_position
        return at if at is None or not self._columns else self._columns[at]

    def _usable(self, matrix: Matrix, columns: list[Hashable] | None) -> Any:
        """The matrix in the form that this model computes on, if its values allow that."""
        inputs.require_finite(matrix, columns or range(matrix.shape[1]))
        return matrix

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        takes_tables = getattr(self, "features", None) is not None
        tags.input_tags.sparse = not takes_tables
        tags.input_tags.allow_nan = tags.input_tags.string = takes_tables
        return tags


def column_attributes(columns: Labels, n_features: int) -> dict[str, Any]:
    """scikit-learn's two attributes, and `_columns`, which holds labels of any type."""
    named = {"feature_names_in_": np.array(columns, dtype=object)} if _are_text(columns) else {}
    return {"n_features_in_": n_features, "_columns": columns, **named}


def are_same(first: Labels, second: Labels) -> bool:
    if first == second or first is None or second is None:
        return first == second
    as_indexes = [pd.Index(labels, dtype=object, tupleize_cols=False) for labels in (first, second)]
    return bool(as_indexes[0].equals(as_indexes[1]))  # NaN is a label too


def weight_names(model: Any) -> list[Hashable]:
    """What constraints call the columns that have weights. It is empty where they simply count from 0."""
    if (terms := getattr(model, "_terms", None)) is not None:
        return terms.names
    names = getattr(model, "_columns", None) or list(getattr(model, "feature_names_in_", ()))
    if (at := getattr(model, "_offset_position", None)) is None:
        return names
    return [name for j, name in enumerate(names or range(model.n_features_in_)) if j != at]


def matrix_for(estimator: Any, X: Any, convert: Callable[[Any], Any] = inputs.as_matrix) -> Any:
    """X as a matrix, or as `convert` gives it, if its columns are those of the estimator's fit."""
    columns, fitted = inputs.column_labels(X), vars(estimator).get("_columns")
    if columns and are_same(columns, fitted):
        return convert(X)
    # scikit-learn compares labels only if all are plain strings.
    is_comparable = _are_text(columns) and all(type(name) is str for name in columns or ())
    if is_comparable and (fitted is None or _are_text(fitted)):
        validate_data(estimator, X, reset=False, skip_check_array=True)
        return convert(X)
    is_nameless = _are_text(fitted) and not any(isinstance(name, str) for name in columns or ())  # it warns of this
    if columns and fitted and not is_nameless:
        raise ValueError(
            f"X has the columns {listing(columns)}, but the model was fitted on {listing(fitted)}. "
            "Pass the same columns in the same order."
        )
    validate_data(estimator, matrix := convert(X), reset=False, skip_check_array=True)
    return matrix


def _are_text(columns: Labels) -> bool:
    return bool(columns) and all(isinstance(name, str) for name in columns or ())


def by_name(constraints: Constraints) -> list[tuple[str | None, Any]]:
    """Each rule, with its name if the user gave it one."""
    if isinstance(constraints, Mapping):
        return list(constraints.items())
    if isinstance(constraints, list | tuple):
        return [(None, rule) for rule in constraints]
    return [] if constraints is None else [(None, constraints)]


def add_constraints(p: Program, constraints: Constraints) -> None:
    for position, (name, rule) in enumerate(by_name(constraints)):
        label = f"constraints[{position if name is None else name!r}]"
        if isinstance(rule, cp.Constraint):
            raise ValueError(
                f"{label} is a stored CVXPY constraint, which sklearn.clone would silently detach from its "
                "variables. Pass a callable instead, as in constraints=lambda p: p.w >= 0."
            )
        if isinstance(rule, HandWritten) and name is not None:
            HandWritten(rule.parameter, name).refuse()
        if not callable(rule) or isinstance(rule, type):
            raise ValueError(f"{label} must be a callable that takes the Program, not {rule!r}.")
        try:
            stated = rule(p)
        except Exception as error:
            error.add_note(f"Raised while stating {label}.")
            raise
        if stated is None:
            raise ValueError(f"{label} returned None. It must return a constraint, or a list of them.")
        p._add_block([stated], name, [rule])


def has_rates(p: Program) -> bool:
    return bool(p._rates)

"""Turn what the user passes into arrays, or say what is wrong with it."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.utils import check_array, column_or_1d

from ..common.caller import warn_caller
from ..common.errors import listing, pulls_all_rows, unknown_name
from ..common.process import one_at_a_time
from ..common.types import Array, Matrix


def is_dask(value: Any) -> bool:
    return hasattr(type(value), "__dask_graph__")


def require_in_memory(X: Any, taker: str, cure: str) -> None:
    if is_dask(X):
        raise pulls_all_rows(taker, cure)


def column_labels(X: Any) -> list[Hashable] | None:
    if hasattr(type(X), "column_names"):  # Arrow, whose `columns` are the data
        return list(X.column_names)
    return list(X.columns) if hasattr(X, "columns") else None


@one_at_a_time
def require_distinct_columns(X: Any) -> None:
    if (labels := column_labels(X)) and (index := pd.Index(labels)).has_duplicates:
        repeated = index[index.duplicated()].unique()
        raise ValueError(f"X has more than one column named {listing(repeated)}. Rename or drop the copies.")


@one_at_a_time
def as_matrix(X: Any, taker: str = "This model or kernel") -> Matrix:
    """X as a float array or CSR array. It shares the user's memory where it can, so never write to it."""
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype in (np.float64, np.float32):
        return X  # scikit-learn's checks would take a tenth of a small fit
    require_in_memory(X, taker, "The linear estimators, without a kernel, take Dask data.")
    require_distinct_columns(X)
    if hasattr(type(X), "column_names"):
        X = X.to_pandas(ignore_metadata=True)
    if text := _non_numeric_columns(X):
        raise ValueError(
            f"X has text or other non-numeric values in column {listing(text)}. Drop such columns, or "
            "encode them as numbers first (pandas.get_dummies, sklearn.preprocessing.OneHotEncoder). A linear model "
            'does that itself with features="auto".'
        )
    if isinstance(X, pd.DataFrame) and not all(map(_converts_as_it_is, set(X.dtypes))):
        X = np.column_stack([as_floats(column) for _, column in X.items()])
    if hasattr(X, "shape") and X.shape[:1] == (0,):
        raise ValueError(f"X has no rows (0 sample(s), shape={X.shape}). At least one is required.")
    matrix = check_array(
        X, accept_sparse="csr", dtype=[np.float64, np.float32], ensure_all_finite=False, input_name="X"
    )
    if sp.issparse(matrix):
        matrix = sp.csr_array(matrix, dtype=np.float64)
        if not matrix.has_canonical_format:
            matrix = matrix.copy()
            matrix.sum_duplicates()
    return matrix


def _converts_as_it_is(dtype: Any) -> bool:
    if isinstance(dtype, pd.SparseDtype):
        return bool(pd.notna(dtype.fill_value) and dtype.fill_value == 0)  # SciPy knows no other fill
    return dtype.kind in "biufc"


def as_floats(column: pd.Series) -> Array:
    """Every kind of missing value becomes NaN."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind != "O":
        return column.to_numpy(np.float64)
    cells = np.asarray(column)
    return np.where(pd.isna(cells), np.nan, cells).astype(np.float64)


def holds_numbers(column: pd.Series) -> bool:
    if column.dtype.kind in "biuf":
        return True
    if isinstance(column.dtype, pd.StringDtype):
        return not column.count()
    cells = np.asarray(column.dropna())  # the values, whatever holds them: categories, Arrow or objects
    if cells.dtype.kind != "O":
        return cells.dtype.kind in "biuf"
    return all(issubclass(kind, Real | Decimal | np.bool_) for kind in set(map(type, cells)))


def _non_numeric_columns(X: Any) -> list[Hashable]:
    if isinstance(X, pd.DataFrame):
        return [
            name
            for position, (name, dtype) in enumerate(X.dtypes.items())
            if not pd.api.types.is_numeric_dtype(dtype) and not holds_numbers(X.iloc[:, position])
        ]
    if hasattr(X, "schema") and hasattr(X.schema, "items"):  # Polars
        return [name for name, dtype in X.schema.items() if not dtype.is_numeric() and str(dtype) != "Boolean"]
    if isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "OUS":
        return [j for j, column in enumerate(X.T) if any(isinstance(cell, str | bytes) for cell in column)]
    return []


def require_finite(X: Matrix, names: Sequence[Hashable]) -> None:
    """Raise if X holds NaN or infinity, naming the columns."""
    with np.errstate(all="ignore"):
        suspects = np.flatnonzero(~np.isfinite(np.ones(X.shape[0], X.dtype) @ X))
    # A sum can also overflow, so look at the cells themselves.
    cells = {j: X[:, [j]].toarray() if sp.issparse(X) else X[:, j] for j in suspects[:100]}
    faults = [(names[j], np.flatnonzero(~np.isfinite(column))) for j, column in cells.items()]
    if faults := [(name, rows) for name, rows in faults if rows.size]:
        raise ValueError(
            f"X has NaN or infinity in column {listing(name for name, _ in faults)} (first at row position "
            f"{faults[0][1][0]}). Fill those cells (sklearn.impute.SimpleImputer) or drop their rows. A linear model "
            'takes missing values with features="auto".'
        )


@one_at_a_time
def as_column(y: Any) -> Array:
    y = np.asarray(y) if hasattr(y, "to_numpy") else y  # scikit-learn would turn nullable integers into floats
    is_ready = type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind != "c"
    return np.ascontiguousarray(y) if is_ready else column_or_1d(y, warn=True)


def label_array(y: Any, n_rows: int) -> Array:
    labels = as_column(y)
    require_length("y", len(labels), n_rows)
    missing = ~np.isfinite(labels) if labels.dtype.kind == "f" else pd.isna(labels)
    if missing.any():
        raise ValueError(
            f"y has a missing label (NaN, None or infinity) at row position {np.argmax(missing)}. "
            "Drop the rows that have no label."
        )
    return labels


def classes_of(labels: Array, weights: Array | None = None) -> Array:
    """Two or more, in order. A label that only rows of weight 0 carry is no class, unless it is needed to make two."""
    classes = _distinct(labels)
    if len(classes) > 2 and weights is not None and len(counted := pd.unique(labels[weights > 0])) > 1:
        classes = np.asarray(counted, dtype=labels.dtype)
    if len(classes) == 1:
        raise ValueError(f"y has only one class, {listing(classes.tolist())}. A classifier needs rows of two.")
    if len(classes) > 2 and labels.dtype.kind == "f" and (classes % 1).any():
        raise ValueError(
            "Unknown label type: continuous. y must hold classes, not measurements. For those, use LinearRegression."
        )
    try:
        return np.sort(classes)
    except TypeError:  # labels of two types, such as 0 and "yes"
        return classes[np.argsort([str(label) for label in classes])]


def is_class(labels: Array, classes: Array, position: int) -> Array:
    return np.asarray(labels == classes[[position]])  # a bare label that is a tuple would be taken for an array


def class_positions(labels: Array, classes: Array) -> Array:
    """Where each label stands among the classes, or -1."""
    codes, distinct = pd.factorize(labels)
    positions = {label: position for position, label in enumerate(plain_labels(classes))}
    return np.array([positions.get(label, -1) for label in plain_labels(distinct)], np.intp)[codes]


def class_position(what: str, label: Any, classes: Array | None) -> int:
    """Of the label that the user gave as the parameter `what`."""
    if classes is None:
        raise ValueError(f"{what} is {label!r}, but this program has no classes. Leave it out.")
    if label not in (labels := plain_labels(classes)):
        raise unknown_name("class", label, labels)
    return labels.index(label)


def plain_labels(labels: Array) -> list[Any]:
    """As Python objects. NumPy's own `tolist` turns some dates into integers."""
    return pd.Series(labels).tolist() if labels.dtype.kind in "mM" else labels.tolist()


def as_labels(y: Any, n_rows: int, weights: Array | None = None, what: str = "this model") -> tuple[Array, Array]:
    """The two classes in order, and y as +1 for the second and otherwise -1."""
    classes = classes_of(labels := label_array(y, n_rows), weights)
    if len(classes) > 2:
        raise too_many_classes(classes, what)
    return classes, 2.0 * is_class(labels, classes, 1) - 1


ONE_AGAINST_REST = (
    "wrap the model in sklearn.multiclass.OneVsRestClassifier. That passes row_data on only under "
    "sklearn.set_config(enable_metadata_routing=True)."
)


def too_many_classes(classes: Array, what: str, cure: str = ONE_AGAINST_REST) -> ValueError:
    return ValueError(
        f"Only binary classification is supported with {what}. y has {len(classes)} classes "
        f"({listing(classes.tolist(), 6)}): {cure}"
    )


def _distinct(labels: Array) -> Array:
    """Two comparisons settle the usual case, for far less than hashing."""
    differs = ~is_class(labels, labels, 0)
    second = int(differs.argmax())
    if second and np.array_equal(differs, is_class(labels, labels, second)):
        return labels[[0, second]]
    return np.asarray(pd.unique(labels), dtype=labels.dtype)


def as_numbers(values: Any, n_rows: int, name: str = "The target y") -> Array:
    """Real targets, or an offset."""
    column = as_column(values)
    try:
        numbers = np.array(
            np.where(pd.isna(column), np.nan, column) if column.dtype.kind == "O" else column, np.float64
        )
    except (TypeError, ValueError) as error:
        cure = " To predict classes, use a classifier." * (name == "The target y")
        raise ValueError(f"{name} must hold a number for each row.{cure}") from error
    require_length(name, len(numbers), n_rows)
    if (bad := np.flatnonzero(~(np.abs(numbers) < 1e100))).size:
        cause = " The logarithm of an exposure of 0 is -infinity." * bool(
            name == "The offset" and numbers[bad[0]] == -np.inf
        )
        raise ValueError(
            f"{name} has NaN, infinity or a size over 1e100 at row position {bad[0]}.{cause} Drop such rows."
        )
    return numbers


def as_weights(sample_weight: Any, n_rows: int, may_be_zero: bool = False) -> Array:
    if sample_weight is None:
        return np.ones(n_rows)
    is_series = isinstance(sample_weight, pd.Series)
    weights = np.array(as_floats(sample_weight) if is_series else sample_weight, dtype=np.float64)
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.ndim != 1:
        raise ValueError(f"sample_weight must be one number per row, but has shape {weights.shape}.")
    require_length("sample_weight", len(weights), n_rows)
    if (bad := np.flatnonzero(~np.isfinite(weights) | (weights < 0))).size:
        raise ValueError(
            f"sample_weight must be finite and not negative, but is {weights[bad[0]]} at row position "
            f"{bad[0]}. A weight of 0 leaves a row out."
        )
    if not may_be_zero and not weights.any():
        raise ValueError("Every sample weight is zero. Give some rows of each class a positive weight.")
    return weights


def as_row_data(row_data: Any, n_rows: int) -> Any:
    """Tables become pandas frames; a bare column stays one."""
    if row_data is None:
        return None
    if isinstance(row_data, pd.DataFrame | pd.Series):
        row_data = row_data.copy()
    elif isinstance(row_data, Mapping):
        for name, column in row_data.items():
            # scikit-learn passes a dict to each fold whole, which is the usual cause.
            cure = "To have it sliced per fold, pass row_data as a DataFrame."
            require_length(f"row_data[{name!r}]", len(column), n_rows, cure)
        row_data = pd.DataFrame({name: np.asarray(column) for name, column in row_data.items()})
    elif (names := column_labels(row_data)) is not None:
        row_data = pd.DataFrame({name: np.asarray(row_data[name]) for name in names})
    else:
        row_data = np.array(row_data, ndmin=1)
        if row_data.dtype.names:
            row_data = pd.DataFrame(row_data)
    require_length("row_data", len(row_data), n_rows)
    return row_data


def as_positions(rows: Any, n_rows: int) -> Array:
    """Row positions from a mask, a slice, one position or a list of them."""
    if isinstance(rows, slice | range):
        rows = np.arange(n_rows)[rows] if isinstance(rows, slice) else list(rows)
    chosen = np.array(rows, ndmin=1)
    if chosen.ndim == 1 and chosen.dtype == bool:
        require_length("The mask in rows", len(chosen), n_rows)
        chosen = np.flatnonzero(chosen)
    if chosen.size == 0:
        raise ValueError("rows selects no row: the selection is empty. Check the mask or the list.")
    if chosen.ndim != 1 or chosen.dtype.kind not in "iu":
        raise ValueError("rows must be a Boolean mask without missing values, or a list of integer positions.")
    if (outside := chosen[(chosen < -n_rows) | (chosen >= n_rows)]).size:
        raise ValueError(
            f"rows has position {outside[0]}, but X has {n_rows} rows. Rows go by position, not index label."
        )
    if len(chosen) == n_rows > 2 and chosen.min() >= 0 and chosen.max() <= 1:
        raise ValueError("rows is a 0/1 value per row, which would be read as positions. Pass `rows == 1`.")
    return chosen.astype(np.intp) % n_rows


def require_length(what: str, length: int, n_rows: int, cure: str = "Give one entry per row.") -> None:
    if length != n_rows:
        raise ValueError(f"{what} has length {length}, but X has {n_rows} rows: inconsistent lengths. {cure}")


def require_count(name: str, value: Any, *, least: int = 1, alternative: str = "") -> int:
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < least:
        raise ValueError(f"{name} must be {alternative}a whole number, at least {least}, not {value!r}.")
    return int(value)


def require_positive(name: str, value: Any, *, infinite: bool = False) -> float:
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not is_number or not value > 0 or (value == np.inf and not infinite):
        raise ValueError(f"{name} must be a positive{'' if infinite else ', finite'} number, not {value!r}.")
    return float(value)


def row_data_labels(row_data: Any) -> list[Hashable]:
    given = getattr(row_data, "_meta", row_data) if is_dask(row_data) else row_data
    if given is not row_data and isinstance(given, np.ndarray):  # a Dask array's stand-in has no columns
        given = np.zeros((0, *row_data.shape[1:]))
    return list(pd.DataFrame(given).columns)


def warn_if_misaligned(**given: Any) -> None:
    """Compare each pandas input, given by its name, with the first. A dict stands for its columns."""
    indexes = []
    for name, value in given.items():
        parts = (
            {f"{name}[{key!r}]": part for key, part in value.items()} if isinstance(value, Mapping) else {name: value}
        )
        indexes += [(label, part.index) for label, part in parts.items() if isinstance(part, pd.DataFrame | pd.Series)]
    for name, index in indexes[1:]:
        first, reference = indexes[0]
        if _is_reordering(reference, index):
            warn_caller(
                f"{first} and {name} hold the same index labels in different orders, but rows are matched by "
                f"position. To match them by label, pass {name}.loc[{first}.index]; if the order is right, "
                f"pass {name}.reset_index(drop=True) and {first}.reset_index(drop=True)."
            )


def _is_reordering(first: pd.Index, second: pd.Index) -> bool:
    if len(first) != len(second) or first.equals(second):
        return False
    # Codes, since labels may repeat, be missing, or be of types that cannot be sorted together.
    ours, theirs = np.split(first.append(second).factorize()[0], 2)
    return not np.array_equal(ours, theirs) and np.array_equal(np.sort(ours), np.sort(theirs))

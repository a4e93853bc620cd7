"""The numpydoc entries that estimators share, and the decorator that adds them to a class's docstring."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable
from typing import TypeVar

_Class = TypeVar("_Class", bound=type)

_SHARED = """
C : float, default={default}
    The weight of the summed loss against the penalty. `inf` leaves out the penalty.
l1_ratio : float, default={default}
    From 0 to 1. The penalty is (1 - l1_ratio)·½‖w‖² + l1_ratio·‖w‖₁.
kernel : str, Kernel or callable, default={default}
    "linear", "poly", "rbf", "sigmoid", "precomputed", an object of `dl.kernels`, or a function `k(A, B)`.
gamma : float, "scale" or "auto", default={default}
    For "poly", "rbf" and "sigmoid". "scale" is 1 / (n_features · X.var()), and "auto" is 1 / n_features.
degree : int, default={default}
    The power of "poly".
coef0 : float, default={default}
    The constant term of "poly" and "sigmoid".
metric : str, default={default}
    "euclidean", "standardized", "information_gain", "lda" or "learned": how columns count in the distance.
center : bool, default={default}
    Whether x is measured from the training mean.
constraints : callable, list or dict, default={default}
    Objects of `dl.constraints`, or functions from the `Program` to constraints. A dict's keys name them.
solver : str or solver object, default={default}
    "auto", a solver's name such as "clarabel", or an object of `dl.solvers`.
features : None, "auto", "bins" or dict, default={default}
    Takes X as a raw table, with text and missing values. "auto" makes text categories, "bins" bins the numbers too,
    and a dict gives columns their terms from `dl.features`. `coef_` then follows the encoded columns.
offset : column label, default={default}
    The column of X that is added to each score as it is, such as log exposure. It gets no weight.
fit_intercept : bool, default={default}
    Whether to fit the intercept b. Otherwise it is 0.
class_weight : dict or "balanced", default={default}
    Multiplies each row's weight by its class's. "balanced" gives all classes the same total.
tol : float, default={default}
    The most constraint violation and optimality gap that an "optimal" answer may have.
time_limit : float or None, default={default}
    Seconds for the solve. None is no limit.
verbose : bool, default={default}
    Whether to print the solver's progress.
coef_ : ndarray of shape (1, n_features) or (n_classes, n_features)
    The weights, in the units of the columns, with a row for each of three or more classes.
    Not set under a non-linear kernel.
intercept_ : ndarray of shape (1,) or (n_classes,)
    The intercept b.
support_ : ndarray of shape (n_support,)
    The positions of the support vectors among the training rows. Under a linear kernel only the SVMs set it.
support_vectors_ : ndarray of shape (n_support, n_features)
    Those rows. Set only under a non-linear kernel.
dual_coef_ : ndarray of shape (1, n_support) or (n_classes, n_support)
    The coefficient of each row of `support_`. For an SVM it is y·α, or NaN if the solve gave no multipliers.
margin_ : float
    1/‖w‖, the distance from the boundary to where the margin is 1.
n_neighbors_ : int
    The number of neighbours in use.
scales_ : ndarray of shape (n_features,)
    The sᵢ of the distance d² = Σ sᵢ(xᵢ - x′ᵢ)². Not set with `metric="lda"`.
components_ : ndarray of shape (n_axes, n_features)
    The axes along which distance is measured. Set only with `metric="lda"`.
center_ : ndarray of shape (n_features,)
    The point from which x is measured: the training mean, or 0 without `center`.
classes_ : ndarray of shape (n_classes,)
    The labels, sorted. With two, `classes_[1]` is the positive class.
solution_ : Solution
    The checked answer: its status, objective, duals and the solver that ran.
n_features_in_ : int
    The number of columns seen in `fit`.
feature_names_in_ : ndarray of shape (n_features,)
    The column names seen in `fit`. Set only if all are strings.
"""

LINEAR = ("coef_", "intercept_", "classes_", "solution_")
KERNELISED = ("support_", "support_vectors_", "dual_coef_", *LINEAR)
REGRESSION = (
    "coef_ : ndarray of shape (n_features,)\n    The weights, in the units of the columns. An offset has none.",
    "intercept_ : float\n    The intercept b.",
    "solution_",
)
NEIGHBORS = ("n_neighbors_", "scales_", "components_", "classes_")


def _entries(section: str) -> dict[str, str]:
    return {found[1]: found[0] for found in re.finditer(r"^(\w+) : .*(?:\n    .*)*", section, re.MULTILINE)}


def _shared_parameter(parameter: inspect.Parameter) -> str:
    entry = _entries(_SHARED).get(parameter.name, "")
    return entry.replace("{default}", repr(parameter.default).replace("'", '"'))


def documented(*attributes: str) -> Callable[[_Class], _Class]:
    """Add the shared entries for the class's parameters, for `attributes`, and for the columns seen in `fit`.

    An entry in the class's own docstring takes the place of the shared one.
    """

    def decorate(cls: _Class) -> _Class:
        if cls.__doc__ is None:  # python -OO
            return cls
        summary, *parts = re.split(r"\n\n(\w[\w ]*)\n-{3,}\n", inspect.cleandoc(cls.__doc__))
        sections, shared = dict(zip(parts[::2], parts[1::2], strict=True)), _entries(_SHARED)
        own, fitted = _entries(sections.pop("Parameters", "")), _entries(sections.pop("Attributes", ""))
        signature = inspect.signature(cls).parameters
        parameters = {name: _shared_parameter(each) for name, each in signature.items()} | own
        for name in (*attributes, "n_features_in_", "feature_names_in_"):
            fitted.setdefault(name.partition(" ")[0], shared.get(name, name))
        sections = {
            "Parameters": "\n".join(filter(None, parameters.values())),
            "Attributes": "\n".join(fitted.values()),
            **sections,
        }
        cls.__doc__ = "\n\n".join([summary, *(f"{k}\n{'-' * len(k)}\n{text}" for k, text in sections.items())])
        return cls

    return decorate

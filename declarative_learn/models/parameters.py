"""The estimators' `constraints` and `class_weight` parameters, applied to a program."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import Any, TypeAlias

import cvxpy as cp
import numpy as np

from ..core import inputs
from ..core.dataset import class_masses
from ..core.errors import unknown_name
from ..core.hand_written import HandWritten
from ..core.types import Array
from ..program.builder import Program

Rule: TypeAlias = Callable[[Program], Any]
Constraints: TypeAlias = Rule | Sequence[Rule] | Mapping[str, Rule] | None


def add_constraints(p: Program, constraints: Constraints) -> None:
    named: list[tuple[str | None, Any]]
    if isinstance(constraints, Mapping):
        named = list(constraints.items())
    elif isinstance(constraints, list | tuple):
        named = [(None, rule) for rule in constraints]
    else:
        named = [] if constraints is None else [(None, constraints)]
    for position, (name, rule) in enumerate(named):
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
        p.subject_to(stated, name=name)


def combined_weights(X: Any, y: Any, sample_weight: Any, class_weight: Any) -> Any:
    """Each row's weight times its class's. "balanced" gives both classes the same total."""
    if class_weight is None:
        return sample_weight
    n_rows = inputs.as_matrix(X).shape[0]
    classes, signs = inputs.as_labels(y, n_rows)
    weights = inputs.as_weights(sample_weight, n_rows)
    return weights * class_factors(classes, class_masses(weights, signs), class_weight)[(signs > 0).astype(int)]


def class_factors(classes: Array, masses: Array, class_weight: Any) -> Array:
    if isinstance(class_weight, str) and class_weight == "balanced":
        return masses.sum() / 2 / np.where(masses > 0, masses, 1.0)
    if not isinstance(class_weight, Mapping):
        raise ValueError(f'class_weight must be "balanced" or a dict of class to weight, not {class_weight!r}.')
    for label, factor in class_weight.items():
        if label not in classes.tolist():
            raise unknown_name("class in class_weight,", label, classes.tolist())
        if not isinstance(factor, Real) or not 0 <= float(factor) < np.inf:
            raise ValueError(f"class_weight must be finite and not negative, but is {factor!r} for {label!r}.")
    return np.array([class_weight.get(label, 1.0) for label in classes.tolist()], float)

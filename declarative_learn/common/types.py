"""Type aliases for values whose libraries give no usable annotations."""

from typing import Any, TypeAlias

import numpy.typing as npt

Array: TypeAlias = npt.NDArray[Any]
Matrix: TypeAlias = Any  # a NumPy array or a SciPy sparse array
Expression: TypeAlias = Any  # a CVXPY expression
Constraint: TypeAlias = Any  # a CVXPY constraint

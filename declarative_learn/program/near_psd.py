"""Accept a quadratic form whose matrix is semidefinite but for rounding.

CVXPY tests eigenvalues against an absolute 1e-10, so it refuses an SVM dual on data in large units.
"""

from __future__ import annotations

from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.atoms.quad_form import QuadForm

from ..core.atoms import substitute
from ..core.types import Expression


def with_definite_forms(node: Any) -> Any:
    return substitute(node, _marked)


def _marked(part: Any) -> Expression | None:
    if not (isinstance(part, QuadForm) and isinstance(matrix := part.args[1], cp.Constant)):
        return None
    if not isinstance(matrix.value, np.ndarray) or not np.isrealobj(matrix.value):
        return None
    values = np.linalg.eigvalsh(matrix.value)
    noise = 10 * len(values) * np.finfo(float).eps * np.abs(values).max()
    if values[0] >= -noise:
        return QuadForm(part.args[0], cp.psd_wrap(matrix))
    return -QuadForm(part.args[0], cp.psd_wrap(-matrix.value)) if values[-1] <= noise else None

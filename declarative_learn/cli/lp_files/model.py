"""The linear program that a file states, and what both formats agree on."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import numpy as np
import scipy.sparse as sp

from ...common.types import Array
from ...geometry.lp.problem import EXTREME, NO_BOUND

SENSES = {stem + ending: sign for stem, sign in (("min", 1), ("max", -1)) for ending in ("", "imize", "imise", "imum")}
DIGITS = r"(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)"
QUADRATIC = "this is quadratic, and the command takes linear programs only. Use a QP solver."
DISCRETE = "special ordered sets and indicators cannot be met by separating points. Use a MILP solver."

_NUMBER = re.compile(rf"[+-]?(?:({DIGITS})(?:e[+-]?[0-9]+)?|inf|infinity)", re.ASCII)
_CUSTOMARY_INFINITY = 1e30
_VAST_FACTOR = 1e10


class LineError(ValueError):
    def __init__(self, line: int, reason: str) -> None:
        super().__init__(f"line {line}: {reason}")
        self.line = line


def not_continuous(line: int, name: str) -> LineError:
    return LineError(
        line,
        f"there are integer or semi-continuous variables ({name!r}), which separating points cannot find. "
        "Make them continuous, or use a MILP solver.",
    )


def number(line: int, text: str, *, is_limit: bool = False) -> float:
    """Only a limit may be infinite."""
    spelling = text.lower().replace("d", "e")  # Fortran's exponent
    if not (found := _NUMBER.fullmatch(spelling)):
        raise LineError(line, f"{text[:40]!r} is not a number. Write one such as -1234.5 or 1e-3.")
    value, is_zero = float(spelling), found[1] is not None and not found[1].strip("0.")
    if abs(value) > EXTREME and is_limit:
        return math.copysign(math.inf, value)
    if not is_zero and not 1 / EXTREME <= abs(value) <= EXTREME:
        raise LineError(line, f"{text[:40]} has a size outside {1 / EXTREME:g} to {EXTREME:g}. Rescale the program.")
    return value


def decimal_sum(first: float, second: float) -> float:
    """So that 0.1 x + 0.2 x - 0.3 x leaves nothing."""
    if not (first and second and math.isfinite(first + second)):
        return first + second
    return float(Fraction(repr(first)) + Fraction(repr(second)))


@dataclass
class Limits:
    """Those of a row or a variable, and the last line that set one. Each is None until it is given."""

    line: int
    terms: dict[str, float]
    low: float | None = None
    high: float | None = None

    @property
    def interval(self) -> tuple[float, float]:
        return 0.0 if self.low is None else self.low, math.inf if self.high is None else self.high

    @property
    def may_be_meant(self) -> bool:
        """Whether a limit so large that it counts as none looks like a real one."""
        sizes = [abs(limit) for limit in self.interval if NO_BOUND <= abs(limit) < math.inf]
        is_vast = any(abs(factor) >= _VAST_FACTOR for factor in self.terms.values())
        return any(is_vast or NO_BOUND < size < _CUSTOMARY_INFINITY for size in sizes)


@dataclass
class Model:
    sense: int = 1
    costs: dict[str, float] = field(default_factory=dict)
    constant: float = 0.0
    rows: list[Limits] = field(default_factory=list)
    variables: dict[str, Limits] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def variable(self, line: int, name: str) -> Limits:
        if name not in self.variables:
            if re.search("[\udc80-\udcff]", name):
                raise LineError(line, "a name is not UTF-8. Save the file in that encoding.")
            self.variables[name] = Limits(line, {name: 1.0})
        return self.variables[name]

    def require_clear_limits(self) -> None:
        for name, bounds in self.variables.items():
            if bounds.low is None and bounds.interval[1] < 0:
                raise LineError(
                    bounds.line,
                    f"{name!r} has a negative upper bound and no lower one, which some solvers take as 0 and others "
                    "as none. Give its lower bound: -inf (MI in an MPS file) for none.",
                )
        for limits in (*self.rows, *self.variables.values()):
            low, high = limits.interval
            if not (low < math.inf and high > -math.inf):
                raise LineError(limits.line, "no number can meet this infinite limit. Make it finite, or remove it.")

    def require_vast_limits_idle(self, x: Array | None, is_unbounded: bool) -> None:
        """The answer must not depend on whether a vast limit is taken at its word."""
        values = {} if x is None else dict(zip(self.variables, x, strict=True))
        for limits in (*self.rows, *self.variables.values()):
            low, high = limits.interval
            level = sum(factor * values.get(name, 0.0) for name, factor in limits.terms.items())
            is_passed = level > high >= NO_BOUND or level < low <= -NO_BOUND
            if is_passed or (is_unbounded and limits.may_be_meant):
                raise LineError(
                    limits.line,
                    f"a limit of {NO_BOUND:g} or more counts as none, and the answer may depend on this one. "
                    "Rescale the program, or write inf if no limit is meant.",
                )

    def arguments(self) -> dict[str, Any]:
        """As `linprog` takes them. A maximum is the minimum of the opposite."""
        position = {name: j for j, name in enumerate(self.variables)}
        factors = np.array([factor for row in self.rows for factor in row.terms.values()], dtype=float)
        columns = np.array([position[name] for row in self.rows for name in row.terms], dtype=int)
        starts = np.cumsum([0, *(len(row.terms) for row in self.rows)])
        A = sp.csr_array((factors, columns, starts), shape=(len(self.rows), len(position)))
        low, high = np.reshape([row.interval for row in self.rows], (-1, 2)).T
        equal = low == high
        capped, floored = np.isfinite(high) & ~equal, np.isfinite(low) & ~equal
        return {
            "c": self.sense * np.array([self.costs.get(name, 0.0) for name in self.variables]),
            "A_ub": sp.vstack([A[capped], -A[floored]]),
            "b_ub": np.append(high[capped], -low[floored]),
            "A_eq": A[equal],
            "b_eq": low[equal],
            "bounds": np.array([bounds.interval for bounds in self.variables.values()]),
        }

"""The rule with the fewest errors, and then the fewest features, as an integer program."""

from __future__ import annotations

import time
from collections.abc import Hashable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import cvxpy as cp
import numpy as np
import pandas as pd
import scipy.sparse as sp

from ...common.types import Array, Expression
from ...data import inputs
from ...program.builder import Program
from ...solvers.base import Settings, Solver
from ...statement.solution import Solution, Status
from ..estimator.accuracy import Classifier
from ..estimator.declared import declared
from ..estimator.docstrings import documented
from ..estimator.fitted import FittedEstimator
from .base import TOL, counted_verdict, proven_bound, settings_from
from .examples import Examples, errors, merged, names_and_cells, require_boolean
from .rule import Rule, levels, require_kind

MOST_PROGRAM_CELLS = 2_000_000  # distinct rows times columns
_ROUNDING = 1e-12


@dataclass(frozen=True)
class _Found:
    used: Array  # a mask of the columns
    m: int
    errors: float

    def beats(self, other: _Found) -> bool:
        is_tie = abs(self.errors - other.errors) <= _ROUNDING * other.errors
        return bool(self.used.sum() < other.used.sum()) if is_tie else self.errors < other.errors


@dataclass(frozen=True)
class _Problem:
    examples: Examples
    names: Sequence[Hashable]
    kind: str
    most_features: int

    def program(self) -> tuple[Program, Expression, Expression]:
        """The program, its errors and its number of features. At its solution w marks the features, and b is ½ - m."""
        rows, gain = self.examples.rows, self.examples.masses @ [-1.0, 1.0]
        p = Program(pd.DataFrame(rows, columns=pd.Index(list(self.names), tupleize_cols=False)))
        use = cp.Variable(rows.shape[1], boolean=True, name="use")
        m = {"conjunction": cp.sum(use), "disjunction": 1}.get(self.kind, cp.Variable(integer=True, name="m"))
        terms = []
        for name, side in (("positive", gain > 0), ("negative", gain < 0)):
            if side.any():
                wrong = cp.Variable(side.sum(), boolean=True, name="missed" if name == "positive" else "alarm")
                p.subject_to(self._unless(wrong, name == "positive", rows[side], use, m), name=f"{name} rows")
                terms.append(np.abs(gain[side]) @ wrong)
        if unavoidable := self.examples.unavoidable_errors:
            terms.append(cp.Constant(unavoidable))
        cost = sum(terms[1:], terms[0])
        if self.kind == "m_of_n":
            p.subject_to(m >= 1, m <= cp.sum(use), name="m of n")
        if self.most_features < rows.shape[1]:
            p.subject_to(cp.sum(use) <= self.most_features, name="max_features")
        p.subject_to(p.w == use, p.b == 0.5 - m, name="as a linear classifier")
        p.minimize(cost)
        return p, cost, cp.sum(use)

    def _unless(self, wrong: Expression, is_positive: bool, rows: Array, use: Expression, m: Any) -> Any:
        """Each row is classified correctly unless it is marked `wrong`."""
        if self.kind == "m_of_n":
            # As 1 <= m <= n, a row falls short by at most its false features, and overshoots by at most its true ones.
            count = sp.csr_array(rows, dtype=float) @ use
            reach = np.minimum((rows != is_positive).sum(axis=1), self.most_features)
            excuse = cp.multiply(reach, wrong)
            return count + excuse >= m if is_positive else count - excuse <= m - 1
        # One false feature settles a conjunction, and one true feature a disjunction.
        settles = rows == (self.kind == "disjunction")
        if is_positive == (self.kind == "disjunction"):
            return sp.csr_array(settles, dtype=float) @ use + wrong >= 1
        reach = np.minimum(settles.sum(axis=1), self.most_features)
        return sp.csr_array(settles, dtype=float) @ use <= cp.multiply(reach, wrong)

    def counted(self, used: Array, m: int) -> _Found:
        holds = self.examples.rows[:, used].sum(axis=1) >= m
        return _Found(used, m, errors(self.examples.masses, holds))

    def read(self, solution: Solution) -> _Found | None:
        if solution.w is None or solution.b is None:
            return None
        used, m = solution.w > 0.5, round(0.5 - solution.b)
        is_rule = used.sum() <= self.most_features and m in levels(self.kind, used.sum())
        return self.counted(used, m) if is_rule else None

    def greedy(self, settings: Settings) -> _Found:
        """Add the most helpful feature at each step, for when the solver finds nothing better in time."""
        rows, gain = self.examples.rows, self.examples.masses @ [-1.0, 1.0]
        used, gains = np.zeros(rows.shape[1], bool), rows * gain[:, None]
        best = None if self.kind == "m_of_n" else self.counted(used.copy(), levels(self.kind, 0)[0])
        for n in range(1, self.most_features + 1):
            count, choices = rows[:, used].sum(axis=1), levels(self.kind, n)
            worth = np.array([gain[count >= m].sum() + (count == m - 1) @ gains for m in choices])
            level, column = np.unravel_index(np.where(used, -np.inf, worth).argmax(), worth.shape)
            used[column] = True
            found = self.counted(used.copy(), choices[level])
            best = found if best is None or found.beats(best) else best
            if settings.expired or n >= best.used.sum() + 5:  # five steps without a gain
                break
        assert best is not None
        return best


@documented("classes_", "solution_")
@declared
class RuleClassifier(Classifier, FittedEstimator):
    """The conjunction, disjunction or "at least m of these n" rule with the fewest errors, then the fewest features.

    Parameters
    ----------
    kind : {"conjunction", "disjunction", "m_of_n"}, default="conjunction"
        The form of the rule.
    max_features : int or None, default=None
        The most features that the rule may use.
    solver : str or solver object, default="auto"
        "auto", or a solver of integer programs such as "highs", "scipy" or "pulp".
    time_limit : float or None, default=60.0
        Seconds for the fit. Past it, `fit` warns and keeps its best rule.

    Attributes
    ----------
    rule_ : Rule
        The rule, which prints as text.
    n_errors_ : float
        The weight of the misclassified training rows.
    lower_bound_ : float
        The least such weight that is not ruled out.
    coef_ : ndarray of shape (1, n_features)
        1 for the rule's features, and 0 for the others.
    intercept_ : ndarray of shape (1,)
        ½ - m, where m of the features must hold.

    Examples
    --------
    >>> print(RuleClassifier().fit([[1, 1, 0], [1, 0, 0], [0, 1, 1]], [1, 0, 0]).rule_)
    x0 and x1
    """

    kind: str = "conjunction"
    _: KW_ONLY
    max_features: int | None = None
    solver: str | Solver = "auto"
    time_limit: float | None = 60.0

    def program(self, X: Any, y: Any, sample_weight: Any = None) -> Program:
        """The program for the fewest errors. In its solution w marks the rule's features, and b is ½ - m."""
        return self._problem(X, y, sample_weight)[0].program()[0]

    def _most_features(self, n_columns: int) -> int:
        return n_columns if self.max_features is None else inputs.require_count("max_features", self.max_features)

    def _problem(self, X: Any, y: Any, sample_weight: Any) -> tuple[_Problem, Array]:
        require_kind(self.kind)
        self._require_target(y)
        names, cells = names_and_cells(X)
        most = self._most_features(len(names))
        weights = inputs.as_weights(sample_weight, len(cells))
        classes, signs = inputs.as_labels(y, len(cells), weights)
        inputs.warn_if_misaligned(X=X, y=y, sample_weight=sample_weight)
        require_boolean(cells[weights > 0], names)
        examples = merged(cells == 1, signs > 0, weights, 2)
        if not examples.masses.any(axis=0).all():
            raise ValueError("The weights leave only one class. Give some rows of each class a positive weight.")
        if examples.rows.size > MOST_PROGRAM_CELLS:
            raise ValueError(
                f"X has {len(examples.rows):,} distinct rows of {len(names):,} columns, and a rule's program takes at "
                f"most {MOST_PROGRAM_CELLS:,} such cells. Use fewer columns, or a sample of the rows."
            )
        return _Problem(examples, names, self.kind, min(most, len(names))), classes

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Solve for the fewest errors, and then again for the fewest features that make no more."""
        settings = settings_from(began := time.monotonic(), self.time_limit)
        problem, classes = self._problem(X, y, sample_weight)
        best, (p, cost, size) = problem.greedy(settings), problem.program()

        def improved(best: _Found) -> tuple[_Found, Solution]:
            solution = p.solve(self.solver, time_limit=max(settings.seconds_left, 1e-3))
            found = problem.read(solution)
            return found if found is not None and found.beats(best) else best, solution

        best, run = improved(best)
        bound = problem.examples.tightened(proven_bound(run))
        fewest_features = 1.0 if self.kind == "m_of_n" else 0.0
        if best.used.sum() > fewest_features and best.errors - bound <= TOL * best.errors and not settings.expired:
            if cost.variables():
                unit = best.errors or problem.examples.masses[problem.examples.masses > 0].min()
                p.subject_to(cost / unit <= best.errors / unit, name="fewest errors")
            p.minimize(size)
            best, run = improved(best)
            fewest_features = proven_bound(run) if run.status is Status.OPTIMAL else fewest_features
        doubt = "" if best.used.sum() < fewest_features + 0.5 else "A rule with fewer features may be as good."
        solution = counted_verdict(run, settings, began, best.errors, bound, doubt=doubt)
        w, b = best.used.astype(float), 0.5 - best.m
        return self._replace_fit(
            inputs.column_labels(X),
            len(w),
            classes_=classes,
            rule_=Rule(self.kind, tuple(problem.names[j] for j in np.flatnonzero(w).tolist()), best.m),
            coef_=w[None].copy(),
            intercept_=np.array([b]),
            n_errors_=best.errors,
            lower_bound_=min(bound, best.errors),
            solution_=replace(solution, w=w, b=b),
        )

    def decision_function(self, X: Any) -> Array:
        """How many of the rule's features hold, less m - ½. It is positive where the rule predicts `classes_[1]`."""
        matrix = self._features(X)
        require_boolean(matrix, self._columns or range(matrix.shape[1]))
        return np.asarray(matrix @ self.coef_[0] + self.intercept_[0])

    def predict(self, X: Any) -> Array:
        holds = self.decision_function(X) > 0
        return self.classes_[holds.astype(int)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

"""The table of a likelihood fit's coefficients, with Wald statistics only where they are valid."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import null_space
from scipy.linalg.lapack import dpocon, dpotrf, dtrtri
from scipy.special import ndtr, ndtri, stdtr, stdtrit
from sklearn.utils.validation import check_is_fitted

from ...common.caller import warn_caller
from ...common.process import own_threads
from ...common.types import Array
from ...data.design import Design
from ...data.inputs import require_count
from ...data.passes import over_rows
from ...diagnose.explain import named
from ...losses.base import RowLoss
from ...solvers.least_squares import LeastSquares
from ...statement.solution import Solution, Status
from ...statement.statement import Point
from ...statement.terms import RowTerm
from .bootstrap import resampled_fits
from .centring import mean_effects
from .equalities import free_directions
from .fitted import FittedEstimator, weight_names

PENALISED = "the penalty biases the coefficients. Fit with C=float('inf')"
_NOT_KEPT = "the model was fitted without them. Fit it again"
_COLLINEAR = "the columns are collinear or constant. Drop the redundant ones"
_USE_BOOTSTRAP = "coef_table(bootstrap=200, X=X, y=y) estimates them by resampling."
_MOST_WEIGHTS, _FEWEST_RESAMPLES = 2_000, 2


class CoefficientTable(FittedEstimator):
    # The defaults serve models that were saved without these.
    _errors: Array | str = _NOT_KEPT  # of the weights and then the intercept, class by class; or why there are none
    _degrees_of_freedom = np.inf  # of Student's t, which is the normal distribution at infinity

    def coef_table(
        self,
        level: float = 0.95,
        bootstrap: int | None = None,
        X: Any = None,
        y: Any = None,
        *,
        sample_weight: Any = None,
        row_data: Any = None,
    ) -> pd.DataFrame:
        """By name: coefficient, standard error, z (t for least squares), p, and the interval at this level.

        With three or more classes the rows are by class and then by name, and each is a contrast with `classes_[0]`.
        Where the loss, a penalty or a binding constraint makes the statistics invalid they are NaN. A warning then
        says why, and so does `table.attrs["note"]`. `bootstrap` is then the way: so many refits on seeded resamples
        of the fit's own rows give the standard errors and percentile intervals, and no z or p.
        """
        check_is_fitted(self)
        if vars(self).get("_expansion") is not None:
            raise ValueError('Under a kernel no column has a coefficient. Fit with kernel="linear".')
        if not 0 < level < 1:
            raise ValueError(f"level must lie between 0 and 1, not {level!r}.")
        values = np.column_stack([np.atleast_2d(self.coef_), np.atleast_1d(self.intercept_)])
        values = _contrasts(values)
        order = np.arange(-1 if vars(self).get("_has_intercept", self.fit_intercept) else 0, values.shape[1] - 1)
        is_wald = bootstrap is None and not isinstance(self._errors, str)
        errors = np.reshape(self._errors, values.shape) if is_wald else np.full(values.shape, np.nan)
        table = _wald_table(values[:, order].ravel(), errors[:, order].ravel(), self._degrees_of_freedom, level)
        table.index, note = self._table_index(order), ""
        if bootstrap is not None:
            count = require_count("bootstrap", bootstrap, least=_FEWEST_RESAMPLES, alternative="None or ")
            fits = resampled_fits(self, count, X, y, sample_weight, row_data)
            note = _add_percentiles(table, [_contrasts(each)[:, order].ravel() for each in fits], count, level)
        elif isinstance(self._errors, str):
            reason = _NOT_KEPT if self._errors == PENALISED and np.inf == self.C else self._errors
            note = f"Standard errors, p-values and intervals are not valid here: {reason}. {_USE_BOOTSTRAP}"
        if note:
            table.attrs["note"] = note
            warn_caller(note)
        return table

    def _table_index(self, order: Array) -> pd.Index:
        names: list[Hashable] = list(weight_names(self) or range(self.n_features_in_))
        names.append("(intercept)" if "intercept" in names else "intercept")
        index = pd.Index([names[j] for j in order], tupleize_cols=False)
        if np.size(self.intercept_) == 1:
            return index
        codes = np.indices((len(self.classes_) - 1, len(index))).reshape(2, -1)
        return pd.MultiIndex([pd.Index(self.classes_[1:], tupleize_cols=False), index], codes, names=["class", None])


def _contrasts(by_class: Array) -> Array:
    return by_class[1:] - by_class[0] if len(by_class) > 1 else by_class


def _add_percentiles(table: pd.DataFrame, fits: list[Array], count: int, level: float) -> str:
    """Gives a note if some resamples had no model. Those are the extreme ones, so past a few nothing is given."""
    if is_enough := len(fits) >= 0.9 * count:
        draws = pd.DataFrame(fits)  # which skips a level that a resample lacks
        table["std_err"] = draws.std().to_numpy()
        table[["ci_low", "ci_high"]] = draws.quantile([(1 - level) / 2, (1 + level) / 2]).T.to_numpy()
    outcome = "the intervals may be too narrow" if is_enough else "there are no intervals"
    failed = f"{count - len(fits):,} of {count:,} resamples had no model, so {outcome}."
    return f"{failed} Add a penalty, pool rare levels, or loosen the constraints." * (len(fits) < count)


def _wald_table(coefficients: Array, errors: Array, degrees: float, level: float) -> pd.DataFrame:
    with np.errstate(divide="ignore", invalid="ignore"):  # an exact fit has errors of 0
        ratio = coefficients / errors
    if degrees == np.inf:
        name, tail, reach = "z", ndtr(-np.abs(ratio)), ndtri((1 + level) / 2) * errors
    else:
        name, tail, reach = "t", stdtr(degrees, -np.abs(ratio)), stdtrit(degrees, (1 + level) / 2) * errors
    columns = {"coef": coefficients, "std_err": errors, name: ratio, "p": 2 * tail}
    return pd.DataFrame(columns | {"ci_low": coefficients - reach, "ci_high": coefficients + reach})


def table_attributes(solution: Solution, is_penalised: bool = False, class_weight: object = None) -> dict[str, Any]:
    """What `coef_table` needs of a fit, since the rows are not kept. Row weights count as repeats."""
    assert solution._point is not None
    loss = solution._point.statement.losses[0].loss
    if not loss._is_likelihood:
        found: Any = f"they are not computed for the loss {loss.name!r}"
    elif is_penalised:
        found = PENALISED
    elif isinstance(free := _free_or_reason(solution, solution._point, class_weight), str):
        found = free
    else:
        with own_threads():
            found = _errors_or_reason(solution, solution._point, loss, free)
    errors, degrees = (found, np.nan) if isinstance(found, str) else found
    return {"_errors": errors, "_degrees_of_freedom": degrees if loss._is_gaussian else np.inf}


def _free_or_reason(solution: Solution, point: Point, class_weight: object) -> Array | str | None:
    """A basis of the moves that equalities allow, or None if none binds; or why there are no standard errors."""
    if len(point.w) > _MOST_WEIGHTS:
        return f"they are computed for at most {_MOST_WEIGHTS:,} weights"
    binding = [name for name, standing in solution._standings.items() if standing.binding]
    free = free_directions(point, binding) if binding else None
    if isinstance(free, list):
        names = named(point.statement.descriptions, free)
        return f"the constraint {names} binds, so the estimates are not asymptotically normal"
    if class_weight is not None:
        return "class_weight makes the objective something other than the likelihood"
    if solution.status is not Status.OPTIMAL:
        return f"the fit is {solution.status}, not optimal"
    if not len(means := mean_effects(point)):
        return free
    # A column's levels are collinear with the intercept. What is estimated is each one's distance from their mean.
    design = point.statement.data.design
    moves = np.eye(design.size) if free is None else free
    return moves @ null_space(means / np.append(design.scale, 1.0)[: design.size] @ moves)


def _errors_or_reason(solution: Solution, point: Point, loss: RowLoss, free: Array | None) -> tuple[Array, float] | str:
    """With the residual degrees of freedom. What equalities fix is not estimated, and gets NaN."""
    data = point.statement.data
    design, n_contrasts = data.given.design, data.width
    if free is None and data.given.n_rows < design.size:
        return "there are fewer rows than coefficients"
    if free is None and solution.solver.startswith(LeastSquares.name) and solution._state is not None:
        # That method has factored the same matrix, and a second Gram matrix would add half to the fit's time.
        (root, count), pearson, is_fixed = solution._state, solution.objective, np.zeros(design.size, bool)
        if root.shape[1] < design.size:
            return _COLLINEAR
    else:
        term = point.statement.losses[0].terms(data)[0]
        information, pearson, count = over_rows(_sums, data.design, term, point.scores, loss)
        if n_contrasts > 1:
            information, free = _of_contrasts(information, free, data.design.shifts)
        is_fixed = np.zeros(len(information), bool) if free is None else np.linalg.norm(free, axis=1) < 1e-12
        if free is not None:
            free = np.where(is_fixed[:, None], 0.0, free)
            if data.design.intercept:  # the information is about the centred intercept
                free[-1] += (design.center / design.scale) @ free[:-1]
        if (root := _inverse_root(information, free)) is None:
            return _COLLINEAR
    degrees = float(count) - root.shape[1]
    if loss._has_dispersion and degrees <= 0:
        return "the dispersion needs more rows than coefficients. A sample weight counts as that many rows"
    if n_contrasts > 1:
        sizes = np.linalg.norm(root, axis=1) / np.delete(data.design.scale, data.design.shifts[:, 0])
    else:
        of_weights = root[: design.n_features] / design.scale[:, None]
        of_intercept = root[design.n_features :] - design.center @ of_weights
        sizes = np.append(np.linalg.norm(of_weights, axis=1), np.linalg.norm(of_intercept, axis=1))
    errors = np.full((design.n_features + 1, n_contrasts), np.nan)
    errors[: design.size] = np.where(is_fixed, np.nan, sizes).reshape(design.size, n_contrasts)
    return errors.T.ravel() * (np.sqrt(pearson / degrees) if loss._has_dispersion else 1.0), degrees


def _sums(design: Design, term: RowTerm, scores: Array, loss: RowLoss) -> tuple[Array, float, float]:
    """Fisher's information at a dispersion of 1, Pearson's statistic, and the number of rows."""
    arguments, pearson = term.arguments(scores), 0.0
    expected = loss._expected_curvature(arguments, term.target)
    weights = term.weights[: expected.shape[-1]]
    if loss._has_dispersion:
        with np.errstate(all="ignore"):  # a row of weight 0 may have any score
            squares = term.loss.derivative(arguments, term.target) ** 2 / expected
            pearson = float(np.sum(weights * squares, where=(weights > 0) & (expected > 0)))
    return design.hessian([weights * expected], np.inf)[0], pearson, float(weights.sum())


def _of_contrasts(information: Array, free: Array | None, by_class: Array) -> tuple[Array, Array | None]:
    """Both over each weight less the first class's. A shift of all classes changes nothing, so that one is held."""
    others = by_class[:, 1:].ravel()
    if free is not None:
        moves = (free[by_class[:, 1:]] - free[by_class[:, :1]]).reshape(len(others), free.shape[1])
        vectors, sizes, _ = np.linalg.svd(moves, full_matrices=False)
        free = vectors[:, sizes > 1e-9]
    return information[np.ix_(others, others)], free


def _inverse_root(information: Array, free: Array | None) -> Array | None:
    """R such that R @ R.T is the inverse, within the span of `free`; None if there is no inverse."""
    if free is not None:
        if not free.size:
            return free
        free = np.linalg.qr(free)[0]
        information = free.T @ information @ free
    factor, has_failed = dpotrf(information)
    if has_failed or not dpocon(factor, np.linalg.norm(information, 1))[0] > 1e-13:
        return None
    root = dtrtri(factor, overwrite_c=True)[0]
    return root if free is None else free @ root

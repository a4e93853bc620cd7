"""A fitted model and its program on given rows, which may or may not be those of the fit."""

from __future__ import annotations

import copy
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ...common.errors import listing
from ...data import inputs
from ...data.intake import NumberedLabels
from ...program.builder import Program
from ...statement.statement import Point
from ...statement.terms import Used, WholeWeights


def labels_like_fit(model: Any, y: Any) -> Any:
    """With the classes in the model's order. The command line puts the positive one last, however they sort."""
    if not hasattr(model, "classes_"):
        return y
    labels = inputs.as_column(y)
    positions = inputs.class_positions(inputs.label_array(labels, len(labels)), model.classes_)
    if (positions < 0).any() or len(np.unique(positions)) < len(model.classes_):
        raise ValueError(
            f"y has the labels {listing(dict.fromkeys(inputs.plain_labels(labels)), 6)}, and the model's classes are "
            f"{listing(inputs.plain_labels(model.classes_), 6)}. Pass rows of each of those, and of no other."
        )
    return NumberedLabels(positions, model.classes_)


def columns_like_fit(model: Any, X: Any) -> Any:
    """As `fit` took them: a model of the command line's may have been given the encoded ones."""
    check_is_fitted(model)
    return model._as_fitted(X) if model._terms is None else model._table(X)


def with_fitted_terms(model: Any) -> Any:
    """A copy whose programs keep the bins, knots and categories of this fit."""
    kept = copy.copy(model)
    kept.features = model._terms
    return kept


def program_on(model: Any, X: Any, y: Any, sample_weight: Any, row_data: Any) -> Program:
    inputs.warn_if_misaligned(X=X, y=y)
    X = columns_like_fit(model, X)
    return with_fitted_terms(model).program(X, labels_like_fit(model, y), sample_weight, row_data)


def model_point(model: Any, p: Program) -> Point:
    """Under a kernel only the scores are known, and w is NaN. The user's own variables have no values."""
    statement, data = p._statement(), p._data
    if not hasattr(model, "coef_"):
        return Point(statement, np.full(1, np.nan), float(model.intercept_[0]), model._scores(data.X), {})
    if len(b := np.atleast_1d(model.intercept_)) > 1:
        w = np.append(model.coef_.T, b)[: statement.data.n_features]
        return Point(statement, w, 0.0, statement.data.design.raw @ w, {})
    w = model.coef_.ravel()
    point = Point(statement, w, float(b[0]), data.X @ w + b[0], {})
    w = 1.0 * getattr(model, "points_", w)  # which are a card's w
    others = {each.id: np.round(w) for each in statement.parts(WholeWeights)}
    return replace(point, w=w, others=others | {each.id: 1.0 * data.in_use(w) for each in statement.parts(Used)})


def are_of_the_fit(model: Any, p: Program) -> bool:
    """Whether these are the model's training rows. Raises if they are, but with other labels, weights or settings."""
    digest, is_alike = vars(model).get("_digest"), _gives_its_objective(model, p)
    if digest is None:  # an older release kept none
        return bool(is_alike)
    if (are_its := bool(np.allclose(digest, p._data.digest, rtol=1e-10, atol=0))) and is_alike is False:
        raise ValueError(
            "X is that of the fit, but does not give its objective. Pass the same y, and any sample_weight and "
            "row_data. If a parameter has changed since, fit again."
        )
    return are_its


def _gives_its_objective(model: Any, p: Program) -> bool | None:
    """None where that cannot be worked out, or would tell nothing of the rows."""
    solution, statement = model.solution_, p._statement()
    if solution.w is None or not statement.losses or any(atom.loss._counts_errors for atom in statement.losses):
        return None
    point = model_point(model, p)
    if not is_known(point, statement.cost):
        return None
    if solution.w.ndim > 1:  # before centring, which changes a penalty
        point = replace(point, w=np.append(solution.w, solution.b)[: len(point.w)])
    elif not hasattr(model, "points_"):
        point = replace(point, w=solution.w, b=solution.b)
    return bool(np.isclose(point.value(statement.objective), solution.objective, rtol=1e-5, atol=1e-9))


def is_known(point: Point, node: Any) -> bool:
    """Whether the point has a value for each variable of the expression or constraint."""
    return all(v is point.statement.w or v is point.statement.b or v.id in point.others for v in node.variables())

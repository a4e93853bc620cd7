"""The weights of one model against their bounds, and of many along a path of C."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from .. import constraints
from ..common.types import Array
from ..compile.lower import Forms
from ..data.encoding import libsvm_indices
from ..models.estimator.fitted import weight_names
from ..program.builder import Program
from .canvas import AS_TEXT, BLUE, GREY, INK, ORANGE, axes, label, legend, legend_above

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_FAINT = 200  # unnamed lines in a path


def weights(
    model: Any, X: Any = None, y: Any = None, *, row_data: Any = None, top: int = 20, ax: Axes | None = None
) -> Axes:
    """A bar for each weight, with its bounds. Past `top`, the largest, and up to half that are held at a bound.

    `Sign` and `Bounds` are read from the model. Bounds written by hand need the data of the fit: pass X and y.
    With three or more classes, a column has a bar for each.
    """
    if isinstance(model, Pipeline):
        model, X = model[-1], model[:-1].transform(X) if X is not None and len(model) > 1 else X
    names, w = _named_weights(model)
    low, high, is_complete = _limits(model, X, y, row_data)
    held = np.isclose(w, low, 1e-6, 1e-9 * np.abs(w).max()) | np.isclose(w, high, 1e-6, 1e-9 * np.abs(w).max())
    order = _largest_first(np.abs(w), top)
    first = order[held[order]][: top // 2]
    shown = order[np.isin(order, np.concatenate([first, order[~np.isin(order, first)][: top - len(first)]]))]

    ax, places = axes(ax, 1.6 + 0.25 * len(shown)), np.arange(len(shown))
    ax.use_sticky_edges = False  # or a bound of 0 would sit on the frame
    ax.barh(places, w[shown], 0.6, color=np.where(w[shown] > 0, ORANGE, BLUE))
    ax.axvline(0, color=GREY, linewidth=0.8)
    entries: list[tuple[Any, str]] = []
    for name, limit, marker in (("lower bound", low[shown], 5), ("upper bound", high[shown], 4)):
        # A far bound, which plays no part, would flatten the bars.
        if (near := np.abs(limit) <= 10 * (np.abs(w).max() or 1.0)).any():
            entries.append((ax.plot(limit[near], places[near], " ", marker=marker, color=INK, label=name)[0], name))
    if held[shown].any():
        rings = ax.scatter(w[shown][held[shown]], places[held[shown]], 200, facecolors="none", edgecolors=INK)
        entries.append((rings, "at its bound"))
    ax.set_yticks(places, [_title(names[j]) for j in shown], **AS_TEXT)
    ax.set_ylim(len(shown) - 0.3, -0.7)
    ax.locator_params(axis="x", nbins=5)
    what = " columns" * (len(np.atleast_2d(model.coef_)) == 1)
    heading = "weight" if len(shown) == len(w) else f"weight ({len(shown)} of {len(w):,}{what})"
    ax.set_xlabel(heading if is_complete else f"{heading}\n(pass X and y to draw bounds written by hand)")
    if entries:
        legend_above(ax, entries)
    return ax


def regularization_path(models: Iterable[Any], *, top: int = 10, ax: Axes | None = None) -> Axes:
    """Each weight against C, from the list that `dl.regularization_path` gives. The `top` largest are named."""
    path = list(models) if isinstance(models, Iterable) else []
    if not path or not all(hasattr(model, "C") for model in path):
        raise ValueError("Pass a list of fitted models that have a C, as dl.regularization_path gives.")
    path.sort(key=lambda model: model.C)
    names, columns = zip(*map(_named_weights, path), strict=True)
    if any(each != names[0] for each in names):
        raise ValueError("These models were fitted on different columns. Pass the models of one path.")
    Cs, W = np.array([model.C for model in path], dtype=float), np.array(columns)
    order, ax = _largest_first(np.abs(W).max(axis=0), top), axes(ax)
    finite = np.isfinite(Cs)
    places = np.where(finite, Cs, 10 * Cs[finite].max(initial=0) or 1.0)
    if len(rest := order[top : top + _MOST_FAINT]):
        ax.plot(places, W[:, rest], color=GREY, linewidth=0.5, alpha=0.4)
    entries = [(ax.plot(places, W[:, j], marker=".")[0], _title(names[0][j])) for j in order[:top]]
    ax.set(xscale="log", xlabel="C" if finite.all() else "C (the last point is C = ∞)", ylabel="weight")
    legend(ax, entries, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return ax


class _OfClass(NamedTuple):
    column: Any
    of_class: Any


def _title(name: Any) -> str:
    """Each part is shortened by itself, so that a long column's name never hides the class."""
    return f"{label(name.column, 18)}: {label(name.of_class, 12)}" if isinstance(name, _OfClass) else label(name)


def _named_weights(model: Any) -> tuple[Sequence[Any], Array]:
    """With three or more classes, all of one column's weights, and then the next column's."""
    check_is_fitted(model)
    W, classes = np.atleast_2d(getattr(model, "coef_", np.zeros((0, 0)))), getattr(model, "classes_", ())
    is_by_class = len(W) == len(classes) > 2 and not hasattr(model, "n_support_")  # SVC's rows are pairs of classes
    if len(W) != 1 and not is_by_class:
        raise ValueError(
            f"This {type(model).__name__} has no weight for each column, or for each column and class. Pass a "
            "regression of one target, or a linear classifier with no kernel."
        )
    names = weight_names(model) or libsvm_indices(model) or range(W.shape[1])
    return [_OfClass(name, each) for name in names for each in classes] if is_by_class else names, W.T.ravel()


def _largest_first(sizes: Array, top: int) -> Array:
    if not isinstance(top, Integral) or top < 1:
        raise ValueError(f"top must be a whole number, at least 1, not {top!r}.")
    return np.argsort(-sizes, kind="stable")


def _limits(model: Any, X: Any, y: Any, row_data: Any) -> tuple[Array, Array, bool]:
    """Each weight's lowest and highest allowed value, and whether every constraint could be read."""
    rules = getattr(model, "constraints", None) or []
    rules = (
        list(rules.values()) if isinstance(rules, Mapping) else rules if isinstance(rules, list | tuple) else [rules]
    )
    is_complete = all(type(rule) in vars(constraints).values() for rule in rules) and not hasattr(model, "build")
    W = np.atleast_2d(model.coef_).T
    low, high = np.full(W.shape, -np.inf), np.full(W.shape, np.inf)
    if X is not None and not is_complete:
        model._features(X)
        low, high = (each[: W.size].reshape(W.shape) for each in _box(model.program(X, y, row_data=row_data)))
        is_complete = True
    simple = [rule for rule in rules if isinstance(rule, constraints.Sign | constraints.Bounds)]
    for of_class in {rule.of_class for rule in simple}:
        blank, columns = np.zeros((1, len(W))), weight_names(model)
        p = Program(pd.DataFrame(blank, columns=columns) if columns else blank)
        p.minimize(p.penalty())
        p.subject_to([replace(rule, of_class=None) for rule in simple if rule.of_class == of_class])
        (floors, ceilings), k = _box(p), 0
        if W.shape[1] > 1:  # the rule is about the weight less the classes' mean
            k, floors, ceilings = (
                list(model.classes_).index(of_class),
                floors + W.mean(axis=1),
                ceilings + W.mean(axis=1),
            )
        elif of_class is not None and of_class == model.classes_[0]:
            floors, ceilings = -ceilings, -floors
        low[:, k], high[:, k] = np.maximum(low[:, k], floors), np.minimum(high[:, k], ceilings)
    return low.ravel(), high.ravel(), is_complete


def _box(p: Program) -> Array:
    return np.array(Forms(p._statement()).compact.weight_limits())

"""Features and two-class labels, from a file or one of scikit-learn's bundled sets."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from sklearn import datasets

from ..core.errors import listing, unknown_name
from .columns import as_categories, encoded, folded
from .tables import Dialect, read_table

BUNDLED = ("breast_cancer", "iris", "wine", "digits")


@dataclass(frozen=True)
class Examples:
    X: pd.DataFrame
    is_positive: pd.Series
    description: str


def named(what: str, name: str, known: Iterable[str]) -> str:
    """The one of `known` that the user means, whatever its letter case."""
    choices = list(known)
    matches = [name] if name in choices else [choice for choice in choices if folded(choice) == folded(name)]
    if len(matches) != 1:
        raise unknown_name(what, name, choices)
    return matches[0]


def load_examples(
    path: Path, dialect: Dialect, target: str | None, positive_class: str | None, drop: list[str]
) -> Examples:
    if path.exists() or path.suffix:
        table = read_table(path, dialect)
    else:
        bunch = getattr(datasets, f"load_{named('file or data set', str(path), BUNDLED)}")(as_frame=True)
        table = bunch.frame.assign(target=bunch.target_names[bunch.target])
        if positive_class is None and len(bunch.target_names) > 2:
            positive_class = str(bunch.target_names[0])
    table = table.drop(columns=[named("column", name, table.columns) for name in drop])
    if table.shape[1] < 2:
        raise ValueError("A column of labels and at least one feature are needed. Drop fewer columns.")
    target = table.columns[-1] if target is None else named("column", target, table.columns)
    labels = as_categories(table.pop(target))
    classes = sorted(labels.unique(), key=folded)
    if len(classes) == 1 or (len(classes) > 2 and positive_class is None):
        raise ValueError(
            f"Column {target!r} has {len(classes):,} class{'es' * (len(classes) > 1)} ({listing(classes, 6)}), but two "
            "are needed. Choose the labels with --target, or one class against the rest with --positive-class."
        )
    positive = classes[1] if positive_class is None else named("class", positive_class, classes)
    X = encoded(table, dialect.decimal)
    description = f"{len(X):,} rows, {X.shape[1]:,} features; positive class: {target} = {positive}"
    return Examples(X, labels == positive, description)

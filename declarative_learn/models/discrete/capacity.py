"""Upper bounds on the VC dimension of the library's learners, and Vapnik's bound on the risk."""

from __future__ import annotations

import math
from itertools import count
from typing import Any

from sklearn.pipeline import Pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from ...data.kernels import Linear, Polynomial
from ..custom import ProgramClassifier
from ..linear import LinearClassifier
from ..logistic import LogisticRegression
from ..perceptron import Perceptron
from ..separator import LinearSeparator
from ..svm import HardMarginSVM, SoftMarginSVM
from .rule import levels, require_kind
from .rules import RuleClassifier
from .tree import OptimalTree, require_depth

_LINEAR = (
    HardMarginSVM,
    SoftMarginSVM,
    LinearClassifier,
    LinearSeparator,
    LogisticRegression,
    Perceptron,
    ProgramClassifier,
)


def capacity_term(dimension: float, n_rows: float, risk: float) -> float:
    """With probability 1 - `risk`, no model of the class has a true error further above its training error."""
    h = min(dimension, 2 * n_rows)  # Sauer's lemma holds up to here, where it already allows every labelling
    return math.sqrt((h * (math.log(2 * n_rows / h) + 1) + math.log(4 / risk)) / n_rows)


def vc_dimension(model: Any, X: Any) -> int | None:
    """At least the VC dimension of the model's class on the columns of the matrix X; None if that is not known."""
    d, is_centred = X.shape[1], False
    if isinstance(model, Pipeline):
        *steps, model = (step for _, step in model.steps)
        for step in steps:
            if type(step) is PolynomialFeatures:
                d = PolynomialFeatures(**step.get_params()).fit([[0.0] * d]).n_output_features_
            elif type(step) is StandardScaler and not isinstance(model, RuleClassifier | OptimalTree):
                is_centred = True
            else:
                return None
        if is_centred and not _has_all_terms(steps):
            return None
    if type(model) is RuleClassifier:
        return _of_rules(model.kind, d, min(model._most_features(d), d))
    if type(model) is OptimalTree:
        return _of_trees(d, require_depth(model.max_depth))
    if type(model) not in _LINEAR:
        return None
    kernel, intercept = model._kernel(X), bool(model.fit_intercept) or is_centred
    if kernel is None or isinstance(kernel, Linear):
        return d + intercept
    if not isinstance(kernel, Polynomial):
        return None
    if kernel.coef0 or is_centred:
        return math.comb(d + kernel.degree, d)
    return math.comb(d + kernel.degree - 1, d - 1) + intercept


def _has_all_terms(steps: list[Any]) -> bool:
    """A shift by the sample's mean brings in lower terms, which must be in the class already."""
    return all(isinstance(step.degree, int) for step in steps if type(step) is PolynomialFeatures)


def _of_rules(kind: str, d: int, most_features: int) -> int:
    """To shatter h points takes 2^h rules. A rule is also a half-space."""
    require_kind(kind)
    n_rules = sum(math.comb(d, n) * len(levels(kind, n)) for n in range(most_features + 1))
    return max(min(n_rules.bit_length() - 1, d + 1), 1)


def _of_trees(d: int, depth: int) -> int:
    """On h points each split has at most d·h outcomes and each leaf two, and to shatter them takes 2^h trees."""
    leaves = 2**depth
    return next(h for h in count(leaves + 1) if h > leaves + (leaves - 1) * math.log2(d * h)) - 1

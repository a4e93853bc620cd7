"""From the options of `fit` to an estimator, and to what it needs of the target."""

from __future__ import annotations

from typing import Any

from .. import losses
from ..common.errors import unknown_name
from ..losses.base import OF_TARGETS, RowLoss
from ..models.logistic import LogisticRegression
from ..models.perceptron import Perceptron
from ..models.regression import LinearRegression
from ..models.risk_score import RiskScore
from ..models.separator import LinearSeparator
from ..models.svm import HardMarginSVM, SoftMarginSVM
from ..review.measures import loss_of
from .choices import LOSSES, Model
from .target import Labels, Numbers, Target

_KINDS = LinearSeparator, HardMarginSVM, SoftMarginSVM, LogisticRegression, Perceptron, LinearRegression, RiskScore
ESTIMATORS = dict(zip(Model, _KINDS, strict=True))
_WITH_PARAMETER = {kind.name: kind for kind in (getattr(losses, name) for name in losses.__all__)}


def estimator(model: Model | None, **options: Any) -> Any:
    """An option that the model would ignore is refused."""
    given = {name: value for name, value in options.items() if value is not None}
    model = model or (Model.REGRESSION if "loss" in given else Model.LOGISTIC)
    for name in given:
        if model not in (takers := [each for each, kind in ESTIMATORS.items() if name in kind().get_params()]):
            option = name.replace("_", "-")
            raise ValueError(f"--model {model} takes no --{option}. Those that do: {', '.join(takers)}.")
    for name, kernels in {"gamma": ("poly", "rbf", "sigmoid"), "degree": ("poly",)}.items():
        if name in given and given.get("kernel") not in kernels:
            raise ValueError(f"--{name} needs --kernel {' or '.join(kernels)}.")
    if "loss" in given:
        given["loss"] = _loss(given["loss"])
    return ESTIMATORS[model](**given)


def _loss(text: str) -> str | RowLoss:
    """From a name, and any parameter after a colon."""
    spelt, colon, parameter = text.partition(":")
    if (name := spelt.lower().replace("-", "_")) in OF_TARGETS:
        if colon:
            raise ValueError(f"--loss {spelt} has no parameter. Leave out {colon + parameter!r}.")
        return name
    if name not in _WITH_PARAMETER:
        raise ValueError(f"{unknown_name('loss', spelt, LOSSES)} They are for regression; --model picks a classifier.")
    try:
        numbers = [float(parameter)] if colon else []
    except ValueError:
        raise ValueError(f"In --loss {text}, a number must follow the colon, as in quantile:0.9.") from None
    try:
        return _WITH_PARAMETER[name](*numbers)
    except ValueError as error:
        raise ValueError(f"In --loss {text}, {error}") from error


def target_for(model: Any, column: str | None, positive_class: str | None, all_classes: bool, on_dask: bool) -> Target:
    if (loss := loss_of(model)) is not None:
        if all_classes or positive_class is not None:
            raise ValueError("A regression has no classes. Leave out --positive-class and --all-classes.")
        return Numbers(column, loss, model.offset)
    if all_classes and positive_class is not None:
        raise ValueError("--positive-class makes two classes, and --all-classes keeps them all. Give only one.")
    two_only = None
    if isinstance(model, RiskScore):
        two_only = "A risk score takes only two."
    elif not model._takes_many_classes():
        two_only = "A kernel takes only two: for more, leave out --kernel."
    elif on_dask:
        two_only = "Dask takes only two: for more, give one file and no --scheduler."
    return Labels(column, positive_class, all_classes, two_only)

"""`save` and `load`: the file around a model, with its version and checksum."""

from __future__ import annotations

import hashlib
import json
import os
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ..common.files import write_atomically
from .decode import UnknownKind, decoded
from .encode import encoded
from .kinds import ESTIMATORS
from .without_rows import without_rows

_FORMAT, _VERSION = "declarative_learn model", 1


def _checksum(model: Any) -> str:
    """Of the content, so that spacing, key order and line ends are free to change."""
    return hashlib.sha256(json.dumps(model, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def save(estimator: Any, path: str | os.PathLike[str], *, rows: bool = True) -> None:
    """Write a fitted estimator as JSON. Of hand-written constraints, only the names are kept.

    With `rows=False` the results for each training row are left out. The model predicts the same.
    """
    if not isinstance(rows, bool | np.bool_):
        raise ValueError(f"rows must be True or False, not {rows!r}.")
    if isinstance(estimator, str | os.PathLike):
        raise ValueError("The estimator comes first: save(estimator, path).")
    if type(estimator) not in ESTIMATORS.values():
        raise ValueError(
            f"save(estimator, path) takes one of this library's own estimators, not {type(estimator).__name__}. "
            "For a Pipeline, a wrapper or a subclass, save the fitted estimator inside it, or use pickle."
        )
    check_is_fitted(estimator)
    model = encoded(estimator if rows else without_rows(estimator))
    head = {"format": _FORMAT, "version": _VERSION, "written_by": version("declarative-learn")}
    write_atomically(path, json.dumps({**head, "sha256": _checksum(model), "model": model}, allow_nan=False) + "\n")


def load(path: str | os.PathLike[str]) -> Any:
    """The estimator that `save` wrote. Loading runs no code from the file."""
    name, cure = repr(os.fspath(path)), "Restore it from a copy, or fit and save the model again."
    try:
        content = json.loads(Path(path).read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{name} is damaged, or is not a saved model: it is not JSON ({error}). {cure}") from error
    if not isinstance(content, dict) or content.get("format") != _FORMAT:
        raise ValueError(f"{name} is not a saved model. Give a file written by dl.save or `declarative-learn fit`.")
    found = content.get("version")
    if isinstance(found, int) and found > _VERSION:
        raise ValueError(
            f"{name} has format version {found}, which is newer than this release reads ({_VERSION}). "
            "Upgrade declarative-learn."
        )
    if found != _VERSION or content.get("sha256") != _checksum(content.get("model")):
        raise ValueError(f"{name} is damaged or was edited: its version or its checksum is wrong. {cure}")
    try:
        model = decoded(content["model"])
        check_is_fitted(model)
    except UnknownKind as error:
        raise ValueError(
            f"{name} holds a {str(error)!r}, which is newer than this release. Upgrade declarative-learn."
        ) from error
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        raise ValueError(f"{name} is damaged ({type(error).__name__}: {error}). {cure}") from error
    return model

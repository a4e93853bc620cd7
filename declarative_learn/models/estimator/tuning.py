"""The parameters of constraints, the loss and the terms, as parameters of their estimator.

One constraint's are `constraints__rate`; in a list, `constraints__0__rate`; in a dict, `constraints__name__rate`.
A loss's is `loss__q`, and a term's `features__age__max_bins`.
Setting one gives the estimator new objects, since the user's may be shared with others.
"""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Mapping
from typing import Any, Self

from ...common.errors import unknown_name
from ...common.hand_written import HandWritten

_HOLDERS = "constraints", "loss", "features"


class _Parameters(dict[str, Any]):
    """The constraints' parameters can be looked up but are not listed, so that `Model(**m.get_params())` works."""

    def _nested(self) -> dict[str, Any]:
        return {key: part for name in _HOLDERS for key, part in _parameters(self.get(name), f"{name}__").items()}

    def __missing__(self, key: str) -> Any:
        return self._nested()[key]

    def __contains__(self, key: object) -> bool:
        return super().__contains__(key) or key in self._nested()


class TunableConstraints:
    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters. With `deep`, a name such as `constraints__max_gap` can be looked up too."""
        params = super().get_params(deep=deep)  # type: ignore[misc]
        return _Parameters(params) if deep else params

    def set_params(self, **params: Any) -> Self:
        """Set parameters, such as `C` or `constraints__max_gap`. The constraints that were passed stay unchanged."""
        for name in _HOLDERS:
            if nested := {key: params.pop(key) for key in list(params) if key.startswith(f"{name}__")}:
                params[name] = _changed(params.get(name, vars(self).get(name)), f"{name}__", nested)
        return super().set_params(**params)  # type: ignore[misc]


def _parts(holder: Any) -> dict[Any, Any]:
    """The members of a container, or the parameters of one constraint."""
    if isinstance(holder, Mapping):
        return dict(holder)
    if isinstance(holder, list | tuple):
        return dict(enumerate(holder))
    if isinstance(holder, type | HandWritten):
        return {}
    if hasattr(holder, "get_params"):
        return holder.get_params()
    if dataclasses.is_dataclass(holder):
        return {field.name: getattr(holder, field.name) for field in dataclasses.fields(holder) if field.init}
    return {}


def _is_container(holder: Any) -> bool:
    return isinstance(holder, Mapping | list | tuple)


def _parameters(holder: Any, prefix: str) -> dict[str, Any]:
    found = {}
    for name, part in _parts(holder).items():
        found[f"{prefix}{name}"] = part
        if _is_container(holder):
            found |= _parameters(part, f"{prefix}{name}__")
    return found


def _changed(holder: Any, prefix: str, wanted: dict[str, Any]) -> Any:
    """A copy with the wanted values. Whole members are replaced first, as the steps of a Pipeline are."""
    old, left = _parts(holder), dict(wanted)
    new = {name: left.pop(f"{prefix}{name}", part) for name, part in old.items()}
    if _is_container(holder):
        for name in sorted(new, key=lambda name: -len(str(name))):  # a member "a__b" is no parameter of "a"
            start = f"{prefix}{name}__"
            if own := {key: left.pop(key) for key in list(left) if key.startswith(start)}:
                new[name] = _changed(new[name], start, own)
    if left:
        key, known = next(iter(left)), _parameters(holder, prefix)
        if not known:
            raise ValueError(
                f"Invalid parameter {key!r}: {prefix[:-2]} is {holder!r}, which has no parameters. Use a ready-made "
                f"one or a dataclass, or search over whole values of {prefix[:-2]!r}."
            )
        raise ValueError(f"Invalid parameter. {unknown_name('parameter', key, known)}")
    if not (changes := {name: part for name, part in new.items() if part is not old[name]}):
        return holder
    if isinstance(holder, Mapping):
        return new
    if isinstance(holder, list | tuple):
        return list(new.values()) if isinstance(holder, list) else tuple(new.values())
    if hasattr(holder, "get_params"):
        (holder := copy.deepcopy(holder)).set_params(**changes)
        return holder
    return dataclasses.replace(holder, **changes)

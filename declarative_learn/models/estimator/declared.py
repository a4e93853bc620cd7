"""Estimators declare their parameters as a dataclass does its fields."""

from dataclasses import dataclass
from typing import Any, TypeVar, dataclass_transform

_Class = TypeVar("_Class", bound=type)


@dataclass_transform(eq_default=False)
def declared(cls: _Class) -> _Class:
    """Give the class the `__init__` that stores its annotated parameters, and those of its bases.

    A default also serves an old pickle that lacks the parameter. The class itself is no dataclass, since Dask would
    then take two fits with equal parameters for the same model.
    """
    own = vars(cls).get("__annotations__", {})
    body = {
        name: value for name, value in vars(cls).items() if name in own or name in ("__annotations__", "__module__")
    }
    fields: Any = dataclass(eq=False, repr=False)(type(cls.__name__, (getattr(cls, "_fields", object),), body))
    cls._fields, cls.__init__ = fields, fields.__init__  # type: ignore[attr-defined, misc]
    return cls

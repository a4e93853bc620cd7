"""Share a process with the user's threads and forks."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from functools import wraps
from typing import Any, Generic, ParamSpec, TypeVar, overload

P = ParamSpec("P")
T = TypeVar("T")


alone = threading.RLock()  # a late import must not be under way at a fork
_locks: list[Any] = [alone]


def one_at_a_time(function: Callable[P, T]) -> Callable[P, T]:
    """scikit-learn and pandas swap the warning filters out and back in. Two threads at once would spoil them."""

    @wraps(function)
    def locked(*arguments: P.args, **named: P.kwargs) -> T:
        with alone:
            return function(*arguments, **named)

    return locked


def held_across_forks(lock: T) -> T:
    """A fork waits for this lock. A child would otherwise inherit it held, by a thread that it does not have."""
    with alone:
        _locks.append(lock)
    return lock


def in_forked_child(reset: Callable[[], None]) -> None:
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=reset)


def _acquire_all() -> None:
    for lock in _locks:
        lock.acquire()


def _release_all() -> None:
    for lock in reversed(_locks):
        lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_acquire_all, after_in_parent=_release_all, after_in_child=_release_all)


class cached_property(Generic[T]):
    """Python 3.11's own holds one lock for all instances, which stalls other threads and outlives a fork."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute, self.__doc__ = compute, compute.__doc__

    @overload
    def __get__(self, instance: None, owner: type | None = None) -> cached_property[T]: ...

    @overload
    def __get__(self, instance: object, owner: type | None = None) -> T: ...

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else vars(instance).setdefault(self._compute.__name__, self._compute(instance))

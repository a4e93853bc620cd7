"""Share a process with the user's threads and forks, and work on blocks of rows in as many threads as BLAS is allowed.

Meanwhile BLAS itself keeps to one. On the small products of a solve its threads cost more than they give, and
NumPy's pool and SciPy's spin against each other.
"""

from __future__ import annotations

import math
import os
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import wraps
from typing import Any, Generic, ParamSpec, TypeVar, overload

import numpy as np
from threadpoolctl import ThreadpoolController

from .types import Array

P = ParamSpec("P")
T = TypeVar("T")


alone = threading.RLock()  # a late import must not be under way at a fork
_locks: list[Any] = [alone]

BLOCK_CELLS = 1 << 19  # a block and its weighted copy stay in cache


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


class _Blas:
    """Its thread count belongs to the process: the first caller lowers it, and the last puts it back."""

    def __init__(self) -> None:
        self._lock, self._allowed = held_across_forks(threading.Lock()), 1
        self._callers: list[int] = []  # a thread's id for each
        self._pool: ThreadPoolExecutor | None = None
        in_forked_child(self._forget_other_threads)

    @cached_property
    def _libraries(self) -> tuple[list[Any], ThreadpoolController]:
        """The BLAS libraries that have threads (SCS brings one without), and a controller that selects no library."""
        found = ThreadpoolController().select(user_api="blas")
        threaded = [each for each in found.lib_controllers if getattr(each, "threading_layer", "") != "disabled"]
        return threaded, found.select(user_api="none")

    @contextmanager
    def borrowed(self) -> Iterator[int]:
        with self._lock:
            if not self._callers:
                self._counts = [each.num_threads for each in self._libraries[0]]
                self._allowed = min(self._counts, default=1)
                self._set([1] * len(self._counts))
            self._callers.append(threading.get_ident())
        try:
            yield self._allowed
        finally:
            with self._lock:
                self._callers.remove(threading.get_ident())
                if not self._callers:
                    self._set(self._counts)
                    if self._pool is not None:
                        self._pool.shutdown(wait=False)
                    self._pool = None

    def helper(self, work: Callable[[], None]) -> Future[None]:
        """Start the work in another thread. The caller must have borrowed the threads."""
        with self._lock:
            self._pool = self._pool or ThreadPoolExecutor(self._allowed - 1)
            return self._pool.submit(work)

    def _set(self, counts: list[int]) -> None:
        threaded, none = self._libraries
        # threadpoolctl heeds only the thread that last set OpenBLAS's count, until that thread leaves a `with`.
        with none.limit():
            for library, count in zip(threaded, counts, strict=True):
                library.set_num_threads(count)

    def _forget_other_threads(self) -> None:
        self._pool = None
        if self._callers:
            self._callers = [each for each in self._callers if each == threading.get_ident()]
            if not self._callers:
                self._set(self._counts)


_BLAS = _Blas()
own_threads = _BLAS.borrowed
_KEPT = threading.local()


def scratch(count: int, width: int, cells: type = np.float64) -> Array:
    """Room for a block, until this thread next asks. A Dask worker pays the system anew for each large array."""
    if count * width > BLOCK_CELLS:
        return np.empty((count, width), cells)
    if not hasattr(_KEPT, "cells"):
        _KEPT.cells = np.empty(BLOCK_CELLS)
    return np.ndarray((count, width), cells, _KEPT.cells)


def map_spans(work: Callable[[slice], T], count: int, step: int, threads: bool = True) -> list[T]:
    """`work` on each run of `step` rows, in order. It must not call this in turn, since the threads are shared."""
    if count <= step:
        return [work(slice(0, count))] if count else []
    spans = [slice(start, min(start + step, count)) for start in range(0, count, step)]
    if len(spans) < 4 or not threads:
        return [work(span) for span in spans]
    waiting, results = deque(enumerate(spans)), dict[int, T]()

    def take_turns() -> None:
        try:
            while (turn := _next_turn(waiting)) is not None:
                results[turn[0]] = work(turn[1])
        finally:
            waiting.clear()  # after an error, the others stop too

    with own_threads() as workers:
        helpers = [_BLAS.helper(take_turns) for _ in range(min(workers, len(spans)) - 1)]
        try:
            take_turns()
        finally:
            for helper in helpers:
                if not helper.cancel():
                    helper.result()
    return [results[k] for k in range(len(spans))]


def _next_turn(waiting: deque[T]) -> T | None:
    try:
        return waiting.popleft()
    except IndexError:
        return None


def in_blocks(work: Callable[[slice], T], count: int, width: int, least: int = 256) -> list[T]:
    """`work` on runs of rows. A run is short enough to stay in cache while it is copied and used."""
    runs = math.ceil(count / max(BLOCK_CELLS // (width + 8), least))  # 8 for the values per row
    return map_spans(work, count, math.ceil(count / max(runs, 1)))


def summed_in_blocks(work: Callable[[slice], Any], count: int, width: int) -> Any:
    """For results that are too large to keep one for each block."""
    step = max(BLOCK_CELLS // 2 // width, 512)

    def over(run: slice) -> Any:
        return sum(work(slice(at, min(at + step, run.stop))) for at in range(run.start, run.stop, step))

    return sum(map_spans(over, count, max(count // 4 + 1, 256)))

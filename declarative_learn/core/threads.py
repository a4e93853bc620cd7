"""Work on blocks of rows side by side, in as many threads as BLAS is allowed.

Meanwhile BLAS itself keeps to one. On the small products of a solve its threads cost more than they give, and
NumPy's pool and SciPy's spin against each other.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

T = TypeVar("T")


class _Blas:
    """Its thread count belongs to the process: the first caller lowers it, and the last puts it back."""

    def __init__(self) -> None:
        self._lock, self._callers, self._allowed = threading.Lock(), 0, 1
        self._libraries: Any = None

    @contextmanager
    def borrowed(self) -> Iterator[int]:
        with self._lock:
            if not self._callers:
                self._libraries = self._libraries or ThreadpoolController().select(user_api="blas")
                self._allowed = min((library.num_threads for library in self._libraries.lib_controllers), default=1)
                self._limit = self._libraries.limit(limits=1)
            self._callers += 1
        try:
            yield self._allowed
        finally:
            with self._lock:
                self._callers -= 1
                if not self._callers:
                    self._limit.restore_original_limits()


own_threads = _Blas().borrowed


def map_spans(work: Callable[[slice], T], count: int, step: int, threads: bool = True) -> list[T]:
    """`work` on each run of `step` rows, in order."""
    spans = [slice(start, min(start + step, count)) for start in range(0, count, step)]
    if len(spans) < 4 or not threads:
        return [work(span) for span in spans]
    with own_threads() as workers:
        if workers == 1:
            return [work(span) for span in spans]
        pool = ThreadPoolExecutor(workers)
        try:
            return list(pool.map(work, spans))
        finally:
            pool.shutdown(cancel_futures=True)

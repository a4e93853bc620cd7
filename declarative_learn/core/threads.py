"""Work on blocks of rows side by side, in as many threads as BLAS is allowed."""

from __future__ import annotations

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

T = TypeVar("T")

# BLAS's thread count belongs to the process, so only one caller at a time may lower it and put it back.
_TURN = threading.Lock()


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


def map_spans(work: Callable[[slice], T], count: int, step: int, threads: bool = True) -> list[T]:
    """`work` on each run of `step` rows, in order."""
    spans = [slice(start, min(start + step, count)) for start in range(0, count, step)]
    if len(spans) < 4 or not threads or not _TURN.acquire(blocking=False):
        return [work(span) for span in spans]
    try:
        workers = min((library.num_threads for library in _blas().lib_controllers), default=1)
        if workers == 1:
            return [work(span) for span in spans]
        pool = ThreadPoolExecutor(workers)
        with _blas().limit(limits=1):
            try:
                return list(pool.map(work, spans))
            finally:
                pool.shutdown(cancel_futures=True)
    finally:
        _TURN.release()

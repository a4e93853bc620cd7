"""Keep native solvers quiet and interruptible."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from typing import Any, TextIO, TypeVar

from ...common.process import in_forked_child

T = TypeVar("T")


class _Muffled:
    """A stream that drops what one thread writes, and passes on the rest."""

    def __init__(self, stream: TextIO) -> None:
        self.stream, self.thread = stream, threading.get_ident()

    def write(self, text: str) -> int:
        return len(text) if threading.get_ident() == self.thread else self.stream.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)


class _Terminal:
    """Solvers that swap the process's Ctrl-C handler must take turns, or one would put back another's."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        in_forked_child(self._reset)

    @contextmanager
    def borrowed(self, verbose: bool) -> Iterator[None]:
        with self._lock:
            muffled = _Muffled(sys.stdout)
            if not verbose and sys.stdout is not None:
                sys.stdout = muffled
            try:
                yield
            finally:
                muffled.thread = 0  # someone may have kept it meanwhile
                if sys.stdout is muffled:
                    sys.stdout = muffled.stream

    def _reset(self) -> None:
        self._lock = threading.RLock()
        if isinstance(sys.stdout, _Muffled):
            sys.stdout = sys.stdout.stream


own_terminal = _Terminal().borrowed


def interruptibly(call: Callable[[], T]) -> T:
    """Run a call that holds back signals until it ends, so that Ctrl-C returns control at once.

    The abandoned solve runs on in its thread until it ends or Python exits.
    """
    future: Future[T] = Future()

    def work() -> None:
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    while not wait([future], timeout=0.1).done:
        pass
    return future.result()

"""Keep native solvers quiet and interruptible."""

from __future__ import annotations

import io
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, redirect_stdout
from typing import TypeVar

T = TypeVar("T")

# sys.stdout is shared by all threads: two overlapping redirections would leave it redirected.
_STDOUT_LOCK = threading.RLock()


@contextmanager
def silenced() -> Iterator[None]:
    with _STDOUT_LOCK, redirect_stdout(io.StringIO()):
        yield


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

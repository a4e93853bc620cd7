"""Clocks, and a child process that can be stopped."""

import multiprocessing
import resource
import sys
import time
import warnings

import numpy as np
from threadpoolctl import threadpool_info

# A plain fork is unsafe once OpenMP has run, and a new interpreter for each peer would spend seconds on imports.
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(["declarative_learn", "sklearn.linear_model", "sklearn.svm", "glum", "rehline"])

QUICK = 2.0  # seconds
_held = None


def threads():
    return max(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")


def peak_bytes():
    """The most that this process has had resident."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def once(call):
    """(seconds, result)."""
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def timed(call, budget=1.0):
    """(seconds, result): after a warm-up, the median of 3 to 25 runs; for a slow call, one run."""
    once(call)
    seconds, result = once(call)
    if seconds > QUICK:
        return seconds, result
    more = int(np.clip(budget / seconds, 2, 24))
    return float(np.median([seconds, *(once(call)[0] for _ in range(more))])), result


def passes(seconds, X):
    """A time in units of one `X @ w`."""
    w = np.ones(X.shape[1])
    return seconds / timed(lambda: X @ w, budget=0.2)[0]


def _hold(subject):
    global _held
    _held = subject
    warnings.simplefilter("ignore")


def _call(clock, function, arguments):
    return clock(lambda: function(_held, *arguments))


class Child:
    """Times `function(subject, *arguments)` in another process, which inherits the thread settings."""

    def __init__(self, subject):
        self.subject, self.pool = subject, None

    def run(self, function, *arguments, clock=once, limit=600):
        """(seconds, result), or TimeoutError after `limit` seconds."""
        if self.pool is None:
            self.pool = PROCESSES.Pool(1, _hold, (self.subject,))
            self.pool.apply(int)  # starting up must not count against the limit
        try:
            return self.pool.apply_async(_call, (clock, function, arguments)).get(limit)
        except multiprocessing.TimeoutError:
            self.close()
            raise TimeoutError from None

    def close(self):
        if self.pool is not None:
            self.pool.terminate()
            self.pool = None

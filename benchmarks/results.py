"""What a row of the benchmark is, and what measuring it gives."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

OUR_ACCURACY = 1e-6


@dataclass(frozen=True)
class Row:
    """`measure(X, y, options)` returns a Result. A module named rows_*.py lists its own in `ROWS`."""

    title: str
    load: Callable
    measure: Callable


@dataclass(frozen=True)
class Options:
    shrink: float = 1.0  # divides the number of rows
    ours: bool = False  # leave the peers out
    verbose: bool = False

    def cut(self, X, y):
        if self.shrink == 1:
            return X, y
        kept = np.sort(np.random.default_rng(0).permutation(len(y))[: max(int(len(y) / self.shrink), 100)])
        return X[kept], y[kept]


@dataclass
class Side:
    name: str
    seconds: float
    error: float | None = None
    violation: float | None = None

    def within(self, accuracy):
        return all(value is None or value <= accuracy for value in (self.error, self.violation))


@dataclass
class Result:
    ours: Side
    passes: float | None
    target: float  # the least that `speedup` may be
    peer: Side | None = None
    peer_needs_over: float | None = None  # seconds, where no peer reached the accuracy
    note: str = ""
    sound: bool = True  # whatever else the row requires

    @property
    def speedup(self):
        if self.peer_needs_over is not None:
            return self.peer_needs_over / self.ours.seconds
        return None if self.peer is None else self.peer.seconds / self.ours.seconds

    @property
    def met(self):
        """None where there was nobody to compare with."""
        if not (self.sound and self.ours.within(OUR_ACCURACY)):
            return False
        return None if self.speedup is None else self.speedup >= self.target

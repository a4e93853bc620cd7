"""Optimal trees beside ConTree, which also searches every split."""

from functools import partial
from importlib.util import find_spec

import data
from results import Result, Row, Side
from timing import passes, timed

import declarative_learn as dl


def _tree(X, y, options, depth):
    if not options.ours and find_spec("pycontree") is None:
        raise data.Absent("pycontree is not installed")
    y = (y > 0).astype(int)
    seconds, ours = timed(lambda: dl.OptimalTree(depth).fit(X, y))
    errors = int((ours.predict(X) != y).sum())
    result = Result(Side("ours", seconds), passes(seconds, X), 1 / 2, note=f"{errors:,} errors")
    result.sound = ours.solution_.status == "optimal"
    if not options.ours:
        from pycontree import ConTree

        seconds, theirs = timed(lambda: ConTree(max_depth=depth).fit(X, y))
        result.peer, its_errors = Side("ConTree", seconds), int((theirs.predict(X) != y).sum())
        result.note += f", the peer's {its_errors:,}"
        result.sound &= errors <= its_errors
    return result


ROWS = [
    Row(f"Optimal tree of depth {depth}, {source}", load, partial(_tree, depth=depth))
    for source, load, depth in [
        ("banknote", data.banknote, 2),
        ("banknote", data.banknote, 3),
        ("MAGIC", data.magic, 2),
    ]
]

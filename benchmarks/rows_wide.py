"""An L1 hinge and caps on norms, over many columns, beside the same program given to Clarabel."""

from functools import partial

import cvxpy as cp
import data
import numpy as np
from results import Result, Row, Side
from timing import Child, passes, timed

import declarative_learn as dl

PATIENCE = 15.0  # seconds
MODELS = {
    "L1 hinge, film reviews": dl.SoftMarginSVM(l1_ratio=1),
    "Logistic + norm(w) <= 10, Reuters R8": dl.LogisticRegression(constraints=lambda p: cp.norm(p.w) <= 10),
    "Logistic + norm1(w) <= 100, Reuters R8": dl.LogisticRegression(np.inf, constraints=lambda p: cp.norm1(p.w) <= 100),
}


def _by_clarabel(table, title):
    return MODELS[title].program(*table).to_cvxpy().solve("CLARABEL")


def _wide(X, y, options, title):
    seconds, s = timed(lambda: MODELS[title].fit(X, y).solution_)
    result = Result(Side("ours", seconds, s.gap, s.violation), passes(seconds, X), target=1)
    result.sound, result.note = s.status == "optimal", f"{np.count_nonzero(s.w):,} weights; our error is the proved gap"
    if not options.ours:
        child = Child((X, y))
        try:
            result.peer = Side("CVXPY with Clarabel", child.run(_by_clarabel, title, limit=PATIENCE)[0])
        except TimeoutError:
            result.peer_needs_over = PATIENCE
            result.note += f"; CVXPY with Clarabel had not finished in {PATIENCE:.0f} s"
        finally:
            child.close()
    return result


ROWS = [
    Row(title, data.reviews if "reviews" in title else data.reuters_r8, partial(_wide, title=title)) for title in MODELS
]

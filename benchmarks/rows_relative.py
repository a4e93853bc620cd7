"""Rows whose yardstick is another fit of ours: a path, ten times the rows, and a conflict."""

from contextlib import closing
from dataclasses import replace
from functools import partial

import data
import numpy as np
from problem import Judge, Problem
from results import OUR_ACCURACY, Result, Row, Side
from rows_linear import MODELS
from scipy.optimize import linprog
from timing import Child, once, passes, peak_bytes, timed

import declarative_learn as dl

CS = np.logspace(-4, 2, 20).tolist()


def _fit(name, problem):
    judge = Judge()
    seconds, model = timed(lambda: problem.estimator().fit(problem.X, problem.y))
    objective, violation = judge.enter(problem, problem.weights(model))
    return Side(name, seconds, judge.error(problem, objective), violation)


def _path(X, y, options, loss):
    base = Problem(X, y, loss)
    problems = [replace(base, C=C) for C in CS]

    def objectives(models):
        return np.array([p.score(*p.weights(model))[0] for p, model in zip(problems, models, strict=True)])

    seconds, path = timed(lambda: dl.regularization_path(base.estimator(), X, y, CS))
    separate_seconds, separate = once(lambda: [problem.estimator().fit(X, y) for problem in problems])
    tight = dl.regularization_path(base.estimator(tol=1e-9), X, y, CS)
    found = np.array([objectives(models) for models in (path, separate, tight)])
    errors = (found / found.min(axis=0) - 1).max(axis=1)
    peer = Side(f"our {len(CS)} separate fits", separate_seconds, errors[1], 0.0)
    return Result(Side("ours", seconds, errors[0], 0.0), passes(seconds, X), 2.5, peer, note="the worst error of any C")


def _extra_memory(shape, make, kind):
    """Peak resident memory of a fit beyond its data, as a share of X. It needs a new process."""
    kind(*make(5000, shape[1])).tight_weights()  # loads the compiled code
    before = peak_bytes()
    X, y = make(*shape)
    kind(X, y).estimator().fit(X, y)
    return max((peak_bytes() - before - X.nbytes - y.nbytes) / X.nbytes, 0.0)


def scaling(X, y, options, make, kind):
    """`make(rows, columns)` gives the data, and `kind(X, y)` the Problem."""
    tenth = len(y) // 10
    small = _fit(f"ours on {tenth:,} rows", kind(X[:tenth], y[:tenth]))
    large = _fit("ours", kind(X, y))
    with closing(Child(X.shape)) as child:
        _, extra = child.run(_extra_memory, make, kind)
    note = f"extra memory is {extra:.2f} of X's {X.nbytes / 1e6:,.0f} MB (target: under 0.5)"
    sound = extra < 0.5 and small.within(OUR_ACCURACY)
    return Result(large, passes(large.seconds, X), 1 / 11, small, note=note, sound=sound)


def _conflicting_rows(X, y):
    try:
        dl.HardMarginSVM().fit(X, y)
    except dl.InfeasibleError as error:
        return list(error.conflict.rows)
    raise ValueError("The rows are separable, so there is no conflict to find. Shrink them less.")


def _conflict(X, y, options):
    seconds, rows = timed(lambda: _conflicting_rows(X, y))
    signed = y[rows, None] * np.c_[X[rows], np.ones(len(rows))]
    infeasible = linprog(np.zeros(signed.shape[1]), -signed, -np.ones(len(rows)), bounds=(None, None)).status == 2
    note = f"{len(rows)} rows, which SciPy {'also finds' if infeasible else 'does not find'} inseparable"
    soft = _fit("our soft SVM", Problem(X, y, "hinge"))
    return Result(Side("ours", seconds), passes(seconds, X), 1 / 5, soft, note=note, sound=infeasible)


ROWS = [
    *(
        Row(
            f"{name} path of {len(CS)} Cs, 200,000 x 100",
            partial(data.synthetic, 200_000, 100),
            partial(_path, loss=loss),
        )
        for name, loss in MODELS.items()
    ),
    *(
        Row(
            f"{name} scaling, 2,000,000 x 100",
            partial(data.synthetic, 2_000_000, 100),
            partial(scaling, make=data.synthetic, kind=partial(Problem, loss=loss)),
        )
        for name, loss in MODELS.items()
    ),
    Row("Hard SVM conflict, 100,000 x 30", partial(data.synthetic, 100_000, 30), _conflict),
]

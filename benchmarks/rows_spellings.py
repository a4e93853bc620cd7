"""Programs written with CVXPY's atoms or with slack variables: beside `p.loss`, and beside CVXPY itself.

Each time covers stating the program as well as solving it.
"""

from functools import partial

import cvxpy as cp
import data
import formulations
import numpy as np
from formulations import as_problem, as_program
from results import Result, Row, Side
from timing import once, passes, threads, timed

import declarative_learn as dl

Q = 0.9
LABELLED, WITH_TARGETS = partial(data.synthetic, 20_000, 50), partial(data.synthetic_targets, 20_000, 50)


def _under(slack, *limits):
    return cp.sum(slack), [slack >= each for each in limits]


def _split(m, cost):
    first, second = m.slack(), m.slack()
    total, constraints = cost(first, second)
    return total, [first - second == m.residuals, *constraints]


# With each loss, the sum of it and its constraints, in several spellings.
SPELLINGS = {
    "Soft SVM": (
        "hinge",
        lambda m: (cp.sum(cp.pos(1 - m.margins)), []),
        lambda m: (len(m.y) * cp.mean(cp.maximum(0, 1 - cp.multiply(m.y, m.X @ m.w + m.b))), []),
        lambda m: _under(m.slack(), 1 - m.margins, 0),
        lambda m: _under(m.slack(nonneg=True), 1 - m.margins),
    ),
    "Logistic": (
        "logistic",
        lambda m: (cp.sum(cp.logistic(-m.margins)), []),
        lambda m: (cp.sum(cp.logistic(m.scores)) - (m.y > 0) @ m.scores, []),
        lambda m: (cp.sum(cp.log_sum_exp(cp.vstack([0 * m.y, -m.margins]), axis=0)), []),
        lambda m: _under(m.slack(), cp.logistic(-cp.multiply(m.y, m.X @ m.w + m.b))),
    ),
    "Quantile": (
        dl.losses.Quantile(Q),
        lambda m: (cp.sum(cp.maximum(Q * m.residuals, (Q - 1) * m.residuals)), []),
        lambda m: (cp.sum(cp.abs(r := m.y - m.X @ m.w - m.b) / 2 + (Q - 0.5) * r), []),
        lambda m: _under(m.slack(), Q * m.residuals, (Q - 1) * m.residuals),
        lambda m: _split(m, lambda u, v: (Q * cp.sum(u) + (1 - Q) * cp.sum(v), [u >= 0, v >= 0])),
    ),
    "Huber": (
        dl.losses.Huber(1.0),
        lambda m: (cp.sum(cp.huber(m.residuals)), []),
        lambda m: (np.ones(len(m.y)) @ cp.huber(m.X @ m.w + m.b - m.y), []),
        lambda m: _under(m.slack(), cp.huber(m.residuals)),
        lambda m: _split(m, lambda u, v: (cp.sum_squares(u) + 2 * cp.norm1(v), [])),
    ),
}


def _ours(name, solve):
    """A Side whose error is for now its objective, and whether it was proved."""
    seconds, solution = timed(solve)
    return Side(name, seconds, solution.objective, solution.violation), solution.status == "optimal"


def _both_ways(state, X, y):
    return [
        _ours("as a Program", lambda: as_program(state, X, y).solve()),
        _ours("in plain CVXPY", lambda: dl.solve(as_problem(state, X, y))),
    ]


def _result(runs, peer, X, target, note):
    """Our slowest run, with our worst error."""
    sides = [side for side, _ in runs]
    least = min(side.error for side in [*sides, *filter(None, [peer])])
    for side in [*sides, *filter(None, [peer])]:
        side.error = (side.error - least) / abs(least)
    ours = Side("ours", *(max(getattr(side, name) for side in sides) for name in ("seconds", "error", "violation")))
    return Result(ours, passes(ours.seconds, X), target, peer, note=note, sound=all(proved for _, proved in runs))


def _with_ridge(spelling, m):
    total, constraints = spelling(m)
    return m.ridge + total, constraints


def _by_name(loss, X, y, more=lambda p: (0.0, [])):
    p = as_program(lambda m: (0.0, []), X, y)
    cost, constraints = more(p)
    p.minimize(p.penalty() + p.loss(loss) + cost)
    if constraints:
        p.subject_to(constraints)
    return p.solve()


def _spellings(X, y, options, loss, spellings):
    runs = [run for each in spellings for run in _both_ways(partial(_with_ridge, each), X, y)]
    note = f"the slowest of {len(spellings)} spellings, each as a Program and in plain CVXPY"
    return _result(runs, _ours("our p.loss", partial(_by_name, loss, X, y))[0], X, 1 / 1.5, note)


def _cliff(X, y, options, written, name, known):
    runs = [_ours("ours", partial(_by_name, "logistic", X, y, written))]
    return _result(runs, _ours(name, partial(_by_name, "logistic", X, y, known))[0], X, 1 / 1.5, "")


def _by_clarabel(state, X, y):
    seconds, problem = once(lambda: ((p := as_problem(state, X, y)).solve("CLARABEL", max_threads=threads()), p)[1])
    violation = max((np.max(each.violation()) for each in problem.constraints), default=0.0)
    return Side("CVXPY with Clarabel", seconds, problem.value, violation)


def _gallery(X, y, options, state):
    runs = _both_ways(state, X, y)
    note = "the slower of " + ", and ".join(f"{side.seconds:.3g} s {side.name}" for side, _ in runs)
    try:
        peer = None if options.ours else _by_clarabel(state, X, y)
    except cp.SolverError:
        peer, note = None, f"{note}; CVXPY with Clarabel raised SolverError"
    return _result(runs, peer, X, 30, note)


def _portfolio(X, y):
    """Nothing in it is a row."""
    x = cp.Variable(X.shape[1])
    return cp.Problem(cp.Minimize(cp.quad_form(x, np.cov(X.T)) - (y @ X / len(y)) @ x), [cp.sum(x) == 1, x >= 0])


def _overhead(X, y, options, make):
    runs = [_ours("ours", lambda: dl.solve(make(X, y)))]
    seconds, _ = timed(lambda: make(X, y).solve())
    peer = Side("CVXPY with its own choice of solver", seconds, make(X, y).solve("CLARABEL"), 0.0)
    result = _result(runs, peer, X, seconds / (1.3 * seconds + 0.005), "the target is 1.3 times its time, plus 5 ms")
    peer.error = peer.violation = None  # those were Clarabel's, by which ours are judged
    return result


ROWS = [
    *(
        Row(
            f"{name} spelled out, 20,000 x 50",
            LABELLED if isinstance(loss, str) else WITH_TARGETS,
            partial(_spellings, loss=loss, spellings=spellings),
        )
        for name, (loss, *spellings) in SPELLINGS.items()
    ),
    *(
        Row(f"Logistic + {title}, 20,000 x 50", LABELLED, partial(_cliff, written=written, name=name, known=known))
        for title, written, name, known in (
            (
                "abs(scores) <= 4",
                lambda p: (0.0, [cp.abs(p.scores()) <= 4]),
                "our two inequalities",
                lambda p: (0.0, [p.scores() <= 4, p.scores() >= -4]),
            ),
            (
                "sum_squares(margins - 1)",
                lambda p: (0.01 * cp.sum_squares(p.margins() - 1), []),
                "our p.loss",
                lambda p: (0.01 * p.loss("squared"), []),
            ),
        )
    ),
    *(
        Row(f"Gallery: {name}, 20,000 x 50", load, partial(_gallery, state=state))
        for load, gallery in ((LABELLED, formulations.OF_LABELS), (WITH_TARGETS, formulations.OF_TARGETS))
        for name, state in gallery.items()
    ),
    *(
        Row(f"Plain CVXPY: {title}", partial(data.synthetic, *shape), partial(_overhead, make=make))
        for title, shape, make in (
            ("soft SVM, 40 x 5", (40, 5), partial(as_problem, formulations.soft_svm)),
            ("soft SVM, 100 x 5", (100, 5), partial(as_problem, formulations.soft_svm)),
            ("portfolio of 200, with no rows", (1_000, 200), _portfolio),
        )
    ),
]

"""Non-crossing quantiles. Fitted apart, a lower quantile can exceed a higher one, so demand their order on every row.

This is a plain CVXPY problem, with `dl.solve(problem)` in place of `problem.solve()`.
"""

import cvxpy as cp
import numpy as np
from sklearn.datasets import load_diabetes
from sklearn.preprocessing import scale

import declarative_learn as dl

X, y = map(scale, load_diabetes(return_X_y=True))
levels = [0.4, 0.5, 0.6]
f = [X @ cp.Variable(X.shape[1]) + cp.Variable() for _ in levels]
cost = cp.Minimize(sum(cp.sum(cp.maximum(q * (y - f[k]), (q - 1) * (y - f[k]))) for k, q in enumerate(levels)))
crossed = {}
for name, order in {"apart": [], "together": [f[0] <= f[1], f[1] <= f[2]]}.items():
    s = dl.solve(problem := cp.Problem(cost, order))
    crossed[name] = (np.diff([each.value for each in f], axis=0) < -1e-6).any(axis=0).sum()
    print(f"{name}, {s.status}: cost {problem.value:.4f}, and the quantiles cross on {crossed[name]} rows")

"""The group lasso. Each group of weights pays its 2-norm, unsquared, so a group is kept or dropped as a whole."""

import cvxpy as cp
import numpy as np

import declarative_learn as dl

rng, groups = np.random.default_rng(0), [slice(j, j + 3) for j in range(0, 12, 3)]
X = rng.normal(size=(400, 12))
y = X @ [2, -1, 0.2, 0, 0, 0, 1, 1, -1, 0, 0, 0] + rng.normal(size=len(X))
p, price = dl.Program(X, target=y), 50
p.minimize(0.5 * cp.sum_squares(p.residuals()) + price * np.sqrt(3) * sum(cp.norm(p.w[g]) for g in groups))
s = p.solve()
print(p)
print(f"{p.kind}, {s.status}: the weights, with a group on each line, are\n{s.w.reshape(-1, 3).round(2) + 0}")

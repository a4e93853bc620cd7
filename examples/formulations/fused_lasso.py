"""The fused lasso, for columns in an order. Weights and their differences both pay a 1-norm, so w has flat runs."""

import cvxpy as cp
import numpy as np

import declarative_learn as dl

rng = np.random.default_rng(0)
X = rng.normal(size=(400, 16))
y = X @ np.repeat([0, 2, 0, -1], 4) + rng.normal(size=len(X))
p, sparsity, fusion = dl.Program(X, target=y), 80, 50
p.minimize(0.5 * cp.sum_squares(p.residuals()) + sparsity * cp.norm1(p.w) + fusion * cp.norm1(cp.diff(p.w)))
s = p.solve()
jumps = np.flatnonzero(abs(np.diff(s.w)) > 1e-4) + 1
print(p)
print(f"{p.kind}, {s.status}: w jumps at columns {jumps}, between the levels {s.w[[0, *jumps]].round(2) + 0}")

"""Support vector regression. Errors within ε are free, so only the rows on or outside that tube fix the fit."""

import cvxpy as cp
from sklearn.datasets import load_diabetes
from sklearn.preprocessing import scale

import declarative_learn as dl

X, y = map(scale, load_diabetes(return_X_y=True))
p, C, epsilon = dl.Program(X, target=y), 1, 1
xi, zeta = cp.Variable(len(y), name="xi"), cp.Variable(len(y), name="zeta")
p.minimize(0.5 * cp.sum_squares(p.w) + C * cp.sum(xi + zeta))
p.subject_to(p.residuals() <= epsilon + xi, name="above")
p.subject_to(-p.residuals() <= epsilon + zeta, name="below")
p.subject_to(xi >= 0, zeta >= 0, name="slacks")
s = p.solve()
support = s.duals["above"] + s.duals["below"] > 1e-4
print(p)
print(f"{p.kind}, {s.status}: cost {s.objective:.4f}, and {support.sum()} of {len(y)} rows are support vectors")

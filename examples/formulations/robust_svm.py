"""A robust SVM. Each row may lie anywhere within a radius of its record, which can cost it radius·‖w‖ of margin."""

import cvxpy as cp
from sklearn.datasets import load_breast_cancer
from sklearn.preprocessing import scale

import declarative_learn as dl

X, y = load_breast_cancer(return_X_y=True)
p, radius = dl.Program(scale(X), y), 0.5
xi = cp.Variable(len(y), name="xi")
p.minimize(cp.sum(xi))
p.subject_to(p.margins() >= 1 - xi + radius * cp.norm(p.w), name="worst case")
p.subject_to(xi >= 0, name="slacks")
s = p.solve()
safe = s.value(p.margins() - radius * cp.norm(p.w)) > 0
print(p)
print(f"{p.kind}, {s.status}: cost {s.objective:.4f}, and {safe.sum()} of {len(y)} rows are right wherever they lie")

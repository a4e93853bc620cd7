"""The soft SVM with its slack variables written out. Each row pays C for each unit of margin that it lacks."""

import cvxpy as cp
from sklearn.datasets import load_breast_cancer
from sklearn.preprocessing import scale

import declarative_learn as dl

X, y = load_breast_cancer(return_X_y=True)
p, C = dl.Program(scale(X), y), 0.1
xi = cp.Variable(len(y), name="xi")
p.minimize(0.5 * cp.sum_squares(p.w) + C * cp.sum(xi))
p.subject_to(p.margins() >= 1 - xi, name="margins")
p.subject_to(xi >= 0, name="slacks")
s = p.solve()
print(p)
print(f"{p.kind}, {s.status}: cost {s.objective:.4f}, and {(s.value(xi) > 1e-6).sum()} rows use their slack")

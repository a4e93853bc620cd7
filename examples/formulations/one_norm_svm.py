"""The 1-norm SVM. With ‖w‖₁ as the penalty the program is linear, and most weights are 0."""

import cvxpy as cp
from sklearn.datasets import load_breast_cancer
from sklearn.preprocessing import scale

import declarative_learn as dl

X, y = load_breast_cancer(return_X_y=True)
p, C = dl.Program(scale(X), y), 0.1
p.minimize(cp.norm1(p.w) + C * p.loss("hinge"))
s = p.solve()
print(p)
print(f"{p.kind}, {s.status}: cost {s.objective:.4f}, using {(abs(s.w) > 1e-6).sum()} of {len(s.w)} columns")

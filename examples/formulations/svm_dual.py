"""The soft SVM's dual: one multiplier for each row. Its optimum equals that of soft_svm.py, and w = Σ αᵢ yᵢ xᵢ."""

import cvxpy as cp
from sklearn.datasets import load_breast_cancer
from sklearn.preprocessing import scale

import declarative_learn as dl

X, y = load_breast_cancer(return_X_y=True)
p, C = dl.Program(scale(X), y), 0.1
alpha = cp.Variable(len(y), name="alpha")
rows, signs = cp.Constant(p.X, name="X"), cp.Constant(p.y, name="y")  # a named constant prints as its name
w = rows.T @ cp.multiply(signs, alpha)
p.maximize(cp.sum(alpha) - 0.5 * cp.sum_squares(w))
p.subject_to(alpha >= 0, alpha <= C, name="box")
p.subject_to(signs @ alpha == 0, name="balance")
s = p.solve()
print(p)
print(f"{p.kind}, {s.status}: value {s.objective:.4f}, with {(s.value(alpha) > 1e-6).sum()} support vectors")

"""Distributionally robust logistic regression: the worst mean loss within a Wasserstein distance ε of the data.

Moving a row costs the distance moved, and flipping its label costs κ. In this dual form, λ prices the budget ε.
"""

import cvxpy as cp
from sklearn.datasets import load_breast_cancer
from sklearn.preprocessing import scale

import declarative_learn as dl

X, y = load_breast_cancer(return_X_y=True)
p, epsilon, kappa = dl.Program(scale(X), y), 0.05, 3
worst, price = cp.Variable(len(y), name="s"), cp.Variable(name="lambda")
p.minimize(epsilon * price + cp.mean(worst))
p.subject_to(cp.logistic(-p.margins()) <= worst, name="label kept")
p.subject_to(cp.logistic(p.margins()) - kappa * price <= worst, name="label flipped")
p.subject_to(cp.norm(p.w) <= price, name="row moved")
s = p.solve()
seen = s.value(p.loss("logistic")) / len(y)
print(p)
print(f"{p.kind}, {s.status}: the mean loss is {seen:.4f} on the data, and at most {s.objective:.4f} within ε of it")

"""Raise a polynomial's degree, and stop where training error plus the VC bound is least."""

import numpy as np

import declarative_learn as dl

rng = np.random.default_rng(0)
X = rng.uniform(-1, 1, (500, 2))
y = ((X**2).sum(axis=1) < 0.6) ^ (rng.random(500) < 0.05)

classes = [dl.SoftMarginSVM(C=10, kernel=dl.kernels.Polynomial(degree, coef0=1.0)) for degree in (1, 2, 3, 4)]
model = dl.StructuralRiskMinimizer(classes).fit(X, y)
print(model.table_.drop(columns="model").set_axis([f"degree {k}" for k in (1, 2, 3, 4)]).round(3))
print(model.program(X, y))

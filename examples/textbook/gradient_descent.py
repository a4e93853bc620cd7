"""Logistic regression is maximum likelihood for P(+|x) = σ(w·x + b). Gradient methods reach the same optimum."""

import numpy as np
from scipy.special import expit

import declarative_learn as dl

rng = np.random.default_rng(0)
X = rng.normal(size=(200, 2))
y = np.where(rng.random(200) < expit(X @ [2, -1]), 1, -1)

model = dl.LogisticRegression(C=np.inf).fit(X, y)
p = model.program(X, y)
likelihood = np.log(expit(y * model.decision_function(X))).sum()
print(p, f"Its optimum is {model.solution_.objective:.4f}, and the log-likelihood is {likelihood:.4f}.\n", sep="\n")

runs = {solver: p.solve(solver) for solver in ["gradient_descent", "conjugate_gradient", "lbfgs"]}
for solver, s in runs.items():
    print(f"{solver:<20}{s.objective:.4f} after {s.iterations} steps")

# A step adds a multiple of each y·x to w. The loss decides only the multiple: minus its slope at the margin m.
multiples = {"squared": lambda m: 2 * (1 - m), "logistic": lambda m: expit(-m)}
descended = {}
print("\nBy hand, with no bias:")
for loss, multiple in multiples.items():
    w = np.zeros(2)
    for _ in range(2000):
        w += 0.002 * (multiple(y * (X @ w)) * y) @ X
    descended[loss] = w
    exact = dl.LinearClassifier(loss=loss, C=np.inf, fit_intercept=False).fit(X, y).coef_[0]
    print(f"{loss:<20}w = {w.round(3)}, and the program gives {exact.round(3)}")

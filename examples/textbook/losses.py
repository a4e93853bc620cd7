"""One score, many losses of the margin. The sigmoid and 0-1 losses are not convex; the perceptron's prefers w = 0."""

import numpy as np

import declarative_learn as dl

rng = np.random.default_rng(0)
y = np.repeat([-1, 1], 50)
X = rng.normal(size=(100, 2)) + y[:, None] * [1, 0.5]

solutions = {}
for loss in ["squared", "hinge", "logistic", "sigmoid"]:
    p = dl.Program(X, y)
    p.minimize(p.penalty() + p.loss(loss))
    s = solutions[loss] = p.solve()
    print(p)
    print(f"{loss}: {p.kind}, {s.status}, w = {s.w.round(3)}, 0-1 loss {s.value(p.loss('zero_one')):.0f}\n")

try:
    dl.LinearClassifier(loss="perceptron", C=np.inf).fit(X, y)
except ValueError as error:
    refusal = str(error)
    print("perceptron:", refusal)

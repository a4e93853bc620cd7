"""No line fits a circle, but near any one point a line will do."""

import numpy as np

import declarative_learn as dl

X = np.random.default_rng(0).uniform(-1, 1, (500, 2))
y = np.linalg.norm(X, axis=1) < 0.8
line = dl.SoftMarginSVM(C=100)

print("The program for each query's 20 neighbours:", line.program(X[:20], y[:20]), sep="\n")
for name, model in {"one line": line, "a line for each query": dl.LocalClassifier(line, 20)}.items():
    print(f"{name}: held-out accuracy {model.fit(X[:400], y[:400]).score(X[400:], y[400:]):.2f}")

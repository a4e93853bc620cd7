"""No plane separates XOR. One more feature, "x₁ and x₂", is enough, and that feature is itself a linear unit."""

import numpy as np

import declarative_learn as dl

X = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
y, both = X[:, 0] ^ X[:, 1], X[:, 0] & X[:, 1]
p = dl.LinearSeparator().program(X, y)
flat = p.solve()
print(p, f"XOR is {flat.status}: the two diagonals cross at {flat.conflict.point.round(3)}.\n", sep="\n")

lifted = np.column_stack([X, both])
svm = dl.HardMarginSVM().fit(lifted, y)
print(svm.program(lifted, y))
print(f"With x₁ and x₂ as a feature: w = {svm.coef_[0].round(3)}, b = {svm.intercept_[0]:.3f}")
scores = lifted @ [2, 2, -5] - 1
print(f"The textbook's w = [2 2 -5], b = -1 separates too, with scores {scores}.")

unit = dl.HardMarginSVM().fit(X, both)
print(f"The feature itself: w = {unit.coef_[0].round(3)}, b = {unit.intercept_[0]:.3f}")

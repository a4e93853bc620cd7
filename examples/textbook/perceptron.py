"""The perceptron makes at most (R/γ)² mistakes. With a bias, R and γ are those of the points extended by a 1."""

import numpy as np

import declarative_learn as dl

points = np.random.default_rng(0).uniform(-1, 1, (60, 2))
X = points[abs(points @ [1, 2]) > 0.1]
y = np.sign(X @ [1, 2])
model = dl.Perceptron(fit_intercept=False).fit(X, y)
limit = dl.geometry.mistake_bound(X, y, fit_intercept=False)
print(model.program(X, y))
print(f"{model.n_mistakes_} mistakes. R = {limit.radius:.3f} and γ = {limit.margin:.3f} allow {limit.bound:.0f}.\n")

# The proof: each mistake brings w nearer to (R²/γ)·w*, where w* is the unit vector with margin γ.
widest = dl.HardMarginSVM(fit_intercept=False).fit(X, y).coef_[0]
target = limit.radius**2 / limit.margin * widest / np.linalg.norm(widest)
w, distances = np.zeros(2), [target @ target]
while (y * (X @ w) <= 0).any():
    for row, label in zip(X, y, strict=True):
        if label * (row @ w) <= 0:
            w += label * row
            distances.append((w - target) @ (w - target))
print(f"‖w - (R²/γ)·w*‖² starts at R⁴/γ² = {distances[0]:.1f}.")
print(f"Each mistake takes off at least R² = {limit.radius**2:.3f}: the least was {-np.diff(distances).max():.3f}.\n")

far, sides = [[100], [102]], [-1, 1]
mistakes = dl.Perceptron().fit(far, sides).n_mistakes_
bound = dl.geometry.mistake_bound(far, sides).bound
false_bound = (102**2 + 1) / dl.HardMarginSVM().fit(far, sides).margin_ ** 2
print(f"With a bias, x = 100 and 102 take {mistakes:,} mistakes, within the bound of {bound:.3g}.")
print(f"The ordinary SVM's γ would promise {false_bound:,.0f}, which is no bound.")

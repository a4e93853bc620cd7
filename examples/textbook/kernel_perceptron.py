"""The perceptron's w is Σ αᵢ φ(xᵢ), so it runs on any kernel: any symmetric, positive semidefinite function."""

import numpy as np
from scipy.spatial.distance import cdist

import declarative_learn as dl
from declarative_learn.data.kernels import RBF, Polynomial

X, y = np.array([[-1, -1], [-1, 1], [1, -1], [1, 1]]), np.array([-1, 1, 1, -1])  # XOR
square, gaussian = Polynomial(degree=2), RBF(gamma=0.5)  # gamma is 1/2σ²
kernels = {
    "(a·b)²": square,
    "(a·b + 1)³": Polynomial(degree=3, coef0=1),
    "exp(-‖a - b‖²/2)": gaussian,
    "a sum": square + gaussian,
    "a product": square * gaussian,
    "a multiple": 3 * gaussian,
}
print(dl.Perceptron(kernel=gaussian).program(X, y), end="\n\n")
models = {name: dl.Perceptron(kernel=kernel).fit(X, y) for name, kernel in kernels.items()}
for name, model in models.items():
    scores = model.dual_coef_[0] @ kernels[name](model.support_vectors_, X) + model.intercept_
    print(f"{name:<18}{model.n_mistakes_} mistakes, Σ αᵢ k(xᵢ, x) + b = {scores.round(2)}")

try:
    dl.Perceptron(kernel=cdist).fit(X, y)
except ValueError as error:
    refusal = str(error)
    print("\nDistance is no kernel.", refusal)

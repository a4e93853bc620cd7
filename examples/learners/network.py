"""Two hidden sigmoid units solve XOR: they move the four points to where a line separates them."""

import numpy as np

import declarative_learn as dl

X, y = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0, 1, 1, 0])
network = dl.NeuralNetwork(hidden=(2,)).fit(X, y)
print(network.solution_.summary())

hidden = network.transform(X)
for point, features, output in zip(X, hidden, network.predict_proba(X)[:, 1], strict=True):
    print(f"{point} -> hidden {features.round(2)} -> output {output:.2f}")

svm = dl.HardMarginSVM().fit(hidden, y)
print(svm.program(hidden, y))
print(f"On the hidden features a hard margin is {svm.solution_.status}, at a distance of {svm.margin_:.2f}.")

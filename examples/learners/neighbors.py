"""Twenty irrelevant columns swamp two relevant ones, until a program learns the scale of each."""

import numpy as np
import pandas as pd

import declarative_learn as dl

X = pd.DataFrame(np.random.default_rng(0).uniform(-1, 1, (800, 22))).add_prefix("x")
y = X["x0"] * X["x1"] > 0
train, test = slice(300), slice(300, None)

for metric in ["standardized", "information_gain", "lda", "learned"]:
    model = dl.NeighborsClassifier(metric=metric).fit(X[train], y[train])
    print(f"{metric:<17} k = {model.n_neighbors_:<3} held-out accuracy {model.score(X[test], y[test]):.2f}")

print("\nEach row of the learned metric's program is a triple of neighbours, and w holds the scales.")
print(model.program(X[train], y[train]))
print("Largest scales:", pd.Series(model.scales_, X.columns).nlargest(4).round(1).to_dict())

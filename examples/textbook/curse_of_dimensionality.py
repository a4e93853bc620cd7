"""With many columns the nearest row is hardly nearer than the farthest, and irrelevant columns swamp a relevant one.

The label is the sign of column 0. Neighbours lose it as columns are added. A program that selects columns keeps it.
"""

import numpy as np

import declarative_learn as dl

X, held_X = np.random.default_rng(0).uniform(-1, 1, (2, 200, 500))
y, held_y = X[:, 0] > 0, held_X[:, 0] > 0
table = {}
for d in (1, 2, 10, 100, 500):
    distances = np.array([np.linalg.norm(X[:, :d] - query, axis=1) for query in held_X[:, :d]])
    contrast = np.mean(distances.min(axis=1) / distances.max(axis=1))
    models = dl.NeighborsClassifier(n_neighbors=1), dl.SoftMarginSVM(C=0.1, l1_ratio=1)
    table[d] = contrast, *(model.fit(X[:, :d], y).score(held_X[:, :d], held_y) for model in models)

print(models[1].program(X, y))
print("\nThe nearest row's distance over the farthest's, and held-out accuracy:")
print("columns  distance ratio  nearest neighbour  1-norm SVM")
for d, (contrast, neighbour, svm) in table.items():
    print(f"{d:7}  {contrast:14.2f}  {neighbour:17.2f}  {svm:10.2f}")

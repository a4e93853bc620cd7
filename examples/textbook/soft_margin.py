"""The soft SVM gives each row a slack at the price C. The price is chosen on held-out rows."""

from sklearn.datasets import make_classification
from sklearn.model_selection import train_test_split

import declarative_learn as dl

X, y = make_classification(400, n_features=30, flip_y=0.1, random_state=0)
X, held_X, y, held_y = train_test_split(X, y, train_size=100, random_state=0)
path = dl.regularization_path(dl.SoftMarginSVM(), X, y, Cs=[0.001, 0.01, 0.1, 1, 10])
print("     C  margin     Σ ξ  training  held out")
for svm in path:
    accuracy = f"{svm.score(X, y):10.1%}{svm.score(held_X, held_y):10.1%}"
    print(f"{svm.C:6g}{svm.margin_:8.3f}{svm.slack_.sum():8.2f}{accuracy}")

best = max(path, key=lambda svm: svm.score(held_X, held_y))
print(f"\nThe held-out rows choose C = {best.C:g}:", best.program(X, y), sep="\n")

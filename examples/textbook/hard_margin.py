"""The widest margin is 1/‖w‖, and the support vectors alone fix it. Folding the bias into w gives another SVM."""

import numpy as np

import declarative_learn as dl

X = np.array([[3, 1], [2, 1], [2, 0], [0, 2], [5, 3], [7, 3], [6, 5], [8, 4]])
y = np.array([-1, -1, -1, -1, 1, 1, 1, 1])
svm = dl.HardMarginSVM().fit(X, y)
nearest = abs(svm.decision_function(X)).min() / np.linalg.norm(svm.coef_)
print(svm.program(X, y))
print(f"w = {svm.coef_[0].round(3)}, b = {svm.intercept_[0]:.3f}")
print(f"1/‖w‖ = {svm.margin_:.3f}, and the nearest point is {nearest:.3f} away.")
print(f"α = {svm.solution_.row_duals.round(3) + 0}")

few = dl.HardMarginSVM().fit(X[svm.support_], y[svm.support_])
print(f"Rows {svm.support_} alone give w = {few.coef_[0].round(3)}, b = {few.intercept_[0]:.3f}\n")

extended = np.column_stack([X, np.ones(len(X))])
folded = dl.HardMarginSVM(fit_intercept=False).fit(extended, y)
print(folded.program(extended, y))
print(f"With a constant 1 as a feature the bias is penalised: (w, b) = {folded.coef_[0].round(3)}")

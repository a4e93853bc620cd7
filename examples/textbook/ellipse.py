"""(x₁², √2·x₁x₂, x₂²) is the feature map of the kernel (a·b)². Adding the linear terms gives every conic."""

import numpy as np

import declarative_learn as dl
from declarative_learn.data.kernels import Polynomial
from declarative_learn.geometry import EllipseLift

angles = np.arange(12) * np.pi / 6
ring = np.column_stack([np.cos(angles), np.sin(angles)]) @ [[2, 1], [0, 1]]
X, red = np.vstack([ring, 2 * ring]), np.arange(24) < 12

lifted = EllipseLift(center=False, linear=False).fit_transform(X)
by_lift = dl.HardMarginSVM().fit(lifted, red).decision_function(lifted)
svm = dl.HardMarginSVM(kernel=Polynomial(degree=2)).fit(X, red)
print(svm.program(X, red))
print(f"The lift gives the kernel's scores: {np.allclose(by_lift, svm.decision_function(X), atol=1e-4)}\n")

moved = X + [5, 1]
verdicts = {}
for terms, linear in [("the squares alone", False), ("all terms to degree two", True)]:
    conic = EllipseLift(center=False, linear=linear).fit_transform(moved)
    verdicts[linear] = dl.LinearSeparator().program(conic, red).solve().status
    print(f"Off the origin, with {terms}: {verdicts[linear]}")

# A conic may be a hyperbola. A positive definite matrix makes it an ellipse with red inside.
ellipse = dl.EllipseClassifier().fit(moved, red)
print("", ellipse.program(moved, red), sep="\n")
print(f"centre {ellipse.center_.round(3)}, matrix {ellipse.matrix_.round(3).tolist()}")

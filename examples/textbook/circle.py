"""A plane over the lift (x, y, x² + y²) is a circle. The sign of its last weight decides which class is inside."""

import numpy as np
import pandas as pd

import declarative_learn as dl

angles = np.arange(8) * np.pi / 4
ring = np.column_stack([np.cos(angles), np.sin(angles)])
X, red = np.vstack([ring, 3 * ring]) + [2, -1], np.arange(16) < 8
lifted = pd.DataFrame(dl.geometry.CircleLift(center=False).fit_transform(X), columns=["x", "y", "x² + y²"])

# Red scores are positive, so red is inside only if c < 0; c = 0 is a half-plane.
# A separator can be scaled up, so asking for c <= -1 excludes no circle.
inside = dl.HardMarginSVM(constraints={"red inside": lambda p: p.weight("x² + y²") <= -1})
plane = inside.program(lifted, red).solve()
(a, b, c), d = plane.w, plane.b
center, radius = np.array([-a, -b]) / (2 * c), np.sqrt((a**2 + b**2) / (4 * c**2) - d / c)
print(inside.program(lifted, red), f"One such circle has centre {center.round(3)} and radius {radius:.3f}.\n", sep="\n")

free = dl.HardMarginSVM().fit(lifted, ~red)
swapped = inside.program(lifted, ~red).solve()
print(f"With the colours swapped, a free plane has c = {free.coef_[0, 2]:.3f}: red lies outside its circle.")
print(f"Holding red inside is {swapped.status}.\n")

ball = dl.CircleClassifier().fit(X, red)
print(f"CircleClassifier lifts and holds the sign itself: centre {ball.center_.round(3)}, radius {ball.radius_:.3f}")

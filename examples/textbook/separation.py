"""Separation is a linear program. One noisy point makes it infeasible, and at most d + 2 rows show why."""

import numpy as np

import declarative_learn as dl

X = np.array([[0, 0], [3, 0], [0, 3], [1, 0], [4, 4], [6, 3], [3, 6], [5, 5]])
y = np.array(["blue"] * 4 + ["red"] * 4)

loose = dl.Program(X, y)
loose.minimize(loose.penalty())
loose.subject_to(loose.margins() >= 0, name="margins")
useless = loose.solve()
print(loose, f"With >= 0, w = {useless.w.round(3) + 0} will do, and it separates nothing.\n", sep="\n")

p = dl.LinearSeparator().program(X, y)
plane = p.solve()
print(p, f"With >= 1: w = {plane.w.round(3)}, b = {plane.b:.3f}\n", sep="\n")

noisy_X, noisy_y = np.vstack([X, [1, 1]]), np.append(y, "red")
noisy = dl.LinearSeparator().program(noisy_X, noisy_y).solve()
print(f"With a red point at (1, 1) the program is {noisy.status}.")
print(f"The hulls of these rows meet at {noisy.conflict.point.round(3)}:")
for row in noisy.conflict.rows:
    print(" ", noisy_X[row], noisy_y[row])

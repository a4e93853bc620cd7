"""Any linear program can be restated as red and blue points to separate, so the perceptron can solve it."""

import declarative_learn as dl

lp = {"c": [-3, -5], "A_ub": [[1, 0], [0, 2], [3, 2]], "b_ub": [4, 12, 18]}
print("Minimise -3x - 5y, with x <= 4, 2y <= 12, 3x + 2y <= 18 and x, y >= 0.")

points = dl.geometry.lp_as_separation(**lp)
p = dl.LinearSeparator().program(points.X, points.y)
result = points.recover(p.solve(dl.solvers.Perceptron(dilation=True)).w)
print(points, p, sep="\n")
print(f"The plane gives (x, y) = {result.x.round(6)}, which is {result.status} at {result.fun:.6g}.")
